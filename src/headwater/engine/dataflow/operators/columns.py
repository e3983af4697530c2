"""Choosing and computing columns, and replacing their values."""

from sqlglot import exp

from headwater.engine.dataflow.operators.cast import converted
from headwater.engine.dataflow.operators.queries import (
    ascending,
    expressions,
    extended,
    group_keys,
    named,
    position,
)
from headwater.engine.dataflow.operators.values import constant, new_column
from headwater.engine.dataflow.scope import Scope, operator
from headwater.errors import BuildError, quoted, within
from headwater.spec.nodes.columns import Compute, FillNulls, MapValues, Select

_UNLISTED = """(x, name) AS CASE WHEN x IS NOT NULL THEN error(
  'column "' || name || '" holds "' || x::VARCHAR || '", which is not among the values to map') END"""


@operator(Select)
def compile_select(node: Select, scope: Scope) -> exp.Query:
    with within("drop"):
        dropped = {scope.find(node.input, name).name for name in node.drop}
        if len(dropped) == len(scope.names(node.input)):
            raise BuildError("no column would be left")
    with within("columns"):
        chosen = [scope.find(node.input, name).name for name in node.columns or scope.names(node.input)]
    kept: dict[str, str] = {name: name for name in chosen if name not in dropped}
    for old, new in node.rename.items():
        with within("rename", old):
            name = scope.find(node.input, old).name
            if name not in kept:
                raise BuildError(f'column "{name}" is not kept, so it cannot be renamed')
            kept[name] = new
    columns = [(exp.column(name, quoted=True), kept[name]) for name in chosen if name in kept]
    return exp.select(*(own if own.name == new else named(own, new) for own, new in columns)).from_(
        scope.relation(node.input)
    )


@operator(Compute)
def compile_compute(node: Compute, scope: Scope) -> exp.Query:
    return extended(scope, node.input, expressions(node.columns, scope))


@operator(MapValues)
def compile_map_values(node: MapValues, scope: Scope) -> exp.Query:
    with within("column"):
        source, column = scope.find(node.input, node.column), scope.key(node.input, node.column)
    with within("result_type"):
        result = new_column(node.into or source.name, node.result_type)
    branches: dict[exp.Expr, exp.Expr] = {}
    for old, new in node.values.items():
        with within("values", old):
            if (value := constant(old, source)) in branches:
                raise BuildError(f"the value {quoted(old)} is listed twice")
            branches[value] = constant(new, result)
    other: exp.Expr
    if node.others == "keep":
        other = converted(scope, source, result.type)
    elif node.others == "fail":
        other = scope.macro("unlisted", _UNLISTED, column.copy(), source.name)
    else:
        with within("default"):
            other = exp.case().when(column.is_(exp.Null()).not_(), constant(node.default, result))
    ifs = [exp.If(this=old, true=new) for old, new in branches.items()]
    return extended(scope, node.input, {result.name: exp.Case(this=column, ifs=ifs, default=other)})


@operator(FillNulls)
def compile_fill_nulls(node: FillNulls, scope: Scope) -> exp.Query:
    filled: dict[str, exp.Expr] = {}
    for name in node.down:
        with within("down"):
            column = scope.key(node.input, name)
        filled[column.name] = exp.Window(
            this=exp.IgnoreNulls(this=exp.LastValue(this=column)),
            partition_by=group_keys(scope, node.input, node.by),
            order=exp.Order(expressions=[ascending(position())]),
            over="OVER",
        )
    for name, text in node.values.items():
        with within("values", name):
            column = scope.key(node.input, name)
            value = constant(text, scope.find(node.input, name))
        filled[column.name] = exp.Coalesce(this=filled.get(column.name, column), expressions=[value])
    return extended(scope, node.input, filled)
