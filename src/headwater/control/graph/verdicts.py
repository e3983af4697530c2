"""What checks last found of the graph's tables."""

from collections.abc import Collection

from headwater.control.graph.asking import StoredGraph
from headwater.control.graph.locating import table_at
from headwater.control.graph.views import TableVerdict
from headwater.store import check_history
from headwater.store.check_results import GRAVEST_FIRST


def verdicts_on(graph: StoredGraph, table_ids: Collection[str]) -> dict[str, list[TableVerdict]]:
    """Of the checks in sight, the gravest first."""
    results = [
        (table_id, own)
        for table_id, own in check_history.latest_reading(graph.store, table_ids, graph.sight)
        # A check also reads the tables that it compares with, and those behind a query.
        if own.name and table_at(graph.instances(own.namespace or ""), own.name).id == table_id
    ]
    checks = graph.tasks({own.task_id for _, own in results})
    results.sort(key=lambda pair: (GRAVEST_FIRST.index(pair[1].verdict), checks[pair[1].task_id].name))
    found: dict[str, list[TableVerdict]] = {}
    for table_id, own in results:
        verdict = TableVerdict(checks[own.task_id].name, own.step, own.verdict, own.run_id, own.checked_at)
        found.setdefault(table_id, []).append(verdict)
    return found
