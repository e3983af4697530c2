"""Outlines a stream from the text of its job. No JVM is started, and nothing is fetched."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from headwater.connectors.protocols import DatasetName
from headwater.engine.context import PlanLineage
from headwater.engine.outlines.model import Outline
from headwater.engine.outlines.parameters import Assumed, bound
from headwater.engine.outlines.parts import Part, outline_part
from headwater.engine.outlines.rows import starred, table_of
from headwater.engine.outlines.stream_tables import OutlinedTables
from headwater.engine.outlines.survey import Survey
from headwater.engine.streams.lineage import as_written, identified, lineage_of_text, unplaced
from headwater.engine.streams.saved_plans import saved_plan_in
from headwater.engine.streams.tables.declaring import PROCESSING_TIME
from headwater.lineage.catalog import ITSELF, KnownTable, Name
from headwater.lineage.flink.inserts import short_name
from headwater.lineage.model import Edge, Issue, Lineage, Role, Subtype
from headwater.spec.kinds import JOB
from headwater.spec.streams import Stream
from headwater.sql.dialects import FLINK
from headwater.sql.passwords import without_secrets
from headwater.sql.substitution import keeps_lines, substitute

_ARRIVAL = Edge(ITSELF, PROCESSING_TIME, None, None, Role.SYSTEM, Subtype.GENERATED, "PROCTIME()")


def outline_stream(stream: Stream, survey: Survey, values: Assumed) -> Outline:
    return {JOB: outline_part(survey, values, partial(_trace, stream))}


def _trace(stream: Stream, part: Part) -> PlanLineage | None:
    is_batch = stream.mode == "batch"
    if stream.plan_file:
        saved = saved_plan_in(stream.files[stream.plan_file], stream.plan_file, is_batch=is_batch).payload
        _note_written(plan := PlanLineage(unplaced(saved.lineage), saved.datasets), part)
        return plan
    tables = OutlinedTables(part, is_batch=is_batch)
    lineage = _of_nodes(stream, tables, part) if stream.nodes else _of_sql(stream, tables, part)
    for found in tables.written.values():
        part.survey.note(found.dataset, found.table)
    if lineage is None:
        return None
    plan = identified(lineage, tables.datasets, {})
    _note_written(plan, part, but=list(tables.ids.values()))
    return plan


def _note_written(plan: PlanLineage, part: Part, but: Sequence[str] = ()) -> None:
    """A topic that the SQL declares itself has the columns that are written to it."""
    for table in (table for table in plan.lineage.targets if table in plan.datasets and table not in but):
        dataset = plan.datasets[table]
        names = dict.fromkeys(
            edge.target_column for edge in plan.lineage.columns if edge.target_table == table
        )
        if names and dataset.namespace.startswith("kafka"):
            part.survey.note(DatasetName(dataset.namespace, dataset.name), table_of(names))


def _find(tables: OutlinedTables, sources: Sequence[str], name: Name) -> KnownTable | None:
    if (table := tables.tables.get(own := short_name(name))) is None:
        return None
    if not (tables.has_processing_time and own in sources):
        return KnownTable(own, starred(table.names))
    return KnownTable(own, (*starred(table.names), PROCESSING_TIME), computed=(_ARRIVAL,))


def _of_sql(stream: Stream, tables: OutlinedTables, part: Part) -> Lineage:
    part.show(text := stream.text or "", FLINK)
    tables.has_processing_time = PROCESSING_TIME in text
    for name, source in stream.sources.items():
        tables.source(name, bound(source, part.values, part.note), ())
    for name, target in stream.targets.items():
        tables.target(name, bound(target, part.values, part.note), ())
    sql = without_secrets(substitute(text, part.values, FLINK), FLINK)
    lineage = lineage_of_text(sql, partial(_find, tables, list(stream.sources)))
    return lineage if keeps_lines(text, sql) else unplaced(lineage)


def _of_nodes(stream: Stream, tables: OutlinedTables, part: Part) -> Lineage | None:
    """None if its writes have gone to the part."""
    # These bring DuckDB.
    from headwater.engine.outlines.stream_nodes import trace_named, translated

    if (statements := translated(stream, tables, part)) is None:
        trace_named(stream, tables, part)
        return None
    sources = [node.name for node in stream.nodes if not node.upstream]
    names = dict(enumerate(node.name for node in stream.nodes))
    lineage = as_written(statements, names, partial(_find, tables, sources))
    # The lines of this SQL are not the user's.
    return replace(lineage, issues=tuple(Issue(issue.message) for issue in lineage.issues))
