"""Reads a table or query. Any column may hold any kind of value, whatever its declared type."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from datetime import date, timedelta
from typing import Any

import pyarrow as pa

from headwater.connectors import embedded, statements
from headwater.connectors.inspection import Inspection
from headwater.connectors.protocols import BATCH_BYTES, Batch, DatasetName, ReadRequest
from headwater.connectors.sqlite import catalog
from headwater.connectors.sqlite.client import Client
from headwater.connectors.sqlite.console import SqliteConsole
from headwater.connectors.sqlite.functions import add_functions
from headwater.connectors.sqlite.types import logical_type, stored_type
from headwater.connectors.values.convert import convert
from headwater.errors import HeadwaterError
from headwater.spec.endpoints import Source
from headwater.sql import types
from headwater.sql.dialects import SQLITE
from headwater.sql.tables import Column, Table
from headwater.sql.types import Kind, LogicalType

_STORED = {
    int: (pa.int64(), types.BIGINT),
    float: (pa.float64(), types.DOUBLE),
    str: (pa.string(), types.TEXT),
}
_FIRST_FETCH = 16


class SqliteReader:
    def __init__(self, client: Client, source: Source) -> None:
        self._client = client
        self.dataset: DatasetName | None = None
        if source.query is None:
            name = statements.table_name(source)
            located = catalog.locate(client, name)
            if located.table is None:
                raise statements.no_table(name, client.spec.path, catalog.table_names(client))
            self.dataset, self._table, self._relation = located.dataset, located.table, located.relation
        else:
            # Only a query can be a view, and a view shows the declared types of its columns.
            self._relation = "_headwater_query"
            client.execute(f"CREATE TEMP VIEW {self._relation} AS {statements.single_query(source, SQLITE)}")
            self._table = catalog.describe(client, self._relation)
        self.names = self._table.names

    def describe(self, expected: Mapping[int, LogicalType]) -> Table:
        if embedded.is_being_written(self._client.spec) and self._client.query("PRAGMA journal_mode") != [
            ("wal",)
        ]:
            # Without WAL, a writer of the same file is about to lock this reader out.
            self._client.execute(f"CREATE TEMP TABLE _headwater_rows AS SELECT * FROM {self._relation}")
            self._relation = "temp._headwater_rows"
        columns = list(self._table.columns)
        untyped = [n for n, column in enumerate(columns) if self._is_untyped(column)]
        if untyped:
            classes = ", ".join(
                f"group_concat(DISTINCT typeof({SQLITE.quote(self.names[n])}))" for n in untyped
            )
            (found,) = self._client.query(f"SELECT {classes} FROM {self._relation}")
            for position, names in zip(untyped, found, strict=True):
                columns[position] = replace(
                    columns[position], type=stored_type(set((names or "").split(",")))
                )
        self._table = replace(self._table, columns=tuple(columns))
        return self._table

    def _is_untyped(self, column: Column) -> bool:
        declared = statements.native_name(column)
        # In a view, newer versions of SQLite call a column of mixed values BLOB.
        return logical_type(declared) is None or (self.dataset is None and declared == "BLOB")

    def inspect(self) -> Inspection:
        add_functions(self._client.connection)
        relation = SQLITE.quote("main", self.dataset.name) if self.dataset else None
        return Inspection("sqlite", relation, SqliteConsole(self._client, read_only=True))

    def streams(self, request: ReadRequest) -> Sequence[Iterator[Batch]]:
        return [self._batches(request)]

    def _filter(self, request: ReadRequest) -> str:
        if request.since is None:
            return ""
        name, since = SQLITE.quote(self.names[request.since.column]), request.since.value
        if isinstance(since, int):
            return f" WHERE {name} >= {since} OR {name} IS NULL"
        if isinstance(since, date) and since.year > 1000:
            # Times are text in many spellings and zones, so the cut is coarse: two days early.
            day = (since - timedelta(days=2)).isoformat()[:10]
            return f" WHERE {name} >= '{day}' OR {name} IS NULL OR {name} NOT GLOB '[0-9][0-9][0-9][0-9]-*'"
        return ""

    def _batches(self, request: ReadRequest) -> Iterator[Batch]:
        client = self._client
        columns = [self._table.columns[position] for position in request.columns]
        names = [column.name for column in columns]
        sql = f"SELECT {SQLITE.quote_all(names)} FROM {self._relation}{self._filter(request)}"
        cursor = client.cursor(sql)
        size = _FIRST_FETCH
        with client.errors():
            while rows := cursor.fetchmany(min(size, request.batch_rows)):
                arrays = map(_array, zip(*rows, strict=True), columns)
                batch = pa.RecordBatch.from_arrays(list(arrays), names)
                # As Python objects, values take several times the room that they do in Arrow.
                size = max(1, min(size * 16, len(rows) * BATCH_BYTES // 2 // max(batch.nbytes, 1)))
                yield Batch(batch)


def _array(values: Sequence[Any], column: Column) -> pa.Array:
    classes = set(map(type, values)) - {type(None)}
    if column.type.kind is Kind.BINARY:
        return pa.array(values if classes <= {bytes, str} else map(_bytes, values), pa.binary())
    if len(classes) == 1 and bytes not in classes:
        arrow, stored = _STORED[classes.pop()]
        array = pa.array(values, arrow)
    else:
        try:
            array, stored = pa.array(map(_text, values), pa.string()), types.TEXT
        except UnicodeDecodeError:
            raise HeadwaterError(
                f'column "{column.name}" is {column.type} but holds binary; read it with hex()'
            ) from None
    # What does not fit the declared type goes on as text, for the target's type to judge.
    converted = convert(array, stored, column.type)
    return convert(array, stored, types.TEXT).values if converted.unfit else converted.values


def _text(value: object) -> str | None:
    return None if value is None else value.decode() if isinstance(value, bytes) else str(value)


def _bytes(value: object) -> bytes | None:
    return value if value is None or isinstance(value, bytes) else str(value).encode()
