"""Kinds of field that tell time: zones, durations and times of day."""

import re
from datetime import UTC, datetime, time, timedelta, tzinfo
from decimal import Decimal
from typing import Annotated
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError, available_timezones

from pydantic import AfterValidator, ValidationInfo

from headwater.errors import suggestion
from headwater.spec.base import invalid

_PART = re.compile(r"([0-9]{1,9})\s*((?:sec(?:ond)?|min(?:ute)?|hour|day|week)s?|[smhdw])\s*", re.IGNORECASE)
_FRACTION = re.compile(r"([0-9]{1,12}(?:\.[0-9]+)?)\s*([smhd]|(?:sec(?:ond)?|min(?:ute)?|hour|day)s?)?")
_SECONDS = {"s": 1, "m": 60, "h": 3600, "d": 86400, "w": 604800}
_LONGEST = timedelta(days=3660)


def zone_of(name: str) -> tzinfo:
    return UTC if name == "UTC" else ZoneInfo(name)


def duration_of(text: str, field: str | None = None) -> timedelta:
    """Such as `90s`, `1h 30m` or `2 days`."""
    parts = _PART.findall(text) if len(text) < 100 and not _PART.sub("", text).strip() else []
    seconds = sum(int(number) * _SECONDS[unit[0].lower()] for number, unit in parts)
    # Elsewhere, 1M is a month.
    if not parts or any(unit == "M" for _, unit in parts) or seconds > _LONGEST.total_seconds():
        expected = "expected a duration of at most ten years, such as 90s, 15m, 1h 30m, 2d or 1w"
        raise invalid(f"{field}: {expected}" if field else expected)
    return timedelta(seconds=seconds)


def amount_of(text: str) -> Decimal | timedelta | None:
    """A plain number, or a duration, which may also be a fraction such as `1.5h`. None if it is neither."""
    if found := _FRACTION.fullmatch(text.strip()):
        if not found[2]:
            return Decimal(found[1])
        seconds = float(found[1]) * _SECONDS[found[2][0]]
        return timedelta(seconds=seconds) if seconds <= 1e10 else None
    try:
        return duration_of(text)
    except ValueError:
        return None


def time_of(text: str) -> time:
    found = re.fullmatch(r"([01]?[0-9]|2[0-3])[:：]([0-5][0-9])(?:[:：]([0-5][0-9]))?", text.strip())
    if not found:
        raise invalid("expected a time of day from 00:00 to 23:59:59, such as 06:30")
    return time(int(found[1]), int(found[2]), int(found[3] or 0))


def instant_of(wall: datetime, zone: tzinfo) -> datetime:
    """In UTC. A time that comes twice is the first of the two; one that is left out, the end of the gap."""
    first, second = (wall.replace(tzinfo=zone, fold=fold).astimezone(UTC) for fold in (0, 1))
    if first <= second:
        return first
    before, after = second, first
    while after - before > timedelta(seconds=1):
        middle = before + timedelta(seconds=(after - before).total_seconds() // 2)
        if middle.astimezone(zone).replace(tzinfo=None) > wall:
            after = middle
        else:
            before = middle
    return after


def checked_zone(name: str) -> str:
    try:
        zone_of(name)
    except (ZoneInfoNotFoundError, ValueError, OSError):
        raise invalid(f'unknown time zone "{name}".{suggestion(name, available_timezones())}') from None
    return name


def _duration(text: str, info: ValidationInfo) -> str:
    duration_of(text, info.field_name)
    return text


def _lasting(text: str, info: ValidationInfo) -> str:
    if not duration_of(text, info.field_name):
        raise invalid(f"{info.field_name}: expected a duration of at least 1s")
    return text


def _time(text: str) -> str:
    time_of(text)
    return text


Zone = Annotated[str, AfterValidator(checked_zone)]
Delay = Annotated[str, AfterValidator(_duration)]
"""A duration that may be zero."""
Duration = Annotated[str, AfterValidator(_lasting)]
TimeOfDay = Annotated[str, AfterValidator(_time)]
