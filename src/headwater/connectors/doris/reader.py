"""Reads a table or query as one result."""

from collections import deque
from collections.abc import Iterator, Mapping, Sequence

import pyarrow as pa

from headwater.connectors import statements
from headwater.connectors.doris import catalog, decoding, types
from headwater.connectors.doris.client import Client
from headwater.connectors.doris.session import check_read_only
from headwater.connectors.mysql import row_packets, wire
from headwater.connectors.protocols import BATCH_BYTES, Batch, DatasetName, ReadRequest
from headwater.connectors.values.arrays import slices
from headwater.connectors.values.convert import convert
from headwater.errors import BuildError, HeadwaterError, within
from headwater.spec.endpoints import Source
from headwater.sql.tables import Column, Table
from headwater.sql.types import BINARY, DOUBLE, REAL, LogicalType


class DorisReader:
    def __init__(self, client: Client, source: Source) -> None:
        self._client = client
        self._query: str | None = None
        self.dataset: DatasetName | None = None
        client.catch_up()
        if source.query is None:
            name = statements.table_name(source)
            located = catalog.locate(client, name)
            if located.table is None:
                known = [table.name for table in catalog.tables(client, located.database)]
                raise statements.no_table(name, f"database {located.database}", known)
            self.dataset, self._table, self._relation = located.dataset, located.table, located.relation
        else:
            self._query = statements.single_query(source, client.dialect)
            self._relation = f"(\n{self._query}\n) AS q"
            with within("query"):
                if client.spec.is_read_only:
                    check_read_only(self._query, client.dialect)
                with client.errors():
                    fields, packets = self._start(f"SELECT * FROM {self._relation} LIMIT 0")
                    deque(packets, maxlen=0)
            self._table = Table(tuple(Column(field.name, types.field_type(field)) for field in fields))
        self.names = self._table.names

    def _start(self, sql: str) -> tuple[list[wire.Field], Iterator[object]]:
        result = next(wire.text_results(self._client.connection, sql))
        if isinstance(result, int):
            raise BuildError("this statement gives no columns; a source must be a query")
        return result

    def describe(self, expected: Mapping[int, LogicalType]) -> Table:
        return self._table

    def streams(self, request: ReadRequest) -> Sequence[Iterator[Batch]]:
        """Always one: two queries share no snapshot."""
        dialect, columns = self._client.dialect, self._table.columns
        wanted = [columns[position] for position in request.columns]
        for column in wanted:
            if column.native and types.type_of(column).name in types.OPAQUE:
                raise BuildError(
                    f'column "{column.name}" is {column.native.name}, which has no values to copy; leave it '
                    "out, or read a function of it in a query"
                )
        where = statements.where(statements.conditions(request, columns, dialect))
        if self._query is None:
            # Doris may print only 7 digits of a FLOAT, which needs 9.
            selected = (
                ("CAST({} AS DOUBLE)" if column.type == REAL else "{}").format(dialect.quote(column.name))
                for column in wanted
            )
            sql = f"SELECT {', '.join(selected)} FROM {self._relation}{where}"
            return [self._batches(sql, wanted, request.batch_rows)]
        sql = self._query
        if request.since:
            # A derived table loses its ORDER BY, and an upsert keeps the last row of a key.
            sql = f"SELECT * FROM {self._relation}{where} ORDER BY {request.since.column + 1}"
        batches = self._batches(sql, columns, request.batch_rows)
        return [(Batch(batch.rows.select(list(request.columns))) for batch in batches)]

    def _batches(self, sql: str, columns: Sequence[Column], most_rows: int) -> Iterator[Batch]:
        with self._client.errors():
            if len(self._start(sql)[0]) != len(columns):
                raise HeadwaterError("the source's columns changed while it was being read")
            for found in row_packets.rows(self._client.connection):
                arrays = list(map(_typed, decoding.columns(found, len(columns)), columns))
                rows = pa.record_batch(arrays, [column.name for column in columns])
                yield from map(Batch, slices(rows, most_rows, 2 * BATCH_BYTES))


def _typed(raw: pa.Array, column: Column) -> pa.Array:
    values, unfit = convert(raw, BINARY, DOUBLE if column.type == REAL else column.type)
    for cause in unfit.values():
        raise HeadwaterError(f'column "{column.name}": {cause}; read it through a cast or hex() in a query')
    return values.cast(pa.float32()) if column.type == REAL else values
