"""Takes batches from the source's types to the target's, and into it, setting dirty rows aside."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from headwater.connectors.protocols import Batch, DirtyRow, Load, Refused, Writer
from headwater.connectors.values.arrays import mask_of, positions
from headwater.connectors.values.convert import convert
from headwater.connectors.values.text import to_text
from headwater.engine.transfer.cursor import Cursor
from headwater.engine.transfer.dirty import DirtyRows
from headwater.spec.endpoints import KEYED_MODES
from headwater.sql.tables import Column
from headwater.sql.types import Kind

Fault = tuple[str | None, str]
"""A column, if one is to blame, and the cause."""
_DIRTY_CHUNK = 1000


@dataclass(frozen=True)
class Prepared:
    """A batch that is ready to write."""

    source: Batch
    rows_before: int
    faults: Mapping[int, Fault]
    """By position in `source`."""
    rows: pa.RecordBatch
    origins: Any
    """For each of `rows`, its position in `source`."""
    payload: Any
    cursor: Cursor | None
    cursor_values: pa.Array | None


class Loader:
    def __init__(
        self, columns: Sequence[Column], load: Load, writer: Writer, table: str, dirty: DirtyRows
    ) -> None:
        self._columns = columns
        self._load = load
        self._writer = writer
        self._table = table
        self._dirty = dirty
        keyed = load.mode in KEYED_MODES
        self._key = [n for n, column in enumerate(load.columns) if keyed and column.name in load.key]

    def prepare(self, batch: Batch, rows_before: int, cursor: tuple[Cursor, int] | None = None) -> Prepared:
        """Does not touch the target, so it can run ahead of `write`. `cursor` comes with its column."""
        rows, origins = batch.rows, np.arange(batch.rows.num_rows)
        marks = cursor[0].values(rows.column(cursor[1])) if cursor else None

        def keep(mask: pa.Array | None) -> None:
            nonlocal rows, origins, marks
            if mask is not None:
                rows, origins = rows.filter(mask), origins[mask.to_numpy(zero_copy_only=False)]
                marks = marks if marks is None else marks.filter(mask)

        if cursor:
            keep(cursor[0].wanted(marks))
        rows, found = self._converted(rows)
        faults = {int(origins[position]): fault for position, fault in sorted(found.items())}
        keep(pc.invert(mask_of(rows.num_rows, list(found))) if found else None)
        if cursor:
            keep(cursor[0].unseen(rows, marks))
        return Prepared(
            batch,
            rows_before,
            faults,
            rows,
            origins,
            self._encode(rows),
            cursor[0] if cursor else None,
            marks,
        )

    def _converted(self, rows: pa.RecordBatch) -> tuple[pa.RecordBatch, dict[int, Fault]]:
        faults: dict[int, Fault] = {}
        arrays = []
        for n, (array, source, target) in enumerate(
            zip(rows.columns, self._columns, self._load.columns, strict=True)
        ):
            values, unfit = convert(array, source.type, target.type)
            unfit = {**self._writer.screen(values, target), **unfit}
            if array.null_count and (not target.nullable or n in self._key):
                cause = (
                    "is NULL, and a key cannot be"
                    if n in self._key
                    else "is NULL, and the column needs a value"
                )
                unfit |= dict.fromkeys(positions(array.is_null()), cause)
            for position, cause in unfit.items():
                faults.setdefault(position, (target.name, cause))
            arrays.append(values)
        return pa.RecordBatch.from_arrays(arrays, [column.name for column in self._load.columns]), faults

    def _encode(self, rows: pa.RecordBatch) -> Any:
        return self._writer.encode(self._one_per_key(rows) if self._key else rows) if rows.num_rows else None

    def _one_per_key(self, rows: pa.RecordBatch) -> pa.RecordBatch:
        """As if written one by one: an upsert keeps the last row of a key, and ignore the first."""
        groups: Any = 0
        for position in self._key:
            array, logical = rows.column(position), self._load.columns[position].type
            codes = pc.dictionary_encode(to_text(array, logical) if logical.kind is Kind.NESTED else array)
            combined = pc.dictionary_encode(
                pa.array(groups * len(rows) + codes.indices.to_numpy().astype(np.int64))
            )
            if len(combined.dictionary) == len(rows):
                return rows
            groups = combined.indices.to_numpy().astype(np.int64)
        if self._load.mode == "ignore":
            return rows.take(np.sort(np.unique(groups, return_index=True)[1]))
        return rows.take(np.sort(len(rows) - 1 - np.unique(groups[::-1], return_index=True)[1]))

    def write(self, prepared: Prepared) -> int:
        """Gives the number of rows written."""
        self._dirty.set_aside(self._table, prepared.source.unreadable)
        self._dirty.set_aside(self._table, self._dirty_rows(prepared, prepared.faults.items()))
        return self._write(prepared)

    def _write(self, prepared: Prepared) -> int:
        """What the target refuses is halved until the rows to blame stand alone."""
        count = prepared.rows.num_rows
        try:
            written = self._writer.write(prepared.payload) if count else 0
            if prepared.cursor:
                prepared.cursor.advance(prepared.rows, prepared.cursor_values)
            return written
        except Refused as refusal:
            fault = (refusal.column, refusal.cause)
        if count == 1:
            self._dirty.set_aside(
                self._table, self._dirty_rows(prepared, [(int(prepared.origins[0]), fault)])
            )
            return 0
        written = 0
        for half in (slice(count // 2), slice(count // 2, count)):
            rows, marks = prepared.rows[half], prepared.cursor_values and prepared.cursor_values[half]
            written += self._write(
                replace(
                    prepared,
                    rows=rows,
                    origins=prepared.origins[half],
                    payload=self._encode(rows),
                    cursor_values=marks,
                )
            )
        return written

    def _dirty_rows(self, prepared: Prepared, faults: Iterable[tuple[int, Fault]]) -> Iterator[DirtyRow]:
        batch, listed = prepared.source, list(faults)
        names = [column.name for column in self._columns]
        for start in range(0, len(listed), _DIRTY_CHUNK):
            chunk = listed[start : start + _DIRTY_CHUNK]
            rows = batch.rows.take([position for position, _ in chunk])
            texts = [to_text(a, c.type).to_pylist() for a, c in zip(rows.columns, self._columns, strict=True)]
            for (position, (column, cause)), values in zip(chunk, zip(*texts, strict=True), strict=True):
                place = batch.place(position) if batch.place else f"row {prepared.rows_before + position + 1}"
                yield DirtyRow(place, column, cause, dict(zip(names, values, strict=True)))
