"""What SQLite's pragmas say about tables, for people to read."""

from collections.abc import Sequence
from contextlib import suppress
from itertools import groupby

from headwater.connectors.sqlite.client import Client
from headwater.connectors.structure import ColumnInfo, Key, TableInfo, TableSummary, ViewText, reference
from headwater.errors import Cancelled, HeadwaterError
from headwater.sql.dialects import SQLITE

_SCHEMA = "main"
_OURS = r"m.type IN ('table', 'view') AND m.name NOT LIKE 'sqlite\_%' ESCAPE '\'"
_COLUMNS = 'SELECT name, type, "notnull", dflt_value, pk FROM pragma_table_xinfo(?) WHERE hidden <> 1'
_COLUMN_NAMES = f"""
SELECT m.name, c.name FROM sqlite_master m JOIN pragma_table_xinfo(m.name) c
WHERE {_OURS} AND c.hidden <> 1 {{}} ORDER BY m.name, c.cid LIMIT ?
"""
_INDEXES = """
SELECT CASE origin WHEN 'c' THEN i.name END, i."unique", i.name, coalesce(c.name, '(expression)')
FROM pragma_index_list(?) i JOIN pragma_index_info(i.name) c WHERE origin <> 'pk' ORDER BY i.name, seqno
"""
# A reference that names no column means the primary key.
_FOREIGN_KEYS = """
SELECT id, "table", "from",
       coalesce("to", (SELECT name FROM pragma_table_info("table") WHERE pk = seq + 1), '')
FROM pragma_foreign_key_list(?) ORDER BY id, seq
"""


class SqliteCatalog:
    types = ("INTEGER", "REAL", "TEXT", "BLOB", "NUMERIC", "BOOLEAN", "DATE", "TIMESTAMP")

    def __init__(self, client: Client) -> None:
        self._query = client.query

    def default_schema(self) -> str | None:
        return _SCHEMA

    def schemas(self) -> Sequence[str]:
        return [_SCHEMA]

    def table_names(self, schema: str) -> Sequence[str]:
        return [table.name for table in self.tables(schema)]

    def tables(self, schema: str) -> Sequence[TableSummary]:
        sizes = {}
        # ANALYZE makes this table.
        if self._query("SELECT 1 FROM sqlite_master WHERE name = 'sqlite_stat1'"):
            sizes = dict(self._query("SELECT tbl, max(CAST(stat AS INTEGER)) FROM sqlite_stat1 GROUP BY tbl"))
        found = self._query(f"SELECT name, type FROM sqlite_master m WHERE {_OURS}")
        return [TableSummary(name, kind, None, sizes.get(name)) for name, kind in found]

    def describe(self, schema: str, table: str) -> TableInfo:
        summary = {each.name: each for each in self.tables(schema)}.get(table)
        kind, size = (summary.kind, summary.estimated_rows) if summary else ("table", None)
        try:
            rows = self._query(_COLUMNS, [table])
        except HeadwaterError as error:
            if kind != "view" or isinstance(error, Cancelled):
                raise
            # It has lost a table. Reading its rows says which, and it can still be dropped.
            return TableInfo(schema, table, kind, None, None, [], [], SQLITE.quote(table))
        columns = [
            ColumnInfo(name, declared, not (required or in_key), default, None)
            for name, declared, required, default, in_key in rows
        ]
        primary = [row[0] for row in sorted(rows, key=lambda row: row[4]) if row[4]]
        keys = [Key("primary", None, primary)] if primary else []
        for (name, unique, _), parts in groupby(self._query(_INDEXES, [table]), lambda row: row[:3]):
            keys.append(Key("unique" if unique else "index", name, [part[3] for part in parts]))
        for (_, parent), parts in groupby(self._query(_FOREIGN_KEYS, [table]), lambda row: row[:2]):
            own, theirs = zip(*(part[2:] for part in parts), strict=True)
            keys.append(Key("foreign", None, list(own), reference(schema, parent, theirs)))
        return TableInfo(schema, table, kind, None, size, columns, keys, SQLITE.quote(table))

    def views(self) -> Sequence[ViewText]:
        found = self._query("SELECT name, sql FROM sqlite_master WHERE type = 'view'")
        return [ViewText(_SCHEMA, name, sql) for name, sql in found]

    def column_names(self, schema: str, limit: int) -> Sequence[tuple[str, str]]:
        with suppress(HeadwaterError):
            return self._query(_COLUMN_NAMES.format(""), [limit])
        # A view that has lost its table, or a virtual table without its module, fails the whole query.
        return self._query(_COLUMN_NAMES.format("AND m.rootpage > 0"), [limit])
