"""Publishes drafts, and decides which version is in force."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from headwater.control.access.actors import Actor
from headwater.control.lifecycle.checking import check_references
from headwater.control.lifecycle.editing import Message, check_revision, editing
from headwater.control.lifecycle.reading import Ref, ResourceInfo, reading
from headwater.control.lifecycle.usage import refuse_if_used
from headwater.control.paging import Number, Serial
from headwater.control.workspace import Workspace
from headwater.errors import DefinitionError
from headwater.spec.definitions import Definition, define
from headwater.store.versions import DRAFT


@dataclass(frozen=True)
class Published(ResourceInfo):
    warnings: list[str]
    """What the author of an API should know."""


def validate(workspace: Workspace, actor: Actor, ref: Ref) -> Published:
    """Fails as publishing the draft would."""
    with reading(workspace, actor) as read:
        resource = read.find(ref)
        check_references(read, draft := read.definition(resource, DRAFT))
        info = read.info(resource)
    return Published(**vars(info), warnings=examined(workspace, actor, [draft]).get(info.name, []))


def examined(workspace: Workspace, actor: Actor, definitions: Sequence[Definition]) -> dict[str, list[str]]:
    """What only their databases and the graph can say of the APIs among them. No transaction may be open."""
    if not any(own.resource.kind == "api" for own in definitions):
        return {}
    from headwater.control.apis.examining import examine

    return examine(workspace, actor, definitions)


def publish(
    workspace: Workspace,
    actor: Actor,
    ref: Ref,
    message: Message = "",
    deploy: bool = False,
    revision: Serial | None = None,
) -> Published:
    """Freeze the draft as the next version, unless it is the latest one already."""
    with reading(workspace, actor) as read:
        resource = read.find(ref, "edit")
        drafts = [read.definition(resource, DRAFT)] if resource.kind == "api" else []
    warnings = examined(workspace, actor, drafts).get(resource.name, [])
    with editing(workspace, actor) as edit:
        resource = edit.find(ref, "edit")
        check_revision(resource, revision)
        resource = edit.publish(resource, message)
        resource = edit.deploy(resource, resource.latest_version or DRAFT) if deploy else resource
        return Published(**vars(edit.info(resource)), warnings=warnings)


def deploy(workspace: Workspace, actor: Actor, ref: Ref, version: Number | None = None) -> Published:
    """Put a version in force: by default the latest."""
    with reading(workspace, actor) as read:
        resource = read.find(ref, "edit")
        number = version or resource.latest_version
        coming = [read.definition(resource, number)] if resource.kind == "api" and number else []
    try:
        warnings = examined(workspace, actor, coming).get(resource.name, [])
    except DefinitionError as error:
        # It was sound when it was published, and its table may be put right again.
        warnings = [f"its calls would fail now: {problem.message}" for problem in error.problems]
    with editing(workspace, actor) as edit:
        resource = edit.find(ref, "edit")
        resource = edit.deploy(resource, version or resource.latest_version or DRAFT)
        return Published(**vars(edit.info(resource)), warnings=warnings)


def roll_back(workspace: Workspace, actor: Actor, ref: Ref) -> ResourceInfo:
    """Deploy the version that was deployed before this one. The draft and the secrets stay as they are."""
    with editing(workspace, actor) as edit:
        resource = edit.find(ref, "edit")
        if not resource.deployed_before:
            raise DefinitionError(
                f"{resource.ref} had no version deployed before", advice="; deploy takes any --version"
            )
        return edit.info(edit.deploy(resource, resource.deployed_before[-1], back=True))


def take_offline(workspace: Workspace, actor: Actor, ref: Ref, force: bool = False) -> ResourceInfo:
    """Let no new run use it. With `force`, even if deployed resources do."""
    with editing(workspace, actor) as edit:
        resource = edit.find(ref, "edit")
        if resource.offline:
            return edit.info(resource)
        if not force:
            refuse_if_used(edit, [resource], deployed_only=True)
        edit.note("take offline", resource)
        return edit.info(edit.change(resource, offline=True))


def set_control(workspace: Workspace, actor: Actor, ref: Ref, values: Mapping[str, Any]) -> ResourceInfo:
    """Change how the deployed version runs, until the next is deployed. No version and no draft changes."""
    with editing(workspace, actor) as edit:
        resource = edit.find(ref, "edit")
        if not resource.deployed_version:
            raise DefinitionError(f"{resource.ref} is not deployed")
        version = edit.definition(resource, resource.deployed_version)
        document = version.document()
        wanted = {
            **(resource.deployed_control or {}),
            **{name: _unless_empty(v) for name, v in values.items()},
        }
        check_references(
            edit, changed := define({**document, "control": {**document.get("control", {}), **wanted}})
        )
        edit.index(resource.id, resource.deployed_version, version, changed)
        control, own = changed.document()["control"], document.get("control", {})
        edit.note("set control", resource, ", ".join(f"{name} = {control.get(name)}" for name in values))
        # A null turns off what the version sets.
        kept = {name: control.get(name) for name in wanted if name in control or name in own}
        return edit.info(edit.change(resource, deployed_control=kept))


def _unless_empty(value: object) -> object:
    return None if value == "" else value
