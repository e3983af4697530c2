"""The lineage of one write: its rows, its marker, its condition and the statements around it."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, cast

from headwater.connectors.protocols import DatasetName, Session, SqlWriter, Writer
from headwater.engine.tracing import Tracer
from headwater.engine.transfer.mapping import Mapping
from headwater.engine.transfer.target_sql import TargetSql
from headwater.lineage.catalog import KnownTable
from headwater.lineage.relations import Filter, Relation, Site, Write, write
from headwater.spec.endpoints import Marker
from headwater.sql.tables import Table

if TYPE_CHECKING:
    from headwater.lineage.sql import Binder


def trace_target(
    tracer: Tracer, writer: Writer, mapping: Mapping, node: str | None = None
) -> tuple[str, Callable[[Relation], list[Write]]]:
    """The target's id, and what is written given the relation of the rows. No statement runs."""
    table = tracer.table(writer.dataset, mapping.target)
    others: Sequence[Write] = ()
    if mapping.sql:
        session = cast(SqlWriter, writer).session
        others = _bound(mapping.sql, tracer, session, writer.dataset, mapping.target, node)

    def writes(relation: Relation) -> list[Write]:
        return [rows_written(relation, table, mapping.pairs, mapping.marker), *others]

    return table, writes


def rows_written(
    relation: Relation, table: str, pairs: Sequence[tuple[int, str]], marker: tuple[int, Marker] | None
) -> Write:
    rows = write(relation, table, pairs)
    if marker is None:
        return rows
    marked = write(relation, table, [(marker[0], marker[1].column)])
    by = (marked.outputs[0].value,)
    return replace(rows, input=Filter(relation, by), issues=rows.issues + marked.issues)


def written_around(sql: TargetSql, binder: "Binder", node: str | None) -> list[Write]:
    """As one script, so that a temporary table made before the write is known after it."""
    for statement in sql.before:
        binder.script(statement.sql)
    if sql.where:
        binder.script(f"DELETE FROM {sql.dialect.quote(*sql.table)} WHERE {sql.where}")
    for statement in sql.after:
        binder.script(statement.sql)
    return [replace(other, site=Site(node=node)) for other in binder.writes()]


def _bound(
    sql: TargetSql, tracer: Tracer, session: Session, dataset: DatasetName, target: Table, node: str | None
) -> list[Write]:
    from headwater.lineage.sql import Binder

    stored = tracer.catalog(session)

    def find(name: tuple[str, ...]) -> KnownTable | None:
        found = stored(name)
        # The target has its columns by the time that the statements run, even if it does not exist yet.
        own = tracer.table(dataset, target)
        return KnownTable(own, target.names) if found and found.id == own else found

    binder = Binder(sql.dialect.name, find, has_lines=False)
    writes = written_around(sql, binder, node)
    tracer.issues += binder.issues
    return writes
