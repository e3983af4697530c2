"""What the `sys` views say about tables."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from typing import NamedTuple

from headwater.connectors.protocols import DatasetName
from headwater.connectors.rowwise import server
from headwater.connectors.rowwise.catalog import Child, Tables
from headwater.connectors.rowwise.client import Rows
from headwater.connectors.sqlserver import types
from headwater.connectors.sqlserver.client import SqlServerClient
from headwater.connectors.structure import Key, TableSummary, ViewText
from headwater.sql.tables import Column

_SESSION = "SELECT DB_NAME(), SCHEMA_NAME()"
# Those from 16384 on belong to the fixed roles.
_SCHEMAS = "SELECT name FROM sys.schemas WHERE schema_id < 16384 ORDER BY name"
_OBJECTS = "o.schema_id = SCHEMA_ID({schema}) AND o.type IN ('U', 'V') AND o.is_ms_shipped = 0"
_NAMES = f"SELECT o.name FROM sys.objects o WHERE {_OBJECTS} ORDER BY o.name"
_COMMENT = "LEFT JOIN sys.extended_properties e ON e.class = 1 AND e.name = 'MS_Description' AND e.major_id ="
_TABLES = f"""
SELECT o.name, CASE o.type WHEN 'U' THEN N'table' ELSE N'view' END, CAST(e.value AS nvarchar(4000)),
    (SELECT SUM(p.rows) FROM sys.partitions p WHERE p.object_id = o.object_id AND p.index_id < 2)
FROM sys.objects o {_COMMENT} o.object_id AND e.minor_id = 0
WHERE {_OBJECTS}{{only}} ORDER BY o.name
"""
_VIEWS = """
SELECT SCHEMA_NAME(schema_id), name, OBJECT_DEFINITION(object_id) FROM sys.views WHERE is_ms_shipped = 0
"""
_COLUMN_NAMES = f"""
SELECT TOP ({{limit}}) o.name, c.name FROM sys.objects o JOIN sys.columns c ON c.object_id = o.object_id
WHERE {_OBJECTS} ORDER BY o.name, c.column_id
"""
# An alias type counts as the one that it stands for.
_COLUMNS = f"""
SELECT c.name,
    COALESCE(TYPE_NAME(CASE WHEN c.user_type_id > 255 THEN c.system_type_id END), TYPE_NAME(c.user_type_id)),
    c.max_length, c.precision, c.scale, c.is_nullable, c.is_identity,
    c.is_computed + COALESCE(COLUMNPROPERTY(c.object_id, c.name, 'GeneratedAlwaysType'), 0),
    c.default_object_id, OBJECT_DEFINITION(c.default_object_id), CAST(e.value AS nvarchar(4000))
FROM sys.columns c {_COMMENT} c.object_id AND e.minor_id = c.column_id
WHERE c.object_id = OBJECT_ID({{relation}}) ORDER BY c.column_id
"""
_TRAITS = """
SELECT name, is_identity, collation_name, CAST(COLLATIONPROPERTY(collation_name, 'CodePage') AS int)
FROM sys.columns WHERE object_id = OBJECT_ID({relation})
"""
_INDEXES = """
SELECT CASE WHEN i.is_primary_key = 1 THEN N'primary' WHEN i.is_unique = 1 AND i.has_filter = 0 THEN N'unique'
    ELSE N'index' END, i.name, COL_NAME(c.object_id, c.column_id), NULL, NULL, NULL
FROM sys.indexes i JOIN sys.index_columns c ON c.object_id = i.object_id AND c.index_id = i.index_id
WHERE i.object_id = OBJECT_ID({relation}) AND c.key_ordinal > 0 AND i.is_disabled = 0
ORDER BY i.is_primary_key DESC, i.index_id, c.key_ordinal
"""
_FOREIGN_KEYS = """
SELECT N'foreign', OBJECT_NAME(constraint_object_id), COL_NAME(parent_object_id, parent_column_id),
    OBJECT_SCHEMA_NAME(referenced_object_id), OBJECT_NAME(referenced_object_id),
    COL_NAME(referenced_object_id, referenced_column_id)
FROM sys.foreign_key_columns WHERE parent_object_id = OBJECT_ID({relation})
ORDER BY constraint_object_id, constraint_column_id
"""
_CHILDREN = """
SELECT OBJECT_SCHEMA_NAME(parent_object_id), OBJECT_NAME(parent_object_id), delete_referential_action
FROM sys.foreign_keys WHERE referenced_object_id = OBJECT_ID({relation}) AND is_disabled = 0
"""
_SYSTEM_SCHEMAS = ("sys", "INFORMATION_SCHEMA", "guest")


class Traits(NamedTuple):
    """What a writer must know of a column, beyond its type."""

    is_identity: bool
    collation: str | None
    code_page: int | None


class SqlServerCatalog(Tables):
    types = ("int", "bigint", "decimal(18,2)", "float", "bit", "nvarchar(255)", "date", "datetime2")

    def __init__(self, client: SqlServerClient) -> None:
        super().__init__(client, client.spec)
        self._client = client

    def _ask(self, sql: str, schema: str, table: str = "", **more: object) -> Rows:
        text = self._dialect.string
        return self._client.query(
            sql.format(schema=text(schema), relation=text(self.relation(schema, table)), **more)
        )

    @cached_property
    def _session(self) -> Sequence[str]:
        return self._client.query(_SESSION)[0]

    def default_schema(self) -> str | None:
        return self._session[1]

    def all_schemas(self) -> Sequence[str]:
        return [name for (name,) in self._client.query(_SCHEMAS)]

    def schemas(self) -> Sequence[str]:
        return [name for name in self.all_schemas() if name not in _SYSTEM_SCHEMAS]

    def table_names(self, schema: str) -> Sequence[str]:
        return [name for (name,) in self._ask(_NAMES, schema)]

    def tables(self, schema: str, only: str | None = None) -> Sequence[TableSummary]:
        condition = f" AND o.name = {self._dialect.string(only)}" if only else ""
        return [TableSummary(*row) for row in self._ask(_TABLES, schema, only=condition)]

    def views(self) -> Sequence[ViewText]:
        return [ViewText(*row) for row in self._client.query(_VIEWS)]

    def column_names(self, schema: str, limit: int) -> Sequence[tuple[str, str]]:
        return [(table, name) for table, name in self._ask(_COLUMN_NAMES, schema, limit=limit)]

    def columns(self, schema: str, table: str) -> Sequence[tuple[Column, str | None]]:
        found = []
        for row in self._ask(_COLUMNS, schema, table):
            native = types.spelling(*row[1:5])
            nullable, is_identity, is_computed, has_default, default, comment = row[5:]
            column = replace(
                types.column(row[0], native),
                nullable=nullable,
                comment=comment or None,
                has_default=bool(has_default or is_identity),
                generated=bool(is_computed) or native == "rowversion",
            )
            found.append((column, default))
        return found

    def traits(self, schema: str, table: str) -> dict[str, Traits]:
        return {name: Traits(*rest) for name, *rest in self._ask(_TRAITS, schema, table)}

    def keys(self, schema: str, table: str) -> list[Key]:
        return server.keys([*self._ask(_INDEXES, schema, table), *self._ask(_FOREIGN_KEYS, schema, table)])

    def children(self, schema: str, table: str) -> Sequence[Child]:
        return [Child(own, name, bool(action)) for own, name, action in self._ask(_CHILDREN, schema, table)]

    def dataset(self, schema: str, table: str) -> DatasetName:
        return server.dataset(self._client.spec, self._session[0], schema, table)
