"""Asks for a replay. Its rows are taken in the transaction that queues it, so no other replay gets them."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import timedelta

from headwater.control.access.actors import Actor
from headwater.control.dirty.inspecting import recover
from headwater.control.dirty.judging import Judge, RowIds, StepName
from headwater.control.lifecycle.deployed import task_of_run
from headwater.control.lifecycle.editing import Editing
from headwater.control.runs.entering import enter_waiting
from headwater.control.runs.history import RunId, show_run
from headwater.control.runs.queueing import Events, check_room
from headwater.control.runs.recovery import this_process
from headwater.control.runs.settling import settle_one
from headwater.control.runs.task import RunRequest, Task
from headwater.control.runs.views import RunInfo
from headwater.control.workspace import Workspace
from headwater.errors import Conflict
from headwater.spec.values import BUSINESS_TIME
from headwater.store import dirty_rows, run_history, run_queue
from headwater.store.dirty_rows import Choice
from headwater.store.dirty_writes import StoredWrite
from headwater.store.records import Status

_KEPT_CONTROL = ("timeout", "priority", "log_level")


def replay_dirty_rows(
    workspace: Workspace,
    actor: Actor,
    run_id: RunId,
    row_ids: RowIds | None = None,
    step: StepName = None,
    events: Events = False,
) -> RunInfo:
    """Queue a run that writes rows, with their corrections, to the targets that refused them.

    It takes those chosen, or else all open ones that can be replayed.
    """
    request = _enter(workspace, actor, run_id, row_ids, step, events=events, has_worker=True)
    workspace.queued.set()
    return show_run(workspace, actor, str(request.claimed))


def replay_request(
    workspace: Workspace, actor: Actor, run_id: str, row_ids: Sequence[int] | None, step: str | None
) -> RunRequest:
    """The same for this process, which has claimed the run and must now carry it out."""
    return _enter(workspace, actor, run_id, row_ids, step, events=False, has_worker=False)


def _enter(
    workspace: Workspace,
    actor: Actor,
    run_id: str,
    row_ids: Sequence[int] | None,
    step: str | None,
    *,
    events: bool,
    has_worker: bool,
) -> RunRequest:
    recover(workspace, actor)
    with workspace.store.dispatching() as store:
        judge = Judge(edit := Editing(workspace, store, actor), run_id)
        judge.check_may_change()
        # It may be about to be retried by itself.
        settle_one(store, judge.run_id)
        dirty_rows.lock(store, judge.run_id)
        choice, original = judge.choice(row_ids, step, "open"), judge.run.record
        for row in () if row_ids is None else judge.rows(row_ids, "open", step):
            if refusal := judge.why_not(row):
                raise type(refusal)(f"row {row.id} cannot be replayed: {refusal}")
        among = map(judge.write, dirty_rows.writes_among(store, choice))
        writes = [write for write in among if judge.why_not_write(write) is None]
        request = RunRequest(
            _task(edit, judge, writes),
            {},
            {BUSINESS_TIME: str(original.business_time or original.started_at)},
            actor=actor,
            keeps_events=events,
            has_worker=has_worker,
            trigger="replay",
            trigger_id=judge.run_id,
        )
        record = request.blank_record(Status.QUEUING)
        check_room(store)
        enter_waiting(store, request, record)
        count = sum(dirty_rows.take(store, replace(choice, write_id=w.id), record.run_id) for w in writes)
        if not count:
            raise _nothing_to_replay(edit, judge, choice)
        if not has_worker:
            run_queue.claim(
                store, record.run_id, this_process(), timedelta(seconds=workspace.settings.lease_seconds)
            )
        rows = f"{count:,} dirty row{'s' * (count != 1)} of run {judge.short}, in run {record.run_id[:8]}"
        edit.note_of("replay", judge.run_id, "run", original.name, rows)
    return replace(request, claimed=record.run_id)


def _task(edit: Editing, judge: Judge, writes: Sequence[StoredWrite]) -> Task:
    """The steps that the original had, for their names. Nothing is bound again, retried or reported."""
    packed = run_history.definition_of(edit.store, judge.run_id)
    document = {name: value for name, value in packed["document"].items() if name != "parameters"}
    document["control"] = {n: v for n, v in document.get("control", {}).items() if n in _KEPT_CONTROL}
    task = task_of_run({**packed, "document": document}, judge.run.resource_id, None)
    return replace(task, connection_ids={write.connection_name: str(write.connection_id) for write in writes})


def _nothing_to_replay(edit: Editing, judge: Judge, choice: Choice) -> Exception:
    for among in (choice, replace(choice, state="unknown")):
        for row in dirty_rows.page(edit.store, among, 0, 1):
            if refusal := judge.why_not(row):
                return type(refusal)(f"no row of run {judge.short} can be replayed. Row {row.id}: {refusal}")
    where = f'step "{choice.step}" of run {judge.short}' if choice.step else f"run {judge.short}"
    return Conflict(f"{where} has no open dirty rows")
