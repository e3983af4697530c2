"""One connection to a SQLite file. Driver errors are sorted here, once."""

import sqlite3
import time
from collections import deque
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

from headwater.connectors import embedded
from headwater.connectors.cancellation import Cancellation
from headwater.connectors.protocols import Refused
from headwater.errors import Cancelled, HeadwaterError
from headwater.spec.connections import SqliteConnection

_BUSY_SECONDS = 0.1
_PROCESS_PRAGMAS = ("temp_store_directory", "data_store_directory", "hard_heap_limit", "soft_heap_limit")
# `fts3_tokenizer` gives and takes addresses in memory.
_PROCESS_FUNCTIONS = ("load_extension", "fts3_tokenizer")
_ROW_FAULTS = (sqlite3.SQLITE_CONSTRAINT, sqlite3.SQLITE_MISMATCH, sqlite3.SQLITE_TOOBIG)


class Client:
    def __init__(
        self, spec: SqliteConnection, connection: sqlite3.Connection, cancellation: Cancellation
    ) -> None:
        self.spec = spec
        self.connection = connection
        self.cancellation = cancellation

    @contextmanager
    def errors(self, *, rows: bool = False) -> Iterator[None]:
        """Turn the driver's errors into ours; with `rows`, those about a row into `Refused`."""
        self.cancellation.check()
        try:
            yield
        except sqlite3.Error as error:
            if self.cancellation.requested:
                raise Cancelled from None
            if _code(error) == sqlite3.SQLITE_BUSY:
                raise embedded.locked_out(self.spec) from None
            # A constraint with ON CONFLICT ROLLBACK has ended the whole transaction.
            if rows and _code(error) in _ROW_FAULTS and self.connection.in_transaction:
                raise Refused(str(error)) from None
            raise HeadwaterError(f"{self.spec.path}: {error}") from None

    def cursor(self, sql: str, parameters: Any = (), *, rows: bool = False) -> sqlite3.Cursor:
        """Start a statement. The wait for a lock is ours, because SQLite's own cannot be interrupted."""
        deadline = time.monotonic() + self.spec.lock_timeout
        while True:
            with self.errors(rows=rows):
                try:
                    return self.connection.execute(sql, parameters)
                except sqlite3.OperationalError as error:
                    if _code(error) != sqlite3.SQLITE_BUSY or time.monotonic() > deadline:
                        raise
            self.cancellation.sleep(0.01)

    def query(self, sql: str, parameters: Any = ()) -> list[Any]:
        with self.errors():
            return self.cursor(sql, parameters).fetchall()

    def execute(self, sql: str, *, rows: bool = False) -> int:
        with self.errors(rows=rows):
            cursor = self.cursor(sql, rows=rows)
            deque(cursor, maxlen=0)
            return max(cursor.rowcount, 0)


def _code(error: sqlite3.Error) -> int:
    return int(getattr(error, "sqlite_errorcode", 0)) & 0xFF


def reaches_outside(action: int, name: str | None, value: str | None) -> bool:
    """Whether what SQLite asks leave for would touch other files, or the process that it runs in."""
    if action == sqlite3.SQLITE_ATTACH:
        # VACUUM INTO attaches its file too. A plain VACUUM attaches a nameless one.
        return name != ""
    if action == sqlite3.SQLITE_PRAGMA:
        return (name or "").lower() in _PROCESS_PRAGMAS
    return action == sqlite3.SQLITE_FUNCTION and (value or "").lower() in _PROCESS_FUNCTIONS


@contextmanager
def open_client(spec: SqliteConnection, cancellation: Cancellation, *, create: bool) -> Iterator[Client]:
    embedded.check_place(spec, "SQLite", create=create)
    is_new = not Path(spec.path).exists()
    try:
        connection = sqlite3.connect(
            spec.path, timeout=_BUSY_SECONDS, isolation_level=None, check_same_thread=False
        )
    except sqlite3.Error as error:
        raise HeadwaterError(f"{spec.path}: {error}") from None
    # Closing rolls back whatever was not committed.
    with closing(connection), cancellation.interrupting(connection.interrupt):
        connection.set_authorizer(
            lambda action, name, value, *_: (
                sqlite3.SQLITE_DENY if reaches_outside(action, name, value) else sqlite3.SQLITE_OK
            )
        )
        client = Client(spec, connection, cancellation)
        client.execute("PRAGMA foreign_keys = ON")
        if is_new:
            # So that readers see the old rows during a load. An existing file keeps its owner's choice.
            client.execute("PRAGMA journal_mode = WAL")
        yield client
