"""The Arrow type that carries each logical type, and the way back for sources that give Arrow."""

from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from headwater.connectors.values.arrays import flat, mapped, null_where
from headwater.connectors.values.text import clock_text, to_text
from headwater.errors import BuildError
from headwater.sql import types
from headwater.sql.types import Kind, LogicalType

UNIT_DIGITS = {"s": 0, "ms": 3, "us": 6, "ns": 9}
_UNITS_A_DAY = {"D": 1} | {unit: 86_400 * 10**digits for unit, digits in UNIT_DIGITS.items()}
_FIRST_DAY, _LAST_DAY = -719_162, 2_932_896  # 0001-01-01 and 9999-12-31


def carrier(logical: LogicalType) -> pa.DataType:
    unit = "ns" if (logical.precision or 0) > 6 else "us"
    match logical.kind:
        case Kind.BOOLEAN:
            return pa.bool_()
        case Kind.INTEGER:
            bits = 32 if logical.bits == 24 else logical.bits
            return pa.type_for_alias(f"{'u' if logical.unsigned else ''}int{bits}")
        case Kind.DECIMAL if not logical.is_wide:
            return pa.decimal128(logical.precision, logical.scale)
        case Kind.FLOAT:
            return pa.float32() if logical.bits == 32 else pa.float64()
        case Kind.BINARY:
            return pa.binary()
        case Kind.DATE:
            return pa.date32()
        case Kind.TIME:
            return pa.time64(unit)
        case Kind.TIMESTAMP | Kind.TIMESTAMPTZ:
            return pa.timestamp(unit, "UTC" if logical.kind is Kind.TIMESTAMPTZ else None)
        case Kind.NESTED:
            return logical.shape
    return pa.string()


def logical_type(arrow: pa.DataType) -> LogicalType:
    is_a = pa.types
    if isinstance(arrow, pa.BaseExtensionType):
        known = {"arrow.uuid": types.UUID, "arrow.json": types.JSON}
        return known.get(arrow.extension_name) or logical_type(arrow.storage_type)
    if is_a.is_dictionary(arrow):
        return logical_type(arrow.value_type)
    if is_a.is_integer(arrow):
        return types.integer(arrow.bit_width, unsigned=is_a.is_unsigned_integer(arrow))
    if is_a.is_floating(arrow):
        return types.DOUBLE if arrow.bit_width == 64 else types.REAL
    if is_a.is_decimal(arrow):
        return types.decimal(arrow.precision, arrow.scale)
    if is_a.is_timestamp(arrow):
        return replace(types.TIMESTAMPTZ if arrow.tz else types.TIMESTAMP, precision=UNIT_DIGITS[arrow.unit])
    if is_a.is_time(arrow):
        return replace(types.TIME, precision=UNIT_DIGITS[arrow.unit])
    if is_a.is_nested(arrow):
        return LogicalType(Kind.NESTED, shape=arrow)
    for tests, logical in (
        ((is_a.is_boolean,), types.BOOLEAN),
        ((is_a.is_date,), types.DATE),
        ((is_a.is_duration,), types.INTERVAL),
        ((is_a.is_null, is_a.is_string, is_a.is_large_string, is_a.is_string_view), types.TEXT),
        (
            (is_a.is_binary, is_a.is_large_binary, is_a.is_binary_view, is_a.is_fixed_size_binary),
            types.BINARY,
        ),
    ):
        if any(test(arrow) for test in tests):
            return logical
    raise BuildError(f"the Arrow type {arrow} is not supported")


def to_carrier(column: pa.Array | pa.ChunkedArray, logical: LogicalType) -> pa.Array:
    """Any Arrow array of a logical type, as that type's carrier or as canonical text."""
    array = flat(column)
    if isinstance(array, pa.ExtensionArray):
        array = array.storage
    if pa.types.is_dictionary(array.type):
        array = array.dictionary_decode()
    if pa.types.is_string(array.type) or pa.types.is_large_string(array.type):
        return array.cast(pa.string())
    if logical.kind is Kind.UUID and pa.types.is_fixed_size_binary(array.type):
        from uuid import UUID

        return mapped(array, lambda raw: str(UUID(bytes=raw)), pa.string())
    if pa.types.is_duration(array.type):
        digits = UNIT_DIGITS[array.type.unit]
        return mapped(array.cast(pa.int64()), lambda count: clock_text(count, digits), pa.string())
    if logical.is_wide:
        return to_text(array, logical)
    if logical.kind in (Kind.DATE, *types.TIMESTAMPS):
        return _calendar(array.cast(pa.date32()) if logical.kind is Kind.DATE else array, logical)
    if logical.kind is Kind.TIME and not pa.types.is_null(array.type):
        return _time_of_day(array.cast(carrier(logical)), logical)
    return array.cast(carrier(logical))


def _time_of_day(array: pa.Array, logical: LogicalType) -> pa.Array:
    counts = array.view(pa.int64())
    late = pc.greater_equal(counts, _UNITS_A_DAY[array.type.unit])
    if not late.true_count:
        return array
    return pc.if_else(late, "24:00:00", to_text(null_where(array, late), logical))


def _calendar(array: pa.Array, logical: LogicalType) -> pa.Array:
    """Dates outside the years 1 to 9999 become text. DuckDB's infinities are the extreme integers."""
    unit: Any = "D" if logical.kind is Kind.DATE else array.type.unit
    counts = array.view(pa.int32() if unit == "D" else pa.int64())
    infinity = 2 ** (counts.type.bit_width - 1) - 1
    first = max(_FIRST_DAY * _UNITS_A_DAY[unit], 1 - infinity)
    last = min((_LAST_DAY + 1) * _UNITS_A_DAY[unit] - 1, infinity - 1)
    outside = pc.or_(pc.less(counts, first), pc.greater(counts, last))
    if not outside.true_count:
        return array.cast(carrier(logical))

    def spell(count: int) -> str:
        if abs(count) >= infinity:
            return "infinity" if count > 0 else "-infinity"
        iso = str(np.datetime64(count, unit)).replace("T", " ").removesuffix(".000000")
        cut = iso.index("-", 1)
        year, rest = int(iso[:cut]), iso[cut:] + ("+00:00" if logical.kind is Kind.TIMESTAMPTZ else "")
        return f"{year:04}{rest}" if year > 0 else f"{1 - year:04}{rest} BC"

    inside = to_text(null_where(array, outside).cast(carrier(logical)), logical)
    return pc.coalesce(inside, mapped(null_where(counts, pc.invert(outside)), spell, pa.string()))
