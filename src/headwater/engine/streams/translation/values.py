"""An expression in Flink's SQL with its type, and the forms in which Flink compares it as DuckDB does."""

from dataclasses import replace
from typing import NamedTuple

from sqlglot import exp

from headwater.errors import BuildError, FieldPath
from headwater.spec.nodes.on_flink import refusal
from headwater.sql.dialects import FLINK
from headwater.sql.flink.types import flink_type
from headwater.sql.types import BIGINT, TIMESTAMPS, Kind, LogicalType, integer

_ORDERED_AS_TEXT = (Kind.TEXT, Kind.JSON)


class Value(NamedTuple):
    sql: str
    """It needs no brackets around it."""
    type: LogicalType
    constant: exp.Expr | None = None
    """As DuckDB has it, if it reads no column."""
    is_time: bool = False
    """It is the column that the watermark goes by."""


def refused(what: str, advice: str = "", path: FieldPath = ()) -> BuildError:
    return BuildError(refusal(what) + (f"; {advice}" if advice else ""), path=path)


def is_opaque(logical: LogicalType) -> bool:
    """Flink can pass it on, as text if need be, and no more."""
    return logical.kind in (Kind.TIME, Kind.INTERVAL, Kind.NESTED) or logical.is_wide


def spelt(logical: LogicalType) -> str:
    is_text = is_opaque(logical) and not (logical.kind is Kind.TIME and (logical.precision or 0) <= 3)
    return "STRING" if is_text else flink_type(logical)


def held(logical: LogicalType) -> LogicalType:
    """The type in which DuckDB holds it."""
    if logical.kind in (Kind.TIME, *TIMESTAMPS):
        is_fine = (logical.precision or 0) > 6 and logical.kind is not Kind.TIMESTAMPTZ
        return replace(logical, precision=9 if is_fine else 6)
    if logical.kind is Kind.INTEGER:
        return integer(32 if logical.bits == 24 else logical.bits, unsigned=logical.unsigned)
    return replace(logical, length=None)


def call(name: str, gives: LogicalType, *arguments: Value | str | int) -> Value:
    """An argument that is a `str` is a text, and never SQL."""
    parts = (
        a.sql if isinstance(a, Value) else FLINK.string(a) if isinstance(a, str) else a for a in arguments
    )
    return Value(f"{name}({', '.join(map(str, parts))})", gives)


def cast(sql: str, to: LogicalType) -> Value:
    """Flink's own, which checks nothing."""
    return Value(f"CAST({sql} AS {spelt(to)})", to)


def text(characters: str) -> str:
    """Flink would pad a bare literal to the length of the longest beside it."""
    return f"CAST({FLINK.string(characters)} AS STRING)"


def computable(value: Value) -> Value:
    if is_opaque(value.type):
        raise refused(f"computing on a value of type {value.type}")
    return value


def equal_by(value: Value) -> Value:
    """What is equal on Flink just where the value is on DuckDB."""
    return call("hw_number_key", BIGINT, value) if computable(value).type.kind is Kind.FLOAT else value


def ordered_by(value: Value) -> Value:
    if value.type.kind is Kind.BINARY:
        raise refused("the order of binary values")
    return call("hw_text_key", value.type, value) if value.type.kind in _ORDERED_AS_TEXT else equal_by(value)


def from_equal(key: Value, own: LogicalType) -> Value:
    return (
        cast(f"hw_number_of_key({key.sql})", own) if own.kind is Kind.FLOAT else key._replace(is_time=False)
    )


def from_ordered(key: Value, own: LogicalType) -> Value:
    return call("hw_text_of_key", own, key) if own.kind in _ORDERED_AS_TEXT else from_equal(key, own)
