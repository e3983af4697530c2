"""Finds workflows that would call or start each other for ever."""

from collections.abc import Callable, Iterable
from functools import cache

from sqlalchemy import Connection

from headwater.control.lifecycle.deployed import resource_in_force
from headwater.errors import FieldPath
from headwater.spec.base import Resource
from headwater.spec.event_schedules import EventSchedule
from headwater.spec.kinds import TASK
from headwater.store import resources


def cycle_through(start: str, first: str, called_by: Callable[[str], Iterable[str]]) -> list[str] | None:
    """The calls that lead from `start`, by way of `first`, back to `start`."""
    ways, waiting = {first: [start, first]}, [first]
    for name in waiting:
        if name == start:
            return ways[name]
        for called in called_by(name):
            if called not in ways:
                ways[called] = [*ways[name], called]
                waiting.append(called)
    return None


def faults_of_plan(store: Connection, plan: Resource) -> list[tuple[FieldPath, str]]:
    """Tasks that would start each other, by this event schedule with the others in force."""

    @cache
    def started_by(task: str) -> list[str]:
        others = [r for r in resources.naming(store, TASK, task, of_kind=plan.kind) if r.name != plan.name]
        plans = [resource_in_force(store, other) for other in others if other.in_force]
        found = [p.triggers() for p in plans if isinstance(p, EventSchedule) and not p.disabled]
        return [upstream for triggers in (own, *found) for upstream in triggers.get(task, [])]

    own = plan.triggers() if isinstance(plan, EventSchedule) and not plan.disabled else {}
    for task, upstream in own.items():
        for first in upstream:
            if cycle := cycle_through(task, first, started_by):
                way = " → ".join(reversed(cycle))
                return [(("groups",), f"with other event schedules, tasks would start each other: {way}")]
    return []
