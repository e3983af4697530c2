"""Reads one side's rows: all of them, or those that have some keys."""

from collections.abc import Generator, Iterable, Iterator, Sequence
from functools import cached_property

import pyarrow as pa
import pyarrow.compute as pc

from headwater.connectors.changes.sources import Capturable, Loadable, SourceTable
from headwater.connectors.protocols import ReadRequest
from headwater.connectors.registry import connect
from headwater.connectors.values.arrays import is_text
from headwater.connectors.values.convert import convert
from headwater.connectors.values.screening import is_padded
from headwater.connectors.values.text import to_text
from headwater.engine.context import StepContext
from headwater.engine.diffing.pairing import Pair, Pairing, Side
from headwater.engine.diffing.spelling import restored
from headwater.engine.endpoints import open_source
from headwater.errors import BuildError, Cancelled, ConnectionFailed, HeadwaterError
from headwater.sql.tables import Column
from headwater.sql.types import BOOLEAN, TEXT, TIMESTAMPS, Kind

_BATCH_ROWS = 65_536
_ALIKE = (
    {Kind.INTEGER, Kind.DECIMAL},
    set(TIMESTAMPS),
    *({kind} for kind in (Kind.TEXT, Kind.BINARY, Kind.DATE)),
)


class Unfetchable(Exception):
    """The rows must be found by reading the whole table."""


class SideReader:
    """Its batches have the columns that are compared, without marked rows and those of other shards."""

    def __init__(self, side: Side, pairing: Pairing, context: StepContext) -> None:
        self.side, self._pairing, self._context = side, pairing, context
        self._shard = [side.shard[0]] if side.shard else []
        self._read = [*side.columns, *self._shard, *([side.mark] if side.mark else [])]
        self._key = [*(side.columns[n] for n in pairing.key), *self._shard]

    def scan(self) -> Generator[pa.RecordBatch, None, None]:
        side = self.side
        with open_source(side.endpoint, self._context) as opened:
            is_same = tuple(opened.reader.names) == side.table.names
            if not (is_same and self._are_in(opened.reader.describe(side.expected).columns)):
                raise HeadwaterError(f"the columns of {side} changed while it was compared; try again")
            positions = [side.table.names.index(column.name) for column in self._read]
            for stream in opened.reader.streams(ReadRequest(positions, _BATCH_ROWS)):
                for batch in stream:
                    opened.cancellation.check()
                    for row in batch.unreadable:
                        raise HeadwaterError(f"{side} cannot be compared: {row}")
                    yield self._own(batch.rows)

    def _are_in(self, columns: Sequence[Column]) -> bool:
        return {(c.name, c.type) for c in self._read} <= {(c.name, c.type) for c in columns}

    @cached_property
    def _logged(self) -> tuple[Loadable, SourceTable] | None:
        """If it is a table of a database whose log a replication can follow."""
        connector = connect(self._context.connections[self.side.role])
        if not isinstance(connector, Capturable):
            return None
        changes, name = connector.changes(self._context.cancellation), self.side.endpoint.table or ""
        # To `find`, a name with a * is a pattern.
        return (changes, changes.find(name)[0]) if isinstance(changes, Loadable) and "*" not in name else None

    @property
    def _is_indexed(self) -> bool:
        return bool(self._pairing.key) and self.side.table.is_unique(column.name for column in self._key)

    @property
    def can_fetch(self) -> bool:
        leads_back = all(_leads_back(self._pairing.pairs[n]) for n in self._pairing.key)
        if not (leads_back and self._is_indexed and self._logged):
            return False
        return self._are_in(self._logged[1].shape.columns)

    def fetch(self, keys: Iterable[Sequence[pa.Array]]) -> Iterator[pa.RecordBatch]:
        """By the text of their keys. Where a collation takes other keys for these, those rows come too."""
        assert self._logged is not None
        source, table = self._logged
        for texts in keys:
            shard = [pa.repeat(self.side.shard[1], len(texts[0]))] if self.side.shard else []
            try:
                arrays = [restored(t, c.type) for t, c in zip([*texts, *shard], self._key, strict=True)]
                rows = source.fetch(
                    table.id, table.shape, pa.record_batch(arrays, [c.name for c in self._key])
                )
            except (Cancelled, ConnectionFailed):
                raise
            except (HeadwaterError, ValueError):
                # A key of the other side may be no value of this one's type or character set.
                raise Unfetchable from None
            if rows is None:
                raise Unfetchable
            yield self._own(rows.select([table.shape.names.index(column.name) for column in self._read]))

    def await_visible(self) -> None:
        """Until a query sees all that a replication can have written."""
        if self._logged:
            self._logged[0].await_visible(self._logged[1].id)

    def _own(self, rows: pa.RecordBatch) -> pa.RecordBatch:
        side = self.side
        if side.mark:
            is_marked = convert(rows.columns[-1], side.mark.type, BOOLEAN).values
            rows = rows.filter(pc.invert(pc.fill_null(is_marked, False)))
        if side.shard:
            column, value = side.shard
            wanted, unfit = convert(pa.array([value]), TEXT, column.type)
            if unfit:
                raise BuildError(f'the column "{column.name}" cannot hold the shard: {unfit[0]}')
            found, own = (to_text(a, column.type) for a in (rows.column(len(side.columns)), wanted))
            if is_padded(column):
                found, own = pc.utf8_rtrim(found, " "), pc.utf8_rtrim(own, " ")
            rows = rows.filter(pc.equal(found, own[0]))
        arrays = [
            array.cast(pa.binary()) if column.type.kind is Kind.BINARY and is_text(array) else array
            for array, column in zip(rows.columns, side.columns, strict=False)
        ]
        return pa.record_batch(arrays, [column.name for column in side.columns])


def _leads_back(pair: Pair) -> bool:
    """Whether only one value of the source becomes a given one of the target, unlike "7" and "007"."""
    source, target = pair.source.type.kind, pair.target.type.kind
    if source is Kind.UUID:
        return target in (Kind.UUID, Kind.TEXT)
    return any({source, target} <= kinds for kinds in _ALIKE) and is_padded(pair.source) >= is_padded(
        pair.target
    )
