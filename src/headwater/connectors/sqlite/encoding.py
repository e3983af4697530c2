"""From Arrow to what SQLite binds, and the values that it would alter in silence."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from headwater.connectors import statements
from headwater.connectors.sqlite.client import Client
from headwater.connectors.sqlite.types import (
    DOUBLE_DIGITS,
    NUMBER,
    is_rounded,
    keeps_text,
    logical_type,
    makes_numbers,
)
from headwater.connectors.values.screening import causes, failing
from headwater.connectors.values.text import to_text
from headwater.sql.dialects import SQLITE
from headwater.sql.tables import Column
from headwater.sql.types import Kind, LogicalType

_BOUND_AS_THEY_ARE = (Kind.BOOLEAN, Kind.INTEGER, Kind.FLOAT, Kind.BINARY)
_ROWS_AT_A_TIME = 4096


def altered(values: pa.Array, column: Column) -> Mapping[int, str]:
    declared = statements.native_name(column)
    if column.type.kind in (Kind.TEXT, Kind.JSON) and makes_numbers(declared):
        numeric = pc.match_substring_regex(values, NUMBER)
        changed = pc.and_not(numeric, pc.match_substring_regex(values, r"^(0|-?[1-9]\d{0,17})$"))
        cause = f"would become a number in a {declared} column; declare it TEXT"
        return causes(values, column.type, changed, cause)
    if (
        column.type.kind is not Kind.DECIMAL
        or keeps_text(declared)
        or (column.type.precision or 99) <= DOUBLE_DIGITS
    ):
        return {}
    text = to_text(values, column.type)
    rounded = failing(text, pc.greater(pc.binary_length(text), DOUBLE_DIGITS), is_rounded)
    cause = f"would be rounded in {declared}, which SQLite keeps as a double; declare it DECIMAL_TEXT"
    return causes(text, column.type, rounded, cause)


def insert(client: Client, relation: str, names: Sequence[str], payload: Sequence[pa.Array]) -> None:
    # OR ABORT overrides a table's own ON CONFLICT IGNORE or REPLACE, which lose rows in silence.
    sql = (
        f"INSERT OR ABORT INTO {relation} ({SQLITE.quote_all(names)}) VALUES ({', '.join('?' * len(names))})"
    )
    for start in range(0, len(payload[0]), _ROWS_AT_A_TIME):
        values = [_objects(array.slice(start, _ROWS_AT_A_TIME)) for array in payload]
        with client.errors(rows=True):
            client.connection.executemany(sql, zip(*values, strict=True))


def encode(rows: pa.RecordBatch, columns: Sequence[Column]) -> list[pa.Array]:
    return [_bindable(array, column.type) for array, column in zip(rows.columns, columns, strict=True)]


def taking_anything(column: Column) -> Column:
    declared = statements.native_name(column)
    if declared.upper() in ("NUMERIC", "DECIMAL"):
        return replace(column, type=LogicalType(Kind.DECIMAL))
    return column if logical_type(declared) else replace(column, untyped=True)


def _bindable(array: pa.Array, logical: LogicalType) -> pa.Array:
    return array if logical.kind in _BOUND_AS_THEY_ARE else to_text(array, logical)


def _objects(array: pa.Array) -> list[Any]:
    if pa.types.is_floating(array.type) and pc.is_nan(array).true_count:
        # SQLite would store NULL.
        return ["NaN" if value != value else value for value in array.to_pylist()]
    return list(array.to_pylist())
