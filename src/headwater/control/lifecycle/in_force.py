"""Finds the workflows and connections that a run uses."""

from collections.abc import Sequence

from headwater.control.lifecycle.editing import reading
from headwater.control.runs.task import Task
from headwater.control.workspace import Workspace
from headwater.errors import DefinitionError, HeadwaterError
from headwater.spec.connections import Connection
from headwater.store import resources
from headwater.store.formats import unpack_definition
from headwater.store.resources import StoredResource
from headwater.store.versions import DRAFT


def find_connection(workspace: Workspace, name: str) -> Connection:
    """As it is deployed; or its draft, if it never was."""
    with reading(workspace) as read:
        if (stored := resources.find(read.store, "connection", name)) is None:
            raise DefinitionError(read.missing(["connection"], name))
        _check_online(stored)
        packed, opened = read.packed(stored, stored.deployed_version or DRAFT), read.secrets(stored)
    secrets = {field: value for field, value in opened.items() if value is not None}
    if len(secrets) < len(opened):
        raise HeadwaterError(
            f'the password of connection "{name}" was encrypted with another key; restore secret.key or '
            "HEADWATER_SECRET_KEY, or apply the connection again"
        )
    connection = unpack_definition(packed, secrets).resource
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
