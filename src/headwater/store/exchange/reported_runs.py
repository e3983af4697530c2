"""The runs that other tools have reported."""

from collections.abc import Collection
from dataclasses import dataclass
from datetime import datetime

from sqlalchemy import Connection, delete, insert, select

from headwater.store.tables import reported_runs as runs


@dataclass(frozen=True)
class ReportedRun:
    task_id: str
    run_id: str
    started_at: datetime
    """The time of its earliest event."""
    state: str | None
    """A type of event. None if it stands for a job event or a dataset event."""
    weight: int
    """2 if it has outputs, 1 with only inputs, and else 0."""
    is_in_graph: bool
    heard_at: datetime
    document: bytes


def of_task(connection: Connection, task_id: str) -> set[ReportedRun]:
    return {ReportedRun(*row) for row in connection.execute(select(runs).where(runs.c.task_id == task_id))}


def exchange(connection: Connection, old: Collection[ReportedRun], new: Collection[ReportedRun]) -> None:
    for run in old:
        connection.execute(delete(runs).where(runs.c.task_id == run.task_id, runs.c.run_id == run.run_id))
    for run in new:
        connection.execute(insert(runs), vars(run))


def forget(connection: Connection, task_id: str) -> None:
    connection.execute(delete(runs).where(runs.c.task_id == task_id))


def prune(connection: Connection, before: datetime) -> None:
    connection.execute(delete(runs).where(runs.c.heard_at < before, ~runs.c.is_in_graph))
