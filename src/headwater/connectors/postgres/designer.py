"""The statements that create, alter and drop a PostgreSQL table, all in one transaction."""

from functools import partial

from headwater.connectors import ddl
from headwater.connectors.postgres.client import Client
from headwater.connectors.structure import Alteration, ColumnChange, TableDesign, TableInfo, primary_key
from headwater.errors import BuildError
from headwater.sql.dialects import POSTGRES

_KINDS = {"v": "VIEW", "m": "MATERIALIZED VIEW", "f": "FOREIGN TABLE"}
_TYPE = """
SELECT format_type(oid, -1), typcategory = 'S', typcollation <> 0 FROM pg_type WHERE oid = to_regtype(%s)
"""
_COLUMN = """
SELECT attgenerated <> '', CASE WHEN attcollation <> typcollation THEN attcollation::regcollation::text END,
       CASE WHEN attidentity = '' THEN pg_get_serial_sequence(attrelid::regclass::text, attname) END
FROM pg_attribute JOIN pg_type t ON t.oid = atttypid WHERE attrelid = %s::regclass AND attname = %s
"""


class PostgresDesigner:
    # While a change waits for its lock, everyone else waits behind it.
    opening = ("BEGIN", "SET LOCAL lock_timeout = '30s'")

    def __init__(self, client: Client) -> None:
        self._query = client.query

    def create(self, schema: str, design: TableDesign) -> list[str]:
        return ddl.create_with_comments(POSTGRES.quote(schema, design.name), design, POSTGRES)

    def alter(self, alteration: Alteration) -> list[str]:
        table, design = alteration.table, alteration.design
        clauses, sequences = [], []
        if alteration.new_key and (key := primary_key(table)):
            clauses.append(f"DROP CONSTRAINT {POSTGRES.quote(key.name or '')}")
        clauses += [f"DROP COLUMN {POSTGRES.quote(name)}" for name in alteration.dropped]
        clauses += ddl.renames(alteration.kept, POSTGRES)
        for change in alteration.kept:
            clauses += ddl.column_clauses(change, POSTGRES, partial(self._new_type, table))
            sequences += self._widened_sequence(table, change) if change.retyped else []
        clauses += [f"ADD COLUMN {ddl.column(column, POSTGRES)}" for column in alteration.added]
        if alteration.new_key and design.primary_key:
            clauses.append(f"ADD {ddl.primary_key(design, POSTGRES)}")
        return [*sequences, *ddl.alter_with_comments(alteration, clauses, POSTGRES)]

    def _type(self, change: ColumnChange) -> tuple[str, bool, bool]:
        name, _ = ddl.split_collation(change.new.type, POSTGRES)
        for base, is_text, collatable in self._query(_TYPE, [name]):
            return base, is_text, collatable
        raise BuildError(f'PostgreSQL has no type {name} that column "{change.old.name}" could change to')

    def _new_type(self, table: TableInfo, change: ColumnChange) -> str:
        base, is_text, collatable = self._type(change)
        ((generated, collation, _),) = self._query(_COLUMN, [table.relation, change.old.name])
        clause = change.new.type
        if collation and collatable and not ddl.split_collation(clause, POSTGRES)[1]:
            clause += f" COLLATE {collation}"
        # A cast to a type with a length cuts what is too long, where the change by itself refuses it.
        return clause if is_text or generated else f"{clause} USING {POSTGRES.quote(change.new.name)}::{base}"

    def _widened_sequence(self, table: TableInfo, change: ColumnChange) -> list[str]:
        """The sequence of a serial column would otherwise still end where the old type did."""
        ((_, _, sequence),) = self._query(_COLUMN, [table.relation, change.old.name])
        base, _, _ = self._type(change)
        return [f"ALTER SEQUENCE {sequence} AS {base}"] if sequence and base in ("integer", "bigint") else []

    def drop(self, table: TableInfo) -> list[str]:
        ((kind,),) = self._query("SELECT relkind FROM pg_class WHERE oid = %s::regclass", [table.relation])
        return [f"DROP {_KINDS.get(kind, 'TABLE')} {table.relation}"]
