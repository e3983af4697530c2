"""Types and constants that users give as text, and which types may share a column or be compared."""

from collections.abc import Sequence
from itertools import combinations

import pyarrow as pa
from sqlglot import exp

from headwater.connectors.duckdb.types import respelt, scalar_type
from headwater.connectors.statements import native_name
from headwater.connectors.values.convert import convert
from headwater.connectors.values.text import to_text
from headwater.errors import BuildError
from headwater.sql.tables import Column, Native
from headwater.sql.types import BIGINT, TEXT, TIMESTAMPS, Kind, LogicalType, parse_type

_MOST_DIGITS = 38
# DuckDB widens within each of these. Between any other two kinds it rounds, or compares text with a value.
_EXACT = {Kind.INTEGER, Kind.DECIMAL}
_CALENDAR = {Kind.DATE, *TIMESTAMPS}


def held_type(text: str) -> LogicalType:
    """A logical type, by its name, that DuckDB can compute on."""
    logical = parse_type(text)
    if logical.is_wide:
        raise BuildError("give the decimal a size of up to 38 digits, such as decimal(18,2)")
    return logical


def new_column(name: str, type_name: str) -> Column:
    logical = held_type(type_name)
    return Column(name, logical, Native("duckdb", scalar_type(logical)))


def shown_type(column: Column) -> LogicalType:
    """DuckDB sums integers in 128 bits, but a sum of integers is an integer to those who read it."""
    return BIGINT if native_name(column) == "HUGEINT" else column.type


def constant(text: str | None, like: Column) -> exp.Expr:
    """A value of a column's type. Equal values give equal expressions, however they are spelt."""
    if like.untyped:
        return exp.Null() if text is None else exp.Literal.string(text)
    logical = shown_type(like)
    if text is not None:
        values, unfit = convert(pa.array([text], pa.string()), TEXT, logical)
        if unfit:
            raise BuildError(f'for column "{like.name}", {unfit[0]}')
        # An instant with no offset is in the task's time zone, which only DuckDB knows.
        if logical.kind is not Kind.TIMESTAMPTZ:
            text = respelt(to_text(values, logical), logical)[0].as_py()
    if text is not None and logical.kind is Kind.TEXT:
        return exp.Literal.string(text)
    value = exp.Null() if text is None else exp.Literal.string(text)
    return exp.Cast(this=value, to=exp.DataType.build(native_name(like), dialect="duckdb"))


def refuse_mixed(subject: str, columns: Sequence[tuple[str, Column]]) -> None:
    """Refuse columns that have no common type which holds all their values. Each comes with its place."""
    types = {shown_type(column): place for place, column in reversed(columns) if not column.untyped}
    for (other, there), (one, here) in combinations(types.items(), 2):
        if not _go_together(one, other):
            raise BuildError(f"{subject} is {one} in {here} and {other} in {there}; cast one of them")


def _go_together(one: LogicalType, other: LogicalType) -> bool:
    kinds = {one.kind, other.kind}
    if kinds <= _EXACT:
        return max(map(_whole_digits, (one, other))) + max(one.scale, other.scale) <= _MOST_DIGITS
    if kinds <= _CALENDAR:
        # An instant has no nanoseconds.
        return Kind.TIMESTAMPTZ not in kinds or max(one.precision or 0, other.precision or 0) <= 6
    return len(kinds) == 1 and one.shape == other.shape


def _whole_digits(number: LogicalType) -> int:
    if number.kind is Kind.INTEGER:
        return len(str(number.bounds[1]))
    return (number.precision or _MOST_DIGITS) - number.scale
