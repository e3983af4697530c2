"""Converts a column from one logical type to another, and names the values that would change."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from functools import cache
from typing import Any, NamedTuple

import pyarrow as pa
import pyarrow.compute as pc

from headwater.connectors.values.arrays import is_text, longest, null_where, positions
from headwater.connectors.values.carriers import carrier
from headwater.connectors.values.parsing import narrowed, parse
from headwater.connectors.values.scalars import Rare, Unfit, read_scalar
from headwater.connectors.values.text import to_text
from headwater.errors import quoted
from headwater.sql.types import NUMBERS, TIMESTAMPS, Kind, LogicalType, integer

_SMALL_SLICE = 256
_CHECKED_BY_THE_TARGET = (Kind.JSON, Kind.INTERVAL, Kind.NESTED)


class Converted(NamedTuple):
    values: pa.Array
    """In the target's carrier, or canonical text. NULL where a value was unfit."""
    unfit: dict[int, str]
    """The cause, by position."""


def convert(array: pa.Array, source: LogicalType, target: LogicalType) -> Converted:
    """Instants and wall times convert to each other as UTC."""
    if array.null_count == len(array):
        return Converted(pa.nulls(len(array), carrier(target)), {})
    if not is_text(array):
        if source == target:
            return Converted(array, {})
        if source.kind is Kind.BOOLEAN and target.kind in NUMBERS:
            array, source = array.cast(pa.int8()), integer(8)
        with suppress(ValueError):
            if (direct := _directly(array, source, target)) is not None:
                return Converted(direct, {})
    if target.kind is Kind.BINARY:
        return _within_length(
            (array if source.kind is Kind.BINARY else to_text(array, source)).cast("binary"), target
        )
    if source.kind is Kind.BINARY and not is_text(array):
        decoded = _piecewise(array, lambda part: part.cast(pa.string()), _decode, pa.string(), target)
        converted = convert(decoded.values, replace(source, kind=Kind.TEXT), target)
        return Converted(converted.values, decoded.unfit | converted.unfit)
    text = to_text(array, source)
    if target.kind is Kind.TEXT:
        return _within_length(text, target)
    if target.kind in _CHECKED_BY_THE_TARGET:
        return Converted(text, {})
    exact = source.kind in (Kind.INTEGER, Kind.DECIMAL)
    return _piecewise(
        text,
        lambda part: parse(part, target, exact=exact),
        lambda value: read_scalar(value, target, exact=exact),
        carrier(target),
        target,
    )


def _directly(array: pa.Array, source: LogicalType, target: LogicalType) -> pa.Array | None:
    """The conversions that need no detour through text. Raises ValueError if some value is unfit."""
    if source.kind in TIMESTAMPS and target.kind in TIMESTAMPS:
        return narrowed(array.view(pa.timestamp(array.type.unit, carrier(target).tz)), target)
    if source.kind is target.kind is Kind.DECIMAL and not target.is_wide:
        widens = source.scale <= target.scale and (source.precision or 0) + target.scale - source.scale <= 38
        return array.cast(carrier(target)) if widens else None
    if source.kind is target.kind is Kind.NESTED:
        # Arrow's casts drop the fields of a struct and round floats.
        return array if source.shape.equals(target.shape) else None
    if source.kind is target.kind and source.kind in (Kind.INTEGER, Kind.TIME):
        return narrowed(array, target)
    if source.kind is Kind.INTEGER and target.kind is Kind.BOOLEAN:
        flags = array.cast(pa.bool_())
        return flags if flags.cast(array.type).equals(array) else None
    if source.kind is Kind.INTEGER and (target.kind, target.bits) == (Kind.FLOAT, 64):
        return array.cast(pa.float64())
    return None


def _decode(raw: bytes) -> str:
    try:
        return raw.decode()
    except UnicodeDecodeError:
        raise Unfit("is binary, not UTF-8 text") from None


def _within_length(array: pa.Array, target: LogicalType) -> Converted:
    if target.length is None or longest(array) <= target.length:
        return Converted(array, {})
    lengths, units = (
        (pc.utf8_length(array), "characters") if is_text(array) else (pc.binary_length(array), "bytes")
    )
    too_long = pc.greater(lengths, target.length)
    unfit = {
        at: f"{_shown(array[at].as_py())} has {lengths[at]} {units}, too many for {target}"
        for at in positions(too_long)
    }
    return Converted(null_where(array, too_long), unfit)


def _shown(value: str | bytes) -> str:
    return quoted(value if isinstance(value, str) else "\\x" + value[:40].hex())


def _piecewise(
    array: pa.Array,
    kernel: Callable[[pa.Array], pa.Array],
    scalar: Callable[[Any], Any],
    to: pa.DataType,
    target: LogicalType,
) -> Converted:
    """Run the kernel, and halve what it rejects until the slices are small enough to read value by value."""
    unfit: dict[int, str] = {}
    rare: dict[int, str] = {}
    remembered = cache(scalar)

    def one(position: int, value: Any) -> Any:
        try:
            result = None if value is None else remembered(value)
        except Unfit as error:
            unfit[position] = f"{_shown(value)} {error}"
            return None
        if isinstance(result, Rare):
            rare[position] = result.text
            return None
        return result

    parts = []
    spans = [(0, len(array))]
    while spans:
        start, length = spans.pop()
        part = array.slice(start, length)
        try:
            parts.append(pa.nulls(length, to) if part.null_count == length else kernel(part))
        except ValueError:
            if length <= _SMALL_SLICE:
                parts.append(
                    pa.array([one(at, value) for at, value in enumerate(part.to_pylist(), start)], to)
                )
            else:
                spans += [(start + length // 2, length - length // 2), (start, length // 2)]
    values = parts[0] if len(parts) == 1 else pa.concat_arrays(parts)
    if rare:
        values = pc.coalesce(to_text(values, target), pa.array(map(rare.get, range(len(array))), pa.string()))
    return Converted(values, unfit)
