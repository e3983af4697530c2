"""Lists, makes, changes and deletes folders. One tree holds resources of every kind."""

from dataclasses import dataclass
from itertools import dropwhile, islice
from typing import Annotated

from pydantic import Field

from headwater.control.access.actors import Actor
from headwater.control.lifecycle.editing import Editing, editing
from headwater.control.lifecycle.reading import FolderPath, Reading, ResourceInfo, reading
from headwater.control.lifecycle.recycling import put_in_bin
from headwater.control.lifecycle.tree import names_in
from headwater.control.paging import After, Limit, Number, Page, Word, key_in, page_of
from headwater.control.workspace import Workspace
from headwater.errors import Conflict, DefinitionError, Forbidden
from headwater.store import folders, resource_lists, resources
from headwater.store.folders import Folder
from headwater.store.grants import Action


@dataclass(frozen=True)
class FolderInfo:
    path: str
    name: str
    description: str
    has_folders: bool
    may: list[Action]
    """Empty for one that is only on the way to something that the caller may view."""


def list_folders(
    workspace: Workspace,
    actor: Actor,
    parent: FolderPath = "",
    below: Annotated[bool, Field(description="Also those further down, each after its parent.")] = False,
    after: After = None,
    limit: Limit = 100,
) -> Page[FolderInfo]:
    """The folders in one, in their order."""
    with reading(workspace, actor) as read:
        top = read.find_folder(parent).id
        inside = islice(read.tree.below(top), 1, None) if below else iter(read.tree.children(top))
        if last := key_in(after, Word):
            inside = dropwhile(lambda folder: folder.id != last, inside)
            if next(inside, None) is None:
                raise Conflict("the folders have changed since the page before; list them again")
        found = list(islice((folder for folder in inside if read.rights.sees_folder(folder.id)), limit + 1))
        return page_of(found, limit, lambda folder: folder.id, lambda folder: _info(read, folder))


def show_folder(workspace: Workspace, actor: Actor, path: FolderPath = "") -> FolderInfo:
    with reading(workspace, actor) as read:
        return _info(read, read.find_folder(path))


def set_folder(
    workspace: Workspace,
    actor: Actor,
    path: FolderPath,
    description: Annotated[str, Field(max_length=10_000)] | None = None,
) -> FolderInfo:
    """Make a folder if it is missing, and describe it."""
    with editing(workspace, actor) as edit:
        folder_id = edit.folder(path)
        if description is not None:
            edit.tree.describe(folder_id, description)
            edit.note_of("edit", folder_id, "folder", edit.tree.path(folder_id))
        return _info(edit, edit.tree.nearest(path))


def move_folder(
    workspace: Workspace, actor: Actor, path: FolderPath, new_path: FolderPath, position: Number | None = None
) -> FolderInfo:
    """Give a folder another whole path, which moves it, renames it or both. `position` counts from 0."""
    with editing(workspace, actor) as edit:
        folder = _changeable(edit, path)
        if not (names := names_in(new_path)):
            raise DefinitionError("give the whole new path of the folder, with its name at the end")
        old_path, parent_id = edit.tree.path(folder.id), edit.folder("/".join(names[:-1]))
        if parent_id != folder.parent_id:
            # It then comes under other grants.
            edit.rights.need_folder("manage", folder.id)
        edit.tree.place(folder, parent_id, names[-1], position)
        edit.note_of("move", folder.id, "folder", edit.tree.path(folder.id), f"was {old_path}")
        return _info(edit, edit.tree.nearest(new_path))


def delete_folder(
    workspace: Workspace, actor: Actor, path: FolderPath, recursive: bool = False, force: bool = False
) -> list[ResourceInfo]:
    """Gives the resources that went to the recycle bin with it. The grants on it go for good."""
    with editing(workspace, actor) as edit:
        inside = list(edit.tree.below(_changeable(edit, path).id))
        held = resource_lists.in_folders(edit.store, [folder.id for folder in inside])
        place = edit.tree.path(inside[0].id)
        if (held or len(inside) > 1) and not recursive:
            raise Conflict(f"{place} is not empty", advice="; --recursive deletes all that is in it")
        if not all(map(edit.rights.on, held)):
            raise Forbidden(f"{place} holds a connection that you have no grant on")
        binned = put_in_bin(edit, held, force=force)
        for folder in reversed(inside):
            resources.orphan(edit.store, folder.id, edit.tree.path(folder.id))
            edit.note_of("delete", folder.id, "folder", edit.tree.path(folder.id))
            folders.remove(edit.store, folder.id)
        return binned


def _changeable(edit: Editing, path: str) -> Folder:
    if (folder := edit.find_folder(path)).parent_id is None:
        raise DefinitionError("the top folder cannot be moved or deleted")
    edit.rights.need_folder("edit", folder.parent_id)
    return folder


def _info(read: Reading, folder: Folder) -> FolderInfo:
    may, has_folders = read.rights.on_folder(folder.id), bool(read.folders_in(folder.id))
    return FolderInfo(
        read.tree.path(folder.id), folder.name, folder.description if may else "", has_folders, may
    )
