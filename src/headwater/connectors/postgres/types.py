"""PostgreSQL's types, to and from logical types."""

from dataclasses import dataclass, replace

from headwater.sql import types
from headwater.sql.tables import Column
from headwater.sql.types import Kind, LogicalType

JSONB = "jsonb"

# By `typname`. Any other type, arrays and enums among them, travels as its text.
_LOGICAL = {
    "bool": types.BOOLEAN,
    "int2": types.integer(16),
    "int4": types.integer(32),
    "int8": types.BIGINT,
    "float4": types.REAL,
    "float8": types.DOUBLE,
    "numeric": types.decimal(),
    "text": types.TEXT,
    "varchar": types.TEXT,
    "bpchar": types.TEXT,
    "char": types.varchar(1),
    "name": types.varchar(63),
    "bytea": types.BINARY,
    "date": types.DATE,
    "time": types.TIME,
    "timestamp": types.TIMESTAMP,
    "timestamptz": types.TIMESTAMPTZ,
    "interval": types.INTERVAL,
    "uuid": types.UUID,
    "json": types.JSON,
    JSONB: types.JSON,
}
_NATIVE = {
    Kind.BOOLEAN: ("boolean", types.BOOLEAN),
    Kind.BINARY: ("bytea", types.BINARY),
    Kind.DATE: ("date", types.DATE),
    Kind.TIME: ("time", types.TIME),
    Kind.TIMESTAMP: ("timestamp", types.TIMESTAMP),
    Kind.TIMESTAMPTZ: ("timestamptz", types.TIMESTAMPTZ),
    Kind.INTERVAL: ("interval", types.INTERVAL),
    Kind.UUID: ("uuid", types.UUID),
    Kind.JSON: (JSONB, types.JSON),
    Kind.NESTED: (JSONB, types.JSON),
}
_MOST_VARCHAR = 10_485_760


@dataclass(frozen=True)
class BinaryCopy:
    """A wire format: the rows of a binary COPY whose columns have these type oids and modifiers."""

    types: tuple[tuple[int, int] | None, ...]


def has_binary_encoding(name: str) -> bool:
    """Whether pgpq's bytes for the carrier are the type's own. Binary COPY does not check that."""
    return name in _LOGICAL and name not in ("interval", "uuid", "char", "name")


def logical_type(name: str, modifier: int) -> LogicalType:
    logical = _LOGICAL.get(name, types.TEXT)
    if modifier < 0:
        return logical
    if name in ("varchar", "bpchar"):
        return types.varchar(modifier - 4)
    if name in ("time", "timestamp", "timestamptz"):
        return replace(logical, precision=modifier)
    if name == "numeric":
        # The scale is 11 bits with a sign, and may be negative or exceed the precision.
        precision, scale = (modifier - 4) >> 16, ((modifier - 4 & 0x7FF) ^ 0x400) - 0x400
        return types.decimal(max(precision - min(scale, 0), scale), max(scale, 0))
    return logical


def native_type(column: Column) -> tuple[str, LogicalType]:
    logical = column.type
    if column.native and column.native.system == "postgres":
        return column.native.name, logical
    match logical.kind:
        case Kind.INTEGER:
            for bits, name in ((16, "smallint"), (32, "integer"), (64, "bigint")):
                if logical.bits + logical.unsigned <= bits:
                    return name, types.integer(bits)
            return "numeric(20,0)", types.decimal(20)
        case Kind.DECIMAL:
            return (
                f"numeric({logical.precision},{logical.scale})" if logical.precision else "numeric"
            ), logical
        case Kind.FLOAT:
            return ("real" if logical.bits == 32 else "double precision"), logical
        case Kind.TEXT:
            if logical.length and logical.length <= _MOST_VARCHAR:
                return f"varchar({logical.length})", logical
            return "text", types.TEXT
    return _NATIVE[logical.kind]
