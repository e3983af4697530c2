"""What MySQL and MariaDB say about tables, for people to read."""

from collections.abc import Sequence
from itertools import groupby

from headwater.connectors.mysql import catalog, columns
from headwater.connectors.mysql.client import Client
from headwater.connectors.structure import ColumnInfo, Key, TableInfo, TableSummary, ViewText, reference
from headwater.errors import Cancelled, ConnectionFailed, HeadwaterError, NotFound
from headwater.sql.dialects import MYSQL

_SYSTEM = ("information_schema", "mysql", "performance_schema", "sys")
_TABLES = """
SELECT table_name, table_type LIKE '%%VIEW', table_comment, table_rows
FROM information_schema.tables WHERE table_schema = %s
"""
_COLUMN_NAMES = """
SELECT table_name, column_name FROM information_schema.columns WHERE table_schema = %s
ORDER BY table_name, ordinal_position LIMIT %s
"""
# Without the privilege SHOW VIEW, a definition is empty.
_VIEWS = f"""
SELECT table_schema, table_name, CAST(view_definition AS CHAR) FROM information_schema.views
WHERE table_schema NOT IN {_SYSTEM}
"""
_HERE = "table_schema = %s AND table_name = %s"
_COLUMNS = f"""
SELECT column_name, CAST(column_type AS CHAR), is_nullable = 'YES', CAST(column_comment AS CHAR)
FROM information_schema.columns WHERE {_HERE} ORDER BY ordinal_position
"""
_INDEXES = f"""
SELECT index_name, non_unique, coalesce(column_name, '(expression)') FROM information_schema.statistics
WHERE {_HERE} ORDER BY index_name, seq_in_index
"""
_FOREIGN_KEYS = f"""
SELECT constraint_name, referenced_table_schema, referenced_table_name, column_name, referenced_column_name
FROM information_schema.key_column_usage WHERE {_HERE} AND referenced_table_name IS NOT NULL
ORDER BY constraint_name, ordinal_position
"""


class MySqlCatalog:
    types = (
        *("int", "bigint", "smallint", "tinyint(1)", "serial", "decimal(18,2)", "float", "double"),
        *("varchar(255)", "text", "longtext", "date", "time", "datetime", "datetime(6)", "timestamp"),
        *("json", "varbinary(255)", "longblob"),
    )

    def __init__(self, client: Client) -> None:
        self._client = client
        self._query = client.query

    def default_schema(self) -> str | None:
        return self._query("SELECT DATABASE()")[0][0] or None

    def schemas(self) -> Sequence[str]:
        return [name for (name,) in self._query("SHOW DATABASES") if name not in _SYSTEM]

    def table_names(self, schema: str) -> Sequence[str]:
        return catalog.table_names(self._client, schema)

    def tables(self, schema: str) -> Sequence[TableSummary]:
        return [_summary(*row) for row in self._query(_TABLES, [schema])]

    def referrers(self, schema: str) -> Sequence[str]:
        keyed = "information_schema.key_column_usage WHERE referenced_table_name IS NOT NULL"
        found = self._query(f"SELECT DISTINCT table_name FROM {keyed} AND table_schema = %s", [schema])
        return [name for (name,) in found]

    def describe(self, schema: str, table: str) -> TableInfo:
        address, relation = [schema, table], MYSQL.quote(schema, table)
        found = self._query(f"{_TABLES} AND table_name = %s", address)
        if not found:
            raise NotFound(f'table "{table}" has just been dropped')
        summary = _summary(*found[0])
        printed = self._printed(relation) if summary.kind == "table" else {}
        described = []
        for name, native, nullable, comment in self._query(_COLUMNS, address):
            clauses = printed.get(MYSQL.quote(name))
            native, default = (clauses["type"], columns.default_of(clauses)) if clauses else (native, None)
            described.append(ColumnInfo(name, native, bool(nullable), default, comment or None))
        return TableInfo(
            schema,
            table,
            summary.kind,
            summary.comment,
            summary.estimated_rows,
            described,
            self._keys(address),
            relation,
        )

    def _printed(self, relation: str) -> dict[str, dict[str, str]]:
        try:
            return columns.clauses_of(self._client, relation)
        except (Cancelled, ConnectionFailed):
            raise
        except HeadwaterError:
            # A user who was granted only some columns may not see how the table was made.
            return {}

    def _keys(self, address: list[str]) -> list[Key]:
        keys = []
        for (name, repeats), rows in groupby(self._query(_INDEXES, address), lambda row: row[:2]):
            names = [row[2] for row in rows]
            keys.append(
                Key("primary" if name == "PRIMARY" else "index" if int(repeats) else "unique", name, names)
            )
        for (name, schema, table), rows in groupby(self._query(_FOREIGN_KEYS, address), lambda row: row[:3]):
            own, theirs = zip(*(row[3:] for row in rows), strict=True)
            keys.append(Key("foreign", name, list(own), reference(schema, table, theirs)))
        return keys

    def views(self) -> Sequence[ViewText]:
        return [ViewText(*row) for row in self._query(_VIEWS)]

    def column_names(self, schema: str, limit: int) -> Sequence[tuple[str, str]]:
        return self._query(_COLUMN_NAMES, [schema, limit])


def _summary(name: str, is_view: int, comment: str | None, size: int | None) -> TableSummary:
    # The comment of a view is the word VIEW.
    return (
        TableSummary(name, "view", None, None)
        if is_view
        else TableSummary(name, "table", comment or None, size)
    )
