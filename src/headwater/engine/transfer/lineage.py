"""The lineage of one write: its rows, its marker, its condition and the statements around it."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import cast

from headwater.connectors.protocols import DatasetName, Session, SqlWriter, Writer
from headwater.engine.tracing import Tracer
from headwater.engine.transfer.mapping import Mapping
from headwater.engine.transfer.target_sql import TargetSql
from headwater.lineage.catalog import KnownTable
from headwater.lineage.relations import Filter, Relation, Site, Write, write
from headwater.sql.tables import Table


def trace_target(
    tracer: Tracer, writer: Writer, mapping: Mapping, node: str | None = None
) -> tuple[str, Callable[[Relation], list[Write]]]:
    """The target's id, and what is written given the relation of the rows. No statement runs."""
    table = tracer.table(writer.dataset, mapping.target)
    others: Sequence[Write] = ()
    if mapping.sql:
        session = cast(SqlWriter, writer).session
        others = _bound(mapping.sql, tracer, session, writer.dataset, mapping.target)

    def writes(relation: Relation) -> list[Write]:
        rows = write(relation, table, mapping.pairs)
        if mapping.marker:
            marked = write(relation, table, [(mapping.marker[0], mapping.marker[1].column)])
            by = (marked.outputs[0].value,)
            rows = replace(rows, input=Filter(relation, by), issues=rows.issues + marked.issues)
        return [rows, *(replace(other, site=Site(node=node)) for other in others)]

    return table, writes


def _bound(
    sql: TargetSql, tracer: Tracer, session: Session, dataset: DatasetName, target: Table
) -> list[Write]:
    """As one script, so that a temporary table made before the write is known after it."""
    from headwater.lineage.sql import Binder

    stored = tracer.catalog(session)

    def find(name: tuple[str, ...]) -> KnownTable | None:
        found = stored(name)
        # The target has its columns by the time that the statements run, even if it does not exist yet.
        own = tracer.table(dataset, target)
        return KnownTable(own, target.names) if found and found.id == own else found

    binder = Binder(sql.dialect.name, find, has_lines=False)
    for statement in sql.before:
        binder.script(statement.sql)
    if sql.where:
        binder.script(f"DELETE FROM {sql.dialect.quote(*sql.table)} WHERE {sql.where}")
    for statement in sql.after:
        binder.script(statement.sql)
    tracer.issues += binder.issues
    return binder.writes()
