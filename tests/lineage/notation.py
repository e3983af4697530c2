"""A short way to state exact edge sets.

Lineage is written one target column to a line, as `column: source SUBTYPE, source SUBTYPE`, with
`SYSTEM` in place of a missing source. A line that starts with `rows:` is listed under every column.
A semicolon also ends a line, and a source may have several subtypes: `a.x IDENTITY FILTER`.
"""

from headwater.lineage.catalog import KnownTable, schema_catalog
from headwater.lineage.model import Lineage, Role, Subtype
from headwater.lineage.sql import Binder, read_script

SCHEMAS = {"a": ("k", "x", "y"), "b": ("k", "z"), "t": ("p", "q")}
DIRECT = {Subtype.IDENTITY, Subtype.TRANSFORMATION, Subtype.AGGREGATION}


def binder(dialect="duckdb", schemas=SCHEMAS) -> Binder:
    return Binder(dialect, lambda name: KnownTable(name[-1], schemas.get(name[-1])))


def script(*statements, dialect="duckdb", schemas=SCHEMAS) -> Lineage:
    """The lineage of running some statements on a database."""
    bound = binder(dialect, schemas)
    bound.script(";\n".join(statements))
    return bound.lineage()


def read(sql, dialect="ansi", schemas=SCHEMAS) -> Lineage:
    """The lineage of a script that is only read."""
    catalog = schema_catalog({tuple(name.split(".")): columns for name, columns in schemas.items()})
    return read_script(sql, dialect, catalog).lineage()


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
    for line in ";".join(lines).split(";"):
        column, _, edges = line.strip().partition(": ")
        columns[column] = []
        for words in map(str.split, edges.split(",")):
            source = " ".join(word for word in words if word not in Subtype.__members__)
            columns[column] += [f"{source} {word}" for word in words if word in Subtype.__members__]
    rows = columns.pop("rows", [])
    return {f"{column}: {edge}" for column, own in columns.items() if column for edge in own + rows}


def assert_exactly(lineage: Lineage, edges: str | dict[str, str], issues=()) -> None:
    """All the targets, all their edges and all the issues. With one target, its name may be left out."""
    assert [issue.message for issue in lineage.issues] == list(issues)
    if isinstance(edges, str):
        assert found(lineage) == stated(edges)
    else:
        assert {table: found(lineage, table) for table in lineage.targets} == {
            table: stated(own) for table, own in edges.items()
        }


def table_edges(lineage: Lineage) -> set[str]:
    return {f"{edge.source} -> {edge.target}" for edge in lineage.tables}
