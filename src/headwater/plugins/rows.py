"""A plug-in's readers and writers, which know only Arrow's types, as the engine's."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any, cast

import pyarrow as pa

from headwater.connectors.protocols import (
    BATCH_BYTES,
    REPLACED,
    Batch,
    DatasetName,
    Load,
    ReadRequest,
    Refused,
)
from headwater.connectors.values.arrays import is_text, slices
from headwater.connectors.values.carriers import carrier, logical_type, to_carrier
from headwater.connectors.values.convert import convert
from headwater.errors import BuildError, quoted
from headwater.plugins import protocols as public
from headwater.plugins.guarding import Guard
from headwater.sql.tables import Column, Table
from headwater.sql.types import TEXT, LogicalType


def schema_of(columns: Sequence[Column]) -> pa.Schema:
    return pa.schema([pa.field(column.name, carrier(column.type), column.nullable) for column in columns])


def _table_of(table: public.Table) -> Table:
    columns = (
        Column(field.name, logical_type(field.type), nullable=field.nullable) for field in table.schema
    )
    return Table(tuple(columns), tuple(table.key))


class TableReader:
    def __init__(self, reader: public.Reader, dataset: DatasetName, guard: Guard) -> None:
        self._reader, self._guard, self.dataset = reader, guard, dataset
        with guard():
            self._table = _table_of(reader.table)
        self.names = self._table.names

    def describe(self, expected: Mapping[int, LogicalType]) -> Table:
        return self._table

    def streams(self, request: ReadRequest) -> Sequence[Iterator[Batch]]:
        return [self._batches(request)]

    def _batches(self, request: ReadRequest) -> Iterator[Batch]:
        columns = [self._table.columns[position] for position in request.columns]
        names = tuple(column.name for column in columns)
        since = public.Since(self.names[request.since.column], request.since.value) if request.since else None
        with self._guard():
            for given in self._reader.batches(public.ReadRequest(names, since)):
                arrays = [to_carrier(given.column(column.name), column.type) for column in columns]
                rows = pa.RecordBatch.from_arrays(arrays, names)
                yield from map(Batch, slices(rows, request.batch_rows, 2 * BATCH_BYTES))


class TableWriter:
    def __init__(self, writer: public.Writer, dataset: DatasetName, guard: Guard, connection: str) -> None:
        self._writer, self._guard, self.dataset, self._connection = writer, guard, dataset, connection
        with guard():
            self._modes, self._table, checkpoints = list(writer.modes), writer.existing, writer.checkpoints
            self.existing = _table_of(self._table) if self._table else None
        # Checkpoints say what a table holds, so they end with it.
        self._checkpoints = dict(checkpoints or {}) if self.existing else {}
        if checkpoints is None:
            self.forgets_checkpoints = True

    def design(self, source: Table) -> Table:
        self._table = public.Table(schema_of(source.columns), source.primary_key)
        return replace(_table_of(self._table), unique_keys=source.unique_keys)

    def checkpoint(self, name: str) -> str | None:
        return self._checkpoints.get(name)

    def begin(self, load: Load) -> None:
        if load.mode not in self._modes:
            message = (
                f'connection "{self._connection}" takes mode {" or ".join(self._modes)}, not {load.mode}'
            )
            raise BuildError(message, path=("target", "mode"))
        if load.mode == "replace":
            self._checkpoints = dict.fromkeys(self._checkpoints, REPLACED)
        assert self._table
        self._schema = pa.schema([self._table.schema.field(column.name) for column in load.columns])
        with self._guard():
            self._writer.begin(public.Load(public.Table(self._schema, tuple(load.key)), cast(Any, load.mode)))

    def screen(self, values: pa.Array, column: Column) -> Mapping[int, str]:
        return {}

    def encode(self, rows: pa.RecordBatch) -> pa.RecordBatch:
        return rows

    def write(self, payload: pa.RecordBatch) -> int:
        rows = pa.RecordBatch.from_arrays(
            list(map(_as_field, payload.columns, self._schema)), schema=self._schema
        )
        with self._guard():
            written = self._writer.write(rows)
            if not isinstance(written, int):
                raise TypeError("write gives the number of rows written")
            return written

    def commit(self, checkpoints: Mapping[str, str]) -> None:
        with self._guard():
            self._writer.commit(self._checkpoints | dict(checkpoints))


def _as_field(array: pa.Array, field: pa.Field) -> pa.Array:
    """A value that Arrow cannot hold, such as an infinite date, comes as text. Its row is dirty."""
    values, unfit = convert(array, TEXT, logical_type(field.type)) if is_text(array) else (array, {})
    try:
        if not unfit:
            return values.cast(field.type)
    except pa.ArrowException:
        pass
    # Only the refusal of a single row is shown.
    raise Refused(f"{quoted(str(array[0]))} does not fit Arrow's {field.type}", field.name)
