"""The canonical text of values, and lines of it."""

from collections.abc import Sequence
from decimal import Decimal

import pyarrow as pa
import pyarrow.compute as pc

from headwater.connectors.values.arrays import bytes_of, flat, is_text, joined, present, rewritten, to_hex
from headwater.sql.types import Kind, LogicalType

_FLOAT_WORDS = {"nan": "NaN", "-nan": "NaN", "inf": "Infinity", "-inf": "-Infinity"}


def to_text(array: pa.Array, logical: LogicalType) -> pa.Array:
    """Text that reads back as the same value: ISO dates, instants in UTC, binary as `\\x` and hex."""
    if is_text(array):
        return array
    match logical.kind:
        case Kind.BINARY:
            return joined("\\x", to_hex(array))
        case Kind.NESTED:
            return _as_json(array)
        case Kind.TIMESTAMPTZ:
            return joined(_without_zero_fraction(array.view(pa.timestamp(array.type.unit))), "+00:00")
        case Kind.TIMESTAMP | Kind.TIME:
            return _without_zero_fraction(array)
    text = array.cast(pa.string())
    if logical.kind is Kind.DECIMAL and logical.scale > 6:
        # Arrow writes 0.0000001 as 1E-7.
        return rewritten(text, pc.match_substring(text, "E"), lambda value: f"{Decimal(value):f}")
    if logical.kind is Kind.FLOAT:
        return rewritten(text, pc.invert(pc.is_finite(array)), _FLOAT_WORDS.__getitem__)
    return text


def clock_text(count: int, digits: int) -> str:
    """A span of time as hours, minutes and seconds. `count` is in units of `digits` places of a second."""
    seconds, fraction = divmod(abs(count), 10**digits)
    clock = f"{'-' if count < 0 else ''}{seconds // 3600:02}:{seconds // 60 % 60:02}:{seconds % 60:02}"
    return f"{clock}.{fraction:0{digits}}" if fraction else clock


def _without_zero_fraction(array: pa.Array) -> pa.Array:
    return pc.replace_substring(
        array.cast(pa.string()), "." + "0" * (9 if array.type.unit == "ns" else 6), ""
    )


def _as_json(array: pa.Array) -> pa.Array:
    import duckdb

    with duckdb.connect(config={"enable_external_access": False, "threads": 1}) as database:
        database.execute("SET TimeZone = 'UTC'")
        values = database.from_arrow(pa.table({"value": array})).project("to_json(value)::VARCHAR")
        return flat(values.to_arrow_table().column(0))


def escaped(text: pa.Array, escapes: dict[str, str]) -> pa.Array:
    """Replace ASCII characters, in the order given."""
    for character in present(text, "".join(escapes).encode()).decode():
        text = pc.replace_substring(text, character, escapes[character])
    return text


def lines(columns: Sequence[pa.Array], separator: str, null: str) -> pa.Buffer:
    """Columns of text as lines, each ended by a line feed."""
    *others, last = columns
    ended = joined(pc.fill_null(last, null), "\n")
    return bytes_of(
        pc.binary_join_element_wise(*others, ended, separator, null_handling="replace", null_replacement=null)
    )
