"""Flink's types for the logical ones."""

from headwater.errors import BuildError
from headwater.sql.types import Kind, LogicalType

_PLAIN = {
    Kind.BOOLEAN: "BOOLEAN",
    Kind.DATE: "DATE",
    # Flink checks no length unless it is told to, and a cast to one cuts.
    Kind.TEXT: "STRING",
    Kind.BINARY: "BYTES",
    Kind.UUID: "STRING",
    Kind.JSON: "STRING",
}
_INTEGERS = {8: "TINYINT", 16: "SMALLINT", 32: "INT", 64: "BIGINT"}
_MOST_TIME_DIGITS = 3


def flink_type(logical: LogicalType) -> str:
    """The least that holds each of its values. Raises `BuildError` if there is none."""
    if logical.kind in _PLAIN:
        return _PLAIN[logical.kind]
    digits = logical.precision or 0
    match logical.kind:
        case Kind.INTEGER if logical.bits <= 64:
            needed = logical.bits + logical.unsigned
            return next((name for bits, name in _INTEGERS.items() if bits >= needed), "DECIMAL(20, 0)")
        case Kind.FLOAT:
            return "FLOAT" if logical.bits == 32 else "DOUBLE"
        case Kind.DECIMAL if logical.is_wide or not 0 <= logical.scale <= digits:
            raise BuildError(
                f"Flink has no type for {logical}: its decimals have a scale, and up to 38 digits"
            )
        case Kind.DECIMAL:
            return f"DECIMAL({digits}, {logical.scale})"
        case Kind.TIME if digits > _MOST_TIME_DIGITS:
            raise BuildError(f"Flink has no type for time({digits}): its times of day end at milliseconds")
        case Kind.TIME:
            return f"TIME({digits})"
        case Kind.TIMESTAMP:
            return f"TIMESTAMP({digits})"
        case Kind.TIMESTAMPTZ:
            return f"TIMESTAMP_LTZ({digits})"
    raise BuildError(f"Flink's tables have no type for {logical}")
