"""From an expression to the columns that it uses, each with the way it is used."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from typing import TypeAlias

from sqlglot import exp

from headwater.lineage.model import Subtype
from headwater.lineage.relations import (
    AGGREGATION,
    CONSTANT,
    DIRECT_STRENGTH,
    GENERATED,
    IDENTITY,
    ROW_COUNT,
    TRANSFORMATION,
    Output,
    Relation,
    Use,
    Value,
    compose,
    struct,
)
from headwater.lineage.sql import functions
from headwater.lineage.sql.context import Context
from headwater.lineage.sql.functions import aggregates, name_of
from headwater.lineage.sql.references import References, with_columns
from headwater.lineage.sql.scope import Scope

# What a node is made of: uses, and child nodes with their hop and their scope.
_Part: TypeAlias = Use | tuple[exp.Expr, Subtype, Scope]

CONDITIONAL = Subtype.CONDITIONAL
_OPERATORS = frozenset(
    {exp.Add, exp.And, exp.Between, exp.Div, exp.EQ, exp.GT, exp.GTE, exp.In, exp.Is, exp.LT, exp.LTE}
    | {exp.Like, exp.Mul, exp.NEQ, exp.Not, exp.Or, exp.Sub, exp.Cast}
)
_LITERALS = (exp.Literal, exp.Null, exp.Boolean, exp.HexString, exp.RawString)
_WRAPPERS = (exp.Paren, exp.Alias, exp.Ordered, exp.Where, exp.Having, exp.Qualify, exp.PreWhere)
# They leave the value as it is: Teradata's headings and formats, the sides of a hierarchy, and so on.
_TRANSPARENT = (
    exp.IgnoreNulls,
    exp.RespectNulls,
    exp.TeradataTitle,
    exp.FormatPhrase,
    exp.Prior,
    exp.ConnectByRoot,
    exp.MatchRecognizeMeasure,
)
_SYNTAX = (exp.Identifier, exp.Var, exp.DataType, exp.JSONPath)


class Expressions:
    def __init__(self, context: Context, query: Callable[[exp.Expr, Scope], Relation]) -> None:
        self._context = context
        self._query = query
        self._references = References(context, self.value)

    def value(self, node: exp.Expr, scope: Scope) -> Value:
        shown = node.this if isinstance(node, _WRAPPERS) else node
        uses = self._uses(shown, scope)
        copied = type(shown) is exp.Column and all(use.subtype is IDENTITY for use in uses)
        if copied and uses != (CONSTANT,):
            return Value(uses, self._context.placed(None, shown))
        return Value(uses, self._context.text(shown))

    def key(self, node: exp.Expr, scope: Scope) -> Value:
        """A value that shapes rows. Its edges show it even where it is a bare column."""
        shown = node.this if isinstance(node, _WRAPPERS) else node
        return Value(self._uses(shown, scope), self._context.text(shown))

    def conditions(self, node: exp.Expr, scope: Scope) -> tuple[Value, ...]:
        """Each of the conditions that AND joins, so that an edge shows only the one that it is in."""
        found, pending = [], [node]
        while pending:
            part = pending.pop()
            if isinstance(part, exp.And):
                pending += (part.expression, part.this)
            elif isinstance(part, _WRAPPERS):
                pending.append(part.this)
            else:
                found.append(self.key(part, scope))
        return tuple(found)

    def _uses(self, node: exp.Expr, scope: Scope) -> tuple[Use, ...]:
        uses: dict[Use, None] = {}
        # A stack of our own, because a chain of a thousand ORs is a tree a thousand deep.
        stack = [(node, IDENTITY, scope)]
        while stack:
            current, way, within = stack.pop()
            kind = type(current)
            if kind is exp.Column:
                for use in self._references.column(current, within):
                    uses[use.under(way)] = None
            elif kind is exp.Literal:
                uses[CONSTANT.under(way)] = None
            elif kind in _OPERATORS:
                if (
                    kind is exp.EQ
                    and within.outer
                    and (sides := self._references.correlation(current, within))
                ):
                    uses.update((use.under(compose(way, TRANSFORMATION)), None) for use in sides)
                    continue
                way = compose(way, TRANSFORMATION)
                stack += [(child, way, within) for child in current.iter_expressions(reverse=True)]
            else:
                for part in self._parts(current, within):
                    if isinstance(part, Use):
                        uses[part.under(way)] = None
                    else:
                        stack.append((part[0], compose(way, part[1]), part[2]))
        return tuple(uses)

    def _parts(self, node: exp.Expr, scope: Scope) -> Iterable[_Part]:
        if isinstance(node, exp.Anonymous):
            return self._call(node, scope)
        if isinstance(node, _WRAPPERS + _TRANSPARENT):
            return _each((node.this,), IDENTITY, scope)
        if isinstance(node, _LITERALS):
            return (CONSTANT,)
        if isinstance(node, _SYNTAX):
            return ()
        if isinstance(node, exp.Query | exp.Values):
            relation = self._query(node, scope)
            way = IDENTITY if len(relation.columns) == 1 else TRANSFORMATION
            return [Use(relation, None), *(Use(relation, i, way) for i in range(len(relation.columns)))]
        match node:
            case exp.Exists() if isinstance(node.this, exp.Query):
                return (CONSTANT.under(TRANSFORMATION), Use(self._query(node.this, scope), None))
            case exp.Case():
                branches = node.args["ifs"]
                results = [node.args.get("default"), *(branch.args.get("true") for branch in branches)]
                return _choice([node.this, *(branch.this for branch in branches)], results, scope)
            case exp.If():
                return _choice([node.this], [node.args.get("true"), node.args.get("false")], scope)
            case exp.DecodeCase():
                return _decode(node.expressions, scope)
            case exp.Coalesce():
                return self._coalesce(list(node.iter_expressions()), scope)
            case exp.Filter():
                return [(node.this, IDENTITY, scope), (node.expression, CONDITIONAL, _in_aggregate(scope))]
            case exp.Window():
                return self._window(node, scope)
            case exp.WithinGroup():
                # A percentile is taken of the ordered values; a concatenation is only ordered by them.
                lists = (
                    isinstance(node.this, exp.GroupConcat) or name_of(node.this) in functions.ORDERED_LISTS
                )
                keys = _each(
                    node.expression.expressions, Subtype.SORT if lists else AGGREGATION, _in_aggregate(scope)
                )
                return [(node.this, IDENTITY, scope), *keys]
            case exp.Order():
                return _each((node.this,), IDENTITY, scope) + _each(node.expressions, Subtype.SORT, scope)
            case exp.Bracket() if picked := self._picked_row(node.this, scope):
                return picked
            case exp.Bracket() if node.this.name.lower() == "map" and len(node.expressions) > 1:
                return _each(node.expressions, TRANSFORMATION, scope)
            case exp.Dot():
                return self._dot(node, scope)
            case exp.Lambda():
                return self._lambda(node, scope)
            case exp.Comprehension():
                inner = _with_parameters(scope, (node.expression, node.args.get("position")))
                body = _each((node.this, node.args.get("condition")), TRANSFORMATION, inner)
                return _each((node.args.get("iterator"),), TRANSFORMATION, scope) + body
            case exp.Struct() if node.expressions:
                return self._struct(node, scope)
            case exp.PropertyEQ() if isinstance(node.this, exp.Parameter):
                return self._references.assign(node.this, self.value(node.expression, scope))
            case exp.Kwarg() | exp.PropertyEQ():
                return _each((node.expression,), IDENTITY, scope)
            case exp.NextValueFor():
                return (GENERATED,)
            case exp.Mod() if node.expression.name.upper() in ("FOUND", "ISOPEN", "NOTFOUND", "ROWCOUNT"):
                # The attributes of Oracle's cursors, as in SQL%ROWCOUNT.
                return (GENERATED,)
            case exp.Count() if node.this is None or _is_any_row(node.this):
                return (ROW_COUNT,)
        if (uses := self._references.special(node, scope)) is not None:
            return uses
        return _applied(node, list(node.iter_expressions()), scope)

    def _call(self, node: exp.Anonymous, scope: Scope) -> Iterable[_Part]:
        name, arguments = name_of(node), node.expressions
        count = len(arguments)
        if name in ("count", "count_big") and (not count or _is_any_row(arguments[0])):
            return (ROW_COUNT,)
        if name in functions.COALESCING or (name == "isnull" and count == 2):
            return self._coalesce(arguments, scope)
        if name in functions.BRANCHING:
            return _choice(arguments[:1], arguments[1:], scope)
        if name == "decode" and count > 2:
            return _decode(arguments, scope)
        if name == "multiif":
            return _choice(arguments[:-1:2], [*arguments[1::2], *arguments[-1:]], scope)
        if name == "named_struct" and count % 2 == 0 and count and all(a.is_string for a in arguments[::2]):
            pairs = zip(arguments[::2], arguments[1::2], strict=True)
            return (struct([Output(key.name, self.value(value, scope)) for key, value in pairs]),)
        if name == "values" and count == 1:
            # MySQL's way to name the row that an upsert proposes.
            return self._references.named(("excluded", arguments[0].name), node, scope)
        if name == "any_value" and (picked := self._picked_row(node, scope)):
            return picked
        if (
            name in functions.TAKING_ROWS
            and count == 1
            and (row := self._references.row(arguments[0], scope))
        ):
            return [use.under(AGGREGATION if aggregates(node) else TRANSFORMATION) for use in row]
        if count == 1 and (element := self._context.variables.read(name)):
            return element
        values = functions.without_unit(name, arguments, last_first=self._context.habits.unit_last)
        body = (use.under(TRANSFORMATION) for use in self._context.functions.get(name, ()))
        return [*_applied(node, values, scope), *body]

    def _picked_row(self, call: exp.Expr, scope: Scope) -> list[_Part]:
        """`array_agg(t ORDER BY a)[0]` and `any_value(t)` copy one row of a group, field by field."""
        if name_of(call) not in ("any_value", "array_agg") or len(call.expressions) != 1:
            return []
        row, keys = call.expressions[0], []
        while isinstance(row, exp.Limit | exp.Order | exp.IgnoreNulls):
            keys += row.expressions if isinstance(row, exp.Order) else []
            row = row.this
        uses = (
            self._struct(row, scope) if isinstance(row, exp.Struct) else self._references.record(row, scope)
        )
        return [*uses, *_each(keys, Subtype.SORT, _in_aggregate(scope))] if uses else []

    def _coalesce(self, arguments: Sequence[exp.Expr], scope: Scope) -> list[Use]:
        uses = [use for argument in arguments for use in self._uses(argument, scope)]
        return [use.under(way) for way in (TRANSFORMATION, CONDITIONAL) for use in uses]

    def _struct(self, node: exp.Struct, scope: Scope) -> tuple[Use]:
        fields = []
        for i, item in enumerate(node.expressions):
            value = item.expression if isinstance(item, exp.PropertyEQ) else item
            name = item.name if isinstance(item, exp.PropertyEQ) else item.alias_or_name
            named = isinstance(item, exp.PropertyEQ | exp.Alias | exp.Column)
            fields.append(Output(name if named else f"col{i + 1}", self.value(value, scope)))
        if any(field.name == "*" for field in fields):
            return (struct([Output("", field.value) for field in fields]).under(TRANSFORMATION),)
        return (struct(fields),)

    def _dot(self, node: exp.Dot, scope: Scope) -> Iterable[_Part]:
        """Fields of a value, or a call that is qualified by a schema or made on a value."""
        spell = self._context.habits.spell
        base: exp.Expr = node
        call = None if isinstance(node.expression, exp.Identifier) else node.expression
        if call:
            base = node.this
        fields: tuple[str, ...] = ()
        while isinstance(base, exp.Dot) and isinstance(base.expression, exp.Identifier):
            fields = (spell(base.expression), *fields)
            base = base.this.unnest() if isinstance(base.this, exp.Paren) else base.this
        if call is None or isinstance(call, exp.Star):
            return self._references.fields(base, fields, scope)
        if isinstance(base, exp.Column | exp.Identifier):
            name = self._context.habits.parts(base) if isinstance(base, exp.Column) else (spell(base),)
            uses = self._references.receiver((*name, *fields), call, scope)
        else:
            uses = self._uses(with_columns(base), scope)
        if not uses:
            return _each((call,), IDENTITY, scope)
        way = AGGREGATION if aggregates(call) else TRANSFORMATION
        return [*(use.under(way) for use in uses), *_each(call.iter_expressions(), way, scope)]

    def _lambda(self, node: exp.Lambda, scope: Scope) -> Iterator[_Part]:
        yield node.this, TRANSFORMATION, _with_parameters(scope, node.expressions)
        # As a function's argument, the JSON operator in `payload -> 'key'` is parsed as a lambda.
        if len(node.expressions) == 1 and not functions.takes_lambda(node.parent):
            parameter, first = node.expressions[0], node.this
            while isinstance(first, exp.Binary | exp.Cast):
                first = first.this
            if isinstance(first, exp.Literal) and parameter not in node.this.find_all(exp.Identifier):
                name = (self._context.habits.spell(parameter),)
                yield from (
                    use.under(TRANSFORMATION) for use in self._references.named(name, parameter, scope)
                )

    def _window(self, node: exp.Window, scope: Scope) -> Iterator[_Part]:
        habits = self._context.habits
        yield node.this, IDENTITY, scope
        window: exp.Window | None = node
        seen: set[str] = set()
        while window:
            order = window.args.get("order")
            keys = [*(window.args.get("partition_by") or ()), *(order.expressions if order else ())]
            yield from _each([*keys, window.args.get("spec")], Subtype.WINDOW, scope)
            base = window.args.get("alias")
            if (
                not base
                or window.args.get("over") == "KEEP"
                or (key := habits.key(habits.spell(base))) in seen
            ):
                return
            seen.add(key)
            if not (window := scope.windows.get(key)):
                self._context.unknown(base, f'no window "{base.name}"')


def _applied(node: exp.Expr, arguments: Sequence[exp.Expr], scope: Scope) -> Sequence[_Part]:
    """Any function or operator that has no rule of its own."""
    if functions.generates(node):
        return [GENERATED, *_each(arguments, TRANSFORMATION, scope)]
    if aggregates(node):
        bare = () if isinstance(node.parent, exp.WithinGroup) else (ROW_COUNT,)
        return _each(arguments, AGGREGATION, _in_aggregate(scope)) or bare
    return _each(arguments, TRANSFORMATION, scope) or (CONSTANT,)


def _is_any_row(argument: exp.Expr) -> bool:
    return isinstance(argument, exp.Star | exp.Literal) or (
        isinstance(argument, exp.Column) and argument.is_star
    )


def _each(nodes: Iterable[exp.Expr | None], way: Subtype, scope: Scope) -> list[_Part]:
    parts: list[_Part] = [(node, way, scope) for node in nodes if isinstance(node, exp.Expr)]
    return parts[::-1]


def _choice(
    tests: Iterable[exp.Expr | None], results: Iterable[exp.Expr | None], scope: Scope
) -> list[_Part]:
    return _each(tests, CONDITIONAL, scope) + _each(results, TRANSFORMATION, scope)


def _decode(arguments: Sequence[exp.Expr], scope: Scope) -> list[_Part]:
    default = arguments[-1:] if len(arguments) % 2 == 0 else []
    return _choice([arguments[0], *arguments[1:-1:2]], [*arguments[2::2], *default], scope)


def _in_aggregate(scope: Scope) -> Scope:
    return replace(scope, preferred={}, after_select=False) if scope.after_select else scope


def _with_parameters(scope: Scope, names: Iterable[exp.Expr | None]) -> Scope:
    habits = scope.context.habits
    return replace(scope, parameters=scope.parameters | {habits.key(habits.spell(n)) for n in names if n})


def gives_value(value: Value) -> bool:
    """Whether any column, and not only constants, goes into a value."""
    return any(use.subtype in DIRECT_STRENGTH and use.relation is not CONSTANT.relation for use in value.uses)
