"""The edges of one plan, with their expressions."""

from collections.abc import Iterator
from io import BytesIO
from typing import Annotated, BinaryIO

from pydantic import Field

from headwater.connectors.cancellation import Cancellation
from headwater.control.access.actors import Actor
from headwater.control.graph.asking import StoredGraph, asking, shown_part, shown_table
from headwater.control.graph.locating import Located
from headwater.control.graph.pictures import Depth, Subtypes, picture_around
from headwater.control.graph.statuses import with_statuses
from headwater.control.graph.views import (
    ColumnName,
    DrawnEdge,
    LineageEdge,
    LineageIssue,
    LineagePart,
    LineageTask,
    PartDetails,
    Picture,
    TableRef,
    TaskRef,
)
from headwater.control.workspace import Workspace
from headwater.engine.databases.download import as_csv
from headwater.lineage.graph.links import folded
from headwater.lineage.graph.names import full_name
from headwater.lineage.model import QUERY
from headwater.store.graph import parts

_HEADINGS = (
    *("source_table", "source_column", "target_table", "target_column", "role", "subtype", "expression"),
    *("kind", "task", "part", "node", "line", "origin", "version", "run_id", "status"),
)


def show_lineage_part(
    workspace: Workspace,
    actor: Actor,
    part_id: Annotated[str, Field(max_length=32)],
    *,
    cancellation: Cancellation,
) -> PartDetails:
    """Its edges with their expressions and places, its issues and its SQL."""
    with asking(workspace, actor, cancellation) as graph:
        task, part = graph.part(part_id)
        return details_of(with_statuses(graph.store, [task])[0], shown_part(part), *graph.plan(part))


def details_of(task: LineageTask, part: LineagePart, plan: Located, sql: str | None) -> PartDetails:
    edges = [
        LineageEdge(
            edge.source_table,
            edge.source_column,
            None if edge.target_table == QUERY else edge.target_table,
            None if under else edge.target_column,
            *edge[4:],
            under=list(under) if under else None,
        )
        for edge, under in (*folded(plan.lineage.columns), *folded(plan.lineage.computed))
    ]
    issues = [LineageIssue(*issue) for issue in plan.lineage.issues]
    return PartDetails(
        task, part, issues, sql, [shown_table(own.table) for own in plan.mentions.values()], edges
    )


def download_lineage(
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
) -> BinaryIO:
    """The edges of a picture as CSV. One with no target column shapes the rows."""
    with asking(workspace, actor, cancellation) as graph:
        picture = picture_around(graph, table, column, task, upstream, downstream, subtypes)
        return BytesIO(as_csv(_HEADINGS, list(_rows(graph, picture))))


def _rows(graph: StoredGraph, picture: Picture) -> Iterator[list[str | None]]:
    names: dict[str | None, str] = {own.id: full_name(own.instance, own.name) for own in picture.tables}
    tasks = {own.id: own for own in picture.tasks}
    drawn: dict[str | None, dict[tuple[str | None, str | None], set[DrawnEdge]]] = {}
    for link in picture.links:
        drawn.setdefault(link.part_id, {})[link.source, link.target] = set(link.edges)
    for part in parts.of(graph.store, [own.id for own in picture.parts]).values():
        task, links = tasks[part.task_id], drawn.get(part.id, {})
        whence = [part.origin, str(part.version or "") or None, part.run_id, part.status]
        for edge in details_of(task, shown_part(part), *graph.plan(part)).edges:
            shown = links.get((edge.source, edge.target), ())
            if DrawnEdge(str(edge.source_column), edge.target_column, edge.subtype) in shown:
                ends = names[edge.source], edge.source_column, names.get(edge.target), edge.target_column
                place = task.kind, task.name, part.name, edge.node, str(edge.line or "") or None
                yield [*ends, edge.role, edge.subtype, edge.expression, *place, *whence]
        for source, target in (pair for pair, edges in links.items() if not edges):
            yield [
                names[source],
                None,
                names.get(target),
                *[None] * 4,
                task.kind,
                task.name,
                part.name,
                None,
                None,
                *whence,
            ]
