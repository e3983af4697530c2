"""The folders of a bundle, their descriptions, and the order of what is in them.

Only what the bundle has is ordered, among the places that it holds already.
"""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import accumulate

from headwater.control.bundles.matching import Item
from headwater.control.bundles.plans import PlannedFolder
from headwater.control.lifecycle.editing import Editing
from headwater.control.lifecycle.reading import Reading
from headwater.control.lifecycle.tree import Tree, names_in
from headwater.spec.bundles.reading import Bundle
from headwater.spec.passwords.sure import blanked
from headwater.store import folders, resources
from headwater.store.folders import Folder
from headwater.store.resources import StoredResource


def tidied(bundle: Bundle) -> Bundle:
    """With its folders' paths checked, and spelt as they are here."""
    paths = {path: _ways_to(path)[-1] for path in {*bundle.folders, *(e.folder for e in bundle.entries)}}
    return replace(
        bundle,
        entries=[replace(entry, folder=paths[entry.folder]) for entry in bundle.entries],
        folders={paths[path]: description for path, description in bundle.folders.items()},
    )


def folder_changes(read: Reading, bundle: Bundle, items: Sequence[Item]) -> list[PlannedFolder]:
    """One that was renamed here is not made again, unless something new belongs in it."""
    filled = {way for folder in {entry.folder for entry in bundle.entries} for way in _ways_to(folder)}
    described = bundle.folders
    empty = (
        p for p in described if p not in filled and "edit" in read.rights.on_folder(read.tree.nearest(p).id)
    )
    arrivals = {item.folder for item in items if item.state in ("new", "changed")}
    wanted = dict.fromkeys(way for path in (*sorted(arrivals), *empty) for way in _ways_to(path))
    new = [path for path in described | wanted if path in wanted and not _at(read.tree, path)]
    members = [i.here for i in items if i.here and _is_in_place(i) and not _arrives(read, i)]
    changed = _Arrangement(read, described, members).changed
    return [
        *(PlannedFolder(path, "new") for path in new),
        *(PlannedFolder(path, "changed") for path in changed),
    ]


def arrange(edit: Editing, bundle: Bundle, items: Sequence[Item], ids: Mapping[tuple[str, str], str]) -> None:
    """Once every resource is in its folder."""
    stored = {own.id: own for own in resources.every(edit.store)}
    members = [stored[ids[i.incoming.key]] for i in items if i.incoming.key in ids and _is_in_place(i)]
    found = _Arrangement(edit, bundle.folders, members)
    for folder_id, description in found.descriptions.items():
        edit.tree.describe(folder_id, description)
    for folder_id, position in found.folder_places.items():
        folders.change(edit.store, folder_id, position=position)
    for resource_id, position in found.resource_places.items():
        resources.change(edit.store, resource_id, position=position)
    for path, folder_id in found.changed.items():
        edit.note_of("edit", folder_id, "folder", path, "imported")


class _Arrangement:
    """What is to change in the folders that the actor may edit."""

    def __init__(
        self, read: Reading, described: Mapping[str, str], members: Sequence[StoredResource]
    ) -> None:
        self.descriptions: dict[str, str] = {}
        self.folder_places: dict[str, int] = {}
        self.resource_places: dict[str, int] = {}
        self.changed: dict[str, str] = {}
        known = {path: folder for path in {"/": "", **described} if (folder := _at(read.tree, path))}
        inner: dict[str | None, dict[str, int]] = defaultdict(dict)
        held: dict[str | None, dict[str, int]] = defaultdict(dict)
        for folder in known.values():
            inner[folder.parent_id][folder.id] = folder.position
        for member in members:
            held[member.folder_id][member.id] = member.position
        for path, folder in known.items():
            if "edit" not in read.rights.on_folder(folder.id):
                continue
            self.folder_places |= (of_folders := _in_order(inner[folder.id]))
            self.resource_places |= (of_resources := _in_order(held[folder.id]))
            if described.get(path, "") not in ("", folder.description, blanked(folder.description)):
                self.descriptions[folder.id] = described[path]
            if of_folders or of_resources or folder.id in self.descriptions:
                self.changed[path] = folder.id


def _in_order(positions: Mapping[str, int]) -> dict[str, int]:
    """The new positions of those that must move."""
    return {
        own: new
        for (own, old), new in zip(positions.items(), sorted(positions.values()), strict=True)
        if new != old
    }


def _is_in_place(item: Item) -> bool:
    return item.folder == item.incoming.entry.folder and not item.incoming.is_only_named


def _arrives(read: Reading, item: Item) -> bool:
    return item.here is None or read.tree.nearest(item.folder).id != item.here.folder_id


def _ways_to(path: str) -> list[str]:
    return ["/", *accumulate(f"/{name}" for name in names_in(path))]


def _at(tree: Tree, path: str) -> Folder | None:
    folder = tree.nearest(path)
    return folder if tree.path(folder.id) == path else None
