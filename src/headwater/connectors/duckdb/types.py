"""DuckDB's types, to and from logical types, and the SQL that moves values across."""

import re
from dataclasses import replace

import pyarrow as pa
import pyarrow.compute as pc

from headwater.connectors.duckdb.client import Client
from headwater.connectors.values.arrays import is_text
from headwater.sql import types
from headwater.sql.tables import Column
from headwater.sql.types import Kind, LogicalType

_INTEGER_BITS = {"TINYINT": 8, "SMALLINT": 16, "INTEGER": 32, "BIGINT": 64}
# The types that Arrow carries whole.
_THROUGH_ARROW = {
    **{name: types.integer(bits) for name, bits in _INTEGER_BITS.items()},
    **{f"U{name}": types.integer(bits, unsigned=True) for name, bits in _INTEGER_BITS.items()},
    "BOOLEAN": types.BOOLEAN,
    "FLOAT": types.REAL,
    "DOUBLE": types.DOUBLE,
    "VARCHAR": types.TEXT,
    "BLOB": types.BINARY,
    "DATE": types.DATE,
    "TIME": types.TIME,
    "TIME_NS": replace(types.TIME, precision=9),
    "TIMESTAMP": types.TIMESTAMP,
    "TIMESTAMP_S": replace(types.TIMESTAMP, precision=0),
    "TIMESTAMP_MS": replace(types.TIMESTAMP, precision=3),
    "TIMESTAMP_NS": replace(types.TIMESTAMP, precision=9),
    "TIMESTAMP WITH TIME ZONE": types.TIMESTAMPTZ,
}
# These, and any type that is not listed, are read as their text.
_THROUGH_TEXT = {
    "HUGEINT": types.decimal(39),
    "UHUGEINT": types.decimal(39),
    "BIGNUM": types.decimal(),
    "INTERVAL": types.INTERVAL,
    "UUID": types.UUID,
    "JSON": types.JSON,
}
_NATIVE = {logical: name for name, logical in (_THROUGH_ARROW | _THROUGH_TEXT).items() if not logical.is_wide}
_DECIMAL = re.compile(r"DECIMAL\((\d+),\s*(\d+)\)")


def _is_nested(native: str) -> bool:
    return native.endswith("]") or native.startswith(("STRUCT(", "MAP("))


def logical_type(client: Client, native: str) -> LogicalType:
    if _is_nested(native):
        with client.errors():
            empty = client.connection.sql(f"SELECT CAST(NULL AS {native})").to_arrow_table()
        return LogicalType(Kind.NESTED, shape=empty.schema.field(0).type)
    if size := _DECIMAL.fullmatch(native):
        return types.decimal(int(size[1]), int(size[2]))
    return _THROUGH_ARROW.get(native) or _THROUGH_TEXT.get(native, types.TEXT)


def native_type(client: Client, column: Column) -> tuple[str, LogicalType]:
    logical = column.type
    if column.native and column.native.system == "duckdb":
        name = column.native.name
    elif logical.kind is Kind.NESTED:
        with client.errors():
            name = str(
                client.connection.from_arrow(pa.schema([("value", logical.shape)]).empty_table()).types[0]
            )
    else:
        name = scalar_type(logical)
    return name, logical_type(client, name)


def scalar_type(logical: LogicalType) -> str:
    if logical.kind is Kind.DECIMAL:
        return "VARCHAR" if logical.is_wide else f"DECIMAL({logical.precision},{logical.scale})"
    if logical.kind is Kind.INTEGER:
        return _NATIVE[types.integer(32 if logical.bits == 24 else logical.bits, unsigned=logical.unsigned)]
    if logical.kind in (Kind.TIME, *types.TIMESTAMPS):
        fine = replace(logical, precision=9 if (logical.precision or 0) > 6 else 6)
        return _NATIVE.get(fine) or _NATIVE[replace(logical, precision=6)]
    return _NATIVE[replace(logical, length=None)]


def outgoing(expression: str, native: str) -> str:
    """SQL for a value in a form that Arrow carries whole."""
    whole = native in _THROUGH_ARROW or _is_nested(native) or _DECIMAL.fullmatch(native)
    return expression if whole else f"CAST({expression} AS VARCHAR)"


def incoming(expression: str, array: pa.Array, native: str, cast: str = "CAST") -> str:
    """SQL that makes a value of `array` a value of the native type."""
    if _is_nested(native) and is_text(array):
        expression = f"{cast}({expression} AS JSON)"
    return f"{cast}({expression} AS {native})"


def first_unfit(client: Client, array: pa.Array, native: str) -> str | None:
    """A text of the array that the native type cannot take. A failed cast would end the transaction."""
    if not is_text(array) or native == "VARCHAR":
        return None
    client.show("_headwater_values", pa.table({"value": array}))
    unfit = f"value IS NOT NULL AND {incoming('value', array, native, 'TRY_CAST')} IS NULL"
    return next(
        (text for (text,) in client.query(f"SELECT value FROM _headwater_values WHERE {unfit} LIMIT 1")), None
    )


def respelt(array: pa.Array, logical: LogicalType) -> pa.Array:
    """Canonical text as DuckDB spells it."""
    if is_text(array) and logical.kind is Kind.INTERVAL:
        return pc.replace_substring(array, " +", " ")
    if is_text(array) and logical.kind in (Kind.DATE, *types.TIMESTAMPS):
        return pc.replace_substring_regex(array, r"^(\S+)(.*) BC$", r"\1 (BC)\2")
    return array
