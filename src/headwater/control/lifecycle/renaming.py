"""Gives a resource another name, also in every draft, version and run that names it."""

from collections.abc import Mapping
from typing import Any

from headwater.control.graph.renaming import tell_of_rename
from headwater.control.lifecycle import secrecy
from headwater.control.lifecycle.editing import Editing
from headwater.control.lifecycle.rewriting import renamings, rewritten
from headwater.errors import Conflict
from headwater.spec.definitions import define
from headwater.spec.kinds import family_of
from headwater.store import resources, run_history, run_queue, runs, versions
from headwater.store.formats import unpack_definition, versioned
from headwater.store.resources import StoredResource
from headwater.store.versions import DRAFT


def give_name(edit: Editing, resource: StoredResource, name: str) -> StoredResource:
    """In a transaction for renaming."""
    if (name := checked_name(edit, resource, name)) == resource.name:
        return resource
    renamed = take_name(edit, resource, name)
    for user_id, numbers in versions.naming(edit.store, resource.kind, resource.name).items():
        user = resources.get(edit.store, user_id)
        if user.deleted_at and user.deleted_at < resource.created_at:
            # It means an earlier bearer of the name.
            continue
        for number in numbers:
            _rewrite(edit, user, number, _with_reference(edit.packed(user, number), resource, name))
        if user.deployed_control and user.deployed_version in numbers:
            _rename_in_control(edit, user, resource, name)
        # A run knows its connections by their ids.
        for run_id in run_queue.of_task(edit.store, user.id) if resource.kind != "connection" else ():
            packed = _with_reference(run_history.definition_of(edit.store, run_id), resource, name)
            runs.change(edit.store, run_id, definition=packed)
        # Whoever has the draft open would put the old name back, so it is a new revision.
        edit.change(user, **edit.revised("edit", user, f"{resource.ref} is now {name}"))
    tell_of_rename(edit.store, renamed, resource.name)
    return resources.get(edit.store, renamed.id)


def _rename_in_control(edit: Editing, user: StoredResource, used: StoredResource, name: str) -> None:
    number = user.deployed_version or DRAFT
    deployed = versioned(document=edit.document(user, number, as_deployed=True), file=None, lines={})
    renamed = _with_reference(deployed, used, name)
    edit.index(user.id, number, edit.definition(user, number), unpack_definition(renamed, {}))
    edit.change(
        user, deployed_control={n: renamed["document"]["control"][n] for n in user.deployed_control or {}}
    )


def checked_name(edit: Editing, resource: StoredResource, name: str) -> str:
    return define({**edit.packed(resource, DRAFT)["document"], "name": name}).resource.name


def take_name(edit: Editing, resource: StoredResource, name: str) -> StoredResource:
    edit.check_free(resource.kind, name)
    for number in range((resource.latest_version or 0) + 1):
        _rewrite(edit, resource, number, with_name(edit.packed(resource, number), name))
    renamed = resources.get(edit.store, resource.id)
    if renamed.deployed_control and (number := renamed.deployed_version or DRAFT):
        deployed = define(edit.document(renamed, number, as_deployed=True))
        edit.index(renamed.id, number, edit.definition(renamed, number), deployed)
    return edit.change(renamed, **edit.revised("rename", renamed, f"was {resource.name}"))


def _with_reference(packed: Mapping[str, Any], used: StoredResource, name: str) -> Mapping[str, Any]:
    references = unpack_definition(packed, {}).resource.references()
    changed = rewritten(packed, renamings(references, {(family_of(used.kind), used.name): name}))
    if len(define(changed["document"]).resource.references()) != len(references):
        raise Conflict(f'a task that uses {used.ref} has a parameter "{name}" of its own')
    return changed


def with_name(packed: Mapping[str, Any], name: str) -> Mapping[str, Any]:
    return rewritten(packed, {("name",): lambda _: name})


def _rewrite(edit: Editing, resource: StoredResource, number: int, packed: Mapping[str, Any]) -> None:
    definition = unpack_definition(packed, {})
    edit.index(resource.id, number, definition)
    secrecy.follow(edit, resource, edit.definition(resource, number).resource, definition.resource)
    if number == DRAFT:
        resources.change(edit.store, resource.id, **resources.draft_fields(packed))
    else:
        versions.revise(edit.store, resource.id, number, packed)
