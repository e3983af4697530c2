"""Finds the rows of a result among the bytes that the server sends, in the binary format or as text."""

import struct
from collections.abc import Iterator
from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np
import pymysql

from headwater.connectors.mysql.row_cursor import SLACK
from headwater.connectors.protocols import BATCH_BYTES

_HEADER_BYTES = 4
_FULL_PACKET = 0xFFFFFF
_END, _ERROR = 0xFE, 0xFF
_READ_BYTES = 1 << 20
_START = struct.Struct("<HBxB")
"""Of a packet: the low and high parts of its size, and the first byte after its header."""


class Rows(NamedTuple):
    data: bytearray
    """With room after the last row. The next rows are written over it."""
    starts: Any


class _Inbox:
    """Its buffer is used again and again, since fresh memory costs more than reading into it."""

    def __init__(self, connection: Any) -> None:
        self._read = connection._rfile.read1
        self.data, self.size = bytearray(), 0

    def receive(self, until: int) -> None:
        while self.size < until:
            if not (piece := self._read(_READ_BYTES)):
                raise pymysql.OperationalError(2013, "the server closed it in the middle of a result")
            if (end := self.size + len(piece)) + len(SLACK) > len(self.data):
                # Not in place: Arrow may still hold the old one.
                self.data = self.data + bytes(max(len(piece), end // 2) + len(SLACK))
            memoryview(self.data)[self.size : end] = piece
            self.size = end

    def cut(self, start: int, end: int) -> None:
        view = memoryview(self.data)
        view[start : self.size - (end - start)] = view[end : self.size]
        self.size -= end - start


def rows(connection: Any) -> Iterator[Rows]:
    """The rows of the running query, a few megabytes at a time."""
    inbox, at = _Inbox(connection), 0
    starts: list[Any] = []
    walk = _short_rows

    def found() -> Rows:
        return Rows(inbox.data, np.concatenate(starts) + _HEADER_BYTES)

    while True:
        inbox.receive(at + _START.size)
        if at >= BATCH_BYTES:
            yield found()
            inbox.cut(0, at)
            starts, at = [], 0
        passed, at = walk(memoryview(inbox.data)[: inbox.size], at)
        starts.append(passed)
        if at + _START.size > inbox.size:
            continue
        low, high, first = _START.unpack_from(inbox.data, at)
        size = high << 16 | low
        end = at + _HEADER_BYTES + size
        # Only a row of several packets can start with such a byte too.
        if first >= _END and size < _FULL_PACKET:
            inbox.receive(end)
            if first == _ERROR:
                pymysql.err.raise_mysql_exception(bytes(inbox.data[at + _HEADER_BYTES : end]))
            if at:
                yield found()
            return
        # A row of 16 MB or more goes on in further packets; their headers are cut out.
        while size == _FULL_PACKET:
            inbox.receive(end + _HEADER_BYTES)
            size = int.from_bytes(inbox.data[end : end + 3], "little")
            inbox.cut(end, end + _HEADER_BYTES)
            end += size
        starts.append([at])
        at, walk = end, _usual_rows


def _usual_rows(data: memoryview, at: int) -> tuple[Any, int]:
    """The starts of rows under 64 kB, and their end. Only a row says where the next is, hence the loop."""
    start_at, starts = _START.unpack_from, []
    with suppress(struct.error):
        while True:
            size, high, first = start_at(data, at)
            if high or first >= _END:
                break
            starts.append(at)
            at += size + _HEADER_BYTES
    return np.fromiter(starts, np.intp, len(starts)), at


def _short_rows(data: memoryview, at: int) -> tuple[Any, int]:
    """The same for rows under 256 bytes, in half of the time: it takes all for such, and looks afterwards."""
    sizes, whole, guess = [], data[:-_HEADER_BYTES], at
    with suppress(IndexError):
        while True:
            sizes.append(size := whole[guess])
            guess += size + 4
    bounds = (
        np.concatenate([[0], np.frombuffer(bytes(sizes), np.uint8).astype(np.intp) + _HEADER_BYTES]).cumsum()
        + at
    )
    starts, octets = bounds[:-1], np.frombuffer(data, np.uint8)
    others = np.flatnonzero(
        octets[1:].take(starts) | octets[2:].take(starts) | (octets[4:].take(starts) >= _END)
    )
    count = others[0] if len(others) else len(starts)
    return starts[:count], int(bounds[count])
