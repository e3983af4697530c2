"""Cron expressions: the five fields of Unix, and the six or seven of Quartz."""

import re
import unicodedata
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Annotated

from pydantic import AfterValidator
from pydantic_core import PydanticCustomError

from headwater.errors import quoted, suggestion
from headwater.spec.base import invalid
from headwater.spec.dates import FIRST_DAY, LAST_DAY
from headwater.spec.patterns import MONTHS, WEEKDAYS, ChosenDates, Combinations, MonthDay, Pattern, Weekday

_LONGEST = 1000
_SHORTHANDS = {
    "@yearly": "0 0 1 1 *",
    "@annually": "0 0 1 1 *",
    "@monthly": "0 0 1 * *",
    "@weekly": "0 0 * * 0",
    "@daily": "0 0 * * *",
    "@midnight": "0 0 * * *",
    "@hourly": "0 * * * *",
}
_RANGE = re.compile(r"(?:\*|(?P<first>\w+)(?:-(?P<last>\w+))?|(?=/))(?:/(?P<step>[0-9]+))?")


@dataclass(frozen=True)
class _Field:
    name: str
    low: int
    high: int
    cycle: int | None
    """After how many values it comes round."""
    names: tuple[str, ...] = ()
    hint: str = ""

    def error(self, cause: str) -> PydanticCustomError:
        return invalid(f"cron, {self.name}: {cause}")

    def number(self, text: str) -> int:
        for number, name in enumerate(self.names, self.low):
            if text.lower() in (name, name[:3]):
                return number
        if re.fullmatch("[0-9]+", text) and self.low <= int(text) <= self.high:
            return int(text)
        names = f" or {self.names[0][:3].upper()} to {self.names[-1][:3].upper()}" if self.names else ""
        raise self.error(f"expected {self.low} to {self.high}{names}, not {quoted(text)}{self.hint}")

    def numbers(self, item: str) -> list[int]:
        """Of a value or a range, either with a step."""
        if item == "?":
            raise self.error("? can only stand alone, for the day of the month or of the week")
        if not item:
            raise self.error("a comma needs a value on each side")
        if not (found := _RANGE.fullmatch(item)):
            raise self.error(f"{quoted(item)} is not a value, a range such as 1-5 or a step such as */2")
        first = self.number(found["first"]) if found["first"] else self.low
        is_open = found["step"] or not found["first"]
        last = self.number(found["last"]) if found["last"] else self.high if is_open else first
        step, widest = int(found["step"] or 1), self.cycle or self.high - self.low
        if not 1 <= step <= widest:
            hint = '; for a longer interval, use "every"' if step else ""
            raise self.error(f"the step of {quoted(item)} must be 1 to {widest}{hint}")
        if first <= last:
            return list(range(first, last + 1, step))
        if self.cycle is None:
            raise self.error(f"{quoted(item)} ends before it starts")
        return [self.low + (n - self.low) % self.cycle for n in range(first, last + self.cycle + 1, step)]

    def values(self, text: str) -> tuple[int, ...]:
        return tuple(sorted({number for item in text.split(",") for number in self.numbers(item)}))


_SECOND = _Field("second", 0, 59, 60)
_MINUTE = _Field("minute", 0, 59, 60)
_HOUR = _Field("hour", 0, 23, 24)
_DAY = _Field("day of the month", 1, 31, 31)
_MONTH = _Field("month", 1, 12, 12, MONTHS)
_YEAR = _Field("year", FIRST_DAY.year, LAST_DAY.year, None)
_UNIX_WEEKDAY = _Field("day of the week", 0, 7, 7, (WEEKDAYS[-1], *WEEKDAYS[:-1]))
_QUARTZ_WEEKDAY = replace(_UNIX_WEEKDAY, low=1, hint="; with six or seven fields, 1 is Sunday")


def _month_days(item: str) -> list[MonthDay]:
    if found := re.fullmatch(r"L(?:-([0-9]+))?(W)?", item):
        if int(found[1] or 0) > 30:
            raise _DAY.error(f"{quoted(item)} goes back more than 30 days from the last")
        return [MonthDay(-int(found[1] or 0), bool(found[2]))]
    if found := re.fullmatch(r"([0-9]+)W", item):
        return [MonthDay(_DAY.number(found[1]), nearest_weekday=True)]
    if item.endswith("W"):
        raise _DAY.error(f"W follows a single day, as in 15W or LW, not {quoted(item)}")
    return [MonthDay(number) for number in _DAY.numbers(item)]


def _weekdays(item: str, field: _Field) -> list[Weekday]:
    nth = None
    if item == "L":
        numbers = [field.number("SAT")]
    elif found := re.fullmatch(r"(\w+)L", item):
        numbers, nth = [field.number(found[1])], -1
    elif "#" in item:
        if not (found := re.fullmatch(r"(\w+)#([1-5])", item)):
            raise field.error(f"# stands between a single day and 1 to 5, as in FRI#3, not {quoted(item)}")
        numbers, nth = [field.number(found[1])], int(found[2])
    else:
        numbers = field.numbers(item)
    return [Weekday((number - field.low - 1) % 7, nth) for number in numbers]


def _fields(expression: str) -> list[str]:
    if len(expression) > _LONGEST:
        raise invalid(f"cron: an expression has at most {_LONGEST} characters")
    text = unicodedata.normalize("NFKC", expression).strip()
    if text.startswith("@"):
        if text.lower() not in _SHORTHANDS:
            raise invalid(f"cron: unknown shorthand {quoted(text)}.{suggestion(text, _SHORTHANDS)}")
        text = _SHORTHANDS[text.lower()]
    fields = text.upper().split()
    if not 5 <= len(fields) <= 7:
        raise invalid(
            "cron: expected 5 fields (minute, hour, day, month, weekday), or 6 with the second first, "
            f"or 7 with the year last; {quoted(expression)} has {len(fields)}"
        )
    return fields


@lru_cache(maxsize=32768)
def parse_cron(expression: str) -> Pattern:
    fields = _fields(expression)
    is_unix = len(fields) == 5
    second, minute, hour, day, month, weekday, year = ["0", *fields, "*"] if is_unix else [*fields, "*"][:7]
    seconds, minutes, hours = _SECOND.values(second), _MINUTE.values(minute), _HOUR.values(hour)
    week = _UNIX_WEEKDAY if is_unix else _QUARTZ_WEEKDAY
    day_items, weekday_items = ([] if text in ("*", "?") else text.split(",") for text in (day, weekday))
    dates = ChosenDates(
        month_days=frozenset(rule for item in day_items for rule in _month_days(item)),
        months=frozenset(() if month == "*" else _MONTH.values(month)),
        weekdays=frozenset(rule for item in weekday_items for rule in _weekdays(item, week)),
        years=frozenset(() if year == "*" else _YEAR.values(year)),
        # Vixie cron looks only at the first character, so with */2 a day must fit both fields.
        either=is_unix and day[0] not in "*?" and weekday[0] not in "*?",
    )
    if day == weekday == "?":
        raise week.error("? can stand for the day of the month or of the week, not both; write * for one")
    if day_items and weekday_items and not is_unix:
        raise week.error("six or seven fields take a day of the month or of the week; write ? for the other")
    if not dates.ever():
        field, text = (_DAY, day) if day_items else (week, weekday)
        months = " or ".join(MONTHS[number - 1].title() for number in sorted(dates.months)) or "any month"
        of_years = f" of {year}" if dates.years else ""
        raise field.error(f"this never fires, since there is no day {quoted(text)} in {months}{of_years}")
    return Pattern(dates, Combinations(hours, minutes, seconds))


def _cron(text: str) -> str:
    parse_cron(text)
    return text


Cron = Annotated[str, AfterValidator(_cron)]
