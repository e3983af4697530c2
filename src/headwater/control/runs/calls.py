"""The steps `call` and `check`: a run of another task, which has a record of its own."""

from collections.abc import Mapping
from uuid import uuid4

from headwater.control.lifecycle import in_force
from headwater.control.runs import queueing, runners
from headwater.control.runs.entering import Once
from headwater.control.runs.journal import patiently
from headwater.control.runs.running import Attempts
from headwater.control.runs.task import Caller, RunRequest, Task, Watcher, stop_by
from headwater.control.workspace import Workspace
from headwater.engine.context import StepContext
from headwater.errors import BuildError, HeadwaterError, NotPassed, within
from headwater.spec.connections import Connection
from headwater.spec.definitions import bind_fields
from headwater.spec.flow_steps import Call, RunCheck
from headwater.spec.placeholders import sole_name
from headwater.spec.values import BUSINESS_TIME, Value, as_text, expanded
from headwater.store.records import RunRecord, Status

MAX_DEPTH = 20


def run_call(
    call: Call | RunCheck, context: StepContext, workspace: Workspace, parent: RunRequest, record: RunRecord
) -> None:
    """With the grants of the parent's starter, and its business time."""
    if isinstance(call, Call):
        field, name, must_pass = "workflow", call.workflow, True
        waits = bind_fields(call, context.parameters, "wait").wait
    else:
        field, name, waits = "check", call.check, True
        must_pass = bind_fields(call, context.parameters, "must_pass").must_pass
    above = (*(parent.caller.workflows if parent.caller else ()), record.name)

    def find() -> tuple[Task, dict[str, Connection]]:
        task = in_force.stored_task(workspace, parent.actor, name)
        if isinstance(call, RunCheck) and task.spec.kind != "check":
            raise BuildError(f'"{name}" is a {task.spec.kind}; a step of type call runs that')
        RunRequest(task, {}).check_ends()
        return in_force.equipped(workspace, parent.actor, task)

    with within(field):
        # Publishing refuses a cycle, but a file or a draft is not published.
        if name in above:
            raise BuildError(f"workflows call each other in a cycle: {' → '.join([*above, name])}")
        if len(above) >= MAX_DEPTH:
            raise BuildError(f"calls are nested deeper than {MAX_DEPTH} workflows")
        task, connections = patiently(find, context.cancellation.sleep) if parent.has_worker else find()
    with within("parameters"):
        given = {key: _passed(text, context.parameters) for key, text in call.parameters.items()}
        request = RunRequest(
            task,
            connections,
            {BUSINESS_TIME: str(record.business_time), **given},
            parent.events,
            Watcher(on_log=parent.watcher.on_log),
            parent.actor,
            keeps_events=parent.keeps_events,
            caller=Caller(record.run_id, above),
            has_worker=parent.has_worker,
            trigger="call",
        )
        run = Attempts(workspace, request) if waits else None
        context.observer.committing()
        run_id = run.first_id if run else _queued(workspace, request, context)
    context.observer.log("INFO", f"started run {run_id[:8]} of {name}")
    if run:
        _wait_for(run, context, must_pass=must_pass)
    elif not parent.has_worker:
        runners.start_unattended(workspace, run_id)


def _queued(workspace: Workspace, request: RunRequest, context: StepContext) -> str:
    """Once: were the step to fail at a commit that got no answer, its retry would queue another."""
    key = Once(uuid4().hex, "call")
    return patiently(lambda: queueing.enqueue(workspace, request, key=key), context.cancellation.sleep)


def _passed(text: str, values: Mapping[str, Value]) -> object:
    """As text, which the child reads as the type that it declares. A NULL in a list stays one."""
    if (name := sole_name(text)) and isinstance(items := values[name], list):
        return [None if item is None else as_text(item) for item in items]
    return expanded(text, values)


def _wait_for(run: Attempts, context: StepContext, *, must_pass: bool) -> None:
    """In the parent's process, so that parents cannot take up every place of a worker and wait for ever."""
    with context.cancellation.interrupting(lambda: run.halt(stop_by("the run that called it"))):
        ended = run.execute().record
    if ended.status.has_succeeded:
        return
    context.cancellation.check()
    message = f"run {ended.run_id[:8]} of {ended.name} ended as {ended.status}: {ended.error}"
    if ended.status is not Status.NOT_PASS:
        raise HeadwaterError(message)
    if must_pass:
        raise NotPassed(message)
    context.observer.log("WARNING", message)
