"""Choosing rows, ordering them, and making rows of columns."""

from sqlglot import exp

from headwater.engine.dataflow.operators.queries import (
    all_columns,
    ascending,
    group_keys,
    grouped,
    may_shuffle,
    numbered,
    position,
    sort_keys,
)
from headwater.engine.dataflow.operators.values import refuse_mixed
from headwater.engine.dataflow.scope import Scope, operator
from headwater.engine.dataflow.staging import refuse_alike
from headwater.errors import within
from headwater.spec.nodes.rows import Distinct, Filter, Limit, Sort, Unpivot


def _in_order(scope: Scope, relation: str, *keys: exp.Ordered) -> exp.Select:
    """By some keys, and then as the rows were."""
    query = exp.select(*all_columns(scope, relation)).from_(numbered(scope, relation))
    return query.order_by(*keys, ascending(position()))


@operator(Filter)
def compile_filter(node: Filter, scope: Scope) -> exp.Query:
    with within("where"):
        condition = scope.expression(node.where)
    if scope.is_ordered(node.input) and may_shuffle([condition]):
        return _in_order(scope, node.input).where(condition)
    return exp.select("*").from_(scope.relation(node.input)).where(condition)


@operator(Sort)
def compile_sort(node: Sort, scope: Scope) -> exp.Query:
    keys = sort_keys(scope, node.input, node.order)
    if scope.is_ordered(node.input):
        return _in_order(scope, node.input, *keys)
    return exp.select("*").from_(scope.relation(node.input)).order_by(*keys)


@operator(Limit)
def compile_limit(node: Limit, scope: Scope) -> exp.Query:
    query = exp.select("*").from_(scope.relation(node.input)).limit(node.rows)
    return query.offset(node.skip) if node.skip else query


@operator(Distinct)
def compile_distinct(node: Distinct, scope: Scope) -> exp.Query:
    keys = group_keys(scope, node.input, node.by or scope.names(node.input))
    if node.by:
        # DISTINCT ON takes twice as long, and cannot spill its rows to disk.
        first = exp.Window(this=exp.Min(this=position()), partition_by=keys, over="OVER")
        return _in_order(scope, node.input).qualify(position().eq(first))
    return grouped(scope, node.input, keys, [])


@operator(Unpivot)
def compile_unpivot(node: Unpivot, scope: Scope) -> exp.Query:
    with within("columns"):
        columns = [scope.find(node.input, name) for name in node.columns]
        listed = [column.name for column in columns]
        refuse_alike(listed)
        refuse_mixed("the value", [(f'column "{column.name}"', column) for column in columns])
    others = [name for name in scope.names(node.input) if name not in listed]
    refuse_alike([*others, node.name_column, node.value_column])
    turned = exp.In(
        this=exp.column(node.name_column, quoted=True),
        expressions=[exp.column(name, quoted=True) for name in listed],
    )
    value = exp.column(node.value_column, quoted=True)
    source = scope.relation(node.input)
    source.set(
        "pivots",
        [exp.Pivot(expressions=[value], fields=[turned], unpivot=True, include_nulls=not node.drop_nulls)],
    )
    return exp.select("*").from_(source)
