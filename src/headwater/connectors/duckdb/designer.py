"""The statements that create, alter and drop a DuckDB table, all in one transaction."""

from functools import partial
from itertools import takewhile

from headwater.connectors import ddl
from headwater.connectors.duckdb.browser import DuckDbCatalog
from headwater.connectors.structure import Alteration, ColumnChange, TableDesign, TableInfo, primary_key
from headwater.sql.dialects import DUCKDB

_TEXTS = ("VARCHAR", "TEXT", "STRING", "CHAR", "BPCHAR", "NVARCHAR")
_CLAUSES = ("DEFAULT", "NOT", "PRIMARY", "UNIQUE", "CHECK", "GENERATED", "USING")


class DuckDbDesigner:
    opening = ("BEGIN",)

    def __init__(self, catalog: DuckDbCatalog) -> None:
        self._catalog = catalog

    def create(self, schema: str, design: TableDesign) -> list[str]:
        return ddl.create_with_comments(self._catalog.relation(schema, design.name), design, DUCKDB)

    def alter(self, alteration: Alteration) -> list[str]:
        table, design = alteration.table, alteration.design
        _refuse_rebuilding(alteration)
        new_type = partial(_new_type, self._catalog.printed(table.schema_name, table.name))
        clauses = [f"DROP COLUMN {DUCKDB.quote(name)}" for name in alteration.dropped]
        clauses += ddl.renames(alteration.kept, DUCKDB)
        for change in alteration.kept:
            clauses += ddl.column_clauses(change, DUCKDB, new_type)
        clauses += [f"ADD COLUMN {ddl.column(column, DUCKDB)}" for column in alteration.added]
        if alteration.new_key:
            clauses.append(f"ADD {ddl.primary_key(design, DUCKDB)}")
        return ddl.alter_with_comments(alteration, clauses, DUCKDB)

    def drop(self, table: TableInfo) -> list[str]:
        return [f"DROP {table.kind.upper()} {table.relation}"]


def _new_type(printed: dict[str, list[str]], change: ColumnChange) -> str:
    old, new = printed[change.old.name], change.new.type
    if "COLLATE" not in old or not new.upper().startswith(_TEXTS) or ddl.split_collation(new, DUCKDB)[1]:
        return new
    collation = takewhile(lambda piece: piece not in _CLAUSES, old[old.index("COLLATE") + 1 :])
    return f"{new} COLLATE {''.join(collation)}"


def _refuse_rebuilding(alteration: Alteration) -> None:
    table = alteration.table
    if alteration.new_key and primary_key(table):
        raise ddl.cannot("DuckDB", "change or drop the primary key of a table")
    retyped = [change.old.name for change in alteration.kept if change.retyped]
    for key in table.keys:
        for verb, names in (("drop", alteration.dropped), ("change the type of", retyped)):
            for name in names:
                if name in key.columns and key.name is None:
                    raise ddl.cannot("DuckDB", f'{verb} column "{name}", which is in a {key.kind} key')
    reshaped = any(change.renamed or change.retyped or change.new_nullability for change in alteration.kept)
    reshaped |= not all(column.nullable for column in alteration.added)
    if reshaped or alteration.dropped or alteration.new_key or alteration.design.name != table.name:
        for key in table.keys:
            if key.name:
                remedy = f'drop the index "{key.name}" first, and make it again afterwards'
                raise ddl.cannot("DuckDB", "make this change to a table that has an index", remedy)
