"""Rows of the binary protocol to Arrow, a column at a time."""

import sys
from collections.abc import Sequence
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pymysql.constants import FIELD_TYPE, FLAG

from headwater.connectors.mysql.row_cursor import RowCursor, from_text
from headwater.connectors.mysql.row_packets import Rows
from headwater.connectors.mysql.wire import Field
from headwater.connectors.values.arrays import longest, mapped
from headwater.connectors.values.carriers import carrier
from headwater.errors import HeadwaterError
from headwater.sql.tables import Column
from headwater.sql.types import Kind, LogicalType

_FIXED = {
    FIELD_TYPE.TINY: "i1",
    FIELD_TYPE.SHORT: "i2",
    FIELD_TYPE.YEAR: "i2",
    FIELD_TYPE.INT24: "i4",
    FIELD_TYPE.LONG: "i4",
    FIELD_TYPE.LONGLONG: "i8",
    FIELD_TYPE.FLOAT: "f4",
    FIELD_TYPE.DOUBLE: "f8",
}
_CALENDAR = (FIELD_TYPE.DATE, FIELD_TYPE.NEWDATE, FIELD_TYPE.DATETIME, FIELD_TYPE.TIMESTAMP)


def decode(rows: Rows, fields: Sequence[Field], columns: Sequence[Column]) -> pa.RecordBatch:
    cursor = RowCursor(rows.data, rows.starts + 1, len(fields), first_bit=2)
    arrays = []
    for index, (field, column) in enumerate(zip(fields, columns, strict=True)):
        cursor.enter(index)
        try:
            arrays.append(_column(cursor, field, column.type))
        except pa.ArrowInvalid as error:
            raise HeadwaterError(
                f'column "{column.name}" holds a value that is not {column.type}: {error}'
            ) from None
    return pa.RecordBatch.from_arrays(arrays, [column.name for column in columns])


def _column(cursor: RowCursor, field: Field, logical: LogicalType) -> pa.Array:
    if dtype := _FIXED.get(field.type_code):
        values = cursor.peek(dtype.replace("i", "u") if field.flags & FLAG.UNSIGNED else dtype)
        cursor.advance(values.itemsize)
        return cursor.array(values).cast(carrier(logical))
    if field.type_code in _CALENDAR:
        return _calendar(cursor, logical)
    if field.type_code == FIELD_TYPE.TIME:
        return _time(cursor, logical)
    raw = _bytes(cursor)
    if field.type_code == FIELD_TYPE.BIT:
        return mapped(raw, int.from_bytes, pa.uint64()).cast(carrier(logical))
    if logical.kind is Kind.BINARY:
        return raw
    if logical.kind is Kind.DECIMAL and (numbers := _short_decimals(raw, cursor, logical)) is not None:
        return numbers
    return from_text(raw.cast(pa.string()), logical)


def _short_decimals(raw: pa.Array, cursor: RowCursor, logical: LogicalType) -> pa.Array | None:
    """By way of doubles, which keep 15 digits, and which Arrow reads several times as fast."""
    if logical.is_wide or logical.scale > sys.float_info.dig or longest(raw) > sys.float_info.dig + 1:
        return None
    try:
        doubles = pc.fill_null(raw.cast(pa.float64()), 0).to_numpy()
    except pa.ArrowInvalid:
        return None
    units = np.rint(doubles * 10.0**logical.scale)
    limit = 10.0 ** min(logical.precision or 0, sys.float_info.dig)
    if not ((np.abs(units) < limit).all() and (units / 10.0**logical.scale == doubles).all()):
        return None
    return cursor.decimals(units.astype(np.int64), logical)


def _bytes(cursor: RowCursor) -> pa.Array:
    sizes = cursor.sizes()
    prefix: Any = 1
    if sizes.max() > 250:
        prefix = np.select([sizes == 252, sizes == 253, sizes == 254], [3, 4, 9], 1)
        following = cursor.peek("i8", 1)
        sizes = np.select(
            [prefix == 3, prefix == 4, prefix == 9],
            [following & 0xFFFF, following & 0xFFFFFF, following],
            sizes,
        )
    return cursor.binary(prefix, sizes)


def _calendar(cursor: RowCursor, logical: LogicalType) -> pa.Array:
    """A value has 0, 4, 7 or 11 bytes: year, month and day; hour, minute and second; microseconds."""
    sizes = cursor.sizes()
    packed = cursor.peek("i8", 1) * (sizes > 0)
    # Narrow numbers are quicker, and a view of their bytes than shifts.
    month, day, hour, minute, second = packed.view(np.uint8).reshape(-1, 8).T[2:7].astype(np.int32, order="C")
    micros = None
    if logical.kind is not Kind.DATE:
        seconds = (hour * 3600 + minute * 60 + second) * (sizes > 4)
        micros = seconds * np.int64(10**6) + cursor.peek("u4", 8) * (sizes > 7)
    cursor.advance(1 + sizes)
    return cursor.calendar(packed.astype(np.uint16).astype(np.int32), month, day, micros, logical)


def _time(cursor: RowCursor, logical: LogicalType) -> pa.Array:
    """A value has 0, 8 or 12 bytes: sign, days, hour, minute and second; microseconds."""
    sizes = cursor.sizes()
    packed = np.where(sizes > 0, cursor.peek("i8", 1), 0)
    hours = (packed >> 8 & 0xFFFFFFFF) * 24 + (packed >> 40 & 0xFF)
    seconds = hours * 3600 + (packed >> 48 & 0xFF) * 60 + (packed >> 56)
    micros = (seconds * 10**6 + np.where(sizes > 8, cursor.peek("u4", 9), 0)) * np.where(packed & 0xFF, -1, 1)
    cursor.advance(1 + sizes)
    return cursor.clock(micros, logical)
