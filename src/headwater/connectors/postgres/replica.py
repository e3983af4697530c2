"""PostgreSQL as a target of changes."""

import hashlib
from collections.abc import Mapping, Sequence
from typing import Any

import pyarrow as pa

from headwater.connectors import statements
from headwater.connectors.changes.replicas import Place, Rows
from headwater.connectors.changes.sql_replica import SqlReplica
from headwater.connectors.postgres import catalog, encoding
from headwater.connectors.postgres.client import TRANSFER_SETTINGS, Client
from headwater.connectors.postgres.tables import creation
from headwater.connectors.postgres.types import native_type
from headwater.connectors.postgres.writer import copy_rows, make_state_table
from headwater.errors import BuildError, ConnectionFailed, HeadwaterError
from headwater.sql.dialects import POSTGRES
from headwater.sql.tables import Column, Table, split_table_name

# For one transaction: through a pooler, it would otherwise turn off the triggers of whoever comes next.
_AS_REPLICA = "SET LOCAL session_replication_role = replica"
# A host that vanishes would otherwise hold its checkpoints' locks for two hours.
_WATCHFUL = "SET tcp_keepalives_idle = 30; SET tcp_keepalives_interval = 10; SET tcp_keepalives_count = 6"
_BEGIN = "BEGIN ISOLATION LEVEL READ COMMITTED"
_FOREIGN_KEYS = "SELECT conname FROM pg_constraint WHERE contype = 'f' AND %s IN (conrelid, confrelid)"


class PostgresReplica(SqlReplica):
    dialect = POSTGRES
    _begin = _BEGIN
    _row_id = "tableoid, ctid"
    _insert_option = " OVERRIDING SYSTEM VALUE"

    def __init__(self, client: Client) -> None:
        self._client = client
        client.execute(f"{TRANSFER_SETTINGS}; SET jit = off; SET client_min_messages = warning; {_WATCHFUL}")

    def _run(self, sql: str) -> int:
        return self._client.execute(sql, rows=True)

    def _query(self, sql: str) -> Sequence[Sequence[Any]]:
        return self._client.query(sql)

    def find(self, name: str) -> Place:
        parts = split_table_name(name)
        statements.check_name(parts[-1], POSTGRES)
        located = catalog.locate(self._client, parts, to_write=True)
        found, state = located.found, POSTGRES.quote(located.schema, statements.STATE_TABLE)
        keys = self._client.query(_FOREIGN_KEYS, [found.oid]) if found else []
        if keys:
            self._stop_checking(located.relation, keys[0][0])
        table, preamble = found.table if found else None, [_AS_REPLICA] * bool(keys)
        return Place(located.name, located.dataset, table, located.relation, state, preamble, found)

    def _stop_checking(self, relation: str, key: str) -> None:
        try:
            self._client.execute(f"{_AS_REPLICA}; SELECT")
        except ConnectionFailed:
            raise
        except HeadwaterError:
            self._client.cancellation.check()
            user = POSTGRES.quote(self._client.connection.info.user)
            raise BuildError(
                f'{relation} takes part in the foreign key "{key}", and changes are written a table at a '
                f"time. Drop it, or run: GRANT SET ON PARAMETER session_replication_role TO {user}"
            ) from None
        self._begin = f"{_BEGIN}; {_AS_REPLICA}"

    def _creation(self, relation: str, design: Table) -> list[str]:
        return creation(relation, design)

    def design(self, table: Table) -> Table:
        return statements.designed(table, POSTGRES, native_type)

    def screen(self, values: pa.Array, column: Column) -> Mapping[int, str]:
        return encoding.altered(values, column)

    def _has_state(self, place: Place) -> bool:
        return self._client.query("SELECT to_regclass(%s)", [place.state_relation]) != [(None,)]

    def _make_state(self, place: Place) -> None:
        make_state_table(self._client, place.state_relation)

    def _copy(self, place: Place, into: str, rows: Rows, first: str = "") -> None:
        found: catalog.Described = place.located
        bases = {name: base.name for name, base in zip(found.table.names, found.types, strict=True)}
        payload = encoding.encode(rows.values, rows.columns, [bases.get(name, "int8") for name in rows.names])
        copy_rows(self._client, f"{into} ({POSTGRES.quote_all(rows.names)})", payload, found.oid, first)

    def _send(self, place: Place, rows: Rows) -> None:
        self._copy(place, place.relation, rows)

    def _stage(self, place: Place, rows: Rows) -> str:
        described = repr([(column.name, column.native) for column in rows.columns])
        stage = f"pg_temp._headwater_{hashlib.sha256(described.encode()).hexdigest()[:24]}"
        create = (
            f"CREATE TEMP TABLE IF NOT EXISTS {stage} AS SELECT {self._selection(rows)} FROM {place.relation}"
        )
        self._copy(place, stage, rows, f"{create} WITH NO DATA; TRUNCATE {stage}; ")
        return stage

    def _joining(self, place: Place, key: Sequence[str], statement: str) -> int:
        assert place.table is not None
        if not place.table.is_unique(key):
            return self._run(statement)
        # The planner would read the whole table for each batch, unless it is some hundred times as large.
        self._run("SET LOCAL enable_hashjoin = off; SET LOCAL enable_mergejoin = off")
        count = self._run(statement)
        self._run("SET LOCAL enable_hashjoin TO DEFAULT; SET LOCAL enable_mergejoin TO DEFAULT")
        return count

    def _identical(self, columns: Sequence[Column]) -> str:
        # Some types have no =, and some take different values for equal. Every type has its text.
        names = [column.name for column in columns]
        return " = ".join(f"ROW({POSTGRES.quote_all(names, side)})::text" for side in ("t.", "s."))

    def _retype(self, place: Place, table: Table, columns: Sequence[Column]) -> None:
        clauses = (
            f"ALTER COLUMN {name} TYPE {native} USING {name}::{native}"
            for name, native in ((POSTGRES.quote(c.name), statements.native_name(c)) for c in columns)
        )
        self._run(f"ALTER TABLE {place.relation} {', '.join(clauses)}")
