"""Runs one workflow to its end, in this process, and records it."""

import shutil
import threading
import time
import uuid
from collections.abc import Mapping
from concurrent.futures import Future
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from pathlib import Path

from headwater.connectors.cancellation import Cancellation
from headwater.control.access.actors import Actor, local_actor
from headwater.control.runs.events import EventFile
from headwater.control.runs.graph import run_graph
from headwater.control.runs.journal import Journal
from headwater.control.runs.recording import StepRecorder, Watcher
from headwater.control.runs.task import Task
from headwater.control.workspace import Workspace
from headwater.engine.context import StepContext
from headwater.engine.steps import run_step
from headwater.errors import BuildError, Cancelled, DefinitionError, HeadwaterError, StoreFailed
from headwater.spec.connections import Connection
from headwater.spec.parameters import as_text, resolve
from headwater.store.records import LogLine, RunRecord, Status, StepRecord

_STORE_PATIENCE_SECONDS = 600


@dataclass(frozen=True)
class RunRequest:
    task: Task
    connections: Mapping[str, Connection]
    parameters: Mapping[str, object] = field(default_factory=dict)
    events: Path | None = None
    watcher: Watcher = field(default_factory=Watcher)
    actor: Actor = field(default_factory=local_actor)
    claimed: str | None = None
    """The id of the run, if it came through the queue and so has a record."""
    keeps_events: bool = False
    """Put the events in the store."""

    def new_record(self, status: Status) -> RunRecord:
        workflow = self.task.workflow
        return RunRecord(
            self.claimed or str(uuid.uuid4()),
            workflow.name,
            self.task.version,
            {name: as_text(value) for name, value in resolve(workflow.parameters, self.parameters).items()},
            status,
            datetime.now(UTC),
            started_by=self.actor.name,
            steps=tuple(StepRecord(step.name, step.type) for step in workflow.steps),
        )


@dataclass(frozen=True)
class Outcome:
    record: RunRecord
    errors: tuple[HeadwaterError, ...]
    """Of the steps that failed."""


def run_task(workspace: Workspace, request: RunRequest) -> Outcome:
    """A KeyboardInterrupt stops the run, which then ends as INTERRUPT; a second one is raised."""
    run = _Run(workspace, request)
    outcome: Future[Outcome] = Future()

    def work() -> None:
        try:
            outcome.set_result(run.execute())
        except BaseException as error:
            outcome.set_exception(error)

    # In a thread of its own, so that the interrupt never lands in the middle of a commit or a record.
    threading.Thread(target=work, daemon=True).start()
    while True:
        try:
            return outcome.result(timeout=0.2)
        except TimeoutError:
            if outcome.done():
                return outcome.result()
        except KeyboardInterrupt:
            if run.cancellation.requested:
                raise
            run.cancellation.cancel()


class _Run:
    def __init__(self, workspace: Workspace, request: RunRequest) -> None:
        self._workspace = workspace
        self._request = request
        self._workflow = workflow = request.task.workflow
        self._values = resolve(workflow.parameters, request.parameters)
        emit = EventFile(request.events).emit if request.events else None
        self._record = request.new_record(Status.RUNNING)
        self._errors: list[HeadwaterError] = []
        self._why_stopped = "stopped on request"
        self.cancellation = Cancellation()
        self._journal = Journal(
            workspace, self._record, request.task, self._stop, is_recorded=request.claimed is not None
        )
        emit = self._journal.note_event if request.keeps_events else emit
        self._steps = [
            StepRecorder(self._record, n, self._journal, workspace.settings, emit, request.watcher)
            for n in range(len(workflow.steps))
        ]

    def _stop(self, actor: str) -> None:
        self._why_stopped = f"stopped by {actor}"
        self.cancellation.cancel()

    def execute(self) -> Outcome:
        if self._request.claimed:
            # It has counted as running since before this process began.
            self._journal.look_for_stop()
        try:
            parallel = self._workflow.control.parallel_steps
            run_graph(self._workflow.steps, self._run_step, parallel, lambda: self.cancellation.requested)
        finally:
            shutil.rmtree(self._workspace.scratch(self._record.run_id), ignore_errors=True)
        record = self._ended()
        for step in self._steps:
            if step.record.status is Status.INITIAL:
                step.finish(Status.SKIPPED)
        try:
            self._record_end(record)
        except HeadwaterError as error:
            # That undoes nothing which the steps did, so it does not change the outcome.
            if error.message not in (record.error or ""):
                line = LogLine(datetime.now(UTC), "WARNING", record.name, f"its end is not recorded: {error}")
                self._request.watcher.on_log(line)
        return Outcome(replace(record, steps=tuple(step.record for step in self._steps)), tuple(self._errors))

    def _record_end(self, record: RunRecord) -> None:
        """A queued run has nobody else to tell, and would count as lost although its work is done."""
        deadline = time.monotonic() + (_STORE_PATIENCE_SECONDS if self._request.claimed else 0)
        while True:
            try:
                return self._journal.flush(ended=record)
            except StoreFailed:
                if time.monotonic() >= deadline:
                    raise
            time.sleep(1)

    def _ended(self) -> RunRecord:
        statuses = {step.record.status for step in self._steps}
        if self.cancellation.requested and statuses != {Status.SUCCESS}:
            status, error = Status.INTERRUPT, self._why_stopped
        else:
            status = next((s for s in (Status.ERROR, Status.BUILD_FAIL) if s in statuses), Status.SUCCESS)
            error = "\n".join(failure.message for failure in self._errors)
        return replace(self._record, status=status, finished_at=datetime.now(UTC), error=error or None)

    def _run_step(self, position: int) -> bool:
        recorder, workflow = self._steps[position], self._workflow
        context = StepContext(
            self._request.connections,
            self._values,
            recorder,
            self.cancellation,
            workflow.timezone,
            workflow.control.max_dirty,
            self._workspace.scratch(self._record.run_id),
            self._workspace.settings.memory_limit,
        )
        status, message = Status.SUCCESS, None
        try:
            recorder.start()
            run_step(workflow.steps[position], context)
        # A panic in a Rust extension is no Exception.
        except BaseException as raised:
            error = self._placed(raised, position)
            self._errors.append(error)
            status, message = _status_of(error), error.message
        recorder.finish(status, message)
        return status is Status.SUCCESS

    def _placed(self, raised: BaseException, position: int) -> HeadwaterError:
        if isinstance(raised, HeadwaterError):
            error = raised
        else:
            error = HeadwaterError(f"unexpected {type(raised).__name__}: {raised} (--debug shows where)")
            error.__cause__ = raised
        definition = self._request.task.definition
        if definition.origin.file or len(self._steps) > 1:
            error.message = definition.explain(("steps", position, *error.path), error.message)
        error.run_id = self._record.run_id
        return error


def _status_of(error: HeadwaterError) -> Status:
    if isinstance(error, Cancelled):
        return Status.INTERRUPT
    return Status.BUILD_FAIL if isinstance(error, BuildError | DefinitionError) else Status.ERROR
