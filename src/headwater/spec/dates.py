"""Kinds of field that hold a date, alone or with a time of day."""

import re
from datetime import date, datetime
from typing import Annotated

from pydantic import AfterValidator, BeforeValidator

from headwater.errors import quoted
from headwater.spec.base import invalid

FIRST_DAY = date(1970, 1, 1)
LAST_DAY = date(2199, 12, 31)
"""Quartz's years end here, and so does every search for a firing."""

_DATE = re.compile(r"([0-9]{4})-([0-9]{1,2})-([0-9]{1,2})")
_TIME = re.compile(r"[T ]([0-9]{1,2}:[0-9]{2}(?::[0-9]{2})?)(?:\.0{1,9})? ?(Z|[+-][0-9]{2}(?::?[0-9]{2})?)?")


def date_of(text: str) -> date:
    found = _DATE.fullmatch(text.strip())
    if not found:
        raise invalid(f"{quoted(text)} is not a date such as 2026-01-31")
    try:
        day = date(*map(int, found.groups()))
    except ValueError:
        raise invalid(f"there is no such day as {quoted(text)}") from None
    if not FIRST_DAY <= day <= LAST_DAY:
        raise invalid(f"{quoted(text)} is not in the years {FIRST_DAY.year} to {LAST_DAY.year}")
    return day


def moment_of(text: str) -> date | datetime:
    """A date alone, or with a time, which is naive unless the text has an offset."""
    text = text.strip()
    if day := _DATE.match(text):
        if day.end() == len(text):
            return date_of(text)
        if clock := _TIME.fullmatch(text, day.end()):
            digits = clock[1].zfill(5 if clock[1].count(":") == 1 else 8)
            written = f"{date_of(day[0])}T{digits}{clock[2] or ''}"
            try:
                return datetime.fromisoformat(written)
            except ValueError:
                raise invalid(f"there is no such time as {quoted(text)}") from None
    raise invalid(f"{quoted(text)} is not a date and time such as 2026-01-31 06:30")


def _day(value: object) -> date:
    return date_of(str(value))


def _moment(text: str) -> str:
    moment_of(text)
    return text


Day = Annotated[date, BeforeValidator(_day)]
Moment = Annotated[str, AfterValidator(_moment)]
"""A date, or a date and a time."""
