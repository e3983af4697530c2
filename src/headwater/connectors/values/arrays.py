"""Operations on whole Arrow arrays that Arrow lacks."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc


def is_text(array: pa.Array) -> bool:
    return bool(array.type == pa.string())


def offsets_of(array: pa.Array) -> Any:
    """Where each value of a text or binary array starts in its data buffer, and where the last ends."""
    return np.frombuffer(array.buffers()[1], np.int32, len(array) + 1, array.offset * 4)


def bytes_of(array: pa.Array) -> pa.Buffer:
    """The values of a text or binary array, end to end, without a copy."""
    data = array.buffers()[2]
    if data is None or not len(array):
        return pa.py_buffer(b"")
    offsets = offsets_of(array)
    return data[int(offsets[0]) : int(offsets[-1])]


def present(array: pa.Array, candidates: bytes) -> bytes:
    """Those of the bytes that occur in a text array: a cheap test before a costly kernel."""
    data = bytes_of(array).to_pybytes()
    return bytes(byte for byte in candidates if byte in data)


def longest(array: pa.Array) -> int:
    """The length in bytes of the longest value."""
    return int(np.diff(offsets_of(array)).max(initial=0)) if len(array) else 0


def positions(mask: pa.Array) -> list[int]:
    return list(pc.indices_nonzero(mask).to_pylist())


def null_where(array: pa.Array, mask: pa.Array) -> pa.Array:
    return pc.if_else(pc.fill_null(mask, False), pa.scalar(None, array.type), array)


def mask_of(length: int, at: Sequence[int]) -> pa.Array:
    mask = np.zeros(length, np.bool_)
    mask[list(at)] = True
    return pa.array(mask)


def masked(numbers: Any, null: Any) -> pa.Array:
    """NumPy's numbers, NULL where the mask says so, if there is one. Arrow would take it value by value."""
    valid = None if null is None else pa.py_buffer(np.packbits(~null, bitorder="little"))
    data = pa.py_buffer(np.ascontiguousarray(numbers))
    return pa.Array.from_buffers(pa.from_numpy_dtype(numbers.dtype), len(numbers), [valid, data])


def mapped(array: pa.Array, function: Callable[[Any], Any], to: pa.DataType) -> pa.Array:
    """Apply a Python function to each distinct value. For the few values that no kernel handles."""
    encoded = pc.dictionary_encode(array)
    return pa.array(map(function, encoded.dictionary.to_pylist()), to).take(encoded.indices)


def rewritten(text: pa.Array, mask: pa.Array, function: Callable[[str], str]) -> pa.Array:
    mask = pc.fill_null(mask, False)
    if not mask.true_count:
        return text
    return pc.replace_with_mask(text, mask, mapped(text.filter(mask), function, pa.string()))


def joined(*parts: pa.Array | str) -> pa.Array:
    """Concatenate texts row by row; NULL where any is."""
    return pc.binary_join_element_wise(*parts, "")


def to_hex(binary: pa.Array) -> pa.Array:
    offsets = offsets_of(binary)
    digits = bytes_of(binary).to_pybytes().hex().encode()
    return _rebuilt(pa.string(), binary, (offsets - offsets[0]) * 2, digits)


def from_hex(text: pa.Array) -> pa.Array:
    """Raises ValueError unless each value is an even number of hex digits."""
    filled = pc.fill_null(text, "")
    offsets = offsets_of(filled)
    data = bytes.fromhex(bytes_of(filled).to_pybytes().decode())
    if (np.diff(offsets) % 2).any() or len(data) * 2 != offsets[-1] - offsets[0]:
        raise ValueError("not hex")
    return _rebuilt(pa.binary(), text, (offsets - offsets[0]) // 2, data)


def _rebuilt(to: pa.DataType, like: pa.Array, offsets: Any, data: bytes) -> pa.Array:
    validity = like.is_valid().buffers()[1] if like.null_count else None
    return pa.Array.from_buffers(to, len(like), [validity, pa.py_buffer(offsets), pa.py_buffer(data)])


def flat(column: pa.Array | pa.ChunkedArray) -> pa.Array:
    if not isinstance(column, pa.ChunkedArray):
        return column
    return column.chunk(0) if column.num_chunks == 1 else column.combine_chunks()


def slices(rows: pa.RecordBatch, most_rows: int, most_bytes: int) -> Iterator[pa.RecordBatch]:
    """The batch in pieces that have at most so many rows, and on average so many bytes."""
    step = max(1, min(most_rows, rows.num_rows * most_bytes // max(rows.nbytes, 1)))
    for start in range(0, rows.num_rows, step):
        yield rows.slice(start, step)


def cut_out(data: pa.Buffer, starts: Any, ends: Any, null: Any = None) -> pa.Array:
    """The spans of a buffer, which are in order and do not overlap, as a binary array."""
    # Seen as one array, the buffer alternates between a wanted value and what lies between two of them.
    offsets = np.empty(2 * len(starts), np.int32)
    offsets[0::2], offsets[1::2] = starts, ends
    alternating = pa.Array.from_buffers(pa.binary(), len(offsets) - 1, [None, pa.py_buffer(offsets), data])
    wanted = masked(np.arange(0, len(offsets), 2, dtype=np.int32), null)
    return pc.take(alternating, wanted, boundscheck=False)
