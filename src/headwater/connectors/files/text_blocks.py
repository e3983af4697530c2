"""A text file as blocks of UTF-8, whatever its encoding."""

import codecs
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from headwater.connectors.protocols import BATCH_BYTES
from headwater.errors import HeadwaterError

MAX_RECORD_BYTES = 256 << 20
_MARKS = {
    codecs.BOM_UTF32_LE: "utf-32",
    codecs.BOM_UTF32_BE: "utf-32",
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
    codecs.BOM_UTF8: "utf-8",
}
_OTHER_FORMATS = {b"PK\x03\x04": "a zip archive or a workbook", b"\x1f\x8b": "gzip", b"PAR1\x15": "Parquet"}


def blocks(path: Path, encoding: str | None) -> Iterator[bytes]:
    """The text without its byte-order mark. A block may end inside a character."""
    with path.open("rb") as file:
        block = file.read(BATCH_BYTES)
        for start, name in _OTHER_FORMATS.items():
            if block.startswith(start):
                raise HeadwaterError(f"{path.name} is {name}, not text")
        encoding = next((name for mark, name in _MARKS.items() if block.startswith(mark)), encoding)
        if encoding is None and b"\0" in block[:2]:
            encoding = "utf-16-le" if block[0] else "utf-16-be"
        if encoding in (None, "utf-8", "utf-8-sig"):
            yield block.removeprefix(codecs.BOM_UTF8)
            yield from iter(lambda: file.read(BATCH_BYTES), b"")
            return
        decoder = codecs.getincrementaldecoder(str(encoding))()
        line = 1
        while True:
            try:
                text = decoder.decode(block, final=not block)
            except UnicodeError as error:
                line += block.count(b"\n", 0, getattr(error, "start", 0))
                raise HeadwaterError(f"{path.name}, line {line}: this is not {encoding}") from None
            if not block:
                return
            line += text.count("\n")
            yield text.encode()
            block = file.read(BATCH_BYTES)


def check_utf8(data: bytes, path: Path, first_line: int) -> None:
    try:
        data.decode()
    except UnicodeDecodeError as error:
        line = first_line + count_lines(data[: error.start])
        raise HeadwaterError(
            f"{path.name}, line {line}: this is not UTF-8; name the file's encoding, such as gb18030, "
            "big5 or cp1252, with the option encoding"
        ) from None


def count_lines(data: bytes) -> int:
    """Line feeds; or, where there are none, the carriage returns of an old Mac's file."""
    return int(np.count_nonzero(np.frombuffer(data, np.uint8) == 10)) or data.count(b"\r")


def too_long(path: Path, line: int, hint: str = "") -> HeadwaterError:
    return HeadwaterError(f"{path.name}, line {line}: a row is longer than {MAX_RECORD_BYTES >> 20} MB{hint}")
