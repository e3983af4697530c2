"""Lineage as OpenLineage run events, in plain dicts."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from types import MappingProxyType
from typing import Any, Literal, TypeAlias

from headwater.lineage.model import ROW_SHAPING, Edge, Lineage, Role, Subtype
from headwater.lineage.redaction import redacted
from headwater.version import __version__

EventType: TypeAlias = Literal["START", "RUNNING", "COMPLETE", "FAIL", "ABORT"]
Json: TypeAlias = dict[str, Any]

PRODUCERS = "urn:headwater:producer:"
PRODUCER = PRODUCERS + __version__
FACET_VERSION = 1
_SPEC = "https://openlineage.io/spec"
_EVENT_SCHEMA = f"{_SPEC}/2-0-2/OpenLineage.json#/$defs/RunEvent"
_FACET_SCHEMAS = {
    key: f"{_SPEC}/facets/{version}/{name}.json#/$defs/{name}"
    for key, version, name in (
        ("columnLineage", "1-2-0", "ColumnLineageDatasetFacet"),
        ("dataQualityAssertions", "1-2-0", "DataQualityAssertionsDatasetFacet"),
        ("dataQualityMetrics", "1-0-3", "DataQualityMetricsInputDatasetFacet"),
        ("errorMessage", "1-0-1", "ErrorMessageRunFacet"),
        ("jobType", "2-0-4", "JobTypeJobFacet"),
        ("outputStatistics", "1-0-2", "OutputStatisticsOutputDatasetFacet"),
        ("parent", "1-2-0", "ParentRunFacet"),
        ("schema", "1-2-0", "SchemaDatasetFacet"),
        ("sql", "1-1-0", "SQLJobFacet"),
    )
} | {"headwater_lineage": f"urn:headwater:facet:headwater_lineage:{FACET_VERSION}"}


@dataclass(frozen=True, slots=True)
class Dataset:
    """A table or file under OpenLineage's naming. `fields` are its columns' names and native types."""

    namespace: str
    name: str
    fields: tuple[tuple[str, str], ...] = ()


@dataclass(frozen=True, slots=True)
class Job:
    """One run of a job. `run_id` must be a UUID; `kind` is the jobType facet's word for the job."""

    namespace: str
    name: str
    run_id: str
    kind: str = "TASK"
    processing: Literal["BATCH", "STREAMING"] = "BATCH"


@dataclass(frozen=True, slots=True)
class Assertion:
    """How one rule of a check came out."""

    name: str
    type: str
    column: str | None
    status: Literal["pass", "fail", "error"]
    severity: Literal["error", "warn"]
    actual: str | None


@dataclass(frozen=True, slots=True)
class Quality:
    """What a check has found of one table."""

    assertions: Sequence[Assertion]
    rows: int | None
    nulls: Mapping[str, int]
    """Of the columns in which they were counted."""


def run_event(
    event_type: EventType,
    time: datetime,
    job: Job,
    *,
    parent: Job | None = None,
    lineage: Lineage | None = None,
    datasets: Mapping[str, Dataset] = MappingProxyType({}),
    sql: str | None = None,
    error: str | None = None,
    rows_written: Mapping[str, int] = MappingProxyType({}),
    quality: Mapping[str, Quality] = MappingProxyType({}),
    only_reads: bool = False,
    compact: bool = False,
) -> Json:
    """One event. `datasets`, `rows_written` and `quality` go by table id; a time with no zone is UTC.

    A table that `datasets` lacks is named by its id, in the job's namespace.
    With `only_reads` it has no outputs, since what a check measures is no dataset.
    """
    if lineage and only_reads:
        lineage, sources = replace(lineage, tables=(), columns=(), targets=()), lineage.sources
    else:
        sources = lineage.sources if lineage else ()
    targets = lineage.targets if lineage else ()
    named = {table: datasets.get(table) or Dataset(job.namespace, table) for table in (*sources, *targets)}

    run_facets: Json = {}
    if parent:
        parent_job = {"namespace": parent.namespace, "name": parent.name}
        run_facets |= _facet("parent", run={"runId": parent.run_id}, job=parent_job)
    if error is not None:
        run_facets |= _facet("errorMessage", message=error, programmingLanguage="PYTHON")
    if lineage:
        run_facets |= _own_facet(lineage, named)

    job_facets = _facet("jobType", processingType=job.processing, integration="HEADWATER", jobType=job.kind)
    if sql:
        job_facets |= _facet("sql", query=redacted(sql))

    edges: dict[str, list[Edge]] = {table: [] for table in targets}
    for edge in lineage.columns if lineage else ():
        edges[edge.target_table].append(edge)
    outputs = []
    for table in targets:
        output = _dataset(named[table])
        # An empty facet would tell a consumer that the columns have no sources.
        if edges[table]:
            output["facets"] |= _column_lineage(edges[table], named, compact)
        if table in rows_written:
            output["outputFacets"] = _facet("outputStatistics", rowCount=rows_written[table])
        outputs.append(output)

    return {
        "eventType": event_type,
        "eventTime": (time if time.tzinfo else time.replace(tzinfo=UTC)).isoformat(),
        "producer": PRODUCER,
        "schemaURL": _EVENT_SCHEMA,
        "run": {"runId": job.run_id, "facets": run_facets},
        "job": {"namespace": job.namespace, "name": job.name, "facets": job_facets},
        "inputs": [_dataset(named[table]) | _input_facets(quality.get(table)) for table in sources],
        "outputs": outputs,
    }


def ending_of(start: Mapping[str, Any], event_type: EventType, time: datetime, error: str | None) -> Json:
    """The last event of a run, from an earlier one."""
    more = {} if error is None else _facet("errorMessage", message=error, programmingLanguage="PYTHON")
    run = start["run"] | {"facets": start["run"]["facets"] | more}
    return {**start, "eventType": event_type, "eventTime": time.isoformat(), "run": run}


def key_of_event(event: Mapping[str, Any]) -> str:
    """All events of one task have the same, so that Kafka keeps them in order."""
    job = event["run"]["facets"].get("parent", event)["job"]
    return f"run:{job['namespace']}/{job['name']}"


def _expression(edge: Edge) -> str:
    # Most have no string to hold a secret, and a wide table has many.
    return redacted(edge.expression) if "'" in edge.expression else edge.expression


def _facet(key: str, **body: Any) -> Json:
    return {key: {"_producer": PRODUCER, "_schemaURL": _FACET_SCHEMAS[key], **body}}


def _dataset(dataset: Dataset) -> Json:
    fields = [{"name": name, "type": native} for name, native in dataset.fields]
    facets = _facet("schema", fields=fields) if fields else {}
    return {"namespace": dataset.namespace, "name": dataset.name, "facets": facets}


def _input_facets(quality: Quality | None) -> Json:
    if quality is None:
        return {}
    assertions = [
        _given(
            assertion=own.type,
            name=own.name,
            column=own.column,
            success=own.status == "pass",
            status=own.status,
            severity=own.severity,
            actual=own.actual,
        )
        for own in quality.assertions
    ]
    facets = _facet("dataQualityAssertions", assertions=assertions)
    if quality.rows is not None:
        columns = {column: {"nullCount": count} for column, count in quality.nulls.items()}
        facets |= _facet("dataQualityMetrics", rowCount=quality.rows, columnMetrics=columns)
    return {"inputFacets": facets}


def _given(**fields: object) -> Json:
    """The specification allows no nulls."""
    return {name: value for name, value in fields.items() if value is not None}


def _field(dataset: Dataset, column: str) -> Json:
    return {"namespace": dataset.namespace, "name": dataset.name, "field": column}


def _own_facet(lineage: Lineage, named: Mapping[str, Dataset]) -> Json:
    return _facet(
        "headwater_lineage",
        version=FACET_VERSION,
        status=lineage.status.value,
        issues=[issue._asdict() for issue in lineage.issues],
        systemEdges=[
            _field(named[edge.target_table], edge.target_column)
            | {"subtype": edge.subtype.value, "expression": _expression(edge)}
            for edge in lineage.columns
            if edge.role is Role.SYSTEM
        ],
    )


def _column_lineage(edges: list[Edge], named: Mapping[str, Dataset], compact: bool) -> Json:
    columns: dict[str, list[Edge]] = {}
    for edge in edges:
        columns.setdefault(edge.target_column, []).append(edge)

    # A scalar subquery's filter belongs to one column, and in `dataset` it would claim them all.
    shared = set.intersection(
        *({_source(e) for e in own if compact and e.subtype in ROW_SHAPING} for own in columns.values())
    )
    body: Json = {
        "fields": {
            column: {"inputFields": _input_fields((e for e in own if _source(e) not in shared), named)}
            for column, own in columns.items()
        }
    }
    if compact:
        first = columns[edges[0].target_column]
        body["dataset"] = _input_fields((e for e in first if _source(e) in shared), named)
    return _facet("columnLineage", **body)


def _source(edge: Edge) -> tuple[str | None, str | None, Subtype]:
    return edge.source_table, edge.source_column, edge.subtype


def _input_fields(edges: Iterable[Edge], named: Mapping[str, Dataset]) -> list[Json]:
    transformations: dict[tuple[str, str], list[Json]] = {}
    for edge in edges:
        if edge.source_table is not None and edge.source_column is not None:
            transformations.setdefault((edge.source_table, edge.source_column), []).append(
                {"type": edge.role.value, "subtype": edge.subtype.value, "description": _expression(edge)}
                | ({"masking": True} if edge.masking else {})
            )
    return [
        _field(named[table], column) | {"transformations": listed}
        for (table, column), listed in transformations.items()
    ]
