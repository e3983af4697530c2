"""The built-in operators. Each is a function from relations to a query: no I/O, and no lineage."""

from collections.abc import Mapping

from sqlglot import exp

from headwater.connectors.duckdb.types import scalar_type
from headwater.engine.dataflow.scope import Scope, operator
from headwater.errors import BuildError, within
from headwater.spec.nodes import Aggregate, Compute, Filter, Join, ParseJson, Select
from headwater.sql.tables import find_name
from headwater.sql.types import Kind, parse_type


def _extended(scope: Scope, relation: str, added: Mapping[str, exp.Expr]) -> exp.Select:
    """All columns of the relation and some more; one that has a name already takes that column's place."""
    columns: dict[str, exp.Expr] = {name: scope.column(relation, name) for name in scope.names(relation)}
    for name, value in added.items():
        columns[find_name(name, scope.names(relation)) or name] = exp.alias_(value, name, quoted=True)
    return exp.select(*columns.values()).from_(scope.relation(relation))


def _expressions(columns: Mapping[str, str], scope: Scope) -> dict[str, exp.Expr]:
    parsed = {}
    for name, sql in columns.items():
        with within("columns", name):
            parsed[name] = scope.expression(sql)
    return parsed


@operator(Filter)
def compile_filter(node: Filter, scope: Scope) -> exp.Query:
    with within("where"):
        return exp.select("*").from_(scope.relation(node.input)).where(scope.expression(node.where))


@operator(Compute)
def compile_compute(node: Compute, scope: Scope) -> exp.Query:
    return _extended(scope, node.input, _expressions(node.columns, scope))


@operator(Select)
def compile_select(node: Select, scope: Scope) -> exp.Query:
    with within("columns"):
        return exp.select(*(scope.column(node.input, name) for name in node.columns)).from_(
            scope.relation(node.input)
        )


@operator(Aggregate)
def compile_aggregate(node: Aggregate, scope: Scope) -> exp.Query:
    with within("by"):
        keys = [scope.key(node.input, name) for name in node.by]
    values = [
        exp.alias_(value, name, quoted=True) for name, value in _expressions(node.columns, scope).items()
    ]
    query = exp.select(*keys, *values).from_(scope.relation(node.input))
    return query.group_by(*keys) if keys else query


@operator(Join)
def compile_join(node: Join, scope: Scope) -> exp.Query:
    left, right = node.inputs
    if left == right:
        raise BuildError("a node cannot be joined to itself", path=("inputs",))
    with within("keys"):
        keys = [scope.key(left, name).this for name in node.keys]
        for name in node.keys:
            one, other = scope.find(left, name).type, scope.find(right, name).type
            if one.kind is not other.kind and {one.kind, other.kind} & {Kind.TEXT, Kind.FLOAT}:
                # DuckDB would round one side, and match '4.6' with 5.
                raise BuildError(f'key "{name}" is {one} in {left} and {other} in {right}; cast one of them')
    return (
        exp.select("*")
        .from_(scope.relation(left))
        .join(scope.relation(right), using=keys, join_type=node.how)
    )


@operator(ParseJson)
def compile_parse_json(node: ParseJson, scope: Scope) -> exp.Query:
    added: dict[str, exp.Expr] = {}
    for name, field in node.fields.items():
        with within("column"):
            document: exp.Expr = scope.column(node.input, node.column)
        with within("fields", name):
            logical = parse_type(field.type)
            if logical.is_wide:
                raise BuildError("give the decimal a size of up to 38 digits, such as decimal(18,2)")
            if not field.path.startswith("$"):
                raise BuildError(f"a path starts with $, as in $.{field.path}")
        if logical.kind is Kind.JSON:
            added[name] = exp.Anonymous(
                this="json_extract", expressions=[document, exp.Literal.string(field.path)]
            )
        else:
            added[name] = scope.casts.json_field(document, field.path, scalar_type(logical))
    return _extended(scope, node.input, added)
