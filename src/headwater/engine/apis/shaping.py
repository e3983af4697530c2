"""Rows as the JSON of a reply, with every digit."""

import math
import re
from base64 import b64encode
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from types import NoneType
from typing import Any

import msgspec

from headwater.connectors.answering import Output
from headwater.connectors.console import Cell
from headwater.errors import BuildError, quoted, suggestion
from headwater.spec.apis.apis import Api
from headwater.spec.apis.sources import Mask, OutputField
from headwater.sql.tables import find_name
from headwater.sql.types import NUMBERS, Kind

encode = msgspec.json.Encoder(decimal_format="number").encode
_NUMBER = re.compile(r"-?(0|[1-9][0-9]*)(\.[0-9]+)?([eE][+-]?[0-9]+)?")
_MOMENT = re.compile(r"([0-9]{4}-[0-9-]{5}) ([0-9:.]{8,})(\+00(?::00)?|[+-][0-9:]+)?")
_BOOLEANS: dict[Cell, bool] = {"t": True, "true": True, 1: True, "f": False, "false": False, 0: False}
_NOT_FINITE = {"inf": "Infinity", "-inf": "-Infinity", "nan": "NaN", "-nan": "NaN"}
_Convert = Callable[[Cell], Any]


class Misshapen(BuildError):
    """The reply would lose a column, or show one that was to be masked."""


@dataclass(frozen=True)
class ReplyField:
    name: str
    column: str
    kind: Kind | None
    """Of the column. None where only its values tell."""
    is_masked: bool
    description: str


def reply_fields(api: Api, outputs: Sequence[Output]) -> list[ReplyField]:
    given = _given(api, [output.name for output in outputs])
    fields = [
        ReplyField(own.name or name, name, kind, own.mask is not None, own.description)
        for name, kind in outputs
        for own in [given.get(name) or OutputField()]
    ]
    for name, count in Counter(field.name for field in fields).items():
        if count > 1:
            raise Misshapen(f"two fields of the reply are named {quoted(name)}", path=("fields",))
    return fields


def _given(api: Api, names: Sequence[str]) -> dict[str, OutputField]:
    counts = Counter(name.casefold() for name in names)
    for name in (name for name in names if counts[name.casefold()] > 1):
        place = "query" if api.source and api.source.query else "columns"
        raise Misshapen(
            f"two columns are named {quoted(name)}; tell them apart with AS", path=("source", place)
        )
    given = {}
    for name, field in api.fields.items():
        if (column := find_name(name, names)) is None:
            message = f"the source gives no column {quoted(name)}.{suggestion(name, names)}"
            raise Misshapen(message, path=("fields", name))
        if column in given:
            raise Misshapen(f"the column {quoted(column)} is given twice", path=("fields", name))
        given[column] = field
    return given


class Shape:
    def __init__(self, api: Api, outputs: Sequence[Output], described: Mapping[str, Kind | None]) -> None:
        """`described` has the kinds of those outputs that a result does not give one."""
        self.outputs = outputs
        fields = reply_fields(api, outputs)
        given = _given(api, [field.column for field in fields])
        self._cells: list[tuple[str, set[type], _Convert]] = []
        for field in fields:
            convert = _converter(field.kind or described.get(field.column), as_text=api.numbers_as_text)
            mask = given[field.column].mask if field.is_masked else None
            convert = partial(_masked, mask, convert) if mask else convert
            self._cells.append((field.name, {NoneType, *_UNCHANGED.get(convert, ())}, convert))

    def row(self, cells: Sequence[Cell]) -> bytes:
        pairs = zip(self._cells, cells, strict=True)
        return encode({name: cell if type(cell) in kept else to(cell) for (name, kept, to), cell in pairs})


def _converter(kind: Kind | None, *, as_text: bool) -> _Convert:
    """In SQLite, any column may hold any value. One that is not of its kind goes out as it is."""
    plain = _number_as_text if as_text else _plain
    if kind in NUMBERS:
        return plain if as_text else _number
    converters: dict[Kind | None, _Convert] = {
        Kind.BOOLEAN: lambda cell: _BOOLEANS.get(cell, cell),
        Kind.TIMESTAMP: partial(_moment, ""),
        Kind.TIMESTAMPTZ: partial(_moment, "Z"),
        Kind.JSON: _json,
    }
    return converters.get(kind, plain)


def _plain(cell: Cell) -> Cell:
    return _NOT_FINITE[str(cell)] if isinstance(cell, float) and not math.isfinite(cell) else cell


def _number(cell: Cell) -> Cell | msgspec.Raw:
    if not isinstance(cell, str):
        return _plain(cell)
    return msgspec.Raw(cell) if _NUMBER.fullmatch(cell) else _NOT_FINITE.get(cell, cell)


def _number_as_text(cell: Cell) -> Cell:
    return str(_plain(cell)) if isinstance(cell, int | float) else cell


_UNCHANGED: dict[_Convert, tuple[type, ...]] = {_plain: (int, str), _number: (int,), _number_as_text: (str,)}
"""Most cells are of these types, and are spared the call."""


def _moment(zone: str, cell: Cell) -> Cell:
    if not (isinstance(cell, str) and (found := _MOMENT.fullmatch(cell))):
        return _plain(cell)
    return f"{found[1]}T{found[2]}{'Z' if found[3] in ('+00', '+00:00') else found[3] or zone}"


def _json(cell: Cell) -> Cell | msgspec.Raw:
    try:
        return msgspec.json.decode(cell, type=msgspec.Raw) if isinstance(cell, str) else _plain(cell)
    except (msgspec.DecodeError, RecursionError):
        return cell


def _masked(mask: Mask, convert: _Convert, cell: Cell) -> str:
    if isinstance(value := convert(cell), bytes):
        return mask.of(b64encode(value).decode())
    return mask.of(value if isinstance(value, str) else encode(value).decode())
