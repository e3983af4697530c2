"""The steps that are no SQL. DuckDB calls them with a vector of values at a time."""

import hmac
from collections.abc import Mapping
from functools import reduce
from typing import get_args

import pyarrow as pa
import pyarrow.compute as pc

from headwater.connectors.files.spelt_dates import Dates
from headwater.connectors.files.spelt_numbers import Numbers
from headwater.connectors.values.arrays import flat, mapped, null_where
from headwater.spec.quality.cleaning import Currency, NormaliseDate, NormaliseNumber

BLANKS = "\t\n\v\f\r \x85\xa0\u1680\u2028\u2029\u202f\u205f\u3000\ufeff" + "".join(
    map(chr, range(0x2000, 0x200C))
)
"""Unicode's white space, and two of no width that come along when text is pasted."""
_MOMENT = r"^[\d-]{10}( ([01]\d|2[0-3]):[0-5]\d(:[0-5]\d(\.\d+)?)?(Z|[+-][01]\d(:?[0-5]\d)?)?)?$"
_NUMBER = r"^[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?$"
_SURPLUS = ((r"^\+", ""), (r"^(-?)0+(\d)", r"\1\2"), (r"^(-?)\.", r"\10."), (r"\.($|[eE])", r"\1"))


def dates(step: NormaliseDate, values: pa.ChunkedArray) -> pa.Array:
    """NULL for what is no date, or several. A value's neighbours have no say: they differ from run to run."""
    text = pc.replace_substring(_trimmed(values), "\n", " ")
    spelling = Dates(step.date_order, step.first_year, is_known=True)
    readings = [spelling.rewritten(text, way) for way in spelling.ways]
    read = reduce(pc.coalesce, readings)
    for other in readings[1:]:
        read = null_where(read, pc.not_equal(read, other))
    return pc.replace_substring_regex(_matching(read, _MOMENT), r"( \d\d:\d\d)($|[Z+-])", r"\1:00\2")


def numbers(step: NormaliseNumber, values: pa.ChunkedArray) -> pa.Array:
    """NULL for what is no number."""
    text = pc.replace_substring(_trimmed(values), "￥", "¥")
    foreign = "".join(sign for sign in get_args(Currency) if sign != step.currency)
    text = null_where(text, pc.match_substring_regex(text, f"[{foreign}]"))
    spelling = Numbers(step.decimal, step.thousands, is_known=True)
    read = _matching(spelling.rewritten(text, spelling.ways[0]), _NUMBER)
    for pattern, plain in _SURPLUS:
        read = pc.replace_substring_regex(read, pattern, plain)
    return read


def replacements(old: pa.Array, new: pa.Array, values: pa.ChunkedArray) -> pa.Array:
    """By a hash table. DuckDB's CASE would try each entry in turn."""
    return new.take(pc.index_in(flat(values), old))


def are_others(old: pa.Array, values: pa.ChunkedArray) -> pa.Array:
    return pc.and_not(flat(values).is_valid(), pc.is_in(flat(values), old))


def hashes(keys: Mapping[str, str], values: pa.ChunkedArray, rules: pa.ChunkedArray) -> pa.Array:
    """Whatever a macro can see, users' SQL in another node can print. So the key stays out of DuckDB."""
    keyed = hmac.new(keys[rules[0].as_py()].encode(), digestmod="sha256")

    def digest(text: str) -> str:
        own = keyed.copy()
        own.update(text.encode())
        return own.hexdigest()

    return mapped(flat(values), digest, pa.string())


def _trimmed(values: pa.ChunkedArray) -> pa.Array:
    return pc.utf8_trim(flat(values).cast(pa.string()), BLANKS)


def _matching(text: pa.Array, pattern: str) -> pa.Array:
    return null_where(text, pc.invert(pc.match_substring_regex(text, pattern)))
