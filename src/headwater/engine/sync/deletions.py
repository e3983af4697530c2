"""Compares all keys: deletes or marks the rows that the source no longer has, and finds missed ones."""

import pickle
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import IO

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from headwater.connectors.duckdb.client import Client
from headwater.connectors.protocols import Batch, ReadRequest
from headwater.connectors.values.arrays import null_where
from headwater.connectors.values.carriers import carrier
from headwater.connectors.values.convert import convert
from headwater.connectors.values.screening import is_padded
from headwater.connectors.values.text import to_text
from headwater.engine.context import StepContext
from headwater.engine.dataflow.database import database
from headwater.engine.endpoints import OpenSource, open_source, open_target
from headwater.engine.sync.stamping import Stamp, stamped
from headwater.engine.transfer.cursor import MOST_MISSED, Cursor
from headwater.engine.transfer.dirty import DirtyRows
from headwater.engine.transfer.mapping import map_columns
from headwater.engine.transfer.moving import Transfer
from headwater.errors import HeadwaterError
from headwater.spec.endpoints import Marker, Source, Target
from headwater.sql.tables import Column, Table, find_name
from headwater.sql.types import BOOLEAN, TEXT, Kind, LogicalType

_MARKER = Column("_headwater_change", TEXT)


@dataclass(frozen=True)
class Sweep:
    source: Source
    target: Target
    """With the key as its table spells it."""
    source_key: Sequence[str]
    stamps: Sequence[Stamp]
    """What a row that is gone gets, the mark last. With none, it is deleted."""
    batch_rows: int
    cursor: Cursor | None
    """Of the load that follows, if that reads only some rows."""


@dataclass(frozen=True)
class Difference:
    gone: int
    missed: Sequence[str]
    """The cursor's values of the rows that the target lacks, though the cursor has passed them."""


def sweep(job: Sweep, context: StepContext, dirty: DirtyRows, *, only_looks: bool) -> Difference:
    """The target is read first, so a row that it has and the source then lacks is truly gone."""
    with database(context) as client, tempfile.TemporaryFile(dir=context.scratch) as file:
        with _own_rows(job, context) as rows:
            table = rows.reader.describe({})
            key = [table.columns[table.names.index(name)] for name in job.target.key]
            _stage(client, "held", _held_keys(job, rows, table), key)
        with open_source(job.source, context) as source:
            _stage(client, "live", _live_keys(job, source, key), key)
        same = " AND ".join(f"held.k{n} = live.k{n}" for n in range(len(key)))
        count = client.execute(f"CREATE TABLE gone AS FROM held ANTI JOIN live ON {same}")
        lacking = f"FROM live ANTI JOIN held ON {same} WHERE passed IS NOT NULL LIMIT {MOST_MISSED + 1}"
        found = Difference(count, [value for (value,) in client.query(f"SELECT DISTINCT passed {lacking}")])
        if only_looks or not count:
            return found
        client.execute("DROP TABLE held; DROP TABLE live")
        what = f"{count:,} row{'s' * (count != 1)} that the source no longer has"
        context.observer.log("INFO", f"{'marking' if job.stamps else 'deleting'} {what}")
        stamps = [stamp.column.name for stamp in job.stamps]
        own = Table(tuple(column for column in table.columns if not find_name(column.name, stamps)))
        # Marked rows are written back whole, which every target that takes an upsert can do.
        read = list(own.columns) if job.stamps else key
        with _own_rows(job, context) as rows:
            rows.reader.describe({})
            for batch in _batches(rows, [table.names.index(column.name) for column in read], job.batch_rows):
                if len(gone := _gone(client, batch, read, key)):
                    pickle.dump(gone.rename_columns([column.name for column in read]), file)
        _write(job, _Kept(file, own), context, dirty)
    return found


def _write(job: Sweep, reader: "_Kept", context: StepContext, dirty: DirtyRows) -> None:
    merge = {} if job.stamps else {"mode": "merge", "marker": Marker(column=_MARKER.name)}
    target = job.target.model_copy(update={"rename": {}, **merge})
    with context.cancellation.child() as reading, open_target(target, context) as writer:
        stamps = job.stamps or [Stamp(_MARKER, "removed", "")]
        rows = stamped(OpenSource(reader, range(len(reader.names)), reading), stamps)
        mapping = map_columns(rows, writer, target, context)
        Transfer(rows, writer, mapping, context, dirty, job.batch_rows, lambda *_: None).run()


@contextmanager
def _own_rows(job: Sweep, context: StepContext) -> Iterator[OpenSource]:
    with open_source(Source(connection=job.target.connection, table=job.target.table), context) as rows:
        yield rows


def _batches(rows: OpenSource, positions: Sequence[int], most: int) -> Iterator[pa.RecordBatch]:
    for stream in rows.reader.streams(ReadRequest(positions, most)):
        for batch in stream:
            rows.cancellation.check()
            for row in batch.unreadable:
                raise HeadwaterError(f"the keys cannot be compared: {row}")
            yield batch.rows


def _held_keys(job: Sweep, rows: OpenSource, table: Table) -> Iterator[list[pa.Array]]:
    """Without those that are marked already."""
    positions = [table.names.index(name) for name in job.target.key]
    # A collection has no such field until a document has it.
    found = (find_name(stamp.column.name, table.names) for stamp in job.stamps[-1:])
    marks = [table.names.index(name) for name in found if name]
    for batch in _batches(rows, positions + marks, job.batch_rows):
        for position in marks:
            is_marked = convert(batch.columns[-1], table.columns[position].type, BOOLEAN).values
            batch = batch.filter(pc.invert(pc.fill_null(is_marked, False)))
        texts = [to_text(batch.column(n), table.columns[at].type) for n, at in enumerate(positions)]
        yield [*texts, pa.nulls(len(batch), pa.string())]


def _live_keys(job: Sweep, source: OpenSource, key: Sequence[Column]) -> Iterator[list[pa.Array]]:
    """As the target would hold them."""
    positions = [source.reader.names.index(name) for name in job.source_key]
    expected = {at: column.type for at, column in zip(positions, key, strict=True)}
    if cursor := job.cursor:
        expected.setdefault(cursor_at := source.reader.names.index(cursor.column.name), cursor.column.type)
    columns = source.reader.describe(expected).columns
    for batch in _batches(source, list(expected), job.batch_rows):
        arrays = dict(zip(expected, batch.columns, strict=True))
        texts = [
            to_text(convert(arrays[at], columns[at].type, column.type).values, column.type)
            for at, column in zip(positions, key, strict=True)
        ]
        passed = pa.nulls(len(batch), pa.string())
        if cursor:
            values = convert(arrays[cursor_at], columns[cursor_at].type, cursor.column.type).values
            passed = null_where(to_text(values, cursor.column.type), cursor.wanted(cursor.values(values)))
        yield [*texts, passed]


def _stage(client: Client, name: str, batches: Iterator[list[pa.Array]], key: Sequence[Column]) -> None:
    """After its key, a row has its cursor if that was passed. One with a NULL in its key is left out."""
    client.execute(
        f"CREATE TABLE {name} ({', '.join(f'k{n} VARCHAR' for n in range(len(key)))}, passed VARCHAR)"
    )
    values = ", ".join(_matched(f"c{n}", column) for n, column in enumerate(key))
    filled = " AND ".join(f"c{n} IS NOT NULL" for n in range(len(key)))
    for texts in batches:
        _register(client, texts)
        client.execute(f"INSERT INTO {name} SELECT {values}, c{len(key)} FROM batch WHERE {filled}")


def _gone(
    client: Client, batch: pa.RecordBatch, columns: Sequence[Column], key: Sequence[Column]
) -> pa.RecordBatch:
    texts = [to_text(batch.column(columns.index(column)), column.type) for column in key]
    _register(client, [*texts, pa.array(np.arange(len(batch)))])
    same = " AND ".join(f"{_matched(f'c{n}', column)} = k{n}" for n, column in enumerate(key))
    with client.errors():
        found = client.connection.sql(
            f"SELECT c{len(key)} FROM batch SEMI JOIN gone ON {same}"
        ).to_arrow_table()
    return batch.take(found.column(0).to_numpy())


def _matched(text: str, column: Column) -> str:
    """Spellings that the target takes for one key."""
    native = column.native.name if column.native else ""
    if column.type.kind is Kind.DECIMAL:
        return rf"regexp_replace({text}, '\.0*$|(\.\d*[1-9])0+$', '\1')"
    if native.lower().endswith("citext"):
        return f"lower({text})"
    return f"rtrim({text}, ' ')" if is_padded(column) else text


def _register(client: Client, arrays: Sequence[pa.Array]) -> None:
    client.show("batch", pa.table(arrays, [f"c{n}" for n in range(len(arrays))]))


class _Kept:
    """Reads the batches in a file. A column that they lack is NULL: a merge wants all, even to delete."""

    dataset = None

    def __init__(self, file: IO[bytes], table: Table) -> None:
        self._file, self._table = file, table
        self.names = table.names

    def describe(self, expected: Mapping[int, LogicalType]) -> Table:
        return self._table

    def streams(self, request: ReadRequest) -> Sequence[Iterator[Batch]]:
        return [self._batches([self._table.columns[position] for position in request.columns])]

    def _batches(self, columns: Sequence[Column]) -> Iterator[Batch]:
        end = self._file.tell()
        self._file.seek(0)
        while self._file.tell() < end:
            rows = pickle.load(self._file)
            arrays = [
                rows[c.name] if c.name in rows.schema.names else pa.nulls(len(rows), carrier(c.type))
                for c in columns
            ]
            yield Batch(pa.record_batch(arrays, [column.name for column in columns]))
