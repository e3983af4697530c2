"""The rows in the body of a call, checked against the fields that its API declares."""

import json
import re
from decimal import Decimal
from typing import Any

import msgspec

from headwater.control.apis.calls import Refusal
from headwater.engine.apis.lookups import BadCall
from headwater.engine.apis.writing import Rows
from headwater.errors import quoted, suggestion
from headwater.spec.apis.receiving import Receive
from headwater.spec.apis.values import read_value
from headwater.spec.values import as_text

_WRAPPER = re.compile(rb'\s*\{\s*"data"\s*:\s*(?=\[)')
_WANTED = 'the body must be an array of rows, one row, or {"data": [...]} with nothing else'
_check = msgspec.json.Decoder(msgspec.Raw).decode
_split = msgspec.json.Decoder(list[msgspec.Raw]).decode
# A row at a time, so that the event loop gets its turns; and as pairs, so that a repeated name shows.
_members = json.JSONDecoder(parse_float=Decimal, parse_int=str, object_pairs_hook=tuple).decode


def rows_in(body: bytes, receive: Receive) -> Rows:
    """For a thread: a large body takes a second or more."""
    pieces = _pieces(body.removeprefix(b"\xef\xbb\xbf"))
    if len(pieces) > receive.max_rows:
        raise Refusal(413, f"a call may have at most {receive.max_rows:,} rows, not {len(pieces):,}")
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


def _pieces(body: bytes) -> list[msgspec.Raw]:
    try:
        whole = _check(body)
    except (msgspec.MsgspecError, RecursionError) as error:
        detail = str(error).removeprefix("JSON is malformed")
        raise BadCall(f"the body is not JSON in UTF-8{detail if detail.startswith(':') else ''}") from None
    if wrapper := _WRAPPER.match(body):
        body = body[wrapper.end() : body.rindex(b"}")]
    elif body.lstrip().startswith(b"{"):
        return [whole]
    try:
        return _split(body)
    except (msgspec.MsgspecError, RecursionError):
        raise BadCall(_WANTED) from None


def _pairs(piece: msgspec.Raw, row: str) -> tuple[tuple[str, Any], ...]:
    try:
        pairs = _members(str(piece, "utf-8"))
    except ArithmeticError:
        raise BadCall(f"{row} has a number that is out of range") from None
    except (ValueError, RecursionError):
        raise BadCall(f"{row} is not JSON in UTF-8") from None
    if not isinstance(pairs, tuple):
        raise BadCall(f'{row} must be an object, such as {{"name": "value"}}')
    return pairs
