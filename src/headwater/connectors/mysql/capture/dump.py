"""A connection on which the server sends its binary log, event by event."""

import secrets
import struct
import time
from collections.abc import Iterator
from contextlib import contextmanager

from headwater.connectors import network
from headwater.connectors.cancellation import Cancellation
from headwater.connectors.changes.model import Position
from headwater.connectors.changes.sources import GATHER_SECONDS, PAUSE_SECONDS, READ_BYTES, LogGone
from headwater.connectors.mysql.capture.positions import Gtids, spell
from headwater.connectors.mysql.client import Client, connected
from headwater.errors import ConnectionFailed
from headwater.spec.connections import MySqlConnection
from headwater.sql.dialects import MYSQL

_BY_POSITION, _BY_GTIDS = 0x12, 0x1E
_FULL_PACKET = 0xFFFFFF
_ERROR, _CANNOT_READ = 0xFF, 1236
_SILENCE_SECONDS = 120
_NAP_SECONDS = 0.001
# The server sends checksums only to a reader that says it knows them. Heartbeats are in nanoseconds.
_SESSION = """
SET @master_binlog_checksum = @@global.binlog_checksum, @source_binlog_checksum = @@global.binlog_checksum,
    @master_heartbeat_period = 1000000000, @source_heartbeat_period = 1000000000,
    @mariadb_slave_capability = 4
"""


class Dump:
    def __init__(self, client: Client, start: Position) -> None:
        self._client, self._start = client, start
        self._data = b""
        self._heard_at = time.monotonic()
        client.execute(_SESSION)
        # The server ends any other reader that has this id.
        reader, gtids = 2**31 + secrets.randbits(30), start["gtids"]
        if gtids is None:
            request = struct.pack("<IHI", start["byte"], 0, reader) + start["file"].encode()
        elif client.is_mariadb:
            client.execute(f"SET @slave_connect_state = {MYSQL.string(gtids)}")
            request = struct.pack("<IHI", 4, 0, reader)
        else:
            packed = Gtids(gtids).packed()
            request = struct.pack("<HIIQI", 4, reader, 0, 4, len(packed)) + packed
        with client.errors():
            by_gtids = gtids is not None and not client.is_mariadb
            client.connection._execute_command(_BY_GTIDS if by_gtids else _BY_POSITION, request)

    def gather(self) -> list[bytes]:
        """The events of a moment."""
        socket, size = self._client.connection._sock, 0
        pieces: list[bytes] = []
        deadline = time.monotonic() + GATHER_SECONDS
        is_closed = False
        with self._client.errors():
            while size < READ_BYTES and time.monotonic() < deadline and not is_closed:
                socket.settimeout(PAUSE_SECONDS if pieces else GATHER_SECONDS)
                try:
                    pieces.append(piece := socket.recv(1 << 20))
                except TimeoutError:
                    break
                size, is_closed, self._heard_at = size + len(piece), not piece, time.monotonic()
                if len(piece) < 4096:
                    time.sleep(_NAP_SECONDS)
        events = self._events(b"".join([self._data, *pieces])) if size else []
        if not events and (is_closed or time.monotonic() > self._heard_at + _SILENCE_SECONDS):
            raise ConnectionFailed(f"lost the connection to {self._client.label}")
        return events

    def _events(self, data: bytes) -> list[bytes]:
        events: list[bytes] = []
        at, length, header_at = 0, len(data), struct.Struct("<IB").unpack_from
        while at + 5 <= length:
            header, marker = header_at(data, at)
            size = header & _FULL_PACKET
            if (end := at + 4 + size) > length:
                break
            if marker:
                raise self._failure(data[at + 4 : end])
            event = data[at + 5 : end]
            # An event of 16 MB or more goes on in further packets.
            while size == _FULL_PACKET and end + 4 <= length:
                size = int.from_bytes(data[end : end + 3], "little")
                event, end = event + data[end + 4 : end + 4 + size], end + 4 + size
            if size == _FULL_PACKET or end > length:
                break
            events.append(event)
            at = end
        self._data = data[at:]
        return events

    def _failure(self, packet: bytes) -> Exception:
        label = self._client.label
        if packet[0] != _ERROR:
            return ConnectionFailed(f"{label} has ended the stream of changes")
        message = packet[9:].decode(errors="replace")
        if int.from_bytes(packet[1:3], "little") == _CANNOT_READ:
            return LogGone(f"{label} cannot send its log from {spell(self._start)}: {message}")
        return ConnectionFailed(f"{label} stopped sending its log: {message}")


@contextmanager
def open_dump(spec: MySqlConnection, start: Position, cancellation: Cancellation) -> Iterator[Dump]:
    with network.tunnel_of(spec) as tunnel, connected(spec, tunnel) as (connection, interrupt):
        client = Client(spec, connection, cancellation, interrupt)
        client.set_up()
        yield Dump(client, start)
