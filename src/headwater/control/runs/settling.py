"""What follows from the end of a run: its retry, its alerts, and the groups that wait for it.

A run stays in the queue's table until this is done, in one transaction. So each happens exactly once.
"""

from dataclasses import replace
from datetime import datetime

from sqlalchemy import Connection

from headwater.control.alerts import raising
from headwater.control.lifecycle.deployed import task_of_run
from headwater.control.runs import outcomes
from headwater.control.runs.duties import apart
from headwater.control.runs.entering import enter_waiting
from headwater.control.runs.queueing import asked_for, sealed_in
from headwater.control.runs.task import RunRequest
from headwater.control.scheduling import groups
from headwater.control.workspace import Workspace
from headwater.spec.clock import duration_of
from headwater.store import run_follow_ups, run_history, run_queue, runs
from headwater.store.database import clock
from headwater.store.records import MISHAPS, Status
from headwater.store.run_follow_ups import WholeRun
from headwater.store.run_queue import Active

_MOST_AT_ONCE = 200


def settle_ended(store: Connection, now: datetime) -> bool:
    """Says whether it has raised alerts."""
    ended = [
        (active, run_follow_ups.whole(store, active.run_id))
        for active in run_queue.every(store, "ended")[:_MOST_AT_ONCE]
    ]
    found = sorted(((a, run) for a, run in ended if run), key=lambda pair: pair[1].record.finished_at or now)
    return any([_settle(store, active, run, now) for active, run in found])  # noqa: C419


def settle_now(workspace: Workspace, run_id: str) -> None:
    """For a run that no worker may ever see."""
    with workspace.store.dispatching() as store:
        has_alerts = settle_one(store, run_id)
    if has_alerts:
        from headwater.control.alerts.courier import deliver_now

        deliver_now(workspace, run_id)


def settle_one(store: Connection, run_id: str) -> bool:
    if not ((active := run_queue.get(store, run_id)) and active.state == "ended"):
        return False
    run = run_follow_ups.whole(store, run_id)
    return run is not None and _settle(store, active, run, clock(store))


def _settle(store: Connection, active: Active, run: WholeRun, now: datetime) -> bool:
    has_alerts = False
    with apart(store, f"run {active.run_id[:8]} could not be settled"):
        has_alerts = _follow_up(store, active, run, now)
    run_queue.release(store, active.run_id, had_request=run.request is not None)
    return has_alerts


def _follow_up(store: Connection, active: Active, run: WholeRun, now: datetime) -> bool:
    record = run.record
    request = asked_for(run, task_of_run(run.definition, run.resource_id, record.version))
    is_mishap = record.status in MISHAPS and run.stopped_by is None
    # The process of a run that is waited for does its retries, unless it is lost.
    goes_on = is_mishap and request.may_retry and bool(run.request or record.status is not Status.INTERRUPT)
    if goes_on and run.request:
        _queue_retry(store, active, run, request, now)
    if not (run.resource_id and record.version):
        return False
    if request.is_whole and (record.status.has_succeeded or run.stopped_by):
        run_follow_ups.meet_deadlines(store, run)
    if request.is_whole and not goes_on and record.status is not Status.INVALID and not record.parent_run_id:
        groups.hear_of(store, run, now)
    return raising.report_end(store, run, request, now, is_retried=goes_on)


def _queue_retry(
    store: Connection, active: Active, run: WholeRun, request: RunRequest, now: datetime
) -> None:
    workflow, failed, kept = request.task.spec, run.record, {}
    if workflow.control.retry_from == "failed_step":
        steps = run_history.with_steps(store, failed)
        kept = outcomes.to_keep(workflow, steps, runs.outcomes_of(store, failed.run_id))
    retry = replace(request, retry_of=failed.run_id, attempt=failed.attempt + 1, kept=kept)
    enter_waiting(
        store,
        retry,
        retry.blank_record(Status.QUEUING),
        sealed=sealed_in(run),
        place=active.place,
        not_before=now + duration_of(workflow.control.retry_delay),
    )
