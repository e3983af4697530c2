"""Plain tables for a terminal."""

import unicodedata
from collections.abc import Sequence


def table(header: Sequence[str], rows: Sequence[Sequence[object]]) -> str:
    """Plain aligned columns, numbers to the right."""
    cells = [
        list(header),
        *([f"{value:,}" if isinstance(value, int) else str(value) for value in row] for row in rows),
    ]
    widths = [max(map(_width, column)) for column in zip(*cells, strict=True)]
    numeric = [bool(rows) and isinstance(rows[0][n], int) for n in range(len(header))]

    def padded(text: str, width: int, right: bool) -> str:
        space = " " * (width - _width(text))
        return space + text if right else text + space

    return "\n".join("  ".join(map(padded, row, widths, numeric)).rstrip() for row in cells)


def _width(text: str) -> int:
    return sum(2 if unicodedata.east_asian_width(character) in "WF" else 1 for character in text)
