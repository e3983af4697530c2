"""Queries on runs and what they leave."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from datetime import UTC, datetime
from typing import Any

from sqlalchemy import ColumnElement, Connection, false, insert, select, true, update

from headwater.connectors.protocols import DirtyRow
from headwater.lineage.model import Lineage
from headwater.store.formats import readable, versioned
from headwater.store.records import LogLine, RunRecord, Status, StepRecord
from headwater.store.tables import dirty_rows, run_logs, run_steps, runs

_ID_SHAPE = "xxxxxxxx-xxxx-xxxx-xxxx-xxxxxxxxxxxx"
_RUN_FIELDS = ("name", "version", "parameters", "status", "started_at", "finished_at", "error")


def start(
    connection: Connection,
    run: RunRecord,
    definition: Mapping[str, Any],
    resource_id: str | None,
    host: str,
    pid: int,
) -> None:
    fields = {name: getattr(run, name) for name in _RUN_FIELDS}
    owner = {"resource_id": resource_id, "host": host, "pid": pid}
    connection.execute(insert(runs), {"id": run.run_id, "definition": definition, **owner, **fields})
    steps = [{"run_id": run.run_id, "position": n, **_step_fields(step)} for n, step in enumerate(run.steps)]
    connection.execute(insert(run_steps), steps)


def _step_fields(step: StepRecord) -> dict[str, Any]:
    return vars(step) | {"lineage": step.lineage and versioned(**step.lineage.to_json())}


def save_step(connection: Connection, run_id: str, position: int, step: StepRecord) -> None:
    row = (run_steps.c.run_id == run_id) & (run_steps.c.position == position)
    connection.execute(update(run_steps).where(row), _step_fields(step))


def finish(
    connection: Connection, run_id: str, status: Status, finished_at: datetime | None, error: str | None
) -> None:
    connection.execute(
        update(runs).where(runs.c.id == run_id),
        {"status": status, "finished_at": finished_at, "error": error},
    )


def running_on(connection: Connection, host: str) -> dict[str, int]:
    """The process id of each run that has not ended."""
    rows = connection.execute(
        select(runs.c.id, runs.c.pid).where(runs.c.status == Status.RUNNING, runs.c.host == host)
    )
    return {row.id: row.pid for row in rows}


def abandon(connection: Connection, run_id: str, reason: str) -> None:
    finish(connection, run_id, Status.INTERRUPT, datetime.now(UTC), reason)
    for before, after in ((Status.RUNNING, Status.INTERRUPT), (Status.INITIAL, Status.SKIPPED)):
        steps = update(run_steps).where(run_steps.c.run_id == run_id, run_steps.c.status == before)
        connection.execute(steps.values(status=after))


def add_log(connection: Connection, run_id: str, lines: Sequence[LogLine]) -> None:
    if lines:
        connection.execute(insert(run_logs), [{"run_id": run_id, **vars(line)} for line in lines])


def add_dirty_rows(
    connection: Connection, run_id: str, step: str, table: str, rows: Sequence[DirtyRow]
) -> None:
    shared = {"run_id": run_id, "step": step, "table_id": table}
    connection.execute(
        insert(dirty_rows),
        [
            shared | {"place": r.place, "column_name": r.column, "cause": r.cause, "row_values": r.values}
            for r in rows
        ],
    )


def latest(connection: Connection, limit: int, id_prefix: str = "") -> list[RunRecord]:
    """Newest first."""
    found = connection.execute(
        select(runs.c.id, *(runs.c[name] for name in _RUN_FIELDS))
        .where(_starts_with(id_prefix))
        .order_by(runs.c.started_at.desc())
        .limit(limit)
    ).all()
    return [
        RunRecord(run_id, name, version, parameters, Status(status), *rest, steps=_steps(connection, run_id))  # type: ignore[misc]
        for run_id, name, version, parameters, status, *rest in found
    ]


def _starts_with(prefix: str) -> ColumnElement[bool]:
    if not prefix:
        return true()
    if not re.fullmatch("[0-9a-f-]+", prefix):
        return false()
    # A range that the index serves under any collation, since all ids have their hyphens in the same places.
    least, most = (prefix + _ID_SHAPE[len(prefix) :].replace("x", digit) for digit in "0f")
    return runs.c.id.between(least, most) & runs.c.id.startswith(prefix)


def _steps(connection: Connection, run_id: str) -> tuple[StepRecord, ...]:
    columns = [column for column in run_steps.c if not column.primary_key]
    steps = []
    for row in connection.execute(
        select(*columns).where(run_steps.c.run_id == run_id).order_by(run_steps.c.position)
    ):
        lineage = row.lineage and Lineage.from_json(readable(row.lineage))
        steps.append(replace(StepRecord(**row._asdict()), status=Status(row.status), lineage=lineage))
    return tuple(steps)


def log_of(connection: Connection, run_id: str) -> list[LogLine]:
    columns = run_logs.c["time", "level", "step", "message"]
    return [
        LogLine(*row)
        for row in connection.execute(
            select(*columns).where(run_logs.c.run_id == run_id).order_by(run_logs.c.id)
        )
    ]


def dirty_rows_of(connection: Connection, run_id: str) -> Iterator[dict[str, Any]]:
    columns = dirty_rows.c["step", "table_id", "place", "column_name", "cause", "row_values"]
    for row in connection.execute(
        select(*columns).where(dirty_rows.c.run_id == run_id).order_by(dirty_rows.c.id)
    ):
        yield dict(zip(("step", "table", "place", "column", "cause", "values"), row, strict=True))
