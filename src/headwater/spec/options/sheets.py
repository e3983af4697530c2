"""Which cells of a workbook are the table."""

import re
from typing import Annotated, Any, Literal, NamedTuple

from pydantic import AfterValidator, BeforeValidator, Field

from headwater.spec.base import For, Late, Model, invalid

SHEET_ROWS = 1_048_576
SHEET_COLUMNS = 16_384
MOST_HEADER_ROWS = 10
_EXCEL = For("files", formats=["excel"])
_CORNER = r"\$?([A-Z]{1,3})?\$?([1-9]\d{0,6})?"
_AREA = re.compile(rf"{_CORNER}(?::{_CORNER})?", re.ASCII)


class Area(NamedTuple):
    """Rows and columns count from 0, and both ends are inside. None is an end that is left open."""

    top: int | None = None
    left: int | None = None
    bottom: int | None = None
    right: int | None = None


def column_number(letters: str) -> int:
    return sum((ord(letter) - 64) * 26**place for place, letter in enumerate(reversed(letters))) - 1


def column_letters(number: int) -> str:
    before, last = divmod(number, 26)
    return (column_letters(before - 1) if before else "") + chr(65 + last)


def parse_area(text: str) -> Area:
    """Raises ValueError."""
    found = _AREA.fullmatch(text.replace(" ", "").upper())
    if not found or not (found[1] or found[2]):
        raise ValueError(text)
    top, bottom = (int(digits) - 1 if digits else None for digits in (found[2], found[4]))
    left, right = (column_number(letters) if letters else None for letters in (found[1], found[3]))
    for first, last, size in ((top or 0, bottom, SHEET_ROWS), (left or 0, right, SHEET_COLUMNS)):
        if not first <= (first if last is None else last) < size:
            raise ValueError(text)
    return Area(top, left, bottom, right)


def _range(value: str) -> str:
    try:
        parse_area(value)
    except ValueError:
        raise invalid("expected cells such as B3:F200, B3:F, B:F or B3, the top left first") from None
    return value


def _as_text(value: Any) -> Any:
    return str(value) if type(value) is int else value


def _new_name(value: str) -> str:
    too_long = not 0 < len(value.encode("utf-16-le", "replace")) <= 62
    if "${" not in value and (too_long or re.search(r"[\[\]:*?/\\\x00-\x1f]|^'|'$", value)):
        raise invalid("a sheet's name has 1 to 31 characters, none of [ ] : * ? / \\ and no ' at an end")
    return value


class SheetReading(Model):
    sheet: Annotated[Annotated[str, BeforeValidator(_as_text)] | None, _EXCEL] = None
    """The sheet's name, or its number from 1. By default the only visible one that is filled; if there are
    several, the load stops and lists them.
    """
    range: Annotated[
        Late[Annotated[str, BeforeValidator(_as_text), AfterValidator(_range)] | None], _EXCEL
    ] = None
    """The table's cells: `B3:F200`, `B3:F`, `B:F`, `3:200`, or `B3` for all from there on. Its first filled
    row is the header.
    """
    header_rows: Annotated[Late[Annotated[int, Field(ge=1, le=MOST_HEADER_ROWS)] | None], _EXCEL] = None
    """How many rows the header has. By default its merged cells tell."""
    error_cells: Annotated[Late[Literal["dirty", "empty"]], _EXCEL] = "dirty"
    """Whether a cell such as `#N/A` makes its row dirty, or is NULL."""


class SheetWriting(Model):
    sheet: Annotated[Annotated[str, BeforeValidator(_as_text), AfterValidator(_new_name)] | None, _EXCEL] = (
        None
    )
    """The sheet to add, replace or append to. By default the workbook's only one, or `Sheet1`."""
