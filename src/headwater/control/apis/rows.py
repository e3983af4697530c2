"""The rows in the body of a call, checked against the fields that its API declares."""

import json
import re
from collections.abc import Iterator
from decimal import Decimal
from itertools import islice
from typing import Any

import msgspec

from headwater.control.apis.calls import Refusal
from headwater.engine.apis.lookups import BadCall
from headwater.engine.apis.writing import Rows
from headwater.errors import quoted, suggestion
from headwater.spec.apis.receiving import MAX_FIELDS, Receive
from headwater.spec.apis.values import read_value
from headwater.spec.values import as_text

_WANTED = 'the body must be an array of rows, one row, or {"data": [...]} with nothing else'
_check = msgspec.json.Decoder(msgspec.Raw).decode
# These see only valid JSON. A parser would build all that a body holds, and hold up the event loop meanwhile.
_STRING = rb'"(?:[^"\\]++|\\.)*+"'
_NAME = rb"\s*+%b\s*+:" % _STRING
_FLAT_MEMBER = rb'%b\s*+(?:%b|[^\s,"{}\[\]]++)\s*+,?' % (_NAME, _STRING)
_ROW = re.compile(
    rb"\s*+(?P<row>\{(?:%b){0,%d}+(?:(?P<end>\s*+\})|%b))\s*+,?" % (_FLAT_MEMBER, MAX_FIELDS, _NAME)
)
_ARRAY = re.compile(rb'\s*+(?P<wrapper>\{\s*+"data"\s*+:\s*+)?\[')
_ARRAY_END = re.compile(rb"\s*+\]\s*+")
# As pairs, so that a repeated name shows.
_members = json.JSONDecoder(parse_float=Decimal, parse_int=str, object_pairs_hook=tuple).decode


def rows_in(body: bytes, receive: Receive) -> Rows:
    """For a thread: a large body takes a second or more."""
    pieces = list(islice(_pieces(body.removeprefix(b"\xef\xbb\xbf")), receive.max_rows + 1))
    if len(pieces) > receive.max_rows:
        raise Refusal(413, f"a call may have at most {receive.max_rows:,} rows")
    types, required = receive.types, {name for name, field in receive.fields.items() if field.required}
    columns: dict[str, list[str | None]] = {name: [None] * len(pieces) for name in types}
    for position, piece in enumerate(pieces):
        row, seen = f"row {position + 1}", set()
        for name, value in _pairs(piece, row):
            if name not in types:
                # Passed over, a misspelt field would lose its values.
                raise BadCall(f"{row}: no field {quoted(name)}.{suggestion(name[:100], types)}")
            try:
                if name in seen:
                    raise ValueError("is given twice")
                seen.add(name)
                if value is not None:
                    columns[name][position] = as_text(read_value(types[name], value))
                elif name in required:
                    raise ValueError("cannot be null")
            except ValueError as error:
                raise BadCall(f'{row}: field "{name}" {error}') from None
        if not required <= seen:
            missing = next(name for name in types if name in required and name not in seen)
            raise BadCall(f'{row}: field "{missing}" is required')
    return Rows(types, columns, len(pieces))


def _pieces(body: bytes) -> Iterator[bytes]:
    """The text of each row. One that cannot be right is the last, and has just enough to tell why."""
    try:
        _check(body)
    except (msgspec.MsgspecError, RecursionError) as error:
        detail = str(error).removeprefix("JSON is malformed")
        raise BadCall(f"the body is not JSON in UTF-8{detail if detail.startswith(':') else ''}") from None
    if (array := _ARRAY.match(body)) is None:
        if (row := _ROW.match(body)) is None:
            raise BadCall(_WANTED)
        yield _piece(row)
        return
    position = array.end()
    while (end := _ARRAY_END.match(body, position)) is None:
        yield _piece(row := _ROW.match(body, position))
        if not (row and row["end"]):
            return
        position = row.end()
    if array["wrapper"] and not body.startswith(b"}", end.end()):
        raise BadCall(_WANTED)


def _piece(row: re.Match[bytes] | None) -> bytes:
    return b"null" if row is None else row["row"] if row["end"] else row["row"] + b"[]}"


def _pairs(piece: bytes, row: str) -> tuple[tuple[str, Any], ...]:
    try:
        pairs = _members(piece.decode())
    except ArithmeticError:
        raise BadCall(f"{row} has a number that is out of range") from None
    except ValueError:
        raise BadCall(f"{row} is not JSON in UTF-8") from None
    if not isinstance(pairs, tuple):
        raise BadCall(f'{row} must be an object, such as {{"name": "value"}}')
    return pairs
