"""A resource together with where it was written, and validation whose errors say where."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from functools import cache, cached_property
from pathlib import Path
from pkgutil import resolve_name
from typing import Annotated, Any, TypeVar

from pydantic import PlainValidator, TypeAdapter, ValidationError, ValidationInfo
from pydantic_core import ErrorDetails

from headwater.errors import DefinitionError, FieldPath, Problem, suggestion, within
from headwater.spec.base import Model, Reading, Reference, Resource, invalid
from headwater.spec.connections import Connection, validate_connection
from headwater.spec.parameters import Value, substituted

M = TypeVar("M", bound=Model)

# Each is imported when first used: together, they would be a tenth of a command's start-up.
_MODELS = {
    "workflow": "workflows:Workflow",
    "sync": "syncs:Sync",
    "replication": "replications:Replication",
    "stream": "streams:Stream",
    "check": "quality.checks:Check",
    "check_rule": "quality.check_rules:CheckRule",
    "script": "scripts:Script",
    "parameter": "global_parameters:GlobalParameter",
    "schedule": "schedules:Schedule",
    "event_schedule": "event_schedules:EventSchedule",
    "calendar": "calendars:Calendar",
    "cleaning_rule": "quality.cleaning:CleaningRule",
    "api": "apis.apis:Api",
    "app": "apis.apps:App",
    "api_policy": "apis.policies:ApiPolicy",
}
PLAIN_KINDS = tuple(_MODELS)
"""Each has one model. That of a connection or a channel goes by its type."""
KINDS = ("connection", *PLAIN_KINDS, "channel")
REACHING_KINDS = ("connection", "channel", "app")
"""They reach other systems, or let those in."""
SECRET_KINDS = (*REACHING_KINDS, "cleaning_rule")
"""They may hold secrets, so their text is not kept."""
_MEMBERS = {"steps": "step", "nodes": "node", "groups": "group", "tables": "table"}
_MOST_ERRORS = 10


def line_key(path: FieldPath) -> str:
    return "/".join(map(str, path))


@dataclass(frozen=True)
class Origin:
    """The file that a definition came from, and the line of each field by its `line_key`."""

    file: str | None = None
    lines: Mapping[str, int] = field(default_factory=dict)

    def line(self, path: FieldPath) -> int | None:
        prefixes = (line_key(path[:length]) for length in range(len(path), -1, -1))
        return next((self.lines[key] for key in prefixes if key in self.lines), None)

    def error(self, document: Any, faults: Iterable[tuple[FieldPath, str]]) -> DefinitionError:
        first = list(dict.fromkeys(faults))[:_MOST_ERRORS]
        return DefinitionError(
            "\n".join(dict.fromkeys(self.explain(document, *fault) for fault in first)),
            problems=[Problem(path, self.line(path), message) for path, message in first],
        )

    def explain(self, document: Any, path: FieldPath, message: str) -> str:
        """`file:line: step a, node b: message`, as far as each part is known."""
        members = []
        part = document
        for position, key in enumerate(path):
            try:
                part = part[key]
            except (LookupError, TypeError):
                break
            parent = path[position - 1] if position else None
            if parent in _MEMBERS and isinstance(part, dict) and part.get("name"):
                members.append(f"{_MEMBERS[str(parent)]} {part['name']}")
        line = self.line(path)
        place = self.file
        if line:
            place = f"{self.file}:{line}" if self.file else f"line {line}"
        return ": ".join(filter(None, [place, ", ".join(members), message]))


@dataclass(frozen=True)
class Definition:
    """A valid resource, and where it was written."""

    resource: Resource
    origin: Origin = field(default_factory=Origin)
    text: str | None = field(default=None, repr=False)
    """Its YAML as it was written. Never of a kind that may hold a secret."""
    unfinished: bool = False
    """Its text is not valid yet, and `resource` only stands in for it."""

    @cached_property
    def references(self) -> list[Reference]:
        return self.resource.references()

    def document(self) -> dict[str, Any]:
        """The resource as JSON data, without its secrets."""
        secrets: dict[str, Any] = {}
        for outer, _, inner in (name.partition(".") for name in self.resource.secrets()):
            secrets[outer] = {inner, *secrets.get(outer, ())} if inner else True
        return self.resource.model_dump(mode="json", exclude=secrets, exclude_unset=True, warnings=False)

    def explain(self, path: FieldPath, message: str) -> str:
        return self.origin.explain(self.document(), path, message)


def model_of(kind: str) -> type[Resource]:
    model: type[Resource] = resolve_name(f"headwater.spec.{_MODELS[kind]}")
    return model


def _validate_resource(data: Any, info: ValidationInfo) -> Resource:
    kind = data.get("kind") if isinstance(data, dict) else None
    if not isinstance(kind, str):
        raise invalid(f'a definition needs a "kind": one of {", ".join(KINDS)}')
    if kind not in KINDS:
        raise invalid(f'unknown kind "{kind}".{suggestion(kind, KINDS)}', "kind")
    if kind == "connection":
        return validate_connection(data, info)
    if kind == "channel":
        from headwater.spec.channels import CHANNELS

        return CHANNELS.validate(data, info)
    return model_of(kind).model_validate(data, context=info.context)


@cache
def _adapter() -> TypeAdapter[Resource]:
    return TypeAdapter(Annotated[Any, PlainValidator(_validate_resource)])


def define(document: Any, origin: Origin | None = None, folder: Path | None = None) -> Definition:
    """Validate a document as the resource that its `kind` names."""
    origin = origin or Origin()
    try:
        return Definition(_adapter().validate_python(document, context=Reading(folder)), origin)
    except ValidationError as error:
        raise origin.error(document, map(_problem, error.errors())) from None


def validated(model: type[M], document: Any) -> M:
    try:
        return model.model_validate(document, context=Reading())
    except ValidationError as error:
        raise Origin().error(document, map(_problem, error.errors())) from None


def defined_connection(role: str, **fields: str) -> Connection:
    """One that is given on the spot and not stored. Errors name its `role`."""
    try:
        connection = define({"kind": "connection", "name": role, **fields}).resource
    except DefinitionError as error:
        raise DefinitionError(f"the {role}: {error}") from None
    assert isinstance(connection, Connection)
    return connection


def bind(model: M, values: Mapping[str, Value]) -> M:
    """The model with parameters in place, validated again. Fields of SQL are left as they are."""
    try:
        return type(model).model_validate(substituted(model, values), context=Reading(bound=True))
    except ValidationError as error:
        path, message = _problem(error.errors()[0])
        raise DefinitionError(message, path=path) from None


def bind_fields(model: M, values: Mapping[str, Value], *names: str) -> M:
    """The same for some fields, which are not text, where the others must keep their parameters."""
    bound = {}
    for name in (name for name in names if "${" in str(getattr(model, name))):
        field = type(model).model_fields[name]
        with within(name):
            given = substituted(getattr(model, name), values)
        try:
            adapter: TypeAdapter[Any] = TypeAdapter(field.rebuild_annotation())
            bound[name] = (
                field.default
                if given is None
                else adapter.validate_python(given, context=Reading(bound=True))
            )
        except ValidationError as error:
            details = error.errors()[0]
            path, message = _problem({**details, "loc": (name,)})
            raise DefinitionError(message, path=path) from None
    return model.model_copy(update=bound)


_EXPECTED = {
    "string_type": "expected text",
    "list_type": "expected a list, such as [a, b]",
    "dict_type": "expected names with values, such as {a: b}",
    "model_type": "expected names with values, such as {a: b}",
    "int_parsing": "expected a whole number",
    "float_parsing": "expected a number",
    "bool_parsing": "expected true or false",
}


def _problem(details: ErrorDetails) -> tuple[FieldPath, str]:
    """The path and wording of one of pydantic's errors. It shows no input but a word of a fixed list."""
    context = details.get("ctx", {})
    path = (*(key for key in details["loc"] if key != "[key]"), *context.get("path", ()))
    name = next((key for key in reversed(path) if isinstance(key, str)), "")
    match details["type"]:
        case "headwater":
            return path, details["msg"]
        case "missing":
            return path, f'"{name}" is missing'
        case "too_short":
            return path, f"{name}: give at least {context['min_length']}"
        case "literal_error":
            choices = context["expected"].split("'")[1::2]
            given = str(details["input"])
            return path, f'{name} cannot be "{given}".{suggestion(given, choices)}'
    return path, f"{name}: {_EXPECTED.get(details['type'], details['msg'][:1].lower() + details['msg'][1:])}"
