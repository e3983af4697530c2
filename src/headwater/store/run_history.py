"""Reads the records of runs."""

import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from typing import Any

from sqlalchemy import ColumnElement, Connection, Select, Table, false, func, select

from headwater.lineage.model import Lineage
from headwater.store.formats import readable
from headwater.store.records import COUNTS, LogLine, RunRecord, Status, StepRecord
from headwater.store.resources import Scope
from headwater.store.runs import RUN_FIELDS
from headwater.store.tables import dirty_rows, resources, run_events, run_logs, run_steps, runs

_ID_SHAPE = "xxxxxxxx-xxxx-xxxx-xxxx-xxxxxxxxxxxx"
_HEADS = select(runs.c.resource_id, runs.c.id, *runs.c[RUN_FIELDS])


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
    """A run of no stored resource is its starter's alone."""
    if scope.is_all:
        return []
    seen = select(resources.c.id).where(resources.c.id == runs.c.resource_id, scope.condition()).exists()
    return [seen | (runs.c.resource_id.is_(None) & (runs.c.started_by == actor))]


def latest(
    connection: Connection,
    scope: Scope,
    actor: str,
    *,
    resource_id: str | None,
    status: Status | None,
    after: tuple[datetime, str] | None,
    limit: int,
) -> list[StoredRun]:
    """Newest first."""
    query = _HEADS.where(*_visible(scope, actor))
    if resource_id:
        query = query.where(runs.c.resource_id == resource_id)
    if status:
        # With a resource, the sum keeps SQLite off the index on status, most of which is one value.
        query = query.where((runs.c.status + "" if resource_id else runs.c.status) == status.value)
    if after:
        time = runs.c.started_at
        query = query.where(time <= after[0], (time < after[0]) | (runs.c.id > after[1]))
    return _all(connection, query.order_by(runs.c.started_at.desc(), runs.c.id).limit(limit))


def starting_with(
    connection: Connection, scope: Scope, actor: str, prefix: str, limit: int
) -> list[StoredRun]:
    match: ColumnElement[bool] = false()
    if re.fullmatch("[0-9a-f-]+", prefix):
        # A range that the index serves under any collation: all ids have their hyphens in the same places.
        least, most = (prefix + _ID_SHAPE[len(prefix) :].replace("x", digit) for digit in "0f")
        match = runs.c.id.between(least, most) & runs.c.id.startswith(prefix)
    return _all(connection, _HEADS.where(match, *_visible(scope, actor)).limit(limit))


def counts_since(connection: Connection, scope: Scope, actor: str, since: datetime) -> dict[Status, int]:
    status = runs.c.status + ""
    recent = (
        select(status.label("status")).where(runs.c.started_at >= since, *_visible(scope, actor)).subquery()
    )
    rows = connection.execute(select(recent.c.status, func.count()).group_by(recent.c.status))
    return {Status(name): count for name, count in rows}


def totals(connection: Connection, run_ids: Collection[str]) -> dict[str, dict[str, Any]]:
    """The sums of the steps' counts."""
    query = select(run_steps.c.run_id, *(func.sum(run_steps.c[name]) for name in COUNTS))
    rows = connection.execute(query.where(run_steps.c.run_id.in_(run_ids)).group_by(run_steps.c.run_id))
    return {run_id: dict(zip(COUNTS, map(int, sums), strict=True)) for run_id, *sums in rows}


def with_steps(connection: Connection, run: RunRecord) -> RunRecord:
    columns = [column for column in run_steps.c if not column.primary_key]
    steps = []
    for row in connection.execute(
        select(*columns).where(run_steps.c.run_id == run.run_id).order_by(run_steps.c.position)
    ):
        lineage = row.lineage and Lineage.from_json(readable(row.lineage))
        steps.append(replace(StepRecord(**row._asdict()), status=Status(row.status), lineage=lineage))
    return replace(run, steps=tuple(steps))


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


@dataclass(frozen=True)
class SetAside:
    """A dirty row."""

    step: str
    table: str
    place: str
    column: str | None
    cause: str
    values: dict[str, str | None]


def dirty_rows_of(connection: Connection, run_id: str, after: int, limit: int) -> list[tuple[int, SetAside]]:
    names = ("step", "table_id", "place", "column_name", "cause", "row_values")
    return [
        (number, SetAside(*row))
        for number, *row in _left(connection, dirty_rows, names, run_id, after, limit)
    ]
