"""Lineage that is drawn without being in the graph: of one version, of two, and of pasted SQL."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Annotated

from pydantic import Field

from headwater.connectors.cancellation import Cancellation
from headwater.control.access.actors import Actor
from headwater.control.graph.details import details_of
from headwater.control.graph.drafted import DraftedGraph
from headwater.control.graph.keeping import catch_up
from headwater.control.graph.outlining import Outline, outline_stored
from headwater.control.graph.pictures import Drawing
from headwater.control.graph.views import (
    LineageEdge,
    LineageIssue,
    LineageTable,
    LineageTask,
    PartDetails,
    Picture,
)
from headwater.control.lifecycle.browsing import number_of
from headwater.control.lifecycle.in_force import find_connection
from headwater.control.lifecycle.reading import Ref, reading
from headwater.control.workspace import Workspace
from headwater.engine.context import PlanLineage
from headwater.engine.databases.isolation import in_child
from headwater.errors import DefinitionError
from headwater.lineage.graph.names import Instances
from headwater.lineage.model import QUERY, Lineage
from headwater.lineage.renaming import renamed
from headwater.spec.connections import Connection
from headwater.spec.kinds import TRACED_KINDS
from headwater.store.graph import claims

MAX_SCRATCH = 500_000
Which = Annotated[str, Field(max_length=20, description="A number, or draft, deployed or latest.")]


@dataclass(frozen=True)
class Sketch:
    picture: Picture
    parts: list[PartDetails]


@dataclass(frozen=True)
class ChangedEdge:
    part: str
    old: LineageEdge | None
    new: LineageEdge | None
    """With both, it has another expression."""


@dataclass(frozen=True)
class LineageDiff:
    edges: list[ChangedEdge]
    tables: list[LineageTable]
    old_issues: list[LineageIssue]
    new_issues: list[LineageIssue]
    """With any, some differences may be missing or only apparent."""


def outlined(
    workspace: Workspace, actor: Actor, ref: str, versions: Sequence[str], cancellation: Cancellation
) -> tuple[LineageTask, list[Outline], list[int]]:
    """With the versions' numbers."""
    with reading(workspace, actor) as read:
        if (resource := read.find(ref)).kind not in TRACED_KINDS:
            raise DefinitionError(f"a {resource.kind} has no lineage of its own")
        numbers = [number_of(resource, which) for which in versions]
        for number in numbers:
            read.check_finished(read.definition(resource, number))
    if resource.kind == "app":
        # It is drawn from the plans that the graph has of its APIs.
        catch_up(workspace, cancellation)
    outlines = outline_stored(workspace, actor, [(resource.id, number) for number in numbers], cancellation)
    return LineageTask(resource.id, resource.kind, resource.name, is_stored=True), outlines, numbers


def _sketch(workspace: Workspace, task: LineageTask, outline: Outline, version: int | None = None) -> Sketch:
    with workspace.store.reading() as store:
        graph = DraftedGraph(claims.instances(store) if task.is_stored else Instances())
    graph.add(task, outline, version)
    drawing = Drawing(graph)
    drawing.add_all(graph.arrows("part_id", graph.parts))
    drawing.table_ids |= {key: None for plan, _ in graph.plans.values() for key in plan.mentions}
    picture = drawing.finished(Picture(task_id=task.id, parts=list(graph.parts.values()), tasks=[task]))
    return Sketch(picture, [details_of(task, part, *graph.plans[key]) for key, part in graph.parts.items()])


def sketch_resource(
    workspace: Workspace, actor: Actor, ref: Ref, version: Which = "draft", *, cancellation: Cancellation
) -> Sketch:
    """The lineage of a definition, against its tables as they are now. Nothing is run."""
    task, (outline,), (number,) = outlined(workspace, actor, ref, [version], cancellation)
    return _sketch(workspace, task, outline, number or None)


def diff_lineage(
    workspace: Workspace,
    actor: Actor,
    ref: Ref,
    old: Which = "deployed",
    new: Which = "draft",
    *,
    cancellation: Cancellation,
) -> LineageDiff:
    """The edges that two versions do not share. One that has only moved to another step is shared."""
    task, outlines, _ = outlined(workspace, actor, ref, [old, new], cancellation)
    sides = [_sketch(workspace, task, outline).parts for outline in outlines]
    before, after = (
        {
            replace(edge, expression="", line=None, node=None, under=None): (own.part.name, edge)
            for own in side
            for edge in own.edges
        }
        for side in sides
    )
    edges = []
    for key in {**before, **after}:
        was, now = before.get(key), after.get(key)
        if not (was and now and was[1].expression.split() == now[1].expression.split()):
            edges.append(ChangedEdge((now or before[key])[0], was and was[1], now and now[1]))
    tables = {table: None for side in sides for own in side for table in own.tables}
    old_issues, new_issues = ([issue for own in side for issue in own.issues] for side in sides)
    return LineageDiff(edges, list(tables), old_issues, new_issues)


def sketch_sql(
    workspace: Workspace,
    actor: Actor,
    sql: Annotated[str, Field(max_length=MAX_SCRATCH)],
    dialect: Annotated[
        str | None, Field(max_length=40, description="By default the connection's, or ansi.")
    ] = None,
    connection: Annotated[Ref | None, Field(description="A database to ask for tables' columns.")] = None,
    *,
    cancellation: Cancellation,
) -> Sketch:
    """The lineage of a script. Nothing is run or kept."""
    database = find_connection(workspace, actor, connection, "view") if connection else None
    lineage = in_child(_read, sql, cancellation, dialect, database, crashed="the SQL could not be read")
    # Names stay as they are written, and a bare query is drawn as a table.
    plan = PlanLineage(renamed(replace(lineage, datasets=()), {QUERY: ["(result)"]}), sql=sql)
    return _sketch(workspace, LineageTask("scratch", "sql", "", is_stored=False), {"": plan})


def list_dialects(workspace: Workspace, actor: Actor) -> list[str]:
    """Those that lineage reads."""
    from headwater.lineage.sql import DIALECTS

    return sorted(DIALECTS)


def _read(sql: str, cancellation: Cancellation, dialect: str | None, database: Connection | None) -> Lineage:
    from headwater.control.lineage.reading import LineageOptions, read_lineage
    from headwater.control.lineage.scripts import Script

    (found,) = read_lineage(
        [Script("<sql>", content=sql)], LineageOptions(dialect, connection=database, jobs=1)
    )
    return found
