"""The recycle bin. What is in it keeps its versions, its secrets and its runs, and frees its name."""

from collections.abc import Sequence

from headwater.control.lifecycle.drafts import take_name
from headwater.control.lifecycle.editing import Editing, editing, split_ref
from headwater.control.lifecycle.usage import refuse_if_used
from headwater.control.workspace import Workspace
from headwater.errors import Conflict, DefinitionError, suggestion
from headwater.store import resources
from headwater.store.resources import StoredResource

_SHORTEST_ID = 8


def delete(workspace: Workspace, actor: str, refs: Sequence[str], *, force: bool) -> list[StoredResource]:
    with editing(workspace, actor) as edit:
        going = list({resource.id: resource for resource in map(edit.find, refs)}.values())
        put_in_bin(edit, going, force=force)
        return going


def put_in_bin(edit: Editing, going: Sequence[StoredResource], *, force: bool) -> None:
    if not force:
        refuse_if_used(edit, going)
    for resource in going:
        edit.note("delete", resource)
        # What comes back must not start running by itself.
        offline = resource.offline or resource.deployed_version is not None
        edit.change(resource, deleted_at=edit.now, deleted_by=edit.actor, offline=offline)


def restore(workspace: Workspace, actor: str, ref: str, name: str | None) -> StoredResource:
    """To its old folder, which is made again if it is gone."""
    with editing(workspace, actor) as edit:
        resource = _binned(edit, ref)
        if name and name != resource.name:
            resource = take_name(edit, resource, name)
        elif resources.find(edit.store, resource.kind, resource.name):
            raise Conflict(
                f'there is a new {resource.kind} "{resource.name}"; restore this one --as another name'
            )
        folder_id = resource.folder_id or edit.folder(resource.deleted_from or "")
        edit.note("restore", resource, f"to {edit.tree.path(folder_id)}")
        return edit.change(resource, folder_id=folder_id, deleted_at=None, deleted_by=None, deleted_from=None)


def purge(workspace: Workspace, actor: str, refs: Sequence[str] | None) -> list[StoredResource]:
    """Delete for good; with no names, all. The records of their runs stay."""
    with editing(workspace, actor) as edit:
        found = resources.binned(edit.store) if refs is None else [_binned(edit, ref) for ref in refs]
        going = list({resource.id: resource for resource in found}.values())
        for resource in going:
            edit.note("purge", resource)
            resources.remove(edit.store, resource.id)
        return going


def _binned(edit: Editing, ref: str) -> StoredResource:
    """By its name, or by the start of its id."""
    kinds, name = split_ref(ref)
    binned = [resource for resource in resources.binned(edit.store) if resource.kind in kinds]
    found = [resource for resource in binned if resource.name == name]
    found = found or [r for r in binned if len(name) >= _SHORTEST_ID and r.id.startswith(name)]
    if not found:
        raise DefinitionError(f'no "{name}" in the recycle bin.{suggestion(name, [r.name for r in binned])}')
    if len(found) > 1:
        ids = ", ".join(resource.id[:_SHORTEST_ID] for resource in found)
        raise DefinitionError(
            f'the recycle bin has several "{name}"; give one of their ids, newest first: {ids}'
        )
    return found[0]
