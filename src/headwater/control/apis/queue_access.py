"""What a connection of type `queue` is handed, so that the engine can read its queues without the store."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import Any

from sqlalchemy import Connection as StoreConnection

from headwater.connectors.queues.marks import mark_of
from headwater.control.lifecycle.deployed import resource_in_force
from headwater.control.workspace import Workspace
from headwater.spec.apis.apis import Api
from headwater.spec.apis.receiving import Receive
from headwater.spec.systems.queues import Entry, Extent, QueueConnection
from headwater.store import resources
from headwater.store.apis import queues
from headwater.store.database import Store
from headwater.store.resources import StoredResource


def with_queues(workspace: Workspace, connection: QueueConnection, connection_id: str) -> QueueConnection:
    return connection.holding(_StoredQueues(connection_id, workspace.store_place, workspace.store))


def fillers(store: StoreConnection, connection_id: str) -> list[tuple[StoredResource, Receive]]:
    """The APIs that put rows into its queues now."""
    if (connection := resources.get_if_any(store, connection_id)) is None:
        return []
    naming = resources.naming(store, "connection", connection.name)
    apis = [(own, resource_in_force(store, own)) for own in naming if own.kind == "api" and own.in_force]
    return [
        (own, api.receive)
        for own, api in apis
        if isinstance(api, Api) and api.receive and api.connection == connection.name
    ]


@dataclass(frozen=True)
class _StoredQueues:
    id: str
    place: Path | str = field(repr=False)
    opened: Store | None = field(default=None, repr=False, compare=False)

    def __reduce__(self) -> tuple[Any, ...]:
        return _StoredQueues, (self.id, self.place)

    @property
    def _store(self) -> Store:
        return self.opened or _opened_in_child(self.place)

    def names(self) -> Sequence[str]:
        with self._store.reading() as store:
            declared = {receive.target.table for _, receive in fillers(store, self.id)}
            return sorted(declared | {queue.name for queue in queues.listed(store, self.id)})

    def extent(self, name: str, offset: int) -> Extent | None:
        with self._store.reading() as store:
            declared = [own.types for _, own in fillers(store, self.id) if own.target.table == name]
            if (queue := queues.find(store, self.id, name)) is None:
                return Extent(0, 0, "", None if offset else "", [], declared) if declared else None
            return Extent(
                queues.edge(store, queue, newest=False)[0],
                queue.next_offset,
                mark_of(queues.branches(store, queue), queue.tip),
                queues.tip_before(store, queue, offset),
                queues.fields_from(store, queue, offset),
                declared,
            )

    def entries(self, name: str, start: int, end: int) -> Sequence[Entry]:
        with self._store.reading() as store:
            queue = queues.find(store, self.id, name)
            return queues.entries(store, queue, start, end) if queue else []


_opened_in_child = cache(Store)
