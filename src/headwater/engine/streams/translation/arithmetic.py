"""Arithmetic, with DuckDB's types for its results and a failure for each overflow."""

from typing import TYPE_CHECKING

from sqlglot import exp

from headwater.engine.streams.translation.conversions import converted
from headwater.engine.streams.translation.values import Value, call, cast, computable, held, refused
from headwater.sql.types import BIGINT, DOUBLE, NUMBERS, TIMESTAMP, TIMESTAMPTZ, Kind, LogicalType

if TYPE_CHECKING:
    from headwater.engine.streams.translation.expressions import Expressions

_SIGNS: dict[type, str] = {
    exp.Add: "+",
    exp.Sub: "-",
    exp.Mul: "*",
    exp.Div: "/",
    exp.IntDiv: "//",
    exp.Mod: "%",
}
_OF_INTEGERS = {
    "+": "hw_add",
    "-": "hw_subtract",
    "*": "hw_multiply",
    "//": "hw_quotient",
    "%": "hw_remainder",
}
_OF_DECIMALS = {
    "+": "hw_add_decimals",
    "-": "hw_subtract_decimals",
    "*": "hw_multiply_decimals",
    "%": "hw_remainder_of_decimals",
}


def binary(tree: exp.Expr, left: Value, right: Value, within: "Expressions") -> Value:
    sign, gives = _SIGNS[type(tree)], within.type_of(tree)
    found = None
    if {left.type.kind, right.type.kind} & {Kind.DATE, Kind.TIMESTAMP, Kind.TIMESTAMPTZ}:
        is_turned = sign == "+" and left.type.kind in (Kind.INTEGER, Kind.INTERVAL)
        found = _calendar(sign, *((right, left) if is_turned else (left, right)), gives, within)
    elif all(value.constant or value.type.kind in NUMBERS for value in (left, right)):
        found = _numbers(sign, left, right, gives, within)
    if found is None:
        raise refused(f"{left.type} {sign} {right.type}")
    return found


def narrowed(value: Value, to: LogicalType, within: "Expressions") -> Value:
    """Integers are computed on as `bigint`."""
    return converted(value, to, within.reference, "sql", f"overflow: {{}} does not fit {to}")


def negated(value: Value, gives: LogicalType, within: "Expressions") -> Value:
    if gives.kind is Kind.INTEGER and not gives.unsigned:
        return narrowed(call("hw_subtract", BIGINT, 0, value), gives, within)
    if gives.kind not in (Kind.DECIMAL, Kind.FLOAT):
        raise refused(f"the negative of {value.type}")
    return Value(f"(- {computable(value).sql})", gives)


def _numbers(sign: str, left: Value, right: Value, gives: LogicalType, within: "Expressions") -> Value | None:
    if gives.kind is Kind.FLOAT and sign != "//":
        a, b = within.to(left, gives), within.to(right, gives)
        if sign == "%":
            return cast(call("hw_remainder_of_doubles", DOUBLE, a, b).sql, gives)
        return Value(f"({a.sql} {sign} {b.sql})", gives)
    if gives.kind is Kind.INTEGER:
        a, b = (v if held(v.type) == gives == BIGINT else within.to(v, BIGINT) for v in (left, right))
        return narrowed(call(_OF_INTEGERS[sign], BIGINT, a, b), gives, within)
    if gives.kind is Kind.DECIMAL and sign in _OF_DECIMALS:
        a, b = (v if v.type.kind in NUMBERS else within.to(v, gives) for v in (left, right))
        return call(_OF_DECIMALS[sign], gives, a, b, gives.precision or 0, gives.scale)
    return None


def _calendar(
    sign: str, left: Value, right: Value, gives: LogicalType, within: "Expressions"
) -> Value | None:
    if right.type.kind is Kind.INTERVAL and right.constant and gives in (TIMESTAMP, TIMESTAMPTZ):
        parts = [-part if sign == "-" else part for part in within.reference.interval(right.constant)]
        if gives == TIMESTAMP:
            return call("hw_add_interval", gives, within.to(left, gives), *parts)
        return call("hw_add_interval_in", gives, within.to(left, gives), *parts, within.reference.zone)
    if gives.kind is Kind.DATE and right.type.kind is Kind.INTEGER:
        return call(
            "hw_add_days", gives, left, call("hw_subtract", BIGINT, 0, right) if sign == "-" else right
        )
    if gives.kind is Kind.INTEGER and sign == "-":
        return call("hw_date_diff", gives, "day", within.to(right, TIMESTAMP), within.to(left, TIMESTAMP))
    return None
