"""From Arrow to what ClickHouse loads, and the values that it would alter in silence."""

import json
from collections.abc import Sequence
from datetime import date
from decimal import Decimal
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from headwater.connectors.clickhouse.types import STRINGS, Type, type_of
from headwater.connectors.values.arrays import is_text, positions
from headwater.connectors.values.carriers import UNIT_DIGITS, carrier, logical_type, to_carrier
from headwater.connectors.values.convert import convert
from headwater.connectors.values.scalars import Rare, read_scalar
from headwater.connectors.values.screening import causes, ip_version, unless
from headwater.errors import quoted
from headwater.sql.tables import Column
from headwater.sql.types import TEXT, Kind, LogicalType

Faults = dict[int, str]
_DAY = 86_400


def _seconds(first: date, after: date) -> tuple[int, int]:
    epoch = date(1970, 1, 1)
    return (first - epoch).days * _DAY, (after - epoch).days * _DAY


# From the first second to the one after the last. Beyond them the server clamps or wraps.
_SPANS = {"Date": (0, 2**16 * _DAY), "DateTime": (0, 2**32)}
_OLD_SPAN = _seconds(date(1900, 1, 1), date(2300, 1, 1))


class Encoder:
    def __init__(self, *, has_all_years: bool) -> None:
        self._spans = _SPANS | ({} if has_all_years else dict.fromkeys(("Date32", "DateTime64"), _OLD_SPAN))

    def faults(self, values: pa.Array, column: Column) -> Faults:
        if column.type.kind is Kind.NESTED:
            return self._nested(values, type_of(column))[1]
        return self._altered(values, column.type, type_of(column))

    def stream(self, rows: pa.RecordBatch, columns: Sequence[Column]) -> memoryview:
        """Its columns are called c0, c1 and so on, and have the `plain` types."""
        arrays = [
            self._nested(array, type_of(column))[0]
            if column.type.kind is Kind.NESTED
            else _sent(array, column.type)
            for array, column in zip(rows.columns, columns, strict=True)
        ]
        batch = pa.record_batch(arrays, [f"c{n}" for n in range(len(arrays))])
        sink = pa.BufferOutputStream()
        with pa.ipc.new_stream(sink, batch.schema) as writer:
            writer.write_batch(batch)
        return memoryview(sink.getvalue())

    def _altered(self, values: pa.Array, logical: LogicalType, native: Type) -> Faults:
        unfit = self._unfit(values, logical, native)
        return {} if unfit is None else causes(values, logical, unfit, f"does not fit {native}")

    def _unfit(self, values: pa.Array, logical: LogicalType, native: Type) -> pa.Array | None:
        match native.name:
            case "Enum8" | "Enum16":
                # Digits would be taken for a member's number.
                return pc.and_not(values.is_valid(), pc.is_in(values, pa.array(native.members)))
            case "FixedString":
                # It is filled up with zero bytes, which text loses again when it is read.
                lengths, size = pc.binary_length(values), int(native.arguments[0])
                if not is_text(values):
                    return pc.not_equal(lengths, size)
                return pc.or_(pc.greater(lengths, size), pc.ends_with(values, "\0"))
            case "IPv4" | "IPv6":
                return unless(values, lambda text: ip_version(text) in (4, int(native.name[-1])))
            case "Int128" | "UInt128" | "Int256" | "UInt256":
                size = 2 ** int(native.name[-3:])
                least = 0 if native.name[0] == "U" else -size // 2
                return unless(values, lambda t: Decimal(t).is_finite() and least <= Decimal(t) < least + size)
            case "Decimal" if is_text(values):
                return pc.match_substring_regex(values, "NaN|Infinity")
            case "Date" | "Date32" | "DateTime" | "DateTime64":
                if is_text(values):
                    rare = unless(values, lambda t: not isinstance(read_scalar(t, logical, exact=True), Rare))
                    usual = convert(pc.if_else(rare, None, values), TEXT, logical).values
                    return pc.or_kleene(rare, self._outside(usual, native))
                return self._outside(values, native)
        return None

    def _outside(self, values: pa.Array, native: Type) -> pa.Array:
        first, after = self._spans.get(native.name, (-(2**63), 2**63))
        if pa.types.is_date(values.type):
            counts, first, after = values.view(pa.int32()).cast(pa.int64()), first // _DAY, after // _DAY
        else:
            units = 10 ** UNIT_DIGITS[values.type.unit]
            counts, first, after = values.view(pa.int64()), first * units, after * units
        return pc.or_(pc.less(counts, max(first, -(2**63))), pc.greater(counts, min(after, 2**63) - 1))

    def _nested(self, values: pa.Array, native: Type) -> tuple[pa.Array, Faults]:
        faults: Faults = {}
        if is_text(values):
            values, faults = _from_json(values, native)
        fitted, unfit = self._fitted(values, native, outermost=True)
        return fitted, unfit | faults

    def _fitted(self, values: pa.Array, native: Type, *, outermost: bool = False) -> tuple[pa.Array, Faults]:
        """Any level of a nested value. The server would put a default in place of a NULL."""
        faults: Faults = {}
        if native.name == "Tuple":
            parts = []
            for part, (_, field) in zip(values.flatten(), native.fields, strict=True):
                fitted, unfit = self._fitted(part, field)
                parts.append(fitted)
                faults |= unfit
            result = pa.StructArray.from_arrays(parts, [name for name, _ in native.fields])
        elif native.fields:
            result, faults = self._fitted_items(values, native)
        elif native.name in STRINGS and logical_type(values.type).kind is Kind.BINARY:
            result = values.cast(pa.binary())
            faults = self._altered(result, logical_type(values.type), native)
        else:
            source = logical_type(values.type)
            result, faults = convert(to_carrier(values, source), source, native.logical)
            faults |= self._altered(result, native.logical, native)
            result = result if faults else _sent(result, native.logical)
        if values.null_count and not outermost and (native.fields or not native.nullable):
            faults |= dict.fromkeys(positions(values.is_null()), f"holds a NULL, which {native} cannot be")
        return result, faults

    def _fitted_items(self, values: pa.Array, native: Type) -> tuple[pa.Array, Faults]:
        if pa.types.is_map(values.type):
            values = values.cast(pa.list_(values.type.field(0)))
        lengths = pc.fill_null(pc.list_value_length(values), 0).to_numpy()
        offsets = np.concatenate(([0], np.cumsum(lengths))).astype(np.int32)
        item = native.fields[0][1] if native.name == "Array" else Type("Tuple", fields=native.fields)
        items, unfit = self._fitted(values.flatten(), item)
        faults = {int(np.searchsorted(offsets, at, "right")) - 1: cause for at, cause in unfit.items()}
        if native.name == "Array" or faults:
            return pa.ListArray.from_arrays(offsets, items), faults
        return pa.MapArray.from_arrays(offsets, *items.flatten()), faults


def _sent(values: pa.Array, logical: LogicalType) -> pa.Array:
    if is_text(values) and carrier(logical) != pa.string():
        values = convert(values, TEXT, logical).values
    if pa.types.is_timestamp(values.type):
        return values.view(pa.timestamp(values.type.unit, "UTC"))
    return values


def _from_json(texts: pa.Array, native: Type) -> tuple[pa.Array, Faults]:
    """With text for each single value, so that no number is rounded on the way."""
    faults: Faults = {}
    values = []
    for at, text in enumerate(texts.to_pylist()):
        try:
            document = text and json.loads(text, parse_int=str, parse_float=str, parse_constant=str)
            if text is not None and document in (None, ""):
                raise ValueError
            values.append(_shaped(document, native))
        except (ValueError, RecursionError):
            faults[at] = f"{quoted(text)} is not JSON that fits {native}"
            values.append(None)
    return pa.array(values, _text_shape(native)), faults


def _shaped(value: Any, native: Type) -> Any:
    names, parts = [name for name, _ in native.fields], [part for _, part in native.fields]
    match native.name, value:
        case _, None:
            return None
        case "Array", list():
            return [_shaped(item, parts[0]) for item in value]
        case "Map", dict():
            return [(key, _shaped(item, parts[1])) for key, item in value.items()]
        case "Tuple", dict() if set(value) <= set(names):
            return tuple(_shaped(value.get(name), part) for name, part in native.fields)
        case "Tuple", list():
            return tuple(_shaped(item, part) for item, part in zip(value, parts, strict=True))
        case _, str() | bool() if not parts:
            return value if isinstance(value, str) else str(value).lower()
    raise ValueError


def _text_shape(native: Type) -> pa.DataType:
    parts = [(name, _text_shape(part)) for name, part in native.fields]
    if not parts:
        return pa.string()
    if native.name == "Tuple":
        return pa.struct(parts)
    return pa.list_(parts[0][1]) if native.name == "Array" else pa.map_(pa.string(), parts[1][1])
