"""Carries out the steps of one run, and records each."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace

from headwater.control.runs.graph import Ending, Graph, Part, failed
from headwater.control.runs.recording import Attempt, StepRecorder
from headwater.engine.context import StepContext
from headwater.engine.steps import run_step
from headwater.errors import (
    BuildError,
    Cancelled,
    DefinitionError,
    FieldPath,
    HeadwaterError,
    NotPassed,
    within,
)
from headwater.spec.definitions import Definition
from headwater.spec.flow_steps import Assign, Branch, Call, Loop, NoOp, RunCheck
from headwater.spec.notify_steps import Notify
from headwater.spec.steps import SqlScript, Step
from headwater.spec.values import Value, Values
from headwater.sql.statements import may_change_views
from headwater.store.records import FAILURES, Status

_MOST_TURNS_TOLD = 10


class Stepper:
    def __init__(
        self,
        definition: Definition,
        recorders: Mapping[str, StepRecorder],
        context: StepContext,
        parallel: int,
        call: Callable[[Call | RunCheck, StepContext], None],
        notify: Callable[[Notify, StepContext], None],
    ) -> None:
        self._definition, self._recorders, self._context = definition, recorders, context
        self._parallel, self._call, self._notify = parallel, call, notify

    def run(
        self,
        steps: Sequence[Step],
        values: Values,
        part: Part | None = None,
        path: FieldPath = (),
        turns: tuple[int, ...] = (),
        kept: Mapping[str, Ending] | None = None,
    ) -> Ending:
        """`turns` has the number of the turn of each loop that the steps are in."""

        def run_one(position: int, assigned: Mapping[str, Value]) -> Ending:
            return self._attempt(steps[position], values.with_(assigned), (*path, "steps", position), turns)

        def skip(step: Step) -> None:
            # A later turn may run it yet.
            if not turns:
                self._recorders[step.name].skip()

        return Graph(steps, run_one, skip, part, kept).go(
            self._parallel, lambda: self._context.cancellation.requested
        )

    def _attempt(self, step: Step, values: Values, path: FieldPath, turns: tuple[int, ...]) -> Ending:
        attempt = self._recorders[step.name].begin(turns)
        context = replace(self._context, parameters=values, observer=attempt, job=attempt.job)
        try:
            if isinstance(step, Loop):
                return self._loop(step, context, attempt, path, turns)
            ending = self._carry_out(step, context)
        # A panic in a Rust extension is no Exception.
        except BaseException as raised:
            error = self._placed(raised, path, attempt.prefix)
            attempt.finish(status_of(error), error.message)
            return failed(error)
        finally:
            if isinstance(step, SqlScript) and may_change_views(step.sql):
                self._recorders[step.name].recording.journal.note_views()
        attempt.succeed(ending)
        return ending

    def _carry_out(self, step: Step, context: StepContext) -> Ending:
        match step:
            case Assign():
                from headwater.engine.assigning import assigned

                # The values stay out of the log, which people see who have no grant on their source.
                return Ending(assigned=assigned(step, context))
            case Branch():
                from headwater.engine.assigning import holds

                with within("condition"):
                    is_true = holds(step.condition, context)
                context.observer.log("INFO", f"the condition {'holds' if is_true else 'does not hold'}")
                return Ending(("success", "always", "then" if is_true else "else"))
            case Call() | RunCheck():
                self._call(step, context)
            case Notify():
                self._notify(step, context)
            case NoOp():
                pass
            case _:
                run_step(step, context)
        return Ending()

    def _loop(
        self, loop: Loop, context: StepContext, attempt: Attempt, path: FieldPath, turns: tuple[int, ...]
    ) -> Ending:
        from headwater.control.runs.loops import run_loop

        def turn(number: int, values: Values) -> Ending:
            ending = self.run(loop.steps, values, None, path, (*turns, number))
            attempt.turned()
            return ending

        with context.sessions.kept():
            failures = run_loop(loop, context, turn, attempt.expect_turns)
        if not failures:
            attempt.succeed(Ending())
            return Ending()
        told = list(failures)[:_MOST_TURNS_TOLD]
        errors = [error for number in told for error in failures[number]]
        more = f" and {len(failures) - len(told):,} more" if len(failures) > len(told) else ""
        attempt.finish(worst(errors), f"turn{'s' * (len(told) > 1)} {', '.join(map(str, told))}{more} failed")
        return failed(*errors)

    def _placed(self, raised: BaseException, path: FieldPath, prefix: str) -> HeadwaterError:
        error = as_ours(raised)
        if self._definition.origin.file or len(self._recorders) > 1:
            error.message = self._definition.explain((*path, *error.path), prefix + error.message)
        return error


def as_ours(raised: BaseException) -> HeadwaterError:
    if isinstance(raised, HeadwaterError):
        return raised
    error = HeadwaterError(f"unexpected {type(raised).__name__}: {raised} (--debug shows where)")
    error.__cause__ = raised
    return error


def status_of(error: HeadwaterError) -> Status:
    if isinstance(error, Cancelled):
        return Status.INTERRUPT
    if isinstance(error, NotPassed):
        return Status.NOT_PASS
    return Status.BUILD_FAIL if isinstance(error, BuildError | DefinitionError) else Status.ERROR


def worst(errors: Sequence[HeadwaterError]) -> Status:
    statuses = set(map(status_of, errors))
    return next((status for status in FAILURES if status in statuses), Status.SUCCESS)
