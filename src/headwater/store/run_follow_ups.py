"""What is needed of a run after its end: to retry it, to report on it, and at last to forget it."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from sqlalchemy import Connection, bindparam, delete, insert, select, update

from headwater.store.among import among
from headwater.store.records import RunRecord, Status
from headwater.store.runs import RUN_FIELDS
from headwater.store.tables import active_runs, backfills, failing_tasks, run_steps, runs

_OTHERS = ("resource_id", "definition", "request", "given", "stop_wanted_by", "deadline")
_WHOLE = select(runs.c.id, *runs.c[RUN_FIELDS], *runs.c[_OTHERS]).where(runs.c.id == bindparam("run"))


@dataclass(frozen=True)
class WholeRun:
    record: RunRecord
    """Without its steps."""
    resource_id: str | None
    definition: Mapping[str, Any]
    request: Mapping[str, Any] | None
    """None if it did not come through the queue, or is settled."""
    given: Mapping[str, Any] | None
    stopped_by: str | None
    deadline: datetime | None


def whole(connection: Connection, run_id: str) -> WholeRun | None:
    if (row := connection.execute(_WHOLE, {"run": run_id}).first()) is None:
        return None
    fields: dict[str, Any] = {name: row._mapping[name] for name in RUN_FIELDS} | {
        "status": Status(row.status)
    }
    return WholeRun(RunRecord(run_id, **fields), *row[-len(_OTHERS) :])


def with_key(connection: Connection, key: str) -> str | None:
    run_id: str | None = connection.scalar(select(runs.c.id).where(runs.c.key == key))
    return run_id


def overdue(connection: Connection, now: datetime, limit: int) -> list[str]:
    query = select(runs.c.id).where(runs.c.deadline.is_not(None), runs.c.deadline <= now)
    return list(connection.scalars(query.order_by(runs.c.deadline).limit(limit)))


def meet_deadlines(connection: Connection, run: WholeRun) -> None:
    """Its own and its earlier attempts'. One that has succeeded makes up for the task's earlier times too."""
    record, time = run.record, runs.c.business_time
    rows = update(runs).where(
        runs.c.deadline.is_not(None),
        runs.c.deadline >= record.finished_at,
        runs.c.resource_id + "" == run.resource_id,
        time <= record.business_time if record.status.has_succeeded else time == record.business_time,
        runs.c.finished_at.is_not(None),
    )
    connection.execute(rows, {"deadline": None})


def failing_since(connection: Connection, resource_id: str) -> datetime | None:
    query = select(failing_tasks.c.since).where(failing_tasks.c.resource_id == resource_id)
    since: datetime | None = connection.scalar(query)
    return since


def set_failing(connection: Connection, resource_id: str, since: datetime | None) -> None:
    connection.execute(delete(failing_tasks).where(failing_tasks.c.resource_id == resource_id))
    if since:
        connection.execute(insert(failing_tasks), {"resource_id": resource_id, "since": since})


def prune(connection: Connection, before: datetime, limit: int) -> int:
    """Delete runs that ended before a time, but not a task's last, or one that a backfill or replay needs."""
    later = runs.alias()
    has_later = select(later.c.id).where(
        later.c.resource_id == runs.c.resource_id, later.c.started_at > runs.c.started_at
    )
    going_on = select(backfills.c.id).where(backfills.c.id == runs.c.trigger_id)
    replayed = select(later.c.trigger_id).join(active_runs, active_runs.c.run_id == later.c.id)
    replayed = replayed.where(later.c.trigger == "replay")
    old = select(runs.c.id).where(
        runs.c.started_at < before,
        runs.c.finished_at < before,
        runs.c.resource_id.is_(None) | has_later.exists(),
        ~select(active_runs.c.run_id).where(active_runs.c.run_id == runs.c.id).exists(),
        ~going_on.exists(),
        runs.c.id.not_in(replayed),
    )
    connection.execute(delete(backfills).where(backfills.c.finished_at < before))
    ids = connection.scalars(old.order_by(runs.c.started_at).limit(limit)).all()
    return connection.execute(delete(runs).where(among(runs.c.id, ids))).rowcount if ids else 0


def table_changes(connection: Connection, run_id: str) -> dict[str, str]:
    """Of the steps that met any."""
    own = run_steps.c.run_id == run_id, run_steps.c.table_changes.is_not(None)
    query = select(run_steps.c.name, run_steps.c.table_changes).where(*own).order_by(run_steps.c.position)
    return {step: changes for step, changes in connection.execute(query)}  # noqa: C416


def table_changes_before(connection: Connection, run: WholeRun, step: str) -> str:
    """What the last run of a deployed version met, of those that got as far as to look."""
    has_looked = (run_steps.c.status == Status.SUCCESS) | run_steps.c.table_changes.is_not(None)
    earlier = (
        runs.c.resource_id == run.resource_id,
        runs.c.started_at < run.record.started_at,
        runs.c.version.is_not(None),
    )
    query = select(run_steps.c.table_changes).join(runs, runs.c.id == run_steps.c.run_id)
    query = query.where(*earlier, run_steps.c.name == step, has_looked)
    return connection.scalar(query.order_by(runs.c.started_at.desc()).limit(1)) or ""
