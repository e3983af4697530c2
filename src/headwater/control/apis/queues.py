"""Shows queues, and deletes the rows that they have kept for long enough."""

from dataclasses import dataclass
from datetime import datetime, timedelta

from sqlalchemy import Connection as StoreConnection

from headwater.control.access.actors import Actor
from headwater.control.apis.queue_access import fillers
from headwater.control.lifecycle.deployed import resource_in_force
from headwater.control.lifecycle.reading import Ref, reading
from headwater.control.workspace import Workspace
from headwater.errors import DefinitionError
from headwater.spec.systems.queues import QueueConnection
from headwater.store import resources
from headwater.store.apis import queues
from headwater.store.database import clock


@dataclass(frozen=True)
class ShownQueue:
    name: str
    first_offset: int
    """Of the oldest row that is kept."""
    next_offset: int
    """How many rows it has ever had."""
    rows: int
    oldest_at: datetime | None
    newest_at: datetime | None
    apis: list[str]
    """Those that fill it, and that you may view."""


def list_queues(workspace: Workspace, actor: Actor, name: Ref) -> list[ShownQueue]:
    """Of a connection of type `queue`. One is there once it has had a row, or while an API fills it."""
    with reading(workspace, actor) as read:
        stored = read.find(name, kind="connection")
        if not isinstance(resource_in_force(read.store, stored), QueueConnection):
            raise DefinitionError(f'connection "{stored.name}" is not of type queue')
        apis: dict[str, list[str]] = {}
        for api, receive in fillers(read.store, stored.id):
            apis.setdefault(receive.target.table, []).extend([api.name] if read.rights.on(api) else [])
        shown = {own: ShownQueue(own, 0, 0, 0, None, None, sorted(names)) for own, names in apis.items()}
        for queue in queues.listed(read.store, stored.id):
            first, oldest = queues.edge(read.store, queue, newest=False)
            newest, end = queues.edge(read.store, queue, newest=True)[1], queue.next_offset
            names = sorted(apis.get(queue.name, []))
            shown[queue.name] = ShownQueue(queue.name, first, end, end - first, oldest, newest, names)
        return [shown[own] for own in sorted(shown)]


def prune_queues(workspace: Workspace) -> bool:
    """Says whether there may be more to do."""
    with workspace.store.reading() as store:
        now = clock(store)
        kept = [(queue, _keep_days(store, queue.connection_id)) for queue in queues.listed(store)]
    has_more = False
    for queue, days in kept:
        if days:
            with workspace.store.writing() as store:
                has_more |= queues.prune(store, queue, now - timedelta(days=days))
    return has_more


def _keep_days(store: StoreConnection, connection_id: str) -> int | None:
    """None while it is of another type, which a rollback may undo."""
    stored = resources.get_if_any(store, connection_id)
    connection = stored and resource_in_force(store, stored)
    return connection.keep_days if isinstance(connection, QueueConnection) else None
