"""MySQL and MariaDB as a target of changes."""

from collections.abc import Mapping, Sequence
from typing import Any

import pyarrow as pa

from headwater.connectors import statements
from headwater.connectors.changes.replicas import Place, Reshaping, Rows
from headwater.connectors.changes.sql_replica import COUNT, NUMBER, SqlReplica
from headwater.connectors.mysql import catalog, encoding, settings, tables
from headwater.connectors.mysql.client import Client
from headwater.connectors.mysql.sending import Sender
from headwater.connectors.mysql.staging import make_temporary, same_key
from headwater.connectors.mysql.types import Designer
from headwater.connectors.protocols import Load
from headwater.errors import BuildError
from headwater.sql.dialects import MYSQL
from headwater.sql.tables import Column, Table, split_table_name
from headwater.sql.types import Kind

_PREAMBLE = ("SET foreign_key_checks = 0",)
_DIGEST = "_headwater_digest"


class MySqlReplica(SqlReplica):
    dialect = MYSQL

    def __init__(self, client: Client) -> None:
        self._client, self._sender = client, Sender(client)
        if client.server.is_mysql_before(8, 0, 13):
            raise BuildError(
                f"{client.label} is {client.server.version}; to take changes it must be 8.0.13 or later"
            )
        for statement in (settings.WRITING, settings.IN_UTC, *_PREAMBLE):
            client.execute(statement)
        # Or a table that is being loaded and one that takes changes would lock each other's gaps.
        if client.query("SELECT @@log_bin AND @@binlog_format = 'STATEMENT'") == [(0,)]:
            client.execute("SET SESSION TRANSACTION ISOLATION LEVEL READ COMMITTED")

    def _run(self, sql: str) -> int:
        return self._client.execute(sql, rows=True)

    def _query(self, sql: str) -> Sequence[Sequence[Any]]:
        return self._client.query(sql)

    def find(self, name: str) -> Place:
        parts = split_table_name(name)
        statements.check_name(parts[-1], MYSQL)
        located = catalog.locate(self._client, parts, to_write=True)
        tables.need_transactions(located)
        state = MYSQL.quote(located.database, statements.STATE_TABLE)
        return Place(
            located.name, located.dataset, located.table, located.relation, state, _PREAMBLE, located
        )

    def design(self, table: Table) -> Table:
        return statements.designed(table, MYSQL, Designer(table, self._client.server.exact_collation))

    def screen(self, values: pa.Array, column: Column) -> Mapping[int, str]:
        return encoding.altered(values, column, mariadb=self._client.is_mariadb)

    def _has_state(self, place: Place) -> bool:
        return tables.has_state_table(self._client, place.located.database)

    def _make_state(self, place: Place) -> None:
        tables.make_state_table(self._client, place.located.database)

    def _creation(self, relation: str, design: Table) -> list[str]:
        return [tables.creation(self._client, relation, design)]

    def reshape(self, place: Place, change: Reshaping) -> None:
        """As one statement, since each commits."""
        assert place.table is not None
        quote, retyped = MYSQL.quote, {column.name: column for column in change.retyped}
        clauses = [f"DROP COLUMN {quote(name)}" for name in change.dropped]
        for old in (column for column in place.table.columns if column.name not in change.dropped):
            name = change.renamed.get(old.name, old.name)
            if name in retyped:
                rest = f"{'' if old.nullable else ' NOT'} NULL{tables.comment_of(old)}"
                native = statements.native_name(retyped[name])
                clauses.append(f"CHANGE COLUMN {quote(old.name)} {quote(name)} {native}{rest}")
            elif name != old.name:
                clauses.append(f"RENAME COLUMN {quote(old.name)} TO {quote(name)}")
        clauses += [f"ADD COLUMN {quote(c.name)} {statements.native_name(c)} NULL" for c in change.added]
        self._client.execute(f"ALTER TABLE {place.relation} {', '.join(clauses)}")

    def _retype(self, place: Place, table: Table, columns: Sequence[Column]) -> None:
        self.reshape(place, Reshaping(retyped=columns))

    def _into(self, relation: str, rows: Rows) -> None:
        self._sender.send(relation, self._sender.encode(relation, rows.values, rows.columns), rows.columns)

    def _send(self, place: Place, rows: Rows) -> None:
        self._into(place.relation, rows)

    def _temporary(self, place: Place, name: str, query: str, *definitions: str) -> str:
        relation = MYSQL.quote(place.located.database, name)
        make_temporary(self._client, relation, query, *definitions)
        return relation

    def _stage(self, place: Place, rows: Rows) -> str:
        query = f"SELECT {self._selection(rows)} FROM {place.relation} LIMIT 0"
        self._into(stage := self._temporary(place, "_headwater_stage", query), rows)
        if COUNT not in rows.columns:
            return stage
        query = f"SELECT s.*, {_digest(rows.columns[:-2], 's')} AS {_DIGEST} FROM {stage} AS s"
        return self._temporary(
            place, "_headwater_digests", query, f"{_DIGEST} BINARY(32)", f"KEY ({_DIGEST})"
        )

    def _same_key(self, columns: Sequence[Column]) -> str:
        return same_key(columns, "t", "s") or "1 = 1"

    def _identical(self, columns: Sequence[Column]) -> str:
        # With an index on it, MariaDB too reads the table only once.
        return f"s.{_DIGEST} = {_digest(columns, 't')}"

    def _update(self, place: Place, stage: str, rows: Rows, key: Sequence[str]) -> int:
        names = [MYSQL.quote(name) for name in rows.names if name not in key]
        assignments = ", ".join(f"t.{name} = s.{name}" for name in names)
        match = self._same_key(rows.select(key).columns)
        return self._run(f"UPDATE {stage} AS s JOIN {place.relation} AS t ON {match} SET {assignments}")

    def _delete(self, place: Place, keys: Rows) -> None:
        self._delete_matching(place, self._stage(place, keys), self._same_key(keys.columns))

    def _delete_matching(self, place: Place, stage: str, match: str) -> None:
        if not self._client.spec.database:
            # MySQL looks for the alias of a joined DELETE in the current database.
            self._run(f"USE {MYSQL.quote(place.located.database)}")
        self._run(f"DELETE t FROM {stage} AS s JOIN {place.relation} AS t ON {match}")

    def _remove(self, place: Place, stage: str, match: str) -> None:
        """No row has an id here. So all that match are deleted, and those that were too many put back."""
        assert place.table is not None
        columns = [column for column in place.table.columns if not column.generated]
        ranked = (
            f"SELECT {MYSQL.quote_all([column.name for column in columns], 't.')}, "
            f"CAST(row_number() OVER (PARTITION BY s.{NUMBER.name}) AS SIGNED) - s.{COUNT.name} "
            f"AS {COUNT.name} FROM {place.relation} AS t JOIN {stage} AS s ON {match}"
        )
        query = f"SELECT * FROM ({ranked}) AS ranked WHERE {COUNT.name} > 0"
        kept = self._temporary(place, "_headwater_kept", query)
        self._delete_matching(place, stage, match)
        self._run(statements.insert_from(place.relation, kept, Load(columns, "append"), MYSQL))


def _digest(columns: Sequence[Column], side: str) -> str:
    # The text of a FLOAT has only six digits.
    values = (f"{side}.{MYSQL.quote(c.name)}{' + 0e0' * (c.type.kind is Kind.FLOAT)}" for c in columns)
    parts = ", ".join(f"IFNULL(SHA2(CAST({value} AS BINARY), 256), '')" for value in values)
    return f"UNHEX(SHA2(CONCAT_WS(',', {parts}), 256))"
