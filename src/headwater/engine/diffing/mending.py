"""Writes rows of the ledger in the target's open transaction, and notes those that it refuses."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa

from headwater.connectors.changes.replicas import Place, Replica, Rows
from headwater.connectors.protocols import Refused
from headwater.connectors.values.arrays import positions
from headwater.connectors.values.carriers import carrier
from headwater.connectors.values.convert import convert
from headwater.engine.cells import cut
from headwater.engine.diffing.model import RefusedRow
from headwater.engine.diffing.pairing import Pairing, Side
from headwater.engine.diffing.spelling import restored
from headwater.engine.replication.dirty import Fault
from headwater.engine.replication.halving import refused_of
from headwater.errors import BuildError
from headwater.sql.tables import Column, column_position
from headwater.sql.types import BOOLEAN, TEXT, TIMESTAMPTZ, LogicalType


@dataclass
class Tally:
    limit: int
    written: int = 0
    deleted: int = 0
    refused: int = 0
    refusals: list[RefusedRow] = field(default_factory=list)


class Mender:
    """It is given a side's rows as text, with column n named `r{n}`."""

    def __init__(self, replica: Replica, place: Place, pairing: Pairing, tally: Tally) -> None:
        assert place.table is not None
        self._replica, self._place, self._table = replica, place, place.table
        self._pairing, self._tally = pairing, tally
        self._shard = [pairing.target.shard[0].name] if pairing.target.shard else []
        self._key = [*self._shard, *(pairing.pairs[n].target.name for n in pairing.key)]
        self._writable = [n for n, pair in enumerate(pairing.pairs) if not pair.target.generated]

    def write(self, texts: pa.RecordBatch) -> None:
        replica, place = self._replica, self._place
        fitted, faults = self._fit(texts, self._pairing.source, self._writable)
        rows, at = self._stamped(fitted, deleted=False), np.delete(np.arange(len(texts)), list(faults))
        if not self._pairing.key:
            refused = refused_of(partial(replica.insert, place), rows, at)
        elif refused := refused_of(upsert := partial(replica.upsert, place, key=self._key), rows, at):
            # Rows may have traded the values of a unique column, or waited for another to give one up.
            at = np.array(sorted(refused))
            refused = {} if self._rewrites(rows.take(at)) else refused_of(upsert, rows, at)
        self._tally.written += len(texts) - self._note(texts, faults | refused)

    def _rewrites(self, rows: Rows) -> bool:
        if any(not (column.generated or column.name in rows.names) for column in self._table.columns):
            # The target's other columns would lose their values.
            return False
        try:
            self._replica.rewrite(self._place, rows, self._key)
        except Refused:
            return False
        return True

    def delete(self, texts: pa.RecordBatch) -> None:
        keys, faults = self._fit(texts, self._pairing.target, self._pairing.key)
        rows = self._stamped(keys, deleted=True)
        send: Callable[[Rows], object] = partial(self._replica.update, self._place, key=self._key)
        if not self._pairing.target.mark:
            rows, send = rows.select(self._key), partial(self._replica.delete, self._place)
        faults |= refused_of(send, rows, np.delete(np.arange(len(texts)), list(faults)))
        self._tally.deleted += len(texts) - self._note(texts, faults)

    def remove(self, texts: pa.RecordBatch) -> None:
        """Of each row, as many as its column `times` says."""
        fitted, faults = self._fit(texts, self._pairing.target, self._pairing.identity)
        rows = self._stamped(fitted, deleted=True).select([*fitted.names, *self._shard])
        counts, at = texts["times"].to_numpy(), np.delete(np.arange(len(texts)), list(faults))
        if len(at):
            self._replica.remove(self._place, rows.take(at), counts[at], ())
        self._note(texts, faults)
        self._tally.deleted += int(counts[at].sum())

    def _column(self, name: str, given: LogicalType) -> Column:
        column = self._table.columns[column_position(name, self._table.names, str(self._pairing.target))]
        return replace(column, type=given) if column.untyped else column

    def _fit(
        self, texts: pa.RecordBatch, side: Side, columns: Sequence[int]
    ) -> tuple[Rows, dict[int, Fault]]:
        faults: dict[int, Fault] = {}
        arrays, targets = [], []
        for n in columns:
            text, own = texts[f"r{n}"], side.columns[n].type
            target = self._column(self._pairing.pairs[n].target.name, own)
            values, unfit = convert(restored(text, own), own, target.type)
            if side.role == "source":
                unfit = {**self._replica.screen(values, target), **unfit}
            if text.null_count and not target.nullable:
                unfit |= dict.fromkeys(positions(text.is_null()), "is NULL, and the column needs a value")
            faults = {row: (target.name, cause) for row, cause in unfit.items()} | faults
            arrays.append(values)
            targets.append(target)
        return Rows(targets, pa.record_batch(arrays, [target.name for target in targets])), faults

    def _stamped(self, rows: Rows, *, deleted: bool) -> Rows:
        side = self._pairing.target
        stamps: list[tuple[Column | None, LogicalType, Any]] = [
            *([(side.shard[0], TEXT, side.shard[1])] if side.shard else []),
            (side.mark, BOOLEAN, deleted),
            # Whole seconds fit any column.
            (self._pairing.update_time, TIMESTAMPTZ, datetime.now(UTC).replace(microsecond=0)),
        ]
        for stamp, logical, value in stamps:
            if stamp:
                column = self._column(stamp.name, logical)
                one, unfit = convert(pa.array([value], carrier(logical)), logical, column.type)
                if unfit:
                    raise BuildError(f'the target\'s column "{column.name}" cannot be filled: {unfit[0]}')
                values = rows.values.append_column(column.name, pa.repeat(one[0], len(rows.values)))
                rows = Rows([*rows.columns, column], values)
        return rows

    def _note(self, texts: pa.RecordBatch, faults: dict[int, Fault]) -> int:
        tally, pairing = self._tally, self._pairing
        tally.refused += len(faults)
        for row in sorted(faults)[: tally.limit - len(tally.refusals)]:
            key = pairing.named([cut(texts[f"r{n}"][row].as_py()) for n in pairing.identity])
            tally.refusals.append(RefusedRow(key, *faults[row]))
        return len(faults)
