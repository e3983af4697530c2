"""Changing a column's type. A value arrives whole, or not at all."""

import re
from hashlib import sha256

from sqlglot import exp

from headwater.connectors.duckdb.types import scalar_type
from headwater.connectors.statements import native_name
from headwater.engine.dataflow.operators.queries import extended
from headwater.engine.dataflow.operators.values import held_type
from headwater.engine.dataflow.scope import Scope, operator
from headwater.errors import BuildError, within
from headwater.spec.nodes.columns import Cast
from headwater.sql.dialects import DUCKDB
from headwater.sql.tables import Column
from headwater.sql.types import NUMBERS, TIMESTAMPS, Kind, LogicalType

_CLOCKS = (Kind.DATE, Kind.TIME, *TIMESTAMPS)
_CALENDAR = (Kind.DATE, *TIMESTAMPS)
# As in a copy, an offset moves a wall time to UTC.
_WALL_TIME = r"""CASE WHEN regexp_matches(x, ':\d\d(\.\d+)? ?[+-]\d')
  THEN timezone('UTC', TRY_CAST(x AS TIMESTAMPTZ)) ELSE TRY_CAST(x AS {type}) END"""


@operator(Cast)
def compile_cast(node: Cast, scope: Scope) -> exp.Query:
    formats = {}
    for name, pattern in node.formats.items():
        with within("formats", name):
            formats[scope.find(node.input, name).name] = pattern
    changed = {}
    for name, type_name in node.columns.items():
        with within("columns", name):
            column = scope.find(node.input, name)
            if column.name in changed:
                raise BuildError(f'column "{column.name}" is listed twice')
            changed[column.name] = converted(
                scope,
                column,
                held_type(type_name),
                formats.pop(column.name, ""),
                or_null=node.unfit == "clear",
            )
    for name in formats:
        raise BuildError(f'column "{name}" has a format, but no new type in columns', path=("formats",))
    return extended(scope, node.input, changed)


def converted(
    scope: Scope, column: Column, to: LogicalType, pattern: str = "", *, or_null: bool = False
) -> exp.Expr:
    """A column as another type. What does not fit is an error that names the column, or NULL."""
    value = exp.column(column.name, quoted=True)
    if column.untyped:
        return exp.cast(value, scalar_type(to), dialect="duckdb")
    body = _attempt(scope, column.type, to, pattern)
    if body == f"TRY_CAST(x AS {native_name(column)})" and not scope.travels_as_text(column.name):
        return value
    if not or_null:
        blank = column.type.kind is Kind.TEXT and to.kind is not Kind.TEXT
        before = DUCKDB.string(f'column "{column.name}" holds "')
        after = DUCKDB.string(f'", which does not fit {to}' + (f" as {pattern}" if pattern else ""))
        present = "trim(x) <> ''" if blank else "x IS NOT NULL"
        refusal = f"error({before} || left(x::VARCHAR, 60) || {after})"
        body = f"coalesce({body}, CASE WHEN {present} THEN {refusal} END)"
    name = "_".join(["as", *re.findall(r"\w+", str(to)), sha256(body.encode()).hexdigest()[:8]])
    return scope.macro(name, f"(x) AS {body}", value)


def _attempt(scope: Scope, source: LogicalType, to: LogicalType, pattern: str) -> str:
    """SQL for `x` as the new type, which is NULL if any of the value would be lost."""
    kinds = {source.kind, to.kind}
    if pattern and not (Kind.TEXT in kinds and kinds.intersection(_CLOCKS)):
        raise BuildError(f"a format goes between text and a date or time, not from {source} to {to}")
    if not _can_become(source.kind, to.kind):
        raise BuildError(f"{source} cannot become {to}; write an expression for it in a compute node")
    if to.kind in (Kind.TEXT, Kind.BINARY):
        return _characters(source, to, pattern)
    if to.kind in NUMBERS:
        return _number(scope, source, to)
    if to.kind in _CLOCKS:
        return _clock(source, to, pattern)
    if to.kind is Kind.BOOLEAN and source.kind in NUMBERS:
        return "CASE x WHEN 0 THEN false WHEN 1 THEN true END"
    return f"TRY_CAST(x AS {scalar_type(to)})"


def _number(scope: Scope, source: LogicalType, to: LogicalType) -> str:
    value = scope.casts.checked(exp.column("x"), scalar_type(to), or_null=True).sql("duckdb")
    if source.kind is not Kind.TEXT:
        return value
    # DuckDB would read codes such as 0x10 and 2026_01 as numbers, and make too great a number infinite.
    finite = rf" AND (isfinite({value}) OR NOT regexp_matches(x, '\d'))" if to.kind is Kind.FLOAT else ""
    return f"CASE WHEN NOT regexp_matches(x, '[_xXbB]'){finite} THEN {value} END"


def _can_become(source: Kind, to: Kind) -> bool:
    families = ({Kind.BOOLEAN, *NUMBERS}, {*_CALENDAR})
    return (
        source is to
        or Kind.TEXT in (source, to)
        or (to is Kind.JSON and source is Kind.NESTED)
        or any({source, to} <= family for family in families)
    )


def _characters(source: LogicalType, to: LogicalType, pattern: str) -> str:
    if to.kind is Kind.BINARY:
        value, length = "encode(x)" if source.kind is Kind.TEXT else "x", "octet_length"
    elif pattern:
        moment = "DATE '1970-01-01' + x" if source.kind is Kind.TIME else "x"
        value, length = f"strftime({moment}, {DUCKDB.string(pattern)})", "length"
    else:
        spelt = {Kind.BINARY: "try(decode(x))", Kind.NESTED: "to_json(x)::VARCHAR"}
        value, length = spelt.get(source.kind, "TRY_CAST(x AS VARCHAR)"), "length"
    return value if to.length is None else f"CASE WHEN {length}({value}) <= {to.length} THEN {value} END"


def _clock(source: LogicalType, to: LogicalType, pattern: str) -> str:
    if to.precision not in (None, 6):
        raise BuildError(f"a cast keeps six digits of a second: write {to.kind} with no size")
    native = scalar_type(to)
    whole = "TIMESTAMP" if to.kind is Kind.DATE else native
    if pattern:
        value = f"try_strptime(x, {DUCKDB.string(pattern)})"
        if "%z" in pattern.lower() and whole == "TIMESTAMP":
            value = f"timezone('UTC', {value})"
        value = f"CAST({value} AS {whole})"
    elif source.kind is Kind.TEXT and whole == "TIMESTAMP":
        value = _WALL_TIME.format(type=whole)
    else:
        value = f"TRY_CAST(x AS {whole})"
    if to.kind is Kind.TIME and source.kind is Kind.TEXT and not pattern:
        # A date before the time, or an offset after it, would be dropped.
        value = f"CASE WHEN NOT regexp_matches(x, '[+-]') THEN {value} END"
    if to.kind is Kind.DATE:
        value = f"CASE WHEN {value} = ({value})::DATE THEN ({value})::DATE END"
    if source.kind is Kind.TEXT or (source.precision or 0) > 6:
        value = rf"CASE WHEN NOT regexp_matches(x::VARCHAR, ':\d\d\.\d{{6}}\d*[1-9]') THEN {value} END"
    return value
