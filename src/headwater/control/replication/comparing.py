"""Compares a replication's table with its source, as the replication maps it."""

from pathlib import Path
from typing import Annotated

from pydantic import Field

from headwater.connectors.cancellation import Cancellation
from headwater.control.access.actors import Actor
from headwater.control.diffing import diff_table
from headwater.control.lifecycle.deployed import resource_in_force
from headwater.control.lifecycle.in_force import connection_in_force
from headwater.control.lifecycle.reading import reading
from headwater.control.replication import reaching
from headwater.control.replication.assignments import Assignment
from headwater.control.replication.finding import ReplicationName, find, need_data, why_incomparable
from headwater.control.replication.ordering import tables_named
from headwater.control.workspace import Workspace
from headwater.engine.diffing.model import Comparison, Shard, TableDiff
from headwater.errors import NotFound
from headwater.spec.replications import Replication
from headwater.store import replications


def compare_replicated(
    workspace: Workspace,
    actor: Actor,
    name: ReplicationName,
    table: Annotated[str, Field(max_length=1000)],
    repair: bool = False,
    *,
    cancellation: Cancellation,
) -> TableDiff:
    """With `repair`, make the target's table equal. The replication may go on meanwhile."""
    with reading(workspace, actor) as read:
        need_data(read, found := find(read, name, "run" if repair else "view"), writes=repair)
        if refusal := why_incomparable(read, found):
            raise refusal
        assert found.resource is not None
        label, spec = (
            tables_named(read.store, found.id, [table])[0].name,
            resource_in_force(read.store, found.resource),
        )
        assert isinstance(spec, Replication)
        source, target = spec.source.connection, spec.target.connection
        work = Assignment(spec, {source: connection_in_force(read, read.find(source, kind="connection"))})
        had = replications.enrolled_by(read.store, found.id)
    comparison = reaching.ask(_comparison, work, cancellation, label, had, here=actor.is_local)
    return diff_table(workspace, actor, source, target, comparison, repair, cancellation=cancellation)


def _comparison(work: Assignment, cancellation: Cancellation, label: str, had: list[str]) -> Comparison:
    """Another of the tables that it `had` may be gone."""
    from headwater.engine.replication.choosing import choose_tables
    from headwater.engine.replication.job import source_of

    spec = work.spec
    for table in choose_tables(spec, source_of(spec, work.context(cancellation, Path(), "")), lambda: had):
        if table.label == label:
            if table.is_gone:
                raise NotFound(f"the source no longer has {label}")
            return Comparison(
                table=table.source.id,
                to=table.to,
                key=table.own.key,
                columns=table.own.columns or list(table.source.shape.names),
                rename=table.own.rename,
                match=table.own.match,
                deleted_column=spec.deleted_column if table.marks else None,
                update_time_column=spec.update_time_column,
                shard=Shard(column=spec.source_column, value=label) if table.is_shard else None,
            )
    raise NotFound(f"the replication no longer takes {label}")
