"""What the formats have in common."""

import codecs
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import BinaryIO

import pyarrow as pa

from headwater.connectors.protocols import Batch, DirtyRow
from headwater.errors import BuildError


def sliced(
    rows: pa.RecordBatch, place: Callable[[int], str], unreadable: Sequence[DirtyRow], most_rows: int
) -> Iterator[Batch]:
    """Batches of at most so many rows, which keep their places. The first has the `unreadable`."""

    def place_from(start: int) -> Callable[[int], str]:
        return lambda row: place(start + row)

    for start in range(0, max(rows.num_rows, 1), most_rows):
        yield Batch(rows.slice(start, most_rows), place_from(start), () if start else unreadable)


def numbered(
    rows: pa.RecordBatch,
    line_numbers: Callable[[], Sequence[int]],
    unreadable: Sequence[DirtyRow],
    most_rows: int,
) -> Iterator[Batch]:
    """Batches whose rows know their lines. These are only worked out if a row turns out dirty."""
    return sliced(rows, lambda row: f"line {line_numbers()[row]}", unreadable, most_rows)


def append_to(file: BinaryIO, old: Path, encoding: str = "utf-8") -> None:
    """Start `file` with the text of `old`, ending in a line feed. It must be encoded as what follows is."""
    decoder = codecs.getincrementaldecoder(encoding)()
    last = "\n"
    with old.open("rb") as source:
        try:
            while block := source.read(1 << 20):
                last = decoder.decode(block)[-1:] or last
                file.write(block)
            decoder.decode(b"", final=True)
        except UnicodeError:
            raise BuildError(
                f"{old.name} is not {encoding.upper()}, so rows cannot be appended to it"
            ) from None
    if last not in "\r\n":
        file.write("\n".encode(encoding))
