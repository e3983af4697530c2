"""What PostgreSQL's catalog says about tables, for people to read."""

from collections.abc import Sequence

from headwater.connectors.postgres.client import Client
from headwater.connectors.structure import ColumnInfo, Key, TableInfo, TableSummary, ViewText, reference
from headwater.errors import NotFound
from headwater.sql.dialects import POSTGRES

_SCHEMAS = """
SELECT nspname FROM pg_namespace
WHERE nspname !~ '^pg_' AND nspname <> 'information_schema' AND has_schema_privilege(oid, 'USAGE')
"""
_IN_SCHEMA = (
    "JOIN pg_namespace n ON n.oid = relnamespace WHERE relkind IN ('r', 'p', 'v', 'm', 'f') AND nspname = %s"
)
_TABLES = f"""
SELECT relname, CASE WHEN relkind IN ('v', 'm') THEN 'view' ELSE 'table' END,
       obj_description(c.oid, 'pg_class'), CASE WHEN relkind <> 'v' THEN nullif(reltuples, -1)::bigint END,
       relispartition
FROM pg_class c {_IN_SCHEMA}
"""
_COLUMN_NAMES = f"""
SELECT relname, attname FROM pg_attribute JOIN pg_class c ON c.oid = attrelid {_IN_SCHEMA}
AND attnum > 0 AND NOT attisdropped ORDER BY relname, attnum LIMIT %s
"""
# Those of extensions are not the user's. A definition qualifies each name that the search path would miss.
_VIEWS = f"""
SELECT nspname, relname, pg_get_viewdef(c.oid, true)
FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace
WHERE relkind IN ('v', 'm') AND nspname IN ({_SCHEMAS})
  AND c.oid NOT IN (SELECT objid FROM pg_depend WHERE classid = 'pg_class'::regclass AND deptype = 'e')
"""
_COLUMNS = """
SELECT attname, format_type(atttypid, atttypmod), NOT attnotnull,
       CASE WHEN attgenerated = '' THEN pg_get_expr(adbin, adrelid) END, col_description(attrelid, attnum)
FROM pg_attribute LEFT JOIN pg_attrdef ON adrelid = attrelid AND adnum = attnum
WHERE attrelid = %s::regclass AND attnum > 0 AND NOT attisdropped ORDER BY attnum
"""
_INDEXES = """
SELECT CASE WHEN indisprimary THEN 'primary' WHEN indisunique THEN 'unique' ELSE 'index' END, relname, array(
    SELECT coalesce(attname::text, pg_get_indexdef(indexrelid, position::int, true))
    FROM unnest(indkey) WITH ORDINALITY k(attnum, position)
    LEFT JOIN pg_attribute a ON a.attrelid = indrelid AND a.attnum = k.attnum
    WHERE position <= indnkeyatts ORDER BY position)
FROM pg_index JOIN pg_class c ON c.oid = indexrelid WHERE indrelid = %s::regclass
"""
_NAMES = """array(
    SELECT attname::text FROM unnest({}) WITH ORDINALITY u(attnum, position)
    JOIN pg_attribute a ON a.attrelid = {} AND a.attnum = u.attnum ORDER BY position)"""
_FOREIGN_KEYS = f"""
SELECT conname, {_NAMES.format("conkey", "conrelid")},
       nspname, relname, {_NAMES.format("confkey", "confrelid")}
FROM pg_constraint JOIN pg_class c ON c.oid = confrelid JOIN pg_namespace n ON n.oid = relnamespace
WHERE conrelid = %s::regclass AND contype = 'f'
"""


class PostgresCatalog:
    types = (
        *("integer", "bigint", "smallint", "bigserial", "numeric(18,2)", "real", "double precision"),
        *("boolean", "text", "varchar(255)", "date", "time", "timestamp", "timestamptz", "interval"),
        *("uuid", "jsonb", "bytea"),
    )

    def __init__(self, client: Client) -> None:
        self._query = client.query

    def default_schema(self) -> str | None:
        return self._query("SELECT current_schema()")[0][0] or None

    def schemas(self) -> Sequence[str]:
        return [name for (name,) in self._query(_SCHEMAS)]

    def table_names(self, schema: str) -> Sequence[str]:
        return [name for (name,) in self._query(f"SELECT relname FROM pg_class {_IN_SCHEMA}", [schema])]

    def tables(self, schema: str) -> Sequence[TableSummary]:
        return [TableSummary(*row) for row in self._query(_TABLES, [schema])]

    def referrers(self, schema: str) -> Sequence[str]:
        keyed = "c.oid IN (SELECT conrelid FROM pg_constraint WHERE contype = 'f')"
        found = self._query(f"SELECT relname FROM pg_class c {_IN_SCHEMA} AND {keyed}", [schema])
        return [name for (name,) in found]

    def describe(self, schema: str, table: str) -> TableInfo:
        relation = POSTGRES.quote(schema, table)
        found = self._query(f"{_TABLES} AND relname = %s", [schema, table])
        if not found:
            raise NotFound(f'table "{table}" has just been dropped')
        _, kind, comment, size, _ = found[0]
        columns = [ColumnInfo(*row) for row in self._query(_COLUMNS, [relation])]
        keys = [Key(*row) for row in self._query(_INDEXES, [relation])]
        keys += [
            Key("foreign", name, own, reference(*parent))
            for name, own, *parent in self._query(_FOREIGN_KEYS, [relation])
        ]
        return TableInfo(schema, table, kind, comment, size, columns, keys, relation)

    def views(self) -> Sequence[ViewText]:
        return [ViewText(*row) for row in self._query(_VIEWS)]

    def column_names(self, schema: str, limit: int) -> Sequence[tuple[str, str]]:
        return self._query(_COLUMN_NAMES, [schema, limit])
