"""What a frontend says about tables."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from headwater.connectors.doris import types
from headwater.connectors.doris.client import Client
from headwater.connectors.protocols import DatasetName
from headwater.connectors.structure import ColumnInfo, Key, TableInfo, TableSummary, ViewText
from headwater.errors import BuildError, NotFound
from headwater.sql.dialects import Dialect
from headwater.sql.lexer import Part, tokens
from headwater.sql.tables import Column, Native, Table, find_database, find_spelt

_SYSTEM = ("information_schema", "mysql", "sys", "_statistics_", "__internal_schema")
_COLUMN_LINE = re.compile(r"^\s*(`(?:[^`]|``)+`) (.*)", re.MULTILINE)
_SEQUENCE = re.compile(r'^"function_column\.sequence_', re.MULTILINE)
_KEY_LINE = re.compile(r"^(UNIQUE|PRIMARY|AGGREGATE) KEY\s*\((.*)\)\s*$", re.MULTILINE)


@dataclass(frozen=True)
class Located:
    """Where a name leads, and what is there, if anything."""

    database: str
    name: str
    dataset: DatasetName
    relation: str
    table: Table | None = None
    is_view: bool = False
    defaults: Mapping[str, str] = field(default_factory=dict)
    """By column, as SHOW COLUMNS gives them: a value with no quotes, or a function."""
    aggregates: bool = False
    takes_changes: bool = False
    """A load can delete its rows by key, and the last row that is loaded always wins."""


def locate(client: Client, name: Sequence[str], *, to_write: bool = False) -> Located:
    spec = client.spec
    database = find_database(name[0], _databases(client), client.label) if len(name) > 1 else spec.database
    if not database:
        raise BuildError(f'the connection names no database, so write "{name[0]}" as database.table')
    known = {table.name: table for table in tables(client, database)}
    match = find_spelt(name[-1], list(known), spec.spelt)
    new = spec.spelt(name[-1]) if to_write else name[-1]
    own = match or (new.lower() if client.lowers_names else new)
    dataset = DatasetName(spec.lineage_namespace, f"{database}.{own}")
    relation = client.dialect.quote(database, own)
    if not match:
        return Located(database, own, dataset, relation)
    summary = known[match]
    created = "" if summary.kind == "view" else client.query(f"SHOW CREATE TABLE {relation}")[0][1]
    clauses = {
        _names(n, client.dialect)[0]: _words(rest, client.dialect)
        for n, rest in _COLUMN_LINE.findall(created)
    }
    columns, defaults = [], {}
    for column, native, _, nullable, _, default, _, _, comment, *_ in client.query(
        f"SHOW FULL COLUMNS FROM {relation}"
    ):
        if default not in (None, "NULL"):
            defaults[column] = default
        words = clauses.get(column, set())
        columns.append(
            Column(
                column,
                types.logical_type(native, client.product),
                Native(client.dialect.name, native),
                nullable.upper() == "YES",
                comment or None,
                has_default=column in defaults or "AUTO_INCREMENT" in words,
                generated="AS" in words,
            )
        )
    model = _KEY_LINE.search(created)
    aggregates = bool(model and model[1] == "AGGREGATE")
    key = _names(model[2], client.dialect) if model and not aggregates else ()
    # A unique key may hold NULL, which the primary key of a copy could not.
    is_primary = not any(column.nullable for column in columns if column.name in key)
    primary, unique = (key, ()) if is_primary else ((), (key,))
    table = Table(tuple(columns), primary, unique, summary.comment, summary.estimated_rows)
    takes_changes = bool(model and f"{model[1]} KEY" == client.product.key) and not _SEQUENCE.search(created)
    return Located(
        database, own, dataset, relation, table, summary.kind == "view", defaults, aggregates, takes_changes
    )


def key_of(table: Table) -> tuple[str, ...]:
    """A new row takes the place of the old one that has its values of these columns."""
    return table.primary_key or next(iter(table.unique_keys), ())


def _names(text: str, dialect: Dialect) -> tuple[str, ...]:
    quoted = (token.text for token in tokens(text, dialect) if token.part is Part.QUOTED_NAME)
    return tuple(name[1:-1].replace("``", "`") for name in quoted)


def _words(text: str, dialect: Dialect) -> set[str]:
    # Some versions do not escape the quotes in a comment.
    clauses = text.partition(" COMMENT ")[0]
    return {token.text for token in tokens(clauses, dialect) if token.part is Part.WORD}


def tables(client: Client, database: str) -> list[TableSummary]:
    rows = client.query(
        "SELECT table_name, table_type, table_comment, table_rows FROM information_schema.tables "
        f"WHERE table_schema = {client.dialect.string(database)}"
    )
    # A table with no comment is given the name of its engine for one.
    return [
        TableSummary(
            name, "view" if "VIEW" in kind else "table", None if note in ("", "OLAP") else note, size
        )
        for name, kind, note, size in rows
    ]


def _databases(client: Client) -> list[str]:
    return [row[0] for row in client.query("SHOW DATABASES")]


class DorisCatalog:
    types = (
        *("BOOLEAN", "INT", "BIGINT", "LARGEINT", "DECIMAL(18, 2)", "DOUBLE", "VARCHAR(255)", "STRING"),
        *("DATE", "DATETIME", "JSON"),
    )

    def __init__(self, client: Client) -> None:
        self._client = client

    def default_schema(self) -> str | None:
        return self._client.spec.database

    def schemas(self) -> Sequence[str]:
        return [name for name in _databases(self._client) if name not in _SYSTEM]

    def table_names(self, schema: str) -> Sequence[str]:
        return [table.name for table in self.tables(schema)]

    def tables(self, schema: str) -> Sequence[TableSummary]:
        return tables(self._client, schema)

    def describe(self, schema: str, table: str) -> TableInfo:
        located = locate(self._client, (schema, table))
        if (found := located.table) is None:
            raise NotFound(f'table "{table}" has just been dropped')
        columns = [
            ColumnInfo(c.name, c.native.name, c.nullable, located.defaults.get(c.name), c.comment)
            for c in found.columns
            if c.native
        ]
        keys = [Key("primary" if found.primary_key else "unique", None, list(key_of(found)))]
        return TableInfo(
            schema,
            table,
            "view" if located.is_view else "table",
            found.comment,
            found.estimated_rows,
            columns,
            keys if key_of(found) else [],
            located.relation,
        )

    def views(self) -> Sequence[ViewText]:
        found = self._client.query(
            "SELECT table_schema, table_name, view_definition FROM information_schema.views"
        )
        return [ViewText(*row) for row in found if row[0] not in _SYSTEM]

    def column_names(self, schema: str, limit: int) -> Sequence[tuple[str, str]]:
        return self._client.query(
            "SELECT table_name, column_name FROM information_schema.columns WHERE table_schema = "
            f"{self._client.dialect.string(schema)} ORDER BY table_name, ordinal_position LIMIT {limit:d}"
        )
