"""Takes from the lineage of a script's text what the planner's trees could not give."""

from collections.abc import Callable, Collection, Iterable
from dataclasses import replace

from headwater.lineage.model import Edge, Lineage, Role, Subtype


def with_tables_of(planned: Lineage, written: Lineage) -> Lineage:
    return replace(
        planned,
        tables=tuple(sorted({*planned.tables, *written.tables})),
        targets=(*planned.targets, *written.targets),
        datasets=tuple(dict.fromkeys((*planned.datasets, *written.datasets))),
    )


def with_places_of(planned: Lineage, written: Lineage) -> Lineage:
    """The planner's trees have no places, and their views are dissolved. An edge knows only its insert."""

    def placed(edges: Iterable[Edge], stated: Iterable[Edge]) -> tuple[Edge, ...]:
        places = {edge[:6]: edge[7:] for edge in stated if edge.line or edge.node}
        return tuple(Edge._make(edge[:7] + places.get(edge[:6], edge[7:])) for edge in edges)

    return replace(
        planned,
        columns=placed(planned.columns, written.columns),
        computed=placed(planned.computed, written.computed),
    )


def with_counts_of(
    planned: Lineage, written: Lineage, counted: Collection[tuple[str, str]], hidden: Callable[[str], str]
) -> Lineage:
    """Puts back the edges from columns that are `counted`, where the planner counts rows instead."""
    had = {edge[:6] for edge in planned.columns}
    columns: dict[tuple[str, str], list[Edge]] = {}
    for edge in planned.columns:
        columns.setdefault(edge[:2], []).append(edge)
    stated = {edge[:6] for edge in written.columns}
    for edge in written.columns:
        if edge[2:4] in counted and edge[:2] in columns and edge[:6] not in had:
            own, lost = columns[edge[:2]], edge._replace(expression=hidden(edge.expression))
            if edge.role is Role.INDIRECT:
                own.append(lost)
            elif edge.subtype is Subtype.AGGREGATION:
                own[:] = [lost, *(e for e in own if e.role is not Role.SYSTEM or e[:6] in stated)]
    return replace(planned, columns=tuple(edge for own in columns.values() for edge in own))
