"""The statements that create, alter and drop a SQLite table, all in one transaction.

SQLite renames, adds and drops. Anything else means building the table anew, which would lose what the
design does not mention.
"""

from collections.abc import Sequence

from headwater.connectors import ddl
from headwater.connectors.sqlite.client import Client
from headwater.connectors.structure import Alteration, TableDesign, TableInfo
from headwater.errors import BuildError
from headwater.sql.dialects import SQLITE

_CHILDREN = """
SELECT m.name FROM sqlite_master m JOIN pragma_foreign_key_list(m.name) k
WHERE m.type = 'table' AND k."table" = :table COLLATE NOCASE AND m.name <> :table
"""


class SqliteDesigner:
    opening = ("BEGIN IMMEDIATE",)

    def __init__(self, client: Client) -> None:
        self._query = client.query

    def create(self, schema: str, design: TableDesign) -> list[str]:
        _refuse_comments(design)
        return [ddl.create(SQLITE.quote(design.name), design, SQLITE)]

    def alter(self, alteration: Alteration) -> list[str]:
        table, design = alteration.table, alteration.design
        _refuse_comments(design)
        _refuse_rebuilding(alteration)
        clauses = [f"DROP COLUMN {SQLITE.quote(name)}" for name in alteration.dropped]
        clauses += ddl.renames(alteration.kept, SQLITE)
        clauses += [f"ADD COLUMN {ddl.column(column, SQLITE)}" for column in alteration.added]
        statements = [f"ALTER TABLE {table.relation} {clause}" for clause in clauses]
        return [*statements, *_renamed(table.name, design.name)]

    def drop(self, table: TableInfo) -> list[str]:
        # SQLite first deletes the rows, and with them those of other tables that cascade.
        if children := self._query(_CHILDREN, {"table": table.name}):
            raise BuildError(
                f'table "{children[0][0]}" has a foreign key to "{table.name}"; drop that one first'
            )
        return [f"DROP {table.kind.upper()} {table.relation}"]


def _renamed(old: str, new: str) -> Sequence[str]:
    if old == new:
        return []
    # A name that differs only in case counts as taken.
    if old.lower() == new.lower():
        return [*_renamed(old, "_headwater_renamed"), *_renamed("_headwater_renamed", new)]
    return [f"ALTER TABLE {SQLITE.quote(old)} RENAME TO {SQLITE.quote(new)}"]


def _refuse_comments(design: TableDesign) -> None:
    if design.comment or any(column.comment for column in design.columns):
        raise ddl.cannot("SQLite", "keep comments on tables or columns", "leave them empty")


def _refuse_rebuilding(alteration: Alteration) -> None:
    if alteration.new_key:
        raise ddl.cannot("SQLite", "change the primary key of a table")
    for change in alteration.kept:
        differences = {
            "type": change.retyped,
            "nullability": change.new_nullability,
            "default": change.new_default,
        }
        for what, differs in differences.items():
            if differs:
                raise ddl.cannot("SQLite", f'change the {what} of column "{change.old.name}"')
    for key in alteration.table.keys:
        for name in alteration.dropped:
            if name in key.columns and key.name:
                raise ddl.cannot("SQLite", f'drop column "{name}"', f'first drop its index "{key.name}"')
            if name in key.columns and key.kind == "unique":
                raise ddl.cannot("SQLite", f'drop column "{name}", which is unique')
