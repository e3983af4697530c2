"""The neighbourhood of a table, a column or a task."""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Annotated

from pydantic import Field

from headwater.connectors.cancellation import Cancellation
from headwater.control.access.actors import Actor
from headwater.control.graph.asking import Graph, StoredGraph, asking, following, shown_part
from headwater.control.graph.finding import find_place, find_task
from headwater.control.graph.statuses import with_statuses
from headwater.control.graph.verdicts import verdicts_on
from headwater.control.graph.views import (
    ColumnName,
    DrawnEdge,
    DrawnLink,
    DrawnTable,
    LineageColumn,
    Picture,
    TableRef,
    TaskRef,
)
from headwater.control.workspace import Workspace
from headwater.errors import DefinitionError
from headwater.lineage.graph.links import BITS, Arrow
from headwater.lineage.graph.roles import ANY, allowing
from headwater.lineage.graph.walking import Reach, bearing, is_wanted, walk
from headwater.lineage.model import QUERY, STAR, Subtype
from headwater.store.graph import parts, tables

MOST_TABLES = 1000
Depth = Annotated[int, Field(ge=0, le=100, description="How many tasks away.")]
Subtypes = Annotated[
    Sequence[Subtype], Field(max_length=20, description="The edges to follow; by default all.")
]
_SUBTYPES = {bit: subtype for subtype, bit in BITS.items()}
_WHOLE = Reach.of(None)


def show_lineage(
    workspace: Workspace,
    actor: Actor,
    table: TableRef | None = None,
    column: ColumnName | None = None,
    task: TaskRef | None = None,
    upstream: Depth = 1,
    downstream: Depth = 1,
    subtypes: Subtypes = (),
    *,
    cancellation: Cancellation,
) -> Picture:
    """Around a table, one of its columns, or a task. Around a column, only the edges on its paths."""
    with asking(workspace, actor, cancellation) as graph:
        return picture_around(graph, table, column, task, upstream, downstream, subtypes)


def picture_around(
    graph: StoredGraph,
    table: str | None,
    column: str | None,
    task: str | None,
    upstream: int,
    downstream: int,
    subtypes: Sequence[Subtype],
) -> Picture:
    if (table is None) == (task is None) or (task and column):
        raise DefinitionError("give either a table, with or without a column, or a task")
    drawing, own_parts = Drawing(graph, allowing(subtypes)), []
    if table is not None:
        start, column = find_place(graph, table, column)
        about, sources, targets = Picture(start.id, column), [start.id], [start.id]
    else:
        about = Picture(task_id=find_task(graph, str(task)).id)
        own_parts = [part.id for part in parts.of_task(graph.store, str(about.task_id))]
        mentioned = tables.mentioned_by(graph.store, own_parts)
        sources, targets = ([key for key, writes in mentioned if writes is side] for side in (False, True))
        drawing.add_all(graph.arrows("part_id", own_parts))
    drawing.table_ids |= dict.fromkeys([*sources, *targets])
    above = drawing.spread(sources, column, upstream, upstream=True)
    below = drawing.spread(targets, column, downstream, upstream=False)
    more = parts.linked(graph.store, "target", above), parts.linked(graph.store, "source", below)
    picture = drawing.finished(about, *more)
    found = parts.of(graph.store, {*own_parts, *(link.part_id for link in picture.links if link.part_id)})
    tasks = graph.tasks({part.task_id for part in found.values()}).values()
    gravest = {key: own[0] for key, own in verdicts_on(graph, [own.id for own in picture.tables]).items()}
    judged = [replace(own, verdict=gravest[own.id]) if own.id in gravest else own for own in picture.tables]
    return replace(
        picture,
        tables=judged,
        parts=list(map(shown_part, found.values())),
        tasks=with_statuses(graph.store, tasks),
    )


class Drawing:
    def __init__(self, graph: Graph, allowed: int = ANY) -> None:
        self._graph, self._allowed = graph, allowed
        self.table_ids: dict[str, None] = {}
        """The nearest first."""
        self._edges: dict[tuple[str, str, str], dict[DrawnEdge, None]] = {}
        self._hidden: set[str] = set()
        self._is_cut = False

    def add_all(self, arrows: Iterable[Arrow]) -> None:
        for arrow in arrows:
            self._add(arrow, _WHOLE, upstream=False)

    def spread(self, keys: Collection[str], column: str | None, depth: int, *, upstream: bool) -> set[str]:
        """Gives the tables that it did not go on from."""
        fetch = following(self._graph, upstream=upstream)

        def in_sight(near: Collection[str]) -> Iterator[Arrow]:
            ends = [(arrow.source if upstream else arrow.target, arrow) for arrow in fetch(near)]
            seen = {*self._graph.tables({far for far, _ in ends}), QUERY}
            self._hidden.update(far for far, _ in ends if far not in seen)
            return (arrow for far, arrow in ends if far in seen)

        starts = {key: Reach.of([column] if column else None, upstream=upstream) for key in keys}
        found = walk(
            starts, in_sight, upstream=upstream, depth=depth, allowed=self._allowed, most_tables=MOST_TABLES
        )
        self._is_cut |= found.is_cut or len(found.reached) > MOST_TABLES
        self.table_ids |= dict.fromkeys(list(found.reached)[:MOST_TABLES])
        for arrow, _ in found.taken.values():
            near = found.reached[arrow.target if upstream else arrow.source]
            self._add(arrow, near if column else _WHOLE, upstream=upstream)
        return found.reached.keys() - found.met.keys()

    def _add(self, arrow: Arrow, near: Reach, *, upstream: bool) -> None:
        link, edges = arrow.link, self._edges.setdefault(arrow[:3], {})
        is_whole = STAR in near.own
        for source, target, bit in link.own:
            if bit & self._allowed and (is_whole or bearing(near.own, target if upstream else source)):
                edges[DrawnEdge(source, target, _SUBTYPES[bit])] = None
        for source, bit, under in link.shaping:
            is_on_the_way = (
                is_wanted(near, under or link.written, link) if upstream else bearing(near.own, source)
            )
            if bit & self._allowed and bit in _SUBTYPES and is_on_the_way:
                edges[DrawnEdge(source, None, _SUBTYPES[bit])] = None

    def finished(
        self, about: Picture, more_above: Collection[str] = (), more_below: Collection[str] = ()
    ) -> Picture:
        """Without its parts and tasks."""
        graph = self._graph
        seen, columns = graph.tables(self.table_ids), graph.columns(self.table_ids)
        drawn = [
            DrawnTable(
                *seen[key],
                [LineageColumn(*own) for own in columns[key]],
                key in more_above,
                key in more_below,
            )
            for key in self.table_ids
            if key in seen
        ]
        owners = graph.owners({part for part, _, _ in self._edges})
        links = list(self._links(seen, owners, graph.tasks(set(owners.values()))))
        return replace(about, tables=drawn, links=links, hidden_tables=len(self._hidden), is_cut=self._is_cut)

    def _links(
        self, seen: Collection[str], owners: Mapping[str, str], tasks: Collection[str]
    ) -> Iterator[DrawnLink]:
        veiled = set()
        for (part, source, target), edges in sorted(self._edges.items()):
            if source not in seen or not (target in seen or target == QUERY):
                continue
            if owners[part] in tasks:
                yield DrawnLink(part, source, None if target == QUERY else target, list(edges))
            elif target != QUERY and (source, target) not in veiled:
                veiled.add((source, target))
                yield DrawnLink(None, source, target, [])
