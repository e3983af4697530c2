"""What DuckDB's catalog says about tables, for people to read."""

from collections.abc import Sequence
from typing import Literal

from headwater.connectors import ddl
from headwater.connectors.duckdb.client import Client
from headwater.connectors.structure import ColumnInfo, Key, TableInfo, TableSummary, ViewText, reference
from headwater.errors import NotFound
from headwater.sql.dialects import DUCKDB

_IN_SCHEMA = "database_name = current_database() AND schema_name = $1"
_HERE = f"{_IN_SCHEMA} AND table_name = $2"
_TABLES = f"""
SELECT table_name, 'table', comment, estimated_size FROM duckdb_tables() WHERE {_IN_SCHEMA} UNION ALL
SELECT view_name, 'view', comment, NULL FROM duckdb_views() WHERE {_IN_SCHEMA} AND NOT internal
"""
_COLUMN_NAMES = f"""
SELECT table_name, column_name FROM duckdb_columns() WHERE {_IN_SCHEMA} AND NOT internal
ORDER BY table_name, column_index LIMIT $2
"""
_VIEWS = """
SELECT schema_name, view_name, sql FROM duckdb_views()
WHERE database_name = current_database() AND NOT internal
"""
_COLUMNS = f"""
SELECT column_name, data_type, is_nullable, column_default, comment
FROM duckdb_columns() WHERE {_HERE} ORDER BY column_index
"""
_CONSTRAINTS = f"""
SELECT constraint_type, constraint_column_names, referenced_table, referenced_column_names
FROM duckdb_constraints() WHERE {_HERE} ORDER BY constraint_index
"""
_INDEXES = f"SELECT is_unique, index_name, expressions::VARCHAR[] FROM duckdb_indexes() WHERE {_HERE}"
_KINDS: dict[str, Literal["primary", "unique", "foreign"]] = {
    "PRIMARY KEY": "primary",
    "UNIQUE": "unique",
    "FOREIGN KEY": "foreign",
}


class DuckDbCatalog:
    types = (
        *("INTEGER", "BIGINT", "SMALLINT", "HUGEINT", "DECIMAL(18,2)", "FLOAT", "DOUBLE", "BOOLEAN"),
        *("VARCHAR", "DATE", "TIME", "TIMESTAMP", "TIMESTAMPTZ", "INTERVAL", "UUID", "JSON", "BLOB"),
    )

    def __init__(self, client: Client) -> None:
        self._query = client.query

    def default_schema(self) -> str | None:
        return "main"

    def schemas(self) -> Sequence[str]:
        found = self._query(
            "SELECT schema_name FROM duckdb_schemas() WHERE database_name = current_database()"
        )
        return [name for (name,) in found]

    def table_names(self, schema: str) -> Sequence[str]:
        return [table.name for table in self.tables(schema)]

    def tables(self, schema: str) -> Sequence[TableSummary]:
        return [TableSummary(*row) for row in self._query(_TABLES, [schema])]

    def relation(self, schema: str, table: str) -> str:
        # A schema that has the name of a database must be spelt in full.
        alike = "SELECT current_database() FROM duckdb_databases() WHERE lower(database_name) = lower(?)"
        return DUCKDB.quote(*(name for (name,) in self._query(alike, [schema])), schema, table)

    def printed(self, schema: str, table: str) -> dict[str, list[str]]:
        """The pieces of each column's definition. Only they tell of collations and generated columns."""
        for (sql,) in self._query(f"SELECT sql FROM duckdb_tables() WHERE {_HERE}", [schema, table]):
            names = [row[0] for row in self._query(_COLUMNS, [schema, table])]
            pieces = ([piece.strip() for piece in each[1:]] for each in ddl.definitions(sql, DUCKDB))
            return dict(zip(names, pieces, strict=False))
        return {}

    def describe(self, schema: str, table: str) -> TableInfo:
        summary = {each.name: each for each in self.tables(schema)}.get(table)
        if summary is None:
            raise NotFound(f'table "{table}" has just been dropped')
        generated = {name for name, pieces in self.printed(schema, table).items() if "GENERATED" in pieces}
        columns = [
            ColumnInfo(name, native, nullable, None if name in generated else default, comment)
            for name, native, nullable, default, comment in self._query(_COLUMNS, [schema, table])
        ]
        keys = [
            Key(_KINDS[kind], None, own, reference(schema, parent, theirs) if parent else None)
            for kind, own, parent, theirs in self._query(_CONSTRAINTS, [schema, table])
            if kind in _KINDS
        ]
        names = {DUCKDB.quote(column.name): column.name for column in columns}
        keys += [
            Key("unique" if unique else "index", name, [names.get(part, part) for part in parts])
            for unique, name, parts in self._query(_INDEXES, [schema, table])
        ]
        relation = self.relation(schema, table)
        return TableInfo(
            schema, table, summary.kind, summary.comment, summary.estimated_rows, columns, keys, relation
        )

    def views(self) -> Sequence[ViewText]:
        return [ViewText(*row) for row in self._query(_VIEWS)]

    def column_names(self, schema: str, limit: int) -> Sequence[tuple[str, str]]:
        return self._query(_COLUMN_NAMES, [schema, limit])
