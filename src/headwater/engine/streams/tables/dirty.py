"""Records that a source cannot read: a second reader of it picks them out, and writes them to files."""

import json
from collections.abc import Iterator, Mapping
from contextlib import suppress
from functools import lru_cache
from itertools import islice
from pathlib import Path

from headwater.connectors.protocols import DirtyRow
from headwater.engine.streams.tables.definitions import DirtySide, column_lines, create_table
from headwater.engine.streams.tables.folders import file_options
from headwater.engine.streams.tables.layouts import layout
from headwater.sql.dialects import FLINK
from headwater.sql.tables import Column, Table
from headwater.sql.types import TEXT

_KEPT = Table(tuple(Column(name, TEXT) for name in ("source", "place", "column", "cause", "text")))
_GIVEN = Table(_KEPT.columns[1:])


def setting_aside(
    name: str, side: DirtySide, own: Mapping[str, str], folder: str
) -> tuple[dict[str, str], str]:
    """The tables by their names, and the insert. `own` are the user's options for the source."""
    reader, keeper = f"headwater_dirty_of_{name}", f"headwater_dirty_from_{name}"
    # Two readers under one id would overwrite each other's offsets and metrics.
    shared = {option: value for option, value in own.items() if not option.endswith((".id", "id.prefix"))}
    tables = {
        reader: create_table(reader, [*column_lines(_GIVEN), *side.metadata], (), {**side.options, **shared}),
        keeper: create_table(
            keeper, column_lines(_KEPT), (), file_options(folder, layout(name, "json", _KEPT))
        ),
    }
    values = f"{FLINK.string(name)}, {side.place}, `column`, `cause`, `text`"
    return tables, f"INSERT INTO {FLINK.quote(keeper)} SELECT {values} FROM {FLINK.quote(reader)}"


def dirty_rows(folder: Path, limit: int) -> tuple[int, list[DirtyRow]]:
    """How many have been committed, and the first of them."""
    parts, count = [], 0
    for file in folder.glob("part-*"):
        with suppress(FileNotFoundError):
            status = file.stat()
            count += _count_in(file, status.st_size)
            parts.append((status.st_mtime_ns, file))
    return count, list(islice((row for _, file in sorted(parts) for row in _rows_in(file)), limit))


@lru_cache(maxsize=100_000)
def _count_in(file: Path, _size: int) -> int:
    with file.open("rb") as lines:
        return sum(1 for _ in lines)


def _rows_in(file: Path) -> Iterator[DirtyRow]:
    with suppress(FileNotFoundError), file.open("rb") as lines:
        for kept in map(json.loads, lines):
            place = f"{kept['source']}, {kept['place']}"
            yield DirtyRow(place, kept["column"], kept["cause"], {"text": kept["text"]}, is_parsed=False)
