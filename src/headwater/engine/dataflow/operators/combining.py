"""Making one table of several."""

from collections.abc import Sequence
from functools import reduce

from sqlglot import exp

from headwater.engine.dataflow.operators.queries import (
    all_columns,
    ascending,
    named,
    numbered,
    position,
    subquery,
)
from headwater.engine.dataflow.operators.values import refuse_mixed
from headwater.engine.dataflow.scope import Scope, call, operator
from headwater.errors import BuildError, within
from headwater.spec.nodes.code import SqlNode
from headwater.spec.nodes.combining import Compare, Join, Union
from headwater.sql.tables import Column, find_name


def _of(table: str, name: str) -> exp.Column:
    return exp.column(name, table, quoted=True)


def _aliased(scope: Scope, relation: str, alias: str) -> exp.Table:
    table = scope.relation(relation)
    table.set("alias", exp.TableAlias(this=exp.to_identifier(alias, quoted=True)))
    return table


def _pair(scope: Scope, noun: str, inputs: Sequence[str], names: Sequence[str]) -> tuple[str, str]:
    """The names of a column in each of two inputs, if its values in them can be compared."""
    columns = [(relation, scope.find(relation, name)) for relation, name in zip(inputs, names, strict=True)]
    refuse_mixed(f'{noun} "{names[0]}"', columns)
    return columns[0][1].name, columns[1][1].name


def _key_pair(scope: Scope, inputs: Sequence[str], names: Sequence[str]) -> tuple[str, str]:
    for relation, name in zip(inputs, names, strict=True):
        scope.key(relation, name)
    return _pair(scope, "key", inputs, names)


def _stacked(branches: Sequence[exp.Query]) -> exp.Query:
    return reduce(lambda a, b: exp.Union(this=a, expression=b, distinct=False, by_name=True), branches)


@operator(Join)
def compile_join(node: Join, scope: Scope) -> exp.Query:
    left, right = node.inputs
    here, there = left, right if right != left else f"{right} 2"
    with within("keys"):
        names = zip(node.keys, node.right_keys or node.keys, strict=True)
        keys = [_key_pair(scope, node.inputs, pair) for pair in names]
    shared = {one: other for one, other in keys if one.casefold() == other.casefold()}
    using = len(shared) == len(keys) and not node.match_nulls

    def from_left(name: str) -> exp.Expr:
        if name not in shared or node.how in ("semi", "anti"):
            return _of(here, name)
        if using:
            return named(exp.column(name, quoted=True), name)
        one, other = _of(here, name), _of(there, shared[name])
        return named(
            {"right": other, "full": exp.Coalesce(this=one, expressions=[other])}.get(node.how, one), name
        )

    columns = [from_left(name) for name in scope.names(left)]
    for name in () if node.how in ("semi", "anti") else scope.names(right):
        if name not in shared.values():
            clashes = find_name(name, scope.names(left)) is not None
            if clashes and not node.suffix:
                raise BuildError(f'two columns are named "{name}"; give a suffix for the one of {right}')
            columns.append(named(_of(there, name), name + node.suffix) if clashes else _of(there, name))
    equal = exp.NullSafeEQ if node.match_nulls else exp.EQ
    join = exp.Join(this=scope.relation(right) if there == right else _aliased(scope, right, there))
    join.set("side" if node.how in ("left", "right", "full") else "kind", node.how.upper())
    if using:
        join.set("using", [exp.to_identifier(name, quoted=True) for name in shared])
    else:
        join.set("on", exp.and_(*(equal(this=_of(here, a), expression=_of(there, b)) for a, b in keys)))
    if scope.is_ordered(left):
        return (
            exp.select(*columns).from_(numbered(scope, left)).join(join).order_by(ascending(position(here)))
        )
    return exp.select(*columns).from_(scope.relation(left)).join(join)


@operator(Union)
def compile_union(node: Union, scope: Scope) -> exp.Query:
    first = scope.names(node.inputs[0])
    gathered: dict[str, list[tuple[str, Column]]] = {}
    branches = []
    for relation in node.inputs:
        own = scope.names(relation)
        if node.match == "position" and len(own) != len(first):
            raise BuildError(f"{node.inputs[0]} has {len(first)} columns, and {relation} has {len(own)}")
        names = first if node.match == "position" else [find_name(name, gathered) or name for name in own]
        values = []
        for old, new in zip(own, names, strict=True):
            gathered.setdefault(new, []).append((relation, scope.find(relation, old)))
            values.append(named(exp.column(old, quoted=True), new))
        if node.origin_column:
            values.append(named(exp.Literal.string(relation), node.origin_column))
        branches.append(exp.select(*values).from_(scope.relation(relation)))
    if node.origin_column and find_name(node.origin_column, gathered):
        raise BuildError(f'there is already a column "{node.origin_column}"', path=("origin_column",))
    for name, columns in gathered.items():
        refuse_mixed(f'column "{name}"', columns)
        lacking = [relation for relation in node.inputs if relation not in dict(columns)]
        if lacking and not node.allow_missing:
            raise BuildError(f'{lacking[0]} has no column "{name}"; rename one, or set allow_missing')
    return _stacked(branches)


@operator(Compare)
def compile_compare(node: Compare, scope: Scope) -> exp.Query:
    old, new = node.inputs
    if old == new:
        raise BuildError("a node cannot be compared with itself", path=("inputs",))
    if find_name(node.marker, scope.names(new)):
        raise BuildError(f'{new} already has a column "{node.marker}"', path=("marker",))
    with within("keys"):
        keys = [_key_pair(scope, node.inputs, (name, name)) for name in node.keys]
    with within("columns"):
        compared = [_pair(scope, "column", node.inputs, (n, n)) for n in node.columns or scope.names(new)]
    in_both = [name for name in scope.names(new) if find_name(name, scope.names(old))]
    carried = [_pair(scope, "column", node.inputs, (name, name)) for name in in_both]
    for side, relation in enumerate(node.inputs):
        scope.refusals.append(_repeated_keys(scope, relation, [key[side] for key in keys]))

    def same(pairs: Sequence[tuple[str, str]]) -> exp.Expr:
        return exp.and_(*(exp.NullSafeEQ(this=_of(old, a), expression=_of(new, b)) for a, b in pairs))

    found = "_headwater_found"
    marked = subquery(exp.select("*", named(exp.true(), found)).from_(scope.relation(old)), old)
    change = exp.case().when(_of(old, found).is_(exp.Null()), exp.Literal.string("added"))
    if values := [pair for pair in compared if pair not in keys]:
        change = change.when(exp.not_(same(values)), exp.Literal.string("changed"))
    present = (
        exp.select(
            *all_columns(scope, new, new), named(change.else_(exp.Literal.string("same")), node.marker)
        )
        .from_(numbered(scope, new) if scope.is_ordered(new) else scope.relation(new))
        .join(exp.Join(this=marked, side="LEFT", on=same(keys)))
    )
    removed = (
        exp.select(
            *(named(_of(old, a), b) for a, b in carried), named(exp.Literal.string("removed"), node.marker)
        )
        .from_(scope.relation(old))
        .join(exp.Join(this=scope.relation(new), kind="ANTI", on=same(keys)))
    )
    if scope.is_ordered(new):
        return _stacked([exp.Subquery(this=present.order_by(ascending(position(new)))), removed])
    return _stacked([present, removed])


def _repeated_keys(scope: Scope, relation: str, names: Sequence[str]) -> exp.Query:
    keys = [exp.column(name, quoted=True) for name in names]
    shown = [call("coalesce", exp.cast(key, "VARCHAR"), "NULL") for key in keys]
    message = call(
        "concat", f"{relation} has several rows with the key (", call("concat_ws", ", ", *shown), ")"
    )
    return exp.select(message).from_(scope.relation(relation)).group_by(*keys).having("count(*) > 1")


@operator(SqlNode)
def compile_sql(node: SqlNode, scope: Scope) -> exp.Query:
    with within("query"):
        return scope.query(node.query)
