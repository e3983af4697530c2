"""Tests connections, and lists them with the last result of each."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime

from headwater.connectors.cancellation import Cancellation
from headwater.connectors.protocols import Testable
from headwater.connectors.registry import require
from headwater.control.access.actors import Actor
from headwater.control.lifecycle import in_force, secrecy
from headwater.control.lifecycle.checking import check_references
from headwater.control.lifecycle.editing import editing
from headwater.control.lifecycle.listing import Search, list_resources
from headwater.control.lifecycle.reading import FolderPath, Ref, ResourceInfo, reading
from headwater.control.lifecycle.submitting import Submission, definition_in
from headwater.control.paging import After, Limit, Page
from headwater.control.workspace import Workspace
from headwater.errors import DefinitionError, HeadwaterError
from headwater.spec.connections import Connection
from headwater.spec.definitions import define
from headwater.spec.systems.http import confined
from headwater.store import connection_tests, resources
from headwater.store.connection_tests import Tested
from headwater.store.versions import DRAFT


@dataclass(frozen=True)
class ListedConnection:
    resource: ResourceInfo
    last_test: Tested | None


def list_connections(
    workspace: Workspace,
    actor: Actor,
    folder: FolderPath = "",
    search: Search = "",
    after: After = None,
    limit: Limit = 100,
) -> Page[ListedConnection]:
    """In the order of the tree."""
    page = list_resources(workspace, actor, "connection", folder, search=search, after=after, limit=limit)
    with workspace.store.reading() as store:
        tests = connection_tests.of_resources(store, [resource.id for resource in page.items])
    return Page([ListedConnection(resource, tests.get(resource.id)) for resource in page.items], page.next)


def show_connection(workspace: Workspace, actor: Actor, name: Ref) -> ListedConnection:
    with reading(workspace, actor) as read:
        stored = read.find(name, kind="connection")
        last_test = connection_tests.of_resources(read.store, [stored.id]).get(stored.id)
        return ListedConnection(read.info(stored), last_test)


def check_connection(
    workspace: Workspace, actor: Actor, name: Ref, draft: bool = False, *, cancellation: Cancellation
) -> Tested:
    """Reach it and sign in. The result is kept if it is about the version that runs use."""
    with reading(workspace, actor) as read:
        stored = read.find(name, "edit" if draft else "view", kind="connection")
        connection = in_force.with_secrets(read, stored, DRAFT if draft else stored.deployed_version or DRAFT)
        connection = in_force.with_tunnel(read, connection)
    tested = _test(workspace, connection, actor, cancellation)
    if not (stored.is_built_in or (draft and stored.deployed_version)):
        with editing(workspace, actor) as edit:
            if resources.find(edit.store, "connection", stored.name) == stored:
                connection_tests.keep(edit.store, stored.id, tested)
    return tested


def check_unsaved_connection(
    workspace: Workspace,
    actor: Actor,
    definition: Submission,
    editing: Ref | None = None,
    clear_secrets: Sequence[str] = (),
    *,
    cancellation: Cancellation,
) -> Tested:
    """Test a definition as if it were saved: as a new connection, or over the one that you are `editing`."""
    given = definition_in(workspace, definition)
    if not isinstance(connection := given.resource, Connection):
        raise DefinitionError(f"a {connection.kind} is not a connection")
    if editing is None:
        return _test(workspace, in_force.given_connection(workspace, actor, connection), actor, cancellation)
    with reading(workspace, actor) as read:
        stored = read.find(editing, "edit", kind="connection")
        if given.document() != read.document(stored, DRAFT, as_deployed=False):
            read.rights.check_local(connection)
        check_references(read, given)
        kept = {n: v for n, v in secrecy.opened(read, stored, connection).items() if n not in clear_secrets}
        whole = define(given.document() | kept | connection.secrets()).resource
        assert isinstance(whole, Connection)
        connection = in_force.with_tunnel(read, whole.shared())
    return _test(workspace, connection, actor, cancellation)


def _test(workspace: Workspace, connection: Connection, actor: Actor, cancellation: Cancellation) -> Tested:
    connector = require(confined(connection, workspace.settings.http_hosts), Testable, "be tested")
    try:
        passed, message = True, connector.test(cancellation)
    except HeadwaterError as error:
        cancellation.check()
        passed, message = False, str(error)
    return Tested(datetime.now(UTC), actor.name, passed, message)
