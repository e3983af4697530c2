"""Queries on the changes that replications have set aside."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from datetime import datetime
from typing import Any, Literal

from sqlalchemy import ColumnElement, Connection, bindparam, delete, func, insert, select, update

from headwater.store.among import among
from headwater.store.formats import fields_in, versioned
from headwater.store.tables import dirty_changes as dirty

ChangeState = Literal["open", "replaying", "replayed", "superseded", "dismissed"]
OPEN: tuple[ChangeState, ...] = ("open", "replaying")
_PRUNED = "pruned"
"""Only its id is left. A dismissal moves no checkpoint, so the table's may still name it."""


@dataclass(frozen=True)
class StoredChange:
    number: int
    id: str
    table: str
    time: datetime
    state: ChangeState
    change: dict[str, Any]


def _of(
    replication_id: str, states: Collection[ChangeState] = (), table: str | None = None
) -> list[ColumnElement[bool]]:
    where = [dirty.c.replication_id == replication_id]
    where += [dirty.c.state.in_(states)] if states else [dirty.c.state != _PRUNED]
    return where + ([] if table is None else [dirty.c.table_name == table])


def listed(
    connection: Connection,
    replication_id: str,
    states: Collection[ChangeState],
    table: str | None,
    after: int = 0,
    limit: int | None = None,
) -> list[StoredChange]:
    """Oldest first."""
    query = select(dirty).where(*_of(replication_id, states, table), dirty.c.number > after)
    return [
        StoredChange(row.number, row.id, row.table_name, row.time, row.state, fields_in(row.change))
        for row in connection.execute(query.order_by(dirty.c.number).limit(limit))
    ]


def counts(
    connection: Connection, replication_id: str, states: Collection[ChangeState] = ()
) -> dict[str, int]:
    """By table."""
    query = select(dirty.c.table_name, func.count()).where(*_of(replication_id, states))
    return {table: count for table, count in connection.execute(query.group_by(dirty.c.table_name))}  # noqa: C416


def ordered(
    connection: Connection, replication_id: str, since: datetime
) -> list[tuple[str, ChangeState, str]]:
    """The table, state and id of those that wait for a replay, or were dismissed since then."""
    query = select(*dirty.c["table_name", "state", "id"]).where(
        *_of(replication_id, ["replaying", "dismissed"]),
        dirty.c.closed_at.is_(None) | (dirty.c.closed_at >= since),
    )
    return [(table, state, own) for table, state, own in connection.execute(query.order_by(dirty.c.number))]


def take_back(connection: Connection, replication_id: str, table: str, sequence: int) -> None:
    """All that was added or closed for a later commit than this."""
    own = _of(replication_id, table=table)
    connection.execute(delete(dirty).where(*own, dirty.c.added_in > sequence))
    reopened = {"state": "open", "closed_in": None, "closed_at": None}
    connection.execute(update(dirty).where(*own, dirty.c.closed_in > sequence).values(reopened))


def add(
    connection: Connection,
    replication_id: str,
    table: str,
    sequence: int,
    changes: Mapping[str, Mapping[str, Any]],
    now: datetime,
) -> None:
    """By id. One that is known was refused again."""
    new = []
    shared = {"replication_id": replication_id, "table_name": table, "time": now, "added_in": sequence}
    known = {row.id: row.state for row in _states(connection, list(changes))}
    for own, change in changes.items():
        values = {"id": own, "change": versioned(**change), "state": "open"}
        if own not in known:
            new.append(values | shared)
        elif known[own] in OPEN:
            connection.execute(update(dirty).where(dirty.c.id == own).values(values))
    if new:
        of_table = dirty.c.replication_id == replication_id, dirty.c.table_name == table
        connection.execute(delete(dirty).where(*of_table, dirty.c.state == _PRUNED))
        connection.execute(insert(dirty), new)


def _states(connection: Connection, ids: list[str]) -> list[Any]:
    parts = (ids[start : start + 1000] for start in range(0, len(ids), 1000))
    return [
        row
        for part in parts
        for row in connection.execute(select(*dirty.c["id", "state"]).where(dirty.c.id.in_(part)))
    ]


def has(connection: Connection, row_id: str) -> bool:
    return bool(_states(connection, [row_id]))


def close(connection: Connection, sequence: int, states: Mapping[str, ChangeState], now: datetime) -> None:
    if states:
        query = update(dirty).where(
            dirty.c.id == bindparam("own"), dirty.c.state != "dismissed", dirty.c.state != _PRUNED
        )
        values = [{"own": own, "state": state} for own, state in states.items()]
        connection.execute(query.values(closed_in=sequence, closed_at=now), values)


def order(
    connection: Connection,
    replication_id: str,
    table: str | None,
    numbers: Collection[int] | None,
    state: Literal["replaying", "dismissed"],
    now: datetime,
) -> dict[int, str]:
    """Of those that are open. Gives the table of each that it has changed."""
    query = update(dirty).where(*_of(replication_id, OPEN, table))
    query = query if numbers is None else query.where(among(dirty.c.number, numbers))
    query = query.values(state=state, closed_at=now if state == "dismissed" else None)
    return {
        row.number: row.table_name
        for row in connection.execute(query.returning(*dirty.c["number", "table_name"]))
    }


def prune(connection: Connection, before: datetime) -> None:
    is_old = dirty.c.closed_at < before
    emptied = {"state": _PRUNED, "change": versioned(), "closed_at": None}
    connection.execute(update(dirty).where(is_old, dirty.c.state == "dismissed").values(emptied))
    connection.execute(delete(dirty).where(is_old))
