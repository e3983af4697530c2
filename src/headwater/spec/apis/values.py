"""The types of what callers send, and how each is read from a query string or from JSON."""

import re
from collections.abc import Callable
from datetime import UTC, date, datetime
from decimal import Decimal
from typing import Literal

from headwater.spec.values import Scalar, as_text

ValueType = Literal["text", "integer", "number", "boolean", "date", "timestamp"]
_INTEGER = re.compile(r"[+-]?[0-9]{1,19}(\.0{1,30})?")
_NUMBER = re.compile(r"[+-]?([0-9]{1,65}\.?[0-9]{0,65}|\.[0-9]{1,65})([eE][+-]?[0-9]{1,2})?")
_DATE = re.compile(r"[0-9]{4}-[0-9]{2}-[0-9]{2}")
# In a query string, the + of an offset that nobody escaped arrives as a space.
_LOST_PLUS = re.compile(r"([T ][0-9]{2}:[0-9:.]+) ([0-9]{2}:?[0-9]{2})$")
_BOOLEANS = {"true": True, "1": True, "false": False, "0": False}
_MOST_DIGITS = 65


def _integer(text: str) -> int:
    if _INTEGER.fullmatch(text) and -(2**63) <= (number := int(text.partition(".")[0])) < 2**63:
        return number
    raise ValueError


def _number(text: str) -> int | Decimal:
    if not _NUMBER.fullmatch(text) or sum(map(str.isdigit, plain := f"{Decimal(text):f}")) > _MOST_DIGITS:
        raise ValueError
    number = Decimal(plain)
    # Compared with a whole number, a column of integers can use its index.
    return int(number) if "." not in plain and abs(number) < 2**63 else number


def _date(text: str) -> date:
    return date.fromisoformat(text if _DATE.fullmatch(text) else "")


def _timestamp(text: str) -> datetime:
    moment = datetime.fromisoformat(_LOST_PLUS.sub(r"\1+\2", text.upper()) if _DATE.match(text) else "")
    return moment.astimezone(UTC) if moment.tzinfo else moment


_READERS: dict[str, tuple[Callable[[str], Scalar], str]] = {
    "integer": (_integer, "a whole number of at most 64 bits"),
    "number": (_number, f"a number of at most {_MOST_DIGITS} digits"),
    "boolean": (lambda text: _BOOLEANS[text.lower()], "true or false"),
    "date": (_date, "a date such as 2026-01-31"),
    "timestamp": (_timestamp, "a timestamp such as 2026-01-31T08:00:00Z"),
}


def read_value(kind: ValueType, given: object) -> Scalar:
    """Its ValueError says what was expected, and never repeats the value."""
    if isinstance(given, Decimal):
        # Written out, 1e999999999 would fill the memory.
        given = as_text(given) if abs(given.adjusted()) <= _MOST_DIGITS else str(given)
    elif isinstance(given, int):
        given = as_text(given)
    if not isinstance(given, str):
        raise ValueError("must be one value, not a list or an object")
    if kind == "text":
        if "\0" in given:
            raise ValueError("cannot hold the NUL character")
        return given
    read, expected = _READERS[kind]
    try:
        return read(given.strip() if len(given) < 200 else "")
    except (ValueError, KeyError, OverflowError):
        raise ValueError(f"must be {expected}") from None
