"""The functions of several rows that Flink can run, in groups and over windows."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING

from sqlglot import exp

from headwater.engine.streams.translation.calls import Call
from headwater.engine.streams.translation.conversions import converted
from headwater.engine.streams.translation.values import (
    Value,
    call,
    cast,
    equal_by,
    from_ordered,
    ordered_by,
    refused,
)
from headwater.sql.types import BIGINT, BOOLEAN, DOUBLE, Kind, LogicalType, decimal

if TYPE_CHECKING:
    from headwater.engine.streams.translation.expressions import Expressions

AGGREGATES = frozenset("count count_if sum avg min max bool_and bool_or".split())
RANKS = frozenset({"rank", "dense_rank"})
PLACES = RANKS | {"row_number", "lag", "lead"}
_SUMMABLE_DIGITS = 28
_EXACT_SUM = decimal(38)


@dataclass(frozen=True)
class Grouping:
    columns: Mapping[str, Value]
    """Of each row, as an aggregate's argument sees them."""
    only: str | None = None
    """The condition on the rows that count."""
    over: Callable[[str, str], str] | None = None
    """In a window node: from a function's name and a call of it, to that call over its window."""


@dataclass(frozen=True)
class _Rows:
    """Those that one call takes."""

    conditions: list[str]
    is_distinct: bool
    over: Callable[[str], str]

    def applied(self, function: str, value: Value | None, gives: LogicalType) -> Value:
        argument = value.sql if value else "*"
        if self.conditions:
            # A window takes no FILTER.
            argument = f"CASE WHEN {' AND '.join(self.conditions)} THEN {value.sql if value else 1} END"
        return Value(self.over(f"{function}({'DISTINCT ' * self.is_distinct}{argument})"), gives)


def aggregate(tree: exp.Expr, within: "Expressions") -> Value:
    grouping, inner, gives = within.grouping, within.of_rows(), within.type_of(tree)
    assert grouping
    conditions = [grouping.only] if grouping.only else []
    if isinstance(tree, exp.Filter):
        conditions.append(inner.condition(tree.expression.this))
        tree = tree.this
    name, arguments = tree.name.lower(), tree.expressions
    if name not in AGGREGATES | PLACES:
        raise refused(f"the function {name}()")
    is_distinct = bool(arguments) and isinstance(arguments[0], exp.Distinct)
    if is_distinct and (grouping.over or name != "count"):
        raise refused(f"{name}(DISTINCT …)" + " in a window" * (name == "count"))
    c = Call(name, arguments[0].expressions if is_distinct else arguments, gives, inner)
    over = partial(grouping.over, name) if grouping.over else str
    if name in PLACES:
        return Value(over(_placed(c)), gives)
    c.at_most(1)
    return _aggregated(c, _Rows(conditions, is_distinct, over))


def _placed(c: Call) -> str:
    if not c.arguments:
        return f"{c.name.upper()}()"
    if (steps := c.constant(1, int, 1)) < 1:
        raise refused(f"{c.name}() by {steps} rows")
    # Beside a default that cannot be NULL, Flink takes the column to have no NULLs either.
    default = (
        [call("hw_unless", c.gives, c.value(2, c.gives), Value("FALSE", BOOLEAN))] if c.arguments[2:] else []
    )
    if default and not c.value(2).constant:
        raise refused(f"{c.name}() with a default that is no constant")
    return call(c.name.upper(), c.gives, c.value(0, c.gives), steps, *default).sql


def _aggregated(c: Call, rows: _Rows) -> Value:
    match c.name:
        case "count" if not c.arguments or isinstance(c.arguments[0], exp.Star):
            return rows.applied("COUNT", None, BIGINT)
        case "count":
            value = c.within.value(c.arguments[0])
            return rows.applied("COUNT", equal_by(value) if rows.is_distinct else value, BIGINT)
        case "count_if":
            return rows.applied("SUM", c.within.to(c.value(0, BOOLEAN), BIGINT), BIGINT)
        case "bool_and" | "bool_or":
            return rows.applied("MIN" if c.name == "bool_and" else "MAX", c.value(0, BOOLEAN), BOOLEAN)
        case "min" | "max":
            key = ordered_by(value := c.value(0))
            return from_ordered(rows.applied(c.name.upper(), key, key.type), value.type)
    total = _sum(c, rows)
    if c.name == "sum":
        return converted(total, c.gives, c.within.reference, "sql", f"the sum {{}} does not fit {c.gives}")
    count = rows.applied("COUNT", c.value(0), BIGINT)
    if total.type == DOUBLE:
        return Value(f"({total.sql} / {count.sql})", DOUBLE)
    return call("hw_mean", DOUBLE, total, count)


def _sum(c: Call, rows: _Rows) -> Value:
    """Flink's sum has the type of what is summed, and wraps around."""
    value = c.value(0)
    if value.type.kind is Kind.FLOAT:
        return rows.applied("SUM", c.value(0, DOUBLE), DOUBLE)
    if value.type.kind is Kind.INTEGER:
        return rows.applied("SUM", cast(value.sql, _EXACT_SUM), _EXACT_SUM)
    if value.type.kind is Kind.BOOLEAN:
        return rows.applied("SUM", c.value(0, BIGINT), BIGINT)
    if value.type.kind is not Kind.DECIMAL:
        raise refused(f"{c.name}() of {value.type}")
    if (value.type.precision or 0) > _SUMMABLE_DIGITS:
        value = call("hw_summable", value.type, value)
    return rows.applied("SUM", value, decimal(38, value.type.scale))
