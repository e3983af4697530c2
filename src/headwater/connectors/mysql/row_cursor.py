"""Reads a column at a time from rows that are each a bitmap of NULLs and the other values end to end.

One array holds the reading position in every row, and each column moves all of them on at once.
"""

from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from headwater.connectors.values.arrays import cut_out, masked, null_where
from headwater.connectors.values.carriers import carrier
from headwater.connectors.values.convert import convert
from headwater.connectors.values.text import clock_text, to_text
from headwater.sql.types import Kind, LogicalType

SLACK = bytes(64)
"""So much must follow the last row, since a value is read as wide as its type can be."""
_DAY = 86_400 * 10**6


class RowCursor:
    def __init__(self, data: bytes | bytearray, bitmaps: Any, columns: int, first_bit: int = 0) -> None:
        self._data = pa.py_buffer(data)
        self._bitmaps, self._first_bit = bitmaps, first_bit
        self.at = bitmaps + (columns + first_bit + 7) // 8
        self.null: Any = None

    def _view(self, dtype: str) -> Any:
        """The value of this type that starts at each byte."""
        return np.ndarray((len(self._data) - 8,), "<" + dtype, self._data, strides=(1,))

    def enter(self, column: int) -> None:
        byte, bit = divmod(column + self._first_bit, 8)
        if bit == 0 or column == 0:
            self._bitmap = self._view("u1")[self._bitmaps + byte]
            self._with_nulls = int(np.bitwise_or.reduce(self._bitmap))
        self.null = (self._bitmap & 1 << bit).astype(np.bool_) if self._with_nulls >> bit & 1 else None

    def peek(self, dtype: str, ahead: int = 0) -> Any:
        return self._view(dtype)[self.at + ahead if ahead else self.at]

    def sizes(self) -> Any:
        """The byte that says how long the value is; 0 for NULL."""
        sizes = self._view("u1").take(self.at)
        return (sizes if self.null is None else sizes * ~self.null).astype(np.intp)

    def advance(self, by: Any) -> None:
        self.at = self.at + (by if self.null is None else by * ~self.null)

    def array(self, values: Any) -> pa.Array:
        return masked(values, self.null)

    def decimals(self, units: Any, logical: LogicalType) -> pa.Array:
        """From counts of their last place."""
        words = pa.py_buffer(np.column_stack((units, units >> 63)))
        return pa.Array.from_buffers(carrier(logical), len(units), [self.array(units).buffers()[0], words])

    def binary(self, prefix: Any, sizes: Any) -> pa.Array:
        """The values that follow a prefix, and move past them. A NULL's size is 0."""
        self.advance(prefix + sizes)
        return cut_out(self._data, self.at - sizes, self.at, self.null)

    def calendar(self, year: Any, month: Any, day: Any, micros: Any, logical: LogicalType) -> pa.Array:
        starts = _month_starts()
        month_number = np.clip(year * 12 + month - 1, 0, len(starts) - 2)
        days = starts.take(month_number) + (day - 1)
        values = self.array(days.astype(np.int32) if logical.kind is Kind.DATE else days * _DAY + micros)

        def spell(row: int) -> str:
            clock = "" if logical.kind is Kind.DATE else " " + clock_text(int(micros[row]), 6)
            return f"{year[row]:04}-{month[row]:02}-{day[row]:02}{clock}"

        no_such_day = (year == 0) | (month == 0) | (day == 0) | (days >= starts[1:].take(month_number))
        return self.with_rare(values, no_such_day, spell, logical)

    def clock(self, micros: Any, logical: LogicalType) -> pa.Array:
        outside_a_day = (micros < 0) | (micros >= _DAY)
        return self.with_rare(
            self.array(micros), outside_a_day, lambda n: clock_text(int(micros[n]), 6), logical
        )

    def with_rare(
        self, counts: pa.Array, rare: Any, spell: Callable[[int], str], logical: LogicalType
    ) -> pa.Array:
        """The values; or their text, if the carrier cannot hold those marked `rare`."""
        values = counts.view(carrier(logical))
        if self.null is not None:
            rare &= ~self.null
        if not rare.any():
            return values
        text = to_text(null_where(values, pa.array(rare)), logical)
        return pc.replace_with_mask(
            text, pa.array(rare), pa.array(map(spell, np.flatnonzero(rare).tolist()), pa.string())
        )


def from_text(text: pa.Array, logical: LogicalType) -> pa.Array:
    if logical.kind is Kind.TEXT:
        return text
    converted = convert(text, logical, logical)
    return text if converted.unfit else converted.values


@cache
def _month_starts() -> Any:
    """Days since 1970 of each month from January of the year 0."""
    return np.arange(-1970 * 12, 8031 * 12).astype("M8[M]").astype("M8[D]").view(np.int64)
