"""What some entries of the queue need from databases. This is done with no transaction open."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field

from sqlalchemy import Connection

from headwater.connectors.cancellation import Cancellation
from headwater.control.access.actors import local_actor
from headwater.control.graph.feeding import part_id
from headwater.control.graph.locating import claim_of
from headwater.control.graph.outlining import Outline, Views, outline_stored, read_views
from headwater.control.lifecycle.deployed import resource_in_force
from headwater.control.workspace import Workspace
from headwater.errors import DefinitionError, HeadwaterError
from headwater.lineage.graph.names import Claim
from headwater.spec import connections
from headwater.spec.kinds import TRACED_KINDS
from headwater.store import resources, versions
from headwater.store.graph import claims, parts
from headwater.store.graph.queue import REACHING, Entry
from headwater.store.resources import StoredResource


@dataclass
class Looks:
    outlines: dict[tuple[str, int], Outline] = field(default_factory=dict)
    """By a resource's id and version."""
    views: dict[str, Views | HeadwaterError] = field(default_factory=dict)
    """By a connection's id."""
    connections: dict[str, list[str]] = field(default_factory=dict)
    """Those whose views each resource's entries are about."""
    moved: dict[str, list[str]] = field(default_factory=dict)
    """The deployed users of each connection that has come to lead elsewhere."""
    apis: dict[str, list[str]] = field(default_factory=dict)
    """Those of each connection that are traced again, since no run ever brings them up to date."""
    last_of_apps: dict[str, int] = field(default_factory=dict)
    """An app has an entry after each of its APIs, and the last one does for all."""


def is_usable(connection: StoredResource | None) -> bool:
    return connection is not None and not (
        connection.offline or connection.deleted_at or connection.is_built_in
    )


def stored_claim(store: Connection, resource: StoredResource | None) -> Claim | None:
    if resource is None or resource.deleted_at:
        return None
    connection = resource_in_force(store, resource)
    assert isinstance(connection, connections.Connection)
    if isinstance(connection, connections.ServerConnection) and connection.tunnel:
        stored = resources.find(store, "connection", connection.tunnel)
        if not isinstance(via := stored and resource_in_force(store, stored), connections.SshConnection):
            return None
        connection = connection.through(via)
    return claim_of(connection)


def look_for(workspace: Workspace, entries: Sequence[Entry], cancellation: Cancellation) -> Looks:
    if not (reaching := [entry for entry in entries if entry.action in REACHING]):
        return Looks()
    looks, wanted = Looks(), dict[tuple[str, int], None]()
    digests: dict[str, str | None] = {}
    altered: dict[str, bool] = {}
    with workspace.store.reading() as store:
        known, claimed = claims.digests(store), claims.every(store)
        for entry in reaching:
            if (resource := resources.get_if_any(store, entry.task_id)) is None:
                continue
            if resource.kind == "app":
                looks.last_of_apps[resource.id] = entry.id
                continue
            if resource.kind != "connection" and resource.in_force and entry.action == "definition":
                wanted[resource.id, resource.in_force] = None
            if entry.action == "definition" and _has_moved(store, resource, claimed.get(resource.id)):
                users = _users_of(store, resource)
                looks.moved[resource.id] = [own_id for own_id, _ in users]
                wanted |= dict.fromkeys(users)
            looks.connections[resource.id] = used = _connections_of(store, resource)
            # A view can change with its tables, so one that is asked for by its connection is read afresh.
            digests |= {own: None if own == resource.id else digests.get(own, known.get(own)) for own in used}
            for own in used if resource.kind != "api" else ():
                altered[own] = altered.get(own, False) or entry.action == "views"
        for own, is_altered in altered.items():
            stale = _stale_apis(store, resources.get(store, own), is_altered=is_altered)
            looks.apis[own] = [own_id for own_id, _ in stale]
            wanted |= dict.fromkeys(stale)
    looks.views = read_views(workspace, digests, cancellation) if digests else {}
    if wanted:
        found = outline_stored(workspace, local_actor(), list(wanted), cancellation)
        looks.outlines = dict(zip(wanted, found, strict=True))
    return looks


def _has_moved(store: Connection, connection: StoredResource, before: Claim | None) -> bool:
    # One that cannot be read must not hold up the queue.
    with suppress(DefinitionError):
        return bool(before and (now := stored_claim(store, connection)) and now.place != before.place)
    return False


def _users_of(store: Connection, used: StoredResource) -> list[tuple[str, int]]:
    """Each with its version in force. A check also uses what its shared rules do."""
    users: list[tuple[str, int]] = []
    for own_id, numbers in versions.naming(store, used.kind, used.name).items():
        own = resources.get(store, own_id)
        if own.kind == "check_rule":
            users += _users_of(store, own)
        elif own.kind in TRACED_KINDS and own.in_force and own.in_force in numbers:
            users.append((own.id, own.in_force))
    return list(dict.fromkeys(users))


def _stale_apis(store: Connection, connection: StoredResource, *, is_altered: bool) -> list[tuple[str, int]]:
    """All, if its tables may have been altered. Else those that a task's deploy may tell the rest of."""
    users = resources.naming(store, "connection", connection.name, of_kind="api")
    apis = {part_id(own.id, ""): (own.id, own.in_force) for own in users if own.in_force}
    return [
        apis[key] for key, part in parts.of(store, apis).items() if is_altered or part.status != "COMPLETE"
    ]


def _connections_of(store: Connection, resource: StoredResource) -> list[str]:
    if resource.kind == "connection":
        return [resource.id] if is_usable(resource) else []
    names = versions.used(store, resource.id, resource.in_force, "connection") if resource.in_force else []
    found = (resources.find(store, "connection", name) for name in names)
    return [own.id for own in found if own and is_usable(own)]
