"""The tree of folders, as one transaction sees it. A path is folders' names with `/` between them."""

import unicodedata
import uuid
from collections.abc import Iterator
from dataclasses import replace
from weakref import WeakKeyDictionary

from sqlalchemy import Connection

from headwater.errors import Conflict, DefinitionError, quoted
from headwater.store import audit, folders
from headwater.store.folders import Folder
from headwater.store.tables import ROOT

MAX_DEPTH = 20
MAX_FOLDERS = 10_000
_MAX_NAME = 128


class Tree:
    def __init__(self, store: Connection) -> None:
        self._store = store
        self._folders: dict[str, Folder] = {}
        self._children: dict[str | None, dict[str, Folder]] = {}
        for folder in folders.listed(store):
            self._add(folder)

    def nearest(self, path: str) -> Folder:
        """The folder of a path, or the last one on the way to it that exists."""
        folder = self._folders[ROOT]
        for name in names_in(path):
            if name not in (inside := self._children.get(folder.id, {})):
                break
            folder = inside[name]
        return folder

    def path(self, folder_id: str) -> str:
        names = [folder.name for folder in self.upwards(folder_id)]
        return "/" + "/".join(reversed(names[:-1]))

    def child(self, folder_id: str, name: str) -> Folder | None:
        return self._children.get(folder_id, {}).get(name)

    def children(self, folder_id: str) -> list[Folder]:
        return list(self._children.get(folder_id, {}).values())

    def below(self, folder_id: str) -> Iterator[Folder]:
        """A folder and all inside it, each before its own."""
        waiting = [self._folders[folder_id]]
        while waiting:
            yield (folder := waiting.pop())
            waiting += reversed(self.children(folder.id))

    def make(self, path: str) -> list[Folder]:
        """Make what is missing of a path, and give that."""
        parent, made = ROOT, []
        for name in names_in(path):
            if name not in (inside := self._children.get(parent, {})):
                if len(self._folders) > MAX_FOLDERS:
                    raise DefinitionError(f"there can be at most {MAX_FOLDERS:,} folders")
                position = max((other.position for other in inside.values()), default=-1) + 1
                made.append(Folder(str(uuid.uuid4()), parent, name, "", position))
                folders.add(self._store, made[-1])
                self._add(made[-1])
            parent = self._children[parent][name].id
        return made

    def describe(self, folder_id: str, description: str) -> None:
        folders.change(self._store, folder_id, description=description)
        self._add(replace(self._folders[folder_id], description=description))

    def place(self, folder: Folder, parent_id: str, name: str, position: int | None) -> None:
        """Give a folder a parent, a name, and a place among its siblings: by default its own, or last."""
        if any(above.id == folder.id for above in self.upwards(parent_id)):
            raise DefinitionError("a folder cannot go inside itself")
        others = [other for other in self.children(parent_id) if other.id != folder.id]
        if any(other.name == name for other in others):
            raise Conflict(f'{self.path(parent_id)} already has a folder "{name}"')
        height = max(len(list(self.upwards(inner.id))) for inner in self.below(folder.id))
        if len(list(self.upwards(parent_id))) + height - len(list(self.upwards(folder.id))) > MAX_DEPTH:
            raise DefinitionError(f"folders go at most {MAX_DEPTH} deep")
        if position is None:
            stays = parent_id == folder.parent_id
            position = sum(other.position < folder.position for other in others) if stays else len(others)
        others.insert(position, replace(folder, parent_id=parent_id, name=name))
        del self._children[folder.parent_id][folder.name]
        self._children[parent_id] = {}
        for at, sibling in enumerate(others):
            folders.change(self._store, sibling.id, parent_id=parent_id, name=sibling.name, position=at)
            self._add(replace(sibling, position=at))

    def _add(self, folder: Folder) -> None:
        self._folders[folder.id] = self._children.setdefault(folder.parent_id, {})[folder.name] = folder

    def upwards(self, folder_id: str | None) -> Iterator[Folder]:
        while folder_id is not None:
            yield (folder := self._folders[folder_id])
            folder_id = folder.parent_id


_last_read: WeakKeyDictionary[object, tuple[int, Tree]] = WeakKeyDictionary()


def tree_to_read(owner: object, store: Connection) -> Tree:
    """Shared by the readers of one store, until the audit log shows that a folder has changed."""
    latest = audit.last_of_kind(store, "folder")
    if (kept := _last_read.get(owner)) is None or kept[0] != latest:
        kept = _last_read[owner] = latest, Tree(store)
    return kept[1]


def names_in(path: str) -> list[str]:
    names = [name for part in unicodedata.normalize("NFC", path).split("/") if (name := part.strip())]
    if len(names) > MAX_DEPTH:
        raise DefinitionError(f"folders go at most {MAX_DEPTH} deep")
    for name in names:
        if len(name) > _MAX_NAME or name in (".", "..") or not name.replace("\u3000", " ").isprintable():
            raise DefinitionError(
                f"{quoted(name)} cannot be a folder's name, which is up to {_MAX_NAME} printable characters"
            )
    return names
