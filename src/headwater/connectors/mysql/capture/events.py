"""Sorts the events of the binary log into transactions, and keeps the position between them."""

import struct
import zlib
from collections.abc import Iterable, Iterator
from typing import Literal, NamedTuple

import pyarrow as pa

from headwater.connectors.changes.model import Operation, Position
from headwater.connectors.changes.sources import Undecodable
from headwater.connectors.mysql.capture import positions
from headwater.connectors.mysql.capture.fields import Fields, decoding

_HEADER = struct.Struct("<IBIIIH")
"""The time, kind, server, size, where the next event starts, and flags."""
_BODY = _HEADER.size
_QUERY, _ROTATE, _FORMAT, _XID, _LOAD, _TABLE_MAP, _INCIDENT = 2, 4, 15, 16, 18, 19, 26
_GTID, _ANONYMOUS, _XA_PREPARE, _PARTIAL_UPDATE, _PAYLOAD, _TAGGED_GTID = 33, 34, 38, 39, 40, 42
_HEARTBEAT, _MARIADB_GTID, _COMPRESSED_QUERY = 27, 162, 165
_OPERATIONS = (Operation.INSERT, Operation.UPDATE, Operation.DELETE)
_ROWS = {first + n: operation for first in (23, 30, 166) for n, operation in enumerate(_OPERATIONS)}
_SAY_NOTHING = {3, 5, 9, 11, 13, 14, 17, 27, 28, 29, 35, 36, 37, 160, 161, 163, 164}
_IGNORABLE, _STANDALONE, _GROUP_COMMIT, _XA = 0x80, 0x01, 0x02, 0xC0
_ALTER_STARTED, _ALTER_UNDONE = 0x02, 0x08
_STATUS_SIZES = {0: 4, 1: 8, 3: 4, 4: 6}
_NO_BACKSLASH_ESCAPES, _STRICT = 1 << 20, 3 << 21


class RowEvent(NamedTuple):
    table_map: bytes
    operation: Operation
    data: bytes
    """From the number of columns on."""
    is_compressed: bool


class Statement(NamedTuple):
    database: str
    sql: bytes
    collation: int | None
    has_backslash_escapes: bool
    is_strict: bool


class Unreadable(NamedTuple):
    why: str
    table_map: bytes | None = None
    """By default, it concerns every table."""


class Transaction(NamedTuple):
    """Or a part of one."""

    place: int
    time: int
    items: list[RowEvent | Statement | Unreadable]


class Landmark(NamedTuple):
    """An event of a file, and what begins with it."""

    kind: Literal["file", "transaction", "nothing"]
    second: int
    start: int
    end: int


def landmark_of(event: bytes, after: int) -> Landmark | None:
    """`after` is where the one before it ended. None for one that the server has made up."""
    with decoding("an event"):
        time, kind, _, size, following, _ = _HEADER.unpack_from(event)
    if kind == _HEARTBEAT or (kind == _ROTATE and not time):
        return None
    # MariaDB leaves some events out. From 11.4 on, those inside a transaction do not say where they end.
    end = after + ((following - after) % 2**32 if following else size)
    if kind in (_GTID, _ANONYMOUS, _MARIADB_GTID):
        return Landmark("transaction", _micros(kind, event[_BODY:], time) // 10**6, end - size, end)
    return Landmark("file" if kind == _FORMAT else "nothing", time, end - size, end)


def _micros(kind: int, body: bytes, time: int) -> int:
    """When the transaction that an event begins was committed. Only MySQL has more than its second."""
    exact = 0 if kind == _MARIADB_GTID else int.from_bytes(body[42:49], "little") % 2**55
    return exact or time * 10**6


class Events:
    def __init__(self, start: Position, end: Position | None = None) -> None:
        self._file, self._byte, self._server = start["file"], start["byte"], start["server"]
        self._gtids = None if start["gtids"] is None else positions.Gtids(start["gtids"])
        self._end, self._reading = end, start["file"]
        self._trailer = 0
        """The size of an event's checksum."""
        self._maps: dict[bytes, bytes] = {}
        self._gtid: tuple[bytes, int, int] | tuple[int, int, int] | None = None
        self._is_standalone = self._is_void = False
        self.done: list[Transaction] = []
        self.open: Transaction | None = None
        self.open_bytes = 0
        self.has_ended = end is not None and positions.reached(start, end)

    @property
    def position(self) -> Position:
        """After the last that is done."""
        gtids = None if self._gtids is None else str(self._gtids)
        return {"file": self._file, "byte": self._byte, "gtids": gtids, "server": self._server}

    def take(self, events: Iterable[bytes]) -> None:
        with decoding("an event"):
            for event in events:
                if self.has_ended:
                    return
                time, kind, server, size, following, flags = _HEADER.unpack_from(event)
                if size != len(event):
                    raise ValueError("its size is not what it says")
                if kind == _FORMAT:
                    self._trailer = 4 * (event[-5] == 1)
                elif kind == _ROTATE:
                    self._rotate(event)
                    continue
                elif kind not in _SAY_NOTHING:
                    if self._trailer and not _has_checksum(event):
                        raise ValueError("its checksum is wrong")
                    body = event[_BODY : size - self._trailer]
                    if kind in (_GTID, _ANONYMOUS, _MARIADB_GTID):
                        self._begin(kind, body, time, server, following)
                    elif self._inner(kind, body, flags):
                        self._commit()
                if self.open is None and following:
                    self._move(following)

    def _rotate(self, event: bytes) -> None:
        # The first comes before the event that says whether there are checksums.
        self._reading = event[_BODY + 8 : len(event) - 4 * _has_checksum(event)].decode()
        self._move(int.from_bytes(event[_BODY : _BODY + 8], "little"))

    def _move(self, byte: int) -> None:
        # By GTIDs the server starts at the top of a file. And in a file of over 4 GB, the count wraps.
        if self._reading != self._file or byte > self._byte:
            self._file, self._byte = self._reading, byte
        self.has_ended = self._end is not None and positions.reached(self.position, self._end)

    def _begin(self, kind: int, body: bytes, time: int, server: int, following: int) -> None:
        if self.open is not None:
            raise ValueError("a transaction starts inside another")
        if kind == _MARIADB_GTID:
            number, domain, flags = struct.unpack_from("<QIB", body)
            self._gtid, self._is_standalone = (domain, server, number), bool(flags & _STANDALONE)
            # With binlog_alter_two_phase, an ALTER is logged at its start, and again at its end.
            more = b"" if flags & _XA else body[21 if flags & _GROUP_COMMIT else 13 :]
            self._is_void = bool(more and more[0] & (_ALTER_STARTED | _ALTER_UNDONE))
        else:
            uuid, number = struct.unpack_from("<16sQ", body, 1)
            self._gtid, self._is_standalone = (uuid, number, number) if kind == _GTID else None, True
        micros = _micros(kind, body, time)
        self.open, self.open_bytes = Transaction(positions.place_of(self._reading, following), micros, []), 0

    def _commit(self) -> None:
        assert self.open is not None
        if self._gtids is not None and self._gtid:
            origin, first, last = self._gtid
            if isinstance(origin, bytes):
                self._gtids.add(origin, first, last)
            else:
                self._gtids.advance(origin, first, last)
        self.done.append(self.open)
        self.open = None
        self._maps.clear()

    def _inner(self, kind: int, body: bytes, flags: int) -> bool:
        """Whether it ends its transaction."""
        if self.open is None:
            if kind == _INCIDENT:
                why = "the server says that changes are missing from its log"
                self.done.append(
                    Transaction(positions.place_of(self._file, self._byte), 0, [Unreadable(why)])
                )
                return False
            if flags & _IGNORABLE:
                return False
            if kind == _TAGGED_GTID:
                raise Undecodable("the binary log has a GTID with a tag, which Headwater cannot follow")
            raise ValueError(f"one of kind {kind} is outside a transaction; a position must lie between two")
        items = self.open.items
        self.open_bytes += len(body)
        if (operation := _ROWS.get(kind)) is not None:
            start = 8 + int.from_bytes(body[8:10], "little") if 30 <= kind <= 32 else 8
            items.append(RowEvent(self._maps[body[:6]], operation, body[start:], kind >= 166))
        elif kind == _TABLE_MAP:
            self._maps[body[:6]] = body[8:]
        elif kind == _XID:
            return True
        elif kind in (_QUERY, _LOAD, _COMPRESSED_QUERY):
            return self._query(_statement(kind, body))
        elif kind == _PAYLOAD:
            return any(self._inner(*event) for event in _unpacked(body))
        elif kind == _PARTIAL_UPDATE:
            why = "a connection logged a part of a JSON value (binlog_row_value_options)"
            items.append(Unreadable(why, self._maps[body[:6]]))
        elif kind == _XA_PREPARE:
            if not body[0]:
                self._doubt(
                    "an XA transaction changed it, and the log does not say there whether that commits"
                )
            return True
        elif kind == _INCIDENT:
            items.append(Unreadable("the server says that changes are missing from its log"))
            return self._is_standalone
        elif kind not in _SAY_NOTHING and not flags & _IGNORABLE:
            raise Undecodable(f"the binary log has an event of kind {kind}, which Headwater does not know")
        return False

    def _query(self, statement: Statement) -> bool:
        assert self.open is not None
        start = statement.sql[:12].upper()
        if start == b"BEGIN" or start.startswith(b"XA START"):
            self._is_standalone = False
        elif start.startswith(b"ROLLBACK"):
            self._doubt("a transaction that also changed a table with no transactions was rolled back")
        elif not (self._is_void or start == b"COMMIT" or start.startswith((b"SAVEPOINT", b"XA "))):
            self.open.items.append(statement)
        return self._is_standalone or start in (b"COMMIT", b"ROLLBACK")

    def _doubt(self, why: str) -> None:
        """About each table that the transaction has changed. It goes ahead of the rows."""
        assert self.open is not None
        self.open.items[:0] = [Unreadable(why, table_map) for table_map in self._maps.values()]


def _has_checksum(event: bytes) -> bool:
    # That of any bytes followed by their own is this constant.
    return zlib.crc32(event) == 0x2144DF1C


def inflated(data: bytes) -> bytes:
    """As MariaDB compresses a part of an event."""
    size = int.from_bytes(data[1 : 1 + (data[0] & 7)])
    if len(whole := zlib.decompressobj().decompress(data[1 + (data[0] & 7) :], size + 1)) != size:
        raise ValueError("its compressed part is not of the size that it says")
    return whole


def _statement(kind: int, body: bytes) -> Statement:
    name_size, _, status_size = struct.unpack_from("<BHH", body, 8)
    fields = Fields(body[26 if kind == _LOAD else 13 :])
    status, database, sql = Fields(fields.take(status_size)), fields.take(name_size + 1), fields.rest()
    found = {}
    # Those that matter come first. There is no way past one whose size is unknown.
    while status and ((code := status.number(1)) in _STATUS_SIZES or code == 6):
        found[code] = status.take(_STATUS_SIZES.get(code) or status.number(1))
    collation = int.from_bytes(found[4][:2], "little") if 4 in found else None
    mode, sql = (
        int.from_bytes(found.get(1, b""), "little"),
        inflated(sql) if kind == _COMPRESSED_QUERY else sql,
    )
    return Statement(
        database[:-1].decode(), sql, collation, not mode & _NO_BACKSLASH_ESCAPES, bool(mode & _STRICT)
    )


def _unpacked(body: bytes) -> Iterator[tuple[int, bytes, int]]:
    """The events of a transaction that MySQL has compressed."""
    fields, header = Fields(body), {}
    while name := fields.packed():
        header[name] = Fields(fields.counted()).packed()
    stream = pa.input_stream(pa.py_buffer(fields.rest()), compression="zstd" if header.get(2) == 0 else None)
    while start := stream.read(_BODY):
        _, kind, _, size, _, flags = _HEADER.unpack(start)
        if not _BODY <= size <= header.get(3, len(body)):
            raise ValueError("one inside it is larger than the whole")
        yield kind, stream.read(size - _BODY), flags
