"""Reads one text as a value of a logical type, exactly or not at all.

This is the definition of what fits. The kernels in `parsing` are a faster way to the same answers,
and leave to this module whatever they cannot vouch for.
"""

import math
import re
import struct
from collections.abc import Callable
from datetime import date
from decimal import Context, Decimal, InvalidOperation
from typing import Any, NamedTuple

from headwater.sql.types import Kind, LogicalType

TRUE_WORDS = ("t", "true", "1", "y", "yes", "on")
FALSE_WORDS = ("f", "false", "0", "n", "no", "off")

_NUMBER = re.compile(r"[+-]?(\d+\.?\d*|\.\d+)(e[+-]?\d{1,6})?", re.ASCII | re.IGNORECASE)
_NOT_FINITE = re.compile(r"[+-]?(nan|inf|infinity)", re.IGNORECASE)
_CLOCK = r"(?P<hour>\d{1,2})(:(?P<minute>\d\d)(:(?P<second>\d\d)(\.(?P<fraction>\d{1,30}))?)?)?"
_OFFSET = r"(?P<sign>[+-])(?P<zh>[01]\d|2[0-3])(:?(?P<zm>[0-5]\d)(:(?P<zs>\d\d))?)?"
_MOMENT = re.compile(
    r"(?P<year>\d{4})(?P<mark>[-/.])(?P<month>\d{1,2})(?P=mark)(?P<day>\d{1,2})"
    rf"([ T]{_CLOCK}\s*(Z|UTC|{_OFFSET})?)?",
    re.ASCII,
)
_TIME = re.compile(_CLOCK, re.ASCII)
_RARE_DAY = r"(\d{5,7}-\d\d-\d\d|0000-\d\d-\d\d|\d{4}-00-\d\d|\d{4}-\d\d-00)"
_RARE_CLOCK = r"( \d\d:\d\d:\d\d(\.\d{1,6})?(\+00(:00)?)?)?"
_RARE_DATE = re.compile(rf"-?infinity|{_RARE_DAY}|\d{{4,7}}-\d\d-\d\d BC", re.ASCII)
_RARE_TIMESTAMP = re.compile(
    rf"-?infinity|{_RARE_DAY}{_RARE_CLOCK}|\d{{4,7}}-\d\d-\d\d{_RARE_CLOCK} BC", re.ASCII
)
_RARE_TIME = re.compile(
    r"(-\d{2,3}|2[4-9]|[3-9]\d|\d{3}):[0-5]\d:[0-5]\d(\.(?P<fraction>\d{1,6}))?", re.ASCII
)
_EPOCH = date(1970, 1, 1).toordinal()
_EXACT = Context(prec=200_000)


class Unfit(Exception):
    """Its message completes a sentence that starts with the value."""


class Rare(NamedTuple):
    """A value of the type that its carrier cannot hold."""

    text: str


def read_scalar(text: str, target: LogicalType, *, exact: bool) -> Any:
    """The value as `pyarrow.array` takes it, or `Rare`. `exact` forbids rounding to a float."""
    text = text.strip()
    if target.kind is Kind.FLOAT:
        return _float(text, target, exact=exact)
    return _READERS[target.kind](text, target)


def _number(text: str, expected: str) -> Decimal:
    if not _NUMBER.fullmatch(text):
        raise Unfit(f"is not {expected}")
    return Decimal(text)


def _boolean(text: str, _: LogicalType) -> bool:
    if text.lower() not in TRUE_WORDS + FALSE_WORDS:
        raise Unfit("is not true or false")
    return text.lower() in TRUE_WORDS


def _integer(text: str, target: LogicalType) -> int:
    if target.truthy and text.lower() in TRUE_WORDS + FALSE_WORDS:
        return int(text.lower() in TRUE_WORDS)
    number = _number(text, "an integer")
    least, most = target.bounds
    if not least <= number <= most:
        raise Unfit(f"is out of range for {target}")
    if number != int(number):
        raise Unfit(f"would lose its fraction in {target}")
    return int(number)


def _decimal(text: str, target: LogicalType) -> Decimal | str | Rare:
    if _NOT_FINITE.fullmatch(text):
        return Rare(str(Decimal(text.lstrip("+-") if "a" in text.lower() else text)))
    number = _number(text, "a number")
    if target.precision is None:
        if abs(number.adjusted()) > 131_072:
            raise Unfit("is out of range for decimal")
        return f"{number:f}"
    if number and number.adjusted() >= target.precision - target.scale:
        raise Unfit(f"is out of range for {target}")
    try:
        scaled = number.quantize(Decimal(1).scaleb(-target.scale), context=_EXACT)
    except InvalidOperation:
        raise Unfit(f"is out of range for {target}") from None
    if scaled != number:
        raise Unfit(f"would be rounded in {target}")
    return f"{scaled:f}" if target.is_wide else scaled


def _float(text: str, target: LogicalType, *, exact: bool) -> float:
    if _NOT_FINITE.fullmatch(text):
        return float(text)
    number = _number(text, "a number")
    value = float(number)
    if math.isinf(value) or (number and not value):
        raise Unfit(f"is out of range for {target}")
    if (exact or text.lstrip("+-").isdigit()) and number not in (Decimal(repr(value)), Decimal(value)):
        raise Unfit(f"would be rounded in {target}")
    if target.bits == 64:
        return value
    try:
        (single,) = struct.unpack("<f", struct.pack("<f", value))
    except OverflowError:
        raise Unfit(f"is out of range for {target}") from None
    if single != value and _shortest_single(single) != value:
        raise Unfit(f"would be rounded in {target}")
    return float(single)


def _shortest_single(single: float) -> float:
    import numpy as np

    return float(str(np.float32(single)))


def _nanoseconds(match: re.Match[str], target: LogicalType) -> int:
    """Since midnight."""
    hour, minute, second = (int(match[part] or 0) for part in ("hour", "minute", "second"))
    if hour > 23 or minute > 59 or second > 59:
        raise Unfit("is not a time of day")
    _check_fraction(match, target)
    return (hour * 3600 + minute * 60 + second) * 10**9 + int((match["fraction"] or "")[:9].ljust(9, "0"))


def _check_fraction(match: re.Match[str], target: LogicalType) -> None:
    if target.precision is not None and len((match["fraction"] or "").rstrip("0")) > target.precision:
        raise Unfit(f"would lose part of a second in {target}")


def _moment(text: str, target: LogicalType, expected: str) -> int:
    """Nanoseconds since 1970: in UTC if the text has an offset."""
    match = _MOMENT.fullmatch(text)
    if not match:
        raise Unfit(f"is not {expected}")
    try:
        days = date(int(match["year"]), int(match["month"]), int(match["day"])).toordinal() - _EPOCH
    except ValueError:
        raise Unfit("is not a day of the calendar") from None
    offset = int(match["zh"] or 0) * 3600 + int(match["zm"] or 0) * 60 + int(match["zs"] or 0)
    seconds = days * 86_400 + (offset if match["sign"] == "-" else -offset)
    moment = seconds * 10**9 + _nanoseconds(match, target)
    if not 1 <= moment // (86_400 * 10**9) + _EPOCH <= date.max.toordinal():
        raise Unfit("is outside the years 1 to 9999 in UTC")
    return moment


def _date(text: str, target: LogicalType) -> int | Rare:
    if _RARE_DATE.fullmatch(text):
        return Rare(text)
    days, rest = divmod(_moment(text, target, "a date such as 2026-01-31"), 86_400 * 10**9)
    if rest:
        raise Unfit("would lose its time of day in date")
    return days


def _timestamp(text: str, target: LogicalType) -> int | Rare:
    if _RARE_TIMESTAMP.fullmatch(text):
        offset = "+00:00" if target.kind is Kind.TIMESTAMPTZ else ""
        return Rare(re.sub(r"( \d\d:[\d:.]+)(\+00(:00)?)?", rf"\1{offset}", text))
    moment = _moment(text, target, "a timestamp such as 2026-01-31 08:00:00")
    if (target.precision or 0) <= 6:
        return moment // 1000
    if abs(moment) >= 2**63 - 1:
        raise Unfit(f"is out of range for {target}")
    return moment


def _time(text: str, target: LogicalType) -> int | Rare:
    if match := _RARE_TIME.fullmatch(text):
        _check_fraction(match, target)
        return Rare(text)
    match = _TIME.fullmatch(text)
    if not match or not match["minute"]:
        raise Unfit("is not a time such as 08:00:00")
    return _nanoseconds(match, target) // (1 if (target.precision or 0) > 6 else 1000)


def _uuid(text: str, _: LogicalType) -> str:
    digits = text.strip("{}").replace("-", "").lower()
    if not re.fullmatch(r"[0-9a-f]{32}", digits):
        raise Unfit("is not a UUID")
    return "-".join((digits[:8], digits[8:12], digits[12:16], digits[16:20], digits[20:]))


_READERS: dict[Kind, Callable[[str, LogicalType], Any]] = {
    Kind.BOOLEAN: _boolean,
    Kind.INTEGER: _integer,
    Kind.DECIMAL: _decimal,
    Kind.DATE: _date,
    Kind.TIMESTAMP: _timestamp,
    Kind.TIMESTAMPTZ: _timestamp,
    Kind.TIME: _time,
    Kind.UUID: _uuid,
}
