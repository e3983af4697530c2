"""From an expression to the columns that it uses, each with the way it is used."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from typing import TypeAlias

from sqlglot import exp

from headwater.lineage.model import Issue, Subtype
from headwater.lineage.relations import (
    CONSTANT,
    DIRECT_STRENGTH,
    GENERATED,
    ROW_COUNT,
    UNKNOWN,
    Relation,
    Use,
    Value,
    compose,
)
from headwater.lineage.sql.functions import aggregates, generates, takes_lambda
from headwater.lineage.sql.parsing import SqlText, issue_at
from headwater.lineage.sql.scope import Scope, UnboundError, members, whole_row

# What a node is made of: uses, and child nodes with their hop and their scope.
_Part: TypeAlias = Use | tuple[exp.Expr | None, Subtype, Scope]

_LITERALS = (exp.Literal, exp.Null, exp.Boolean, exp.Placeholder, exp.HexString, exp.RawString)
_WRAPPERS = (exp.Paren, exp.Alias, exp.Ordered, exp.Where, exp.Having, exp.Qualify, exp.IgnoreNulls)
_SYNTAX = (exp.Identifier, exp.Var, exp.DataType, exp.JSONPath)


class Expressions:
    def __init__(self, query: Callable[[exp.Expr, Scope], Relation], issues: list[Issue]) -> None:
        self._query = query
        self._issues = issues

    def value(self, node: exp.Expr, scope: Scope) -> Value:
        uses: dict[Use, None] = {}
        # A stack of our own, because a chain of a thousand ORs is a tree a thousand deep.
        stack = [(node, Subtype.IDENTITY, scope)]
        while stack:
            current, way, within = stack.pop()
            for part in self._parts(current, within):
                if isinstance(part, Use):
                    uses[part.under(way)] = None
                elif part[0]:
                    stack.append((part[0], compose(way, part[1]), part[2]))
        shown = node.this if isinstance(node, _WRAPPERS) and not isinstance(node, exp.IgnoreNulls) else node
        copied = isinstance(shown, exp.Column) and all(use.subtype is Subtype.IDENTITY for use in uses)
        return Value(tuple(uses), None if copied else SqlText(shown, scope.habits.dialect))

    def condition(self, node: exp.Expr, scope: Scope) -> Value:
        """A value that shapes rows. Its edges show it even where it is a bare column."""
        value = self.value(node, scope)
        shown = node.this if isinstance(node, _WRAPPERS) else node
        return value if value.text else Value(value.uses, SqlText(shown, scope.habits.dialect))

    def unknown(self, node: exp.Expr, message: str) -> tuple[Use, ...]:
        self._issues.append(issue_at(node, message))
        return (UNKNOWN,)

    def _parts(self, node: exp.Expr, scope: Scope) -> Iterable[_Part]:
        if isinstance(node, exp.Column):
            return self._column(node, scope)
        if isinstance(node, _LITERALS):
            return (CONSTANT,)
        if isinstance(node, _WRAPPERS):
            return ((node.this, Subtype.IDENTITY, scope),)
        if isinstance(node, _SYNTAX):
            return ()
        if isinstance(node, exp.Query | exp.Values):
            relation = self._query(node, scope)
            return [Use(relation, None), *(Use(relation, i) for i in range(len(relation.columns)))]
        match node:
            case exp.Exists() if isinstance(node.this, exp.Query):
                return (CONSTANT.under(Subtype.TRANSFORMATION), Use(self._query(node.this, scope), None))
            case exp.Case():
                return _case(node, scope)
            case exp.If() | exp.Nvl2():
                branches = _each(
                    (node.args.get("true"), node.args.get("false")), Subtype.TRANSFORMATION, scope
                )
                return [(node.this, Subtype.CONDITIONAL, scope), *branches]
            case exp.Coalesce():
                arguments = list(node.iter_expressions())
                return _each(arguments, Subtype.TRANSFORMATION, scope) + _each(
                    arguments, Subtype.CONDITIONAL, scope
                )
            case exp.Filter():
                condition = (node.expression, Subtype.CONDITIONAL, _in_aggregate(scope))
                return ((node.this, Subtype.IDENTITY, scope), condition)
            case exp.Window():
                return self._window(node, scope)
            case exp.WithinGroup():
                # A percentile is taken of the ordered values; a concatenation is only ordered by them.
                way = (
                    Subtype.SORT
                    if isinstance(node.this, exp.GroupConcat | exp.ArrayAgg)
                    else Subtype.AGGREGATION
                )
                keys = _each(node.expression.expressions, way, _in_aggregate(scope))
                return [(node.this, Subtype.IDENTITY, scope), *keys]
            case exp.Order():
                return [(node.this, Subtype.IDENTITY, scope), *_each(node.expressions, Subtype.SORT, scope)]
            case exp.Dot():
                return self._dot(node, scope)
            case exp.Lambda():
                return self._lambda(node, scope)
            case exp.Comprehension():
                inner = _with_variables(scope, (node.expression, node.args.get("position")))
                body = _each((node.this, node.args.get("condition")), Subtype.TRANSFORMATION, inner)
                return [(node.args.get("iterator"), Subtype.TRANSFORMATION, scope), *body]
            case exp.Kwarg():
                return ((node.expression, Subtype.IDENTITY, scope),)
            case exp.Star():
                return whole_row(scope.frame.columns)
            case exp.PositionalColumn() | exp.Columns():
                return self.unknown(node, "columns chosen by position or by pattern are not followed")
            case exp.Parameter() if isinstance(node.this, exp.Var):
                return self.unknown(
                    node.parent or node, f"the source of the variable @{node.name} is unknown"
                )
            case exp.Anonymous() if node.name.upper() == "VALUES" and len(node.expressions) == 1:
                # MySQL's way to name the row that an upsert proposes.
                name = exp.to_identifier(node.expressions[0].name)
                return self._column(exp.Column(this=name, table=exp.to_identifier("excluded")), scope)
            case exp.Count() if _counts_rows(node):
                return (ROW_COUNT,)
        children = node.iter_expressions()
        if generates(node):
            return [GENERATED, *_each(children, Subtype.TRANSFORMATION, scope)]
        if aggregates(node):
            bare = () if isinstance(node.parent, exp.WithinGroup) else (ROW_COUNT,)
            return _each(children, Subtype.AGGREGATION, _in_aggregate(scope)) or bare
        return _each(children, Subtype.TRANSFORMATION, scope) or (CONSTANT,)

    def _column(self, node: exp.Column, scope: Scope, fields: tuple[str, ...] = ()) -> tuple[Use, ...]:
        parts = scope.habits.parts(node)
        try:
            if not isinstance(node.this, exp.Star):
                if len(parts) == 1 and parts[0].upper() == "DEFAULT" and not node.this.quoted:
                    return (CONSTANT,)
                return members(scope.resolve(parts), fields)
            source = scope.source(parts[:-1])
            return whole_row(source.columns) if source else scope.resolve(parts[:-1])
        except UnboundError as error:
            return self.unknown(node, str(error))

    def _dot(self, node: exp.Dot, scope: Scope) -> Iterable[_Part]:
        base: exp.Expr = node
        call = None if isinstance(node.expression, exp.Identifier) else node.expression
        if call:
            base = node.this
        fields: tuple[str, ...] = ()
        while isinstance(base, exp.Dot) and isinstance(base.expression, exp.Identifier):
            fields = (scope.habits.spell(base.expression), *fields)
            base = base.this.unnest() if isinstance(base.this, exp.Paren) else base.this
        if isinstance(base, exp.Column):
            uses = self._column(base, scope, fields)
        elif isinstance(base, exp.Identifier):
            uses = _receiver((scope.habits.spell(base), *fields), scope)
        else:
            return _each((base, call), Subtype.TRANSFORMATION, scope)
        if call is None:
            return uses
        way = Subtype.AGGREGATION if aggregates(call) else Subtype.TRANSFORMATION
        arguments = (
            _each(call.iter_expressions(), way, scope) if uses else _each([call], Subtype.IDENTITY, scope)
        )
        return [*(use.under(way) for use in uses), *arguments]

    def _lambda(self, node: exp.Lambda, scope: Scope) -> Iterator[_Part]:
        yield node.this, Subtype.TRANSFORMATION, _with_variables(scope, node.expressions)
        # As a function's argument, the JSON operator in `payload -> 'key'` is parsed as a lambda.
        if len(node.expressions) == 1 and not takes_lambda(node.parent):
            parameter = node.expressions[0]
            if not any(name == parameter for name in node.this.find_all(exp.Identifier)):
                for use in _receiver((scope.habits.spell(parameter),), scope):
                    yield use.under(Subtype.TRANSFORMATION)

    def _window(self, node: exp.Window, scope: Scope) -> Iterator[_Part]:
        yield node.this, Subtype.IDENTITY, scope
        window: exp.Window | None = node
        seen: set[str] = set()
        while window:
            order = window.args.get("order")
            keys = [*(window.args.get("partition_by") or ()), *(order.expressions if order else ())]
            yield from _each([*keys, window.args.get("spec")], Subtype.WINDOW, scope)
            base = window.args.get("alias")
            if not base or (key := scope.habits.key(scope.habits.spell(base))) in seen:
                return
            seen.add(key)
            if not (window := scope.windows.get(key)):
                self._issues.append(issue_at(base, f'no window "{base.name}"'))


def _each(nodes: Iterable[exp.Expr | None], way: Subtype, scope: Scope) -> list[_Part]:
    return [(node, way, scope) for node in nodes if node]


def _case(node: exp.Case, scope: Scope) -> list[_Part]:
    branches = node.args["ifs"]
    tests = [node.this, *(branch.this for branch in branches)]
    results = [node.args.get("default"), *(branch.args.get("true") for branch in branches)]
    return _each(tests, Subtype.CONDITIONAL, scope) + _each(results, Subtype.TRANSFORMATION, scope)


def _counts_rows(node: exp.Count) -> bool:
    return node.this is None or isinstance(node.this, exp.Star | exp.Literal)


def _in_aggregate(scope: Scope) -> Scope:
    return replace(scope, preferred={}) if scope.preferred else scope


def _with_variables(scope: Scope, names: Iterable[exp.Expr | None]) -> Scope:
    keys = {scope.habits.key(scope.habits.spell(name)) for name in names if name}
    return replace(scope, variables=scope.variables | keys)


def _receiver(parts: tuple[str, ...], scope: Scope) -> tuple[Use, ...]:
    """What the `a` of `a.f()` reads: nothing if it is a schema or a lambda's parameter."""
    try:
        return scope.resolve(parts) if scope.habits.dotted_fields else ()
    except UnboundError:
        return ()


def gives_value(value: Value) -> bool:
    """Whether any column, and not only constants, goes into a value."""
    return any(use.subtype in DIRECT_STRENGTH and use.relation is not CONSTANT.relation for use in value.uses)
