"""Backfills, and how far each has come."""

from collections.abc import Mapping
from dataclasses import dataclass, fields
from datetime import datetime
from typing import Any

from sqlalchemy import ColumnElement, Connection, func, insert, select, update

from headwater.store.formats import readable
from headwater.store.records import FAILURES, Status
from headwater.store.resources import Scope
from headwater.store.run_history import NOT_RETRIED
from headwater.store.tables import backfills, resources, runs


@dataclass(frozen=True)
class StoredBackfill:
    id: str
    resource_id: str
    status: Status
    first_time: datetime
    last_time: datetime
    total: int
    queued: int
    """How many of its times have had a run."""
    parallel: int
    keep_going: bool
    actor_name: str
    actor_id: str | None
    created_at: datetime
    resumed_at: datetime
    """What failed before it is tried again."""
    finished_at: datetime | None = None
    error: str | None = None


def add(connection: Connection, backfill: StoredBackfill, plan: Mapping[str, Any]) -> None:
    connection.execute(insert(backfills), {**vars(backfill), "plan": plan})


def change(connection: Connection, backfill_id: str, **values: Any) -> None:
    connection.execute(update(backfills).where(backfills.c.id == backfill_id), values)


def plan_of(connection: Connection, backfill_id: str) -> Mapping[str, Any]:
    return readable(connection.scalars(select(backfills.c.plan).where(backfills.c.id == backfill_id)).one())


def _all(
    connection: Connection, *where: ColumnElement[bool], limit: int | None = None
) -> list[StoredBackfill]:
    query = (
        select(*(backfills.c[field.name] for field in fields(StoredBackfill))).join(resources).where(*where)
    )
    rows = connection.execute(query.order_by(backfills.c.created_at.desc(), backfills.c.id).limit(limit))
    return [StoredBackfill(own, task, Status(status), *rest) for own, task, status, *rest in rows]


def under_way(connection: Connection) -> list[StoredBackfill]:
    return _all(connection, backfills.c.status == Status.RUNNING)


def starting_with(connection: Connection, scope: Scope, prefix: str) -> list[StoredBackfill]:
    return _all(connection, backfills.c.id.startswith(prefix, autoescape=True), scope.condition(), limit=2)


def latest(
    connection: Connection, scope: Scope, after: tuple[datetime, str] | None, limit: int
) -> list[StoredBackfill]:
    time = backfills.c.created_at
    later = [(time < after[0]) | ((time == after[0]) & (backfills.c.id > after[1]))] if after else []
    return _all(connection, scope.condition(), *later, limit=limit)


def counts(connection: Connection, backfill_id: str) -> dict[Status, int]:
    """Of the last attempt at each of its times."""
    query = select(runs.c.status, func.count()).where(runs.c.trigger_id == backfill_id, NOT_RETRIED)
    return {Status(name): count for name, count in connection.execute(query.group_by(runs.c.status))}


def unsuccessful(connection: Connection, backfill_id: str) -> list[tuple[str, datetime]]:
    """The last attempts that did not succeed, by business time, each with its end."""
    query = select(runs.c.id, runs.c.finished_at).where(runs.c.trigger_id == backfill_id, NOT_RETRIED)
    query = query.where((runs.c.status + "").in_([*FAILURES, Status.INVALID])).order_by(runs.c.business_time)
    return [(row.id, row.finished_at) for row in connection.execute(query)]
