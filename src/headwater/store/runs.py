"""Records runs and what they leave."""

from collections.abc import Mapping, Sequence
from typing import Any

from sqlalchemy import Connection, delete, insert, select, update

from headwater.store.among import among
from headwater.store.formats import readable, versioned
from headwater.store.records import LogLine, RunRecord, Status, StepRecord
from headwater.store.tables import run_events, run_logs, run_outcomes, run_steps, runs

RUN_FIELDS = (
    "name",
    "version",
    "parameters",
    "status",
    "started_at",
    "finished_at",
    "error",
    "started_by",
    "business_time",
    "parent_run_id",
    "trigger",
    "trigger_id",
    "retry_of",
    "attempt",
    "queued_at",
)


def start(
    connection: Connection,
    run: RunRecord,
    definition: Mapping[str, Any],
    resource_id: str | None,
    host: str = "",
    pid: int = 0,
    **others: Any,
) -> None:
    fields = {name: getattr(run, name) for name in RUN_FIELDS}
    owner = {"resource_id": resource_id, "host": host, "pid": pid, **others}
    connection.execute(insert(runs), {"id": run.run_id, "definition": definition, **owner, **fields})
    steps = [{"run_id": run.run_id, "position": n, **_step_fields(step)} for n, step in enumerate(run.steps)]
    if steps:
        connection.execute(insert(run_steps), steps)


def _step_fields(step: StepRecord) -> dict[str, Any]:
    return vars(step) | {"lineage": step.lineage and versioned(**step.lineage.to_json())}


def save_step(connection: Connection, run_id: str, position: int, step: StepRecord) -> None:
    row = (run_steps.c.run_id == run_id) & (run_steps.c.position == position)
    # A sync finds its steps while it runs.
    if not connection.execute(update(run_steps).where(row), fields := _step_fields(step)).rowcount:
        connection.execute(insert(run_steps), {"run_id": run_id, "position": position, **fields})


def change(connection: Connection, run_id: str, **values: Any) -> None:
    connection.execute(update(runs).where(runs.c.id == run_id), values)


def close_steps(connection: Connection, run_id: str) -> None:
    """Of a run that cannot record its own end."""
    for before, after in ((Status.RUNNING, Status.INTERRUPT), (Status.INITIAL, Status.SKIPPED)):
        steps = update(run_steps).where(run_steps.c.run_id == run_id, run_steps.c.status == before)
        connection.execute(steps.values(status=after))


def add_outcomes(connection: Connection, run_id: str, outcomes: Mapping[str, Mapping[str, Any]]) -> None:
    if rows := [{"run_id": run_id, "step": s, "outcome": versioned(**o)} for s, o in outcomes.items()]:
        own = run_outcomes.c.run_id == run_id, among(run_outcomes.c.step, outcomes)
        connection.execute(delete(run_outcomes).where(*own))
        connection.execute(insert(run_outcomes), rows)


def outcomes_of(connection: Connection, run_id: str) -> dict[str, Mapping[str, Any]]:
    query = select(run_outcomes.c.step, run_outcomes.c.outcome).where(run_outcomes.c.run_id == run_id)
    return {step: readable(outcome) for step, outcome in connection.execute(query)}


def ask_to_stop(connection: Connection, run_id: str, actor: str) -> bool:
    running = update(runs).where(runs.c.id == run_id, runs.c.status == Status.RUNNING)
    return bool(connection.execute(running, {"stop_wanted_by": actor}).rowcount)


def stop_wanted_by(connection: Connection, run_id: str) -> str | None:
    actor: str | None = connection.scalar(select(runs.c.stop_wanted_by).where(runs.c.id == run_id))
    return actor


def rename_starter(connection: Connection, old: str, new: str) -> None:
    """Of the runs that belong to no resource, and so are seen by their starter."""
    own = runs.c.resource_id.is_(None), runs.c.started_by == old
    connection.execute(update(runs).where(*own).values(started_by=new))


def add_log(connection: Connection, run_id: str, lines: Sequence[LogLine]) -> None:
    if lines:
        connection.execute(insert(run_logs), [{"run_id": run_id, **vars(line)} for line in lines])


def add_events(connection: Connection, run_id: str, events: Sequence[Mapping[str, Any]]) -> None:
    if events:
        connection.execute(insert(run_events), [{"run_id": run_id, "event": event} for event in events])
