"""What would follow from deploying a version, or from altering a table. Nothing is changed."""

from collections.abc import Iterable, Sequence
from typing import Annotated

from pydantic import Field

from headwater.connectors.cancellation import Cancellation
from headwater.control.access.actors import Actor
from headwater.control.graph.asking import StoredGraph, asking
from headwater.control.graph.callers import losing_fields, with_callers
from headwater.control.graph.consequences import (
    Consequences,
    NewIssue,
    Use,
    consequences_of,
    filled_by,
    readings,
    writings,
)
from headwater.control.graph.drafted import DraftedGraph
from headwater.control.graph.finding import table_on
from headwater.control.graph.impact import MostColumns
from headwater.control.graph.sketches import Which, outlined
from headwater.control.lifecycle.in_force import find_connection
from headwater.control.lifecycle.reading import Ref, reading
from headwater.control.workspace import Workspace
from headwater.engine.databases import browsing
from headwater.engine.databases.isolation import isolated
from headwater.engine.databases.model import TableDesign, TableInfo
from headwater.lineage.graph.changes import Change, How
from headwater.lineage.graph.roles import ITSELF
from headwater.lineage.model import STAR
from headwater.spec.kinds import TRACED_KINDS
from headwater.store.graph import parts
from headwater.store.graph.tasks import ALL


def foresee_deploy(
    workspace: Workspace,
    actor: Actor,
    ref: Ref,
    version: Which = "draft",
    limit: MostColumns = None,
    *,
    cancellation: Cancellation,
) -> Consequences:
    """What would change and break if this took the place of the version in force."""
    with reading(workspace, actor) as read:
        resource = read.find(ref)
    if resource.kind not in TRACED_KINDS or not resource.in_force:
        return Consequences()
    task, (before, after), _ = outlined(workspace, actor, ref, ["deployed", version], cancellation)
    with asking(workspace, actor, cancellation) as graph:
        own = {part.id for part in parts.of_task(graph.store, task.id)}
        old, new = DraftedGraph(graph.instances), DraftedGraph(graph.instances)
        old.add(task, before)
        new.add(task, after)
        new.lay_over(graph, own)
        found = _with_other_writers(new, new.changes_from(old))
        # For the names of the tables that it no longer writes.
        new.know(old.tables({change.table for change in found}).values())
        removed = [change for change in found if change.how == "removed"]
        uses = list(readings(new.arrows("source", {change.table for change in removed}), removed))
        uses = with_callers(new, [*uses, *losing_fields(new, removed)])
        known = {issue.message for plan in before.values() for issue in plan.lineage.issues}
        issues = [
            NewIssue(task, name, issue.message)
            for name, plan in after.items()
            for issue in plan.lineage.issues
            if issue.message not in known
        ]
        names = _names(graph, uses) | {key: part.name for key, part in new.parts.items()}
        return consequences_of(new, found, uses, names, issues, limit)


def _with_other_writers(graph: DraftedGraph, found: Sequence[Change]) -> list[Change]:
    """A column that some other task writes too is not gone."""
    arrows = list(graph.arrows("target", {change.table for change in found if change.how == "removed"}))
    kinds = graph.kinds({arrow.part for arrow in arrows})
    arrows = [arrow for arrow in arrows if kinds[arrow.part] != "app"]
    written = {(table, column) for _, table, own in filled_by(arrows) if own for column in (*own, STAR)}
    kept = {own for own in found if own.how == "removed" and own[:2] in written}
    return [
        own._replace(how="values") if own in kept else own
        for own in found
        if not (own in kept and own.column == STAR)
    ]


def foresee_table_change(
    workspace: Workspace,
    actor: Actor,
    name: Ref,
    table: str,
    design: Annotated[TableDesign | None, Field(description="With none, the table is dropped.")] = None,
    schema_name: str | None = None,
    limit: MostColumns = None,
    *,
    cancellation: Cancellation,
) -> Consequences:
    """What would break if a table were altered to this design. A column that is renamed is gone."""
    connection = find_connection(workspace, actor, name, "view")
    described = isolated(browsing.describe, connection, cancellation, schema_name, table)
    with asking(workspace, actor, cancellation) as graph:
        if (found := table_on(graph, name, described.schema_name, described.name, ALL)) is None:
            return Consequences()
        altered = [Change(found.id, column, how, ITSELF) for column, how in _altered(described, design)]
        removed = [change for change in altered if change.how == "removed"]
        uses = list(readings(graph.arrows("source", [found.id]), removed))
        arriving = list(graph.arrows("target", [found.id]))
        kinds = graph.kinds({arrow.part for arrow in arriving})
        # The definition of a view goes with it.
        uses += writings((own for own in arriving if kinds[own.part] != "connection"), removed)
        uses = with_callers(graph, uses)
        # Whoever may view a connection sees its tables.
        seen = DraftedGraph(graph.instances)
        seen.lay_over(graph)
        seen.know([found])
        return consequences_of(seen, altered, uses, _names(graph, uses), limit=limit)


def _altered(table: TableInfo, design: TableDesign | None) -> list[tuple[str, How]]:
    if design is None or design.name != table.name:
        return [(STAR, "removed")]
    kept = {column.was: column for column in design.columns if column.was == column.name}
    return [
        (column.name, "values" if column.name in kept else "removed")
        for column in table.columns
        if column.name not in kept or kept[column.name].type != column.type
    ]


def _names(graph: StoredGraph, uses: Iterable[Use]) -> dict[str, str]:
    return {key: part.name for key, part in parts.of(graph.store, {use.part_id for use in uses}).items()}
