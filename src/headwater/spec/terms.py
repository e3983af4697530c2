"""What stands between `${` and `}`: a name, perhaps a column of it, and what is done to a date."""

import calendar
import re
from collections.abc import Callable
from dataclasses import dataclass
from datetime import date, datetime, time, timedelta
from functools import lru_cache, partial

from headwater.errors import quoted

Change = Callable[[date], date | str]

_HEAD = re.compile(r'(?P<name>[^\s.|+-]+)(?:\.(?:"(?P<quoted>[^"]+)"|(?P<column>[^\s.|+-]+)))?')
_SHIFT = re.compile(r"\s*([+-])\s*([0-9]{1,9})\s*([a-z]+)\s*")
_BOUND = re.compile(r"(start|end) of (day|week|month|quarter|year)")
_MONTHS = {"month": 1, "quarter": 3, "year": 12}
_SECONDS = {"second": 1, "minute": 60, "hour": 3600, "day": 86_400, "week": 604_800}
_SHORT = {"s": "second", "min": "minute", "h": "hour", "d": "day", "w": "week", "y": "year"}
_PARTS = {"yyyy": "year", "yy": "year", "MM": "month", "M": "month", "dd": "day", "d": "day"}
_PARTS |= {"HH": "hour", "H": "hour", "mm": "minute", "ss": "second"}
_LETTERS = re.compile(r"'([^']*)'|([A-Za-z])\2*")


@dataclass(frozen=True)
class Term:
    name: str
    column: str | None
    changes: tuple[Change, ...]

    def changed(self, value: object) -> object:
        """Raises a ValueError that says why it cannot be."""
        for change in self.changes:
            if value is None:
                break
            try:
                value = change(_as_date(value))
            except OverflowError:
                raise ValueError("the date is outside the years 1 to 9999") from None
        return value


@lru_cache(maxsize=1024)
def parse_term(text: str) -> Term:
    """Raises a ValueError that says what is wrong."""
    head = _HEAD.match(text)
    if text.startswith("env:"):
        raise ValueError("it is filled in by headwater apply, never by the server; give the value")
    if not head or not head["name"].isidentifier():
        raise ValueError("a parameter's name has letters, digits and _; for the text itself, write $${…}")
    first, *others = (part.strip() for part in text[head.end() :].split("|"))
    changes = _shifts(first)
    for number, part in enumerate(others, 1):
        if part == "date":
            changes.append(lambda value: date(value.year, value.month, value.day))
        elif bound := _BOUND.fullmatch(" ".join(part.split())):
            changes.append(partial(_start if bound[1] == "start" else _end, bound[2]))
        elif part.startswith(("+", "-")):
            changes += _shifts(part)
        else:
            _format(part, date.min)
            if number < len(others):
                raise ValueError("a format gives text, so it comes last")
            changes.append(partial(_format, part))
    return Term(head["name"], head["quoted"] or head["column"], tuple(changes))


def _as_date(value: object) -> date:
    """SQLite and files give their dates as text."""
    if isinstance(value, date):
        return value
    if isinstance(value, str) and re.match(r"[0-9]{4}-[0-9]{2}-[0-9]{2}", value):
        try:
            return datetime.fromisoformat(value) if len(value) > 10 else date.fromisoformat(value)
        except ValueError:
            pass
    raise ValueError(f"{'a list' if isinstance(value, list) else quoted(str(value))} is not a date")


def _shifts(text: str) -> list[Change]:
    if _SHIFT.sub("", text):
        raise ValueError(f"expected a shift such as - 1 day, or a |, in place of {quoted(text)}")
    shifts: list[Change] = []
    for sign, count, word in _SHIFT.findall(text):
        unit = _SHORT.get(word, word.removesuffix("s"))
        if unit not in _MONTHS | _SECONDS:
            raise ValueError(f'"{word}" is no unit; choose from {", ".join([*_SECONDS, *_MONTHS])}')
        shifts.append(partial(_shift, int(sign + count), unit))
    return shifts


def _shift(count: int, unit: str, value: date) -> date:
    if unit in _SECONDS:
        start = _with_time(value) if _SECONDS[unit] < _SECONDS["day"] else value
        return start + timedelta(seconds=count * _SECONDS[unit])
    year, month = divmod(value.year * 12 + value.month - 1 + count * _MONTHS[unit], 12)
    if not 1 <= year <= 9999:
        raise OverflowError
    return value.replace(year, month + 1, min(value.day, calendar.monthrange(year, month + 1)[1]))


def _with_time(value: date) -> datetime:
    return value if isinstance(value, datetime) else datetime.combine(value, time())


def _start(unit: str, value: date) -> date:
    if isinstance(value, datetime):
        value = value.replace(hour=0, minute=0, second=0, microsecond=0)
    if unit in _MONTHS:
        return value.replace(month=value.month - (value.month - 1) % _MONTHS[unit], day=1)
    return value - timedelta(days=value.weekday() if unit == "week" else 0)


def _end(unit: str, value: date) -> date:
    last = timedelta(seconds=1) if isinstance(value, datetime) else timedelta(days=1)
    return _shift(1, unit, _start(unit, value)) - last


def _format(pattern: str, value: date) -> str:
    def spelt(match: re.Match[str]) -> str:
        if match[1] is not None:
            return match[1]
        if (letters := match[0]) not in _PARTS:
            raise ValueError(
                f"{quoted(pattern)} is not date, start of month, a shift, or a format made of "
                f"{' '.join(_PARTS)}; put other letters in single quotes"
            )
        number = getattr(_with_time(value), _PARTS[letters])
        return f"{number % 100 if letters == 'yy' else number:0{len(letters)}}"

    if not pattern:
        raise ValueError("nothing follows the |")
    return _LETTERS.sub(spelt, pattern)
