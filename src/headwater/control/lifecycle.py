"""Saves definitions as drafts, deploys them, and finds the ones in force."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

from headwater.control.runs.task import Task
from headwater.control.workspace import Workspace
from headwater.errors import DefinitionError, HeadwaterError, suggestion
from headwater.spec.connections import Connection
from headwater.spec.definitions import Definition
from headwater.spec.workflows import Workflow
from headwater.store import resources
from headwater.store.formats import pack_definition, unpack_definition


@dataclass(frozen=True)
class Applied:
    kind: str
    name: str
    changed: bool
    """Whether the draft, a secret or the deployed version is different now."""
    deployed_version: int | None


def apply(workspace: Workspace, definitions: Sequence[Definition], *, deploy: bool) -> list[Applied]:
    """All or nothing. Deploying publishes a new version only of what differs from the deployed one."""
    results = []
    with workspace.store.writing() as store:
        for definition in definitions:
            resource, packed = definition.resource, pack_definition(definition)
            before = resources.find(store, resource.kind, resource.name)
            resource_id = resources.save_draft(store, resource.kind, resource.name, packed)
            changed = before is None or before.draft["document"] != packed["document"]

            secrets = resource.secrets() if isinstance(resource, Connection) else {}
            if secrets != _opened(workspace, resource_id, resources.sealed_secrets(store, resource_id)):
                sealed = {
                    name: workspace.vault.seal(value, f"{resource_id}/{name}")
                    for name, value in secrets.items()
                }
                resources.replace_secrets(store, resource_id, sealed)
                changed = True

            version = before.deployed_version if before else None
            if (
                version
                and before
                and before.deployed
                and _same(before.deployed["document"], packed["document"])
            ):
                resources.revise_origin(store, resource_id, version, packed)
            elif deploy:
                version, changed = resources.publish(store, resource_id, packed), True
                resources.deploy(store, resource_id, version)
            results.append(Applied(resource.kind, resource.name, changed, version))
        if deploy:
            known = resources.names(store, "connection")
            for definition in definitions:
                _check_connections(definition, known)
    return results


def _same(one: object, other: object) -> bool:
    # The order of a node's columns counts, and equal dicts may differ in it.
    return repr(one) == repr(other)


def _opened(workspace: Workspace, resource_id: str, sealed: dict[str, bytes]) -> dict[str, str | None]:
    return {name: workspace.vault.open(value, f"{resource_id}/{name}") for name, value in sealed.items()}


def _check_connections(definition: Definition, known: Collection[str]) -> None:
    if isinstance(definition.resource, Workflow):
        for name, path in definition.resource.connections().items():
            if name not in known:
                raise DefinitionError(definition.explain(path, _no_connection(name, known)))


def _no_connection(name: str, known: Collection[str]) -> str:
    return (
        f'no connection "{name}".{suggestion(name, known) or " Define it, and load it with headwater apply."}'
    )


def find_connection(workspace: Workspace, name: str) -> Connection:
    """As it is deployed; or its draft, if it never was."""
    with workspace.store.reading() as store:
        stored = resources.find(store, "connection", name)
        if stored is None:
            raise DefinitionError(_no_connection(name, resources.names(store, "connection")))
        opened = _opened(workspace, stored.id, resources.sealed_secrets(store, stored.id))
    secrets = {field: value for field, value in opened.items() if value is not None}
    if len(secrets) < len(opened):
        raise HeadwaterError(
            f'the password of connection "{name}" was encrypted with another key; restore secret.key or '
            "HEADWATER_SECRET_KEY, or apply the connection again"
        )
    connection = unpack_definition(stored.deployed or stored.draft, secrets).resource
    assert isinstance(connection, Connection)
    return connection


def connections_of(
    workspace: Workspace, task: Task, at_hand: Sequence[Connection] = ()
) -> dict[str, Connection]:
    """Those `at_hand` come before the stored ones of the same name."""
    found = {connection.name: connection for connection in at_hand}
    for name, path in task.workflow.connections().items():
        try:
            found[name] = found.get(name) or find_connection(workspace, name)
        except DefinitionError as error:
            raise DefinitionError(task.definition.explain(path, error.message)) from None
    return found


def deployed_task(workspace: Workspace, name: str) -> Task:
    name = name.removeprefix("workflow/")
    with workspace.store.reading() as store:
        stored = resources.find(store, "workflow", name)
        if stored is None:
            raise DefinitionError(
                f'no workflow or file "{name}".{suggestion(name, resources.names(store, "workflow"))}'
            )
    if stored.deployed is None:
        raise DefinitionError(
            f'workflow "{name}" is a draft; deploy it with headwater apply --deploy, or run its file'
        )
    return Task(unpack_definition(stored.deployed, {}), stored.id, stored.deployed_version)
