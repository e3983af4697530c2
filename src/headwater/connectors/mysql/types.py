"""The types of MySQL and MariaDB, to and from logical types."""

import re
from collections.abc import Sequence
from dataclasses import replace

from pymysql.constants import FIELD_TYPE, FLAG

from headwater.connectors.mysql.wire import Field
from headwater.connectors.statements import key_shares, native_name
from headwater.sql import types
from headwater.sql.dialects import MYSQL
from headwater.sql.tables import Column, Table
from headwater.sql.types import Kind, LogicalType

_INTEGER_BITS = {"tinyint": 8, "smallint": 16, "mediumint": 24, "int": 32, "bigint": 64}
GEOMETRIES = (
    "geometry",
    "point",
    "linestring",
    "polygon",
    "geomcollection",
    "geometrycollection",
    "multipoint",
    "multilinestring",
    "multipolygon",
)
_BLOBS = ("tinyblob", "blob", "mediumblob", "longblob")
_TEXTS = ("tinytext", "text", "mediumtext", "longtext")
_LOGICAL = {
    **dict.fromkeys((*_BLOBS, *GEOMETRIES), types.BINARY),
    **dict.fromkeys((*_TEXTS, "enum", "set"), types.TEXT),
    "float": types.REAL,
    "double": types.DOUBLE,
    "date": types.DATE,
    "year": types.integer(16),
    "json": types.JSON,
}
_TIMES = {"time": types.TIME, "datetime": types.TIMESTAMP, "timestamp": types.TIMESTAMPTZ}
_SIZED = {"char": Kind.TEXT, "varchar": Kind.TEXT, "binary": Kind.BINARY, "varbinary": Kind.BINARY}
_ON_BOTH_SERVERS = {*_INTEGER_BITS, *_LOGICAL, *_TIMES, *_SIZED, "decimal", "bit"}

_FIELD_NAMES = {
    FIELD_TYPE.TINY: "tinyint",
    FIELD_TYPE.SHORT: "smallint",
    FIELD_TYPE.INT24: "int",
    FIELD_TYPE.LONG: "int",
    FIELD_TYPE.LONGLONG: "bigint",
    FIELD_TYPE.FLOAT: "float",
    FIELD_TYPE.DOUBLE: "double",
    FIELD_TYPE.YEAR: "year",
    FIELD_TYPE.DATE: "date",
    FIELD_TYPE.NEWDATE: "date",
    FIELD_TYPE.TIME: "time(6)",
    FIELD_TYPE.DATETIME: "datetime(6)",
    FIELD_TYPE.TIMESTAMP: "timestamp(6)",
    FIELD_TYPE.JSON: "json",
    FIELD_TYPE.NULL: "longtext",
}
_NATIVE = {
    Kind.BOOLEAN: "tinyint(1)",
    Kind.DATE: "date",
    Kind.TIME: "time(6)",
    Kind.TIMESTAMP: "datetime(6)",
    # TIMESTAMP ends in 2038, so an instant is kept as its time in UTC.
    Kind.TIMESTAMPTZ: "datetime(6)",
    Kind.INTERVAL: "varchar(100)",
    Kind.UUID: "char(36)",
    Kind.JSON: "json",
    Kind.NESTED: "json",
}
_BINARY_CHARSET = 63
# InnoDB's limits, in characters of four bytes: a key has 3,072 bytes, and a row 65,535.
_KEY_CHARACTERS = 768
_ROW_CHARACTERS = 14_000
# Of that row, 8,126 bytes stay on its page: all of a short string, and a pointer for a long one.
_PAGE_BYTES = 7_800
_SHORT_STRING = 63
_POINTER_BYTES = 42


def base_name(native: str) -> str:
    return re.split(r"[ (]", native, maxsplit=1)[0]


def logical_type(native: str) -> LogicalType:
    """The type of a column that `information_schema` spells as `native`."""
    name = base_name(native)
    size = re.match(r"\w+\((\d+)(?:,(\d+))?\)", native)
    length, scale = (int(size[1]), int(size[2] or 0)) if size else (0, 0)
    if name in _INTEGER_BITS:
        logical = types.integer(_INTEGER_BITS[name], unsigned="unsigned" in native)
        return replace(logical, truthy=native == "tinyint(1)")
    if name == "bit":
        return types.BOOLEAN if length == 1 else types.integer(64, unsigned=length == 64)
    if name == "decimal":
        return types.decimal(length, scale)
    if name in _SIZED:
        return LogicalType(_SIZED[name], length=length)
    if name in _TIMES:
        return replace(_TIMES[name], precision=length)
    return (_LOGICAL | {"uuid": types.UUID, "vector": types.BINARY}).get(name, types.TEXT)


def field_type(field: Field) -> str:
    """A native type that holds every value of a query's column."""
    unsigned = bool(field.flags & FLAG.UNSIGNED)
    if field.type_code in (FIELD_TYPE.DECIMAL, FIELD_TYPE.NEWDECIMAL):
        # The length counts the sign and the point.
        digits = field.length - bool(field.scale) - (not unsigned)
        return f"decimal({min(max(digits, field.scale, 1), 65)},{field.scale})"
    if field.type_code == FIELD_TYPE.BIT:
        return f"bit({field.length})"
    name = _FIELD_NAMES.get(field.type_code) or (
        "longblob" if field.charset == _BINARY_CHARSET else "longtext"
    )
    return f"{name} unsigned" if unsigned and name in _INTEGER_BITS else name


def is_plain(native: str) -> bool:
    """Whether the server warns of every value that it changes on the way into this type."""
    name = base_name(native)
    return (
        name in (*_INTEGER_BITS, *_TEXTS, "decimal", "char", "varchar", "date", "time", "datetime")
        or native == "double"
    )


def conversion_of(column: Column) -> str | None:
    """How the server gets a column's value from our text, where it cannot take the text itself."""
    if column.type.kind is Kind.BINARY:
        return "UNHEX({})"
    # As text, a BIT would get the digits' bytes, and the YEAR 0 would be 2000.
    return "CAST({} AS UNSIGNED)" if base_name(native_name(column)) in ("bit", "year") else None


def load_statement(relation: str, columns: Sequence[Column]) -> str:
    fields, assignments = [], []
    for number, column in enumerate(columns):
        conversion = conversion_of(column)
        fields.append(f"@v{number}" if conversion else MYSQL.quote(column.name))
        if conversion:
            assignments.append(f"{MYSQL.quote(column.name)} = {conversion.format(fields[-1])}")
    return (
        f"LOAD DATA LOCAL INFILE 'rows' INTO TABLE {relation} CHARACTER SET utf8mb4 ({', '.join(fields)})"
        + (f" SET {', '.join(assignments)}" if assignments else "")
    )


class Designer:
    """Chooses the types of a new table, within the sizes that its keys and rows may have."""

    def __init__(self, source: Table, key_collation: str) -> None:
        self._collation = key_collation
        sizes = {column.name: _key_characters(column.type) for column in source.columns}
        self._room_in_key = key_shares(source, sizes, _KEY_CHARACTERS)
        self._room_in_row = _ROW_CHARACTERS - sum(self._room_in_key.values())
        self._room_on_page = (
            _PAGE_BYTES - _POINTER_BYTES * len(source.columns) - 4 * _SHORT_STRING * len(self._room_in_key)
        )

    def __call__(self, column: Column) -> tuple[str, LogicalType]:
        native = self._native(column)
        if column.name in self._room_in_key and base_name(native) in ("char", "varchar"):
            return f"{native} COLLATE {self._collation}", logical_type(native)
        return native, logical_type(native)

    def _native(self, column: Column) -> str:
        logical, own = column.type, column.native
        kept = own.name if own and own.system == "mysql" and base_name(own.name) in _ON_BOTH_SERVERS else None
        varying = "varbinary" if logical.kind is Kind.BINARY else "varchar"
        if column.name in self._room_in_key and _is_string(logical):
            return f"{varying}({self._room_in_key[column.name]})"
        if logical.length:
            on_page = max(4 * logical.length - _POINTER_BYTES, 0) if logical.length <= _SHORT_STRING else 0
            if logical.length > self._room_in_row or on_page > max(self._room_on_page, 0):
                return "longblob" if logical.kind is Kind.BINARY else "longtext"
            self._room_in_row -= logical.length
            self._room_on_page -= on_page
            return kept or f"{varying}({logical.length})"
        if kept:
            return kept
        match logical.kind:
            case Kind.INTEGER:
                name = next(name for name, bits in _INTEGER_BITS.items() if bits == logical.bits)
                return f"{name} unsigned" if logical.unsigned else name
            case Kind.DECIMAL if logical.precision is None:
                return "decimal(65,30)"
            case Kind.DECIMAL if (logical.precision or 0) <= 65 and logical.scale <= 30:
                return f"decimal({logical.precision},{logical.scale})"
            case Kind.FLOAT:
                return "float" if logical.bits == 32 else "double"
            case Kind.BINARY:
                return "longblob"
        return _NATIVE.get(logical.kind, "longtext")


def _is_string(logical: LogicalType) -> bool:
    return logical.kind in (Kind.TEXT, Kind.BINARY, Kind.JSON, Kind.NESTED)


def _key_characters(logical: LogicalType) -> int:
    if _is_string(logical):
        return logical.length or _KEY_CHARACTERS
    return {Kind.UUID: 36, Kind.INTERVAL: 100}.get(logical.kind, 8)
