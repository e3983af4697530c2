"""One connection to PostgreSQL. Driver errors are sorted here, once."""

import os
import selectors
from collections import deque
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from functools import partial
from itertools import islice, takewhile
from operator import itemgetter
from typing import Any, NamedTuple

import psycopg
from psycopg import pq

from headwater.connectors import network
from headwater.connectors.cancellation import Cancellation
from headwater.connectors.protocols import BATCH_BYTES, Refused, WireBatch
from headwater.connectors.reuse import reused
from headwater.errors import Cancelled, ConnectionFailed, HeadwaterError
from headwater.spec.connections import PostgresConnection

_DEFAULTS = {
    "application_name": "headwater",
    "connect_timeout": "10",
    "keepalives_idle": "30",
    "keepalives_interval": "10",
    "keepalives_count": "6",
}
_SESSION = "SET standard_conforming_strings = on"
# What makes text output exact and the same on every server.
TRANSFER_SETTINGS = (
    "SET DateStyle = 'ISO'; SET IntervalStyle = 'postgres'; "
    "SET extra_float_digits = 3; SET bytea_output = 'hex'"
)
# Bad data, a broken constraint, a view's check option, an exception raised by a trigger, two rows
# for one key, and a value too large for an index.
_ROW_FAULTS = ("22", "23", "44", "P0001", "21000", "54000")
_ROWS_AT_A_TIME = 1024
_SEND_BYTES = 512 << 10


BINARY_HEADER = b"PGCOPY\n\xff\r\n\0" + bytes(8)
BINARY_TRAILER = b"\xff\xff"


class Payload(NamedTuple):
    """Rows in a format of COPY. In the binary one, the last piece ends with its trailer."""

    format: str
    pieces: Iterable[tuple[Any, int]]
    """Bytes, and how many rows they bring."""


class Client:
    def __init__(
        self, spec: PostgresConnection, connection: psycopg.Connection[Any], cancellation: Cancellation
    ) -> None:
        self.spec = spec
        self.connection = connection
        self.cancellation = cancellation
        self.database = connection.info.dbname
        self.label = f"PostgreSQL at {spec.place}"
        self._socket = connection.fileno()
        self._selector = getattr(selectors, "PollSelector", selectors.SelectSelector)()
        self._selector.register(self._socket, selectors.EVENT_READ)

    @contextmanager
    def errors(self, *, rows: bool = False) -> Iterator[None]:
        """Turn the driver's errors into ours; with `rows`, those about a row into `Refused`."""
        try:
            yield
        except psycopg.Error as error:
            if self.cancellation.requested:
                raise Cancelled from None
            state = error.sqlstate or ""
            if state.startswith(("08", "57P")) or (not state and isinstance(error, psycopg.OperationalError)):
                raise ConnectionFailed(f"lost the connection to {self.label}: {_summary(error)}") from None
            if rows and state.startswith(_ROW_FAULTS):
                _, found, rest = (error.diag.context or "").partition(", column ")
                column = error.diag.column_name or (rest.partition(": ")[0] if found else None)
                raise Refused(_summary(error), column) from None
            failure = HeadwaterError(f"{self.label}: {_summary(error)}")
            failure.code = state
            raise failure from None

    def query(self, sql: str, parameters: Any = None) -> list[Any]:
        with self.errors():
            return self.connection.execute(sql.encode(), parameters).fetchall()

    def execute(self, sql: str, *, rows: bool = False) -> int:
        self.cancellation.check()
        with self.errors(rows=rows):
            return max(self.connection.execute(sql.encode()).rowcount, 0)

    def reset(self) -> None:
        self.execute("DISCARD ALL")
        self.execute(_SESSION)

    def discard(self, sql: str) -> int:
        """Run a statement without holding the rows that it may return; give the number that it changed."""
        self.cancellation.check()
        pgconn = self.connection.pgconn
        with self.errors():
            self._send(sql)
            pgconn.set_single_row_mode()
            result = self._finish()
            changes = (result.command_status or b"").startswith((b"INSERT", b"UPDATE", b"DELETE", b"MERGE"))
            made = result.status == pq.ExecStatus.COMMAND_OK
            return (result.command_tuples or 0) if changes or made else 0

    def results(self, sql: str) -> Iterator[pq.abc.PGresult]:
        """Start one statement. Each row is a result of its own, in text, and the last result has none."""
        self.cancellation.check()
        self.connection.pgconn.send_query_params(sql.encode(), None)
        self.connection.pgconn.set_single_row_mode()
        return self._results()

    def describe(self, sql: str) -> list[tuple[str, int, int]]:
        """The name, type and type modifier of each column of a query, which does not run."""
        pgconn = self.connection.pgconn
        with self._on_one_session(), self.errors():
            pgconn.send_prepare(b"", sql.encode())
            self._finish()
            pgconn.send_describe_prepared(b"")
            result = self._finish()
        return [
            ((result.fname(n) or b"").decode(), result.ftype(n), result.fmod(n))
            for n in range(result.nfields)
        ]

    @contextmanager
    def _on_one_session(self) -> Iterator[None]:
        """Outside a transaction, a pooler may send each request to another."""
        if self.connection.info.transaction_status != pq.TransactionStatus.IDLE:
            yield
            return
        self.execute("BEGIN")
        try:
            yield
        except (Cancelled, ConnectionFailed):
            raise
        except HeadwaterError:
            self.execute("ROLLBACK")
            raise
        self.execute("ROLLBACK")

    # COPY goes through libpq itself: psycopg's wrappers cost a Python call for each row that is read,
    # and take the interpreter's lock for every 32 kB that are written.

    def copy_out(self, sql: str, most_rows: int, *, binary: bool = False) -> Iterator[WireBatch]:
        """The rows of a COPY TO STDOUT, without the header and trailer that the binary format has."""
        with self.errors():
            self._send(sql)
            self._start_copy()
            receive = partial(self.connection.pgconn.get_copy_data, 1)
            pieces: list[bytes] = []
            rows = size = 0
            header = len(BINARY_HEADER) if binary else 0
            more = True
            while more:
                # A message is a row. An empty one means that no whole row has arrived, or the copy is over.
                wanted = min(most_rows - rows, _ROWS_AT_A_TIME)
                arrived = list(islice(takewhile(len, map(itemgetter(1), iter(receive, None))), wanted))
                if len(arrived) < wanted:
                    more = self._await_copy_data()
                if arrived and header:
                    arrived[0], header = arrived[0][header:], 0
                if arrived and binary and bytes(arrived[-1]) == BINARY_TRAILER:
                    arrived.pop()
                pieces.append(b"".join(arrived))
                rows, size = rows + len(arrived), size + len(pieces[-1])
                if rows and (not more or rows == most_rows or size >= BATCH_BYTES):
                    yield WireBatch(b"".join(pieces), rows)
                    pieces, rows, size = [], 0, 0

    def _await_copy_data(self) -> bool:
        """Wait for more of a copy; false if it has ended well."""
        pgconn = self.connection.pgconn
        result = None if pgconn.is_busy() else pgconn.get_result()
        if result is not None and result.status == pq.ExecStatus.COPY_OUT:
            self._receive()
            # libpq reads only what its buffer holds, 16 kB at first, and doubles it when a read fills it.
            pgconn.consume_input()
            return True
        if result is not None:
            self.check(result)
        self._finish()
        return False

    def copy_in(self, sql: str, pieces: Iterable[Any]) -> int:
        pgconn = self.connection.pgconn
        with self.errors(rows=True):
            self._send(sql)
            self._start_copy()
            for piece in pieces:
                view = memoryview(piece)
                for start in range(0, len(view), _SEND_BYTES):
                    while not pgconn.put_copy_data(view[start : start + _SEND_BYTES]):
                        self._flush()
                    self._flush()
            while not pgconn.put_copy_end():
                self._flush()
            return self._finish().command_tuples or 0

    def _send(self, sql: str) -> None:
        self.connection.pgconn.send_query(sql.encode())

    def _wait(self, events: int) -> None:
        self._selector.modify(self._socket, events)
        while not self._selector.select(2):
            # Two seconds on, the server has either seen the cancel or is out of reach.
            if self.cancellation.requested and not self._selector.select(2):
                raise Cancelled

    def _flush(self) -> None:
        while self.connection.pgconn.flush():
            self._wait(selectors.EVENT_READ | selectors.EVENT_WRITE)
            self.connection.pgconn.consume_input()

    def _receive(self) -> None:
        self._wait(selectors.EVENT_READ)
        self.connection.pgconn.consume_input()

    def next_result(self) -> pq.abc.PGresult | None:
        self._flush()
        while self.connection.pgconn.is_busy():
            self._receive()
        return self.connection.pgconn.get_result()

    def _start_copy(self) -> None:
        while (result := self.next_result()) is not None:
            if result.status in (pq.ExecStatus.COPY_IN, pq.ExecStatus.COPY_OUT):
                return
            self.check(result)

    def _results(self) -> Iterator[pq.abc.PGresult]:
        while (result := self.next_result()) is not None:
            if result.status in (pq.ExecStatus.COPY_IN, pq.ExecStatus.COPY_OUT):
                raise HeadwaterError("COPY with STDIN or STDOUT cannot run here; use a copy step")
            self.check(result)
            yield result

    def _finish(self) -> pq.abc.PGresult:
        last = deque(self._results(), maxlen=1)
        return last[0] if last else self.connection.pgconn.make_empty_result(pq.ExecStatus.EMPTY_QUERY)

    def check(self, result: pq.abc.PGresult) -> None:
        if result.status == pq.ExecStatus.FATAL_ERROR:
            error = psycopg.errors.error_from_result(result)
            if not error.sqlstate:
                raise psycopg.OperationalError(str(error))
            with suppress(psycopg.OperationalError):
                while self.next_result() is not None:
                    pass
            raise error


def _summary(error: psycopg.Error) -> str:
    diagnosis = error.diag
    if diagnosis.message_primary:
        detail = diagnosis.message_detail or diagnosis.message_hint or ""
        shown = "" if detail.startswith("Failing row contains") else detail
        return " ".join(f"{diagnosis.message_primary}{f'. {shown}' if shown else ''}".split())
    first = str(error).strip().partition("\n")[0]
    return " ".join(first.rpartition("failed: ")[2].removeprefix("FATAL:").split())


def new_connection(spec: PostgresConnection, tunnel: int | None, **more: str) -> psycopg.Connection[Any]:
    network.check_tls_files(spec)
    password = spec.password.get_secret_value() if spec.password else None
    address = {"host": spec.host, "port": spec.port, "dbname": spec.database, "user": spec.user}
    if tunnel:
        # The certificate is still checked against `host`.
        address |= {"hostaddr": network.LOOPBACK, "port": tunnel}
    settings: dict[str, Any] = (
        _DEFAULTS | spec.libpq_options() | address | {"password": password, "client_encoding": "UTF8"} | more
    )
    if spec.is_shared:
        # No file can be below the null device, so libpq finds none of this account's passwords or keys.
        absent = dict.fromkeys(("passfile", "sslcert", "sslkey"), f"{os.devnull}/none")
        settings = absent | {"gssencmode": "disable"} | settings | {"password": password or ""}
    try:
        return psycopg.connect(
            psycopg.conninfo.make_conninfo(**settings), autocommit=True, prepare_threshold=None
        )
    except psycopg.Error as error:
        raise network.unreachable(f"PostgreSQL at {spec.place}", _summary(error)) from None


@contextmanager
def open_client(spec: PostgresConnection, cancellation: Cancellation) -> Iterator[Client]:
    def connect(stack: ExitStack) -> psycopg.Connection[Any]:
        tunnel = stack.enter_context(network.tunnel_of(spec))
        # Closing rolls back whatever was not committed.
        return stack.enter_context(closing(new_connection(spec, tunnel)))

    def reset(connection: psycopg.Connection[Any]) -> None:
        status = connection.info.transaction_status
        if status not in (pq.TransactionStatus.IDLE, pq.TransactionStatus.INTRANS):
            raise ConnectionFailed("the connection is busy or broken")
        client = Client(spec, connection, cancellation)
        if status is pq.TransactionStatus.INTRANS:
            client.execute("ROLLBACK")
        client.execute("DISCARD ALL")

    with (
        reused(spec, connect, reset) as connection,
        cancellation.interrupting(partial(connection.cancel_safe, timeout=3)),
    ):
        client = Client(spec, connection, cancellation)
        client.execute(_SESSION)
        yield client
