"""The servers around the installation, and the tables that it starts with."""

from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass
from typing import Any

import psycopg
import pymysql

from scripts import servers
from scripts.services import kafka

ACCOUNTS, REGIONS = 200, 8
DRIVER_ERRORS = (psycopg.Error, pymysql.Error)
_SOURCE_TABLES = [
    "accounts (id INT PRIMARY KEY, holder VARCHAR(40), region INT, balance DECIMAL(14,2))",
    "items (id INT PRIMARY KEY, shelf INT, amount BIGINT, note VARCHAR(200))",
    # With no key, a change that is applied twice shows.
    "marks (shelf INT, note VARCHAR(200))",
    # It never changes, and must not hold the log for that.
    "regions (id INT PRIMARY KEY)",
    "events (id SERIAL PRIMARY KEY, note VARCHAR(200))",
]
# With no key, a row that is loaded twice shows.
_TARGET_TABLES = ("shop_events", "bank_events", "orders", "clicks")


@dataclass(frozen=True)
class Database:
    name: str
    server: servers.Server

    @property
    def url(self) -> str:
        return self.server.url(self.name)

    def connect(self) -> Any:
        return self.server.connect(self.name)

    def rows(self, query: str) -> list[tuple[Any, ...]]:
        with closing(self.connect()) as connection, connection.cursor() as cursor:
            cursor.execute(query)
            return list(cursor.fetchall())


@dataclass(frozen=True)
class Databases:
    """Each has a server of its own."""

    shop: Database
    bank: Database
    warehouse: Database
    store: Database | None
    bus: kafka.Server

    @property
    def sources(self) -> list[Database]:
        return [self.shop, self.bank]

    @property
    def every(self) -> list[Database]:
        return [*self.sources, self.warehouse, *([self.store] if self.store else [])]


def holder_of(account: int) -> str:
    return f"客户 {account}"


@contextmanager
def running(store: str) -> Iterator[Databases]:
    with ExitStack() as stack:

        def start(name: str, product: str, *options: str) -> Database:
            # Otherwise MySQL's tables and its log disagree after a crash.
            server = stack.enter_context(servers.running(product, durable=True, options=options))
            with closing(server.connect()) as connection:
                connection.cursor().execute(f"CREATE DATABASE {name}")
            return Database(name, server)

        databases = Databases(
            start(
                "shop",
                "mysql",
                "--binlog-row-metadata=FULL",
                "--character-set-server=utf8mb4",
                "--collation-server=utf8mb4_bin",
            ),
            start("bank", "postgresql", "--wal_level=logical"),
            start("warehouse", "postgresql"),
            start("store", "postgresql") if store == "postgresql" else None,
            stack.enter_context(kafka.running()),
        )
        for source in databases.sources:
            _fill(source)
        with closing(databases.warehouse.connect()) as connection:
            connection.execute("CREATE SCHEMA shop; CREATE SCHEMA bank")
            for table in _TARGET_TABLES:
                connection.execute(f"CREATE TABLE {table} (id BIGINT, note TEXT)")
        yield databases


def _fill(source: Database) -> None:
    with closing(source.connect()) as connection, connection.cursor() as cursor:
        for table in _SOURCE_TABLES:
            cursor.execute(f"CREATE TABLE {table}")
        if source.server.product == "postgresql":
            cursor.execute("ALTER TABLE marks REPLICA IDENTITY FULL")
        accounts = [(n, holder_of(n), n % REGIONS) for n in range(ACCOUNTS)]
        cursor.executemany("INSERT INTO accounts VALUES (%s, %s, %s, 0)", accounts)
        cursor.executemany("INSERT INTO regions VALUES (%s)", [(n,) for n in range(REGIONS)])
