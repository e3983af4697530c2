"""Writing rows as JSON. It is put together as text, since DuckDB's json_object rounds the JSON inside it."""

import json
from typing import TypeAlias

from sqlglot import exp

from headwater.engine.dataflow.operators.queries import (
    ascending,
    extended,
    group_keys,
    grouped,
    named,
    position,
)
from headwater.engine.dataflow.scope import Scope, call, operator
from headwater.errors import BuildError, within
from headwater.spec.nodes.documents import BuildJson
from headwater.sql.tables import Column
from headwater.sql.types import Kind

_Members: TypeAlias = dict[str, "Column | _Members"]

# JSON has no NaN or infinity, so those are strings.
_NUMBER = r"""CASE WHEN regexp_full_match(x::VARCHAR, '-?(0|[1-9]\d*)(\.\d+)?([eE][+-]?\d+)?')
  THEN x::VARCHAR ELSE to_json(x::VARCHAR)::VARCHAR END"""
_ISO_TIME = r"""to_json(regexp_replace(
  regexp_replace(x::VARCHAR, '(\d) (\d)', '\1T\2'), '(:\d\d(\.\d+)?[+-]\d\d)$', '\1:00'))::VARCHAR"""
_SPELLINGS = {
    Kind.DECIMAL: _NUMBER,
    Kind.FLOAT: _NUMBER,
    Kind.TIMESTAMP: _ISO_TIME,
    Kind.TIMESTAMPTZ: _ISO_TIME,
    Kind.BINARY: "to_json(to_base64(x))::VARCHAR",
    Kind.JSON: "x::VARCHAR",
}
_ARRAY = "(items) AS concat('[', items, ']')::JSON"


@operator(BuildJson)
def compile_build_json(node: BuildJson, scope: Scope) -> exp.Query:
    keys = group_keys(scope, node.input, node.by)
    members: _Members = {}
    for key, name in node.fields.items():
        with within("fields", key):
            _place(members, key.split("."), scope.find(node.input, name))
    if not members:
        grouping = {key.name for key in keys}
        members = {n: scope.find(node.input, n) for n in scope.names(node.input) if n not in grouping}
    text = _object(members, scope)
    if not node.array:
        return extended(scope, node.input, {node.into: exp.cast(text, "JSON")})
    items = call(
        "string_agg", text, exp.Order(this=exp.Literal.string(","), expressions=[ascending(position())])
    )
    return grouped(scope, node.input, keys, [named(scope.macro("json_list", _ARRAY, items), node.into)])


def _place(members: _Members, path: list[str], column: Column) -> None:
    key, *rest = path
    if not key:
        raise BuildError("a key needs a name on each side of a dot")
    there = members.setdefault(key, {} if rest else column)
    if isinstance(there, dict) != bool(rest):
        raise BuildError(f'"{key}" cannot be both a value and an object')
    if isinstance(there, dict):
        _place(there, rest, column)


def _object(members: _Members, scope: Scope) -> exp.Expr:
    parts: list[exp.Expr | str] = []
    for key, member in members.items():
        parts.append(f"{',' if parts else ''}{json.dumps(key, ensure_ascii=False)}:")
        parts.append(_object(member, scope) if isinstance(member, dict) else _value(member, scope))
    return call("concat", "{", *parts, "}")


def _value(column: Column, scope: Scope) -> exp.Expr:
    kind = Kind.DECIMAL if scope.travels_as_text(column.name) else column.type.kind
    definition = f"(x) AS coalesce({_SPELLINGS.get(kind, 'to_json(x)::VARCHAR')}, 'null')"
    return scope.macro(f"json_of_{kind}", definition, exp.column(column.name, quoted=True))
