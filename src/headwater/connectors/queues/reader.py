"""Reads a queue up to where it ended when it was opened."""

from __future__ import annotations

import json
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass, replace

from headwater.connectors.cancellation import Cancellation
from headwater.connectors.protocols import Batch, DatasetName, ReadRequest
from headwater.connectors.queues.columns import LOGICAL, array_of, united
from headwater.connectors.queues.marks import alike_until, tip_of
from headwater.errors import BuildError, HeadwaterError, suggestion
from headwater.spec.apis.values import ValueType
from headwater.spec.endpoints import Source
from headwater.spec.systems.queues import Entry, Extent, Fields, QueueConnection, QueueSource
from headwater.sql.tables import Column, Table
from headwater.sql.types import LogicalType

_FORMAT = 1


@dataclass(frozen=True)
class _Position:
    offset: int
    mark: str
    fields: Fields
    """Those that were read. One that its API has dropped goes on as NULL, so that its task still runs."""


def _position_in(text: str) -> _Position:
    if (stored := json.loads(text)).pop("format") > _FORMAT:
        raise HeadwaterError("the target's offset was stored by a newer Headwater; upgrade to go on")
    return _Position(**stored)


class QueueReader:
    def __init__(
        self, spec: QueueConnection, source: Source, position: str | None, cancellation: Cancellation
    ) -> None:
        if spec.queues is None:
            advice = "; load it with headwater apply"
            raise BuildError(f'connection "{spec.name}" has no queues, since it is not stored', advice=advice)
        self._queues, self._name, self._cancellation = spec.queues, source.table or "", cancellation
        self._options = source.queue or QueueSource()
        self.dataset = DatasetName(spec.lineage_namespace, self._name)
        self.detected: list[str] = []
        last = _position_in(position) if position else None
        self._start, extent = self._resumed(last)
        self.has_moved = (
            (extent.next, tip_of(extent.mark)) != (last.offset, tip_of(last.mark))
            if last
            else self._start < extent.next
        )
        # With no rows to tell, a preview still has columns.
        self._types = {
            **(last.fields if last else {}),
            **united(extent.fields or ([] if last else extent.declared)),
        }
        chosen = {name.casefold() for name in source.columns or self._types}
        read = {name: kind for name, kind in self._types.items() if name.casefold() in chosen}
        self._reached = _Position(extent.next, extent.mark, read)
        self._add("offset_column", self._options.offset_column, "integer")
        self._add("timestamp_column", self._options.timestamp_column, "timestamp")
        self.names = list(self._types)

    def _extent(self, offset: int) -> Extent:
        if (extent := self._queues.extent(self._name, offset)) is None:
            hint = suggestion(self._name, self._queues.names())
            raise BuildError(f'no queue "{self._name}", and no API that fills it.{hint}', path=("table",))
        return extent

    def _resumed(self, last: _Position | None) -> tuple[int, Extent]:
        extent = self._extent(last.offset if last else 0)
        if last is None:
            if extent.first:
                self.detected.append(f"the rows before offset {extent.first:,} are no longer kept")
            return extent.first, extent
        if extent.mark_before == tip_of(last.mark):
            return last.offset, extent
        if last.offset < extent.first:
            count = extent.first - last.offset
            lost = f"{count:,} of its rows, from offset {last.offset:,}, were deleted unread (keep_days)"
        else:
            lost = f"it is not what was read up to offset {last.offset:,}, as when the store was restored"
        if not self._options.skip_lost:
            raise HeadwaterError(
                f'queue "{self._name}": {lost}. To go on with the rows that it keeps, set queue.skip_lost'
            )
        self.detected.append(f'queue "{self._name}": {lost}')
        start = max(extent.first, alike_until(last.mark, extent.mark))
        return start, self._extent(start)

    def _add(self, option: str, column: str | None, kind: ValueType) -> None:
        if column in self._types:
            raise BuildError(
                f'the rows have a field "{column}" too; choose another name', path=("queue", option)
            )
        if column:
            self._types[column] = kind

    def describe(self, expected: Mapping[int, LogicalType]) -> Table:
        columns = tuple(Column(name, LOGICAL[self._types[name]]) for name in self.names)
        return Table(columns, estimated_rows=self._reached.offset - self._start)

    def streams(self, request: ReadRequest) -> Sequence[Iterator[Batch]]:
        names = [self.names[position] for position in request.columns]
        return [self._batches(names, request.batch_rows)]

    def position(self) -> str:
        return json.dumps({"format": _FORMAT, **asdict(self._reached)})

    def _batches(self, names: list[str], most: int) -> Iterator[Batch]:
        import pyarrow as pa

        offset, end = self._start, self._reached.offset
        while offset < end:
            self._cancellation.check()
            entries = self._queues.entries(self._name, offset, end)
            if not entries or entries[0].offset != offset:
                raise HeadwaterError(f'rows of queue "{self._name}" were deleted as it was read (keep_days)')
            arrays = [array_of(self._texts(entries, name), self._types[name]) for name in names]
            rows = pa.RecordBatch.from_arrays(arrays, names)
            for start in range(0, rows.num_rows, most):
                yield _placed(Batch(rows.slice(start, most)), offset + start)
            offset = entries[-1].offset + entries[-1].count

    def _texts(self, entries: Sequence[Entry], name: str) -> list[str | None]:
        texts: list[str | None] = []
        for entry in entries:
            if name == self._options.offset_column:
                texts += map(str, range(entry.offset, entry.offset + entry.count))
            elif name == self._options.timestamp_column:
                texts += [str(entry.received_at)] * entry.count
            else:
                texts += entry.columns.get(name) or [None] * entry.count
        return texts


def _placed(batch: Batch, offset: int) -> Batch:
    return replace(batch, place=lambda row: f"offset {offset + row}")
