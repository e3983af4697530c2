"""Validates OpenLineage events, offline.

No release of OpenLineage carries the specification's JSON schemas, but openlineage-python carries
classes generated from them. This turns those back into schemas, with their names, types, required
fields and enumerations. It is stricter than the specification in refusing unknown fields and facets.
"""

import json
from enum import Enum
from functools import cache
from importlib.resources import files
from types import NoneType, UnionType
from typing import Any, get_args, get_origin, get_type_hints

import attr
from jsonschema import Draft202012Validator
from openlineage.client.generated import (
    base,
    column_lineage_dataset,
    data_quality_assertions_dataset,
    data_quality_metrics_input_dataset,
    error_message_run,
    job_type_job,
    output_statistics_output_dataset,
    parent_run,
    schema_dataset,
    sql_job,
)

FACETS = {
    "columnLineage": column_lineage_dataset.ColumnLineageDatasetFacet,
    "dataQualityAssertions": data_quality_assertions_dataset.DataQualityAssertionsDatasetFacet,
    "dataQualityMetrics": data_quality_metrics_input_dataset.DataQualityMetricsInputDatasetFacet,
    "errorMessage": error_message_run.ErrorMessageRunFacet,
    "jobType": job_type_job.JobTypeJobFacet,
    "outputStatistics": output_statistics_output_dataset.OutputStatisticsOutputDatasetFacet,
    "parent": parent_run.ParentRunFacet,
    "schema": schema_dataset.SchemaDatasetFacet,
    "sql": sql_job.SQLJobFacet,
}
# The classes hold these as plain strings, and fill some in themselves, but the specification requires all.
FORMATS = {"eventTime": "date-time", "runId": "uuid", "producer": "uri", "_producer": "uri"}
SCHEMA_URLS = ("schemaURL", "_schemaURL")
SCALARS = {str: "string", int: "integer", float: "number", bool: "boolean"}


def validate_event(event: dict[str, Any]) -> None:
    """Raise jsonschema's ValidationError unless this is a valid run event with valid facets."""
    _validator().validate(json.loads(json.dumps(event)))


@cache
def _validator() -> Draft202012Validator:
    definitions: dict[str, Any] = {}
    schema = _schema(base.RunEvent, definitions) | {"$defs": definitions}
    return Draft202012Validator(schema, format_checker=Draft202012Validator.FORMAT_CHECKER)


def _schema(kind: Any, definitions: dict[str, Any]) -> dict[str, Any]:
    origin, arguments = get_origin(kind), get_args(kind)
    if kind is Any:
        return {}
    if origin is UnionType:
        # None means that the field may be absent. The specification allows no nulls.
        (present,) = set(arguments) - {NoneType}
        return _schema(present, definitions)
    if origin is list:
        return {"type": "array", "items": _schema(arguments[0], definitions)}
    if origin is dict:
        if issubclass(arguments[1], base.BaseFacet):
            return _facets(arguments[1], definitions)
        return {"type": "object", "additionalProperties": _schema(arguments[1], definitions)}
    if kind in SCALARS:
        return {"type": SCALARS[kind]}
    if issubclass(kind, Enum):
        return {"enum": [member.value for member in kind]}
    name = f"{kind.__module__}.{kind.__name__}"
    if name not in definitions:
        definitions[name] = {}  # A schema field holds schema fields.
        definitions[name] = _object(kind, definitions)
    return {"$ref": f"#/$defs/{name}"}


def _object(kind: Any, definitions: dict[str, Any]) -> dict[str, Any]:
    hints = get_type_hints(kind)
    properties, required = {}, []
    for field in attr.fields(kind):
        properties[field.name] = _schema(hints[field.name], definitions)
        if field.name in FORMATS:
            properties[field.name]["format"] = FORMATS[field.name]
        if field.name in SCHEMA_URLS:
            properties[field.name]["const"] = kind._get_schema()
        if field.default is attr.NOTHING or field.name in (*FORMATS, *SCHEMA_URLS):
            required.append(field.name)
    return {"type": "object", "properties": properties, "required": required, "additionalProperties": False}


def _facets(family: type, definitions: dict[str, Any]) -> dict[str, Any]:
    allowed = {key: _schema(kind, definitions) for key, kind in FACETS.items() if issubclass(kind, family)}
    if family is base.RunFacet:
        ours = json.loads(files("headwater.lineage").joinpath("headwater_lineage.schema.json").read_text())
        ours["properties"]["_schemaURL"]["const"] = ours["$id"]
        allowed["headwater_lineage"] = ours
    return {"type": "object", "properties": allowed, "additionalProperties": False}
