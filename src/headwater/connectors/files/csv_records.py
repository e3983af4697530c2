"""Finds where the records of delimited text begin and end.

Well-formed text is cut by counting quotes, a block at a time. Records are only looked at one by one
in a block with something odd in it, or to tell on which line a dirty row stands.
"""

import re
from collections.abc import Iterable, Iterator
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np

from headwater.connectors.files.text_blocks import MAX_RECORD_BYTES, count_lines, too_long
from headwater.errors import HeadwaterError

_QUOTED = rb'"(?:[^"]++|"")*+"'
_LINE_END = re.compile(rb"\r\n|\n|\r")


class Chunk(NamedTuple):
    """Whole records."""

    data: bytes
    first_line: int
    well_formed: bool


class Record(NamedTuple):
    text: bytes
    """Without its line end."""
    line: int
    end: int


class _Grammar(NamedTuple):
    record: re.Pattern[bytes]
    field: re.Pattern[bytes]


@cache
def _grammar(delimiter: bytes) -> _Grammar:
    # A quote opens a field only at its start; further in, as in 5" pipe, it is a character.
    mark = re.escape(delimiter)
    field = rb'(?:%b|(?!"))[^%b\r\n]*+' % (_QUOTED, mark)
    return _Grammar(
        re.compile(rb"(%b(?:%b%b)*+)(?:\r\n|\n|\r)" % (field, mark, field)),
        re.compile(rb"%b(%b)" % (mark, field)),
    )


def records(data: bytes, delimiter: bytes, line: int = 1) -> Iterator[Record]:
    """The complete records at the start of `data`."""
    pattern, position = _grammar(delimiter).record, 0
    while match := pattern.match(data, position):
        position = match.end()
        yield Record(match[1], line, position)
        line += 1 + (len(_LINE_END.findall(match[1])) if b'"' in match[1] else 0)


def fields(record: bytes, delimiter: bytes) -> list[bytes]:
    """The fields as they are written, with their quotes."""
    if b'"' not in record:
        return record.split(delimiter)
    return _grammar(delimiter).field.findall(delimiter + record)


def has_stray_quote(field: bytes) -> bool:
    return field.startswith(b'"') and not re.fullmatch(_QUOTED, field)


def unquoted(field: bytes) -> bytes:
    return field[1:-1].replace(b'""', b'"') if re.fullmatch(_QUOTED, field) else field


def chunks(blocks: Iterable[bytes], delimiter: bytes, path: Path, line: int) -> Iterator[Chunk]:
    pending = b""
    wait_for = 0
    for block in blocks:
        pending += block
        if len(pending) < wait_for:
            continue
        # A carriage return at the very end may be the first half of a line end.
        end, well_formed = _whole_records(pending.removesuffix(b"\r"), delimiter)
        # A row that spans many blocks is searched again only each time that it has doubled.
        wait_for = 0 if end else min(2 * len(pending), MAX_RECORD_BYTES)
        if end:
            data, pending = pending[:end], pending[end:]
            yield Chunk(data, line, well_formed)
            line += count_lines(data)
        elif len(pending) >= MAX_RECORD_BYTES:
            raise too_long(path, line, "; is a quote left open?")
    if pending:
        pending += b"" if pending.endswith((b"\n", b"\r")) else b"\n"
        end, well_formed = _whole_records(pending, delimiter)
        if end < len(pending):
            line += count_lines(pending[:end])
            raise HeadwaterError(f"{path.name}, line {line}: a quote is opened and never closed")
        yield Chunk(pending, line, well_formed)


def _whole_records(data: bytes, delimiter: bytes) -> tuple[int, bool]:
    """Where the last complete record ends, and whether every quote before that is in its place."""
    end = _last_line_end(data, len(data))
    if data.find(b'"', 0, end) < 0:
        return end, True
    codes = np.frombuffer(data, np.uint8, end)
    quotes = np.flatnonzero(codes == ord('"'))
    is_edge = np.zeros(256, np.bool_)
    is_edge[list(b'"\r\n' + delimiter)] = True
    # Index -1 is the last line end, which stands in well for the start of the data.
    if not (is_edge[codes[quotes[0::2] - 1]].all() and is_edge[codes[quotes[1::2] + 1]].all()):
        return max((record.end for record in records(data, delimiter)), default=0), False
    while (before := int(np.searchsorted(quotes, end))) % 2:
        end = _last_line_end(data, int(quotes[before - 1]))
    return end, True


def _last_line_end(data: bytes, before: int) -> int:
    feed = data.rfind(b"\n", 0, before)
    return max(feed, data.rfind(b"\r", feed + 1, before)) + 1
