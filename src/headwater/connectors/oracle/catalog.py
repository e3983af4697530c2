"""What the `ALL_` views say about tables, in words that 11g knows too."""

import re
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property

from headwater.connectors.oracle import types
from headwater.connectors.oracle.client import OracleClient
from headwater.connectors.protocols import DatasetName
from headwater.connectors.rowwise import server
from headwater.connectors.rowwise.catalog import Child, Tables
from headwater.connectors.rowwise.client import Rows
from headwater.connectors.structure import Key, TableSummary, ViewText
from headwater.sql.tables import Column

_DEFAULT_SCHEMA = "SELECT SYS_CONTEXT('USERENV', 'CURRENT_SCHEMA') FROM dual"
_SCHEMAS = "SELECT username FROM all_users ORDER BY username"
_CHARACTER_SETS = """
SELECT value FROM nls_database_parameters
WHERE parameter IN ('NLS_CHARACTERSET', 'NLS_NCHAR_CHARACTERSET') ORDER BY parameter
"""
_OBJECTS = """(
SELECT owner, table_name, 'table' kind, num_rows FROM all_tables
WHERE nested = 'NO' AND secondary = 'N' AND dropped = 'NO' AND NVL(iot_type, 'IOT') = 'IOT'
UNION ALL SELECT owner, view_name, 'view', NULL FROM all_views
) o"""
_NAMES = f"SELECT table_name FROM {_OBJECTS} WHERE owner = {{schema}} ORDER BY table_name"
_TABLES = f"""
SELECT o.table_name, o.kind, c.comments, o.num_rows
FROM {_OBJECTS} LEFT JOIN all_tab_comments c ON c.owner = o.owner AND c.table_name = o.table_name
WHERE o.owner = {{schema}}{{only}} ORDER BY o.table_name
"""
# Both texts are LONG, which a union cannot hold.
_VIEWS = (
    "SELECT owner, view_name, text FROM all_views WHERE owner = {schema}",
    "SELECT owner, mview_name, query FROM all_mviews WHERE owner = {schema}",
)
_COLUMN_NAMES = """
SELECT * FROM (
    SELECT table_name, column_name FROM all_tab_columns WHERE owner = {schema} ORDER BY table_name, column_id
) WHERE ROWNUM <= {limit}
"""
_COLUMNS = """
SELECT c.column_name, c.data_type, NVL(NULLIF(c.char_length, 0), c.data_length), c.char_used,
    c.data_precision, c.data_scale, c.nullable, c.virtual_column, m.comments, c.data_default
FROM all_tab_cols c LEFT JOIN all_col_comments m
    ON m.owner = c.owner AND m.table_name = c.table_name AND m.column_name = c.column_name
WHERE c.owner = {schema} AND c.table_name = {table} AND {own}
ORDER BY c.column_id, c.internal_column_id
"""
_CONSTRAINTS = """
SELECT CASE k.constraint_type WHEN 'P' THEN 'primary' WHEN 'U' THEN 'unique' ELSE 'foreign' END,
    k.constraint_name, c.column_name, r.owner, r.table_name, r.column_name
FROM all_constraints k
JOIN all_cons_columns c ON c.owner = k.owner AND c.constraint_name = k.constraint_name
LEFT JOIN all_cons_columns r
    ON r.owner = k.r_owner AND r.constraint_name = k.r_constraint_name AND r.position = c.position
WHERE k.owner = {schema} AND k.table_name = {table} AND k.constraint_type IN ('P', 'U', 'R')
    AND k.status = 'ENABLED'
ORDER BY k.constraint_type, k.constraint_name, c.position
"""
_INDEXES = """
SELECT CASE i.uniqueness WHEN 'UNIQUE' THEN 'unique' ELSE 'index' END,
    i.index_name, c.column_name, NULL, NULL, NULL
FROM all_indexes i JOIN all_ind_columns c ON c.index_owner = i.owner AND c.index_name = i.index_name
WHERE i.table_owner = {schema} AND i.table_name = {table} AND NOT EXISTS (
    SELECT 1 FROM all_constraints k
    WHERE k.owner = i.table_owner AND k.table_name = i.table_name AND k.index_name = i.index_name
)
ORDER BY i.index_name, c.column_position
"""
_CHILDREN = """
SELECT c.owner, c.table_name, c.delete_rule
FROM all_constraints p
JOIN all_constraints c ON c.r_owner = p.owner AND c.r_constraint_name = p.constraint_name
WHERE p.owner = {schema} AND p.table_name = {table} AND c.constraint_type = 'R' AND c.status = 'ENABLED'
"""
_SYSTEM_SCHEMAS = re.compile(
    r"SYS(TEM|BACKUP|DG|KM|RAC|MAN|\$UMF)?|(APPQOS|AUD|CTX|DV|EXF|GG|LBAC|MD|OJVM|OLAP|ORD|WM)SYS|ANONYMOUS|"
    r"DBSFWUSER|DBSNMP|DIP|DVF|MDDATA|ORACLE_OCM|ORDDATA|ORDPLUGINS|OUTLN|REMOTE_SCHEDULER_AGENT|XDB|XS\$NULL|"
    r"SI_INFORMTN_SCHEMA|APEX_\w+|FLOWS_FILES|GSM(ADMIN_INTERNAL|CATUSER|ROOTUSER|USER)"
)
_CODECS = {
    **dict.fromkeys(("AL32UTF8", "UTF8"), "utf-8"),
    "AL16UTF16": "utf-16-be",
    "ZHS16GBK": "gbk",
    "ZHS16CGB231280": "gb2312",
    "ZHS32GB18030": "gb18030",
    "ZHT16BIG5": "big5",
    "ZHT16HKSCS": "big5hkscs",
    **dict.fromkeys(("JA16SJIS", "JA16SJISTILDE"), "shift_jis"),
    **dict.fromkeys(("JA16EUC", "JA16EUCTILDE"), "euc_jp"),
    "KO16KSC5601": "euc_kr",
}


def codec(character_set: str) -> str:
    """Of one that is not known here, only ASCII is sure to arrive."""
    if found := re.search(r"MSWIN(\d+)$|ISO8859P(\d+)$", character_set):
        return f"cp{found[1]}" if found[1] else f"iso8859-{found[2]}"
    return _CODECS.get(character_set, "ascii")


class OracleCatalog(Tables):
    types = ("NUMBER(10)", "NUMBER(18,2)", "BINARY_DOUBLE", "VARCHAR2(255 CHAR)", "CLOB", "DATE", "TIMESTAMP")

    def __init__(self, client: OracleClient) -> None:
        super().__init__(client, client.spec)
        self._client = client

    def _ask(self, sql: str, schema: str, table: str = "", **more: object) -> Rows:
        text = self._dialect.string
        return self._client.query(sql.format(schema=text(schema), table=text(table), **more))

    @cached_property
    def codecs(self) -> list[str]:
        """Of the database's character set, and of its national one."""
        return [codec(name) for (name,) in self._client.query(_CHARACTER_SETS)]

    def default_schema(self) -> str | None:
        return str(self._client.query(_DEFAULT_SCHEMA)[0][0])

    def all_schemas(self) -> Sequence[str]:
        return [name for (name,) in self._client.query(_SCHEMAS)]

    def schemas(self) -> Sequence[str]:
        own = self.default_schema()
        return [name for name in self.all_schemas() if name == own or not _SYSTEM_SCHEMAS.fullmatch(name)]

    def table_names(self, schema: str) -> Sequence[str]:
        return [name for (name,) in self._ask(_NAMES, schema)]

    def tables(self, schema: str, only: str | None = None) -> Sequence[TableSummary]:
        condition = f" AND o.table_name = {self._dialect.string(only)}" if only else ""
        return [
            TableSummary(name, kind, comment, _whole(rows))
            for name, kind, comment, rows in self._ask(_TABLES, schema, only=condition)
        ]

    def views(self) -> Sequence[ViewText]:
        found = (self._ask(sql, schema) for schema in self.schemas() for sql in _VIEWS)
        return [ViewText(*row) for rows in found for row in rows]

    def column_names(self, schema: str, limit: int) -> Sequence[tuple[str, str]]:
        return [(table, name) for table, name in self._ask(_COLUMN_NAMES, schema, limit=limit)]

    def columns(self, schema: str, table: str) -> Sequence[tuple[Column, str | None]]:
        found = []
        # From 12c on, a user's column that is INVISIBLE counts as hidden too.
        is_old = int(self._client.connection.version.partition(".")[0]) < 12
        own = "c.hidden_column = 'NO'" if is_old else "c.user_generated = 'YES'"
        for name, kind, length, unit, precision, scale, *rest in self._ask(_COLUMNS, schema, table, own=own):
            nullable, virtual, comment, default = rest
            column = replace(
                types.column(name, types.spelling(kind, int(length), unit, _whole(precision), _whole(scale))),
                nullable=nullable == "Y",
                comment=comment,
                # That of an identity column is the next value of its sequence.
                has_default=default is not None,
                # XMLTYPE is listed as virtual too, but with no expression.
                generated=virtual == "YES" and default is not None,
            )
            found.append((column, default and default.strip()))
        return found

    def keys(self, schema: str, table: str) -> list[Key]:
        return server.keys([*self._ask(_CONSTRAINTS, schema, table), *self._ask(_INDEXES, schema, table)])

    def children(self, schema: str, table: str) -> Sequence[Child]:
        return [
            Child(own, name, rule != "NO ACTION") for own, name, rule in self._ask(_CHILDREN, schema, table)
        ]

    def dataset(self, schema: str, table: str) -> DatasetName:
        return server.dataset(self._client.spec, self._client.spec.service, schema, table)


def _whole(number: int | None) -> int | None:
    return None if number is None else int(number)
