"""Rows of MySQL's text protocol to Arrow, a column at a time."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pyarrow as pa

from headwater.connectors.mysql.row_packets import Rows
from headwater.connectors.values.arrays import cut_out

_NULL = 0xFB
_LONG_SIZES = {0xFC: 2, 0xFD: 3, 0xFE: 8}
"""How many bytes tell the size of a value that starts with one of these."""


def columns(found: Rows, count: int) -> Iterator[pa.Array]:
    """Each as bytes. One array holds the reading position in every row."""
    buffer, at = pa.py_buffer(found.data), found.starts
    octets = np.frombuffer(buffer, np.uint8)
    words: Any = np.ndarray((len(octets) - 8,), "<i8", buffer, strides=(1,))
    for _ in range(count):
        first = octets[at]
        null = first == _NULL
        sizes, at = np.where(null, 0, first).astype(np.int64), at + 1
        for marker, width in _LONG_SIZES.items() if first.max() > _NULL else ():
            long = first == marker
            sizes[long] = words[at[long]] & (2 ** min(8 * width, 63) - 1)
            at[long] += width
        yield cut_out(buffer, at, at + sizes, null)
        at = at + sizes
