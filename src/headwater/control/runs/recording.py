"""Turns what a step reports into its record, its log and its OpenLineage events."""

import uuid
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from typing import Any

from headwater.connectors.protocols import DirtyRow
from headwater.control.runs.journal import Journal
from headwater.control.runs.views import StepInfo
from headwater.control.settings import Settings
from headwater.engine.context import Level, PlanLineage
from headwater.lineage.model import Lineage
from headwater.lineage.openlineage import EventType, Job, run_event
from headwater.store.records import LogLine, RunRecord, Status, StepRecord

_END_EVENTS: dict[Status, EventType] = {Status.SUCCESS: "COMPLETE", Status.INTERRUPT: "ABORT"}


@dataclass(frozen=True)
class Watcher:
    """Follows a run as it goes. Both are called from the steps' threads."""

    on_step: Callable[[StepRecord | StepInfo], None] = lambda step: None
    on_log: Callable[[LogLine], None] = lambda line: None


class StepRecorder:
    def __init__(
        self,
        run: RunRecord,
        position: int,
        journal: Journal,
        settings: Settings,
        emit: Callable[[Mapping[str, Any]], None] | None,
        watcher: Watcher,
    ) -> None:
        self._journal = journal
        self._settings = settings
        self._run = run
        self._position = position
        self._send = emit
        self._watcher = watcher
        self._plan: PlanLineage | None = None
        self._written: dict[str, int] = {}
        self.record = run.steps[position]

    def _update(self, **changes: Any) -> None:
        self.record = replace(self.record, **changes)
        self._journal.note_step(self._position, self.record)
        self._watcher.on_step(self.record)

    def start(self) -> None:
        self._update(status=Status.RUNNING, started_at=datetime.now(UTC))

    def log(self, level: Level, message: str) -> None:
        line = LogLine(datetime.now(UTC), level, self.record.name, message)
        self._journal.note_line(line)
        self._watcher.on_log(line)

    def planned(self, plan: PlanLineage) -> None:
        self._plan = plan
        self._update(lineage=plan.lineage)
        self._emit("START")

    def expect(self, rows: int | None) -> None:
        if rows:
            self._update(rows_expected=(self.record.rows_expected or 0) + rows)

    def read(self, rows: int, size: int) -> None:
        self._update(rows_read=self.record.rows_read + rows, bytes_read=self.record.bytes_read + size)

    def dirty(self, table: str, rows: Sequence[DirtyRow]) -> None:
        self._journal.note_dirty(self.record.name, table, rows)
        self._update(dirty_rows=self.record.dirty_rows + len(rows))

    def committing(self) -> None:
        self._journal.flush()

    def committed(self, table: str | None, rows: int) -> None:
        self._update(rows_written=self.record.rows_written + rows)
        if table is not None:
            self._written[table] = self._written.get(table, 0) + rows
            self.log("INFO", f"wrote {rows:,} rows to {table}")

    def finish(self, status: Status, error: str | None = None) -> None:
        if error is not None:
            self.log("ERROR", error)
            if self._plan is None:
                self._plan = PlanLineage(Lineage.unavailable("the step ended before its plan was bound"))
                self._emit("START")
        finished_at = datetime.now(UTC) if self.record.started_at else None
        self._update(status=status, finished_at=finished_at, error=error)
        self._emit(_END_EVENTS.get(status, "FAIL"))

    def _emit(self, event_type: EventType) -> None:
        if self._send is None or self._plan is None:
            return
        settings, run, step = self._settings, self._run, self.record
        step_run_id = str(uuid.uuid5(uuid.UUID(run.run_id), step.name))
        event = run_event(
            event_type,
            datetime.now(UTC),
            Job(settings.lineage_namespace, f"{run.name}.{step.name}", step_run_id),
            parent=Job(settings.lineage_namespace, run.name, run.run_id),
            lineage=self._plan.lineage,
            datasets=self._plan.datasets,
            sql=self._plan.sql,
            error=step.error,
            rows_written=self._written,
            compact=settings.lineage_compact,
        )
        try:
            self._send(event)
        except OSError as error:
            self.log("WARNING", f"the {event_type} event could not be written: {error.strerror}")
