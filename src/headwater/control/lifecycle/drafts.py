"""Changes a resource's draft and its place."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Annotated

from pydantic import Field

from headwater.control.access.actors import Actor
from headwater.control.lifecycle import secrecy
from headwater.control.lifecycle.editing import Editing, check_revision, editing
from headwater.control.lifecycle.reading import FolderPath, Ref, ResourceInfo
from headwater.control.lifecycle.renaming import checked_name, give_name, with_name
from headwater.control.lifecycle.submitting import Submission, draft_in
from headwater.control.paging import Number, Serial
from headwater.control.workspace import Workspace
from headwater.errors import Conflict, DefinitionError
from headwater.spec.definitions import Origin
from headwater.store import resource_lists, resources
from headwater.store.formats import unpack_definition
from headwater.store.resources import StoredResource
from headwater.store.versions import DRAFT

Unfinished = Annotated[
    bool, Field(description="Keep the YAML of a workflow or a stream that is not valid yet.")
]


def create_resource(
    workspace: Workspace,
    actor: Actor,
    definition: Submission,
    folder: FolderPath = "",
    unfinished: Unfinished = False,
) -> ResourceInfo:
    """A new draft. Its folder is made if it is missing."""
    new = draft_in(workspace, definition, unfinished=unfinished)
    with editing(workspace, actor) as edit:
        resource = edit.create(replace(new, origin=Origin()), edit.folder(folder), edited=True)
        edit.check_saved(new)
        return edit.info(secrecy.keep(edit, resource, new.resource, edited=True))


def save_draft(
    workspace: Workspace,
    actor: Actor,
    ref: Ref,
    definition: Submission,
    revision: Serial,
    clear_secrets: Sequence[str] = (),
    unfinished: Unfinished = False,
) -> ResourceInfo:
    """Replace the draft, if it is still the revision that was edited. A secret that is left out stays."""
    given = draft_in(workspace, definition, unfinished=unfinished)
    with editing(workspace, actor) as edit:
        resource, new = edit.find(ref, "edit"), given.resource
        check_revision(resource, revision)
        if (new.kind, new.name) != (resource.kind, resource.name):
            raise DefinitionError(f"this is {resource.ref}; an edit cannot change its kind or name")
        edit.check_saved(given)
        resource = secrecy.keep(edit, resource, new, edited=True, clear=clear_secrets)
        return edit.info(edit.save(resource, replace(given, origin=Origin()), edited=True))


def revert(
    workspace: Workspace,
    actor: Actor,
    ref: Ref,
    version: Number | None = None,
    revision: Serial | None = None,
) -> ResourceInfo:
    """Make the draft what a version was: by default the latest. Discarding edits takes their revision."""
    with editing(workspace, actor) as edit:
        resource = edit.find(ref, "edit")
        check_revision(resource, revision)
        if not (number := version or resource.latest_version):
            raise DefinitionError(f"{resource.ref} has no version to go back to")
        if (
            revision is None
            and resource.edited
            and resource.has_changes
            and not _is_published(edit, resource)
        ):
            raise Conflict(
                f"{resource.updated_by} has edits to {resource.ref} that are not published",
                advice=f"; --revision {resource.revision} discards them",
            )
        edit.check_saved(definition := edit.definition(resource, number))
        return edit.info(edit.save(resource, definition, edited=True, detail=f"back to version {number}"))


def _is_published(edit: Editing, resource: StoredResource) -> bool:
    draft = edit.packed(resource, DRAFT)
    return any(
        edit.reads_the_same(draft, edit.packed(resource, n))
        for n in range(resource.latest_version or 0, 0, -1)
    )


def duplicate(
    workspace: Workspace, actor: Actor, ref: Ref, name: str, folder: FolderPath | None = None
) -> ResourceInfo:
    """A new resource with another's draft. Secrets stay behind, or a copy could send them elsewhere."""
    with editing(workspace, actor) as edit:
        original = edit.find(ref)
        packed = with_name(edit.packed(original, DRAFT), checked_name(edit, original, name))
        edit.check_saved(definition := replace(unpack_definition(packed, {}), origin=Origin()))
        folder_id = edit.folder(edit.info(original).folder if folder is None else folder)
        return edit.info(edit.create(definition, folder_id, edited=True, detail=f"a copy of {original.name}"))


def move(
    workspace: Workspace, actor: Actor, ref: Ref, folder: FolderPath, position: Number | None = None
) -> ResourceInfo:
    """`position` counts from 0 among the folder's resources. By default it goes last."""
    with editing(workspace, actor) as edit:
        resource, folder_id = edit.find(ref, "edit"), edit.folder(folder)
        others = [] if position is None else resource_lists.in_folders(edit.store, [folder_id])
        later = [other for other in others if other.id != resource.id and edit.rights.on(other)][position:]
        if later:
            position = resources.make_room(edit.store, later[0])
        else:
            position = resources.next_position(edit.store, folder_id)
        edit.note("move", resource, f"to {edit.tree.path(folder_id)}")
        return edit.info(edit.change(resource, folder_id=folder_id, position=position))


def rename(workspace: Workspace, actor: Actor, ref: Ref, name: str) -> ResourceInfo:
    """The id stays. Every draft and version that names it follows, so that a rollback still finds it."""
    with workspace.store.renaming() as store:
        edit = Editing(workspace, store, actor)
        return edit.info(give_name(edit, edit.find(ref, "edit"), name))
