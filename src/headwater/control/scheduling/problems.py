"""What would keep a schedule or an event schedule from starting its tasks."""

from collections.abc import Iterator, Mapping
from datetime import date, datetime
from typing import NamedTuple

from sqlalchemy import Connection

from headwater.control.lifecycle.deployed import calendar_of, resource_in_force, why_not_in_force
from headwater.errors import DefinitionError
from headwater.spec.base import Resource
from headwater.spec.calendars import Calendar
from headwater.spec.clock import zone_of
from headwater.spec.event_schedules import EventSchedule
from headwater.spec.kinds import TASK
from headwater.spec.parameters import Parameter, substituted
from headwater.spec.schedules import Schedule
from headwater.spec.tasks import Runnable
from headwater.spec.times import Times
from headwater.spec.values import SAMPLE_BUILT_INS, Values
from headwater.store import resources


class Problem(NamedTuple):
    message: str
    is_fault: bool = True
    """Otherwise it is a warning of one to come."""


def first_problem(store: Connection, resource: Resource, now: datetime) -> str | None:
    found = problems_of(store, resource, now)
    return found[0].message if found else None


def problems_of(store: Connection, resource: Resource, now: datetime) -> list[Problem]:
    """Faults first."""
    found: list[Problem] = []
    if isinstance(resource, Schedule):
        found += _of_tasks(store, resource.tasks, resource.parameters)
        found += _of_times(store, resource, now)
    elif isinstance(resource, EventSchedule):
        for group in (group for group in resource.groups if not group.disabled):
            own = list(_of_tasks(store, group.tasks, {} if group.after or group.judge else None))
            own += _of_times(store, times, now) if (times := resource.times_of(group)) else []
            found += [p._replace(message=f'group "{group.name}": {p.message}') for p in own]
    elif isinstance(resource, Calendar):
        found += filter(None, [running_out(resource, now.date())])
    return sorted(found, key=lambda problem: not problem.is_fault)


def running_out(calendar: Calendar, today: date) -> Problem | None:
    if (last := calendar.last_day) is None or (last - today).days > calendar.warn_days:
        return None
    return Problem(
        f'calendar "{calendar.name}" {"ran" if last < today else "runs"} out on {last}', last < today
    )


def parameters_taken(workflow: Runnable) -> set[str]:
    return {*workflow.parameters, *(used.name for used in workflow.needs() if used.kind == "parameter")}


def _of_times(store: Connection, times: Times, now: datetime) -> Iterator[Problem]:
    if next(times.after(now), None) is None:
        yield Problem("all of its times have passed", is_fault=False)
        return
    if times.calendar is None:
        return
    try:
        calendar = calendar_of(store, times)
    except DefinitionError as error:
        yield Problem(error.message)
        return
    assert calendar
    ending = running_out(calendar, now.astimezone(zone_of(times.timezone)).date())
    if not (ending and ending.is_fault) and next(times.after(now, calendar), None) is None:
        yield Problem(f'none of its times to come is on a day of calendar "{calendar.name}"')
    if ending:
        yield ending


def _of_tasks(store: Connection, names: list[str], given: Mapping[str, object] | None) -> Iterator[Problem]:
    """With no `given`, they are only watched."""
    unused = set(given or ())
    for name in names:
        stored = resources.find(store, TASK, name)
        cause = why_not_in_force(stored, TASK, name)
        workflow = resource_in_force(store, stored) if stored and not cause else None
        if cause := workflow.why_not_queued() if isinstance(workflow, Runnable) else cause:
            unused = set()
            yield Problem(cause)
        elif given is not None and isinstance(workflow, Runnable):
            unused -= parameters_taken(workflow) if unused else set()
            for key, parameter in workflow.parameters.items():
                if cause := _unfit(store, key, parameter, given):
                    yield Problem(f'parameter "{key}" of {workflow.kind} "{name}"{cause}')
    for key in sorted(unused):
        yield Problem(f'none of its tasks has a parameter "{key}"')


def _unfit(store: Connection, name: str, parameter: Parameter, given: Mapping[str, object]) -> str | None:
    if name in given:
        try:
            parameter.value_of(substituted(given[name], Values(SAMPLE_BUILT_INS)))
        except ValueError as error:
            return f": {error}"
    elif parameter.required or (
        parameter.required is None
        and parameter.default is None
        and not resources.find(store, "parameter", name)
    ):
        return " needs a value"
    return None
