"""Finds the delimiter and the header of a CSV file from its first lines."""

import re
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from headwater.connectors.files import csv_records
from headwater.connectors.files.text_blocks import MAX_RECORD_BYTES, blocks, check_utf8, count_lines
from headwater.errors import BuildError

DELIMITERS = ",;\t|"
_SAMPLE = 50


@dataclass(frozen=True)
class Layout:
    delimiter: bytes
    names: tuple[str, ...]
    start: int
    """Where the rows begin, in the file's text as UTF-8."""
    first_line: int
    estimated_rows: int
    quotes_all: bool


def find_layout(
    path: Path, delimiter: str | None, header: bool, encoding: str | None = None, skip_lines: int = 0
) -> Layout:
    head = b""
    for block in blocks(path, encoding):
        head += block
        if count_lines(head) > skip_lines + _SAMPLE or len(head) > MAX_RECORD_BYTES:
            break
    else:
        head += b"" if head.endswith((b"\n", b"\r")) else b"\n"
    # Above the header may also stand Excel's own sep= line, and blank lines.
    above = re.match(
        rb"(?:[^\r\n]*(?:\r\n|\n|\r)){0,%d}(?:\"?sep=(.)\"?(?:\r\n|\n|\r))?%b"
        % (skip_lines, rb"(?:[ ,;\t]*[\r\n]+)*" * header),
        head,
    )
    assert above is not None
    body, line = head[above.end() :], 1 + count_lines(above[0])
    if not body.strip():
        raise BuildError(f"{path.name} is empty{', so it has no header' if header else ''}")
    given = delimiter.encode() if delimiter else above[1]
    mark = given or _delimiter(body, path)
    first = next(csv_records.records(body, mark), None)
    if first is None:
        raise BuildError(f"{path.name}, line {line}: a quote is opened and never closed")
    cells = csv_records.fields(first.text, mark)
    size = path.stat().st_size * count_lines(head) // len(head)
    quotes_all = all(cell.startswith(b'"') for cell in cells)
    if not header:
        return Layout(
            mark, tuple(f"column_{n + 1}" for n in range(len(cells))), above.end(), line, size, quotes_all
        )
    check_utf8(first.text, path, line)
    names = [_name(cell) for cell in cells]
    if not skip_lines:
        _refuse_title(names, body, [given] if given else [d.encode() for d in DELIMITERS], path, line)
    filled = tuple(name or f"column_{n + 1}" for n, name in enumerate(names))
    return Layout(
        mark, filled, above.end() + first.end, line + count_lines(body[: first.end]), size, quotes_all
    )


def _name(cell: bytes) -> str:
    text = cell.strip()
    # Spaces inside quotes are meant.
    return csv_records.unquoted(text).decode() if text.startswith(b'"') else text.decode().strip()


def _widths(body: bytes, mark: bytes) -> list[int]:
    """How many fields the first records have; 0 for one whose quotes do not fit this delimiter."""
    rows = (csv_records.fields(r.text, mark) for r in csv_records.records(body, mark) if r.text.strip())
    return [
        0 if any(map(csv_records.has_stray_quote, cells)) else len(cells) for cells in islice(rows, _SAMPLE)
    ]


def _delimiter(body: bytes, path: Path) -> bytes:
    """Of those that split the first line, the one that splits most lines alike, then into most fields."""
    usual = b"\t" if path.suffix.lower() in (".tsv", ".tab") else b","
    scores = {}
    for mark in dict.fromkeys([usual, *(delimiter.encode() for delimiter in DELIMITERS)]):
        widths = _widths(body, mark)
        if widths and widths[0] > 1:
            scores[mark] = (widths.count(widths[0]), widths[0])
    return max(scores, key=scores.__getitem__, default=usual)


def _refuse_title(names: list[str], body: bytes, marks: list[bytes], path: Path, line: int) -> None:
    if not names[0] or any(names[1:]):
        return
    for mark in marks:
        below = _widths(body, mark)[1:]
        tabular = [width for width in below if width > 1]
        if len(tabular) >= 2 and len(tabular) * 2 > len(below) and len(set(tabular)) == 1:
            raise BuildError(
                f"{path.name}, line {line}: this line names one column, but those below have {tabular[0]}. "
                "If it is a title, skip it with the option skip_lines; if not, name the delimiter"
            )
