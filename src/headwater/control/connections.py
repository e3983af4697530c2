"""Tests connections, and lists them with the last result of each."""

from dataclasses import dataclass
from datetime import UTC, datetime

from headwater.connectors.cancellation import Cancellation
from headwater.connectors.protocols import Testable
from headwater.connectors.registry import require
from headwater.control.lifecycle import browsing, in_force
from headwater.control.lifecycle.editing import editing, reading
from headwater.control.workspace import Workspace
from headwater.errors import HeadwaterError
from headwater.spec.connections import Connection, is_url
from headwater.spec.definitions import defined_connection
from headwater.store import connection_tests, resources
from headwater.store.connection_tests import Tested
from headwater.store.versions import DRAFT


@dataclass(frozen=True)
class ListedConnection:
    folder: str
    name: str
    last_test: Tested | None


def list_connections(workspace: Workspace) -> list[ListedConnection]:
    found = browsing.list_resources(workspace, kind="connection")
    with reading(workspace) as read:
        tests = connection_tests.by_resource(read.store)
    return [ListedConnection(item.folder, item.resource.name, tests.get(item.resource.id)) for item in found]


def check(workspace: Workspace, actor: str, name_or_url: str, *, draft: bool = False) -> Tested:
    """The result is kept if it is about what runs use: the deployed version, or else the draft."""
    if is_url(name_or_url):
        return _test(defined_connection("connection", url=name_or_url), actor)
    with reading(workspace) as read:
        stored = read.find(f"connection/{name_or_url.removeprefix('connection/')}")
        connection = in_force.with_secrets(read, stored, DRAFT if draft else stored.deployed_version or DRAFT)
    tested = _test(in_force.with_tunnel(workspace, connection), actor)
    if not (draft and stored.deployed_version):
        with editing(workspace, actor) as edit:
            if resources.find(edit.store, "connection", stored.name) == stored:
                connection_tests.keep(edit.store, stored.id, tested)
    return tested


def _test(connection: Connection, actor: str) -> Tested:
    connector = require(connection, Testable, "be tested")
    try:
        passed, message = True, connector.test(Cancellation())
    except HeadwaterError as error:
        passed, message = False, str(error)
    return Tested(datetime.now(UTC), actor, passed, message)
