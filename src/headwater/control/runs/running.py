"""Runs one task to its end, in this process, and records it."""

import shutil
import threading
import time
from collections.abc import Iterator, Mapping
from concurrent.futures import Future
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from typing import TYPE_CHECKING, cast

from headwater.connectors.cancellation import Cancellation
from headwater.control.runs import outcomes
from headwater.control.runs.checkpoints import StoredCheckpoints
from headwater.control.runs.events import EventFile
from headwater.control.runs.graph import Ending
from headwater.control.runs.journal import Journal
from headwater.control.runs.recording import Recording, StepRecorders
from headwater.control.runs.stepping import Stepper, as_ours, worst
from headwater.control.runs.task import Halt, RunRequest
from headwater.control.workspace import Workspace
from headwater.engine.context import StepContext, Unobserved
from headwater.engine.sessions import Sessions
from headwater.errors import HeadwaterError, StoreFailed
from headwater.spec.clock import duration_of
from headwater.spec.flow_steps import Call, RunCheck
from headwater.spec.notify_steps import Notify
from headwater.spec.systems.http import confined
from headwater.spec.values import BUSINESS_TIME, Value
from headwater.store.records import LogLine, RunRecord, Status

if TYPE_CHECKING:
    from headwater.spec.syncs import Sync


@dataclass(frozen=True)
class Outcome:
    record: RunRecord
    errors: tuple[HeadwaterError, ...]
    """Of the steps whose failure no edge handled."""


def run_task(workspace: Workspace, request: RunRequest) -> Outcome:
    """A KeyboardInterrupt stops the run, which then ends as INTERRUPT; a second one is raised."""
    attempts = Attempts(workspace, request)
    outcome: Future[Outcome] = Future()

    def work() -> None:
        try:
            outcome.set_result(attempts.execute())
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
            if attempts.is_halted:
                raise
            attempts.halt(Halt("stopped on request", request.actor.name))


class Attempts:
    """A run that is waited for, with its retries. Those of a queued run go through the queue."""

    def __init__(self, workspace: Workspace, request: RunRequest) -> None:
        self._workspace, self._request = workspace, request
        self._run = Run(workspace, request)
        self._halted = threading.Event()
        self._changing = threading.Lock()
        self.first_id = self._run.run_id

    @property
    def is_halted(self) -> bool:
        return self._halted.is_set()

    def halt(self, halt: Halt) -> None:
        with self._changing:
            self._halted.set()
            self._run.halt(halt)

    def execute(self) -> Outcome:
        request, control = self._request, self._request.task.spec.control
        while True:
            failed = (outcome := self._run.execute()).record
            if failed.status not in (Status.ERROR, Status.BUILD_FAIL) or not request.may_retry:
                return outcome
            message = (
                f"attempt {failed.attempt} failed, and the next is in {control.retry_delay}: {failed.error}"
            )
            request.watcher.on_log(LogLine(datetime.now(UTC), "WARNING", failed.name, message))
            self._halted.wait(duration_of(control.retry_delay).total_seconds())
            if self._is_taken_over(failed.run_id):
                return outcome
            resumes = control.retry_from == "failed_step"
            request = replace(
                request,
                parameters={**request.parameters, BUSINESS_TIME: str(failed.business_time)},
                retry_of=failed.run_id,
                attempt=failed.attempt + 1,
                kept=outcomes.to_keep(request.task.spec, failed, self._run.outcomes) if resumes else {},
            )
            with self._changing:
                if self.is_halted:
                    return outcome
                self._run = Run(self._workspace, request)

    def _is_taken_over(self, run_id: str) -> bool:
        """Someone has stopped it, or retried it by hand."""
        from headwater.store import run_history, runs

        with suppress(StoreFailed), self._workspace.store.reading() as store:
            return bool(runs.stop_wanted_by(store, run_id) or run_history.retries_of(store, [run_id]))
        return False


class Run:
    def __init__(self, workspace: Workspace, request: RunRequest) -> None:
        self._workspace = workspace
        self._request = request
        self._record, self._values = request.new_record(Status.RUNNING)
        self._part = request.part()
        emit = EventFile(request.events).emit if request.events else None
        self._halt: Halt | None = None
        self.halted_at: float | None = None
        """On the monotonic clock."""
        self.run_id = self._record.run_id
        self.cancellation = Cancellation()
        self._journal = Journal(workspace, self._record, request, self.halt, self.cancellation)
        self.outcomes = self._journal.outcomes
        keeps_events = request.keeps_events or bool(workspace.settings.lineage_transports)
        level = request.task.spec.control.log_level
        self._recording = Recording(
            self._record, self._journal, workspace.settings, emit, request.watcher, level, keeps_events
        )
        self._steps = StepRecorders(self._recording)

    def halt(self, halt: Halt) -> None:
        if self._halt is None:
            self._halt, self.halted_at = halt, time.monotonic()
        self.cancellation.cancel()

    def give_up(self) -> None:
        """Record its end without its steps, which do not stop. The process must end next."""
        assert self._halt
        error = f"{self._halt.reason}; it did not stop by itself, so its process was ended"
        ended = replace(self._record, status=self._halt.status, finished_at=datetime.now(UTC), error=error)
        self._journal.close(ended, self._halt.by, closes_steps=True)

    def execute(self) -> Outcome:
        request = self._request
        if request.has_worker or request.caller or not self._workspace.settings.lineage_transports:
            return self._execute()
        from headwater.control.exchange.outgoing.sending import sending_events

        with sending_events(self._workspace):
            return self._execute()

    def _execute(self) -> Outcome:
        self._journal.open()
        request = self._request
        try:
            if request.task.resource_id and not (
                request.claimed or request.caller or request.trigger == "replay"
            ):
                self._journal.take_turn(
                    lambda what: self._recording.log(
                        self._record.name, "WARNING", f"it is waiting for {what}"
                    )
                )
            with self._time_limit():
                errors = self._run_steps()
        except Exception as raised:
            errors = [as_ours(raised)]
        finally:
            shutil.rmtree(self._workspace.scratch(self.run_id), ignore_errors=True)
        halted = self._halt if errors or self._is_cut_short() else None
        if halted:
            status, errors = halted.status, [HeadwaterError(halted.reason)]
        else:
            status = worst(errors) if errors else request.task.success
        for error in errors:
            error.run_id = self.run_id
        message = "\n".join(error.message for error in errors) or None
        record = replace(self._record, status=status, finished_at=datetime.now(UTC), error=message)
        for step in self._steps.values():
            step.skip()
        record = replace(record, steps=tuple(step.record for step in self._steps.values()))
        self._record_end(record, halted.by if halted else None)
        return Outcome(record, tuple(errors))

    @contextmanager
    def _time_limit(self) -> Iterator[None]:
        if (timeout := self._request.task.spec.control.timeout) is None:
            yield
            return
        halt = Halt(f"timed out after {timeout}", status=Status.ERROR)
        timer = threading.Timer(duration_of(timeout).total_seconds(), self.halt, [halt])
        timer.daemon = True
        timer.start()
        try:
            yield
        finally:
            timer.cancel()

    def _run_steps(self) -> list[HeadwaterError]:
        request, workflow = self._request, self._request.task.spec
        hosts = self._workspace.settings.http_hosts
        context = StepContext(
            {name: confined(connection, hosts) for name, connection in request.connections.items()},
            self._values,
            Unobserved(),
            self.cancellation,
            workflow.timezone,
            workflow.control.max_dirty,
            self._workspace.scratch(self.run_id),
            self._workspace.settings.memory_limit,
            Sessions(self.cancellation),
            StoredCheckpoints(self._workspace),
            self._workspace.settings.flink,
            rules=request.task.rules,
        )
        if request.trigger == "replay":
            from headwater.control.dirty.writing import replay_steps

            return replay_steps(self._workspace, request, self._steps, context)
        if name := request.step or request.from_step:
            self._recording.log(
                name,
                "INFO",
                f"this run is of this step {'alone' if request.step else 'and all that follow it'}",
            )
        kept = {name: outcomes.ending_of(outcome) for name, outcome in request.kept.items()}
        for name in (step.name for step in request.task.steps if step.name in kept):
            self._recording.log(
                name, "INFO", f"it is not run again: run {str(request.retry_of)[:8]} has its result"
            )
        before = kept.pop(outcomes.PARAMETERS, Ending()).assigned
        values = self._values.with_(self._read_parameters(context, before))
        if workflow.kind == "sync":
            from headwater.control.runs.syncing import run_sync

            return run_sync(
                cast("Sync", workflow),
                request,
                self._steps,
                replace(context, parameters=values),
                self._recording,
            )
        if workflow.kind == "check":
            from headwater.control.quality.checking import run_check

            context = replace(context, parameters=values)
            return run_check(self._workspace, request, self._steps, context, self._recording)
        if workflow.kind == "stream":
            from headwater.control.streams.foreground import run_stream

            context = replace(context, parameters=values)
            return run_stream(self._workspace, request, self._steps, context, lambda: self._halt)
        stepper = Stepper(
            request.task.definition,
            self._steps,
            context,
            workflow.control.parallel_steps,
            self._call,
            self._notify,
        )
        return list(stepper.run(request.task.steps, values, self._part, kept=kept).errors)

    def _read_parameters(self, context: StepContext, before: Mapping[str, Value]) -> dict[str, Value]:
        task = self._request.task
        if not (wanted := [p for name, p in task.global_parameters.items() if name not in self._values]):
            return {}
        from headwater.engine.assigning import read_parameter

        declared = task.spec.parameters
        read = {
            p.name: before[p.name]
            if p.name in before
            else read_parameter(p, declared.get(p.name, p.declaration), context)
            for p in wanted
        }
        self._journal.note_outcome(outcomes.PARAMETERS, outcomes.outcome_of(Ending(assigned=read)))
        return read

    def _call(self, call: Call | RunCheck, context: StepContext) -> None:
        from headwater.control.runs.calls import run_call

        run_call(call, context, self._workspace, self._request, self._record)

    def _notify(self, step: Notify, context: StepContext) -> None:
        from headwater.control.alerts.notifying import run_notify

        request = self._request
        run_notify(step, context, self._workspace, request.actor, self.run_id, request.task.resource_id)

    def _is_cut_short(self) -> bool:
        steps = [step.record for step in self._steps.values()]
        return any(s.status is Status.INTERRUPT or (s.status is Status.INITIAL and not s.loop) for s in steps)

    def _record_end(self, record: RunRecord, stopped_by: str | None) -> None:
        request, what = self._request, "its end is not recorded"
        try:
            self._journal.close(record, stopped_by)
            if (request.task.version or request.trigger == "replay") and not request.has_worker:
                from headwater.control.runs.settling import settle_now

                what = "what follows from its end is left to a server"
                settle_now(self._workspace, self.run_id)
        except HeadwaterError as error:
            # That undoes nothing which the steps did, so it does not change the outcome.
            if error.message not in (record.error or ""):
                request.watcher.on_log(LogLine(datetime.now(UTC), "WARNING", record.name, f"{what}: {error}"))
