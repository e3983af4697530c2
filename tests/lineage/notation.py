"""A short way to state exact edge sets.

Lineage is written one target column to a line, as `column: source SUBTYPE, source SUBTYPE`, with
`SYSTEM` in place of a missing source. A line that starts with `rows:` is listed under every column.
"""

from headwater.lineage.derive import derive
from headwater.lineage.model import KnownTable, Lineage, Role, Subtype
from headwater.lineage.sql import Binder

SCHEMAS = {"a": ("k", "x", "y"), "b": ("k", "z"), "t": ("p", "q")}
DIRECT = {Subtype.IDENTITY, Subtype.TRANSFORMATION, Subtype.AGGREGATION}


def binder(dialect="duckdb", schemas=SCHEMAS) -> Binder:
    return Binder(dialect, lambda name: KnownTable(name[-1], schemas.get(name[-1])))


def script(*statements, dialect="duckdb", schemas=SCHEMAS) -> Lineage:
    bound = binder(dialect, schemas)
    writes = [write for statement in statements for write in bound.statement(statement)]
    return derive(writes, bound.issues)


def found(lineage: Lineage, table: str | None = None) -> set[str]:
    """The edges into one table, which need not be named if it is the only target."""
    if table is None:
        (table,) = lineage.targets
    edges = set()
    for edge in lineage.columns:
        if edge.source_table is None:
            assert (edge.role, edge.source_column) == (Role.SYSTEM, None)
            source = "SYSTEM"
        else:
            assert edge.role is (Role.DIRECT if edge.subtype in DIRECT else Role.INDIRECT)
            source = f"{edge.source_table}.{edge.source_column}"
        if edge.target_table == table:
            edges.add(f"{edge.target_column}: {source} {edge.subtype}")
    return edges


def stated(*lines: str) -> set[str]:
    columns = {}
    for line in lines:
        column, _, edges = line.partition(":")
        columns[column] = [edge.strip() for edge in edges.split(",") if edge.strip()]
    rows = columns.pop("rows", [])
    return {f"{column}: {edge}" for column, own in columns.items() for edge in own + rows}


def table_edges(lineage: Lineage) -> set[str]:
    return {f"{edge.source} -> {edge.target}" for edge in lineage.tables}
