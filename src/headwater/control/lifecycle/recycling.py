"""The recycle bin. What is in it keeps its versions, its secrets and its runs, and frees its name."""

from collections.abc import Sequence

from headwater.control.access.actors import Actor
from headwater.control.lifecycle.editing import Editing, editing
from headwater.control.lifecycle.reading import Ref, ResourceInfo, reading, split_ref
from headwater.control.lifecycle.renaming import checked_name, take_name
from headwater.control.lifecycle.usage import refuse_if_used
from headwater.control.paging import After, Limit, Moment, Page, Word, key_in, page_of
from headwater.control.workspace import Workspace
from headwater.errors import Conflict, DefinitionError, NotFound, suggestion
from headwater.spec.kinds import family_of
from headwater.store import replications, resources
from headwater.store.grants import Action
from headwater.store.resources import StoredResource

_SHORTEST_ID = 8


def delete_resources(
    workspace: Workspace, actor: Actor, refs: Sequence[Ref], force: bool = False
) -> list[ResourceInfo]:
    """Put resources in the recycle bin. With `force`, even if others use them."""
    with editing(workspace, actor) as edit:
        going = list({resource.id: resource for resource in map(edit.find, dict.fromkeys(refs))}.values())
        return put_in_bin(edit, going, force=force)


def list_bin(
    workspace: Workspace, actor: Actor, after: After = None, limit: Limit = 100
) -> Page[ResourceInfo]:
    """The last deleted first."""
    with reading(workspace, actor) as read:
        found = [resource for resource in resources.binned(read.store) if read.rights.on(resource)]
        if last := key_in(after, tuple[Moment, Word]):
            found = [
                r for r in found if r.deleted_at < last[0] or (r.deleted_at == last[0] and r.id > last[1])
            ]
        return page_of(found, limit, lambda resource: (resource.deleted_at, resource.id), read.info)


def put_in_bin(edit: Editing, going: Sequence[StoredResource], *, force: bool) -> list[ResourceInfo]:
    binned = []
    for resource in going:
        edit.rights.need("edit", resource)
    if not force:
        refuse_if_used(edit, going)
    for resource in going:
        edit.note("delete", resource)
        # What comes back must not start running by itself.
        offline = resource.offline or resource.deployed_version is not None
        binned.append(edit.change(resource, deleted_at=edit.now, deleted_by=edit.actor.name, offline=offline))
    return [edit.info(resource) for resource in binned]


def restore(workspace: Workspace, actor: Actor, ref: Ref, name: str | None = None) -> ResourceInfo:
    """Bring a resource back, by its name or id, to its old folder, which is made again if it is gone."""
    with editing(workspace, actor) as edit:
        resource = _binned(edit, ref, "edit")
        if name and (name := checked_name(edit, resource, name)) != resource.name:
            resource = take_name(edit, resource, name)
        elif taken := resources.find(edit.store, family_of(resource.kind), resource.name):
            raise Conflict(
                f'there is a new {taken.kind} "{resource.name}"',
                advice="; restore this one --as another name",
            )
        else:
            edit.check_unclaimed(resource.kind, resource.name, since=resource.deleted_at)
        folder_id = resource.folder_id or edit.folder(resource.deleted_from or "")
        edit.note("restore", resource, f"to {edit.tree.path(folder_id)}")
        return edit.info(
            edit.change(resource, folder_id=folder_id, deleted_at=None, deleted_by=None, deleted_from=None)
        )


def purge(
    workspace: Workspace, actor: Actor, refs: Sequence[Ref] = (), everything: bool = False
) -> list[ResourceInfo]:
    """Delete for good, by name or id, or all that you manage. The records of their runs stay."""
    with editing(workspace, actor) as edit:
        found = [_binned(edit, ref, "manage") for ref in dict.fromkeys(refs)]
        found += [r for r in resources.binned(edit.store) if everything and "manage" in edit.rights.on(r)]
        going = {resource.id: resource for resource in found}.values()
        gone = [edit.info(resource) for resource in going]
        for resource in going:
            edit.note("purge", resource)
            replications.remove(edit.store, resource.id)
            if resource.kind == "stream":
                from headwater.control.streams.steering import forget

                forget(edit, resource.id, resource.name)
            resources.remove(edit.store, resource.id)
    for resource in (resource for resource in going if resource.kind == "stream"):
        from headwater.control.streams.holding import remove_state

        remove_state(workspace, resource.id)
    # On a server, its worker does this.
    if actor.is_local and any(resource.kind in ("replication", "stream") for resource in gone):
        from headwater.control.replication.releasing import release_left

        release_left(workspace)
    return gone


def _binned(edit: Editing, ref: str, action: Action) -> StoredResource:
    """By its name, or by the start of its id."""
    kinds, name = split_ref(ref)
    binned = [r for r in resources.binned(edit.store) if r.kind in kinds and edit.rights.on(r)]
    found = [resource for resource in binned if resource.name == name]
    found = found or [r for r in binned if len(name) >= _SHORTEST_ID and r.id.startswith(name)]
    if not found:
        raise NotFound(f'no "{name}" in the recycle bin.{suggestion(name, [r.name for r in binned])}')
    if len(found) > 1:
        ids = ", ".join(resource.id[:_SHORTEST_ID] for resource in found)
        raise DefinitionError(
            f'the recycle bin has several "{name}"; give one of their ids, newest first: {ids}'
        )
    edit.rights.need(action, found[0])
    return found[0]
