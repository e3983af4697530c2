"""Runs a deployed workflow for a range of business times."""

import uuid
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime
from itertools import islice
from typing import Annotated

from pydantic import Field

from headwater.control.access.actors import Actor
from headwater.control.lifecycle import in_force
from headwater.control.lifecycle.deployed import calendar_of, resource_in_force
from headwater.control.lifecycle.editing import Editing
from headwater.control.lifecycle.reading import Reading, Ref, reading
from headwater.control.paging import After, Limit, Moment, Page, Word, key_in, page_of
from headwater.control.runs.queueing import drop
from headwater.control.runs.task import RunRequest, Task
from headwater.control.scheduling.problems import parameters_taken
from headwater.control.workspace import Workspace
from headwater.errors import Conflict, DefinitionError, NotFound
from headwater.spec.clock import zone_of
from headwater.spec.definitions import validated
from headwater.spec.parameters import check_only_built_ins, substituted, texts_in
from headwater.spec.schedules import Schedule
from headwater.spec.times import Times
from headwater.spec.values import BUSINESS_TIME, Values, built_ins
from headwater.store import backfills, resources, run_queue, runs
from headwater.store.backfills import StoredBackfill
from headwater.store.database import clock
from headwater.store.formats import versioned
from headwater.store.records import Status

MAX_TIMES = 10_000
BackfillId = Annotated[Word, Field(min_length=1, max_length=36, description="Its id, or the start of that.")]
Bound = Annotated[str, Field(max_length=50, description="A date, or a date and a time. It is included.")]
Every = Annotated[str | None, Field(max_length=50, description="The step from `start`; by default `1d`.")]
Like = Annotated[Ref | None, Field(description="In place of `every`: this one's times, zone and parameters.")]


@dataclass(frozen=True)
class BackfillInfo:
    id: str
    name: str
    """Of its workflow."""
    status: Status
    first_time: datetime
    last_time: datetime
    total: int
    runs: dict[Status, int]
    """Of the last attempt at each time that has had one."""
    parallel: int
    keep_going: bool
    started_by: str
    started_at: datetime
    finished_at: datetime | None
    error: str | None
    may_change: bool


@dataclass(frozen=True)
class BackfillTimes:
    times: list[str]
    """In ISO 8601, with the offset of their zone."""


def preview_backfill(
    workspace: Workspace,
    actor: Actor,
    ref: Ref,
    start: Bound,
    end: Bound,
    every: Every = None,
    schedule: Like = None,
) -> BackfillTimes:
    """The business times that a backfill would run."""
    task = in_force.stored_task(workspace, actor, ref)
    with reading(workspace, actor) as read:
        return BackfillTimes(
            [time.isoformat() for time in _times(read, task, start, end, every, schedule)[0]]
        )


def start_backfill(
    workspace: Workspace,
    actor: Actor,
    ref: Ref,
    start: Bound,
    end: Bound,
    every: Every = None,
    schedule: Like = None,
    parameters: Mapping[str, str | list[str]] | None = None,
    parallel: Annotated[int, Field(ge=1, le=100, description="With 1, they run in order.")] = 1,
    keep_going: Annotated[bool, Field(description="Go on after a run that fails.")] = False,
) -> BackfillInfo:
    """Run a deployed workflow once for each business time in a range."""
    task = in_force.equipped(workspace, actor, in_force.stored_task(workspace, actor, ref))[0]
    with reading(workspace, actor) as read:
        times, given = _times(read, task, start, end, every, schedule)
    given |= parameters or {}
    _check_parameters(task, given, times[0])
    with workspace.store.dispatching() as store:
        edit, now = Editing(workspace, store, actor), clock(store)
        stored = resources.get(store, str(task.resource_id))
        backfill = StoredBackfill(
            *(str(uuid.uuid4()), stored.id, Status.RUNNING, times[0], times[-1], len(times), 0),
            *(parallel, keep_going, actor.name, actor.user_id, now, now),
        )
        backfills.add(store, backfill, versioned(times=[int(t.timestamp()) for t in times], parameters=given))
        edit.note("backfill", stored, f"{len(times):,} times from {times[0]} to {times[-1]}")
    workspace.queued.set()
    return show_backfill(workspace, actor, backfill.id)


def list_backfills(
    workspace: Workspace, actor: Actor, after: After = None, limit: Limit = 50
) -> Page[BackfillInfo]:
    """Newest first."""
    with reading(workspace, actor) as read:
        found = backfills.latest(read.store, read.rights.scope, key_in(after, tuple[Moment, Word]), limit + 1)
        return page_of(found, limit, lambda one: (one.created_at, one.id), lambda one: _info(read, one))


def show_backfill(workspace: Workspace, actor: Actor, backfill_id: BackfillId) -> BackfillInfo:
    with reading(workspace, actor) as read:
        return _info(read, _find(read, backfill_id))


def stop_backfill(workspace: Workspace, actor: Actor, backfill_id: BackfillId) -> BackfillInfo:
    """Start no more of its runs, and stop those that are under way."""
    with workspace.store.dispatching() as store:
        backfill = _find(edit := Editing(workspace, store, actor), backfill_id)
        edit.rights.need("run", stored := resources.get(store, backfill.resource_id))
        if backfill.status.has_ended:
            raise Conflict(f"backfill {backfill.id[:8]} has ended already")
        for run in run_queue.of_backfill(store, backfill.id):
            if not drop(store, run.run_id, actor.name):
                runs.change(store, run.run_id, stop_wanted_by=actor.name)
        error = f"stopped by {actor.name}"
        backfills.change(store, backfill.id, status=Status.INTERRUPT, finished_at=clock(store), error=error)
        edit.note("stop", stored, f"backfill {backfill.id[:8]}")
    return show_backfill(workspace, actor, backfill.id)


def resume_backfill(workspace: Workspace, actor: Actor, backfill_id: BackfillId) -> BackfillInfo:
    """Retry its runs that did not succeed, from their failed steps, and then go on. It takes your grants."""
    with workspace.store.dispatching() as store:
        backfill = _find(edit := Editing(workspace, store, actor), backfill_id)
        in_force.check_may_run(edit, stored := resources.get(store, backfill.resource_id), draft=False)
        if backfill.status is Status.SUCCESS:
            raise Conflict(f"backfill {backfill.id[:8]} has nothing left to run")
        if not backfill.status.has_ended or run_queue.of_backfill(store, backfill.id):
            raise Conflict(f"backfill {backfill.id[:8]} still has runs under way")
        own = {"actor_name": actor.name, "actor_id": actor.user_id, "resumed_at": clock(store)}
        backfills.change(store, backfill.id, status=Status.RUNNING, finished_at=None, error=None, **own)
        edit.note("retry", stored, f"backfill {backfill.id[:8]}")
    workspace.queued.set()
    return show_backfill(workspace, actor, backfill.id)


def _times(
    read: Reading, task: Task, start: str, end: str, every: str | None, like: str | None
) -> tuple[list[datetime], dict[str, object]]:
    """With the parameters that a schedule gives."""
    RunRequest(task, {}).check_ends()
    if every and like:
        raise DefinitionError("give either every or schedule")
    schedule = resource_in_force(read.store, read.find(like, kind="schedule")) if like else None
    zone = schedule.timezone if isinstance(schedule, Schedule) else task.spec.timezone
    times = validated(Times, {"every": every or "1d", "start": start, "end": end, "timezone": zone})
    first, last = times.span()
    given: dict[str, object] = {}
    if isinstance(schedule, Schedule):
        taken = parameters_taken(task.spec)
        given = {name: value for name, value in schedule.parameters.items() if name in taken}
        times = schedule
    # The days to make up for are often from before a schedule began.
    found = list(islice(times.between(first, last, calendar_of(read.store, times)), MAX_TIMES + 1))
    if not found:
        raise DefinitionError(f'schedule "{like}" has no time from {start} to {end}')
    if len(found) > MAX_TIMES:
        raise DefinitionError(f"a backfill has at most {MAX_TIMES:,} times; choose a shorter range")
    return [time.astimezone(zone_of(zone)) for time in found], given


def _check_parameters(task: Task, given: Mapping[str, object], first: datetime) -> None:
    if BUSINESS_TIME in given:
        raise DefinitionError(f"a backfill sets {BUSINESS_TIME} itself")
    try:
        check_only_built_ins(texts_in(dict(given)))
    except ValueError as error:
        raise DefinitionError(f"parameters: {error}") from None
    values = Values(built_ins(first, task.spec.name, str(uuid.uuid4())))
    RunRequest(task, {}, substituted(dict(given), values)).new_record(Status.QUEUING)


def _find(read: Reading, prefix: str) -> StoredBackfill:
    found = (
        backfills.starting_with(read.store, read.rights.scope, prefix.lower()) if prefix.isprintable() else []
    )
    if not found:
        raise NotFound(f'no backfill "{prefix}"')
    if len(found) > 1:
        raise DefinitionError(f'the ids of several backfills start with "{prefix}"; give more of it')
    return found[0]


def _info(read: Reading, backfill: StoredBackfill) -> BackfillInfo:
    stored = resources.get(read.store, backfill.resource_id)
    shared = (
        "id",
        "status",
        "first_time",
        "last_time",
        "total",
        "parallel",
        "keep_going",
        "finished_at",
        "error",
    )
    return BackfillInfo(
        **{name: getattr(backfill, name) for name in shared},
        name=stored.name,
        runs=backfills.counts(read.store, backfill.id),
        started_by=backfill.actor_name,
        started_at=backfill.created_at,
        may_change="run" in read.rights.on(stored),
    )
