"""Computing over groups of rows."""

from collections.abc import Callable

from sqlglot import exp

from headwater.engine.dataflow.operators.queries import (
    ascending,
    expressions,
    extended,
    group_keys,
    grouped,
    named,
    position,
    sort_keys,
)
from headwater.engine.dataflow.operators.values import constant
from headwater.engine.dataflow.scope import Scope, operator
from headwater.errors import BuildError, quoted, within
from headwater.lineage.sql.functions import aggregates, name_of
from headwater.spec.nodes.summaries import Aggregate, Pivot, Window

# As `name_of` spells the functions that sqlglot knows, and those that it does not.
_BY_TIES = {"rank", "denserank", "percentrank", "cumedist", "rank_dense"}
_BY_PLACE = {"rownumber", "ntile", "lag", "lead"}
_BY_ORDER = {
    *("first", "last", "firstvalue", "lastvalue", "nthvalue"),
    *("list", "arrayagg", "groupconcat"),
}


def _calls(tree: exp.Expr) -> list[exp.Expr]:
    """The outermost calls that take many rows, but for those with a window or a query of their own."""

    def takes_rows(node: exp.Expr) -> bool:
        return aggregates(node) or name_of(node) in _BY_TIES | _BY_PLACE | _BY_ORDER

    nodes = tree.walk(prune=lambda node: isinstance(node, exp.Window | exp.Query) or takes_rows(node))
    return [node for node in nodes if takes_rows(node)]


def _rewritten(tree: exp.Expr, rewrite: Callable[[exp.Expr, exp.Expr], exp.Expr], example: str) -> exp.Expr:
    """A copy of the tree. `rewrite` is given each of its `_calls`, bare and with its clauses."""
    root = exp.Paren(this=tree.copy())
    calls = _calls(root)
    if not calls:
        raise BuildError(f"expected a function of several rows, such as {example}")
    for bare in calls:
        whole = bare
        while isinstance(whole.parent, exp.IgnoreNulls | exp.RespectNulls | exp.WithinGroup | exp.Filter):
            whole = whole.parent
        whole.replace(rewrite(bare, whole.copy()))
    result: exp.Expr = root.this.pop()
    return result


def _in_input_order(tree: exp.Expr) -> exp.Expr:
    """Threads would otherwise hand `first` and `string_agg` their rows in any order."""
    for found in _calls(tree):
        if name_of(found) in _BY_ORDER and not isinstance(found.parent, exp.WithinGroup):
            for argument in [found.this] if isinstance(found.this, exp.Expr) else found.expressions[-1:]:
                if not isinstance(argument, exp.Order | exp.Distinct):
                    argument.replace(exp.Order(this=argument.copy(), expressions=[ascending(position())]))
    return tree


@operator(Aggregate)
def compile_aggregate(node: Aggregate, scope: Scope) -> exp.Query:
    keys = group_keys(scope, node.input, node.by)
    values = [named(_in_input_order(value), name) for name, value in expressions(node.columns, scope).items()]
    return grouped(scope, node.input, keys, values)


@operator(Window)
def compile_window(node: Window, scope: Scope) -> exp.Query:
    frame = node.frame or ("running" if node.order else "group")

    def over(bare: exp.Expr, whole: exp.Expr) -> exp.Expr:
        name = name_of(bare)
        order = sort_keys(scope, node.input, node.order)
        if name in _BY_TIES:
            if not order:
                raise BuildError("a rank needs the node's order, to know which rows tie")
        elif (frame != "group" or name in _BY_PLACE | _BY_ORDER) and (
            not order or scope.is_ordered(node.input)
        ):
            order.append(ascending(position()))
        # By rows and not by SQL's default range, so that a running total grows through rows that tie.
        rows = exp.WindowSpec(
            kind="ROWS",
            start=exp.Literal.number(node.rows - 1) if node.rows else "UNBOUNDED",
            start_side="PRECEDING",
            end="UNBOUNDED" if frame == "group" else "CURRENT ROW",
            end_side="FOLLOWING" if frame == "group" else None,
        )
        return exp.Window(
            this=whole,
            partition_by=[key.copy() for key in keys],
            order=exp.Order(expressions=order) if order else None,
            spec=rows if order and name not in _BY_TIES | _BY_PLACE else None,
            over="OVER",
        )

    keys = group_keys(scope, node.input, node.by)
    sort_keys(scope, node.input, node.order)  # So that a wrong key is not blamed on a column.
    added = {}
    for name, value in expressions(node.columns, scope).items():
        with within("columns", name):
            if value.find(exp.Window):
                raise BuildError("leave out OVER, which the node's by, order and frame stand for")
            added[name] = _rewritten(value, over, "rank() or sum(amount)")
    return extended(scope, node.input, added)


@operator(Pivot)
def compile_pivot(node: Pivot, scope: Scope) -> exp.Query:
    with within("column"):
        source, column = scope.find(node.input, node.column), scope.key(node.input, node.column)
    listed: dict[exp.Expr, str] = {}
    with within("values"):
        for text in node.values:
            if (value := constant(text, source)) in listed:
                raise BuildError(f"the value {quoted(text)} is listed twice")
            listed[value] = node.prefix + text
    cells: list[tuple[str, exp.Expr]] = [(name, column.eq(value)) for value, name in listed.items()]
    if node.other_column:
        cells.append((node.other_column, exp.or_(column.isin(*listed).not_(), column.is_(exp.Null()))))
    with within("aggregate"):
        aggregate = _in_input_order(scope.expression(node.aggregate))
        values = [(name, _only_where(aggregate, condition)) for name, condition in cells]
    keys = group_keys(scope, node.input, node.by)
    return grouped(scope, node.input, keys, [named(value, name) for name, value in values])


def _only_where(aggregate: exp.Expr, condition: exp.Expr) -> exp.Expr:
    def filtered(_: exp.Expr, whole: exp.Expr) -> exp.Expr:
        if isinstance(whole, exp.Filter):
            both = exp.and_(condition, whole.expression.this)
            return exp.Filter(this=whole.this, expression=exp.Where(this=both))
        return exp.Filter(this=whole, expression=exp.Where(this=condition.copy()))

    return _rewritten(aggregate, filtered, "sum(amount)")
