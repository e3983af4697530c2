"""Finds the workflows and connections that a run uses, if the actor may use them."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace

from headwater.control.access.actors import Actor
from headwater.control.apis.queue_access import with_queues
from headwater.control.finedb.access import with_projection
from headwater.control.lifecycle import secrecy
from headwater.control.lifecycle.reading import Reading, reading
from headwater.control.runs.task import Task
from headwater.control.workspace import Workspace
from headwater.errors import DefinitionError, Forbidden, Problem
from headwater.spec.base import Reference, Resource, distinct
from headwater.spec.connections import Connection, ServerConnection, SshConnection
from headwater.spec.global_parameters import GlobalParameter
from headwater.spec.kinds import TASK
from headwater.spec.quality.sharing import SHARED_KINDS, SharedRule
from headwater.spec.systems.finedb import FineDbConnection
from headwater.spec.systems.http import confined
from headwater.spec.systems.queues import QueueConnection
from headwater.store import resources
from headwater.store.formats import document_in, unpack_definition
from headwater.store.grants import Action
from headwater.store.resources import StoredResource
from headwater.store.versions import DRAFT


def find_connection(workspace: Workspace, actor: Actor, name: str, action: Action = "view") -> Connection:
    with reading(workspace, actor) as read:
        return connection_in_force(read, read.find(name, action, kind="connection"))


def connection_in_force(read: Reading, stored: StoredResource) -> Connection:
    """As it is deployed; or its draft, if it never was."""
    _check_online(stored)
    connection = with_tunnel(read, with_secrets(read, stored, stored.deployed_version or DRAFT))
    return connection if "run" in read.rights.on(stored) else connection.read_only()


def with_tunnel(read: Reading, connection: Connection) -> Connection:
    """Whoever named the tunnel had a grant on it. Those who use the connection need none."""
    if not (isinstance(connection, ServerConnection) and connection.tunnel):
        return connection
    try:
        if (stored := resources.find(read.store, "connection", connection.tunnel)) is None:
            raise read.missing(["connection"], connection.tunnel)
        _check_online(stored)
    except DefinitionError as error:
        raise DefinitionError(f'the tunnel of connection "{connection.name}": {error.message}') from None
    return _through(connection, with_secrets(read, stored, stored.deployed_version or DRAFT))


def _through(connection: ServerConnection, via: Connection) -> Connection:
    if not isinstance(via, SshConnection) or via.type != "ssh":
        raise DefinitionError(
            f'the tunnel of connection "{connection.name}" must be of type ssh, not {via.type}'
        )
    return connection.through(via)


def _whole(read: Reading, stored: StoredResource, number: int) -> Resource:
    bare = unpack_definition(packed := read.packed(stored, number), {}).resource
    secrets = secrecy.opened(read, stored, bare)
    return unpack_definition(packed, secrets).resource if secrets else bare


def with_secrets(read: Reading, stored: StoredResource, number: int) -> Connection:
    connection = _whole(read, stored, number)
    assert isinstance(connection, Connection)
    if isinstance(connection, FineDbConnection) and stored.is_built_in:
        connection = with_projection(read.workspace, connection)
    if isinstance(connection, QueueConnection):
        connection = with_queues(read.workspace, connection, stored.id)
    return confined(connection.shared(), read.workspace.settings.http_hosts)


def given_connection(
    workspace: Workspace, actor: Actor, connection: Connection, beside: Sequence[Connection] = ()
) -> Connection:
    """One that is not stored. Using it takes what making it would."""
    if not actor.is_local:
        with reading(workspace, actor) as read:
            read.rights.need_permission("connect")
            read.rights.check_local(connection)
        connection = connection.shared()
    if isinstance(connection, QueueConnection):
        # It has no address, so it stands for the stored one of its name.
        with reading(workspace, actor) as read:
            stored = resources.find(read.store, "connection", connection.name)
            if stored and read.rights.on(stored):
                return with_queues(workspace, connection, stored.id)
    if not (isinstance(connection, ServerConnection) and connection.tunnel):
        return confined(connection, workspace.settings.http_hosts)
    if via := next((other for other in beside if other.name == connection.tunnel), None):
        return _through(connection, given_connection(workspace, actor, via) if via.type == "ssh" else via)
    with reading(workspace, actor) as read:
        if not read.rights.is_admin:
            read.find(connection.tunnel, "run", kind="connection")
        return with_tunnel(read, connection)


def equipped(
    workspace: Workspace, actor: Actor, task: Task, at_hand: Sequence[Resource] = ()
) -> tuple[Task, dict[str, Connection]]:
    """The task with its global parameters, and its connections.

    Those `at_hand` come before the stored ones, but never carry a stored one's password as its tunnel.
    """
    given = {(resource.kind, resource.name): resource for resource in at_hand}
    tunnels = [resource for resource in at_hand if isinstance(resource, Connection)]
    connections: dict[str, Connection] = {}
    parameters: dict[str, GlobalParameter] = {}
    rules: dict[tuple[str, str], SharedRule] = {}
    # A parameter that is declared with no default has the global one's value, if there is such a one.
    open_ones = [name for name, parameter in task.spec.parameters.items() if parameter.default is None]
    wanted = [Reference("parameter", name, ("parameters", name), only_reads=True) for name in open_ones]
    wanted += distinct(task.spec.needs())
    for reference in wanted:
        kind, name = reference[:2]
        with _placed(task, reference):
            own = given.get((kind, name))
            if kind == "parameter":
                parameter = own or _stored_parameter(
                    workspace, actor, reference, is_optional=name in open_ones
                )
                if isinstance(parameter, GlobalParameter):
                    parameters[name] = parameter
                    wanted += [used._replace(path=reference.path) for used in parameter.references()]
            elif kind in SHARED_KINDS:
                rule = SharedRule(own, None) if own else _stored_rule(workspace, actor, reference)
                secrecy.check_whole(rule.resource)
                rules[kind, name] = rule
                wanted += [used._replace(path=reference.path) for used in rule.resource.references()]
            elif kind == TASK:
                stored_task(workspace, actor, name)
            elif kind == "channel":
                with reading(workspace, actor) as read:
                    read.follow(reference)
            elif name not in connections:
                connections[name] = (
                    given_connection(workspace, actor, own, tunnels)
                    if isinstance(own, Connection)
                    else _stored_connection(workspace, actor, task, reference)
                )
    return replace(task, global_parameters=parameters, rules=rules), connections


@contextmanager
def _placed(task: Task, reference: Reference) -> Iterator[None]:
    try:
        yield
    except (DefinitionError, Forbidden) as error:
        problem = Problem(reference.path, None, error.message.removesuffix(error.advice))
        refusal = Forbidden if isinstance(error, Forbidden) else DefinitionError
        message = task.definition.explain(reference.path, problem.message)
        raise refusal(message, advice=error.advice, problems=[problem]) from None


def _stored_connection(workspace: Workspace, actor: Actor, task: Task, reference: Reference) -> Connection:
    with reading(workspace, actor) as read:
        return connection_in_force(
            read, read.follow(reference._replace(name=_name_now(read, task, reference.name)))
        )


def _stored_parameter(
    workspace: Workspace, actor: Actor, reference: Reference, *, is_optional: bool
) -> Resource | None:
    """As it is deployed; or its draft, if it never was."""
    with reading(workspace, actor) as read:
        found = resources.find(read.store, reference.kind, reference.name)
        if is_optional and not (found and read.rights.on(found) and not found.offline):
            return None
        _check_online(stored := read.follow(reference))
        return read.definition(stored, stored.deployed_version or DRAFT).resource


def _stored_rule(workspace: Workspace, actor: Actor, reference: Reference) -> SharedRule:
    """As it is deployed; or its draft, if it never was."""
    with reading(workspace, actor) as read:
        _check_online(stored := read.follow(reference))
        number = stored.deployed_version
        return SharedRule(_whole(read, stored, number or DRAFT), number)


def _name_now(read: Reading, task: Task, name: str) -> str:
    if name not in task.connection_ids:
        return name
    if not (live := resources.refs(read.store, [task.connection_ids[name]])):
        raise DefinitionError(f'connection "{name}" was deleted')
    return live[task.connection_ids[name]]


def pinned(read: Reading, task: Task, at_hand: Sequence[Resource] = ()) -> Task:
    """With the ids of the stored connections that it names."""
    names = {reference.name for reference in task.spec.references() if reference.kind == "connection"}
    names -= {resource.name for resource in at_hand if isinstance(resource, Connection)}
    return replace(task, connection_ids=resources.ids_of(read.store, "connection", names))


def stored_task(workspace: Workspace, actor: Actor, name: str, *, draft: bool = False) -> Task:
    with reading(workspace, actor) as read:
        check_may_run(read, stored := read.find(name, kind=TASK), draft=draft)
        if draft:
            read.check_finished(definition := read.definition(stored, DRAFT))
            return pinned(read, Task(definition, stored.id))
        if not (number := stored.deployed_version):
            advice = "; deploy it with headwater apply --deploy, or run it with --draft"
            raise DefinitionError(f'{stored.kind} "{stored.name}" is a draft', advice=advice)
        packed = read.packed(stored, number)
        packed = {**packed, "document": document_in(packed, stored.deployed_control)}
        return pinned(read, Task(unpack_definition(packed, {}), stored.id, number))


def check_may_run(read: Reading, stored: StoredResource, *, draft: bool) -> None:
    read.rights.need("run", stored)
    if draft:
        # What is not published is run only by those who could publish it.
        read.rights.need("edit", stored)
    else:
        _check_online(stored)


def _check_online(stored: StoredResource) -> None:
    if stored.offline:
        advice = "; headwater resources deploy brings it back"
        raise DefinitionError(f'{stored.kind} "{stored.name}" is offline', advice=advice)
