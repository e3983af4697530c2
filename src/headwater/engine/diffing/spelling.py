"""One spelling for all the values that a target's column takes for the same."""

import json
import re
from decimal import MAX_EMAX, MAX_PREC, MIN_EMIN, Context, Decimal

import pyarrow as pa
import pyarrow.compute as pc

from headwater.connectors.statements import native_name
from headwater.connectors.values.arrays import from_hex, is_text, mapped, mask_of, rewritten
from headwater.connectors.values.convert import Converted, convert
from headwater.connectors.values.screening import is_padded
from headwater.connectors.values.text import to_text
from headwater.sql.tables import Column
from headwater.sql.types import TIMESTAMPS, Kind, LogicalType

_DOCUMENTS = (Kind.JSON, Kind.NESTED)
_EXACT = Context(MAX_PREC, Emin=MIN_EMIN, Emax=MAX_EMAX)
_INTERVAL = re.compile(
    r"(?:([+-]?\d+) years? ?)?(?:([+-]?\d+) mon(?:th)?s? ?)?(?:([+-]?\d+) days? ?)?"
    r"(?:([+-]?)(\d+):(\d\d):(\d\d(?:\.\d+)?))?"
)


def _reformats(column: Column) -> bool:
    """Whether a document comes back in another spelling than it was given."""
    system, name = column.native.system if column.native else "", native_name(column).lower()
    keeps_text = system in ("sqlite", "duckdb") or (system, name) == ("postgres", "json")
    return column.type.kind is Kind.NESTED or (column.type.kind is Kind.JSON and not keeps_text)


def comparable(array: pa.Array, own: LogicalType, source: Column, target: Column) -> Converted:
    """Either side's values, of type `own`, as text. One that the target cannot hold keeps its own text."""
    values, unfit = convert(array, own, target.type)
    text = _respelt(values, source, target)
    if unfit:
        text = pc.if_else(mask_of(len(text), list(unfit)), to_text(array, own), text)
    return Converted(text, unfit)


def restored(text: pa.Array, logical: LogicalType) -> pa.Array:
    """The values of which `to_text` gave this."""
    if logical.kind is Kind.BINARY:
        return from_hex(pc.utf8_slice_codeunits(text, 2))
    values, unfit = convert(text, logical, logical)
    return text if unfit else values


def _respelt(values: pa.Array, source: Column, target: Column) -> pa.Array:
    logical, text = target.type, to_text(values, target.type)
    if logical.kind is Kind.FLOAT:
        return pc.if_else(pc.equal(text, "-0"), "0", text)
    if logical.is_wide:
        return pc.replace_substring_regex(text, r"\.0*$|(\.\d*[1-9])0+$", r"\1")
    if logical.kind in (Kind.TIME, *TIMESTAMPS) and is_text(values):
        return rewritten(text, pc.match_substring(text, "."), _with_whole_fraction)
    if logical.kind is Kind.INTERVAL:
        return mapped(text, _interval, pa.string())
    if logical.kind in (Kind.TEXT, *_DOCUMENTS) and (_reformats(source) or _reformats(target)):
        return mapped(text, _document, pa.string())
    if is_padded(target) and logical.kind is Kind.BINARY:
        return pc.utf8_rpad(text, 2 + 2 * (logical.length or 0), "0")
    return pc.utf8_rtrim(text, " ") if is_padded(target) else text


def _with_whole_fraction(text: str) -> str:
    """A date or time that Arrow cannot hold keeps the spelling of its database."""
    return re.sub(r"\.(\d+)", lambda found: f".{found[1]:0<6}" if int(found[1]) else "", text)


def _interval(text: str) -> str:
    if not text or not (found := _INTERVAL.fullmatch(text)):
        return text
    years, months, days, hours, minutes = (int(found[n] or 0) for n in (1, 2, 3, 5, 6))
    seconds = (hours * 3600 + minutes * 60 + Decimal(found[7] or 0)) * (-1 if found[4] == "-" else 1)
    return f"{years * 12 + months} months {days} days {seconds.normalize() or 0} seconds"


def _number(text: str) -> tuple[str]:
    """No other value of a document becomes a tuple, and `repr` shows one as such."""
    return (str(Decimal(text).normalize(_EXACT) or 0),)


_read_document = json.JSONDecoder(
    parse_float=_number, parse_int=_number, object_hook=lambda members: dict(sorted(members.items()))
).decode


def _document(text: str) -> str:
    try:
        return f"JSON {_read_document(text)!r}"
    except (ValueError, ArithmeticError, RecursionError):
        return f"text {text}"
