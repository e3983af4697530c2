"""Reads the records of runs."""

import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from typing import Any

from sqlalchemy import ColumnElement, Connection, Select, Table, false, func, select, union_all

from headwater.lineage.model import Lineage
from headwater.store.among import among
from headwater.store.formats import readable
from headwater.store.records import (
    COUNTS,
    FAILURES,
    SUCCESSES,
    LogLine,
    RunRecord,
    Status,
    StepRecord,
    Trigger,
)
from headwater.store.resources import Scope
from headwater.store.runs import RUN_FIELDS
from headwater.store.tables import resources, run_events, run_logs, run_steps, runs

_ID_SHAPE = "xxxxxxxx-xxxx-xxxx-xxxx-xxxxxxxxxxxx"
_LOOK_AHEAD = 16
_HEADS = select(runs.c.resource_id, runs.c.id, *runs.c[RUN_FIELDS])
_RETRY = runs.alias("retry")
NOT_RETRIED = ~select(_RETRY.c.id).where(_RETRY.c.retry_of == runs.c.id).exists()
_LATER = runs.alias("later")
_MADE_GOOD = select(_LATER.c.id).where(
    _LATER.c.resource_id == runs.c.resource_id,
    _LATER.c.started_at > runs.c.started_at,
    _LATER.c.business_time == runs.c.business_time,
    (_LATER.c.status + "").in_(SUCCESSES),
    # Others of the same time may be of one step, or have other parameters.
    _LATER.c.trigger.in_(["backfill", "schedule", "event"])
    # A retry of its caller calls it anew.
    | (_LATER.c.parent_run_id != runs.c.parent_run_id),
)
_UNRESOLVED = (
    runs.c.status.in_(FAILURES),
    runs.c.stop_wanted_by.is_(None),
    # Neither a draft nor a replay, whose rows are open again.
    runs.c.version.is_not(None) | runs.c.resource_id.is_(None),
    NOT_RETRIED,
    ~_MADE_GOOD.exists(),
)


@dataclass(frozen=True)
class Only:
    """Narrows a list of runs further."""

    trigger: Trigger | None = None
    since: datetime | None = None
    until: datetime | None = None
    unresolved: bool = False
    dirty: bool = False
    step_type: str | None = None

    def conditions(self) -> list[ColumnElement[bool]]:
        steps = select(run_steps.c.run_id).where(run_steps.c.run_id == runs.c.id)
        return [
            *([runs.c.trigger == self.trigger] if self.trigger else []),
            *([runs.c.started_at >= self.since] if self.since else []),
            *([runs.c.started_at < self.until] if self.until else []),
            *(_UNRESOLVED if self.unresolved else []),
            *([steps.where(run_steps.c.dirty_rows > 0).exists()] * self.dirty),
            *([steps.where(run_steps.c.type == self.step_type).exists()] if self.step_type else []),
        ]


@dataclass(frozen=True)
class StoredRun:
    resource_id: str | None
    record: RunRecord
    """Without its steps."""


def _all(connection: Connection, query: Select[*tuple[Any, ...]]) -> list[StoredRun]:
    return [
        StoredRun(resource_id, RunRecord(run_id, name, version, parameters, Status(status), *rest))
        for resource_id, run_id, name, version, parameters, status, *rest in connection.execute(query)
    ]


def _visible(scope: Scope, actor: str) -> list[ColumnElement[bool]]:
    """To test runs one by one."""
    if scope.is_all:
        return []
    seen = select(resources.c.id).where(resources.c.id == runs.c.resource_id, scope.condition()).exists()
    return [seen | _ways(scope, actor)[1]]


def _ways(scope: Scope, actor: str) -> list[ColumnElement[bool]]:
    """The same for indexes: a run is seen through its resource, or if it has none, by its starter."""
    return [
        runs.c.resource_id.in_(select(resources.c.id).where(scope.condition())),
        runs.c.resource_id.is_(None) & (runs.c.started_by == actor),
    ]


def latest(
    connection: Connection,
    scope: Scope,
    actor: str,
    *,
    resource_id: str | None,
    status: Status | None,
    after: tuple[datetime, str] | None,
    limit: int,
    parent_run_id: str | None = None,
    trigger_id: str | None = None,
    only: Only | None = None,
) -> list[StoredRun]:
    """Newest first."""
    time, wanted = runs.c.started_at, only.conditions() if only else []
    if after:
        wanted += [time <= after[0], (time < after[0]) | (runs.c.id > after[1])]
    # Where a resource leads, the sum keeps SQLite off the index on status, most of which is one value.
    by_status, by_resource = (
        [*wanted, column == status.value] if status else wanted
        for column in (runs.c.status, runs.c.status + "")
    )

    def page(*conditions: ColumnElement[bool]) -> list[StoredRun]:
        return _all(connection, _HEADS.where(*conditions).order_by(time.desc(), runs.c.id).limit(limit))

    given = {"resource_id": resource_id, "parent_run_id": parent_run_id, "trigger_id": trigger_id}
    if any(given.values()):
        return page(*by_resource, *(runs.c[n] == v for n, v in given.items() if v), *_visible(scope, actor))
    if scope.is_all:
        return page(*by_status)
    # Who sees much finds a page among the newest few.
    newest = select(time).where(*by_status).order_by(time.desc())
    if (since := connection.scalar(newest.offset(limit * _LOOK_AHEAD).limit(1))) is None:
        return page(*by_status, *_visible(scope, actor))
    if len(found := page(*by_status, time >= since, *_visible(scope, actor))) == limit:
        return found
    # For who sees little, the runs of their own resources are fetched, from ever further back.
    last, first = (
        connection.scalars(query.limit(1)).one() for query in (newest, select(time).order_by(time))
    )
    while len(found) < limit and since is not None:
        span = max(last - since, timedelta(seconds=1)) * 16
        since = last - span if span < last - first else None
        recent = [*by_resource, *([time >= since] if since else [])]
        own = union_all(*(select(runs.c.id, time).where(*recent, way) for way in _ways(scope, actor)))
        # Kept apart, or PostgreSQL would read all runs in their order in the hope of an early end.
        fetched = own.cte().prefix_with("MATERIALIZED")
        ids = select(fetched.c.id).order_by(fetched.c.started_at.desc(), fetched.c.id).limit(limit)
        found = page(among(runs.c.id, connection.scalars(ids).all()))
    return found


def starting_with(
    connection: Connection, scope: Scope, actor: str, prefix: str, limit: int
) -> list[StoredRun]:
    match: ColumnElement[bool] = false()
    if re.fullmatch("[0-9a-f-]+", prefix):
        # A range that the index serves under any collation: all ids have their hyphens in the same places.
        least, most = (prefix + _ID_SHAPE[len(prefix) :].replace("x", digit) for digit in "0f")
        match = runs.c.id.between(least, most) & runs.c.id.startswith(prefix)
    return _all(connection, _HEADS.where(match, *_visible(scope, actor)).limit(limit))


def with_ids(connection: Connection, scope: Scope, actor: str, run_ids: Collection[str]) -> list[StoredRun]:
    return _all(connection, _HEADS.where(among(runs.c.id, run_ids), *_visible(scope, actor)))


def retries_of(connection: Connection, run_ids: Collection[str]) -> dict[str, str]:
    """The latest retry of each that has one."""
    query = select(runs.c.retry_of, runs.c.id).where(among(runs.c.retry_of, run_ids))
    return {row.retry_of: row.id for row in connection.execute(query.order_by(runs.c.started_at))}


def later_loads(
    connection: Connection, run: StoredRun, step: str, *, same_time: bool, limit: int
) -> list[tuple[str, Mapping[str, str], Sequence[str]]]:
    """The workflow's next runs in which a step succeeded: their ids, parameters and its targets."""
    query = select(runs.c.id, runs.c.parameters, run_steps.c.lineage).join_from(runs, run_steps)
    query = query.where(
        runs.c.resource_id == run.resource_id,
        runs.c.started_at > run.record.started_at,
        runs.c.trigger != "replay",
        *([runs.c.business_time == run.record.business_time] * same_time),
        run_steps.c.name == step,
        run_steps.c.status == Status.SUCCESS,
        run_steps.c.lineage.is_not(None),
    )
    rows = connection.execute(query.order_by(runs.c.started_at).limit(limit))
    return [
        (run_id, parameters, readable(lineage).get("targets", ())) for run_id, parameters, lineage in rows
    ]


def host_of(connection: Connection, run_id: str) -> str:
    return str(connection.scalars(select(runs.c.host).where(runs.c.id == run_id)).one())


def counts_since(
    connection: Connection, scope: Scope, actor: str, since: datetime, until: datetime | None = None
) -> dict[Status, int]:
    # With every status named, the index on status and time answers by itself.
    recent = runs.c.status.in_(list(Status)), *Only(None, since, until).conditions(), *_visible(scope, actor)
    rows = connection.execute(select(runs.c.status, func.count()).where(*recent).group_by(runs.c.status))
    return {Status(name): count for name, count in rows}


def rows_between(
    connection: Connection, scope: Scope, actor: str, since: datetime, until: datetime
) -> tuple[int, int]:
    """Those written, and those set aside."""
    sums = select(*(func.sum(run_steps.c[name]) for name in ("rows_written", "dirty_rows"))).join_from(
        runs, run_steps
    )
    row = connection.execute(
        sums.where(*Only(None, since, until).conditions(), *_visible(scope, actor))
    ).one()
    return int(row[0] or 0), int(row[1] or 0)


def totals(connection: Connection, run_ids: Collection[str]) -> dict[str, dict[str, Any]]:
    """The sums of the steps' counts."""
    query = select(run_steps.c.run_id, *(func.sum(run_steps.c[name]) for name in COUNTS))
    rows = connection.execute(query.where(among(run_steps.c.run_id, run_ids)).group_by(run_steps.c.run_id))
    found = {run_id: dict(zip(COUNTS, map(int, sums), strict=True)) for run_id, *sums in rows}
    # A sync has no steps until it has listed its tables.
    return {run_id: found.get(run_id) or dict.fromkeys(COUNTS, 0) for run_id in run_ids}


def with_steps(connection: Connection, run: RunRecord) -> RunRecord:
    columns = [column for column in run_steps.c if not column.primary_key]
    steps = []
    for row in connection.execute(
        select(*columns).where(run_steps.c.run_id == run.run_id).order_by(run_steps.c.position)
    ):
        lineage = row.lineage and Lineage.from_json(readable(row.lineage))
        steps.append(replace(StepRecord(**row._asdict()), status=Status(row.status), lineage=lineage))
    return replace(run, steps=tuple(steps))


def lineage_of(connection: Connection, run_id: str, step: str) -> Lineage | None:
    query = select(run_steps.c.lineage).where(run_steps.c.run_id == run_id, run_steps.c.name == step)
    return Lineage.from_json(readable(stored)) if (stored := connection.scalar(query)) else None


def status_of(connection: Connection, run_id: str) -> Status:
    return Status(connection.scalars(select(runs.c.status).where(runs.c.id == run_id)).one())


def definition_of(connection: Connection, run_id: str) -> Mapping[str, Any]:
    packed: Mapping[str, Any] = connection.scalars(select(runs.c.definition).where(runs.c.id == run_id)).one()
    return packed


def _left(
    connection: Connection, table: Table, names: tuple[str, ...], run_id: str, after: int, limit: int
) -> Sequence[Any]:
    """The rows of one run in the order that they were written, each with its number first."""
    query = select(table.c.id, *table.c[names]).where(table.c.run_id == run_id, table.c.id > after)
    return connection.execute(query.order_by(table.c.id).limit(limit)).all()


def log_of(connection: Connection, run_id: str, after: int, limit: int) -> list[tuple[int, LogLine]]:
    rows = _left(connection, run_logs, ("time", "level", "step", "message"), run_id, after, limit)
    return [(number, LogLine(*line)) for number, *line in rows]


def events_of(
    connection: Connection, run_id: str, after: int, limit: int
) -> list[tuple[int, dict[str, Any]]]:
    return [(row.id, row.event) for row in _left(connection, run_events, ("event",), run_id, after, limit)]
