"""How the store connects and locks in each of its two databases. Every query is the same in both."""

import sqlite3
import time
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from pathlib import Path
from typing import Any, Protocol

from sqlalchemy import URL, Connection, Engine, create_engine, event, exc

from headwater.errors import DefinitionError, HeadwaterError

_BUSY_SECONDS = 30
_MIGRATING_SECONDS = 3600
"""For which one process waits for another to back up and migrate."""
_OLDEST_SQLITE = 3, 35
"""The first with RETURNING."""
_KEPT_LOG_BYTES = 64 << 20
_LOCK = "pg_advisory_xact_lock(hashtext('{}'), hashtext(current_schema()))"


class Backend(Protocol):
    engine: Engine
    name: str
    """For messages. It holds no password."""
    libpq: dict[str, Any] | None
    """How others connect to it, if it is a PostgreSQL."""
    reading: str
    writing: str
    editing: str
    dispatching: str
    charting: str
    """These are the first statements of each kind of transaction."""
    renaming: str
    """What follows that of an edit, to keep dispatchers out as well."""

    def migrating(self) -> AbstractContextManager[Connection]: ...

    def unhurried(self, connection: Connection) -> AbstractContextManager[None]:
        """Its transaction may stand idle, as it does while a backup's file is written or read."""


def backend_of(place: Path | str) -> Backend:
    return Sqlite(place) if isinstance(place, Path) else Postgres(place)


class Sqlite:
    libpq: dict[str, Any] | None = None
    reading = "BEGIN"
    # The write lock is taken at once, since SQLite does not wait for it in the middle of a transaction.
    writing = editing = dispatching = charting = "BEGIN IMMEDIATE"
    renaming = ""

    def __init__(self, path: Path) -> None:
        if sqlite3.sqlite_version_info < _OLDEST_SQLITE:
            raise HeadwaterError(
                f"this Python has SQLite {sqlite3.sqlite_version}, and the store needs 3.35 or later; "
                "use another Python, or give the setting store a PostgreSQL database"
            )
        self.name = str(path)
        url = URL.create("sqlite", database=str(path))
        self.engine = create_engine(
            url, connect_args={"timeout": _BUSY_SECONDS}, hide_parameters=True, max_overflow=-1
        )
        event.listen(self.engine, "connect", _configure)

    @contextmanager
    def migrating(self) -> Iterator[Connection]:
        with self.engine.connect() as connection:
            # A table is altered by making it anew, and dropping the old one would delete what refers to it.
            connection.exec_driver_sql("PRAGMA foreign_keys = OFF")
            try:
                self._await_lock(connection)
                yield connection
                if connection.exec_driver_sql("PRAGMA foreign_key_check").first():
                    raise HeadwaterError(f"the store {self.name} has rows that refer to nothing")
                connection.commit()
            finally:
                connection.invalidate()

    def _await_lock(self, connection: Connection) -> None:
        deadline = time.monotonic() + _MIGRATING_SECONDS
        # In short waits, since Ctrl-C does not end one.
        connection.exec_driver_sql("PRAGMA busy_timeout = 1000")
        while True:
            try:
                connection.exec_driver_sql(self.editing)
                return
            except exc.OperationalError as error:
                if not _is_busy(error.orig) or time.monotonic() > deadline:
                    raise

    def unhurried(self, connection: Connection) -> AbstractContextManager[None]:
        return nullcontext()


def _is_busy(error: BaseException | None) -> bool:
    return getattr(error, "sqlite_errorcode", 0) & 0xFF == sqlite3.SQLITE_BUSY


def _configure(connection: Any, _: object) -> None:
    connection.isolation_level = None
    connection.execute("PRAGMA foreign_keys = ON")
    # Or the write-ahead log stays as large as the largest transaction made it.
    connection.execute(f"PRAGMA journal_size_limit = {_KEPT_LOG_BYTES}")
    # When two processes make a new store at once, the change of journal does not wait for its lock.
    deadline = time.monotonic() + _BUSY_SECONDS
    while True:
        try:
            # It fails only once its row has been read.
            connection.execute("PRAGMA journal_mode = WAL").fetchall()
            return
        except sqlite3.OperationalError as error:
            if not _is_busy(error) or time.monotonic() > deadline:
                raise
            time.sleep(0.02)


class Postgres:
    reading = "SET TRANSACTION ISOLATION LEVEL REPEATABLE READ, READ ONLY"
    writing = ""
    # Each statement after the lock must see what its last holder committed, whatever the server's default.
    editing = f"SELECT {_LOCK.format('headwater')}"
    # Every host's scheduler waits for this lock, so a holder that is paused loses it soon.
    dispatching = "SELECT set_config('idle_in_transaction_session_timeout', '5s', true), " + _LOCK.format(
        "headwater runs"
    )
    charting = f"SELECT {_LOCK.format('headwater lineage')}"
    renaming = f"SELECT {_LOCK.format('headwater runs')}"

    def __init__(self, url: str) -> None:
        from headwater.spec.connections import PostgresConnection
        from headwater.spec.definitions import defined_connection

        try:
            server = defined_connection("store", url=url)
        except DefinitionError:
            server = None
        if not isinstance(server, PostgresConnection):
            raise DefinitionError(
                "the setting store must be a URL such as postgresql://user:password@host/database"
            )
        self.name = f"postgresql://{server.host}:{server.port}/{server.database or ''}"
        password = server.secrets().get("password")
        # A server that vanishes without a word is given up within a minute.
        options = {
            "connect_timeout": "10",
            "client_encoding": "utf8",
            "tcp_user_timeout": "30000",
            "keepalives_idle": "15",
            "keepalives_interval": "5",
            **server.libpq_options(),
        }
        address = {"host": server.host, "port": server.port, "dbname": server.database, "user": server.user}
        self.libpq: dict[str, Any] | None = {**address, "password": password, **options}
        self.engine = create_engine(
            URL.create(
                "postgresql+psycopg", server.user, password, server.host, server.port, server.database
            ),
            connect_args=options,
            isolation_level="READ COMMITTED",
            hide_parameters=True,
            max_overflow=-1,
            pool_pre_ping=True,
        )
        event.listen(self.engine, "connect", _bound_waits)

    @contextmanager
    def migrating(self) -> Iterator[Connection]:
        with self.engine.begin() as connection:
            with _bounded(connection, lock_timeout=_MIGRATING_SECONDS):
                connection.exec_driver_sql(self.editing)
            yield connection

    def unhurried(self, connection: Connection) -> AbstractContextManager[None]:
        return _bounded(connection, idle_in_transaction_session_timeout=0, statement_timeout=0)


@contextmanager
def _bounded(connection: Connection, **seconds: int) -> Iterator[None]:
    """Other limits, for a part of a transaction."""
    before = {name: connection.exec_driver_sql(f"SHOW {name}").scalar_one() for name in seconds}
    for name, limit in seconds.items():
        connection.exec_driver_sql(f"SET LOCAL {name} = '{limit}s'")
    yield
    for name, value in before.items():
        connection.exec_driver_sql(f"SET LOCAL {name} = '{value}'")


def _bound_waits(connection: Any, _: object) -> None:
    # The second ends the transaction of a process that is paused, or whose host is gone, and frees its locks.
    limits = {"lock_timeout": _BUSY_SECONDS, "idle_in_transaction_session_timeout": _BUSY_SECONDS - 5}
    connection.execute("; ".join(f"SET {name} = '{seconds}s'" for name, seconds in limits.items()))
    connection.commit()
