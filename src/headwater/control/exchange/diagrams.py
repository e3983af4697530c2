"""A task's lineage as numbered tables, columns and edges, which is how other tools take it."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass

from headwater.lineage.model import QUERY, Edge, Issue, Lineage, Status, TableEdge


@dataclass(frozen=True)
class Diagram:
    names: dict[str, str]
    """Of the tables, by their keys in the edges."""
    columns: dict[str, list[str]]
    ids: dict[str | tuple[str, str], str]
    """Of the tables, and of each table and column."""
    edges: list[Edge]
    """Those that have a source."""
    untraced: list[TableEdge]
    """Between tables that no edge joins."""
    status: Status
    issues: list[Issue]


def diagram_of(
    lineages: Iterable[Lineage], known: Mapping[str, Iterable[str]], names: Mapping[str, str]
) -> Diagram:
    """`known` has the columns of some tables, and `names` what to call some."""
    listed = list(lineages)
    tables = dict.fromkeys(table for own in listed for table in (*own.sources, *own.targets))
    columns = {table: dict.fromkeys(known.get(table, ())) for table in tables}
    edges: dict[object, Edge] = {}
    for edge in (edge for own in listed for edge in own.columns):
        columns[edge.target_table].setdefault(edge.target_column)
        if edge.source_table and edge.source_column:
            columns[edge.source_table].setdefault(edge.source_column)
            edges.setdefault(edge[:6], edge)
    joined = {(edge.source_table, edge.target_table) for edge in edges.values()}
    keys: list[str | tuple[str, str]] = [
        *tables,
        *((table, own) for table in tables for own in columns[table]),
    ]
    statuses = {own.status for own in listed} or {Status.UNAVAILABLE}
    return Diagram(
        {table: "(result)" if table == QUERY else names.get(table, table) for table in tables},
        {table: list(own) for table, own in columns.items()},
        {key: str(number) for number, key in enumerate(keys, 1)},
        list(edges.values()),
        sorted({pair for own in listed for pair in own.tables if pair not in joined}),
        statuses.pop() if len(statuses) == 1 else Status.PARTIAL,
        [issue for own in listed for issue in own.issues],
    )
