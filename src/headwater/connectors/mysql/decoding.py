"""Rows of the binary protocol to Arrow, a column at a time.

A row is a marker, a bitmap of its NULLs, and its other values end to end. One array holds the
reading position in every row, and each column moves all of them on at once.
"""

from collections.abc import Callable, Sequence
from functools import cache
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pymysql.constants import FIELD_TYPE, FLAG

from headwater.connectors.mysql.wire import HEADER_BYTES, Field, Rows
from headwater.connectors.values.arrays import mapped, null_where
from headwater.connectors.values.carriers import carrier
from headwater.connectors.values.convert import convert
from headwater.connectors.values.text import clock_text, to_text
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
_DAY = 86_400 * 10**6


def decode(rows: Rows, fields: Sequence[Field], columns: Sequence[Column]) -> pa.RecordBatch:
    cursor = _Cursor(rows, len(fields))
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


class _Cursor:
    def __init__(self, rows: Rows, columns: int) -> None:
        # A value is read as wide as its type can be, and so may reach past the last row.
        rows.data.extend(bytes(32))
        self.data = pa.py_buffer(rows.data)
        self._bitmaps = np.array(rows.starts, np.intp) + (HEADER_BYTES + 1)
        self.at = self._bitmaps + (columns + 9) // 8
        self.null: Any = None

    def _view(self, dtype: str) -> Any:
        """The value of this type that starts at each byte."""
        return np.ndarray((len(self.data) - 8,), "<" + dtype, self.data, strides=(1,))

    def enter(self, column: int) -> None:
        byte, bit = divmod(column + 2, 8)
        if bit == 0 or column == 0:
            self._bitmap = self._view("u1")[self._bitmaps + byte]
        null = (self._bitmap & (1 << bit)).astype(np.bool_)
        self.null = null if null.any() else None

    def peek(self, dtype: str, ahead: int = 0) -> Any:
        return self._view(dtype)[self.at + ahead if ahead else self.at]

    def sizes(self) -> Any:
        """The byte that says how long the value is; 0 for NULL."""
        sizes = self.peek("u1").astype(np.intp)
        return sizes if self.null is None else np.where(self.null, 0, sizes)

    def advance(self, by: Any) -> None:
        self.at = self.at + (by if self.null is None else np.where(self.null, 0, by))

    def array(self, values: Any) -> pa.Array:
        return pa.array(values, mask=self.null)


def _column(cursor: _Cursor, field: Field, logical: LogicalType) -> pa.Array:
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
    text = raw.cast(pa.string())
    if logical.kind is Kind.TEXT:
        return text
    converted = convert(text, logical, logical)
    return text if converted.unfit else converted.values


def _bytes(cursor: _Cursor) -> pa.Array:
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
    cursor.advance(prefix + sizes)
    # Seen as one array, the buffer alternates between a wanted value and what lies between two of them.
    offsets = np.empty(2 * len(sizes), np.int32)
    offsets[0::2], offsets[1::2] = cursor.at - sizes, cursor.at
    alternating = pa.Array.from_buffers(
        pa.binary(), len(offsets) - 1, [None, pa.py_buffer(offsets), cursor.data]
    )
    return pc.take(
        alternating, cursor.array(np.arange(0, len(offsets), 2, dtype=np.int32)), boundscheck=False
    )


@cache
def _month_starts() -> Any:
    """Days since 1970 of each month from January of the year 0."""
    return np.arange(-1970 * 12, 8031 * 12).astype("M8[M]").astype("M8[D]").view(np.int64)


def _calendar(cursor: _Cursor, logical: LogicalType) -> pa.Array:
    """A value has 0, 4, 7 or 11 bytes: year, month and day; hour, minute and second; microseconds."""
    sizes = cursor.sizes()
    packed = np.where(sizes > 0, cursor.peek("i8", 1), 0)
    year, month, day = packed & 0xFFFF, packed >> 16 & 0xFF, packed >> 24 & 0xFF
    starts = _month_starts()
    month_number = np.clip(year * 12 + month - 1, 0, len(starts) - 2)
    days = starts[month_number] + day - 1
    if logical.kind is Kind.DATE:
        values = cursor.array(days.astype(np.int32))
        micros = np.zeros_like(days)
    else:
        seconds = (packed >> 32 & 0xFF) * 3600 + (packed >> 40 & 0xFF) * 60 + (packed >> 48 & 0xFF)
        micros = np.where(sizes > 4, seconds * 10**6, 0) + np.where(sizes > 7, cursor.peek("u4", 8), 0)
        values = cursor.array(days * _DAY + micros)
    cursor.advance(1 + sizes)

    def spell(row: int) -> str:
        clock = "" if logical.kind is Kind.DATE else " " + clock_text(int(micros[row]), 6)
        return f"{year[row]:04}-{month[row]:02}-{day[row]:02}{clock}"

    no_such_day = (year == 0) | (month == 0) | (day == 0) | (days >= starts[month_number + 1])
    return _with_rare(cursor, values.view(carrier(logical)), no_such_day, spell, logical)


def _time(cursor: _Cursor, logical: LogicalType) -> pa.Array:
    """A value has 0, 8 or 12 bytes: sign, days, hour, minute and second; microseconds."""
    sizes = cursor.sizes()
    packed = np.where(sizes > 0, cursor.peek("i8", 1), 0)
    hours = (packed >> 8 & 0xFFFFFFFF) * 24 + (packed >> 40 & 0xFF)
    seconds = hours * 3600 + (packed >> 48 & 0xFF) * 60 + (packed >> 56)
    micros = (seconds * 10**6 + np.where(sizes > 8, cursor.peek("u4", 9), 0)) * np.where(packed & 0xFF, -1, 1)
    cursor.advance(1 + sizes)
    outside_a_day = (micros < 0) | (micros >= _DAY)
    values = cursor.array(micros).view(carrier(logical))
    return _with_rare(cursor, values, outside_a_day, lambda row: clock_text(int(micros[row]), 6), logical)


def _with_rare(
    cursor: _Cursor, values: pa.Array, rare: Any, spell: Callable[[int], str], logical: LogicalType
) -> pa.Array:
    """The values; or their text, if the carrier cannot hold those marked `rare`."""
    if cursor.null is not None:
        rare &= ~cursor.null
    if not rare.any():
        return values
    text = to_text(null_where(values, pa.array(rare)), logical)
    return pc.replace_with_mask(
        text, pa.array(rare), pa.array(map(spell, np.flatnonzero(rare).tolist()), pa.string())
    )
