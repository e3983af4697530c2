"""Writes a new run into the store: one that waits, one that is under way, or one that is passed over."""

from collections.abc import Mapping
from dataclasses import replace
from datetime import datetime, timedelta
from typing import Any, NamedTuple

from sqlalchemy import Connection

from headwater.control.runs.recovery import this_process
from headwater.control.runs.task import RunRequest, as_given
from headwater.spec.control import Overlap
from headwater.spec.values import BUSINESS_TIME
from headwater.store import run_queue, runs
from headwater.store.database import clock
from headwater.store.formats import pack_for_run, versioned
from headwater.store.records import RunRecord, Status
from headwater.store.run_queue import Active

_PLAIN = ("manual", "schedule", "event")
_STALE = timedelta(days=1)


class Once(NamedTuple):
    """An idempotency key, and what was asked for with it, as digests."""

    key: str
    asked: str


def enter_waiting(
    store: Connection,
    request: RunRequest,
    record: RunRecord,
    *,
    sealed: Mapping[str, str] | None = None,
    key: Once | None = None,
    place: datetime | None = None,
    not_before: datetime | None = None,
) -> None:
    """`sealed` holds the connections that were given with it, and the run for which they were encrypted."""
    active = _active(request, record)._replace(place=place or record.started_at, not_before=not_before)
    if active.overlap == "latest" and active.resource_id:
        for run_id in run_queue.replaceable(store, active.resource_id):
            reason = f"the later run {record.run_id[:8]} took its place (overlap: latest)"
            run_queue.abandon(store, run_id, Status.INVALID, reason, queued=True, deadline=None)
    packed = versioned(
        actor=[request.actor.name, request.actor.user_id],
        events=request.keeps_events,
        caller=request.caller,
        has_worker=request.has_worker,
        **_given(request, record),
        **(sealed or {}),
    )
    _insert(store, request, record, key, request=packed)
    run_queue.add(store, active)


def enter_running(
    store: Connection, request: RunRequest, record: RunRecord, lease: timedelta, flush: int = 0
) -> None:
    """In this process. It passes the queue, but the runs there wait for it."""
    holder = this_process()
    _insert(store, request, record, host=holder.host, pid=holder.pid)
    active = _active(request, record)._replace(last_flush=flush)
    run_queue.add(
        store, active._replace(state="running", lease_until=clock(store) + lease, machine=holder.machine)
    )


def enter_skipped(store: Connection, request: RunRequest, reason: str) -> None:
    """So that the history shows it."""
    record = request.blank_record(Status.INVALID)
    steps = tuple(replace(step, status=Status.SKIPPED) for step in record.steps)
    _insert(store, request, replace(record, finished_at=record.started_at, error=reason, steps=steps))


def _insert(
    store: Connection, asked: RunRequest, record: RunRecord, key: Once | None = None, /, **columns: Any
) -> None:
    task = asked.task
    runs.start(
        store,
        record,
        pack_for_run(task.definition, task.connection_ids),
        task.resource_id,
        given=versioned(**_given(asked, record), **({"asked": key.asked} if key else {})),
        key=key and key.key,
        deadline=_deadline(asked, record),
        **columns,
    )
    runs.add_outcomes(store, record.run_id, asked.kept)


def _given(request: RunRequest, record: RunRecord) -> dict[str, Any]:
    parameters = {name: as_given(value) for name, value in request.parameters.items()}
    parameters[BUSINESS_TIME] = str(record.business_time)
    return {"parameters": parameters, "step": request.step, "from_step": request.from_step}


def _active(request: RunRequest, record: RunRecord) -> Active:
    task, control = request.task, request.task.spec.control
    overlap: Overlap = control.overlap
    # The others have purposes of their own, which a later run would not serve.
    if overlap == "latest" and not (request.is_whole and request.trigger in _PLAIN and not request.retry_of):
        overlap = "queue"
    return Active(
        record.run_id,
        "waiting",
        task.resource_id,
        request.trigger_id if request.trigger == "backfill" else None,
        control.priority,
        record.started_at,
        overlap,
        " ".join(sorted(set(task.connection_ids.values()))),
    )


def _deadline(request: RunRequest, record: RunRecord) -> datetime | None:
    """The first attempt carries it for all."""
    if not request.is_whole or request.retry_of or request.trigger not in (*_PLAIN, "call"):
        return None
    is_scheduled, workflow = request.trigger in ("schedule", "event"), request.task.spec
    due = record.business_time if is_scheduled and record.business_time else record.started_at
    deadline = workflow.control.deadline_after(due, workflow.timezone)
    # One that is long past belongs to a day that is being made up for.
    return deadline if deadline and deadline > record.started_at - _STALE else None
