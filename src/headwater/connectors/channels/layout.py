"""A message as plain text that fits a service's limit."""

import re
from bisect import bisect_left
from collections.abc import Callable, Sequence

from headwater.connectors.channels.model import Cell, Message, Rows

CUT = "… (cut to fit)"
MOST_ROWS_SHOWN = 100
_CELL_CHARACTERS = 100
_TITLE_CHARACTERS = 200
_CONTROLS = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028\u2029]+")
# Even in plain text, the chat services read tags, links in Markdown and the names that stand for everyone.
_MARKUP = re.compile(r"<(?=\s*[a-z/@!#])|\](?=\()|@(?=_?all|所有人|here|channel|everyone)", re.IGNORECASE)


def inert(text: str) -> str:
    """It looks the same, but a space of no width breaks whatever would be read as markup or a mention."""
    return _MARKUP.sub("\\g<0>\u200b", text)


def one_line(text: str, most: int = _TITLE_CHARACTERS) -> str:
    line = _CONTROLS.sub(" ", text).strip()
    return line if len(line) <= most else line[: most - 1] + "…"


def cell_text(cell: Cell) -> str:
    return "" if cell is None else str(cell).lower() if isinstance(cell, bool) else str(cell)


def short_text(cell: Cell) -> str:
    return one_line(cell_text(cell), _CELL_CHARACTERS)


def most_that_fit(count: int, fits: Callable[[int], bool]) -> int:
    """The largest number up to `count` that fits, or 0."""
    return count if fits(count) else bisect_left(range(1, count), True, key=lambda n: not fits(n))


def rows_told(result: Rows, shown: int) -> str:
    count = len(result.rows)
    if result.has_more:
        return f"The first {shown:,} of more than {_rows(count)}."
    return f"The first {shown:,} of {_rows(count)}." if shown < count else f"{_rows(count)}."


def _rows(count: int) -> str:
    return f"{count:,} row{'s' * (count != 1)}"


def plain_text(message: Message, fits: Callable[[str], bool], escape: Callable[[str], str] = inert) -> str:
    """Rows give way first, and then the end of the text. The title and the link stay."""
    result = message.result
    lines = [_line(row) for row in (result.columns, *result.rows[:MOST_ROWS_SHOWN])] if result else []

    def written(text: str, rows: int) -> str:
        table = [*(lines[: rows + 1] if rows else ()), rows_told(result, rows)] if result else []
        parts = (escape(part) for part in (one_line(message.title), text, "\n".join(table)))
        return "\n\n".join(filter(None, [*parts, message.link]))

    text = message.text.strip()
    if fits(written(text, 0)):
        return written(text, most_that_fit(max(len(lines) - 1, 0), lambda n: fits(written(text, n))))
    return written(text[: most_that_fit(len(text), lambda n: fits(written(text[:n] + CUT, 0)))] + CUT, 0)


def _line(cells: Sequence[Cell]) -> str:
    # Not aligned, since chats show text in a proportional font.
    return " | ".join(map(short_text, cells))
