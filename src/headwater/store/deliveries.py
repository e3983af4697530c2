"""Queries on the outbox. A delivery is one message for one channel."""

import re
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field, fields, replace
from datetime import datetime
from typing import Any, Literal, TypeAlias

from sqlalchemy import ColumnElement, Connection, Select, delete, func, insert, select, true, update

from headwater.store.formats import readable, versioned
from headwater.store.resources import Scope
from headwater.store.tables import channel_gates, deliveries, resources, runs

DeliveryStatus: TypeAlias = Literal["WAITING", "SENDING", "SENT", "FAILED"]
_ID_SHAPE = "xxxxxxxx-xxxx-xxxx-xxxx-xxxxxxxxxxxx"
_PENDING = deliveries.c.due_at.is_not(None)


@dataclass(frozen=True)
class Envelope:
    """Whom a delivery is for. Only mail has addresses."""

    users: list[str] = field(default_factory=list)
    roles: list[str] = field(default_factory=list)
    to_default: bool = False
    """Also for the channel's own `to`."""
    draft: bool = False
    """It tests the channel's draft."""
    to: list[str] = field(default_factory=list)
    """The addresses that are still to get it."""
    reached: list[str] = field(default_factory=list)
    missed: list[str] = field(default_factory=list)
    """Who does not get it, each with the cause."""


@dataclass(frozen=True)
class Content:
    title: str
    text: str
    facts: Mapping[str, Any] = field(default_factory=dict)
    result: Mapping[str, Any] | None = None
    """The `columns`, `rows` and `has_more` of a source."""
    connection_ids: list[str] = field(default_factory=list)
    """Those whose data it may hold."""


@dataclass(frozen=True)
class StoredDelivery:
    id: str
    created_at: datetime
    occasion: str
    title: str
    """One that holds no data."""
    resource_id: str | None
    run_id: str | None
    channel: str
    """Its name at the time."""
    channel_id: str | None
    status: DeliveryStatus
    attempts: int
    queued_at: datetime
    """When it was made, or last sent again by hand."""
    due_at: datetime | None
    ended_at: datetime | None
    error: str | None
    envelope: Envelope
    number: int = 0


_ROWS = select(*(deliveries.c[column.name] for column in fields(StoredDelivery)))


def _unpacked(stored: Mapping[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in readable(stored).items() if name != "format"}


def _fetch(connection: Connection, query: Select[*tuple[Any, ...]]) -> list[StoredDelivery]:
    return [
        replace(StoredDelivery(*row), envelope=Envelope(**_unpacked(row.envelope)))
        for row in connection.execute(query)
    ]


def _values(delivery: StoredDelivery) -> dict[str, Any]:
    own = {name: value for name, value in vars(delivery).items() if name != "number"}
    return own | {"envelope": versioned(**asdict(delivery.envelope))}


def add(connection: Connection, delivery: StoredDelivery, content: Content) -> None:
    connection.execute(insert(deliveries), _values(delivery) | {"content": versioned(**vars(content))})


def change(connection: Connection, before: StoredDelivery, after: StoredDelivery) -> bool:
    """False if someone else has changed it since it was read."""
    same = (deliveries.c[name] == getattr(before, name) for name in ("id", "status", "attempts"))
    return bool(connection.execute(update(deliveries).where(*same), _values(after)).rowcount)


def get(connection: Connection, delivery_id: str) -> StoredDelivery:
    return _fetch(connection, _ROWS.where(deliveries.c.id == delivery_id))[0]


def content_of(connection: Connection, delivery_id: str) -> Content:
    query = select(deliveries.c.content).where(deliveries.c.id == delivery_id)
    return Content(**_unpacked(connection.scalars(query).one()))


def next_times(connection: Connection) -> dict[str, datetime]:
    """For each channel that has anything to send, when it may."""
    first = select(deliveries.c.channel_id, func.min(deliveries.c.due_at).label("due_at"))
    due = first.where(_PENDING).group_by(deliveries.c.channel_id).subquery()
    query = select(due, channel_gates.c.closed_until).outerjoin_from(
        due, channel_gates, due.c.channel_id == channel_gates.c.channel_id
    )
    return {channel_id: max(time, gate or time) for channel_id, time, gate in connection.execute(query)}


def first_due(connection: Connection, channel_id: str, now: datetime) -> StoredDelivery | None:
    query = _ROWS.where(_PENDING, deliveries.c.channel_id == channel_id, deliveries.c.due_at <= now)
    return next(
        iter(_fetch(connection, query.order_by(deliveries.c.due_at, deliveries.c.number).limit(1))), None
    )


def waiting_of_run(connection: Connection, run_id: str) -> list[StoredDelivery]:
    query = _ROWS.where(deliveries.c.run_id == run_id, _PENDING)
    return _fetch(connection, query.order_by(deliveries.c.number))


def _visible(scope: Scope, actor: str) -> ColumnElement[bool]:
    """Through its resource; or if it has none, to the starter of its run."""
    if scope.is_all:
        return true()
    seen = select(resources.c.id).where(resources.c.id == deliveries.c.resource_id, scope.condition())
    started = select(runs.c.id).where(runs.c.id == deliveries.c.run_id, runs.c.started_by == actor)
    return seen.exists() | (deliveries.c.resource_id.is_(None) & started.exists())


def latest(
    connection: Connection, scope: Scope, actor: str, before: int | None, limit: int, **equal: str | None
) -> list[StoredDelivery]:
    """Newest first. `equal` has the values that columns must have, or None for any."""
    query = _ROWS.where(_visible(scope, actor), *(deliveries.c[n] == v for n, v in equal.items() if v))
    if before is not None:
        query = query.where(deliveries.c.number < before)
    return _fetch(connection, query.order_by(deliveries.c.number.desc()).limit(limit))


def starting_with(
    connection: Connection, scope: Scope, actor: str, prefix: str, limit: int
) -> list[StoredDelivery]:
    if not re.fullmatch("[0-9a-f-]+", prefix):
        return []
    least, most = (prefix + _ID_SHAPE[len(prefix) :].replace("x", digit) for digit in "0f")
    match = deliveries.c.id.between(least, most) & deliveries.c.id.startswith(prefix)
    return _fetch(connection, _ROWS.where(match, _visible(scope, actor)).limit(limit))


def prune(connection: Connection, before: datetime) -> int:
    """Remove those that ended before this time, and say how many they were."""
    is_gone = channel_gates.c.channel_id.not_in(select(resources.c.id))
    connection.execute(delete(channel_gates).where(channel_gates.c.closed_until < before, is_gone))
    return connection.execute(delete(deliveries).where(deliveries.c.ended_at < before)).rowcount
