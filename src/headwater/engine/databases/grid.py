"""Gathers the rows of a reply, within its limits."""

from collections.abc import Sequence
from dataclasses import dataclass

from headwater.connectors.console import Cell, Heading
from headwater.engine.databases.model import ResultColumn, Rows

MOST_ROWS = 100_000
REPLY_BYTES = 8_000_000
CELL_CHARACTERS = 10_000
# What a cell costs beside its text, so that a million NULLs count too.
_CELL_BYTES = 8


def cell_text(cell: str | bytes | int | float) -> str:
    return f"\\x{cell.hex()}" if isinstance(cell, bytes) else str(cell)


def cut(text: str, characters: int) -> str:
    return text if len(text) <= characters else f"{text[:characters]}…"


@dataclass
class Room:
    """What is left for the results of one reply."""

    bytes: int = REPLY_BYTES


class Grid:
    def __init__(self, most_rows: int, room: Room) -> None:
        self.cell_characters = CELL_CHARACTERS
        self._most_rows = most_rows
        self._room = room
        self._headings: Sequence[Heading] | None = None
        self._rows: list[list[str | None]] = []
        self._more = False
        self._types: dict[int, set[type]] = {}

    def begin(self, headings: Sequence[Heading]) -> None:
        self._headings = headings
        self._types = {n: set() for n, heading in enumerate(headings) if heading.numeric is None}
        self._room.bytes -= sum(_size(heading.name) for heading in headings)
        # However wide a row is, one fits in a reply.
        self.cell_characters = min(CELL_CHARACTERS, REPLY_BYTES // (5 * len(headings) or 1))

    def take(self, row: Sequence[Cell]) -> bool:
        cells = [None if cell is None else self._shown(cell) for cell in row]
        size = sum(map(_size, cells))
        if len(self._rows) == self._most_rows or size > self._room.bytes:
            self._more = True
            return False
        self._room.bytes -= size
        self._rows.append(cells)
        for position, seen in self._types.items():
            seen.add(type(row[position]))
        return True

    def _shown(self, cell: str | bytes | int | float) -> str:
        start = cell[: self.cell_characters] if isinstance(cell, bytes) else cell
        return cut(cell_text(start), self.cell_characters)

    def result(self) -> Rows | None:
        if self._headings is None:
            return None
        columns = [
            ResultColumn(name, _all_numbers(self._types[n]) if numeric is None else numeric)
            for n, (name, numeric) in enumerate(self._headings)
        ]
        return Rows(columns, self._rows, self._more)


def _size(text: str | None) -> int:
    return _CELL_BYTES + len((text or "").encode())


def _all_numbers(types: set[type]) -> bool:
    return bool(types & {int, float}) and not types & {str, bytes}
