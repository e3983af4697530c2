"""Answers the queries of APIs."""

import re
import sqlite3
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from datetime import date, datetime
from decimal import Decimal

from headwater.connectors import queries
from headwater.connectors.answering import MAX_REPLY_BYTES, Answer, Output, Unfit
from headwater.connectors.console import Cell
from headwater.connectors.sqlite.client import Client
from headwater.connectors.sqlite.types import logical_type
from headwater.errors import HeadwaterError
from headwater.spec.values import Scalar
from headwater.sql.dialects import SQLITE
from headwater.sql.types import Kind

_STEPS = 200
"""Of SQLite's machine, between two looks at the clock."""
_HURRIED_BYTES = 256 << 10
# Most of these have no code of their own.
_UNFIT = re.compile(
    r": (integer overflow|datatype mismatch|malformed JSON|(bad )?JSON path|fts5: |unterminated string)"
)


class SqliteAnswerer:
    def __init__(self, client: Client) -> None:
        self._client = client
        self._outputs: dict[object, tuple[Output, ...]] = {}
        client.execute("PRAGMA query_only = ON")
        client.connection.setlimit(sqlite3.SQLITE_LIMIT_LENGTH, MAX_REPLY_BYTES)
        client.connection.create_collation("decimal", _compare_decimals)
        client.connection.text_factory = lambda data: data.decode(errors="replace")

    def marker(self, number: int, value: Scalar) -> str:
        return "?"

    def sort_keys(self, number: int, output: Output) -> Sequence[str]:
        return [f"{number} COLLATE BINARY"]

    def check_read_only(self, sql: str) -> None:
        queries.check_query(sql, SQLITE)

    def describe(self, sql: str) -> tuple[Output, ...]:
        # Only a view shows the declared types of its columns.
        self._client.execute("PRAGMA query_only = OFF")
        try:
            self._client.execute(f"CREATE TEMP VIEW _headwater_query AS {sql}")
            columns = self._client.query("SELECT name, type FROM pragma_table_info('_headwater_query')")
        finally:
            self._client.execute("DROP VIEW IF EXISTS temp._headwater_query")
            self._client.execute("PRAGMA query_only = ON")
        outputs: list[Output] = []
        for name, declared in columns:
            # A view numbers a name that comes twice.
            if (plain := re.sub(r":\d+$", "", name)).lower() in (own.name.lower() for own in outputs):
                name = plain
            kind = logical.kind if (logical := logical_type(declared)) else None
            outputs.append(Output(name, None if kind is Kind.BINARY else kind))
        return tuple(outputs)

    def run(self, sql: str, values: Sequence[Scalar]) -> Answer:
        with _sorted(values):
            cursor = self._client.cursor(sql, list(map(_stored, values)))
        return Answer(self._named(cursor), self._rows(cursor, values))

    def _named(self, cursor: sqlite3.Cursor) -> tuple[Output, ...]:
        if (found := self._outputs.get(description := cursor.description)) is None:
            found = self._outputs[description] = tuple(Output(column[0], None) for column in description)
        return found

    def _rows(self, cursor: sqlite3.Cursor, values: Sequence[Scalar]) -> Iterator[Sequence[Cell]]:
        with _sorted(values), self._client.errors():
            yield from iter(cursor.fetchone, None)


class HurriedAnswerer(SqliteAnswerer):
    def __init__(self, client: Client, seconds: float) -> None:
        super().__init__(client)
        self._seconds, self._deadline = seconds, 0.0
        client.execute("PRAGMA busy_timeout = 0")
        # So that reading the schema, which is done once, counts against no query.
        client.query("SELECT count(*) FROM sqlite_master")
        client.connection.setlimit(sqlite3.SQLITE_LIMIT_LENGTH, _HURRIED_BYTES)
        client.connection.set_progress_handler(lambda: time.perf_counter() > self._deadline, _STEPS)

    def run(self, sql: str, values: Sequence[Scalar]) -> Answer:
        self._deadline = time.perf_counter() + self._seconds
        try:
            cursor = self._client.connection.execute(sql, list(map(_stored, values)))
            return Answer(self._named(cursor), cursor.fetchall())
        except sqlite3.Error as error:
            raise HeadwaterError(str(error)) from None


@contextmanager
def _sorted(values: Sequence[Scalar]) -> Iterator[None]:
    try:
        yield
    except HeadwaterError as error:
        if values and _UNFIT.search(error.message):
            raise Unfit(error.message) from None
        raise


def _compare_decimals(one: str, other: str) -> int:
    first, second = _decimal_key(one), _decimal_key(other)
    return (first > second) - (first < second)


def _decimal_key(text: str) -> tuple[Decimal, str]:
    """What is no number comes last."""
    with suppress(ArithmeticError):
        if not (number := Decimal(text)).is_nan():
            return number, ""
    return Decimal("Infinity"), f" {text}"


def _stored(value: Scalar) -> object:
    """As a load would have written it."""
    if isinstance(value, Decimal):
        # As SQLite reads a literal. Text would be more than any number.
        return float(value)
    if isinstance(value, datetime):
        return value.isoformat(" ")
    return value.isoformat() if isinstance(value, date) else value
