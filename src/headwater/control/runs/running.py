"""Runs one workflow to its end, in this process, and records it."""

import shutil
import threading
import time
from concurrent.futures import Future
from dataclasses import dataclass, replace
from datetime import UTC, datetime

from headwater.connectors.cancellation import Cancellation
from headwater.control.runs.events import EventFile
from headwater.control.runs.journal import Journal
from headwater.control.runs.recording import Recording, StepRecorder
from headwater.control.runs.stepping import Stepper, as_ours, worst
from headwater.control.runs.task import RunRequest
from headwater.control.workspace import Workspace
from headwater.engine.context import StepContext, Unobserved
from headwater.engine.sessions import Sessions
from headwater.errors import HeadwaterError, StoreFailed
from headwater.spec.flow_steps import Call
from headwater.spec.notify_steps import Notify
from headwater.spec.values import Value
from headwater.store.records import LogLine, RunRecord, Status

_STORE_PATIENCE_SECONDS = 600


@dataclass(frozen=True)
class Outcome:
    record: RunRecord
    errors: tuple[HeadwaterError, ...]
    """Of the steps whose failure no edge handled."""


def run_task(workspace: Workspace, request: RunRequest) -> Outcome:
    """A KeyboardInterrupt stops the run, which then ends as INTERRUPT; a second one is raised."""
    run = Run(workspace, request)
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


class Run:
    def __init__(self, workspace: Workspace, request: RunRequest) -> None:
        self._workspace = workspace
        self._request = request
        self._record, self._values = request.new_record(Status.RUNNING)
        self._part = request.part()
        emit = EventFile(request.events).emit if request.events else None
        self._why_stopped = "stopped on request"
        self.run_id = self._record.run_id
        self.cancellation = Cancellation()
        self._journal = Journal(
            workspace, self._record, request.task, self.stop, is_recorded=request.claimed is not None
        )
        emit = self._journal.note_event if request.keeps_events else emit
        self._recording = Recording(self._record, self._journal, workspace.settings, emit, request.watcher)
        self._steps = {s.name: StepRecorder(self._recording, n) for n, s in enumerate(self._record.steps)}

    def stop(self, actor: str) -> None:
        self._why_stopped = f"stopped by {actor}"
        self.cancellation.cancel()

    def execute(self) -> Outcome:
        if self._request.claimed:
            # It has counted as running since before this process began.
            self._journal.look_for_stop()
        try:
            errors = self._run_steps()
        except Exception as raised:
            errors = [as_ours(raised)]
        finally:
            shutil.rmtree(self._workspace.scratch(self.run_id), ignore_errors=True)
        for error in errors:
            error.run_id = self.run_id
        record = self._ended(errors)
        for step in self._steps.values():
            step.skip()
        try:
            self._record_end(record)
        except HeadwaterError as error:
            # That undoes nothing which the steps did, so it does not change the outcome.
            if error.message not in (record.error or ""):
                line = LogLine(datetime.now(UTC), "WARNING", record.name, f"its end is not recorded: {error}")
                self._request.watcher.on_log(line)
        return Outcome(
            replace(record, steps=tuple(step.record for step in self._steps.values())), tuple(errors)
        )

    def _run_steps(self) -> list[HeadwaterError]:
        request, workflow = self._request, self._request.task.workflow
        context = StepContext(
            request.connections,
            self._values,
            Unobserved(),
            self.cancellation,
            workflow.timezone,
            workflow.control.max_dirty,
            self._workspace.scratch(self.run_id),
            self._workspace.settings.memory_limit,
            Sessions(self.cancellation),
        )
        if name := request.step or request.from_step:
            self._recording.log(
                name,
                "INFO",
                f"this run is of this step {'alone' if request.step else 'and all that follow it'}",
            )
        values = self._values.with_(self._read_parameters(context))
        stepper = Stepper(
            request.task.definition,
            self._steps,
            context,
            workflow.control.parallel_steps,
            self._call,
            self._notify,
        )
        return list(stepper.run(workflow.steps, values, self._part).errors)

    def _read_parameters(self, context: StepContext) -> dict[str, Value]:
        task = self._request.task
        if not (wanted := [p for name, p in task.global_parameters.items() if name not in self._values]):
            return {}
        from headwater.engine.assigning import read_parameter

        declared = task.workflow.parameters
        return {p.name: read_parameter(p, declared.get(p.name, p.declaration), context) for p in wanted}

    def _call(self, call: Call, context: StepContext) -> None:
        from headwater.control.runs.calls import run_call

        run_call(call, context, self._workspace, self._request, self._record)

    def _notify(self, step: Notify, context: StepContext) -> None:
        from headwater.control.alerts.notifying import run_notify

        request = self._request
        run_notify(step, context, self._workspace, request.actor, self.run_id, request.task.resource_id)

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

    def _ended(self, errors: list[HeadwaterError]) -> RunRecord:
        steps = [step.record for step in self._steps.values()]
        is_cut_short = any(
            s.status is Status.INTERRUPT or (s.status is Status.INITIAL and not s.loop) for s in steps
        )
        if self.cancellation.requested and (errors or is_cut_short):
            status, error = Status.INTERRUPT, self._why_stopped
        else:
            status, error = worst(errors), "\n".join(failure.message for failure in errors)
        return replace(self._record, status=status, finished_at=datetime.now(UTC), error=error or None)
