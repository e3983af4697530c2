"""What a column reaches, or is reached by."""

from collections import Counter
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from functools import cache, reduce
from operator import or_
from typing import Annotated

from pydantic import Field

from headwater.connectors.cancellation import Cancellation
from headwater.control.access.actors import Actor
from headwater.control.garbage import uncollected
from headwater.control.graph.asking import Graph, asking, following, shown_table
from headwater.control.graph.finding import find_place
from headwater.control.graph.views import (
    AffectedColumn,
    AffectedTable,
    AffectedTask,
    Bearing,
    ColumnName,
    Impact,
    LineageTable,
    LineageTask,
    TableRef,
)
from headwater.control.lifecycle.reading import Ref
from headwater.control.paging import Number
from headwater.control.workspace import Workspace
from headwater.lineage.graph.links import Arrow
from headwater.lineage.graph.names import SERVICE, stem_of
from headwater.lineage.graph.roles import role_of, subtypes_in
from headwater.lineage.graph.walking import Reach, Walk, overlap, walk
from headwater.lineage.model import QUERY, STAR, Subtype
from headwater.store.graph.tables import StoredTable

MostColumns = Annotated[Number | None, Field(description="The most columns to list; by default all.")]


@dataclass(frozen=True, kw_only=True)
class ColumnImpact(Impact):
    table: LineageTable
    column: str | None
    writers: list[LineageTask]
    """Those that write the column itself."""


def show_impact(
    workspace: Workspace,
    actor: Actor,
    table: TableRef,
    column: ColumnName | None = None,
    connection: Annotated[Ref | None, Field(description="Of several tables, the one on this.")] = None,
    upstream: Annotated[bool, Field(description="What bears on it, and not what it bears on.")] = False,
    limit: MostColumns = None,
    *,
    cancellation: Cancellation,
) -> ColumnImpact:
    """With no `column`, `table` may be TABLE.COLUMN; else it is of the whole table."""
    with asking(workspace, actor, cancellation) as graph:
        start, column = find_place(graph, table, column, connection)
        starts = {start.id: Reach.of([column] if column else None, upstream=upstream)}
        # A wide walk makes a million objects and no cycle. Looking for one would be a sixth of its time.
        with uncollected():
            impact = impact_of(
                graph,
                walk(starts, following(graph, upstream=upstream), upstream=upstream),
                starts,
                upstream=upstream,
                limit=limit,
            )
        writing = [arrow.part for arrow in writing_to(graph, start.id, [column or STAR])]
        writers = graph.tasks(set(graph.owners(writing).values())).values()
        return ColumnImpact(
            **vars(impact),
            table=shown_table(start),
            column=column,
            writers=sorted((task for task in writers if task.kind != "connection"), key=_by_name),
        )


def writing_to(graph: Graph, table_id: str, columns: Collection[str]) -> list[Arrow]:
    return [
        arrow
        for arrow in graph.arrows("target", [table_id])
        if any(overlap(one, other) for one in columns for other in arrow.link.written)
    ]


def impact_of(
    graph: Graph,
    found: Walk,
    starts: Mapping[str, Reach],
    *,
    upstream: bool = False,
    limit: int | None = None,
) -> Impact:
    """Without what it started from."""
    reached = _columns(graph, found, starts, upstream=upstream)
    seen = graph.tables({*reached, *starts})
    labels = labels_of(seen.values())
    tables: list[AffectedTable] = []
    columns: list[AffectedColumn] = []
    for key in sorted(reached.keys() & seen.keys(), key=lambda key: (found.reached[key].depth, labels[key])):
        own, label = reached[key], labels[key]
        ways = reduce(or_, set(own.values()))
        tables.append(AffectedTable(*seen[key], label, found.reached[key].depth, role_of(ways), len(own)))
        if limit is None or len(columns) < limit:
            columns += [
                AffectedColumn(label, name, role, subtypes)
                for name in sorted(own)
                for role, subtypes in [_ways(own[name])]
            ]
    by_part: dict[str, int] = {}
    for arrow, ways in found.taken.values():
        by_part[arrow.part] = by_part.get(arrow.part, 0) | ways
    doubtful = {arrow.part for arrow in found.doubtful()}
    owners, by_task = graph.owners({*by_part, *doubtful}), dict[str, int]()
    for part, ways in by_part.items():
        by_task[owners[part]] = by_task.get(owners[part], 0) | ways
    tasks = graph.tasks(set(owners.values()))
    # A view is among the tables.
    affected = [task for key, task in tasks.items() if key in by_task and task.kind != "connection"]
    return Impact(
        tables,
        columns[:limit],
        [
            AffectedTask(t.id, t.kind, t.name, t.is_stored, role_of(by_task[t.id]))
            for t in sorted(affected, key=_by_name)
        ],
        sorted((tasks[key] for key in {owners[part] for part in doubtful} if key in tasks), key=_by_name),
        len(reached.keys() - seen.keys()),
        len(by_task.keys() - tasks.keys()),
    )


@cache
def _ways(mask: int) -> tuple[Bearing, tuple[Subtype, ...]]:
    return role_of(mask), subtypes_in(mask)


def labels_of(tables: Collection[StoredTable]) -> dict[str, str]:
    """A table keeps its bare name beside an API of that name, which becomes `api/NAME`."""
    counts = Counter(table.name for table in tables if table.instance not in SERVICE)
    has_service = counts.total() < len(tables)
    stems = Counter(stem_of(table.name) for table in tables if has_service)

    def label(table: StoredTable) -> str:
        if table.instance in SERVICE:
            return table.name if stems[stem_of(table.name)] == 1 else table.full_name.partition("://")[2]
        return table.name if counts[table.name] == 1 else table.full_name

    return {table.id: label(table) for table in tables}


def _columns(
    graph: Graph, found: Walk, starts: Mapping[str, Reach], *, upstream: bool
) -> dict[str, dict[str, int]]:
    """Where `*` is reached, so is each column that the table is known to have."""
    reached = {key: own.columns(upstream=upstream) for key, own in found.reached.items() if key != QUERY}
    for key, known in graph.columns([key for key, own in reached.items() if STAR in own]).items():
        ways = reached[key].pop(STAR) if known else 0
        reached[key] |= {name: reached[key].get(name, 0) | ways for name, _ in known}
    for key, start in starts.items():
        given = start.columns(upstream=upstream)
        reached[key] = {} if STAR in given else {n: m for n, m in reached[key].items() if n not in given}
    return {key: own for key, own in reached.items() if own}


def _by_name(task: LineageTask) -> tuple[str, str]:
    return task.kind, task.name
