"""Where the values that fail a rule come from, and where they go."""

from dataclasses import dataclass, replace

from headwater.connectors.cancellation import Cancellation
from headwater.control.access.actors import Actor
from headwater.control.graph.asking import StoredGraph, asking, following, shown_table
from headwater.control.graph.impact import impact_of
from headwater.control.graph.locating import located, table_at
from headwater.control.graph.statuses import with_statuses
from headwater.control.graph.views import Impact, LineageTable, LineageTask
from headwater.control.paging import Limit
from headwater.control.quality.results import find_result
from headwater.control.quality.views import RuleLabel, TableLabel
from headwater.control.runs.history import RunId
from headwater.control.workspace import Workspace
from headwater.engine.context import PlanLineage
from headwater.lineage.graph.links import folded
from headwater.lineage.graph.walking import Reach, walk
from headwater.store import run_history
from headwater.store.check_results import StoredTableResult


@dataclass(frozen=True)
class CheckedColumns:
    table: LineageTable
    columns: list[str]
    """With none, the rule is about the whole table."""


@dataclass(frozen=True)
class RuleTrace:
    checked: list[CheckedColumns]
    """Of a query, what it takes them from. Only tables that the graph has are here."""
    upstream: Impact
    writers: list[LineageTask]
    """The tasks upstream with their last runs, the latest first."""
    downstream: Impact


def trace_rule(
    workspace: Workspace,
    actor: Actor,
    run_id: RunId,
    table: TableLabel,
    rule: RuleLabel,
    limit: Limit = 200,
    *,
    cancellation: Cancellation,
) -> RuleTrace:
    """The columns that bear on those of a rule, and those that they reach, as the graph is now."""
    with asking(workspace, actor, cancellation) as graph:
        result, found = find_result(graph.read, run_id, table, rule)
        checked = _checked(graph, result, found.label)
        above, below = (_impact(graph, checked, limit, upstream=upstream) for upstream in (True, False))
        writers = with_statuses(graph.store, graph.tasks([task.id for task in above.resources]).values())
    writers.sort(key=lambda task: -task.last_run_at.timestamp() if task.last_run_at else 0)
    others = [task for task in below.resources if task.id != result.task_id]
    return RuleTrace(checked, above, writers, replace(below, resources=others))


def _checked(graph: StoredGraph, result: StoredTableResult, label: str) -> list[CheckedColumns]:
    """From the plan of that run, since the check may have changed."""
    if (recorded := run_history.lineage_of(graph.store, result.run_id, result.step)) is None:
        return []
    lineage = located(PlanLineage(recorded), result.task_id, graph.instances).lineage
    # Not the table that it is compared with.
    own = (
        [table_at(graph.instances(result.namespace or ""), result.name).id]
        if result.name
        else lineage.sources
    )
    columns: dict[str, dict[str, None]] = {}
    for edge, shaped in folded(lineage.columns):
        if edge.target_column == label and edge.source_table in own and not shaped:
            columns.setdefault(str(edge.source_table), {})[str(edge.source_column)] = None
    tables = graph.tables(list(columns or own))
    return [CheckedColumns(shown_table(table), list(columns.get(key, ()))) for key, table in tables.items()]


def _impact(graph: StoredGraph, checked: list[CheckedColumns], limit: int, *, upstream: bool) -> Impact:
    starts = {own.table.id: Reach.of(own.columns or None, upstream=upstream) for own in checked}
    found = walk(starts, following(graph, upstream=upstream), upstream=upstream)
    return impact_of(graph, found, starts, upstream=upstream, limit=limit)
