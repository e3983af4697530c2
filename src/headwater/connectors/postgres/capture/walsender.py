"""A replication connection: its commands, and the messages that a slot streams."""

import selectors
import struct
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from functools import partial
from itertools import takewhile
from operator import itemgetter

import psycopg
from psycopg import pq

from headwater.connectors import network
from headwater.connectors.cancellation import Cancellation
from headwater.connectors.changes.sources import GATHER_SECONDS, PAUSE_SECONDS, READ_BYTES
from headwater.connectors.postgres.client import TRANSFER_SETTINGS, Client, new_connection
from headwater.errors import ConnectionFailed
from headwater.spec.connections import PostgresConnection

_STATUS = struct.Struct(">cqqqq?")
_SILENCE_SECONDS = 120
_NAP_SECONDS = 0.001


def lsn_text(lsn: int) -> str:
    return f"{lsn >> 32:X}/{lsn & 0xFFFFFFFF:X}"


class WalSender(Client):
    def start(self, name: str, lsn: int) -> None:
        options = f"proto_version '1', publication_names '{name}'"
        with self.errors():
            try:
                self._send(f"START_REPLICATION SLOT {name} LOGICAL {lsn_text(lsn)} ({options})")
                while (result := self.next_result()) and result.status != pq.ExecStatus.COPY_BOTH:
                    self.check(result)
            except psycopg.errors.ObjectInUse:
                raise ConnectionFailed(
                    f"{self.label} still serves the slot {name} to another reader"
                ) from None
        self._selector.modify(self._socket, selectors.EVENT_READ)
        self._heard_at = time.monotonic()

    def gather(self) -> list[bytes]:
        """The messages of a moment."""
        pgconn = self.connection.pgconn
        receive = partial(pgconn.get_copy_data, 1)
        messages: list[bytes] = []
        size, deadline = 0, time.monotonic() + GATHER_SECONDS
        with self.errors():
            while size < READ_BYTES:
                # Copied at once, so that libpq's memory is used again while it is still in the cache.
                views = takewhile(len, map(itemgetter(1), iter(receive, None)))
                arrived = list(map(memoryview.tobytes, views))
                self._check_streaming()
                messages += arrived
                size += (taken := sum(map(len, arrived)))
                if time.monotonic() > deadline:
                    break
                if 0 < taken < 4096:
                    # The server sends each row by itself, and must wake a reader that is waiting for it.
                    time.sleep(_NAP_SECONDS)
                if self._selector.select(PAUSE_SECONDS):
                    pgconn.consume_input()
                elif messages or self.cancellation.requested:
                    break
        if messages:
            self._heard_at = time.monotonic()
        elif time.monotonic() > self._heard_at + _SILENCE_SECONDS:
            raise ConnectionFailed(f"{self.label} has sent nothing for {_SILENCE_SECONDS} seconds")
        return messages

    def _check_streaming(self) -> None:
        pgconn = self.connection.pgconn
        result = None if pgconn.is_busy() else pgconn.get_result()
        if result is None or result.status != pq.ExecStatus.COPY_BOTH:
            self.check(result or self._finish())
            raise ConnectionFailed(f"{self.label} has ended the stream of changes")

    def tell(self, received: int, confirmed: int, *, wants_reply: bool) -> None:
        status = _STATUS.pack(b"r", received, confirmed, confirmed, 0, wants_reply)
        with self.errors():
            while not self.connection.pgconn.put_copy_data(status):
                self._flush()
            self._flush()
        self._selector.modify(self._socket, selectors.EVENT_READ)


@contextmanager
def open_walsender(spec: PostgresConnection, cancellation: Cancellation) -> Iterator[WalSender]:
    with (
        network.tunnel_of(spec) as tunnel,
        closing(new_connection(spec, tunnel, replication="database")) as connection,
    ):
        sender = WalSender(spec, connection, cancellation)
        sender.execute(f"{TRANSFER_SETTINGS}; SET TimeZone = 'UTC'")
        yield sender
