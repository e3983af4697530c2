"""Tab-separated text with backslash escapes, as PostgreSQL's COPY and MySQL's LOAD DATA both take it."""

import re
from collections.abc import Sequence

import pyarrow as pa
import pyarrow.compute as pc

from headwater.connectors.values.arrays import null_where, rewritten
from headwater.connectors.values.text import escaped, lines

_NULL = "\\N"
_WRITTEN = {"\\": "\\\\", "\t": "\\t", "\n": "\\n", "\r": "\\r"}
_READ = {"b": "\b", "f": "\f", "n": "\n", "r": "\r", "t": "\t", "v": "\v"}


def to_tab_text(columns: Sequence[pa.Array]) -> pa.Buffer:
    return lines([escaped(column, _WRITTEN) for column in columns], "\t", _NULL)


def from_tab_text(data: bytes, width: int) -> list[pa.Array]:
    """The columns, as text."""
    cells = pc.split_pattern(pa.array([data[:-1].replace(b"\n", b"\t")], pa.string()), "\t").values
    cells = null_where(cells, pc.equal(cells, _NULL))
    cells = rewritten(cells, pc.match_substring(cells, "\\"), _unescaped)
    return [cells[column::width] for column in range(width)]


def _unescaped(cell: str) -> str:
    return re.sub(r"\\(.)", lambda escape: _READ.get(escape[1], escape[1]), cell)
