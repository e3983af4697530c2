"""The rows of events to Arrow, with the values that a query would give."""

from collections.abc import Sequence
from ipaddress import IPv4Address, IPv6Address
from typing import Any
from uuid import UUID

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pymysql.constants import FIELD_TYPE as TYPE

from headwater.connectors.changes.model import Operation
from headwater.connectors.mysql.capture import binary_json
from headwater.connectors.mysql.capture.charsets import Charsets
from headwater.connectors.mysql.capture.events import RowEvent, inflated
from headwater.connectors.mysql.capture.fields import Fields, decoding
from headwater.connectors.mysql.capture.table_maps import (
    DATETIME,
    DIGIT_BYTES,
    INTEGERS,
    TIME,
    TIMESTAMP,
    Layout,
    LoggedColumn,
    Unsupported,
    digit_groups,
)
from headwater.connectors.mysql.row_cursor import SLACK, RowCursor, from_text
from headwater.connectors.statements import native_name
from headwater.connectors.values.arrays import joined, mapped
from headwater.connectors.values.carriers import carrier
from headwater.sql.tables import Column
from headwater.sql.types import LogicalType

_Steps = tuple[list[tuple[int, int]], int]


def decode(events: Sequence[RowEvent], layout: Layout, charsets: Charsets) -> tuple[pa.RecordBatch, Any, Any]:
    """The rows, their operations, and how many each event has."""
    with decoding("a row"):
        bodies = _bodies(events, len(layout.columns))
        data = b"".join(bodies)
        starts, counts = _walk(data, bodies, layout.columns)
        operations = np.repeat(np.array([event.operation for event in events], np.uint8), counts)
        updates = np.flatnonzero(operations == Operation.UPDATE)
        if not starts or (counts[[event.operation == Operation.UPDATE for event in events]] % 2).any():
            raise ValueError("a row is missing")
        operations[updates[::2]] = Operation.BEFORE
        cursor, arrays = RowCursor(data + SLACK, np.array(starts, np.intp), len(layout.columns)), []
        for number, logged in enumerate(layout.columns):
            cursor.enter(number)
            if logged.column is None:
                cursor.advance(logged.size)
            elif logged.size:
                arrays.append(_fixed(cursor, logged, logged.column.type))
                cursor.advance(logged.size)
            else:
                arrays.append(_string(cursor, logged, logged.column, charsets))
        return pa.RecordBatch.from_arrays(arrays, layout.shape.names), operations, counts


def _bodies(events: Sequence[RowEvent], width: int) -> list[bytes]:
    """Without the number of columns and the bitmaps of those that are there."""
    bodies, checked = [], set()
    bitmap = (width + 7) // 8
    for _, operation, data, is_compressed in events:
        size = (1 if width < 251 else 3) + bitmap * (1 + (operation == Operation.UPDATE))
        if (start := data[:size]) not in checked:
            fields = Fields(start)
            if fields.packed() != width:
                raise ValueError(f"it does not have its table's {width} columns")
            while fields:
                if ~fields.number(bitmap) % 2**width:
                    raise Unsupported("a connection logged only some of a row's columns (binlog_row_image)")
            checked.add(start)
        bodies.append(inflated(data[size:]) if is_compressed else data[size:])
    return bodies


def _steps(nulls: bytes, columns: Sequence[LoggedColumn]) -> _Steps:
    """How to get past a row: so many bytes and then a value with a length, again and again; then the rest."""
    steps, skip, mask = [], len(nulls), int.from_bytes(nulls, "little")
    for number, column in enumerate(columns):
        if not mask >> number & 1:
            skip += column.size
            if column.prefix:
                steps.append((skip, column.prefix))
                skip = 0
    return steps, skip


def _walk(data: bytes, bodies: Sequence[bytes], columns: Sequence[LoggedColumn]) -> tuple[list[int], Any]:
    """Only a row's lengths say where the next one starts, so this one walk cannot be vectorised."""
    plans: dict[bytes, _Steps] = {}
    starts: list[int] = []
    totals = [0]
    bitmap, note, at = (len(columns) + 7) // 8, starts.append, 0
    for body in bodies:
        end = at + len(body)
        while at < end:
            note(at)
            nulls = data[at : at + bitmap]
            steps, rest = plans.get(nulls) or plans.setdefault(nulls, _steps(nulls, columns))
            for skip, prefix in steps:
                at += skip
                at += prefix + (data[at] if prefix == 1 else int.from_bytes(data[at : at + prefix], "little"))
            at += rest
        if at != end:
            raise ValueError("it does not end with its event")
        totals.append(len(starts))
    return starts, np.diff(totals)


def _little(cursor: RowCursor, size: int) -> Any:
    return cursor.peek("u8") & np.uint64(2 ** (8 * size) - 1)


def _big(cursor: RowCursor, size: int, ahead: int = 0) -> Any:
    return (cursor.peek("u8", ahead).byteswap() >> np.uint64(64 - 8 * size)).view(np.int64)


def _fixed(cursor: RowCursor, logged: LoggedColumn, logical: LogicalType) -> pa.Array:
    code, size = logged.code, logged.size
    if code in INTEGERS:
        spare = 64 - 8 * size
        values = _little(cursor, size) if logical.unsigned else cursor.peek("i8") << spare >> spare
    elif code in (TYPE.FLOAT, TYPE.DOUBLE):
        values = cursor.peek(f"f{size}")
    elif code == TYPE.BIT:
        values = _big(cursor, size).view(np.uint64)
    elif code == TYPE.YEAR:
        years = cursor.peek("u1").astype(np.int16)
        values = np.where(years, years + 1900, 0)
    elif code == TYPE.NEWDECIMAL:
        return _decimal(cursor, logged, logical)
    elif code in (TYPE.ENUM, TYPE.SET):
        return _members(cursor.array(_little(cursor, size)), logged)
    else:
        return _temporal(cursor, logged, logical)
    return cursor.array(values).cast(carrier(logical))


def _members(numbers: pa.Array, logged: LoggedColumn) -> pa.Array:
    if logged.code == TYPE.ENUM:
        return pa.array(["", *logged.members], pa.string()).take(numbers)
    return mapped(
        numbers, lambda mask: ",".join(m for n, m in enumerate(logged.members) if mask >> n & 1), pa.string()
    )


def _temporal(cursor: RowCursor, logged: LoggedColumn, logical: LogicalType) -> pa.Array:
    if logged.code == TYPE.DATE:
        packed = _little(cursor, 3).view(np.int64)
        return cursor.calendar(packed >> 9, packed >> 5 & 15, packed & 31, None, logical)
    fraction_bytes = (logged.meta[0] + 1) // 2
    bits, unit = 8 * fraction_bytes, 100 ** (3 - fraction_bytes)
    if logged.code == TIME:
        # One signed number, with the fraction in its low bytes.
        signed = _big(cursor, logged.size) - (0x800000 << bits)
        packed = np.abs(signed)
        micros = _seconds(packed >> bits, 0x3FF) * 10**6 + packed % 2**bits * unit
        return cursor.clock(micros * np.sign(signed), logical)
    whole = logged.size - fraction_bytes
    packed, fraction = _big(cursor, whole), _big(cursor, fraction_bytes, whole) * unit if bits else 0
    if logged.code == TIMESTAMP:
        micros = packed * 10**6 + fraction
        return cursor.with_rare(cursor.array(micros), micros == 0, lambda _: "0000-00-00 00:00:00", logical)
    assert logged.code == DATETIME
    year, month = np.divmod(packed >> 22 & 0x1FFFF, 13)
    return cursor.calendar(year, month, packed >> 17 & 31, _seconds(packed, 31) * 10**6 + fraction, logical)


def _seconds(packed: Any, hours: int) -> Any:
    return (packed >> 12 & hours) * 3600 + (packed >> 6 & 63) * 60 + (packed & 63)


def _decimal(cursor: RowCursor, logged: LoggedColumn, logical: LogicalType) -> pa.Array:
    """The first bit is set unless it is negative, and then all the others are inverted."""
    precision, scale = logged.meta
    is_negative, groups, ahead = cursor.peek("u1") < 0x80, [], 0
    for digits in digit_groups(precision, scale):
        bits = 8 * DIGIT_BYTES[digits]
        group = _big(cursor, bits // 8, ahead) ^ (0 if ahead else 1 << bits - 1)
        group = np.where(is_negative, group ^ 2**bits - 1, group)
        if (group if cursor.null is None else group[~cursor.null]).max(initial=0) >= 10**digits:
            raise ValueError("a decimal has more digits than its type")
        groups.append((group, digits))
        ahead += bits // 8
    if precision <= 18:
        units: Any = 0
        for group, digits in groups:
            units = units * 10**digits + group
        return cursor.decimals(np.where(is_negative, -units, units), logical)
    text = joined(*(pc.utf8_lpad(cursor.array(g).cast(pa.string()), digits, "0") for g, digits in groups))
    text = pc.utf8_lpad(pc.utf8_ltrim(text, "0"), scale + 1, "0")
    if scale:
        text = joined(pc.utf8_slice_codeunits(text, 0, -scale), ".", pc.utf8_slice_codeunits(text, -scale))
    return from_text(joined(pc.if_else(pa.array(is_negative), "-", ""), text), logical)


def _string(cursor: RowCursor, logged: LoggedColumn, column: Column, charsets: Charsets) -> pa.Array:
    sizes = _little(cursor, logged.prefix).view(np.int64)
    raw = cursor.binary(logged.prefix, sizes if cursor.null is None else np.where(cursor.null, 0, sizes))
    if logged.code == TYPE.JSON:
        return mapped(raw, binary_json.text_of, pa.string())
    if logged.charset != "binary":
        return charsets.decode(raw, logged.charset)
    if logged.code != TYPE.STRING:
        return raw
    # The log leaves out the zeros at the end.
    length = int(logged.native[7:-1])
    missing = pc.binary_repeat(pa.scalar(b"\0"), pc.subtract(length, pc.binary_length(raw)))
    raw = pc.binary_join_element_wise(raw, missing, b"")
    spell = _SPELLINGS.get(native_name(column))
    return mapped(raw, spell, pa.string()) if spell else raw


def _inet6(raw: bytes) -> str:
    """MariaDB shortens the first longest run of zeros, even one of a single group."""
    if not any(raw[:10]) and (raw[10:12] == b"\xff\xff" or (not any(raw[10:12]) and any(raw[12:14]))):
        return f"::{'ffff:' * any(raw[10:12])}{IPv4Address(raw[12:])}"
    text = f":{':'.join(f'{int(group, 16):x}' for group in IPv6Address(raw).exploded.split(':'))}:"
    run = next((run for count in range(8, 0, -1) if (run := ":0" * count + ":") in text), None)
    if run is None:
        return text[1:-1]
    before, _, after = text.partition(run)
    return f"{before[1:]}::{after[:-1]}"


_SPELLINGS: dict[str, Any] = {
    "uuid": lambda raw: str(UUID(bytes=raw)),
    "inet4": lambda raw: str(IPv4Address(raw)),
    "inet6": _inet6,
}
