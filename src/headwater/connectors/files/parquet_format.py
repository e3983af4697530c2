"""Parquet. A type that it lacks is written as text, with the logical type in the field's metadata."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import BinaryIO

import pyarrow as pa
import pyarrow.parquet as pq

from headwater.connectors.protocols import BATCH_BYTES, Batch, ReadRequest
from headwater.connectors.values.arrays import is_text, slices
from headwater.connectors.values.carriers import carrier, logical_type, to_carrier
from headwater.connectors.values.convert import convert
from headwater.connectors.values.scalars import Rare, read_scalar
from headwater.errors import BuildError, HeadwaterError, quoted
from headwater.spec.endpoints import Source, Target
from headwater.sql.tables import Column, Native, Table
from headwater.sql.types import TEXT, Kind, LogicalType, parse_type

# The number is the version of this tag's format.
_TYPE_TAG = b"headwater.type.1"
# A column with more distinct values than this soon stops paying for a dictionary.
_DICTIONARY_BYTES = 128 << 10
_ROW_GROUP_BYTES = 24 << 20


@contextmanager
def _reading(path: Path) -> Iterator[pq.ParquetFile]:
    try:
        # Spark's 96-bit timestamps would wrap around in nanoseconds.
        with pq.ParquetFile(
            path, pre_buffer=False, buffer_size=1 << 20, coerce_int96_timestamp_unit="us"
        ) as file:
            yield file
    except (pa.ArrowException, OSError) as error:
        if getattr(error, "errno", None):
            raise
        raise HeadwaterError(f"{path.name} is damaged or is not Parquet: {error}") from None


def _table(schema: pa.Schema) -> Table:
    columns = []
    for field in schema:
        tag = (field.metadata or {}).get(_TYPE_TAG) if field.type == pa.string() else None
        logical = parse_type(tag.decode()) if tag else logical_type(field.type)
        columns.append(Column(field.name, logical, Native("arrow", str(field.type)), field.nullable))
    return Table(tuple(columns))


def _batches(file: pq.ParquetFile) -> Iterator[pa.RecordBatch]:
    # A row group at a time, or Arrow holds on to those that it has passed.
    for number in range(file.num_row_groups):
        group = file.metadata.row_group(number)
        rows = max(1, min(32_768, group.num_rows * BATCH_BYTES // max(group.total_byte_size, 1)))
        yield from file.iter_batches(rows, [number], use_threads=False)


class ParquetSource:
    def __init__(self, path: Path, source: Source, check: Callable[[], None]) -> None:
        self._path = self.parquet_file = path
        with _reading(path) as file:
            self._table = replace(_table(file.schema_arrow), estimated_rows=file.metadata.num_rows)
        self.names = self._table.names

    def describe(self, expected: Mapping[int, LogicalType]) -> Table:
        return self._table

    def batches(self, request: ReadRequest) -> Iterator[Batch]:
        names = [self.names[position] for position in request.columns]
        with _reading(self._path) as file:
            for rows in _batches(file):
                arrays = [to_carrier(rows.column(n), self._table.columns[n].type) for n in request.columns]
                yield from map(
                    Batch,
                    slices(pa.RecordBatch.from_arrays(arrays, names), request.batch_rows, 2 * BATCH_BYTES),
                )


class ParquetSink:
    def __init__(self, path: Path, target: Target, *, extends: bool) -> None:
        self._path = path
        self._pending: list[pa.RecordBatch] = []
        self._pending_bytes = 0
        self.existing: Table | None = None
        if extends:
            with _reading(path) as file:
                self._schema = file.schema_arrow
            self.existing = _table(self._schema)

    def design(self, source: Table) -> Table:
        fields = []
        for column in source.columns:
            arrow = carrier(column.type)
            tagged = arrow == pa.string() and column.type.kind is not Kind.TEXT
            fields.append(
                pa.field(column.name, arrow, metadata={_TYPE_TAG: str(column.type)} if tagged else None)
            )
        self._schema = pa.schema(fields)
        return _table(self._schema)

    def begin(self, file: BinaryIO, columns: Sequence[Column]) -> None:
        self._names = [column.name for column in columns]
        try:
            self._writer = pq.ParquetWriter(file, self._schema, dictionary_pagesize_limit=_DICTIONARY_BYTES)
        except pa.ArrowNotImplementedError as error:
            raise BuildError(
                f"Parquet cannot hold one of these columns; cast it in a query: {error}"
            ) from None
        # Left to itself, it would write its footer when it is collected, into a file that is closed by then.
        self._writer.is_open = False
        if self.existing:
            with _reading(self._path) as old:
                for rows in _batches(old):
                    self.write(rows)

    def screen(self, values: pa.Array, column: Column) -> Mapping[int, str]:
        logical = column.type
        if not is_text(values) or carrier(logical) == pa.string():
            return {}
        texts = {at: text for at, text in enumerate(values.to_pylist()) if text is not None}
        rare = {
            text
            for text in set(texts.values())
            if logical.kind is Kind.NESTED or isinstance(read_scalar(text, logical, exact=False), Rare)
        }
        return {
            at: f"{quoted(text)} does not fit Parquet's {logical}"
            for at, text in texts.items()
            if text in rare
        }

    def encode(self, rows: pa.RecordBatch) -> pa.RecordBatch:
        given = dict(zip(self._names, rows.columns, strict=True))
        arrays = []
        for field in self._schema:
            array = given.get(field.name, pa.nulls(rows.num_rows, field.type))
            if is_text(array):
                array = convert(array, TEXT, logical_type(field.type)).values
            try:
                arrays.append(array.cast(field.type))
            except pa.ArrowException:
                raise BuildError(
                    f'rows cannot be appended to column "{field.name}" of type {field.type}'
                ) from None
        return pa.RecordBatch.from_arrays(arrays, schema=self._schema)

    def write(self, payload: pa.RecordBatch) -> None:
        self._pending.append(payload)
        self._pending_bytes += payload.nbytes
        if self._pending_bytes >= _ROW_GROUP_BYTES:
            self._flush()

    def _flush(self) -> None:
        if self._pending:
            self._writer.writer.write_table(pa.Table.from_batches(self._pending, self._schema))
        self._pending, self._pending_bytes = [], 0

    def finish(self) -> None:
        self._flush()
        self._writer.writer.close()
