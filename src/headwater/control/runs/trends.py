"""How the runs have gone, and what needs attention."""

from dataclasses import dataclass
from datetime import UTC, datetime, time, timedelta
from itertools import pairwise
from typing import Annotated

from pydantic import Field

from headwater.control.access.actors import Actor
from headwater.control.lifecycle.reading import Reading, reading
from headwater.control.runs.history import summaries
from headwater.control.runs.views import RunSummary
from headwater.control.scheduling.status import info_of
from headwater.control.workspace import Workspace
from headwater.errors import DefinitionError
from headwater.spec.clock import checked_zone, instant_of, zone_of
from headwater.store import resources, run_history, timers
from headwater.store.database import clock
from headwater.store.records import Status
from headwater.store.run_history import Only

_MOST_SHOWN = 20


@dataclass(frozen=True)
class Period:
    start: datetime
    end: datetime
    runs: dict[Status, int]
    rows_written: int
    dirty_rows: int


@dataclass(frozen=True)
class Flagged:
    kind: str
    name: str
    problem: str


@dataclass(frozen=True)
class Coming:
    kind: str
    name: str
    tasks: list[str]
    at: datetime


@dataclass(frozen=True)
class Trends:
    periods: list[Period]
    """Oldest first: the last 24 hours, or else whole days."""
    failures: list[RunSummary]
    """The newest in that time that no retry has followed."""
    flagged: list[Flagged]
    """Schedules and calendars that have a problem, or soon will."""
    coming: list[Coming]


def show_trends(
    workspace: Workspace,
    actor: Actor,
    days: Annotated[int, Field(ge=1, le=92)] = 1,
    timezone: Annotated[str, Field(max_length=100, description="In which days begin.")] = "UTC",
) -> Trends:
    """Of what you may view."""
    try:
        zone = zone_of(checked_zone(timezone))
    except ValueError as error:
        raise DefinitionError(str(error)) from None
    with reading(workspace, actor) as read:
        now = clock(read.store)
        local, seen = now.astimezone(zone), (read.store, read.rights.scope, actor.name)
        if days == 1:
            hour = local.replace(minute=0, second=0, microsecond=0).astimezone(UTC)
            edges = [hour + timedelta(hours=n) for n in range(-23, 2)]
        else:
            midnight = datetime.combine(local.date(), time())
            edges = [instant_of(midnight + timedelta(days=n), zone) for n in range(1 - days, 2)]
        periods = [
            Period(
                start,
                end,
                run_history.counts_since(*seen, start, end),
                *run_history.rows_between(*seen, start, end),
            )
            for start, end in pairwise(edges)
        ]
        only = Only(since=edges[0], unresolved=True)
        failures = run_history.latest(
            *seen, resource_id=None, status=None, after=None, limit=_MOST_SHOWN, only=only
        )
        return Trends(periods, summaries(read, failures), _flagged(read), _coming(read, now))


def _flagged(read: Reading) -> list[Flagged]:
    found = timers.with_problems(read.store, read.rights.scope, _MOST_SHOWN)
    owners = [resources.get(read.store, timer.resource_id) for timer in found]
    return [
        Flagged(one.kind, one.name, timer.problem or "") for one, timer in zip(owners, found, strict=True)
    ]


def _coming(read: Reading, now: datetime) -> list[Coming]:
    ids = dict.fromkeys(timer.resource_id for timer in timers.upcoming(read.store, read.rights.scope, 10))
    infos = [info_of(read, resources.get(read.store, one), now) for one in ids]
    found = [Coming(i.resource.kind, i.resource.name, i.tasks, i.next_at) for i in infos if i.next_at]
    return sorted(found, key=lambda coming: coming.at)
