"""What the system tables say about tables."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import takewhile

from headwater.connectors.clickhouse.client import Client
from headwater.connectors.clickhouse.dialect import CLICKHOUSE
from headwater.connectors.protocols import DatasetName
from headwater.connectors.structure import ColumnInfo, Key, TableInfo, TableSummary, ViewText
from headwater.errors import NotFound
from headwater.sql.lexer import tokens
from headwater.sql.tables import Table, find_database, find_spelt

VERSION, GONE = "_headwater_version", "_headwater_gone"
"""The columns by which a replicated table's engine drops a deleted row. They are no part of its data."""
_SYSTEM = ("system", "information_schema", "INFORMATION_SCHEMA")
_TABLE = """
SELECT engine, comment, total_rows, partition_key, sorting_key, uuid, dependencies_table[1]
FROM system.tables WHERE database = {} AND name = {}
"""
_COLUMNS = """
SELECT name, type, comment, default_kind, default_expression
FROM system.columns WHERE database = {} AND table = {} ORDER BY position
"""
_VIEWS = f"""
SELECT database, name, as_select, create_table_query FROM system.tables
WHERE engine LIKE '%View' AND database NOT IN {_SYSTEM}
"""
_NULLABLE = ("Nullable(", "LowCardinality(Nullable(")
_text = CLICKHOUSE.string


@dataclass(frozen=True)
class Located:
    """Where a name leads, and what is there, if anything."""

    database: str
    name: str
    dataset: DatasetName
    table: Table | None = None
    engine: str = "MergeTree"
    is_partitioned: bool = False
    sorting_key: tuple[str, ...] = ()
    """Empty unless it is all plain columns."""
    uuid: str = ""
    feeds: str = ""
    """A materialized view that its inserts go on to."""
    stored: tuple[str, ...] = ()
    """The columns that are not aliases."""

    @property
    def relation(self) -> str:
        return CLICKHOUSE.quote(self.database, self.name)

    @property
    def folds_rows(self) -> bool:
        """Whether its merges make one row of several."""
        kind = self.engine.removeprefix("Replicated").removeprefix("Shared")
        return kind.endswith("MergeTree") and kind != "MergeTree"

    @property
    def is_local_merge_tree(self) -> bool:
        return self.engine.endswith("MergeTree") and not self.engine.startswith(("Replicated", "Shared"))


def locate(client: Client, name: Sequence[str], *, to_write: bool = False) -> Located:
    # It brings Arrow, which browsing does without.
    from headwater.connectors.clickhouse.types import column_of

    spec = client.spec
    database = find_database(name[0], _databases(client), client.label) if len(name) > 1 else client.database
    match = find_spelt(name[-1], table_names(client, database), spec.spelt)
    own = match or (spec.spelt(name[-1]) if to_write else name[-1])
    dataset = DatasetName(spec.lineage_namespace, f"{database}.{own}")
    address = _text(database), _text(own)
    found = client.query(_TABLE.format(*address)) if match else []
    if not found:
        return Located(database, own, dataset)
    engine, comment, size, partition_key, sorting_key, uuid, feeds = found[0]
    rows = [row for row in client.query(_COLUMNS.format(*address)) if row[3] != "EPHEMERAL"]
    columns = tuple(
        replace(
            column_of(column, native, note), has_default=bool(kind), generated=kind not in ("", "DEFAULT")
        )
        for column, native, note, kind, _ in rows
        if column not in (VERSION, GONE)
    )
    key = _plain_key(sorting_key, [column.name for column in columns])
    # Elsewhere the sorting key repeats, and an upsert by it would lose rows.
    is_unique = engine.endswith("ReplacingMergeTree") and not partition_key
    is_unique = is_unique and not any(column.nullable for column in columns if column.name in key)
    table = Table(columns, key if is_unique else (), (), comment or None, int(size) if size else None)
    stored = tuple(row[0] for row in rows if row[3] != "ALIAS")
    is_partitioned = partition_key not in ("", "tuple()")
    return Located(database, own, dataset, table, engine, is_partitioned, key, uuid, feeds, stored)


def _plain_key(expression: str, names: Sequence[str]) -> tuple[str, ...]:
    # Newer servers keep the parentheses around a single column.
    bare = expression[1:-1] if expression.startswith("(") else expression
    parts = tuple(part.strip("`") for part in bare.split(", "))
    return parts if set(parts) <= set(names) else ()


def table_names(client: Client, database: str) -> list[str]:
    return [
        row[0] for row in client.query(f"SELECT name FROM system.tables WHERE database = {_text(database)}")
    ]


def _databases(client: Client) -> list[str]:
    return [row[0] for row in client.query("SHOW DATABASES")]


class ClickHouseCatalog:
    types = (
        *("Int32", "Int64", "UInt8", "UInt32", "UInt64", "Bool", "Decimal(18, 2)", "Float32", "Float64"),
        *("String", "LowCardinality(String)", "Date32", "DateTime", "DateTime64(6)", "UUID", "Array(String)"),
    )

    def __init__(self, client: Client) -> None:
        self._client = client

    def default_schema(self) -> str | None:
        return self._client.database

    def schemas(self) -> Sequence[str]:
        return [name for name in _databases(self._client) if name not in _SYSTEM]

    def table_names(self, schema: str) -> Sequence[str]:
        return [table.name for table in self.tables(schema)]

    def tables(self, schema: str) -> Sequence[TableSummary]:
        # A materialized view keeps its rows in an inner table.
        rows = self._client.query(
            "SELECT name, engine, comment, total_rows FROM system.tables "
            f"WHERE database = {_text(schema)} AND NOT startsWith(name, '.inner')"
        )
        return [_summary(*row) for row in rows]

    def describe(self, schema: str, table: str) -> TableInfo:
        address = _text(schema), _text(table)
        found = self._client.query(_TABLE.format(*address))
        if not found:
            raise NotFound(f'table "{table}" has just been dropped')
        summary = _summary(table, *found[0][:3])
        columns = [
            ColumnInfo(name, native, native.startswith(_NULLABLE), default or None, comment or None)
            for name, native, comment, kind, default in self._client.query(_COLUMNS.format(*address))
            if kind != "EPHEMERAL"
        ]
        key = _plain_key(found[0][4], [column.name for column in columns])
        keys = [Key("index", "ORDER BY", list(key))] if key else []
        relation = CLICKHOUSE.quote(schema, table)
        return TableInfo(
            schema, table, summary.kind, summary.comment, summary.estimated_rows, columns, keys, relation
        )

    def views(self) -> Sequence[ViewText]:
        return [
            ViewText(schema, name, sql, _passes_to(creation))
            for schema, name, sql, creation in self._client.query(_VIEWS)
        ]

    def column_names(self, schema: str, limit: int) -> Sequence[tuple[str, str]]:
        rows = self._client.query(
            f"SELECT table, name FROM system.columns WHERE database = {_text(schema)} "
            f"ORDER BY table, position LIMIT {limit:d}"
        )
        return [(table, name) for table, name in rows]


def _passes_to(creation: str) -> tuple[str, ...]:
    """The table after TO, which comes before a view's columns and its query."""
    code = [token.text for token in tokens(creation, CLICKHOUSE) if token.text.strip()]
    head = list(takewhile(lambda word: word not in ("(", "AS"), code))
    name = head[head.index("TO") + 1 :][:3] if "TO" in head else []
    return tuple(part.strip("`") for part in name[::2]) if name[1:2] == ["."] else ()


def _summary(name: str, engine: str, comment: str, size: str) -> TableSummary:
    return TableSummary(
        name, "view" if engine.endswith("View") else "table", comment or None, int(size) if size else None
    )
