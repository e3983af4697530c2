"""From the text that DuckDB would run to Flink's SQL. Whatever has no rule here is refused."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

from sqlglot import exp
from sqlglot.dialects.duckdb import DuckDB
from sqlglot.errors import SqlglotError
from sqlglot.parsers.duckdb import DuckDBParser

from headwater.engine.dataflow.views import render
from headwater.engine.streams.translation import arithmetic
from headwater.engine.streams.translation.aggregates import AGGREGATES, PLACES, Grouping, aggregate
from headwater.engine.streams.translation.calls import Call
from headwater.engine.streams.translation.conversions import converted
from headwater.engine.streams.translation.functions import FUNCTIONS
from headwater.engine.streams.translation.reference import Reference
from headwater.engine.streams.translation.values import (
    Value,
    call,
    cast,
    computable,
    equal_by,
    ordered_by,
    refused,
)
from headwater.errors import BuildError
from headwater.sql.tables import find_name
from headwater.sql.types import BOOLEAN, DATE, NUMBERS, TEXT, TIMESTAMPTZ, Kind, LogicalType

_EQUALITIES: dict[type, str] = {
    exp.EQ: "=",
    exp.NEQ: "<>",
    exp.NullSafeEQ: "IS NOT DISTINCT FROM",
    exp.NullSafeNEQ: "IS DISTINCT FROM",
}
_ORDERINGS: dict[type, str] = {exp.LT: "<", exp.LTE: "<=", exp.GT: ">", exp.GTE: ">="}
_CHECKED_CAST = re.compile(r"(checked|try)_(u?(tiny|small|big)?int(eger)?|decimal(_\d+)*)")
_CLOCKS = (exp.CurrentDate, exp.CurrentTimestamp, exp.CurrentTime, exp.Localtime, exp.Localtimestamp)


class _AsWritten(DuckDBParser):
    """Calls keep their names and the order of their arguments."""

    FUNCTIONS = {}  # noqa: RUF012
    FUNCTION_PARSERS = {n: DuckDBParser.FUNCTION_PARSERS[n] for n in ("CAST", "TRY_CAST", "EXTRACT")}  # noqa: RUF012


def _name(tree: exp.Expr) -> str:
    return tree.name.lower() if isinstance(tree, exp.Anonymous) else ""


def _takes_rows(tree: exp.Expr) -> bool:
    return isinstance(tree, exp.Filter) or _name(tree) in AGGREGATES or _name(tree) in PLACES


def _is_constant(tree: exp.Expr) -> bool:
    return not any(
        isinstance(part, (exp.Column, exp.Star, exp.Query, *_CLOCKS))
        or (_name(part) == "now")
        or (_name(part) and _name(part) not in FUNCTIONS and not _CHECKED_CAST.fullmatch(_name(part)))
        for part in tree.walk()
    )


@dataclass(frozen=True)
class Expressions:
    """Over the columns of one node, whose view DuckDB has."""

    reference: Reference
    relation: str
    columns: Mapping[str, Value]
    grouping: Grouping | None = None

    def translated(self, tree: exp.Expr, to: LogicalType | None = None) -> Value:
        """Of what `Scope.expression` gives."""
        dialect = DuckDB()
        try:
            sql = render(tree)
            (written,) = _AsWritten(dialect=dialect).parse(dialect.tokenize(sql), sql)
            assert written
            value = self.value(written)
        except SqlglotError:
            raise refused(f"the expression {sql}") from None
        except RecursionError:
            raise BuildError("the expression is nested too deeply") from None
        return self.to(value, to) if to else value

    def to(self, value: Value, logical: LogicalType) -> Value:
        return converted(value, logical, self.reference)

    def type_of(self, tree: exp.Expr) -> LogicalType:
        # With OVER, an aggregate has its type whatever stands beside it.
        asked = tree.transform(lambda p: exp.Window(this=p.copy(), over="OVER") if _takes_rows(p) else p)
        return self.reference.type_of(asked, self.relation)

    def of_rows(self) -> "Expressions":
        """For the arguments of an aggregate."""
        assert self.grouping
        return Expressions(self.reference, self.relation, self.grouping.columns)

    def alike(self, trees: Sequence[exp.Expr]) -> list[Value]:
        """Each as the type in which DuckDB compares them."""
        values = [computable(self.value(tree)) for tree in trees]
        if len({value.type for value in values}) == 1:
            return values
        kinds = {value.type.kind for value in values if not value.constant}
        if Kind.TEXT in kinds and any(value.type.kind in NUMBERS for value in values):
            raise refused("comparing text with a number", "cast one of them")
        common = self.type_of(exp.Anonymous(this="coalesce", expressions=[tree.copy() for tree in trees]))
        if common.kind is Kind.DECIMAL and common.scale < max(value.type.scale for value in values):
            raise refused("comparing decimals that no one decimal holds", "cast one of them")
        return [self.to(value, common) for value in values]

    def condition(self, tree: exp.Expr) -> str:
        return self.to(self.value(tree), BOOLEAN).sql

    def value(self, tree: exp.Expr) -> Value:
        tree = tree.unnest() if isinstance(tree, exp.Paren) else tree
        if isinstance(tree, exp.Column) and isinstance(tree.this, exp.Identifier):
            if (name := find_name(tree.name, self.columns)) is None:
                raise refused(f'"{tree.name}", which is no column of the input,')
            return self.columns[name]
        if _is_constant(tree):
            return self.reference.constant(tree)
        if _takes_rows(tree) and self.grouping:
            return aggregate(tree, self)
        if isinstance(tree, exp.Anonymous):
            return self._call(tree)
        if isinstance(tree, exp.Predicate | exp.Connector | exp.Not):
            negated = "NOT " if tree.args.get("negate") else ""
            return Value(f"({negated}{self._truth(tree)})", BOOLEAN)
        return self._operation(tree)

    def _call(self, tree: exp.Anonymous) -> Value:
        name = _name(tree)
        if _CHECKED_CAST.fullmatch(name):
            return self._cast(tree.expressions[0], tree, or_null=name.startswith("try"))
        if name not in FUNCTIONS:
            raise refused(f"the function {name}()")
        return FUNCTIONS[name](Call(name, tree.expressions, self.type_of(tree), self))

    def _cast(self, operand: exp.Expr, whole: exp.Expr, *, or_null: bool) -> Value:
        to = self.type_of(whole)
        complaint = "" if or_null else f"{{}} does not fit {to} as it is"
        return converted(self.value(operand), to, self.reference, "sql", complaint)

    def _operation(self, tree: exp.Expr) -> Value:
        match tree:
            case exp.Cast():
                return self._cast(tree.this, tree, or_null=isinstance(tree, exp.TryCast))
            case exp.Case():
                return self._case(tree)
            case exp.Add() | exp.Sub() | exp.Mul() | exp.Div() | exp.IntDiv() | exp.Mod():
                return arithmetic.binary(tree, self.value(tree.this), self.value(tree.expression), self)
            case exp.Neg():
                return arithmetic.negated(self.value(tree.this), self.type_of(tree), self)
            case exp.DPipe() if self.type_of(tree) == TEXT:
                parts = (self.to(self.value(part), TEXT) for part in (tree.this, tree.expression))
                return call("CONCAT", TEXT, *parts)
            case exp.Extract():
                arguments = [exp.Literal.string(tree.name), tree.expression]
                return FUNCTIONS["date_part"](Call("extract", arguments, self.type_of(tree), self))
            case exp.CurrentDate() if not tree.this:
                return Value("CURRENT_DATE", DATE)
            case exp.CurrentTimestamp():
                return cast("CURRENT_TIMESTAMP", TIMESTAMPTZ)
        raise refused(f"the expression {render(tree)}")

    def _case(self, tree: exp.Case) -> Value:
        gives, parts = self.type_of(tree), []

        def result(part: exp.Expr | None) -> str:
            return computable(self.to(self.value(part or exp.Null()), gives)).sql

        for branch in tree.args["ifs"]:
            test = self._compared("=", tree.this, branch.this) if tree.this else self.condition(branch.this)
            parts.append(f"WHEN {test} THEN {result(branch.args['true'])}")
        return Value(f"CASE {' '.join(parts)} ELSE {result(tree.args.get('default'))} END", gives)

    def _compared(self, sign: str, left: exp.Expr, right: exp.Expr) -> str:
        key: Callable[[Value], Value] = ordered_by if sign in _ORDERINGS.values() else equal_by
        return f" {sign} ".join(key(value).sql for value in self.alike([left, right]))

    def _truth(self, tree: exp.Expr) -> str:
        if sign := (_EQUALITIES | _ORDERINGS).get(type(tree)):
            return self._compared(sign, tree.this, tree.expression)
        match tree:
            case exp.And() | exp.Or():
                return f" {tree.key.upper()} ".join(map(self.condition, tree.flatten()))
            case exp.Not():
                return f"NOT {self.condition(tree.this)}"
            case exp.Is() if isinstance(tree.expression, exp.Null):
                return f"{self.value(tree.this).sql} IS NULL"
            case exp.Is() if isinstance(tree.expression, exp.Boolean):
                return f"{self.condition(tree.this)} IS {render(tree.expression)}"
            case exp.Between() if not tree.args.get("symmetric"):
                own, low, high = map(ordered_by, self.alike([tree.this, tree.args["low"], tree.args["high"]]))
                return f"{own.sql} BETWEEN {low.sql} AND {high.sql}"
            case exp.In() if tree.expressions:
                return self._listed(tree)
            case exp.Like() | exp.ILike():
                parts = [self.to(self.value(part), TEXT) for part in (tree.this, tree.expression)]
                if isinstance(tree, exp.ILike):
                    parts = [call("hw_lower", TEXT, part) for part in parts]
                return call("hw_like", BOOLEAN, *parts).sql
        raise refused(f"the expression {render(tree)}")

    def _listed(self, tree: exp.In) -> str:
        own, *items = map(equal_by, self.alike([tree.this, *tree.expressions]))
        return f"{own.sql} IN ({', '.join(item.sql for item in items)})"
