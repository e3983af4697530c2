"""From Arrow to the text of LOAD DATA and of INSERT, and the values that MySQL would alter in silence."""

import json
import re
from collections.abc import Sequence
from decimal import Decimal

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from headwater.connectors.mysql.types import base_name, conversion_of
from headwater.connectors.statements import native_name
from headwater.connectors.values.arrays import bytes_of, joined, offsets_of, positions, to_hex
from headwater.connectors.values.screening import causes
from headwater.connectors.values.tab_text import to_tab_text
from headwater.connectors.values.text import escaped, to_text
from headwater.sql.dialects import MYSQL
from headwater.sql.tables import Column
from headwater.sql.types import Kind


def _text(array: pa.Array, column: Column) -> pa.Array:
    match column.type.kind:
        case Kind.BINARY:
            return to_hex(array)
        case Kind.BOOLEAN:
            return array.cast(pa.int8()).cast(pa.string())
        case Kind.FLOAT:
            # The server reads a double, and finds the shortest text of the greatest float too great.
            return to_text(array.cast(pa.float64()), column.type)
        case Kind.TIMESTAMPTZ:
            return pc.replace_substring(to_text(array, column.type), "+00:00", "")
    return to_text(array, column.type)


def load_data(rows: pa.RecordBatch, columns: Sequence[Column]) -> pa.Buffer:
    return to_tab_text([_text(array, column) for array, column in zip(rows.columns, columns, strict=True)])


def insert_statements(
    relation: str, rows: pa.RecordBatch, columns: Sequence[Column], about_bytes: int
) -> list[bytes]:
    """For a server that refuses LOAD DATA LOCAL, as MySQL does by default."""
    literals = []
    for array, column in zip(rows.columns, columns, strict=True):
        before, _, after = (conversion_of(column) or "{}").partition("{}")
        literals.append(
            joined(f"{before}'", escaped(_text(array, column), {"\\": "\\\\", "'": "''"}), f"'{after}")
        )
    values = pc.binary_join_element_wise(*literals, ",", null_handling="replace", null_replacement="NULL")
    tuples = joined(",(", values, ")")
    head = f"INSERT INTO {relation} ({MYSQL.quote_all([column.name for column in columns])}) VALUES ".encode()
    starts = np.unique(offsets_of(tuples)[:-1] // about_bytes, return_index=True)[1].tolist()
    ends = [*starts[1:], len(tuples)]
    return [
        head + bytes_of(tuples[start:end])[1:].to_pybytes() for start, end in zip(starts, ends, strict=True)
    ]


def altered(values: pa.Array, column: Column, *, mariadb: bool) -> dict[int, str]:
    native = native_name(column)
    match base_name(native):
        case "float" | "double":
            changed = pc.invert(pc.is_finite(values))
            if places := re.match(r"\w+\(\d+,(\d+)\)", native):
                changed = pc.or_(changed, pc.not_equal(pc.round(values, int(places[1])), values))
        case "enum":
            # A number would be taken as a position, and a word in any letter case.
            choices = [
                choice.replace("''", "'").replace("\\\\", "\\")
                for choice in re.findall(r"'((?:[^']|'')*)'", native)
            ]
            changed = pc.and_(values.is_valid(), pc.invert(pc.is_in(values, pa.array(choices))))
        case "set":
            # A number would be taken as a mask of the members.
            numbers = pc.match_substring_regex(values, r"^\d+$")
            changed = pc.and_(
                numbers, pc.invert(pc.is_in(values, pa.array(re.findall(r"'(\d+)'", native), pa.string())))
            )
        case "year":
            changed = pc.and_(pc.greater(values, 0), pc.less(values, 100))
        case "json" if not mariadb:
            long = positions(pc.match_substring_regex(values, r"[\d.]{17}"))
            return {
                at: "holds a number that MySQL's JSON would round"
                for at in long
                if _rounds(values[at].as_py())
            }
        case _:
            return {}
    return causes(values, column.type, changed, f"does not fit {native}")


def _rounds(document: str) -> bool:
    """MySQL keeps a JSON number as a 64-bit integer or a double."""
    numbers: list[str] = []
    try:
        json.loads(document, parse_float=numbers.append, parse_int=numbers.append)
    except (ValueError, RecursionError):
        return False
    return any(
        Decimal(number) != Decimal(repr(float(number)))
        and not (number.lstrip("-").isdigit() and -(2**63) <= Decimal(number) < 2**64)
        for number in numbers
    )
