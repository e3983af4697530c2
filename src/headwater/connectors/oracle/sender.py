"""Binds arrays of rows, each value as a type that Oracle need not round."""

import math
from collections.abc import Mapping, Sequence
from decimal import Decimal
from typing import Any

import oracledb
import pyarrow as pa
import pyarrow.compute as pc

from headwater.connectors.oracle import types
from headwater.connectors.oracle.client import OracleClient
from headwater.connectors.protocols import Load
from headwater.connectors.rowwise.client import Rows
from headwater.connectors.rowwise.moments import moments
from headwater.connectors.rowwise.objects import to_objects
from headwater.connectors.rowwise.sender import BindingSender
from headwater.connectors.statements import native_name
from headwater.connectors.values import screening
from headwater.connectors.values.text import to_text
from headwater.sql.dialects import ORACLE
from headwater.sql.tables import Column
from headwater.sql.types import TEXT, TIMESTAMPS, Kind

# As a LONG, a large value goes with its row. As a LOB, each would cost round trips.
_LONG = {
    **dict.fromkeys(("CLOB", "LONG"), oracledb.DB_TYPE_LONG),
    **dict.fromkeys(("BLOB", "LONG RAW"), oracledb.DB_TYPE_LONG_RAW),
    "NCLOB": oracledb.DB_TYPE_LONG_NVARCHAR,
}
_BOUND_AS = _LONG | {
    **dict.fromkeys(("NUMBER", "FLOAT", "BOOLEAN"), oracledb.DB_TYPE_NUMBER),
    **dict.fromkeys(("XMLTYPE", "JSON"), oracledb.DB_TYPE_CLOB),
    "BINARY_FLOAT": oracledb.DB_TYPE_BINARY_FLOAT,
    "BINARY_DOUBLE": oracledb.DB_TYPE_BINARY_DOUBLE,
    "RAW": oracledb.DB_TYPE_RAW,
    # Only these are compared with their padding.
    "CHAR": oracledb.DB_TYPE_CHAR,
    "NCHAR": oracledb.DB_TYPE_NCHAR,
    "NVARCHAR2": oracledb.DB_TYPE_NVARCHAR,
}
_FORM = "YYYY-MM-DD HH24:MI:SS"
_SKIPPED_DAYS = r"^1582-10-(0[5-9]|1[0-4])"


class OracleSender(BindingSender):
    def __init__(self, client: OracleClient, relation: str, load: Load, codecs: Sequence[str]) -> None:
        super().__init__(relation, load)
        self._client = client
        self._codecs = codecs
        self._held = {column.name: types.logical_type(native_name(column)) for column in load.columns}
        self._texts = [column for column in self._texts if self._held[column.name].kind is Kind.TEXT]

    def screen(self, values: pa.Array, column: Column) -> Mapping[int, str]:
        native, held = native_name(column), self._held[column.name]
        if held.kind in TIMESTAMPS:
            text, found = moments(values, column.type, held, "Oracle")
            skipped = pc.match_substring_regex(text, _SKIPPED_DAYS)
            return found | screening.causes(text, TEXT, skipped, "is not a day of Oracle's calendar")
        if held.kind is Kind.DECIMAL:
            found = screening.rare(values, column.type, "Oracle")
            if held.precision is None or "-" in native:
                text = to_text(values, column.type)
                rounded = screening.failing(text, text.is_valid(), lambda number: is_rounded(number, native))
                found = screening.causes(text, TEXT, rounded, f"would be rounded in {native}") | found
            return found
        if held.kind not in (Kind.TEXT, Kind.JSON, Kind.BINARY):
            return {}
        found = {}
        if held.kind is not Kind.BINARY:
            values = to_text(values, column.type)
            found = screening.unencodable(values, self._codecs[native[0] == "N"], _bytes(native), native)
        # A NULL key would be added again by each load.
        if not self._client.spec.empty_as_null or column.name in self._load.key:
            cause = "is empty, which Oracle stores as NULL; empty_as_null on the connection allows that"
            cause += ", though not in a key" * (column.name in self._load.key)
            found |= screening.causes(values, held, pc.equal(pc.binary_length(values), 0), cause)
        return found

    def _objects(self, array: pa.Array, column: Column) -> Sequence[Any]:
        held = self._held[column.name]
        if held.kind in TIMESTAMPS:
            texts = moments(array, column.type, held, "Oracle").values.to_pylist()
            is_date = native_name(column) == "DATE"
            return [text if not text or is_date or "." in text else f"{text}.0" for text in texts]
        if held.kind in (Kind.TEXT, Kind.JSON):
            return [text or None for text in to_text(array, column.type).to_pylist()]
        if column.type.kind is Kind.BOOLEAN:
            return list(array.cast(pa.int8()).to_pylist())
        return to_objects(array, column.type)

    def _quote(self, name: str) -> str:
        return ORACLE.quote(name)

    def _mark(self, column: Column, number: int) -> str:
        mark, kind = super()._mark(column, number), self._held[column.name].kind
        if kind not in TIMESTAMPS:
            return mark
        if native_name(column) == "DATE":
            return f"TO_DATE({mark}, '{_FORM}')"
        wall = f"TO_TIMESTAMP({mark}, '{_FORM}.FF')"
        return f"FROM_TZ({wall}, '+00:00')" if kind is Kind.TIMESTAMPTZ else wall

    def _in_order(self, columns: Sequence[Column]) -> list[Column]:
        """Oracle wants what is bound as a LONG after the rest."""
        return sorted(columns, key=lambda column: native_name(column) in _LONG)

    def _change(self, sql: str, columns: Sequence[Column], rows: Rows) -> int:
        return self._client.change(sql, _bound(columns), rows)

    def _ask(self, sql: str, columns: Sequence[Column], values: Sequence[Any]) -> Rows:
        return self._client.query(sql, _bound(columns), values)


def _bound(columns: Sequence[Column]) -> list[Any]:
    return [_BOUND_AS.get(types.base(native_name(column)), oracledb.DB_TYPE_VARCHAR) for column in columns]


def _bytes(native: str) -> int | None:
    """The most that a column of text holds."""
    if types.base(native) not in ("CHAR", "VARCHAR2"):
        return None
    (length,) = types.sizes(native)
    return length if "BYTE" in native else 4000 if length <= 4000 else 32767


def is_rounded(text: str, native: str) -> bool:
    """For a NUMBER with no precision or a negative scale, and for a FLOAT."""
    number, stated = Decimal(text), types.sizes(native)
    if not number.is_finite() or not number:
        return False
    first = number.adjusted()
    last = first - len("".join(map(str, number.as_tuple().digits)).rstrip("0")) + 1
    if not -130 <= first < 126:
        return True
    if types.base(native) == "FLOAT":
        return first - last >= math.ceil(stated[0] * math.log10(2))
    # It has twenty pairs of digits, counted from the point.
    return last < -stated[1] if stated else first // 2 - last // 2 >= 20
