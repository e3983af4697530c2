"""A scratch database of each system, reached through its own driver and never through Headwater."""

import sqlite3
import time
from contextlib import closing
from dataclasses import dataclass

import duckdb
import pytest

from scripts.servers import Server

SERVERS = ("postgresql", "mariadb", "mysql")
MYSQLS = ("mariadb", "mysql")
EMBEDDED = ("sqlite", "duckdb")
DATABASES = (*SERVERS, *EMBEDDED)
FILES = ("csv", "jsonl", "parquet")


def params(systems):
    return [pytest.param(name, marks=[pytest.mark.servers] * (name in SERVERS)) for name in systems]


def on(*systems, fixture="database"):
    """Run a test on these systems only."""
    return pytest.mark.parametrize(fixture, params(systems), indirect=True)


@dataclass(frozen=True)
class Database:
    system: str
    name: str
    """Of the database on its server, or the path of its file."""
    server: Server | None = None

    @property
    def url(self):
        return self.server.url(self.name) if self.server else f"{self.system}:///{self.name}"

    @property
    def is_mysql(self):
        return self.system in MYSQLS

    def connect(self):
        if self.system == "sqlite":
            return sqlite3.connect(self.name, isolation_level=None, timeout=20)
        if self.system == "duckdb":
            return duckdb.connect(self.name)
        return self.server.connect(self.name)

    def execute(self, script):
        with closing(self.connect()) as connection:
            if self.system == "sqlite":
                connection.executescript(script)
                return
            cursor = connection.cursor()
            cursor.execute(script)
            while self.is_mysql and cursor.nextset():
                pass

    def query(self, sql):
        with closing(self.connect()) as connection:
            cursor = connection.cursor()
            if self.server:
                cursor.execute("SET time_zone = '+00:00'" if self.is_mysql else "SET TimeZone = 'UTC'")
            cursor.execute(sql)
            return [tuple(row) for row in cursor.fetchall()]

    def rows(self, table, order="1"):
        return self.query(f"SELECT * FROM {table} ORDER BY {order}")

    def insert(self, table, rows):
        mark = "%s" if self.server else "?"
        with closing(self.connect()) as connection:
            connection.cursor().executemany(
                f"INSERT INTO {table} VALUES ({', '.join([mark] * len(rows[0]))})", rows
            )

    def tables(self):
        if self.system == "sqlite":
            return {name for (name,) in self.query("SELECT name FROM sqlite_master WHERE type = 'table'")}
        here = "DATABASE()" if self.is_mysql else "current_schema()"
        return {
            name
            for (name,) in self.query(
                f"SELECT table_name FROM information_schema.tables WHERE table_schema = {here}"
            )
        }

    def running(self):
        """The id and text of each statement that others are running in this database."""
        if self.is_mysql:
            return self.query(
                "SELECT id, info FROM information_schema.processlist "
                "WHERE db = DATABASE() AND id <> CONNECTION_ID() AND info IS NOT NULL"
            )
        return self.query(
            "SELECT pid, query FROM pg_stat_activity "
            "WHERE datname = current_database() AND pid <> pg_backend_pid() AND state = 'active'"
        )

    def cut(self, session):
        self.execute(
            f"KILL CONNECTION {session}" if self.is_mysql else f"SELECT pg_terminate_backend({session})"
        )

    def sleep(self, seconds):
        return f"SLEEP({seconds})" if self.is_mysql else f"pg_sleep({seconds})::text"


def eventually(probe, seconds=60):
    """What `probe` gives once that is true. The limit only keeps a broken test from hanging."""
    deadline = time.monotonic() + seconds
    while not (found := probe()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.02)
    return found
