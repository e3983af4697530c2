"""The lineage of a replay: that of its rows when they were set aside, less what no longer holds."""

from collections.abc import Collection, Mapping
from dataclasses import replace
from typing import Any

from headwater.engine.bound_write import BoundWrite
from headwater.engine.context import PlanLineage
from headwater.lineage.model import Issue, Lineage, Status, TableEdge
from headwater.lineage.openlineage import Dataset

_STATEMENTS = (
    "the step also ran statements, which the replay does not; any edges of theirs into this table are here"
)


def pack_plan(plan: PlanLineage | None, write: BoundWrite) -> dict[str, Any]:
    """The part of a step's plan that leads into the columns of one write."""
    plan = plan or PlanLineage(Lineage.unavailable("the step reported no lineage"))
    whole, written = plan.lineage, set(write.target.rename.values())

    def is_own(source: str | None, target: str) -> bool:
        # A replay leaves out the delete of an overwrite, by which its table bears on itself.
        return target == write.table and not (write.where and source == target)

    columns = [e for e in whole.columns if is_own(e.source_table, e.target_table)]
    if write.had_statements:
        columns = [edge for edge in columns if edge.target_column in written]
    tables: list[TableEdge] = [edge for edge in whole.tables if is_own(*edge)]
    own = Lineage(whole.status, tuple(tables), tuple(columns), whole.issues, (write.table,))
    own = _with_issue(own, _STATEMENTS) if write.had_statements else own
    named = {write.table, *own.sources}
    datasets = {n: [d.namespace, d.name, d.fields] for n, d in plan.datasets.items() if n in named}
    return {"lineage": own.to_json(), "datasets": datasets}


def plan_of(packed: Mapping[str, Any], write: BoundWrite, corrected: Collection[str]) -> PlanLineage:
    """`corrected` has the source's columns in which some row has a correction."""
    lineage = Lineage.from_json(packed["lineage"])
    if names := [write.target.rename.get(c.name, c.name) for c in write.columns if c.name in corrected]:
        lineage = _with_issue(lineage, f"some values of {', '.join(names)} are corrections, not the source's")
    datasets = {
        table: Dataset(namespace, name, tuple(map(tuple, fields)))
        for table, (namespace, name, fields) in packed["datasets"].items()
    }
    return PlanLineage(lineage, datasets)


def _with_issue(lineage: Lineage, message: str) -> Lineage:
    status = Status.PARTIAL if lineage.status is Status.COMPLETE else lineage.status
    return replace(lineage, status=status, issues=(*lineage.issues, Issue(message)))
