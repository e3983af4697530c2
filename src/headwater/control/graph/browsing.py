"""Ways into the graph: a summary, a search, one table, and what could not be analysed."""

from dataclasses import dataclass
from typing import Annotated

from pydantic import Field

from headwater.connectors.cancellation import Cancellation
from headwater.control.access.actors import Actor
from headwater.control.graph.asking import StoredGraph, asking, shown_part, shown_table, shown_task
from headwater.control.graph.charting import stored_plan
from headwater.control.graph.finding import find_place, table_on
from headwater.control.graph.statuses import with_statuses
from headwater.control.graph.tagging import tags_in
from headwater.control.graph.verdicts import verdicts_on
from headwater.control.graph.views import (
    LineageIssue,
    LineagePart,
    LineageTable,
    LineageTask,
    TableRef,
    TableVerdict,
)
from headwater.control.lifecycle.reading import Ref
from headwater.control.paging import After, Limit, Page, Word, key_in, page_of
from headwater.control.workspace import Workspace
from headwater.store.graph import claims, parts, tables, tasks
from headwater.store.graph.parts import StoredPart
from headwater.store.resources import refs

_BUSIEST = 12
_MOST_ISSUES = 20


@dataclass(frozen=True)
class LineageSummary:
    tables: int
    tasks: int
    problems: int
    busiest: list[LineageTable]
    """The tables that most plans read or write."""


@dataclass(frozen=True)
class FoundColumn:
    table: LineageTable
    column: str


@dataclass(frozen=True)
class LineageMatches:
    tables: list[LineageTable]
    columns: list[FoundColumn]
    tasks: list[LineageTask]


@dataclass(frozen=True)
class TaggedColumn:
    name: str
    type: str
    tags: list[str]
    inherited: list[str]
    """The tags that have come with its values."""


@dataclass(frozen=True)
class TableLineage(LineageTable):
    columns: list[TaggedColumn]
    connections: list[str]
    """Those on its instance."""
    writers: list[LineageTask]
    readers: list[LineageTask]
    hidden_tasks: int
    verdicts: list[TableVerdict]
    """The gravest first."""


@dataclass(frozen=True)
class LineageProblem:
    task: LineageTask
    part: LineagePart
    issues: list[LineageIssue]
    """The first 20."""


def summarise_lineage(workspace: Workspace, actor: Actor, *, cancellation: Cancellation) -> LineageSummary:
    with asking(workspace, actor, cancellation) as graph:
        store, sight = graph.store, graph.sight
        busiest = [shown_table(table) for table in tables.busiest(store, sight, _BUSIEST)]
        return LineageSummary(tables.count(store, sight), *parts.counts(store, sight), busiest)


def search_lineage(
    workspace: Workspace,
    actor: Actor,
    text: Annotated[str, Field(max_length=200, description="Words of a name, or TABLE.COLUMN.")],
    limit: Annotated[int, Field(ge=1, le=100, description="The most of each sort.")] = 20,
    *,
    cancellation: Cancellation,
) -> LineageMatches:
    """The closest matches come first."""
    if not (words := text.casefold().split()):
        return LineageMatches([], [], [])
    with asking(workspace, actor, cancellation) as graph:
        return LineageMatches(
            [shown_table(table) for table in tables.search(graph.store, graph.sight, limit, in_name=words)],
            _columns(graph, words, limit),
            [shown_task(task) for task in tasks.search(graph.store, words, graph.sight, limit)],
        )


def _columns(graph: StoredGraph, words: list[str], limit: int) -> list[FoundColumn]:
    *before, last = words
    table, dot, column = last.rpartition(".")
    ways: list[tuple[list[str], str]] = [([], f"\n{' '.join(words)}\n")]
    ways += [([*before, table], f"\n{column}\n"), ([*before, table], f"\n{column}")] if dot else []
    ways += [(before, last)]
    found: dict[FoundColumn, None] = {}
    for in_name, wanted in ways:
        if len(found) < limit:
            having = tables.search(graph.store, graph.sight, limit, in_name=in_name, in_columns=[wanted])
            columns = graph.columns([own.id for own in having])
            for own in having:
                names = (name for name, _ in columns[own.id] if wanted in f"\n{name.casefold()}\n")
                found |= {FoundColumn(shown_table(own), name): None for name in names}
    return list(found)[:limit]


def show_lineage_table(
    workspace: Workspace, actor: Actor, table: TableRef, *, cancellation: Cancellation
) -> TableLineage:
    """Its columns with their tags, the tasks that write and read it, and its verdicts."""
    with asking(workspace, actor, cancellation) as graph:
        found, store = find_place(graph, table)[0], graph.store
        own, inherited = tags_in(graph, found.id)
        columns = [
            TaggedColumn(name, kind, sorted(own.get(name, ())), sorted(inherited.get(name, ())))
            for name, kind in graph.columns([found.id])[found.id]
        ]
        there = [
            key
            for key, claim in claims.every(store).items()
            if graph.instances(claim.instance) == found.instance
        ]
        connections = refs(store, there if found.instance else [], graph.sight.scope).values()
        writing = set(graph.owners(tables.writers_of(store, found.id)).values())
        reading = set(graph.owners({arrow.part for arrow in graph.arrows("source", [found.id])}).values())
        seen = with_statuses(store, graph.tasks(writing | reading).values())
        return TableLineage(
            *found,
            columns,
            sorted(ref.partition(":")[2] for ref in connections),
            [task for task in seen if task.id in writing],
            [task for task in seen if task.id in reading],
            len(writing | reading) - len(seen),
            verdicts_on(graph, [found.id]).get(found.id, []),
        )


def find_lineage_table(
    workspace: Workspace,
    actor: Actor,
    name: Ref,
    table: Annotated[str, Field(max_length=1000)],
    schema_name: Annotated[str | None, Field(max_length=1000)] = None,
    *,
    cancellation: Cancellation,
) -> LineageTable | None:
    """A connection's table as the lineage graph has it, if it does."""
    with asking(workspace, actor, cancellation) as graph:
        found = table_on(graph, name, schema_name, table, graph.sight)
        return shown_table(found) if found else None


def list_lineage_problems(
    workspace: Workspace, actor: Actor, after: After = None, limit: Limit = 100, *, cancellation: Cancellation
) -> Page[LineageProblem]:
    """The plans whose lineage is partial or unavailable, with the reasons."""
    with asking(workspace, actor, cancellation) as graph:
        found = parts.incomplete(
            graph.store, graph.sight, key_in(after, tuple[Word, Word]) or ("", ""), limit + 1
        )
        owners = graph.tasks({part.task_id for part in found})

        def shown(part: StoredPart) -> LineageProblem:
            issues = stored_plan(graph.store, part.id).lineage.issues[:_MOST_ISSUES]
            return LineageProblem(
                owners[part.task_id], shown_part(part), [LineageIssue(*own) for own in issues]
            )

        return page_of(found, limit, lambda part: (part.status, part.id), shown)
