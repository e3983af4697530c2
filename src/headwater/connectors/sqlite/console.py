"""Runs the console's statements, inside our own process. The driver takes one at a time."""

import sqlite3
from collections import deque
from contextlib import closing

from headwater.connectors import queries
from headwater.connectors.console import Heading, Receiver, deliver
from headwater.connectors.sqlite.client import Client, reaches_outside
from headwater.sql.dialects import SQLITE

_VALUE_BYTES = 64 << 20
# With a value, these decide how much of our memory and how many threads SQLite takes.
_SIZING = {"cache_size", "default_cache_size", "cache_spill", "mmap_size", "temp_store", "threads"}
# `query_only` does not stop every pragma that writes, and is itself one.
_REPORTS = set(
    """table_info table_xinfo table_list index_list index_info index_xinfo foreign_key_list foreign_key_check
    integrity_check quick_check""".split()
)
_READINGS = set(
    """application_id auto_vacuum collation_list compile_options data_version database_list encoding
    foreign_keys freelist_count function_list journal_mode module_list page_count page_size pragma_list
    schema_version user_version""".split()
)


class SqliteConsole:
    def __init__(self, client: Client, *, read_only: bool) -> None:
        self._client = client
        self._read_only = read_only
        if read_only:
            client.execute("PRAGMA query_only = ON")
        client.connection.set_authorizer(self._authorize)
        client.connection.setlimit(sqlite3.SQLITE_LIMIT_LENGTH, _VALUE_BYTES)
        client.connection.text_factory = lambda data: data.decode(errors="replace")

    def _authorize(self, action: int, name: str | None, value: str | None, *_: str | None) -> int:
        refused = reaches_outside(action, name, value)
        if action == sqlite3.SQLITE_PRAGMA:
            pragma = (name or "").lower()
            if self._read_only:
                refused |= not (pragma in _REPORTS or (pragma in _READINGS and value is None))
            refused |= pragma in _SIZING and value is not None
        return sqlite3.SQLITE_DENY if refused else sqlite3.SQLITE_OK

    @property
    def in_transaction(self) -> bool:
        return self._client.connection.in_transaction

    def check_read_only(self, sql: str) -> None:
        if queries.first_word(sql, SQLITE) != "PRAGMA":
            queries.check_query(sql, SQLITE)

    def run(self, sql: str, receiver: Receiver, *, whole: bool = False) -> int | None:
        with self._client.errors(), closing(self._client.cursor(sql)) as cursor:
            if cursor.description:
                receiver.begin([Heading(column[0], None) for column in cursor.description])
                if not deliver(cursor, receiver) and not queries.is_query(sql, SQLITE):
                    deque(cursor, maxlen=0)
            if not queries.changes_rows(sql, SQLITE):
                return None
            # The driver does not count the rows of a change that begins with WITH.
            return (
                cursor.rowcount if cursor.rowcount >= 0 else int(self._client.query("SELECT changes()")[0][0])
            )
