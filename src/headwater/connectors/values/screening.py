"""Finds the values that fit a column's logical type, but that a database would alter or choke on."""

import ipaddress
import re
from collections.abc import Callable
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from headwater.connectors.values.arrays import is_text, mapped, positions
from headwater.connectors.values.scalars import Rare, read_scalar
from headwater.connectors.values.text import to_text
from headwater.errors import quoted
from headwater.sql.tables import Column
from headwater.sql.types import TIMESTAMPS, Kind, LogicalType

_PADDED = re.compile(r"(?i:(n?char|bpchar|character|fixedstring)\b(?! varying))|binary\(")


def causes(values: pa.Array, logical: LogicalType, mask: pa.Array, cause: str) -> dict[int, str]:
    at = positions(mask)
    shown = to_text(values.take(at), logical).to_pylist() if at else []
    return {position: f"{quoted(text)} {cause}" for position, text in zip(at, shown, strict=True)}


def failing(values: pa.Array, suspects: pa.Array, test: Callable[[Any], bool]) -> pa.Array:
    """A mask of those of the suspects for which the test holds."""
    suspects = pc.fill_null(suspects, False)
    if not suspects.true_count:
        return suspects
    return pc.replace_with_mask(suspects, suspects, mapped(values.filter(suspects), test, pa.bool_()))


def rare(values: pa.Array, logical: LogicalType, product: str) -> dict[int, str]:
    """NaN, infinities, and dates and times that are outside the calendar or the day."""
    if logical.kind is Kind.FLOAT:
        mask = pc.invert(pc.is_finite(values))
    elif logical.kind is Kind.DECIMAL and is_text(values):
        mask = pc.match_substring_regex(values, "NaN|Inf")
    elif logical.kind in (Kind.DATE, Kind.TIME, *TIMESTAMPS) and is_text(values):
        mask = failing(
            values, values.is_valid(), lambda text: isinstance(read_scalar(text, logical, exact=False), Rare)
        )
    else:
        return {}
    return causes(values, logical, mask, f"is not a value that {product} holds")


def unencodable(values: pa.Array, codec: str, most_bytes: int | None, native: str) -> dict[int, str]:
    """Text that a column's character set lacks, or that is too long in it. ASCII is known to fit."""

    def lacks(text: str) -> bool:
        return text.encode(codec, "replace").decode(codec) != text

    def too_long(text: str) -> bool:
        return len(text.encode(codec, "replace")) > (most_bytes or 0)

    foreign, text = pc.invert(pc.string_is_ascii(values)), LogicalType(Kind.TEXT)
    found: dict[int, str] = {}
    if most_bytes is not None:
        # No character set needs more bytes for a character than twice those of UTF-8.
        long = pc.and_(foreign, pc.greater(pc.binary_length(values), most_bytes // 2))
        cause = f"has more than the {most_bytes} bytes of {native}"
        found |= causes(values, text, failing(values, long, too_long), cause)
    if not codec.startswith("utf"):
        cause = f"has a character that {native} lacks, in the character set {codec}"
        found |= causes(values, text, failing(values, foreign, lacks), cause)
    return found


def is_padded(column: Column) -> bool:
    """Whether it fills its values up to its length: text with spaces, and binary with zeros."""
    native = column.native
    return native is not None and native.system != "sqlite" and bool(_PADDED.match(native.name))


def unless(values: pa.Array, test: Callable[[Any], bool]) -> pa.Array:
    """A mask of the values for which the test does not hold."""
    return pc.invert(mapped(values, test, pa.bool_()))


def ip_version(text: str) -> int | None:
    """None for what is no address, and for one with a zone, which databases drop."""
    try:
        return None if "%" in text else ipaddress.ip_address(text).version
    except ValueError:
        return None


def padded_bytes(values: pa.Array, logical: LogicalType, native: str) -> dict[int, str]:
    if not (native.upper().startswith("BINARY(") and logical.length):
        return {}
    short = pc.less(pc.binary_length(values), logical.length)
    return causes(values, logical, short, f"would be padded in {native}")
