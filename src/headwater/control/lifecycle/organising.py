"""Makes, changes and deletes folders. One tree holds resources of every kind."""

from headwater.control.lifecycle.editing import Editing, editing
from headwater.control.lifecycle.recycling import put_in_bin
from headwater.control.lifecycle.tree import names_in
from headwater.control.workspace import Workspace
from headwater.errors import Conflict, DefinitionError
from headwater.store import folders, resources
from headwater.store.folders import Folder
from headwater.store.resources import StoredResource
from headwater.store.tables import ROOT


def set_folder(workspace: Workspace, actor: str, path: str, description: str | None) -> str:
    """Make a folder if it is missing, and describe it. Gives its path."""
    with editing(workspace, actor) as edit:
        folder_id = edit.folder(path)
        if description is not None:
            folders.change(edit.store, folder_id, description=description)
            edit.note_of("edit", folder_id, "folder", edit.tree.path(folder_id))
        return edit.tree.path(folder_id)


def move_folder(workspace: Workspace, actor: str, path: str, new_path: str, position: int | None) -> str:
    """Give a folder another whole path, which moves it, renames it or both."""
    with editing(workspace, actor) as edit:
        folder = _changeable(edit, path)
        if not (names := names_in(new_path)):
            raise DefinitionError("give the whole new path of the folder, with its name at the end")
        old_path = edit.tree.path(folder.id)
        edit.tree.place(folder, edit.folder("/".join(names[:-1])), names[-1], position)
        edit.note_of("move", folder.id, "folder", edit.tree.path(folder.id), f"was {old_path}")
        return edit.tree.path(folder.id)


def delete_folder(
    workspace: Workspace, actor: str, path: str, *, recursive: bool, force: bool
) -> list[StoredResource]:
    """Gives the resources that went to the recycle bin with it."""
    with editing(workspace, actor) as edit:
        inside = list(edit.tree.below(_changeable(edit, path)))
        held = resources.listed(edit.store, folder_ids=[folder.id for folder in inside])
        if (held or len(inside) > 1) and not recursive:
            raise Conflict(
                f"{edit.tree.path(inside[0].id)} is not empty; --recursive deletes all that is in it"
            )
        put_in_bin(edit, held, force=force)
        for folder in reversed(inside):
            resources.orphan(edit.store, folder.id, edit.tree.path(folder.id))
            edit.note_of("delete", folder.id, "folder", edit.tree.path(folder.id))
            folders.remove(edit.store, folder.id)
        return held


def _changeable(edit: Editing, path: str) -> Folder:
    if (folder := edit.tree.find(path)).id == ROOT:
        raise DefinitionError("the top folder cannot be moved or deleted")
    return folder
