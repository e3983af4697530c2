"""How each transport of events has fared, and who sends to it."""

from dataclasses import dataclass
from datetime import datetime
from typing import Any

from sqlalchemy import Connection, insert, select, update

from headwater.store.leases import Leased
from headwater.store.tables import event_transports as transports


@dataclass(frozen=True, kw_only=True)
class StoredTransport(Leased):
    name: str
    mark: str
    """It goes with each request, so that this store knows its own."""
    failures: int = 0
    """In a row."""
    not_before: datetime | None = None
    sent_at: datetime | None = None
    error: str | None = None
    error_at: datetime | None = None
    dropped: int = 0


def every(connection: Connection) -> dict[str, StoredTransport]:
    return {row.id: StoredTransport(**row._asdict()) for row in connection.execute(select(transports))}


def add(connection: Connection, transport: StoredTransport) -> None:
    connection.execute(insert(transports), vars(transport))


def change(connection: Connection, transport_id: str, **values: Any) -> None:
    connection.execute(update(transports).where(transports.c.id == transport_id).values(values))


def count_dropped(connection: Connection, transport_id: str, count: int) -> None:
    change(connection, transport_id, dropped=transports.c.dropped + count)
