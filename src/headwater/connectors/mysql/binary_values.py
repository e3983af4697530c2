"""The values of a prepared statement, one at a time. For a page of rows that is quicker than by Arrow."""

import struct
from collections.abc import Callable, Sequence
from datetime import date, datetime
from decimal import Decimal
from typing import Any

from pymysql.constants import FIELD_TYPE, FLAG

from headwater.connectors.console import Cell
from headwater.connectors.mysql.wire import Field
from headwater.spec.values import Scalar, as_text
from headwater.sql.types import Kind

_Read = Callable[[Any], Cell]
_BINARY_CHARSET = 63
_INTEGERS = {
    FIELD_TYPE.TINY: "b",
    FIELD_TYPE.SHORT: "h",
    FIELD_TYPE.YEAR: "h",
    FIELD_TYPE.INT24: "i",
    FIELD_TYPE.LONG: "i",
    FIELD_TYPE.LONGLONG: "q",
}
_KINDS = {
    **dict.fromkeys([*_INTEGERS, FIELD_TYPE.BIT], Kind.INTEGER),
    **dict.fromkeys([FIELD_TYPE.DECIMAL, FIELD_TYPE.NEWDECIMAL], Kind.DECIMAL),
    **dict.fromkeys([FIELD_TYPE.FLOAT, FIELD_TYPE.DOUBLE], Kind.FLOAT),
    FIELD_TYPE.DATE: Kind.DATE,
    FIELD_TYPE.TIME: Kind.TIME,
    FIELD_TYPE.DATETIME: Kind.TIMESTAMP,
    FIELD_TYPE.TIMESTAMP: Kind.TIMESTAMPTZ,
    FIELD_TYPE.JSON: Kind.JSON,
    FIELD_TYPE.NULL: Kind.TEXT,
}


def kind_of(field: Field) -> Kind:
    return _KINDS.get(field.type_code, Kind.BINARY if field.charset == _BINARY_CHARSET else Kind.TEXT)


def packed(values: Sequence[Scalar]) -> bytes:
    """The end of COM_STMT_EXECUTE. No value is NULL."""
    if not values:
        return b""
    kinds, data = zip(*map(_packed, values), strict=True)
    return bytes((len(values) + 7) // 8) + b"\x01" + struct.pack(f"<{len(kinds)}H", *kinds) + b"".join(data)


def _packed(value: Scalar) -> tuple[int, bytes]:
    if isinstance(value, int):
        return FIELD_TYPE.LONGLONG, struct.pack("<q", value)
    if isinstance(value, datetime):
        return FIELD_TYPE.DATETIME, struct.pack("<BH5BI", 11, *value.timetuple()[:6], value.microsecond)
    if isinstance(value, date):
        return FIELD_TYPE.DATE, struct.pack("<BHBB", 4, value.year, value.month, value.day)
    text = as_text(value).encode()
    size = bytes([len(text)]) if len(text) < 251 else b"\xfe" + struct.pack("<Q", len(text))
    return FIELD_TYPE.NEWDECIMAL if isinstance(value, Decimal) else FIELD_TYPE.VAR_STRING, size + text


def row_reader(fields: Sequence[Field]) -> Callable[[Any], list[Cell]]:
    # The bitmap of NULLs starts at its third bit.
    readers = [(4 << number, _reader(field)) for number, field in enumerate(fields)]
    size = (len(fields) + 9) // 8

    def read_row(packet: Any) -> list[Cell]:
        nulls = int.from_bytes(packet.read(1 + size)[1:], "little")
        return [None if nulls & bit else read(packet) for bit, read in readers]

    return read_row


def _reader(field: Field) -> _Read:
    kind = kind_of(field)
    if code := _INTEGERS.get(field.type_code):
        return _fixed(code.upper() if field.flags & FLAG.UNSIGNED else code)
    if kind is Kind.FLOAT:
        return _single if field.type_code == FIELD_TYPE.FLOAT else _fixed("d")
    if kind in (Kind.DATE, Kind.TIMESTAMP, Kind.TIMESTAMPTZ):
        return lambda packet: _moment(packet)[: 10 if kind is Kind.DATE else None]
    if kind is Kind.TIME:
        return _time
    if kind is Kind.INTEGER:
        return lambda packet: int.from_bytes(packet.read_length_coded_string())
    if kind is Kind.BINARY:
        return lambda packet: bytes(packet.read_length_coded_string())
    return lambda packet: str(packet.read_length_coded_string(), errors="replace")


def _fixed(code: str) -> _Read:
    layout = struct.Struct(f"<{code}")
    return lambda packet: layout.unpack(packet.read(layout.size))[0]


def _single(packet: Any) -> float:
    """The shortest number that is the same FLOAT."""
    (value,) = struct.unpack("<f", packet.read(4))
    shorter = (float(f"{value:.{digits}g}") for digits in (6, 7, 8))
    fitting = (
        own for own in shorter if abs(own) < 3.4e38 and struct.pack("f", own) == struct.pack("f", value)
    )
    return next(fitting, float(f"{value:.9g}"))


def _moment(packet: Any) -> str:
    *parts, micros = struct.unpack("<H5BI", packet.read(packet.read_uint8()).ljust(11, b"\0"))
    return "{:04}-{:02}-{:02} {:02}:{:02}:{:02}".format(*parts) + _fraction(micros)


def _time(packet: Any) -> str:
    data = packet.read(packet.read_uint8()).ljust(12, b"\0")
    negative, days, hours, minutes, seconds, micros = struct.unpack("<BI3BI", data)
    return f"{'-' * negative}{days * 24 + hours:02}:{minutes:02}:{seconds:02}{_fraction(micros)}"


def _fraction(micros: int) -> str:
    return f".{micros:06}".rstrip("0.")
