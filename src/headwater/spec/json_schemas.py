"""The JSON Schema of each kind, for forms and for completion in editors."""

import inspect
import json
from functools import cache
from typing import Any

from pydantic import BaseModel
from pydantic.json_schema import GenerateJsonSchema

from headwater.spec.apis.receiving import ReceivingTarget
from headwater.spec.apis.sources import ApiSource
from headwater.spec.base import For, SqlText
from headwater.spec.channels import CHANNELS
from headwater.spec.connections import CONNECTIONS
from headwater.spec.definitions import PLAIN_KINDS, model_of
from headwater.spec.flow_steps import ANY_STEP
from headwater.spec.program_steps import Program
from headwater.spec.registry import Family, load_plugins
from headwater.spec.steps import Dataflow
from headwater.spec.stream_tables import StreamEndpoint, StreamSource
from headwater.spec.streams import Stream

Schema = dict[str, Any]
_FORMATS = {"tasks": "tasks", "calendar": "calendar", "timezone": "timezone", "cron": "cron"}
_PICKED = {
    "connection": "connection",
    "tunnel": "ssh-connection",
    "workflow": "task",
    "check": "task",
    "channel": "channel",
    "channels": "channels",
    "apps": "apps",
    "apis": "apis",
}
_ANSWERING = ["postgresql", "mysql", "sqlite", "duckdb", "clickhouse"]
_RECEIVING = ["postgresql", "mysql", "sqlite", "duckdb", "queue"]
_CONNECTION_TYPES: list[tuple[type[BaseModel], str, list[str]]] = [
    (Stream, "cluster", ["flink"]),
    (Dataflow, "cluster", ["flink"]),
    (StreamEndpoint, "connection", ["kafka", "postgresql", "mysql", "files"]),
    (StreamSource, "changes_via", ["kafka"]),
    (ApiSource, "connection", _ANSWERING),
    (ReceivingTarget, "connection", _RECEIVING),
]
"""The fields that name a connection of only some types."""


class _Generator(GenerateJsonSchema):
    """A field is left out rather than null, and says how a form should ask for it."""

    def nullable_schema(self, schema: Any) -> Schema:
        return self.generate_inner(schema["schema"])

    def field_title_should_be_set(self, schema: Any) -> bool:
        return False

    def model_schema(self, schema: Any) -> Schema:
        found = super().model_schema(schema)
        if not _is_ours(schema["cls"]):
            found["x-plugin"] = True
        for name, field in found.get("properties", {}).items():
            if field.get("default", "") is None:
                del field["default"]
            if SqlText in schema["cls"].model_fields[name].metadata:
                field["format"] = "sql"
            elif name in _PICKED:
                field["format"] = _PICKED["tunnel" if issubclass(schema["cls"], Program) else name]
            elif name in _FORMATS:
                field["format"] = _FORMATS[name]
            for model, own, types in _CONNECTION_TYPES:
                if name == own and issubclass(schema["cls"], model):
                    field |= {"format": "connection", "x-types": types}
            for mark in (m for m in schema["cls"].model_fields[name].metadata if isinstance(m, For)):
                field |= {"x-holds": list(mark.holds)} | (
                    {"x-formats": list(mark.formats)} if mark.formats else {}
                )
            if "x-plugin" in found and name in _our_fields(schema["cls"]):
                field["x-inherited"] = True
        return found


def _our_fields(model: type) -> set[str]:
    return {name for base in model.__mro__ if _is_ours(base) for name in inspect.get_annotations(base)}


def _is_ours(model: type) -> bool:
    return model.__module__.startswith("headwater.")


@cache
def kind_schemas() -> dict[str, Schema]:
    """Of every kind but `connection` and `channel`."""
    load_plugins()
    schemas = {kind: model_of(kind).model_json_schema(schema_generator=_Generator) for kind in PLAIN_KINDS}
    # Pydantic takes no reference that it has not made itself.
    tied = json.dumps(schemas).replace(json.dumps(ANY_STEP), '{"$ref": "#/properties/steps/items"}')
    return dict(json.loads(tied))


@cache
def connection_schemas() -> dict[str, Schema]:
    return _by_type(CONNECTIONS)


@cache
def channel_schemas() -> dict[str, Schema]:
    return _by_type(CHANNELS)


def _by_type(family: Family[Any]) -> dict[str, Schema]:
    load_plugins()
    return {
        model.model_fields["type"].default: model.model_json_schema(schema_generator=_Generator)
        for model in family
    }
