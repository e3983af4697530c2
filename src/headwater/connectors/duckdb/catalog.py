"""What DuckDB's catalog says about tables."""

from collections.abc import Sequence
from dataclasses import dataclass

from headwater.connectors import ddl
from headwater.connectors.duckdb.client import Client
from headwater.connectors.duckdb.types import logical_type
from headwater.connectors.protocols import DatasetName
from headwater.errors import BuildError, suggestion
from headwater.spec.connections import DuckDbConnection
from headwater.sql.dialects import DUCKDB
from headwater.sql.tables import Column, Native, Table, find_name, find_spelt

_HERE = "database_name = current_database() AND schema_name = ? AND table_name = ?"
_NAMES = """
SELECT table_name FROM duckdb_tables() WHERE database_name = current_database() AND schema_name = $1 UNION ALL
SELECT view_name FROM duckdb_views() WHERE database_name = current_database() AND schema_name = $1
"""
_COLUMNS = f"""
SELECT column_name, data_type, is_nullable, comment, column_default IS NOT NULL
FROM duckdb_columns() WHERE {_HERE} ORDER BY column_index
"""
_CONSTRAINTS = f"""
SELECT constraint_type, constraint_column_names, expression, referenced_table, referenced_column_names
FROM duckdb_constraints() WHERE {_HERE} ORDER BY constraint_index
"""
_INDEXES = f"SELECT expressions::VARCHAR[] FROM duckdb_indexes() WHERE is_unique AND {_HERE}"


@dataclass(frozen=True)
class Constraint:
    kind: str
    columns: list[str]
    expression: str | None
    parent: str | None
    parent_columns: list[str]


@dataclass(frozen=True)
class Located:
    """Where a name leads, and what is there, if anything."""

    database: str
    schema: str
    name: str
    dataset: DatasetName
    table: Table | None = None
    constraints: Sequence[Constraint] = ()

    def beside(self, name: str) -> str:
        # In full, because a schema may have the name of the file.
        return DUCKDB.quote(self.database, self.schema, name)

    @property
    def relation(self) -> str:
        return self.beside(self.name)


def locate(client: Client, spec: DuckDbConnection, name: Sequence[str], *, to_write: bool = False) -> Located:
    ((database, schema),) = client.query("SELECT current_database(), current_schema()")
    if len(name) > 1:
        schemas = [
            row[0]
            for row in client.query(
                "SELECT schema_name FROM duckdb_schemas() WHERE database_name = ?", [database]
            )
        ]
        schema = find_name(name[-2], schemas)
        if schema is None:
            raise BuildError(f'no schema "{name[-2]}" in {spec.path}.{suggestion(name[-2], schemas)}')
    match = find_spelt(name[-1], table_names(client, schema), spec.spelt)
    new = spec.spelt(name[-1]) if to_write else name[-1]
    dataset = DatasetName(spec.lineage_namespace, f"{schema}.{match or new}")
    if match is None:
        return Located(database, schema, new, dataset)
    address = [schema, match]
    facts = client.query(f"SELECT comment, sql, estimated_size FROM duckdb_tables() WHERE {_HERE}", address)
    comment, sql, size = facts[0] if facts else (None, "", None)
    generated = _generated_positions(sql)
    columns = tuple(
        Column(
            column,
            logical_type(client, native),
            Native("duckdb", native),
            nullable,
            note,
            default,
            n in generated,
        )
        for n, (column, native, nullable, note, default) in enumerate(client.query(_COLUMNS, address))
    )
    constraints = [Constraint(*row) for row in client.query(_CONSTRAINTS, address)]
    primary = next((tuple(c.columns) for c in constraints if c.kind == "PRIMARY KEY"), ())
    unique = [tuple(c.columns) for c in constraints if c.kind == "UNIQUE"]
    indexed = [tuple(part.strip('"') for part in parts) for (parts,) in client.query(_INDEXES, address)]
    unique += [key for key in indexed if set(key) <= {column.name for column in columns}]
    table = Table(
        columns, primary, tuple(dict.fromkeys(key for key in unique if key != primary)), comment, size
    )
    return Located(database, schema, match, dataset, table, constraints)


def table_names(client: Client, schema: str) -> list[str]:
    return [row[0] for row in client.query(_NAMES, [schema])]


def _generated_positions(create_table: str) -> set[int]:
    """The catalog shows a generated column as one with a default; only the table's SQL tells them apart."""
    columns = ddl.definitions(create_table, DUCKDB)
    return {n for n, pieces in enumerate(columns) if "GENERATED" in map(str.strip, pieces[1:])}
