"""Saves definitions from files."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

from headwater.control.access.actors import Actor
from headwater.control.lifecycle import secrecy
from headwater.control.lifecycle.editing import Editing, Message, editing, same
from headwater.control.lifecycle.reading import FolderPath
from headwater.control.lifecycle.releases import examined
from headwater.control.lifecycle.submitting import Submission, definitions_in
from headwater.control.workspace import Workspace
from headwater.errors import Conflict
from headwater.spec.definitions import Definition
from headwater.store import resources, versions
from headwater.store.batching import batched
from headwater.store.formats import pack_definition
from headwater.store.resources import StoredResource
from headwater.store.versions import DRAFT


@dataclass(frozen=True)
class Applied:
    kind: str
    name: str
    changed: bool
    """Whether the draft, a secret or the deployed version is different now."""
    deployed_version: int | None
    warnings: list[str] = field(default_factory=list)
    """What would keep a schedule's tasks from starting, or what an API's author should know."""


def apply(
    workspace: Workspace,
    actor: Actor,
    definitions: Sequence[Submission],
    deploy: bool = False,
    message: Message = "",
    folder: FolderPath = "",
    force: bool = False,
) -> list[Applied]:
    """Save definitions from files: all, or none.

    Deploying publishes a new version only of what differs from the deployed one.
    """
    results, given = [], definitions_in(workspace, definitions)
    of_apis = examined(workspace, actor, given) if deploy else {}
    with editing(workspace, actor) as edit, batched(edit.store):
        # All are saved before any is published, since they may name each other.
        for definition, (resource, changed) in [(d, _save(edit, d, folder, force)) for d in given]:
            edit.check_saved(definition)
            before = resource.in_force
            changed |= deploy and bool(resource.deployed_control)
            resource = release(edit, resource, definition, message, publish=deploy, deploy=deploy)
            results.append(
                Applied(
                    resource.kind, resource.name, changed or resource.in_force != before, resource.in_force
                )
            )
        return (
            [replace(r, warnings=warnings_of(edit, d, of_apis)) for r, d in zip(results, given, strict=True)]
            if deploy
            else results
        )


def release(
    edit: Editing,
    resource: StoredResource,
    draft: Definition,
    message: str,
    *,
    publish: bool,
    deploy: bool,
) -> StoredResource:
    """Of a draft that came from a file. Only what differs from the deployed version is published."""
    number, latest = resource.deployed_version, resource.latest_version
    is_deployed = number and same(edit.packed(resource, number), pack_definition(draft))
    if not is_deployed:
        resource = edit.publish(resource, message, draft) if publish else resource
        number = None if resource.has_changes else resource.latest_version
    if number and resource.latest_version == latest:
        # Errors of its runs name the lines of its file as they are now.
        versions.revise(edit.store, resource.id, number, pack_definition(draft))
    if not (deploy and number):
        return resource
    return (
        edit.put_in_force(resource, number, draft)
        if publish and not is_deployed
        else edit.deploy(resource, number)
    )


def warnings_of(edit: Editing, definition: Definition, of_apis: Mapping[str, list[str]]) -> list[str]:
    if definition.resource.kind == "api":
        return of_apis.get(definition.resource.name, [])
    if definition.resource.kind not in ("schedule", "event_schedule", "calendar"):
        return []
    from headwater.control.scheduling.problems import problems_of

    return [problem.message for problem in problems_of(edit.store, definition.resource, edit.now)]


def _save(edit: Editing, definition: Definition, folder: str, force: bool) -> tuple[StoredResource, bool]:
    before = resources.find(edit.store, definition.resource.kind, definition.resource.name)
    source = f"from {definition.origin.file}" if definition.origin.file else ""
    if before is None or before.is_built_in:
        resource = edit.create(definition, edit.folder(folder), edited=False, detail=source)
    else:
        edit.rights.need("edit", before)
        # An edit that was published is safe in its version, and a draft from a file is safe in that.
        at_stake = before.edited and before.has_changes and not force
        if at_stake and not edit.reads_the_same(edit.packed(before, DRAFT), pack_definition(definition)):
            message = f"{before.updated_by} has edits to {before.ref} that are not published"
            raise Conflict(definition.explain((), message), advice="; --force replaces them")
        resource = edit.save(before, definition, edited=False, detail=source)
    resource = secrecy.keep(edit, resource, definition.resource, edited=False, force=force)
    return resource, before is None or resource.revision != before.revision
