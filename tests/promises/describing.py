"""The public surface as it is now, in the form that `narrowing` compares."""

import dataclasses
import enum
import inspect
import json
import typing
from pathlib import Path

import typer
from pydantic import BaseModel

import headwater
from headwater.cli.app import app
from headwater.control.copying import CopyOptions
from headwater.control.runs.worker import Worker
from headwater.control.settings import Settings
from headwater.control.workspace import Workspace
from headwater.engine.diffing.model import Comparison
from headwater.server.app import create_app
from headwater.server.openapi import described
from headwater.spec.json_schemas import channel_schemas, connection_schemas, kind_schemas

_PROSE = ("description", "title", "summary", "examples", "format", "discriminator")
_NAMING = ("properties", "$defs", "entries")


def _bare(schema, *, has_names=False):
    """Without what only people and forms read."""
    if isinstance(schema, list):
        return [_bare(item) for item in schema]
    if not isinstance(schema, dict):
        return schema
    # Python keeps one of equal unions, so their order goes by what was used first.
    unions = [key for key in ("anyOf", "oneOf", "enum") if isinstance(schema.get(key), list)]
    schema = schema | {
        key: sorted(schema[key], key=lambda own: json.dumps(_bare(own), sort_keys=True)) for key in unions
    }
    return {
        key: value
        if key == "default" and not has_names
        else _bare(value, has_names=key in _NAMING and not has_names)
        for key, value in schema.items()
        if has_names or not (key in _PROSE or key.startswith("x-"))
    }


def _object(properties, required=()):
    return {"type": "object", "properties": properties, "required": sorted(required)}


def _default(value):
    value = (
        value.value if isinstance(value, enum.Enum) else list(value) if isinstance(value, tuple) else value
    )
    return {"default": value} if isinstance(value, str | int | float | list | None) else {}


def _is_ours(thing):
    return getattr(thing, "__module__", "").startswith("headwater")


def _parameters(function):
    found = inspect.signature(function).parameters.values()
    named = [
        p for p in found if p.kind not in (p.VAR_POSITIONAL, p.VAR_KEYWORD) and p.name not in ("self", "cls")
    ]
    return {
        "takes": _object(
            {p.name: _default(p.default) for p in named}, [p.name for p in named if p.default is p.empty]
        ),
        "order": [p.name for p in named if p.kind is not p.KEYWORD_ONLY],
        "has": [p.kind.description for p in found if p.kind in (p.VAR_POSITIONAL, p.VAR_KEYWORD)],
    }


def _members(cls):
    """Those that our own classes give it."""
    owners = [owner for owner in cls.__mro__ if _is_ours(owner)]
    names = {name for owner in owners for name in (*vars(owner), *inspect.get_annotations(owner))}
    return sorted(name for name in names if not name.startswith(("_", "model_")))


def _result(hint, types):
    """What a caller can read of it."""
    if isinstance(hint, type) and _is_ours(hint) and not typing.get_args(hint):
        if issubclass(hint, enum.Enum):
            return {"enum": [member.value for member in hint]}
        if (name := hint.__name__) not in types:
            types[name] = {}
            hints = typing.get_type_hints(hint)
            types[name] = _object(
                {own: _result(hints.get(own), types) for own in _members(hint)}, _members(hint)
            )
        return {"$ref": f"#/$defs/{name}"}
    inner = [found for argument in typing.get_args(hint) if (found := _result(argument, types))]
    return {"items": inner[-1]} if inner else {}


def _class(name, cls):
    members, is_protocol = _members(cls), getattr(cls, "_is_protocol", False)
    bases = [
        f"the base {base.__name__}"
        for base in cls.__mro__[1:]
        if issubclass(base, Exception) or base.__name__ in headwater.__all__
    ]
    entry = {}
    if not (is_protocol or issubclass(cls, enum.Enum | BaseModel | Exception | headwater.Flink)):
        entry = _parameters(cls)
    # Whoever has implemented a protocol would lack a new member.
    yield name, entry | {"has": [*entry.get("has", ()), *members, *bases], "demands": members * is_protocol}
    for member in members:
        if (
            inspect.isroutine(method := getattr(cls, member, None))
            and _is_ours(method)
            and cls is not headwater.Flink
        ):
            found = _parameters(method)
            yield f"{name}.{member}", found | {"demands": sorted(found["takes"]["properties"]) * is_protocol}


def python():
    entries, types = {}, {}
    for module in (headwater, headwater.plugins):
        for own in module.__all__:
            name, thing = f"{module.__name__}.{own}", getattr(module, own)
            if inspect.isclass(thing):
                entries.update(_class(name, thing))
            elif inspect.isfunction(thing):
                returned = typing.get_type_hints(thing).get("return") if module is headwater else None
                entries[name] = _parameters(thing) | {"gives": _result(returned, types)}
            else:
                entries[name] = {}
    entries["headwater.copy"]["takes"]["properties"] |= _parameters(CopyOptions)["takes"]["properties"]
    entries["headwater.diff"]["takes"]["properties"] |= {name: {} for name in Comparison.model_fields}
    return {"entries": entries, "$defs": types}


def _bounds(parameter):
    choices = [getattr(own, "value", own) for own in parameter.type_descriptor.choices or ()]
    found = {"enum": choices or None, "minimum": parameter.min, "maximum": parameter.max}
    return {key: value for key, value in found.items() if value is not None}


def _commands(name, command):
    flags, required, order = {}, [], []
    for parameter in command.params:
        if parameter.opts[0].startswith("-"):
            spellings, kind = (
                [*parameter.opts, *parameter.secondary_opts],
                "boolean" if parameter.is_flag else "string",
            )
        else:
            order.append(parameter.name)
            spellings, kind = [f"argument {len(order)}"], "string"
        repeats = parameter.multiple or parameter.nargs == -1
        taken = {"type": [kind, "array"] if repeats else kind, **_default(parameter.default)}
        flags |= dict.fromkeys(spellings, taken | _bounds(parameter))
        required += spellings[:1] * parameter.required
    yield name, {"takes": _object(flags, required)}
    for word, below in getattr(command, "commands", {}).items():
        yield from _commands(f"{name} {word}", below)


def commands():
    settings = {field.name: _default(field.default) for field in dataclasses.fields(Settings)}
    entries = dict(_commands("headwater", typer.main.get_command(app)))
    return {"entries": entries | {"the settings": {"takes": _object(settings)}}}


def definitions():
    schemas = {f"kind {kind}": schema for kind, schema in kind_schemas().items()}
    schemas |= {f"connection {name}": schema for name, schema in connection_schemas().items()}
    schemas |= {f"channel {name}": schema for name, schema in channel_schemas().items()}
    entries, types = {}, {}
    for name, schema in _bare(schemas, has_names=True).items():
        text = json.dumps(schema).replace('"#/properties/', f'"#/entries/{name}/takes/properties/')
        # The kinds share most types. One that only has the name of another is kept apart.
        for own, shape in schema.get("$defs", {}).items():
            if types.get(own, shape) != shape:
                text = text.replace(f'"#/$defs/{own}"', f'"#/$defs/{own} of {name}"').replace(
                    f'"{own}": ', f'"{own} of {name}": '
                )
        entries[name] = {"takes": json.loads(text)}
        types = entries[name]["takes"].pop("$defs", {}) | types
    return {"entries": entries, "$defs": types}


def routes():
    unopened = Workspace(Settings(Path()))
    document, entries = described(create_app(unopened, Worker(unopened))), {}
    for path, methods in document["paths"].items():
        for method, operation in methods.items():
            body, parameters = operation.get("requestBody", {}), operation.get("parameters", [])
            taken = {f"{p['in']} {p['name']}": p["schema"] for p in parameters}
            taken |= {
                f"body {kind}": content.get("schema", {}) for kind, content in body.get("content", {}).items()
            }
            required = [f"{p['in']} {p['name']}" for p in parameters if p.get("required")]
            given = {
                f"{status} {kind}".strip(): content.get("schema", {})
                for status, reply in operation["responses"].items()
                for kind, content in reply.get("content", {"": {}}).items()
            }
            entries[f"{method.upper()} {path}"] = {
                "takes": _object(taken, required),
                "gives": _object(given),
                "demands": ["a body"] * body.get("required", False),
            }
    whole = _bare({"entries": entries, "$defs": document["components"]["schemas"]})
    return json.loads(json.dumps(whole).replace('"#/components/schemas/', '"#/$defs/'))


SURFACES = {"python": python, "commands": commands, "definitions": definitions, "routes": routes}
