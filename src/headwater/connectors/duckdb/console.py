"""Runs the console's statements, inside our own process. DuckDB itself turns each value into text."""

import re
import threading
from collections.abc import Sequence
from itertools import chain
from typing import Any

from headwater.connectors import queries
from headwater.connectors.console import Heading, Receiver, deliver
from headwater.connectors.duckdb.client import Client
from headwater.errors import HeadwaterError
from headwater.sql.dialects import DUCKDB

MAX_SPILL = "20GB"
_LIMITS = f"""
SET memory_limit = '1GB'; SET max_temp_directory_size = '{MAX_SPILL}'; SET python_enable_replacements = false;
SET allowed_configs = ['TimeZone', 'search_path', 'schema', 'enable_progress_bar'];
SET lock_configuration = true
"""
# All the connections of a process to one file share its settings.
_locking = threading.Lock()
_NUMBER = re.compile(r"U?(TINY|SMALL|BIG|HUGE)INT|U?INTEGER|FLOAT|DOUBLE|BIGNUM|DECIMAL\([\d, ]+\)")
_ROW_CHANGES = ("INSERT", "UPDATE", "DELETE", "MERGE_INTO")
# The columns of a statement that has no rows to give.
_NO_RESULT = (["Count"], ["Success"])
_EXPLAIN = re.compile(r"^(explain|analy[sz]e|\s|\((analy[sz]e|format)[\w\s,]*\))+", re.IGNORECASE)
_FETCH_ROWS = 128


class DuckDbConsole:
    def __init__(self, client: Client, *, read_only: bool) -> None:
        self._client = client
        self._connection = client.connection
        self._read_only = read_only
        with _locking:
            if client.query("SELECT current_setting('lock_configuration')") != [(True,)]:
                # Not to be interrupted halfway.
                cursor = self._connection.cursor()
                cursor.execute(_LIMITS)
                cursor.close()

    @property
    def in_transaction(self) -> bool:
        return self._client.in_transaction

    def check_read_only(self, sql: str) -> None:
        queries.check_query(sql, DUCKDB)
        # A PIVOT first makes a temporary type of its values, and so counts as several.
        if (kind := self._kind(sql)) not in ("SELECT", "EXPLAIN", "MULTI"):
            raise queries.not_read_only(kind)
        # EXPLAIN ANALYZE runs whatever follows it.
        if kind == "EXPLAIN":
            queries.check_query(_EXPLAIN.sub("", sql), DUCKDB)

    def _kind(self, sql: str) -> str:
        if len(kinds := self._client.kinds(sql)) != 1:
            raise HeadwaterError(f"DuckDB reads this as {len(kinds)} statements, where one was expected")
        return kinds[0]

    def run(self, sql: str, receiver: Receiver, *, whole: bool = False) -> int | None:
        kind = self._kind(sql)
        if self._read_only:
            self._client.execute("BEGIN TRANSACTION READ ONLY")
        changed = None
        with self._client.errors():
            if kind in ("SELECT", "MULTI") and queries.is_query(sql, DUCKDB):
                self._stream(
                    sql, receiver, whole=bool({"nextval", "setval"} & set(queries.called_names(sql)))
                )
            elif sql[:4].upper() == kind == "CALL":
                self._stream(f"FROM {sql[4:]}", receiver, whole=True)
            elif kind in _ROW_CHANGES and "RETURNING" not in queries.words(sql, DUCKDB):
                changed = self._client.execute(sql)
            # What cannot be a subquery runs to its end, and DuckDB keeps the rows that it gave.
            elif (held := self._connection.sql(sql)) is not None:
                if kind in _ROW_CHANGES or kind == "SELECT" or held.columns not in _NO_RESULT:
                    _show(held, receiver)
                changed = len(held) if kind in _ROW_CHANGES else None
        if self._read_only:
            self._client.execute("ROLLBACK")
        return changed

    def _stream(self, sql: str, receiver: Receiver, *, whole: bool) -> None:
        # Not by a relation, which would run a query that draws from a sequence.
        columns = [row[:2] for row in self._client.query(f"DESCRIBE (\n{sql}\n)")]
        self._connection.execute(f"SELECT {_begin(columns, receiver)} FROM (\n{sql}\n)")
        rows = chain.from_iterable(iter(lambda: self._connection.fetchmany(_FETCH_ROWS), []))
        if not deliver(rows, receiver) and whole:
            self._connection.complete()


def _show(held: Any, receiver: Receiver) -> None:
    text = held.project(_begin(list(zip(held.columns, map(str, held.types), strict=True)), receiver))
    start, size = 0, _FETCH_ROWS
    while (rows := text.limit(size, start).fetchall()) and deliver(rows, receiver):
        start, size = start + size, min(2 * size, 16 * _FETCH_ROWS)


def _begin(columns: Sequence[tuple[str, str]], receiver: Receiver) -> str:
    """Give the receiver its headings, and return the expressions of its cells."""
    receiver.begin([Heading(name, bool(_NUMBER.fullmatch(native))) for name, native in columns])
    end = "" if receiver.cell_characters is None else receiver.cell_characters + 1
    return ", ".join(
        f"(CAST(#{number} AS {'BLOB' if native == 'BLOB' else 'VARCHAR'}))[1:{end}] AS c{number}"
        for number, (_, native) in enumerate(columns, 1)
    )
