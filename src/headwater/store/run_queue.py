"""Queries on the runs that wait for a worker."""

from collections.abc import Mapping
from datetime import UTC, datetime
from typing import Any, NamedTuple

from sqlalchemy import Connection, func, select, update

from headwater.store.records import Status
from headwater.store.tables import runs

_WAITS = runs.c.status == Status.QUEUING


class Claimed(NamedTuple):
    definition: Mapping[str, Any]
    request: Mapping[str, Any]
    resource_id: str | None
    version: int | None


def oldest(connection: Connection, limit: int) -> list[str]:
    return list(connection.scalars(select(runs.c.id).where(_WAITS).order_by(runs.c.started_at).limit(limit)))


def length(connection: Connection, status: Status = Status.QUEUING) -> int:
    return connection.scalars(select(func.count()).where(runs.c.status == status)).one()


def claim(connection: Connection, run_id: str, host: str, pid: int) -> bool:
    """Of all workers that try, one succeeds."""
    values = {"status": Status.RUNNING, "host": host, "pid": pid, "started_at": datetime.now(UTC)}
    return bool(connection.execute(update(runs).where(runs.c.id == run_id, _WAITS), values).rowcount)


def take_over(connection: Connection, run_id: str, pid: int) -> Claimed | None:
    """Pass a claimed run to its own process, unless it was given up for lost meanwhile."""
    query = update(runs).where(runs.c.id == run_id, runs.c.status == Status.RUNNING).values(pid=pid)
    row = connection.execute(query.returning(*runs.c[Claimed._fields])).first()
    return Claimed(*row) if row else None
