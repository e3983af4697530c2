"""The shapes of query that several operators share, and how they keep the order of rows.

DuckDB keeps the order through projections, simple filters, limits and UNION ALL. Before anything else,
the rows of an ordered input are numbered, and afterwards they are sorted by that number.
"""

from collections.abc import Iterable, Mapping, Sequence

from sqlglot import exp

from headwater.engine.dataflow.scope import Scope
from headwater.engine.dataflow.staging import refuse_alike
from headwater.errors import BuildError, within
from headwater.spec.nodes.rows import SortKey
from headwater.sql.tables import find_name

_POSITION = "_headwater_position"


def named(value: exp.Expr, name: str) -> exp.Expr:
    if not name:
        raise BuildError("a column needs a name")
    return exp.Alias(this=value, alias=exp.to_identifier(name, quoted=True))


def subquery(query: exp.Query, alias: str) -> exp.Subquery:
    return exp.Subquery(this=query, alias=exp.TableAlias(this=exp.to_identifier(alias, quoted=True)))


def position(table: str | None = None) -> exp.Column:
    """A row's number in a `numbered` relation."""
    return exp.column(_POSITION, table, quoted=True)


def numbered(scope: Scope, relation: str, alias: str | None = None) -> exp.Subquery:
    number = named(exp.Window(this=exp.RowNumber(), over="OVER"), _POSITION)
    return subquery(exp.select("*", number).from_(scope.relation(relation)), alias or relation)


def ascending(value: exp.Expr) -> exp.Ordered:
    return exp.Ordered(this=value, nulls_first=False)


def sort_keys(scope: Scope, relation: str, keys: Sequence[SortKey]) -> list[exp.Ordered]:
    found = []
    for index, key in enumerate(keys):
        with within("order", index):
            column = scope.key(relation, key.column)
        found.append(exp.Ordered(this=column, desc=key.descending or None, nulls_first=key.nulls == "first"))
    return found


def group_keys(scope: Scope, relation: str, names: Sequence[str]) -> list[exp.Column]:
    with within("by"):
        return [scope.key(relation, name) for name in names]


def all_columns(scope: Scope, relation: str, table: str | None = None) -> list[exp.Column]:
    return [exp.column(name, table, quoted=True) for name in scope.names(relation)]


def uses_position(values: Iterable[exp.Expr]) -> bool:
    return any(column.name == _POSITION for value in values for column in value.find_all(exp.Column))


def may_shuffle(values: Iterable[exp.Expr]) -> bool:
    """A window sorts, and DuckDB makes a join of a subquery or of a long list after IN."""
    return any(value.find(exp.Window, exp.Query, exp.In) for value in values)


def with_added(scope: Scope, relation: str, added: Mapping[str, exp.Expr]) -> list[exp.Expr]:
    """All columns of the relation and some more; one that has a name already takes that column's place."""
    refuse_alike(list(added))
    columns: dict[str, exp.Expr] = {column.name: column for column in all_columns(scope, relation)}
    for name, value in added.items():
        columns[find_name(name, scope.names(relation)) or name] = named(value, name)
    return list(columns.values())


def extended(scope: Scope, relation: str, added: Mapping[str, exp.Expr]) -> exp.Select:
    """The relation's rows, in its order, with the columns of `with_added`."""
    query = exp.select(*with_added(scope, relation, added))
    if uses_position(added.values()) or (scope.is_ordered(relation) and may_shuffle(added.values())):
        return query.from_(numbered(scope, relation)).order_by(ascending(position()))
    return query.from_(scope.relation(relation))


def grouped(
    scope: Scope, relation: str, keys: Sequence[exp.Column], values: Sequence[exp.Expr]
) -> exp.Select:
    """A row for each group. Those of an ordered relation come in the order of their first rows."""
    ordered = scope.is_ordered(relation)
    source = numbered(scope, relation) if ordered or uses_position(values) else scope.relation(relation)
    query = exp.select(*keys, *values).from_(source)
    if not keys:
        return query
    query = query.group_by(*(key.copy() for key in keys))
    return query.order_by(ascending(exp.Min(this=position()))) if ordered else query


def expressions(columns: Mapping[str, str], scope: Scope) -> dict[str, exp.Expr]:
    parsed = {}
    for name, sql in columns.items():
        with within("columns", name):
            parsed[name] = scope.expression(sql)
    return parsed
