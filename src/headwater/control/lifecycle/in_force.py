"""Finds the workflows and connections that a run uses."""

from collections.abc import Sequence

from headwater.control.lifecycle import secrecy
from headwater.control.lifecycle.editing import Reading, reading
from headwater.control.runs.task import Task
from headwater.control.workspace import Workspace
from headwater.errors import DefinitionError
from headwater.spec.connections import Connection, ServerConnection, SshConnection
from headwater.store import resources
from headwater.store.formats import unpack_definition
from headwater.store.resources import StoredResource
from headwater.store.versions import DRAFT


def find_connection(workspace: Workspace, name: str, at_hand: Sequence[Connection] = ()) -> Connection:
    """As it is deployed; or its draft, if it never was. Those `at_hand` come before the stored ones."""
    return with_tunnel(workspace, _named(workspace, name, at_hand), at_hand)


def with_tunnel(
    workspace: Workspace, connection: Connection, at_hand: Sequence[Connection] = ()
) -> Connection:
    if not (isinstance(connection, ServerConnection) and connection.tunnel):
        return connection
    try:
        via = _named(workspace, connection.tunnel, at_hand)
    except DefinitionError as error:
        raise DefinitionError(f'the tunnel of connection "{connection.name}": {error.message}') from None
    if not isinstance(via, SshConnection):
        raise DefinitionError(
            f'the tunnel of connection "{connection.name}" must be of type ssh, not {via.type}'
        )
    return connection.through(via)


def _named(workspace: Workspace, name: str, at_hand: Sequence[Connection]) -> Connection:
    if given := next((connection for connection in at_hand if connection.name == name), None):
        return given
    with reading(workspace) as read:
        if (stored := resources.find(read.store, "connection", name)) is None:
            raise DefinitionError(read.missing(["connection"], name))
        _check_online(stored)
        return with_secrets(read, stored, stored.deployed_version or DRAFT)


def with_secrets(read: Reading, stored: StoredResource, number: int) -> Connection:
    secrets = secrecy.opened(read, stored, read.definition(stored, number).resource)
    connection = unpack_definition(read.packed(stored, number), secrets).resource
    assert isinstance(connection, Connection)
    return connection


def connections_of(
    workspace: Workspace, task: Task, at_hand: Sequence[Connection] = ()
) -> dict[str, Connection]:
    found = {}
    for name, path in task.workflow.connections().items():
        try:
            found[name] = find_connection(workspace, name, at_hand)
        except DefinitionError as error:
            raise DefinitionError(task.definition.explain(path, error.message)) from None
    return found


def deployed_task(workspace: Workspace, name: str) -> Task:
    name = name.removeprefix("workflow/")
    with reading(workspace) as read:
        if (stored := resources.find(read.store, "workflow", name)) is None:
            raise DefinitionError(
                read.missing(["workflow"], name).replace("no workflow", "no workflow or file", 1)
            )
        _check_online(stored)
        if not (number := stored.deployed_version):
            raise DefinitionError(
                f'workflow "{name}" is a draft; deploy it with headwater apply --deploy, or run its file'
            )
        packed = {**read.packed(stored, number), "document": read.document(stored, number, as_deployed=True)}
    return Task(unpack_definition(packed, {}), stored.id, number)


def _check_online(stored: StoredResource) -> None:
    if stored.offline:
        raise DefinitionError(
            f'{stored.kind} "{stored.name}" is offline; headwater resources deploy brings it back'
        )
