"""The messages of `pgoutput`, version 1, to Arrow.

One array holds the reading position in every row, and each column moves all of them on at once.
"""

import struct
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from headwater.connectors.changes.model import Operation, Shape
from headwater.connectors.changes.sources import Undecodable
from headwater.connectors.postgres.encoding import from_text
from headwater.connectors.values.arrays import cut_out

BEGIN, COMMIT, RELATION, TRUNCATE, INSERT, UPDATE, DELETE, KEEPALIVE = b"BCRTIUDk"
_KNOWN = np.frombuffer(b"BCRTIUDYOMk", np.uint8)
_DATA, _NEW, _TEXT, _NULL, _UNCHANGED = b"wNtnu"
_HEADER = 25
"""Of a message that carries data: a tag, two positions and a time."""
_EPOCH = 946_684_800 * 10**6


class Field(NamedTuple):
    name: str
    type: int
    modifier: int


class Relation(NamedTuple):
    oid: int
    identity: str
    fields: tuple[Field, ...]
    key: tuple[str, ...]


class Decoded(NamedTuple):
    rows: pa.RecordBatch
    operations: Any
    origins: Any
    """For each row, the number of its message."""
    unchanged: dict[int, Any]


@contextmanager
def _decoding() -> Iterator[None]:
    try:
        yield
    except (struct.error, IndexError, ValueError) as error:
        raise Undecodable(f"PostgreSQL sent a message that is not of pgoutput's format: {error}") from None


class Messages:
    def __init__(self, messages: Sequence[bytes]) -> None:
        # A number is read as wide as it can be, and so may reach past the last message.
        self._data = b"".join([*messages, bytes(64)])
        self._bytes = np.frombuffer(self._data, np.uint8)
        sizes = np.fromiter(map(len, messages), np.int64, len(messages))
        self._ends = np.cumsum(sizes)
        self._starts = self._ends - sizes
        outer = self._bytes[self._starts]
        self.tags = np.where(outer == _DATA, self._bytes[self._starts + _HEADER], outer)
        if not np.isin(self.tags, _KNOWN).all():
            raise Undecodable("PostgreSQL sent a kind of message that pgoutput does not have")

    def _numbers(self, dtype: str, at: Any) -> Any:
        return np.ndarray((len(self._data) - 8,), dtype, self._data, strides=(1,))[at].astype(np.int64)

    def _field(self, dtype: str, numbers: Any, byte: int) -> Any:
        return self._numbers(dtype, self._starts[numbers] + _HEADER + 1 + byte)

    def begins(self, numbers: Any) -> Any:
        """A row each of the places of the commits, the ids of the transactions and their times."""
        place, time, transaction = (
            self._field(t, numbers, n) for t, n in ((">i8", 0), (">i8", 8), (">u4", 16))
        )
        return np.stack([place, transaction, time + _EPOCH])

    def end_of_commit(self, number: int) -> int:
        return int(self._field(">i8", number, 9))

    def end_of_log(self, number: int) -> int:
        """By a keepalive."""
        return int(self._numbers(">i8", self._starts[number] + 1))

    def oids(self, numbers: Any) -> Any:
        return self._field(">u4", numbers, 0)

    def _body(self, number: int) -> bytes:
        return self._data[self._starts[number] + _HEADER + 1 : self._ends[number]]

    def truncated(self, number: int) -> Sequence[int]:
        body = self._body(number)
        with _decoding():
            return struct.unpack(f">{int.from_bytes(body[:4])}I", body[5:])

    def relation(self, number: int) -> Relation:
        body = self._body(number)
        with _decoding():
            at = body.index(0, body.index(0, 4) + 1) + 1
            identity, count = struct.unpack_from(">cH", body, at)
            at += 3
            fields, key = [], []
            for _ in range(count):
                end = body.index(0, at + 1)
                fields.append(Field(body[at + 1 : end].decode(), *struct.unpack_from(">Ii", body, end + 1)))
                key += [fields[-1].name] * (body[at] & 1)
                at = end + 9
            return Relation(int.from_bytes(body[:4]), identity.decode(), tuple(fields), tuple(key))

    def rows(self, numbers: Any, shape: Shape) -> Decoded:
        """Of messages that all change one table."""
        with _decoding():
            return self._rows(numbers, shape)

    def _rows(self, numbers: Any, shape: Shape) -> Decoded:
        tags, ends, width = self.tags[numbers], self._ends[numbers], len(shape.columns)
        at = self._starts[numbers] + _HEADER + 5
        operations = np.where(tags == DELETE, Operation.DELETE, tags == UPDATE).astype(np.uint8)
        has_two = (tags == UPDATE) & (self._bytes[at] != _NEW)
        origins = numbers
        if has_two.any():
            *_, (_, _, second) = self._values(at[has_two], ends[has_two], width)
            counts = 1 + has_two
            before = (np.cumsum(counts) - 2)[has_two]
            at, ends, operations, origins = (np.repeat(a, counts) for a in (at, ends, operations, numbers))
            at[before + 1], ends[before], operations[before] = second, second, Operation.BEFORE
        arrays, unchanged, data = [], {}, pa.py_buffer(self._data)
        stops = at + 3
        for n, (kinds, starts, stops) in enumerate(self._values(at, ends, width)):
            text = cut_out(data, starts, stops, kinds != _TEXT).cast(pa.string())
            if (missing := kinds == _UNCHANGED).any():
                has_old = missing & (np.roll(operations, 1) == Operation.BEFORE)
                text = text.take(np.arange(len(text)) - has_old)
                if (missing := missing & pc.is_null(text).to_numpy(zero_copy_only=False)).any():
                    unchanged[n] = missing
            arrays.append(from_text(text, shape.columns[n]))
        if (stops != ends).any():
            raise ValueError("a row does not end with its message")
        return Decoded(pa.RecordBatch.from_arrays(arrays, shape.names), operations, origins, unchanged)

    def _values(self, at: Any, ends: Any, width: int) -> Iterator[tuple[Any, Any, Any]]:
        """For each column of the rows that start `at`: what each value is, where it starts and ends."""
        if (self._numbers(">u2", at + 1) != width).any():
            raise ValueError(f"a row does not have its table's {width} columns")
        at = at + 3
        for _ in range(width):
            kinds = self._bytes[at]
            is_text = kinds == _TEXT
            starts = at + 1 + 4 * is_text
            at = starts + self._numbers(">u4", at + 1) * is_text
            if (at > ends).any() or not (is_text | (kinds == _NULL) | (kinds == _UNCHANGED)).all():
                raise ValueError("a value does not fit its row")
            yield kinds, starts, at
