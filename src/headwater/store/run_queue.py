"""The states of the runs that are not over: waiting, admitted, running, and ended but not yet settled.

A run never goes back from running, and a retry is a run of its own. So the state is the whole fence: a
process that has lost its run finds that at its next write, and the write is not made.
"""

from collections.abc import Collection, Mapping
from datetime import UTC, datetime, timedelta
from typing import Any, Literal, NamedTuple

from sqlalchemy import Connection, bindparam, delete, false, func, insert, select, update

from headwater.spec.control import Overlap
from headwater.store import runs as records
from headwater.store.among import among
from headwater.store.database import clock
from headwater.store.records import Status
from headwater.store.tables import active_runs, backfills, runs

State = Literal["waiting", "admitted", "running", "ended"]
_QUEUED: tuple[State, ...] = ("waiting", "admitted")
_ROW = active_runs.c


class Active(NamedTuple):
    run_id: str
    state: State
    resource_id: str | None
    backfill_id: str | None
    priority: int
    place: datetime
    """Its place in the line. A retry has that of the first attempt."""
    overlap: Overlap
    connection_ids: str
    not_before: datetime | None = None
    lease_until: datetime | None = None
    worker_id: str | None = None
    machine: str | None = None
    last_flush: int = 0


class Holder(NamedTuple):
    """The process that carries out a run."""

    host: str
    machine: str
    pid: int
    worker_id: str | None = None


def add(connection: Connection, run: Active) -> None:
    connection.execute(insert(active_runs), run._asdict())


_ACTIVE = select(*_ROW[Active._fields]).order_by(_ROW.place, _ROW.run_id)


def every(connection: Connection, *states: State) -> list[Active]:
    """In the order of the line."""
    return list(
        map(Active._make, connection.execute(_ACTIVE.where(_ROW.state.in_(states)) if states else _ACTIVE))
    )


_ALIKE = _ROW["state", "resource_id", "backfill_id", "priority", "overlap", "connection_ids"]
_IS_EARLY = func.coalesce(_ROW.not_before > bindparam("now"), false())
_NUMBER = func.row_number().over(partition_by=[*_ALIKE, _IS_EARLY], order_by=[_ROW.place, _ROW.run_id])
_NUMBERED = select(*_ROW[Active._fields], _NUMBER.label("number")).subquery()
_FRONT = (
    select(*_NUMBERED.c[Active._fields])
    .where((_NUMBERED.c.state != "waiting") | (_NUMBERED.c.number <= bindparam("most")))
    .order_by(_NUMBERED.c.place, _NUMBERED.c.run_id)
)


def front(connection: Connection, now: datetime, most: int) -> list[Active]:
    """As `every`, with only the first so many of the waiting runs that differ in nothing but their place."""
    return list(map(Active._make, connection.execute(_FRONT, {"now": now, "most": most})))


def get(connection: Connection, run_id: str) -> Active | None:
    row = connection.execute(_ACTIVE.where(_ROW.run_id == run_id)).first()
    return Active._make(row) if row else None


def states(connection: Connection) -> dict[State, int]:
    rows = connection.execute(select(_ROW.state, func.count()).group_by(_ROW.state))
    return {state: count for state, count in rows}  # noqa: C416


def length(connection: Connection, status: Status = Status.QUEUING) -> int:
    return connection.scalars(select(func.count()).where(runs.c.status == status)).one()


_LINE = select(func.count()).where(_ROW.resource_id == bindparam("task"), _ROW.state == "waiting")


def waiting_count(connection: Connection, resource_id: str) -> int:
    return connection.scalars(_LINE, {"task": resource_id}).one()


def replaceable(connection: Connection, resource_id: str) -> list[str]:
    """The waiting runs of a task that a later one stands in for."""
    own = _ROW.resource_id == resource_id, _ROW.state == "waiting", _ROW.overlap == "latest"
    return list(connection.scalars(select(_ROW.run_id).where(*own)))


def of_task(connection: Connection, resource_id: str) -> list[str]:
    return list(connection.scalars(select(_ROW.run_id).where(_ROW.resource_id == resource_id)))


def of_backfill(connection: Connection, backfill_id: str) -> list[Active]:
    """With the retries of its runs by hand."""
    task = select(backfills.c.resource_id).where(backfills.c.id == backfill_id).scalar_subquery()
    origin = select(runs.c.trigger_id).where(runs.c.id == _ROW.run_id).scalar_subquery()
    own = _ACTIVE.where(_ROW.resource_id == task, origin == backfill_id)
    return list(map(Active._make, connection.execute(own)))


def _move(connection: Connection, run_id: str, was: Collection[State], **values: Any) -> bool:
    row = update(active_runs).where(_ROW.run_id == run_id, _ROW.state.in_(was))
    return bool(connection.execute(row, values).rowcount)


def admit(connection: Connection, run_ids: Collection[str], until: datetime) -> None:
    rows = update(active_runs).where(among(_ROW.run_id, run_ids), _ROW.state == "waiting")
    connection.execute(rows, {"state": "admitted", "lease_until": until})


def _lapsed(connection: Connection, state: State, now: datetime) -> list[str]:
    # One that is locked is being written by its process, or will be free when that has been silent too long.
    query = select(_ROW.run_id).where(_ROW.state == state, _ROW.lease_until < now)
    return list(connection.scalars(query.with_for_update(skip_locked=True)))


def take_back(connection: Connection, now: datetime) -> None:
    """Those that were admitted, and that no worker has taken."""
    for run_id in _lapsed(connection, "admitted", now):
        _move(connection, run_id, ["admitted"], state="waiting", lease_until=None)


def silent_since(connection: Connection, moment: datetime) -> list[str]:
    """Runs whose leases ran out before it. They are locked."""
    return _lapsed(connection, "running", moment)


def has_lapsed(connection: Connection, moment: datetime, state: State = "running") -> bool:
    lapsed = select(_ROW.run_id).where(_ROW.state == state, _ROW.lease_until < moment)
    return connection.scalar(lapsed.limit(1)) is not None


def claim(connection: Connection, run_id: str, holder: Holder, lease: timedelta) -> bool:
    """Of all that try, one succeeds. A worker takes only what is admitted."""
    taken = {
        "worker_id": holder.worker_id,
        "machine": holder.machine,
        "lease_until": clock(connection) + lease,
    }
    if not _move(connection, run_id, ["admitted"] if holder.worker_id else _QUEUED, state="running", **taken):
        return False
    place = {"host": holder.host, "pid": holder.pid, "started_at": datetime.now(UTC)}
    records.change(connection, run_id, status=Status.RUNNING, **place)
    return True


def renew(connection: Connection, run_id: str, lease: timedelta, **more: int) -> bool:
    """Whether the run is still under way. If so, it stays so until this transaction ends."""
    return _move(connection, run_id, ["running"], lease_until=clock(connection) + lease, **more)


def last_flush(connection: Connection, run_id: str) -> int | None:
    """It waits for a commit that is still under way."""
    query = select(_ROW.last_flush).where(_ROW.run_id == run_id).with_for_update()
    number: int | None = connection.scalar(query)
    return number


def end(
    connection: Connection,
    run_id: str,
    status: Status,
    error: str | None,
    *,
    queued: bool = False,
    **more: Any,
) -> bool:
    """End a run if it is still under way; or with `queued`, if it still waits."""
    if not _move(connection, run_id, _QUEUED if queued else ["running"], state="ended", lease_until=None):
        return False
    records.change(
        connection, run_id, **{"finished_at": datetime.now(UTC), **more}, status=status, error=error
    )
    return True


def abandon(
    connection: Connection,
    run_id: str,
    status: Status,
    reason: str | None,
    *,
    queued: bool = False,
    **more: Any,
) -> bool:
    """The same, for one that cannot record its own end."""
    if has_ended := end(connection, run_id, status, reason, queued=queued, **more):
        records.close_steps(connection, run_id)
    return has_ended


def release(connection: Connection, run_id: str, *, had_request: bool) -> None:
    """All that follows from its end is done."""
    connection.execute(delete(active_runs).where(_ROW.run_id == run_id))
    if had_request:
        records.change(connection, run_id, request=None)


def running_on(connection: Connection, machine: str) -> Mapping[str, int]:
    """The process id of each."""
    query = select(_ROW.run_id, runs.c.pid).join(runs).where(_ROW.state == "running", _ROW.machine == machine)
    return {row.run_id: row.pid for row in connection.execute(query)}
