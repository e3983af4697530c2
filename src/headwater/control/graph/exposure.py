"""Which tagged columns some APIs would give out, if they were deployed with all that comes beside them."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

from headwater.connectors.cancellation import Cancellation
from headwater.control.access.actors import Actor
from headwater.control.graph.asking import StoredGraph, asking, following
from headwater.control.graph.drafted import DraftedGraph
from headwater.control.graph.feeding import part_id, unstored_id
from headwater.control.graph.keeping import catch_up
from headwater.control.graph.locating import Located, table_at
from headwater.control.graph.outlining import outline_unsaved
from headwater.control.graph.tagging import placed_tags
from headwater.control.graph.views import LineageTask
from headwater.control.lifecycle.deployed import resource_in_force
from headwater.control.lifecycle.reading import Reading, reading
from headwater.control.workspace import Workspace
from headwater.errors import quoted
from headwater.lineage.graph.names import APIS
from headwater.lineage.graph.roles import VALUES
from headwater.lineage.graph.walking import Reach, fetcher, overlap, walk
from headwater.lineage.model import STAR, Edge, Role, Status
from headwater.spec.apis.apis import Api
from headwater.spec.base import Resource
from headwater.spec.connections import Connection
from headwater.spec.kinds import TRACED_KINDS
from headwater.store import resources
from headwater.store.graph import parts, tags


class _Carried(NamedTuple):
    """A tag on one column of a table."""

    column: str
    tag: str
    origin: str | None
    """The column that it came from: empty for one out of sight, and None if it was put on this one."""


def tag_warnings(
    workspace: Workspace,
    actor: Actor,
    apis: Sequence[Api],
    beside: Sequence[Resource],
    connections: Mapping[str, Connection],
    cancellation: Cancellation,
) -> dict[str, list[str]]:
    """By the APIs' names. All are traced in one process, and none if there is no tag.

    `connections` take the place of the stored ones of their names.
    """
    with reading(workspace, actor) as read:
        if not (apis and tags.every(read.store)):
            return {}
        refs = {(api.kind, api.name) for api in apis}
        others = (own for own in beside if (own.kind, own.name) not in refs)
        given = [*apis, *(own for own in others if _bears_on_graph(read, own))]
    # First, since the graph may be all that knows a table's columns.
    catch_up(workspace, cancellation)
    outlines = outline_unsaved(workspace, actor, given, connections, cancellation)
    with asking(workspace, actor, cancellation) as graph:
        coming, replaced = DraftedGraph(graph.instances), set[str]()
        for own, outline in zip(given, outlines, strict=True):
            coming.add(LineageTask(unstored_id(own.kind, own.name), own.kind, own.name, False), outline)
            if (stored := resources.find(graph.store, own.kind, own.name)) and graph.read.rights.on(stored):
                replaced |= {part.id for part in parts.of_task(graph.store, stored.id)}
        coming.lay_over(graph, replaced)
        plans = {api.name: coming.plans[part_id(unstored_id("api", api.name), "")][0] for api in apis}
        carried = _carried(graph, coming, {key for own in plans.values() for key in own.lineage.sources})
    return {name: list(_warnings(name, plan, carried)) for name, plan in plans.items()}


def _bears_on_graph(read: Reading, resource: Resource) -> bool:
    """Whether deploying it may move tags, and the actor could save it."""
    if resource.kind not in TRACED_KINDS or resource.kind in ("app", "check"):
        return False
    if resource.local_fields() and "local" not in read.rights.permissions:
        return False
    stored = resources.find(read.store, resource.kind, resource.name)
    return not (stored and stored.in_force and resource_in_force(read.store, stored) == resource)


def _carried(graph: StoredGraph, coming: DraftedGraph, table_ids: set[str]) -> dict[str, list[_Carried]]:
    starts = {key: Reach.of(None) for key in table_ids}
    above = walk(starts, following(coming, upstream=True), upstream=True, allowed=VALUES)
    on_the_way = fetcher(arrow for arrow, _ in above.taken.values())
    placed = [(table, own) for table, own in placed_tags(graph) if table.id in above.reached]
    seen, found = coming.tables({table.id for table, _ in placed}), dict[str, list[_Carried]]()
    for table, own in placed:
        origin = f"{table.name}.{own.column_name}" if table.id in seen else ""
        reached = walk({table.id: Reach.of([own.column_name])}, on_the_way, allowed=VALUES).reached
        for key in reached.keys() & table_ids:
            found.setdefault(key, []).extend(
                _Carried(column, own.tag, None if (key, column) == (table.id, own.column_name) else origin)
                for column in reached[key].own
            )
    return found


def _warnings(api: str, plan: Located, carried: Mapping[str, Sequence[_Carried]]) -> Iterator[str]:
    lineage, own_id = plan.lineage, table_at(APIS, api).id
    values = [edge for edge in lineage.columns if edge.role is Role.DIRECT and edge.target_table == own_id]
    named, told = {(edge.source_table, edge.source_column) for edge in values}, dict[str, None]()
    for edge in values:
        found = carried.get(source := str(edge.source_table), ())
        # A * stands only for the columns that have no edge of their own.
        if edge.source_column == STAR:
            found = [own for own in found if own.column == STAR or (source, own.column) not in named]
        told |= dict.fromkeys(_of_edge(edge, plan.mentions[source].table.name, found))
    yield from told
    may_miss = not lineage.sources or any(key in carried for key in lineage.sources)
    if lineage.status is not Status.COMPLETE and may_miss:
        why = lineage.issues[0].message
        yield f"its fields may carry tagged columns, since not all of it can be traced: {why}"


def _of_edge(edge: Edge, table: str, carried: Iterable[_Carried]) -> Iterator[str]:
    """One for each tag, however many ways that has come."""
    origins: dict[tuple[str, str], set[str | None]] = {}
    for column, tag, origin in carried:
        if overlap(column, str(edge.source_column)):
            named = str(edge.source_column) if column == STAR else column
            origins.setdefault((named, tag), set()).add(origin)
    for (column, tag), found in sorted(origins.items()):
        whence = ", ".join(sorted(filter(None, found))) or "a table that you may not view"
        field = column if edge.target_column == STAR else edge.target_column
        yield (
            f"the field {quoted(field)} carries {table}.{column}, which has the tag {quoted(tag)}"
            f"{'' if None in found else f' from {whence}'}; it is {'' if edge.masking else 'not '}masked"
        )
