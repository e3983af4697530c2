"""A text file as blocks of UTF-8, whatever its encoding."""

import codecs
from collections.abc import Iterable, Iterator
from itertools import chain
from pathlib import Path

import numpy as np

from headwater.connectors.protocols import BATCH_BYTES
from headwater.errors import HeadwaterError

MAX_RECORD_BYTES = 256 << 20
BYTE_ORDER_MARKS = {
    codecs.BOM_UTF32_LE: "utf-32",
    codecs.BOM_UTF32_BE: "utf-32",
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
    codecs.BOM_UTF8: "utf-8-sig",
}
_OTHER_FORMATS = {
    b"PK\x03\x04": "a zip archive or a workbook",
    b"\x1f\x8b": "gzip",
    b"PAR1\x15": "Parquet",
    b"\xd0\xcf\x11\xe0\xa1\xb1": "an .xls workbook or one with a password",
    b"%PDF-": "a PDF document",
    b"SQLite format 3\0": "a SQLite database",
    b"\x28\xb5\x2f\xfd": "compressed with zstd",
    b"\xfd7zXZ\0": "compressed with xz",
    b"BZh91AY&SY": "compressed with bzip2",
    b"7z\xbc\xaf\x27\x1c": "a 7z archive",
    b"Rar!\x1a\x07": "a RAR archive",
    b"\x89PNG": "a picture",
    b"\xff\xd8\xff": "a picture",
}
_START_BYTES = 8192
_CUT_SHORT = "the text ends inside a character; was the file cut short?"


def raw_blocks(path: Path) -> Iterator[bytes]:
    with path.open("rb") as file:
        yield from iter(lambda: file.read(BATCH_BYTES), b"")


def evident_encoding(start: bytes, name: str, given: str | None = None) -> str | None:
    """The one that a byte-order mark names, else the one given, else UTF-16 if its NUL bytes show."""
    for magic, other in _OTHER_FORMATS.items():
        if start.startswith(magic):
            raise HeadwaterError(f"{name} is {other}, not text")
    if marked := next((name for mark, name in BYTE_ORDER_MARKS.items() if start.startswith(mark)), None):
        return marked
    if given in (None, "utf-16"):
        return _unmarked_utf16(start[:_START_BYTES]) or (given and "utf-16-le")
    # Files in Big5 come from Windows, which has added characters to it.
    return "cp950" if given == "big5" else given


def _unmarked_utf16(start: bytes) -> str | None:
    if b"\0" in start[:2]:
        return "utf-16-le" if start[0] else "utf-16-be"
    # Text in UTF-8 may hold a NUL here and there.
    if b"\0" not in start or (
        start.count(0) * 5 < len(start) and "\ufffd" not in start.decode(errors="replace")[:-1]
    ):
        return None
    units = np.frombuffer(start, "<u2", len(start) // 2)
    little, big = (np.isin(units, signs).sum() for signs in ((10, 13), (10 << 8, 13 << 8)))
    return None if little == big else "utf-16-le" if little > big else "utf-16-be"


def blocks(path: Path, encoding: str | None) -> Iterator[bytes]:
    """The text without its byte-order mark. A block may end inside a character."""
    raw = raw_blocks(path)
    first = next(raw, b"")
    encoding = evident_encoding(first, path.name, encoding) or "utf-8"
    if encoding in ("utf-8", "utf-8-sig"):
        yield first.removeprefix(codecs.BOM_UTF8)
        yield from raw
        return
    decoder = codecs.getincrementaldecoder(encoding)()
    line = 1
    for block in chain([first], raw, [b""]):
        state = decoder.getstate()
        try:
            text = decoder.decode(block, final=not block).encode()
        except UnicodeError:
            decoder.setstate(state)
            decoder.errors = "replace"
            line += decoder.decode(block).partition("\ufffd")[0].count("\n")
            cause = _not_in(encoding) if block else _CUT_SHORT
            raise HeadwaterError(f"{path.name}, line {line}: {cause}") from None
        line += text.count(b"\n")
        if block:
            yield text if block is not first else text.removeprefix(codecs.BOM_UTF8)


def without_last_lines(text: Iterable[bytes], count: int, path: Path) -> Iterator[bytes]:
    """Lines with nothing but spaces and delimiters do not count."""
    if not count:
        yield from text
        return
    held = b""
    for block in text:
        held += block
        cut = len(held)
        for _ in range(count):
            filled = len(held[:cut].rstrip(b' \t\r\n\x1a,;|"'))
            cut = max(held.rfind(b"\n", 0, filled), held.rfind(b"\r", 0, filled)) + 1
        yield held[:cut]
        if len(held := held[cut:]) > MAX_RECORD_BYTES:
            raise HeadwaterError(f"the last lines of {path.name} take over {MAX_RECORD_BYTES >> 20} MB")


def _not_in(encoding: str) -> str:
    return (
        f"this is not {encoding}; name the file's encoding, such as gb18030, big5 or cp1252, "
        "with the option encoding"
    )


def check_utf8(data: bytes, path: Path, first_line: int) -> None:
    try:
        data.decode()
    except UnicodeDecodeError as error:
        line = first_line + count_lines(data[: error.start])
        # One byte alone may as well be a letter of another encoding.
        is_cut = error.end >= len(data) - 1 and not data[max(error.start - 1, 0) : error.end][:-1].isascii()
        raise HeadwaterError(
            f"{path.name}, line {line}: {_CUT_SHORT if is_cut else _not_in('UTF-8')}"
        ) from None


def count_lines(data: bytes) -> int:
    """Line feeds; or, where there are none, the carriage returns of an old Mac's file."""
    return int(np.count_nonzero(np.frombuffer(data, np.uint8) == 10)) or data.count(b"\r")


def too_long(path: Path, line: int, hint: str = "") -> HeadwaterError:
    return HeadwaterError(f"{path.name}, line {line}: a row is longer than {MAX_RECORD_BYTES >> 20} MB{hint}")
