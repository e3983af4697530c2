"""Publishes drafts, and decides which version is in force."""

from collections.abc import Mapping

from headwater.control.lifecycle.editing import check_revision, editing, reading
from headwater.control.lifecycle.usage import refuse_if_used
from headwater.control.workspace import Workspace
from headwater.errors import DefinitionError
from headwater.spec.definitions import define
from headwater.store.resources import StoredResource
from headwater.store.versions import DRAFT


def validate(workspace: Workspace, ref: str) -> StoredResource:
    """Raises what publishing the draft would."""
    with reading(workspace) as read:
        resource = read.find(ref)
        read.check_references(read.definition(resource, DRAFT))
        return resource


def publish(
    workspace: Workspace, actor: str, ref: str, message: str, *, deploy: bool, revision: int | None = None
) -> StoredResource:
    with editing(workspace, actor) as edit:
        resource = edit.find(ref)
        check_revision(resource, revision)
        resource = edit.publish(resource, message)
        return edit.deploy(resource, resource.latest_version or DRAFT) if deploy else resource


def deploy(workspace: Workspace, actor: str, ref: str, number: int | None) -> StoredResource:
    """By default the latest version."""
    with editing(workspace, actor) as edit:
        resource = edit.find(ref)
        return edit.deploy(resource, number or resource.latest_version or DRAFT)


def roll_back(workspace: Workspace, actor: str, ref: str) -> StoredResource:
    """Deploy the version that was deployed before this one. The draft and the secrets stay as they are."""
    with editing(workspace, actor) as edit:
        resource = edit.find(ref)
        if not resource.deployed_before:
            raise DefinitionError(
                f"{resource.ref} had no version deployed before; deploy takes any --version"
            )
        return edit.deploy(resource, resource.deployed_before[-1], back=True)


def take_offline(workspace: Workspace, actor: str, ref: str, *, force: bool) -> StoredResource:
    with editing(workspace, actor) as edit:
        resource = edit.find(ref)
        if resource.offline:
            return resource
        if not force:
            refuse_if_used(edit, [resource], deployed_only=True)
        edit.note("take offline", resource)
        return edit.change(resource, offline=True)


def set_control(workspace: Workspace, actor: str, ref: str, values: Mapping[str, object]) -> StoredResource:
    """Change how the deployed version runs, until the next is deployed. No version and no draft changes."""
    with editing(workspace, actor) as edit:
        resource = edit.find(ref)
        if not resource.deployed_version:
            raise DefinitionError(f"{resource.ref} is not deployed")
        document = edit.packed(resource, resource.deployed_version)["document"]
        wanted = {**(resource.deployed_control or {}), **values}
        control = define({**document, "control": {**document.get("control", {}), **wanted}}).document()[
            "control"
        ]
        edit.note("set control", resource, ", ".join(f"{name} = {control.get(name)}" for name in values))
        return edit.change(
            resource, deployed_control={name: control[name] for name in wanted if name in control}
        )
