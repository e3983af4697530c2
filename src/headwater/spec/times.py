"""When something fires: once, at an interval, at chosen times, or by a cron expression."""

from collections.abc import Callable, Iterator
from datetime import UTC, datetime, time
from functools import lru_cache
from itertools import takewhile
from typing import Annotated, Literal, Self

from pydantic import BeforeValidator, Field, WithJsonSchema, model_validator

from headwater.errors import quoted
from headwater.spec.base import Model, Name, Reference, invalid
from headwater.spec.clock import Duration, TimeOfDay, Zone, duration_of, instant_of, time_of, zone_of
from headwater.spec.cron import Cron, parse_cron
from headwater.spec.dates import FIRST_DAY, LAST_DAY, Moment, moment_of
from headwater.spec.firings import DAY, SECOND, Search
from headwater.spec.patterns import (
    MONTHS,
    WEEKDAYS,
    ChosenDates,
    MonthDay,
    Pattern,
    SpacedDates,
    Weekday,
    second_of_day,
)
from headwater.spec.patterns import Days as Days

_ORIGIN = "2024-01-01"
"""What `every` counts from without a start: a Monday, and the first of a month."""
_RULES = ("once", "every", "at", "cron")
_DAYS = [*map(str, range(1, 32)), "last"]
_WEEKDAYS = [name[:3] for name in WEEKDAYS]
_MONTHS = [name[:3] for name in MONTHS]
_EARLIEST = datetime.combine(FIRST_DAY - DAY, time(), UTC)
_LATEST = datetime.combine(LAST_DAY + 2 * DAY, time(), UTC)


def _spelt(spellings: dict[str, str], expected: str) -> Callable[[object], str]:
    def read(value: object) -> str:
        if (found := spellings.get(str(value).strip().lower().lstrip("0"))) is None:
            raise invalid(f"expected {expected}, not {quoted(str(value))}")
        return found

    return read


_weekday = _spelt({s: name[:3] for name in WEEKDAYS for s in (name, name[:3])}, "a weekday from mon to sun")
_day = _spelt({day: day for day in _DAYS}, "a day of the month from 1 to 31, or last")
_month = _spelt(
    {s: name[:3] for n, name in enumerate(MONTHS, 1) for s in (name, name[:3], str(n))},
    "a month from jan to dec, or from 1 to 12",
)
_OneOrMore = BeforeValidator(lambda value: [value] if isinstance(value, str | int) else value)
WeekdayName = Annotated[Literal["mon", "tue", "wed", "thu", "fri", "sat", "sun"], BeforeValidator(_weekday)]
MonthName = Annotated[
    Literal["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"],
    BeforeValidator(_month),
]
DayOfMonth = Annotated[str, BeforeValidator(_day), WithJsonSchema({"type": "string", "enum": _DAYS})]


class Times(Model):
    """When something fires. It has exactly one of `once`, `every`, `at` and `cron`."""

    once: Moment | None = None
    """A date and a time, such as `2026-03-01 06:30`."""
    every: Duration | None = None
    """An interval, counted from `start`. Whole days and weeks keep their time of day."""
    at: Annotated[list[TimeOfDay], Field(max_length=1440), _OneOrMore] = Field(default_factory=list)
    """Times of day, such as `["06:30", "18:00:30"]`, on each day that fits all of `weekdays`, `days` and
    `months` that are given.
    """
    weekdays: Annotated[list[WeekdayName], _OneOrMore] = Field(default_factory=list)
    """With `at`: the days of the week."""
    days: Annotated[list[DayOfMonth], _OneOrMore] = Field(default_factory=list)
    """With `at`: the days of the month, 1 to 31 or `last`."""
    months: Annotated[list[MonthName], _OneOrMore] = Field(default_factory=list)
    """With `at`: the months, also as 1 to 12."""
    cron: Cron | None = None
    """Five fields, where 0 is Sunday, or Quartz's six or seven, where 1 is."""
    start: Moment | None = None
    """Nothing fires before it. A date alone means its midnight."""
    end: Moment | None = None
    """Nothing fires after it. A date alone includes that day."""
    timezone: Zone = "UTC"
    """Times without an offset, and all dates, are in it."""
    calendar: Name | None = None
    """Only the days of this calendar fire. A firing on another day is dropped, not moved."""

    @model_validator(mode="after")
    def _check_times(self) -> Self:
        given = [rule for rule in _RULES if getattr(self, rule)]
        if len(given) != 1:
            raise invalid(f"give exactly one of {', '.join(_RULES)}", *given[1:2])
        for field in ("weekdays", "days", "months"):
            if getattr(self, field) and not self.at:
                raise invalid(f'"{field}" goes with "at", not with "{given[0]}"', field)
        if self.at and not self._dates().ever():
            days, months = " or ".join(self.days), " or ".join(self.months)
            raise invalid(f"this never fires, since there is no day {days} in {months}", "days")
        if self.once and not isinstance(moment_of(self.once), datetime):
            raise invalid(f'"once" needs a time of day too, as in {self.once} 06:30', "once")
        first, last = self.span()
        if last < first:
            raise invalid('"end" is before "start"', "end")
        if self.once and not first <= _instant(self.once, self.timezone) <= last:
            raise invalid('this never fires, since "once" is not between "start" and "end"', "once")
        return self

    def after(self, moment: datetime, days: Days | None = None) -> Iterator[datetime]:
        """The firings later than an aware `moment`, ascending and in UTC. `days` are those of `calendar`."""
        first, last = self.span()
        if moment >= last:
            return iter(())
        earliest = first if moment < first else moment.astimezone(UTC).replace(microsecond=0) + SECOND
        return self.between(earliest, last, days)

    def between(self, first: datetime, last: datetime, days: Days | None = None) -> Iterator[datetime]:
        """The same from one whole second to another, in place of `start` and `end`."""
        last_day = min(LAST_DAY, last.date() + DAY, (days is not None and days.last_day) or LAST_DAY)
        search = Search(zone_of(self.timezone), first, last_day, days)
        return takewhile(lambda firing: firing <= last, self._firings(search))

    def references(self, *path: str | int) -> list[Reference]:
        if self.calendar is None:
            return []
        return [Reference("calendar", self.calendar, (*path, "calendar"), only_reads=True)]

    def _firings(self, search: Search) -> Iterator[datetime]:
        if self.once:
            return search.single(_instant(self.once, self.timezone))
        if self.every:
            step, origin = _interval(self.every), self.start or _ORIGIN
            if step % DAY:
                return search.intervals(_instant(origin, self.timezone), step)
            wall = _wall(origin, self.timezone)
            return search.fixed_times(Pattern(SpacedDates(wall.date(), step.days), (second_of_day(wall),)))
        pattern = parse_cron(self.cron) if self.cron else Pattern(self._dates(), _seconds(tuple(self.at)))
        return search.shown_times(pattern) if pattern.covers_every_hour else search.fixed_times(pattern)

    def _dates(self) -> ChosenDates:
        return _dates(tuple(self.days), tuple(self.weekdays), tuple(self.months))

    def span(self) -> tuple[datetime, datetime]:
        first = _instant(self.start, self.timezone) if self.start else _EARLIEST
        return first, _last_instant(self.end, self.timezone) if self.end else _LATEST


_interval = lru_cache(maxsize=1024)(duration_of)


@lru_cache(maxsize=16384)
def _seconds(times: tuple[str, ...]) -> tuple[int, ...]:
    return tuple(sorted({second_of_day(time_of(text)) for text in times}))


@lru_cache(maxsize=16384)
def _dates(days: tuple[str, ...], weekdays: tuple[str, ...], months: tuple[str, ...]) -> ChosenDates:
    return ChosenDates(
        frozenset(MonthDay(0 if day == "last" else int(day)) for day in days),
        frozenset(Weekday(_WEEKDAYS.index(name)) for name in weekdays),
        frozenset(_MONTHS.index(name) + 1 for name in months),
    )


@lru_cache(maxsize=16384)
def _wall(text: str, timezone: str) -> datetime:
    moment = moment_of(text)
    if not isinstance(moment, datetime):
        return datetime.combine(moment, time())
    return moment.astimezone(zone_of(timezone)).replace(tzinfo=None) if moment.tzinfo else moment


@lru_cache(maxsize=16384)
def _instant(text: str, timezone: str) -> datetime:
    moment = moment_of(text)
    if isinstance(moment, datetime) and moment.tzinfo:
        return moment.astimezone(UTC)
    return instant_of(_wall(text, timezone), zone_of(timezone))


@lru_cache(maxsize=16384)
def _last_instant(text: str, timezone: str) -> datetime:
    if isinstance(moment_of(text), datetime):
        return _instant(text, timezone)
    return instant_of(_wall(text, timezone) + DAY, zone_of(timezone)) - SECOND
