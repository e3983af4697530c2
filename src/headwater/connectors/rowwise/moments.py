"""Dates and times as text, since Python's end at microseconds, and Arrow's nanoseconds at the year 2262."""

import re
from dataclasses import replace

import pyarrow as pa
import pyarrow.compute as pc

from headwater.connectors.values.convert import Converted, convert
from headwater.connectors.values.screening import rare
from headwater.connectors.values.text import to_text
from headwater.errors import quoted
from headwater.sql.types import TEXT, TIMESTAMPS, Kind, LogicalType

MOMENTS = (Kind.DATE, Kind.TIME, *TIMESTAMPS)
_FINER = r"(:\d\d\.\d{6})(\d+)"


def moments(values: pa.Array, logical: LogicalType, held: LogicalType, product: str) -> Converted:
    """For a column that holds `held`: ISO text with no last zeros, and instants in UTC with no offset."""
    given = to_text(values, logical)
    coarse = replace(held, precision=held.precision and min(held.precision, 6))
    converted, unfit = convert(pc.replace_substring_regex(given, _FINER, r"\1"), TEXT, coarse)
    unfit |= rare(converted, coarse, product)
    texts = to_text(converted, coarse).to_pylist()
    if held.kind is Kind.DATE:
        return Converted(pa.array(texts, pa.string()), unfit)
    for position, (text, original) in enumerate(zip(texts, given.to_pylist(), strict=True)):
        if text is not None and position not in unfit:
            whole, _, fraction = text.removesuffix("+00:00").partition(".")
            finer = re.search(_FINER, original)
            fraction = (fraction.ljust(6, "0") + (finer[2] if finer else "")).rstrip("0")
            if len(fraction) > (held.precision or 0):
                unfit[position] = f"{quoted(original)} would lose part of a second in {held}"
            texts[position] = f"{whole}.{fraction}" if fraction else whole
    return Converted(pa.array(texts, pa.string()), unfit)


def canonical(text: pa.Array) -> pa.Array:
    """A server's timestamps of over six digits, spelt as `to_text` would."""
    for pattern, new in ((r" ([+-])", r"\1"), (r"(\.\d{7,9})", r"\100"), (r"(\.\d{9})\d+", r"\1")):
        text = pc.replace_substring_regex(text, pattern, new)
    return pc.replace_substring(text, ".000000000", "")
