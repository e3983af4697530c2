"""Reads whole arrays of text as a logical type.

Each kernel gives what `scalars` would, or raises ValueError. Arrow's own casts are too trusting:
they read 0xFFFFFFFFFFFFFFFF as -1, wrap long decimals around, and turn 1e400 into infinity.
"""

from collections.abc import Callable
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from headwater.connectors.values.arrays import joined, longest, present
from headwater.connectors.values.carriers import UNIT_DIGITS, carrier
from headwater.connectors.values.scalars import FALSE_WORDS, TRUE_WORDS
from headwater.sql.types import TIMESTAMP, Kind, LogicalType

_WORDS = pa.array(
    [spelling for word in TRUE_WORDS + FALSE_WORDS for spelling in (word, word.upper(), word.title())]
)
_EXACT_IN_DOUBLE = 2.0**53


def parse(text: pa.Array, target: LogicalType, *, exact: bool = False) -> pa.Array:
    if target.kind is Kind.FLOAT:
        return narrowed(_doubles(text, exact=exact), target)
    return _KERNELS[target.kind](text, target)


def narrowed(array: pa.Array, target: LogicalType) -> pa.Array:
    """An array of numbers or of times in the carrier of `target`, if no value changes on the way."""
    if target.kind is Kind.FLOAT and target.bits == 32:
        singles = array.cast(pa.float32())
        # 0.1 is no single, yet a single prints as 0.1 and so reads back the same.
        inexact = pc.and_(pc.not_equal(singles.cast(pa.float64()), array), pc.invert(pc.is_nan(array)))
        printed = singles.filter(inexact).cast(pa.string()).cast(pa.float64())
        _require(pc.equal(printed, array.filter(inexact)))
        return singles
    array = array.cast(carrier(target))
    if target.bits == 24:
        _require_between(array, *target.bounds)
    if target.kind in (Kind.TIME, Kind.TIMESTAMP, Kind.TIMESTAMPTZ):
        step = 10 ** (UNIT_DIGITS[array.type.unit] - (target.precision or 0))
        if step > 1:
            counts = array.view(pa.int64())
            _require(pc.equal(pc.multiply(pc.divide(counts, step), step), counts))
    return array


def _require(holds: pa.Array) -> None:
    if holds.false_count:
        raise ValueError


def _require_between(array: pa.Array, least: int, most: int) -> None:
    extremes: Any = pc.min_max(array).as_py()
    if extremes["min"] is not None and not least <= extremes["min"] <= extremes["max"] <= most:
        raise ValueError


def _booleans(text: pa.Array, _: LogicalType) -> pa.Array:
    found = pc.index_in(text, _WORDS)
    if found.null_count > text.null_count:
        raise ValueError
    return pc.less(found, 3 * len(TRUE_WORDS))


def _integers(text: pa.Array, target: LogicalType) -> pa.Array:
    letters = present(text, b"xXtTfFyYnN")
    if letters and target.truthy:
        return _booleans(text, target).cast(carrier(target))
    if letters:
        raise ValueError
    return narrowed(text, target)


def _decimals(text: pa.Array, target: LogicalType) -> pa.Array:
    if target.is_wide:
        whole = "+" if target.precision is None else f"{{1,{max(target.precision - target.scale, 1)}}}"
        fraction = "+" if target.precision is None else f"{{1,{target.scale}}}"
        digits = "0" if target.precision == target.scale else rf"\d{whole}"
        places = rf"(\.\d{fraction})?" if target.precision is None or target.scale else ""
        _require(pc.match_substring_regex(text, f"^-?{digits}{places}$"))
        return text
    digits_at_most = longest(text) + target.scale
    if digits_at_most > 76 or present(text, b"eE"):
        raise ValueError
    if digits_at_most > 38:
        text = text.cast(pa.decimal256(target.precision, target.scale))
    return text.cast(carrier(target))


def _doubles(text: pa.Array, *, exact: bool) -> pa.Array:
    if present(text, b"("):  # Arrow takes nan(123).
        raise ValueError
    values = text.cast(pa.float64())
    size = pc.abs(values)
    doubtful = pc.or_(pc.equal(size, 0.0), pc.greater_equal(size, _EXACT_IN_DOUBLE))
    if doubtful.true_count:
        harmless = r"^[+-]?([0.]+|(?i:inf|infinity)|[1-9](\.\d+)?[eE]\+?\d\d)$"
        _require(pc.match_substring_regex(text.filter(doubtful), harmless))
    if exact and longest(text) > 15:
        long = pc.greater(pc.binary_length(text), 15)
        _require(pc.equal(values.filter(long).cast(pa.string()), text.filter(long)))
    return values


def _dates(text: pa.Array, _: LogicalType) -> pa.Array:
    days = text.cast(pa.date32())
    _require_between(days.view(pa.int32()), -719_162, 2_932_896)
    return days


def _timestamps(text: pa.Array, target: LogicalType) -> pa.Array:
    unit = carrier(target).unit
    # Arrow wants an offset in every value or in none.
    sample = text.drop_null()[0].as_py() if text.null_count else text[0].as_py()
    zoned = any(mark in sample[11:] for mark in "Z+-")
    moments = text.cast(pa.timestamp(unit, "UTC" if zoned else None))
    if unit == "us":
        _require_between(moments.view(pa.int64()), -62_135_596_800 * 10**6, 253_402_300_800 * 10**6 - 1)
    return narrowed(moments.view(carrier(target)), target)


def _times(text: pa.Array, target: LogicalType) -> pa.Array:
    if present(text, b"Z+-"):
        raise ValueError
    _require(pc.greater(pc.binary_length(text), len("08")))
    of_day = LogicalType(TIMESTAMP.kind, precision=target.precision)
    return _timestamps(joined("1970-01-01 ", text), of_day).view(carrier(target))


def _uuids(text: pa.Array, _: LogicalType) -> pa.Array:
    _require(pc.match_substring_regex(text, r"^[0-9a-fA-F]{8}(-[0-9a-fA-F]{4}){3}-[0-9a-fA-F]{12}$"))
    return pc.ascii_lower(text)


_KERNELS: dict[Kind, Callable[[pa.Array, LogicalType], pa.Array]] = {
    Kind.BOOLEAN: _booleans,
    Kind.INTEGER: _integers,
    Kind.DECIMAL: _decimals,
    Kind.DATE: _dates,
    Kind.TIMESTAMP: _timestamps,
    Kind.TIMESTAMPTZ: _timestamps,
    Kind.TIME: _times,
    Kind.UUID: _uuids,
}
