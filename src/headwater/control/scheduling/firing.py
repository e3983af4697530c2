"""Fires the timers that are due. One moves on in the transaction that queues its runs, so it fires once."""

import time
from collections import deque
from dataclasses import replace
from datetime import UTC, date, datetime, timedelta
from itertools import islice, takewhile

from sqlalchemy import Connection

from headwater.control.access.actors import Actor
from headwater.control.alerts import raising
from headwater.control.lifecycle.deployed import calendar_of, resource_in_force
from headwater.control.runs.duties import apart
from headwater.control.scheduling import groups
from headwater.control.scheduling.launching import MAX_LINE, Cause, Launcher
from headwater.control.scheduling.problems import first_problem, running_out
from headwater.errors import DefinitionError
from headwater.spec.calendars import Calendar
from headwater.spec.clock import zone_of
from headwater.spec.event_schedules import EventSchedule
from headwater.spec.schedules import Schedule
from headwater.spec.times import Days, Times
from headwater.store import resources, timers
from headwater.store.timers import WHOLE, Timer

LATE = timedelta(seconds=60)
"""Up to this, a time is late and runs. After it, it is missed."""
_SECOND = timedelta(seconds=1)
_HELD = timedelta(seconds=10)
_MOST_AT_ONCE = 250
_TURN_SECONDS = 1


def fire_due(store: Connection, now: datetime) -> int:
    """Gives how many timers it has dealt with. It may leave some, so that the lock is held briefly."""
    launcher, moved, deadline = Launcher(store), [], time.monotonic() + _TURN_SECONDS
    for timer in timers.due(store, now, _MOST_AT_ONCE):
        with apart(store, "a schedule could not be fired") as faults:
            moved.append(_look(launcher, timer, now))
        for fault in faults:
            moved.append(replace(timer, look_at=now + LATE, problem=f"it could not be fired: {fault}"))
        if time.monotonic() > deadline:
            break
    timers.advance(store, moved)
    return len(moved)


def _look(launcher: Launcher, timer: Timer, now: datetime) -> Timer:
    store = launcher.store
    resource = resource_in_force(store, resources.get(store, timer.resource_id))
    # A change of what it names asks for a look, so a plain firing needs none.
    if timer.part == WHOLE and (timer.look_at != timer.next_at or timer.problem):
        timer = replace(timer, problem=first_problem(store, resource, now))
    if isinstance(resource, Calendar):
        return _warn(store, timer, resource, now)
    if timer.next_at is None or timer.next_at > now:
        if isinstance(resource, EventSchedule) and timer.part == WHOLE:
            groups.judge_all(launcher, timer, resource, now)
        return replace(timer, look_at=timer.next_at)
    if isinstance(resource, Schedule):
        return _fire(launcher, timer, timer.next_at, resource, now)
    assert isinstance(resource, EventSchedule)
    return _judge(launcher, replace(timer, problem=None), timer.next_at, resource, now)


def _fire(launcher: Launcher, timer: Timer, first: datetime, schedule: Schedule, now: datetime) -> Timer:
    cause = Cause("schedule", timer.resource_id, Actor(timer.actor_name, timer.actor_id), schedule.parameters)
    try:
        days = calendar_of(launcher.store, schedule)
    except DefinitionError as error:
        for task in schedule.tasks:
            launcher.skip(task, _last(schedule, None, first, now, 1)[0], cause, error.message)
        return _moved(timer, schedule, now)
    due = list(islice(takewhile(lambda at: at <= now, schedule.after(first - _SECOND, days)), MAX_LINE + 1))
    if schedule.missed == "all":
        # What finds no room in the queue stays due.
        room = min(map(launcher.room, schedule.tasks))
        due, left = due[:room], due[room:]
    else:
        due, left = _without_missed(launcher, schedule, days, due, cause, now), []
    for business_time in due:
        for task in schedule.tasks:
            launcher.start(task, business_time, cause)
    return replace(timer, next_at=left[0], look_at=now + _HELD) if left else _moved(timer, schedule, now)


def _without_missed(
    launcher: Launcher,
    schedule: Schedule,
    days: Days | None,
    due: list[datetime],
    cause: Cause,
    now: datetime,
) -> list[datetime]:
    """All that are missed get one record."""
    if not due or due[0] >= now - LATE:
        return due
    is_counted = len(due) <= MAX_LINE
    *before, latest = due if is_counted else [due[0], *_last(schedule, days, due[0], now, 2)]
    is_run = schedule.missed == "latest" or latest >= now - LATE
    if missed := before if is_run else [*before, latest]:
        first, last = (at.astimezone(zone_of(schedule.timezone)) for at in (missed[0], missed[-1]))
        count = f"{len(missed):,}" if is_counted else f"{MAX_LINE:,} or more"
        what = f"the time {first}" if len(missed) == 1 else f"{count} times from {first} to {last}"
        for task in schedule.tasks:
            launcher.skip(
                task, missed[-1], cause, f"{what} passed while no scheduler ran (missed: {schedule.missed})"
            )
    return [latest] if is_run else []


def _last(times: Times, days: Days | None, first: datetime, now: datetime, count: int) -> list[datetime]:
    """The last firings from `first` to now, looked for ever further back."""
    span = _SECOND
    while True:
        since = max(now - span, first - _SECOND)
        found = deque(takewhile(lambda at: at <= now, times.after(since, days)), count)
        if len(found) == count or since < first:
            return list(found)
        span *= 2


def _moved(timer: Timer, times: Times, now: datetime) -> Timer:
    """Its calendar is left out, since that may change until then."""
    next_at = next(times.after(now), None)
    return replace(timer, next_at=next_at, look_at=next_at)


def _judge(launcher: Launcher, timer: Timer, first: datetime, plan: EventSchedule, now: datetime) -> Timer:
    """Of several times that are due, only the last."""
    group = next(group for group in plan.groups if group.name == timer.part)
    times = plan.times_of(group)
    assert times
    try:
        due = _last(times, calendar_of(launcher.store, times), first, now, 1)
    except DefinitionError as error:
        due = []
        for task in group.tasks:
            launcher.skip(task, first, groups.cause_of(timer), error.message)
    if due:
        groups.judge(launcher, timer, plan, group, now, due=due[0])
    return _moved(timer, times, now)


def _warn(store: Connection, timer: Timer, calendar: Calendar, now: datetime) -> Timer:
    """When its last days begin, weekly from then on, and once it has run out."""
    if (last_day := calendar.last_day) is None:
        return replace(timer, look_at=None, problem=None)
    over = _midnight(last_day) + timedelta(days=1)
    if ending := running_out(calendar, now.date()):
        raising.report_calendar(store, timer.resource_id, calendar, ending.message, now)
        look_at = None if ending.is_fault else min(_midnight(now.date()) + timedelta(weeks=1), over)
    else:
        look_at = over - timedelta(days=calendar.warn_days + 1)
    timers.look_again(store, "calendar", calendar.name, now)
    return replace(timer, look_at=look_at, problem=ending.message if ending else None)


def _midnight(day: date) -> datetime:
    return datetime(day.year, day.month, day.day, tzinfo=UTC)
