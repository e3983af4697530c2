"""How the store connects and locks in each of its two databases. Every query is the same in both."""

import sqlite3
import time
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path
from typing import Any, Protocol

from sqlalchemy import URL, Connection, Engine, create_engine, event

from headwater.errors import DefinitionError, HeadwaterError

_BUSY_SECONDS = 30


class Backend(Protocol):
    engine: Engine
    name: str
    """For messages. It holds no password."""
    reading: str
    writing: str
    editing: str
    """These are the first statements of each kind of transaction."""

    def migrating(self) -> AbstractContextManager[Connection]: ...


def backend_of(place: Path | str) -> Backend:
    return Sqlite(place) if isinstance(place, Path) else Postgres(place)


class Sqlite:
    reading = "BEGIN"
    # The write lock is taken at once, since SQLite does not wait for it in the middle of a transaction.
    writing = editing = "BEGIN IMMEDIATE"

    def __init__(self, path: Path) -> None:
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
                connection.exec_driver_sql(self.editing)
                yield connection
                if connection.exec_driver_sql("PRAGMA foreign_key_check").first():
                    raise HeadwaterError(f"the store {self.name} has rows that refer to nothing")
                connection.commit()
            finally:
                connection.invalidate()


def _configure(connection: Any, _: object) -> None:
    connection.isolation_level = None
    connection.execute("PRAGMA foreign_keys = ON")
    # When two processes make a new store at once, the change of journal does not wait for its lock.
    deadline = time.monotonic() + _BUSY_SECONDS
    while True:
        try:
            connection.execute("PRAGMA journal_mode = WAL")
            return
        except sqlite3.OperationalError as error:
            if error.sqlite_errorcode & 0xFF != sqlite3.SQLITE_BUSY or time.monotonic() > deadline:
                raise
            time.sleep(0.02)


class Postgres:
    reading = "SET TRANSACTION ISOLATION LEVEL REPEATABLE READ, READ ONLY"
    writing = ""
    # Each statement after the lock must see what its last holder committed, whatever the server's default.
    editing = "SELECT pg_advisory_xact_lock(hashtext('headwater'), hashtext(current_schema()))"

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
        self.engine = create_engine(
            URL.create(
                "postgresql+psycopg", server.user, password, server.host, server.port, server.database
            ),
            connect_args={"connect_timeout": "10", "client_encoding": "utf8", **server.libpq_options()},
            isolation_level="READ COMMITTED",
            hide_parameters=True,
            max_overflow=-1,
            pool_pre_ping=True,
        )
        event.listen(self.engine, "connect", _bound_waits)

    @contextmanager
    def migrating(self) -> Iterator[Connection]:
        with self.engine.begin() as connection:
            connection.exec_driver_sql(self.editing)
            yield connection


def _bound_waits(connection: Any, _: object) -> None:
    connection.execute(f"SET lock_timeout = '{_BUSY_SECONDS}s'")
    connection.commit()
