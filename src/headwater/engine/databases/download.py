"""Writes the rows of a query as CSV that a spreadsheet opens safely."""

import codecs
import re
from collections.abc import Sequence
from typing import BinaryIO

from headwater.connectors.console import Cell, Heading
from headwater.engine.databases.grid import cell_text
from headwater.errors import HeadwaterError

MOST_ROWS = 1_000_000
MOST_BYTES = 200_000_000
_FORMULA = re.compile(r"[\t\r\n]|\s*+[-+=@＝＋－＠]")
_NUMBER = re.compile(r"-[0-9]++(\.[0-9]++)?([eE][-+]?[0-9]++)?")
# A spreadsheet may split at semicolons or tabs, and so find a formula in the middle of a cell.
_NEEDS_QUOTES = re.compile(r'[",;\t\r\n]|\A\Z')


def _field(cell: Cell) -> str:
    if cell is None:
        return ""
    text = cell_text(cell)
    if _FORMULA.match(text) and not _NUMBER.fullmatch(text):
        text = f"'{text}"
    return '"' + text.replace('"', '""') + '"' if _NEEDS_QUOTES.search(text) else text


def csv_line(cells: Sequence[Cell]) -> bytes:
    return (",".join(map(_field, cells)) + "\r\n").encode()


def as_csv(names: Sequence[str], rows: Sequence[Sequence[Cell]]) -> bytes:
    """For rows that are at hand."""
    return codecs.BOM_UTF8 + b"".join(map(csv_line, [names, *rows]))


class Download:
    cell_characters = None

    def __init__(self, file: BinaryIO) -> None:
        self._file = file
        self._rows = self._bytes = 0
        self._excess: str | None = None

    def begin(self, headings: Sequence[Heading]) -> None:
        self._write([heading.name for heading in headings], codecs.BOM_UTF8)

    def take(self, row: Sequence[Cell]) -> bool:
        self._rows += 1
        if self._rows > MOST_ROWS:
            self._excess = f"{MOST_ROWS:,} rows"
        else:
            self._write(row)
        return self._excess is None

    def _write(self, cells: Sequence[Cell], before: bytes = b"") -> None:
        line = before + csv_line(cells)
        self._bytes += len(line)
        if self._bytes > MOST_BYTES:
            self._excess = f"{MOST_BYTES / 1e6:g} MB"
            return
        try:
            self._file.write(line)
        except OSError as error:
            # A connector would take it for a fault of its own connection.
            raise HeadwaterError(f"cannot write the download: {error.strerror or error}") from None

    def finish(self) -> int:
        """The number of rows, if all were written."""
        if self._excess:
            raise HeadwaterError(
                f"a download holds at most {self._excess}; for more, use `headwater copy` with --query"
            )
        return self._rows
