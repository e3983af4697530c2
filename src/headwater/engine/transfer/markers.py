"""What a merge's marker says of each row, and in which order its rows can be applied in bulk."""

from collections.abc import Iterator
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from headwater.connectors.values.text import to_text
from headwater.errors import quoted
from headwater.spec.endpoints import Marker
from headwater.sql.tables import Column


class Actions(NamedTuple):
    deleted: Any
    """A mask of the rows."""
    skipped: Any
    unmarked: dict[int, str]
    """Causes, by position, where the marker has none of its values."""


def read(values: pa.Array, column: Column, marker: Marker) -> Actions:
    text = to_text(values, column.type)

    def among(wanted: list[str]) -> Any:
        return pc.is_in(text, pa.array(wanted, pa.string())).to_numpy(zero_copy_only=False)

    known = list(dict.fromkeys([*marker.insert, *marker.update, *marker.delete, *marker.skip]))
    others = np.flatnonzero(~among(known))
    expected = f"not one of the markers {', '.join(map(quoted, known))}"
    unmarked = {
        position: f"is NULL, {expected}" if value is None else f"{quoted(value)} is {expected}"
        for position, value in zip(others.tolist(), text.take(others).to_pylist(), strict=True)
    }
    return Actions(among(marker.delete), among(marker.skip), unmarked)


def in_order(deleted: Any, keys: Any) -> Iterator[tuple[Any, bool]]:
    """The positions of rows to apply together, and whether they are deletes.

    Rows that bear on each other share a number in `keys`, which is None if none do. A delete may go ahead
    of the writes of other keys, where it can only make room, but never ahead of one of its own.
    """
    cuts = [0]
    if keys is not None:
        by_key = np.argsort(keys, kind="stable")
        earlier, later = by_key[:-1], by_key[1:]
        turns = (keys[earlier] == keys[later]) & ~deleted[earlier] & deleted[later]
        for delete, write in sorted(zip(later[turns].tolist(), earlier[turns].tolist(), strict=True)):
            if write >= cuts[-1]:
                cuts.append(delete)
    for start, end in pairwise([*cuts, len(deleted)]):
        for deletes in (True, False):
            at = start + np.flatnonzero(deleted[start:end] == deletes)
            if len(at):
                yield at, deletes
