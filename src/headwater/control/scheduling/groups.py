"""Tells the groups of event schedules of each run that ends, and starts those that are ready."""

from datetime import datetime

from sqlalchemy import Connection

from headwater.control.access.actors import Actor
from headwater.control.lifecycle.deployed import resource_in_force
from headwater.control.runs.duties import apart
from headwater.control.scheduling import conditions
from headwater.control.scheduling.conditions import Standing
from headwater.control.scheduling.launching import MAX_LINE, Cause, Launcher
from headwater.spec.event_schedules import EventSchedule, Group
from headwater.spec.kinds import TASK
from headwater.store import group_events, resources, timers
from headwater.store.group_events import Event
from headwater.store.run_follow_ups import WholeRun
from headwater.store.timers import Timer

WORDS: dict[Standing, str] = {
    "ready": "is ready",
    "not_run": "has not run",
    "failed": "failed",
    "stale": "ran too long ago",
    "used": "has not run again",
}


def hear_of(store: Connection, run: WholeRun, now: datetime) -> None:
    record, launcher = run.record, Launcher(store)
    assert run.resource_id
    ended = record.finished_at or now
    event = Event(
        record.run_id, run.resource_id, record.status.has_succeeded, record.business_time or ended, ended
    )
    for name, timer in timers.of_plans_naming(store, run.resource_id):
        with apart(store, f"an event schedule could not be told of run {record.run_id[:8]}"):
            plan = resource_in_force(store, resources.get(store, timer.resource_id))
            assert isinstance(plan, EventSchedule)
            for group in plan.groups if ended >= timer.opened_at else ():
                if not group.disabled and name in plan.upstream_tasks(group):
                    group_events.add(store, timer.resource_id, group.name, event)
                    judge(launcher, timer, plan, group, now)


def judge_all(launcher: Launcher, timer: Timer, plan: EventSchedule, now: datetime) -> None:
    """A new version may be met by what the last one has seen."""
    for group in plan.groups:
        if group.after and not group.disabled:
            judge(launcher, timer, plan, group, now)


def judge(
    launcher: Launcher,
    timer: Timer,
    plan: EventSchedule,
    group: Group,
    now: datetime,
    due: datetime | None = None,
) -> None:
    """A group with set times starts only when one is `due`."""
    store, since = launcher.store, plan.fresh_since(group, due or now)
    events = group_events.of(store, timer.resource_id, group.name)
    seen = seen_by(store, plan, group, events)
    if not group.after:
        starts = [conditions.Start(due, [])] if due else []
    else:
        starts = conditions.starts(group, seen, since) if due or not group.judge else []
    for task in group.tasks:
        for start in starts:
            launcher.start(task, start.business_time, cause_of(timer))
        if due and not starts:
            standings = {name: conditions.standing(group, own, since) for name, own in seen.items()}
            lacking = ", ".join(f"{name} {WORDS[s]}" for name, s in standings.items() if s != "ready")
            launcher.skip(task, due, cause_of(timer), f'group "{group.name}" was not ready: {lacking}')
    used = {event.run_id for start in starts for event in start.used}
    kept = {own[-1].run_id for own in seen.values() if own}
    for own in seen.values():
        kept |= {event.run_id for event in conditions.counting(group, own, since)[-MAX_LINE:]} - used
    group_events.tidy(store, timer.resource_id, group.name, used & kept, {e.run_id for e in events} - kept)


def seen_by(
    store: Connection, plan: EventSchedule, group: Group, events: list[Event]
) -> dict[str, list[Event]]:
    ids = resources.ids_of(store, TASK, names := plan.upstream_tasks(group))
    return {name: [event for event in events if event.task_id == ids.get(name)] for name in names}


def cause_of(timer: Timer) -> Cause:
    return Cause("event", timer.resource_id, Actor(timer.actor_name, timer.actor_id))
