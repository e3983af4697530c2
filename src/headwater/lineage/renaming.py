"""The same lineage, between tables of other names."""

from collections.abc import Iterable, Mapping, Sequence

from headwater.lineage.model import Edge, Lineage, TableEdge


def renamed(lineage: Lineage, names: Mapping[str, Sequence[str]]) -> Lineage:
    """One table may become several, as when it reads several topics, and several may become one."""

    def now(table: str) -> Sequence[str]:
        return names.get(table, (table,))

    def edges(given: Iterable[Edge]) -> tuple[Edge, ...]:
        found: dict[object, Edge] = {}
        for edge in given:
            for source in now(edge.source_table) if edge.source_table else (None,):
                for target in now(edge.target_table):
                    moved = Edge(target, edge.target_column, source, *edge[3:])
                    found.setdefault(moved[:6], moved)
        return tuple(found.values())

    tables = {TableEdge(s, t) for edge in lineage.tables for s in now(edge.source) for t in now(edge.target)}
    datasets = (found._replace(table=table) for found in lineage.datasets for table in now(found.table))
    return Lineage(
        lineage.status,
        tuple(sorted(tables)),
        edges(lineage.columns),
        lineage.issues,
        tuple(name for table in lineage.targets for name in now(table)),
        edges(lineage.computed),
        tuple(dict.fromkeys(datasets)),
    )
