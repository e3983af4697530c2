"""The next firings of a schedule, stored or not."""

from dataclasses import dataclass
from datetime import UTC, date, datetime
from itertools import islice
from typing import Annotated, Any

from pydantic import Field

from headwater.control.access.actors import Actor
from headwater.control.lifecycle.deployed import calendar_of
from headwater.control.lifecycle.reading import reading
from headwater.control.workspace import Workspace
from headwater.errors import DefinitionError, quoted
from headwater.spec.clock import instant_of, zone_of
from headwater.spec.dates import FIRST_DAY, LAST_DAY
from headwater.spec.definitions import validated
from headwater.spec.times import Days, Times
from headwater.store.versions import DRAFT

After = Annotated[
    str | None,
    Field(max_length=100, description="In ISO 8601; without an offset, in the times' zone. By default, now."),
]


@dataclass(frozen=True)
class Firings:
    firings: list[str]
    """In ISO 8601, with the zone's offset. Fewer than were asked for, if there are no more."""
    timezone: str
    calendar_last_day: date | None
    """When its calendar runs out, if it does."""


def next_firings(times: Times, after: str | None, count: int, days: Days | None = None) -> Firings:
    zone = zone_of(times.timezone)
    moment = datetime.now(UTC) if after is None else _moment(after)
    found = islice(times.after(moment if moment.tzinfo else instant_of(moment, zone), days), count)
    shown = [firing.astimezone(zone).isoformat() for firing in found]
    return Firings(shown, times.timezone, None if days is None else days.last_day)


def preview_schedule(
    workspace: Workspace,
    actor: Actor,
    times: Annotated[
        dict[str, Any] | None, Field(description="The fields of a schedule that say when.")
    ] = None,
    schedule: Annotated[str | None, Field(max_length=200, description="The name of a stored one.")] = None,
    after: After = None,
    count: Annotated[int, Field(ge=1, le=10_000)] = 10,
) -> Firings:
    """The next firings of some times, or of a schedule as it is deployed, or else of its draft.

    Given both, each field of `times` replaces the schedule's.
    """
    if times is None and schedule is None:
        raise DefinitionError("give times, or the name of a schedule")
    with reading(workspace, actor) as read:
        fields = {}
        if schedule is not None:
            stored = read.find(schedule, kind="schedule")
            document = read.document(stored, stored.deployed_version or DRAFT, as_deployed=False)
            fields = {name: value for name, value in document.items() if name in Times.model_fields}
        rule = validated(Times, fields | (times or {}))
        if rule.calendar:
            read.find(rule.calendar, kind="calendar")
        days = calendar_of(read.store, rule)
    return next_firings(rule, after, count, days)


def _moment(text: str) -> datetime:
    try:
        moment = datetime.fromisoformat(text.strip())
    except ValueError:
        raise DefinitionError(f"after: {quoted(text)} is not a time such as 2026-01-31T06:30+08:00") from None
    if not FIRST_DAY <= moment.date() <= LAST_DAY:
        raise DefinitionError(
            f"after: {quoted(text)} is not in the years {FIRST_DAY.year} to {LAST_DAY.year}"
        )
    return moment
