"""Runs the console's statements by the extended protocol, where the server takes one at a time."""

import re
from collections import deque
from collections.abc import Iterator
from contextlib import suppress
from itertools import chain

import psycopg
from psycopg import pq

from headwater.connectors import queries
from headwater.connectors.console import Cell, Heading, Receiver, deliver
from headwater.connectors.postgres.client import TRANSFER_SETTINGS, Client
from headwater.sql.dialects import POSTGRES

_NUMBERS = {psycopg.postgres.types[name].oid for name in "int2 int4 int8 float4 float8 numeric".split()}
_BYTEA = psycopg.postgres.types["bytea"].oid
# Only a volatile function can change anything. These are volatile for other reasons.
_HARMLESS = """
random|random_normal|setseed|clock_timestamp|timeofday|gen_random_\\w+|gen_salt|uuidv\\d|uuid_generate_\\w+
|pg_sleep\\w*|pg_\\w+_size|pg_stat_get_\\w+|pg_(current|last)_\\w+|pg_is_\\w+|pg_blocking_pids|pg_lock_status
|pg_partition_\\w+|pg_sequence_last_value|currval|lastval|current_query|lo_get|system|bernoulli
""".replace("\n", "")
_VOLATILE = """
SELECT proname FROM pg_catalog.pg_proc p JOIN pg_catalog.pg_language l ON l.oid = prolang
WHERE lower(proname) = ANY(%s::text[]) AND provolatile = 'v' AND proname !~ ('^(' || %s || ')$')
"""
# Compiled code need not heed a read-only transaction: it ends sessions, writes files and reaches other
# servers. The sequence functions do heed it, and a name such as pg_stat_statements means the view.
_UNCHECKED = """
AND (lanname IN ('internal', 'c') OR pronamespace = 'pg_catalog'::regnamespace)
AND proname NOT IN ('nextval', 'setval')
AND NOT EXISTS (SELECT FROM pg_catalog.pg_class WHERE relname = proname AND relnamespace = pronamespace)
"""


def check_read_only(client: Client, sql: str) -> None:
    queries.check_query(sql, POSTGRES)
    # Every word counts, in strings and comments too, since the server may not see those where we do.
    text = sql.lower()
    if 'u&"' in text:
        raise queries.not_read_only('a name spelt as U&"…"')
    names = list(set(re.findall(r"[a-z_][a-z0-9_]*", text)))
    if found := client.query(_VOLATILE + _UNCHECKED, [names, _HARMLESS]):
        raise queries.not_read_only(f"the function {found[0][0]}")


class PostgresConsole:
    def __init__(self, client: Client, *, read_only: bool) -> None:
        self._client = client
        self._read_only = read_only
        client.execute(TRANSFER_SETTINGS)

    @property
    def in_transaction(self) -> bool:
        return self._client.connection.info.transaction_status != pq.TransactionStatus.IDLE

    def check_read_only(self, sql: str) -> None:
        check_read_only(self._client, sql)

    def run(self, sql: str, receiver: Receiver, *, whole: bool = False) -> int | None:
        if self._read_only:
            # Once a transaction has run a query, it cannot be made writable.
            self._client.execute("BEGIN READ ONLY; SELECT 1")
            self._run(sql, receiver, stoppable=not whole)
            self._client.execute("ROLLBACK")
            return None
        stoppable = not whole and self._is_plain(sql)
        if not (stoppable and self.in_transaction):
            return self._run(sql, receiver, stoppable=stoppable)
        # Stopping a query fails the transaction that it is in.
        self._client.execute("SAVEPOINT _headwater")
        self._run(sql, receiver, stoppable=True)
        failed = self._client.connection.info.transaction_status == pq.TransactionStatus.INERROR
        self._client.execute(f"{'ROLLBACK TO _headwater; ' * failed}RELEASE _headwater")
        return None

    def _is_plain(self, sql: str) -> bool:
        # SHOW takes no snapshot, so SET TRANSACTION may still follow it; our own query would take one.
        if not queries.is_query(sql, POSTGRES) or {"SHOW", "SHARE"} & set(queries.words(sql, POSTGRES)):
            return False
        names = queries.called_names(sql)
        return not (names and self._client.query(_VOLATILE, [names, _HARMLESS]))

    def _run(self, sql: str, receiver: Receiver, *, stoppable: bool) -> int | None:
        with self._client.errors():
            results = self._client.results(sql)
            last = first = next(results)

            def rows() -> Iterator[list[Cell]]:
                nonlocal last
                while last.status == pq.ExecStatus.SINGLE_TUPLE:
                    yield [_cell(last.get_value(0, n), oid) for n, oid in enumerate(types)]
                    last = next(results)

            if first.status != pq.ExecStatus.COMMAND_OK:
                types = [first.ftype(n) for n in range(first.nfields)]
                names = [(first.fname(n) or b"").decode(errors="replace") for n in range(first.nfields)]
                receiver.begin([Heading(n, oid in _NUMBERS) for n, oid in zip(names, types, strict=True)])
                if not deliver(rows(), receiver) and stoppable:
                    self._client.connection.cancel_safe(timeout=10)
                    with suppress(psycopg.errors.QueryCanceled):
                        deque(results, maxlen=0)
                    return None
            last = deque(chain([last], results), maxlen=1)[0]
        changes = (last.command_status or b"").startswith((b"INSERT", b"UPDATE", b"DELETE", b"MERGE"))
        return last.command_tuples if changes or last.status == pq.ExecStatus.COMMAND_OK else None


def _cell(value: bytes | None, oid: int) -> Cell:
    if value is None:
        return None
    text = value.decode(errors="replace")
    return bytes.fromhex(text[2:]) if oid == _BYTEA and text.startswith("\\x") else text
