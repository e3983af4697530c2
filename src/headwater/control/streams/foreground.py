"""A stream as a run: a batch, or one that streams in the command that was given for it."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from typing import Any

from headwater.connectors.protocols import DirtyRow
from headwater.control.lifecycle.deployed import task_in_force
from headwater.control.runs.graph import Ending
from headwater.control.runs.recording import StepRecorders
from headwater.control.runs.stepping import as_ours, status_of
from headwater.control.runs.task import Halt, RunRequest, Task
from headwater.control.services.holding import is_held
from headwater.control.streams.assignments import stream_in
from headwater.control.streams.holding import StreamLease, id_by_name
from headwater.control.streams.sessions import run_session
from headwater.control.streams.work import Parting, Work
from headwater.control.workspace import Workspace
from headwater.engine.context import StepContext
from headwater.errors import Conflict, HeadwaterError, StoreFailed
from headwater.spec.kinds import JOB
from headwater.store import resources, stream_starts, streams
from headwater.store.database import clock
from headwater.store.streams import StoredStream


def run_stream(
    workspace: Workspace,
    request: RunRequest,
    recorders: StepRecorders,
    context: StepContext,
    halt: Callable[[], Halt | None],
) -> list[HeadwaterError]:
    attempt = recorders[JOB].begin(())
    try:
        _run(
            workspace, request, replace(context, observer=attempt), recorders[JOB].recording.run.run_id, halt
        )
    except Exception as raised:
        error = as_ours(raised)
        error.message = request.task.definition.explain(error.path, error.message)
        attempt.finish(status_of(error), error.message)
        return [error]
    attempt.succeed(Ending())
    return []


def _run(
    workspace: Workspace,
    request: RunRequest,
    context: StepContext,
    run_id: str,
    halt: Callable[[], Halt | None],
) -> None:
    def parting() -> Parting:
        return Parting((found := halt()) and (found.by or found.reason))

    lease, task = _claim(workspace, request, context), request.task
    is_retry = request.retry_of is not None
    rows: list[dict[str, Any]] = []
    try:
        run_session(
            lease, Work(stream_in(task), context, request.actor.name, task.version, run_id, is_retry, parting)
        )
    finally:
        with suppress(StoreFailed), workspace.store.writing() as store:
            lease.give_up(store)
            last = stream_starts.last(store, lease.id)
            rows = stream_starts.dirty_of(store, lease.id, last.id) if last and last.run_id == run_id else []
        if rows:
            context.observer.dirty(task.spec.name, [DirtyRow(**row) for row in rows], None)


def _is_streaming(workspace: Workspace, draft: Task) -> bool:
    """As it is deployed. A draft that is tried as a batch must leave that job and its state alone."""
    with workspace.store.reading() as store:
        stored = resources.get_if_any(store, draft.resource_id) if draft.resource_id else None
        return stored is not None and stream_in(task_in_force(store, stored)).mode == "streaming"


def _claim(workspace: Workspace, request: RunRequest, context: StepContext) -> StreamLease:
    """A stream has one job at a time, so a batch waits for its turn."""
    task, actor, has_told = request.task, request.actor, False
    name, is_batch = task.spec.name, stream_in(task).mode == "batch"
    if request.claimed:
        request.check_ends()
    own = task.resource_id if task.version or (is_batch and not _is_streaming(workspace, task)) else None
    lease = StreamLease(workspace, own or id_by_name(name))
    while True:
        with workspace.store.editing() as store:
            if not (own or is_batch) and resources.find(store, "stream", name):
                raise Conflict(f'"{name}" is a stored stream; deploy and start that, or choose another name')
            if (stored := streams.get(store, lease.id)) is None:
                given = {"actor_name": actor.name, "actor_id": actor.user_id}
                streams.add(store, stored := StoredStream(id=lease.id, name=None if own else name, **given))  # type: ignore[arg-type]
            if stored.is_wanted and not stored.has_given_up and not is_batch:
                raise Conflict(f'stream "{name}" was started, so a worker runs it; stop it first')
            if not is_held(stored, clock(store)) and lease.take(store, stored):
                streams.change(
                    store, lease.id, is_wanted=False, **streams.NOT_STOPPED, **streams.WITHOUT_FAULT
                )
                return lease
        if not is_batch:
            raise Conflict(f'stream "{name}" is already running on {stored.host}, as process {stored.pid}')
        if not has_told:
            has_told = True
            context.observer.log("WARNING", f"it is waiting for its job on {stored.host} to end")
        context.cancellation.sleep(0.25)
