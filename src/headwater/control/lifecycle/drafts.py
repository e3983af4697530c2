"""Changes a resource's draft, its name and its place."""

import copy
from collections.abc import Mapping
from typing import Any

from headwater.control.lifecycle import secrecy
from headwater.control.lifecycle.editing import Editing, check_revision, editing, same
from headwater.control.workspace import Workspace
from headwater.errors import Conflict, DefinitionError
from headwater.spec.definitions import Definition, define
from headwater.store import resources, versions
from headwater.store.formats import unpack_definition
from headwater.store.resources import StoredResource
from headwater.store.tables import ROOT
from headwater.store.versions import DRAFT


def save_draft(
    workspace: Workspace, actor: str, ref: str, definition: Definition, revision: int
) -> StoredResource:
    """Replace the draft, if it is still the revision that was edited. A secret that is left out stays."""
    with editing(workspace, actor) as edit:
        resource, new = edit.find(ref), definition.resource
        check_revision(resource, revision)
        if (new.kind, new.name) != (resource.kind, resource.name):
            raise DefinitionError(f"this is {resource.ref}; an edit cannot change its kind or name")
        resource = secrecy.keep(edit, resource, new, edited=True)
        return edit.save(resource, Definition(new), edited=True)


def revert(
    workspace: Workspace, actor: str, ref: str, number: int | None, revision: int | None
) -> StoredResource:
    """Make the draft what a version was: by default the latest."""
    with editing(workspace, actor) as edit:
        resource = edit.find(ref)
        check_revision(resource, revision)
        if not (number := number or resource.latest_version):
            raise DefinitionError(f"{resource.ref} has no version to go back to")
        if (
            revision is None
            and resource.edited
            and resource.has_changes
            and not _is_published(edit, resource)
        ):
            raise Conflict(
                f"{resource.updated_by} has edits to {resource.ref} that are not published; "
                f"--revision {resource.revision} discards them"
            )
        return edit.save(
            resource, edit.definition(resource, number), edited=True, detail=f"back to version {number}"
        )


def _is_published(edit: Editing, resource: StoredResource) -> bool:
    draft = edit.packed(resource, DRAFT)
    return any(same(draft, edit.packed(resource, n)) for n in range(resource.latest_version or 0, 0, -1))


def duplicate(workspace: Workspace, actor: str, ref: str, name: str, folder: str | None) -> StoredResource:
    """A new resource with another's draft. Secrets stay behind, or a copy could send them elsewhere."""
    with editing(workspace, actor) as edit:
        original = edit.find(ref)
        definition = define({**edit.packed(original, DRAFT)["document"], "name": name})
        folder_id = (original.folder_id or ROOT) if folder is None else edit.folder(folder)
        return edit.create(definition, folder_id, edited=True, detail=f"a copy of {original.name}")


def move(workspace: Workspace, actor: str, ref: str, folder: str, position: int | None) -> StoredResource:
    """`position` counts from 0 among the folder's resources. By default it goes last."""
    with editing(workspace, actor) as edit:
        resource, folder_id = edit.find(ref), edit.folder(folder)
        if position is None:
            position = resources.next_position(edit.store, folder_id)
        else:
            others = [
                other
                for other in resources.listed(edit.store, folder_ids=[folder_id])
                if other.id != resource.id
            ]
            position = min(position, len(others))
            for at, other in enumerate(others):
                resources.change(edit.store, other.id, position=at + (at >= position))
        edit.note("move", resource, f"to {edit.tree.path(folder_id)}")
        return edit.change(resource, folder_id=folder_id, position=position)


def rename(workspace: Workspace, actor: str, ref: str, name: str) -> StoredResource:
    """The id stays. Every draft and version that names it follows, so that a rollback still finds it."""
    with editing(workspace, actor) as edit:
        resource = edit.find(ref)
        if name == resource.name:
            return resource
        renamed = take_name(edit, resource, name)
        for user_id, numbers in versions.naming(edit.store, resource.kind, resource.name).items():
            user = resources.get(edit.store, user_id)
            if user.deleted_at and user.deleted_at < resource.created_at:
                # It means an earlier bearer of the name.
                continue
            for number in numbers:
                _rewrite(edit, user, number, _with_reference(edit.packed(user, number), resource, name))
            # Whoever has the draft open would put the old name back, so it is a new revision.
            edit.change(user, **edit.revised("edit", user, f"{resource.ref} is now {name}"))
        return resources.get(edit.store, renamed.id)


def take_name(edit: Editing, resource: StoredResource, name: str) -> StoredResource:
    define({**edit.packed(resource, DRAFT)["document"], "name": name})
    edit.check_free(resource.kind, name)
    for number in range((resource.latest_version or 0) + 1):
        packed = edit.packed(resource, number)
        _rewrite(edit, resource, number, {**packed, "document": {**packed["document"], "name": name}})
    renamed = resources.get(edit.store, resource.id)
    return edit.change(renamed, **edit.revised("rename", renamed, f"was {resource.name}"))


def _with_reference(packed: Mapping[str, Any], used: StoredResource, name: str) -> Mapping[str, Any]:
    document = copy.deepcopy(packed["document"])
    for reference in unpack_definition(packed, {}).resource.references():
        if (reference.kind, reference.name) == (used.kind, used.name):
            part = document
            for key in reference.path[:-1]:
                part = part[key]
            part[reference.path[-1]] = name
    return {**packed, "document": document}


def _rewrite(edit: Editing, resource: StoredResource, number: int, packed: Mapping[str, Any]) -> None:
    definition = unpack_definition(packed, {})
    edit.index(resource.id, number, definition)
    secrecy.follow(edit, resource, edit.definition(resource, number).resource, definition.resource)
    if number == DRAFT:
        resources.change(edit.store, resource.id, **resources.draft_fields(packed))
    else:
        versions.revise(edit.store, resource.id, number, packed)
