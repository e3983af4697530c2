"""From Arrow to lines of JSON, and the values that a load would alter or drop.

JSON, because in the servers' CSV the text \\N is NULL. Numbers go as strings, or they would pass
through a double.
"""

import json
import re
from collections.abc import Sequence
from decimal import Decimal

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from headwater.connectors.doris.products import Product
from headwater.connectors.doris.types import Type, type_of
from headwater.connectors.statements import native_name
from headwater.connectors.values.arrays import bytes_of, is_text, joined, to_hex
from headwater.connectors.values.convert import convert
from headwater.connectors.values.scalars import Rare, read_scalar
from headwater.connectors.values.screening import causes, ip_version, unless
from headwater.connectors.values.text import escaped, to_text
from headwater.errors import BuildError, quoted
from headwater.sql.tables import Column
from headwater.sql.types import TEXT, Kind, LogicalType

ROW = "_headwater_row"
"""In a stage, the number of a row in the load."""
_ESCAPES = {"\\": "\\\\", '"': '\\"'} | {chr(code): f"\\u{code:04x}" for code in range(32)}
_YEAR_ZERO = re.compile(r"0000-(?!00)\d\d-(?!00)\d\d( [\d:.]+)?")
_STARROCKS_FUNCTIONS = {"json": "parse_json({})", "varbinary": "to_binary({}, 'hex')"}


def faults(values: pa.Array, column: Column) -> dict[int, str]:
    unfit = _unfit(values, column.type, type_of(column))
    unit = ", whose size counts bytes" if type_of(column).name in ("char", "varchar") else ""
    cause = f"does not fit {native_name(column)}{unit}"
    return {} if unfit is None else causes(values, column.type, unfit, cause)


def _unfit(values: pa.Array, logical: LogicalType, native: Type) -> pa.Array | None:
    match native.name:
        case "char" if native.sizes:
            # It is filled up with zero bytes, and read up to the first.
            return pc.or_(
                pc.greater(pc.binary_length(values), native.sizes[0]), pc.match_substring(values, "\0")
            )
        case "varchar" | "varbinary" if native.sizes:
            return pc.greater(pc.binary_length(values), native.sizes[0])
        case "float" | "double":
            return pc.invert(pc.is_finite(convert(values, logical, logical).values))
        case "largeint":
            return unless(values, lambda text: Decimal(text).is_finite() and abs(int(Decimal(text))) < 2**127)
        case "decimal" if is_text(values):
            return pc.match_substring_regex(values, "NaN|Infinity")
        case "date" | "datetime" if is_text(values):
            return unless(values, lambda text: _is_on_the_calendar(text, logical))
        case "json" | "jsonb":
            return unless(values, _is_json)
        case "ipv4" | "ipv6":
            return unless(values, lambda text: ip_version(text) == int(native.name[-1]))
    return None


def _is_on_the_calendar(text: str, logical: LogicalType) -> bool:
    return bool(_YEAR_ZERO.fullmatch(text)) or not isinstance(read_scalar(text, logical, exact=True), Rare)


def _is_json(text: str) -> bool:
    """With no number that would be rounded to a double."""

    def check(number: str) -> None:
        if Decimal(repr(float(number))) != Decimal(number) or not Decimal(number).is_finite():
            raise ValueError

    def check_whole(number: str) -> None:
        if abs(int(number)) >= 2**63:
            check(number)

    try:
        json.loads(text, parse_float=check, parse_constant=check, parse_int=check_whole)
    except (ValueError, RecursionError):
        return False
    return True


def lines(rows: pa.RecordBatch, columns: Sequence[Column], first: int) -> pa.Buffer:
    """Each has its number as `n`, and its values as c0, c1 and so on."""
    parts: list[pa.Array | str] = ['{"n":', pa.array(np.arange(first, first + len(rows))).cast(pa.string())]
    for number, (values, column) in enumerate(zip(rows.columns, columns, strict=True)):
        parts += [f',"c{number}":', pc.fill_null(_token(values, column.type), "null")]
    return bytes_of(joined(*parts, "}\n"))


def _token(values: pa.Array, logical: LogicalType) -> pa.Array:
    if logical.kind is Kind.BOOLEAN:
        return to_text(convert(values, TEXT if is_text(values) else logical, logical).values, logical)
    text = to_hex(values) if logical.kind is Kind.BINARY else escaped(to_text(values, logical), _ESCAPES)
    return joined('"', text, '"')


def check_printable(name: str) -> None:
    if not name.isprintable():
        raise BuildError(f"the name {quoted(name)} cannot be sent in a load's header; rename it")


def headers(columns: Sequence[Column], product: Product, *, numbered: bool) -> dict[str, str]:
    """What tells a load where the values of `lines` go."""
    names, computed = [], []
    for number, column in enumerate(columns):
        check_printable(column.name)
        name = product.dialect.quote(column.name)
        function = _STARROCKS_FUNCTIONS.get(type_of(column).name) if product.has_transactions else None
        names.append(f"_headwater_{number}" if function else name)
        computed += [f"{name}={function.format(names[-1])}"] if function else []
    paths = [f"$.c{number}" for number in range(len(columns))] + ["$.n"] * numbered
    return {"jsonpaths": json.dumps(paths), "columns": ",".join(names + [ROW] * numbered + computed)}
