"""Sets of times on a wall clock, which know nothing of zones."""

from bisect import bisect_left
from calendar import monthrange
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import date, datetime, time, timedelta
from functools import lru_cache
from typing import Protocol

WEEKDAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
MONTHS = (
    "january", "february", "march", "april", "may", "june",
    "july", "august", "september", "october", "november", "december",
)  # fmt: skip
_EVERY_KIND_OF_YEAR = range(2000, 2028)


@dataclass(frozen=True)
class MonthDay:
    """A day of the month. 0 is the last, and -1 the one before it."""

    number: int
    nearest_weekday: bool = False

    def days(self, first_weekday: int, length: int) -> list[int]:
        day = self.number if self.number > 0 else length + self.number
        if not 1 <= day <= length:
            return []
        weekday = (first_weekday + day - 1) % 7
        if not self.nearest_weekday or weekday < 5:
            return [day]
        friday, monday = day - (weekday - 4), day + (7 - weekday)
        return [monday if friday < 1 or (weekday == 6 and monday <= length) else friday]


@dataclass(frozen=True)
class Weekday:
    """A day of the week, where 0 is Monday: each one in the month, or only the nth, where -1 is the last."""

    number: int
    nth: int | None = None

    def days(self, first_weekday: int, length: int) -> list[int]:
        each = list(range(1 + (self.number - first_weekday) % 7, length + 1, 7))
        if self.nth is None:
            return each
        return each[-1:] if self.nth < 0 else each[self.nth - 1 : self.nth]


@lru_cache(maxsize=16384)
def _days_in(
    month_days: frozenset[MonthDay], weekdays: frozenset[Weekday], either: bool, shape: tuple[int, int]
) -> tuple[int, ...]:
    whole = range(1, shape[1] + 1)
    by_number = {day for rule in month_days for day in rule.days(*shape)} if month_days else set(whole)
    by_weekday = {day for rule in weekdays for day in rule.days(*shape)} if weekdays else set(whole)
    return tuple(sorted(by_number | by_weekday if either else by_number & by_weekday))


class Days(Protocol):
    """The local dates on which a schedule may fire."""

    def __contains__(self, day: date, /) -> bool: ...

    @property
    def last_day(self) -> date | None:
        """Nothing fires after it."""


class Dates(Protocol):
    def between(self, first: date, last: date) -> Iterator[date]:
        """Ascending, with both ends."""


@dataclass(frozen=True)
class ChosenDates:
    """A part that is empty leaves nothing out."""

    month_days: frozenset[MonthDay] = frozenset()
    weekdays: frozenset[Weekday] = frozenset()
    months: frozenset[int] = frozenset()
    years: frozenset[int] = frozenset()
    either: bool = False
    """A day needs to be among only one of `month_days` and `weekdays`."""

    def between(self, first: date, last: date) -> Iterator[date]:
        for year in range(first.year, last.year + 1):
            if self.years and year not in self.years:
                continue
            for month in range(first.month if year == first.year else 1, 13):
                if self.months and month not in self.months:
                    continue
                days = _days_in(self.month_days, self.weekdays, self.either, monthrange(year, month))
                passed = bisect_left(days, first.day) if (year, month) == (first.year, first.month) else 0
                for number in days[passed:]:
                    if (day := date(year, month, number)) > last:
                        return
                    yield day

    def ever(self) -> bool:
        years = self.years or _EVERY_KIND_OF_YEAR
        return any(self.between(date(min(years), 1, 1), date(max(years), 12, 31)))


@dataclass(frozen=True)
class SpacedDates:
    """Every so many days, before and after an origin."""

    origin: date
    step: int

    def between(self, first: date, last: date) -> Iterator[date]:
        start = first.toordinal() + (self.origin - first).days % self.step
        return map(date.fromordinal, range(start, last.toordinal() + 1, self.step))


@dataclass(frozen=True)
class Combinations:
    """Each hour with each minute and second, as ascending seconds of the day, without listing them all."""

    hours: tuple[int, ...]
    minutes: tuple[int, ...]
    seconds: tuple[int, ...]

    def __len__(self) -> int:
        return len(self.hours) * len(self.minutes) * len(self.seconds)

    def __getitem__(self, position: int) -> int:
        position, second = divmod(position, len(self.seconds))
        hour, minute = divmod(position, len(self.minutes))
        return self.hours[hour] * 3600 + self.minutes[minute] * 60 + self.seconds[second]


def second_of_day(clock: time | datetime) -> int:
    return clock.hour * 3600 + clock.minute * 60 + clock.second


@dataclass(frozen=True)
class Pattern:
    """The same times of day on each of some dates."""

    dates: Dates
    times: Combinations | tuple[int, ...]
    """Ascending seconds of the day."""

    @property
    def covers_every_hour(self) -> bool:
        return isinstance(self.times, Combinations) and len(self.times.hours) == 24

    def first_from(self, wall: datetime, last: date, allowed: Days | None) -> datetime | None:
        today = wall.date()
        for day in self.dates.between(today, last):
            position = bisect_left(self.times, second_of_day(wall)) if day == today else 0
            if position < len(self.times) and (allowed is None or day in allowed):
                return datetime(day.year, day.month, day.day) + timedelta(seconds=self.times[position])
        return None
