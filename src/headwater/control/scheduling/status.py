"""How schedules and event schedules stand: on or off, what comes next, and what each group waits for."""

from dataclasses import dataclass
from datetime import datetime
from typing import Annotated, Literal

from pydantic import Field
from sqlalchemy import Connection

from headwater.control.access.actors import Actor
from headwater.control.access.rights import Rights
from headwater.control.lifecycle.deployed import calendar_of, resource_in_force
from headwater.control.lifecycle.reading import Reading, Ref, ResourceInfo, reading
from headwater.control.lifecycle.tree import Tree
from headwater.control.paging import After, Limit, Page, Word, key_in, page_of
from headwater.control.runs.history import summaries
from headwater.control.runs.queueing import check_active
from headwater.control.runs.views import RunSummary
from headwater.control.scheduling import conditions, groups
from headwater.control.scheduling.arming import timed_parts
from headwater.control.scheduling.conditions import Standing
from headwater.control.scheduling.problems import Problem, problems_of
from headwater.control.workspace import Workspace
from headwater.errors import DefinitionError, Forbidden
from headwater.spec.base import Resource, distinct
from headwater.spec.event_schedules import EventSchedule, Group
from headwater.spec.kinds import TASK
from headwater.spec.times import Times
from headwater.store import group_events, resources, run_history, timers
from headwater.store.database import clock
from headwater.store.resources import StoredResource
from headwater.store.timers import WHOLE, Timer

Kind = Literal["schedule", "event_schedule"]
_KINDS = ["schedule", "event_schedule"]


@dataclass(frozen=True)
class ScheduleInfo:
    resource: ResourceInfo
    state: Literal["OPEN", "CLOSED", "ABNORMAL"]
    """Closed is not deployed, offline or disabled. Abnormal is on, and has a problem."""
    disabled: bool
    """By its own field, which only a new version changes."""
    tasks: list[str]
    times: dict[str, str | list[str]]
    """The fields of a time schedule that say when."""
    next_at: datetime | None
    problems: list[str]
    warnings: list[str]
    last_run: RunSummary | None


@dataclass(frozen=True)
class Upstream:
    task: str
    standing: Standing
    run_id: str | None
    """The last that the group has seen."""
    finished_at: datetime | None
    unused: int


@dataclass(frozen=True)
class GroupTask:
    name: str
    last_run: RunSummary | None


@dataclass(frozen=True)
class GroupInfo:
    name: str
    state: Literal["closed", "watched", "waiting", "ready"]
    """One that is ready waits only for its next set time."""
    tasks: list[GroupTask]
    after: list[str]
    wait_for: Literal["all", "any"]
    when: Literal["success", "finished"]
    fresh: str | None
    use_once: bool
    next_at: datetime | None
    upstream: list[Upstream]


@dataclass(frozen=True)
class ScheduleStatus(ScheduleInfo):
    groups: list[GroupInfo]
    """Of an event schedule."""


def list_schedules(
    workspace: Workspace,
    actor: Actor,
    kind: Kind | None = None,
    task: Annotated[Ref | None, Field(description="Only those that name this workflow.")] = None,
    search: Annotated[Word, Field(max_length=200)] = "",
    after: After = None,
    limit: Limit = 50,
) -> Page[ScheduleInfo]:
    """By name."""
    with reading(workspace, actor) as read:
        named = read.find(task, kind=TASK).name if task else None
        kinds, last = [kind] if kind else _KINDS, key_in(after, tuple[Word, Word])
        found = timers.schedules(read.store, read.rights.scope, kinds, named, search, last, limit + 1)
        now = clock(read.store)
        return page_of(found, limit, lambda one: (one.name, one.kind), lambda one: info_of(read, one, now))


def show_schedule(workspace: Workspace, actor: Actor, ref: Ref) -> ScheduleStatus:
    """A schedule or an event schedule as it is deployed; or its draft, if it never was."""
    with reading(workspace, actor) as read:
        named = [r for r in resources.named(read.store, _KINDS, ref) if read.rights.on(r)]
        if (stored := named[0] if len(named) == 1 else read.find(ref)).kind not in _KINDS:
            raise DefinitionError(f"{stored.ref} is no schedule")
        info = info_of(read, stored, now := clock(read.store))
        plan, is_open = resource_in_force(read.store, stored), info.state != "CLOSED"
        if not isinstance(plan, EventSchedule):
            return ScheduleStatus(**vars(info), groups=[])
        return ScheduleStatus(
            **vars(info), groups=[_group(read, stored, plan, g, is_open, now) for g in plan.groups]
        )


def info_of(read: Reading, stored: StoredResource, now: datetime) -> ScheduleInfo:
    resource, timer = resource_in_force(read.store, stored), timers.of(read.store, stored.id).get(WHOLE)
    problems = problems_with(read.store, read.tree, resource, timer, now)
    faults = [problem.message for problem in problems if problem.is_fault]
    coming = [_next(read, times, now) for times in timed_parts(resource).values()] if timer else []
    times = resource.model_dump(mode="json", include=set(Times.model_fields), exclude_unset=True)
    return ScheduleInfo(
        read.info(stored),
        "CLOSED" if timer is None else "ABNORMAL" if faults else "OPEN",
        getattr(resource, "disabled", False),
        [used.name for used in distinct(resource.references()) if used.kind == TASK],
        {name: value for name, value in times.items() if value},
        min(filter(None, coming), default=None),
        faults,
        [problem.message for problem in problems if not problem.is_fault],
        _last_run(read, trigger_id=stored.id),
    )


def problems_with(
    store: Connection, tree: Tree, resource: Resource, timer: Timer | None, now: datetime
) -> list[Problem]:
    """Those of its deployer too."""
    return [
        *(_of_deployer(store, tree, resource, timer) if timer else []),
        *problems_of(store, resource, now),
    ]


def _of_deployer(store: Connection, tree: Tree, resource: Resource, timer: Timer) -> list[Problem]:
    deployer = Actor(timer.actor_name, timer.actor_id)
    if deployer.is_local:
        return []
    try:
        check_active(store, deployer, "deployer")
    except Forbidden as error:
        return [Problem(f"{error}; take it offline and deploy it again")]
    rights = Rights(store, deployer, lambda: tree)
    started = [used for used in distinct(resource.references()) if used.kind == TASK and not used.only_reads]
    return [
        Problem(f'its deployer {deployer.name} has no grant to run workflow "{task.name}"')
        for task in filter(None, (resources.find(store, TASK, used.name) for used in started))
        if "run" not in rights.on(task)
    ]


def _next(read: Reading, times: Times | None, now: datetime) -> datetime | None:
    try:
        return next(times.after(now, calendar_of(read.store, times)), None) if times else None
    except DefinitionError:
        return None


def _last_run(
    read: Reading, resource_id: str | None = None, trigger_id: str | None = None
) -> RunSummary | None:
    seen = read.store, read.rights.scope, read.actor.name
    found = run_history.latest(
        *seen, resource_id=resource_id, trigger_id=trigger_id, status=None, after=None, limit=1
    )
    return summaries(read, found)[0] if found else None


def _group(
    read: Reading, stored: StoredResource, plan: EventSchedule, group: Group, is_open: bool, now: datetime
) -> GroupInfo:
    since, is_open = plan.fresh_since(group, now), is_open and not group.disabled
    seen = groups.seen_by(read.store, plan, group, group_events.of(read.store, stored.id, group.name))
    upstream = [
        Upstream(
            task,
            conditions.standing(group, events, since),
            events[-1].run_id if events else None,
            events[-1].finished_at if events else None,
            sum(not event.used for event in conditions.counting(group, events, since)),
        )
        for task, events in seen.items()
    ]
    is_ready = group.judge and (not group.after or conditions.starts(group, seen, since))
    ids = resources.ids_of(read.store, TASK, group.tasks)
    return GroupInfo(
        group.name,
        "closed" if not is_open else "ready" if is_ready else "waiting" if group.after else "watched",
        [GroupTask(name, _last_run(read, ids[name]) if name in ids else None) for name in group.tasks],
        *(group.after, group.wait_for, group.when, group.fresh, group.use_once),
        _next(read, plan.times_of(group), now) if is_open else None,
        upstream,
    )
