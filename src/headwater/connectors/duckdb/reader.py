"""Reads a table or query as a stream of Arrow batches."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace

import duckdb
import pyarrow as pa

from headwater.connectors import statements
from headwater.connectors.duckdb import catalog
from headwater.connectors.duckdb.client import Client
from headwater.connectors.duckdb.console import DuckDbConsole
from headwater.connectors.duckdb.types import logical_type, outgoing
from headwater.connectors.inspection import Inspection
from headwater.connectors.protocols import BATCH_BYTES, Batch, DatasetName, ReadRequest
from headwater.connectors.values.arrays import is_text, slices
from headwater.connectors.values.carriers import to_carrier
from headwater.connectors.values.convert import convert
from headwater.errors import BuildError
from headwater.spec.connections import DuckDbConnection
from headwater.spec.endpoints import Source
from headwater.sql.dialects import DUCKDB
from headwater.sql.tables import Column, Native, Table
from headwater.sql.types import BIGINT, LogicalType

_FETCH_ROWS = 16_384


class DuckDbReader:
    """Reads `relation`: a table's name or a query in parentheses.

    `declared` gives columns a type that DuckDB has no word for, as when it holds a wide decimal as text.
    """

    def __init__(
        self,
        client: Client,
        relation: str,
        table: Table,
        dataset: DatasetName | None,
        declared: Mapping[str, Column] | None = None,
    ) -> None:
        self._client = client
        self._relation = relation
        self._table = table
        self._declared = declared or {}
        self.dataset = dataset
        self.names = table.names

    def describe(self, expected: Mapping[int, LogicalType]) -> Table:
        return self._table if self.dataset else Table(tuple(map(self._computed, self._table.columns)))

    def _computed(self, column: Column) -> Column:
        if column.name in self._declared:
            return self._declared[column.name]
        # DuckDB sums integers in 128 bits, but a sum of integers is an integer to those who read it.
        return Column(column.name, BIGINT) if statements.native_name(column) == "HUGEINT" else column

    def inspect(self) -> Inspection:
        return inspection(self._client, self._relation if self.dataset else None)

    def streams(self, request: ReadRequest) -> Sequence[Iterator[Batch]]:
        return [self._batches(request)]

    def _batches(self, request: ReadRequest) -> Iterator[Batch]:
        # A query may give two columns one name, so they are told apart by position.
        inner = [replace(column, name=f"c{n}") for n, column in enumerate(self._table.columns)]
        wanted = [inner[position] for position in request.columns]
        values = ", ".join(outgoing(column.name, statements.native_name(column)) for column in wanted)
        sql = f"SELECT {values} FROM {self._relation} AS q ({', '.join(column.name for column in inner)})"
        sql += statements.where(statements.conditions(request, inner, DUCKDB))
        names = [self.names[position] for position in request.columns]
        with self._client.errors():
            for rows in self._client.connection.sql(sql).to_arrow_reader(_FETCH_ROWS):
                arrays = [
                    to_carrier(array, column.type) for array, column in zip(rows.columns, wanted, strict=True)
                ]
                arrays = list(map(self._as_declared, arrays, wanted, names))
                yield from map(
                    Batch, slices(pa.RecordBatch.from_arrays(arrays, names), request.batch_rows, BATCH_BYTES)
                )
                self._client.cancellation.check()

    def _as_declared(self, array: pa.Array, held: Column, name: str) -> pa.Array:
        declared = self._declared.get(name)
        return (
            array if declared is None or is_text(array) else convert(array, held.type, declared.type).values
        )


def source_reader(client: Client, spec: DuckDbConnection, source: Source) -> DuckDbReader:
    if source.query is None:
        name = statements.table_name(source)
        located = catalog.locate(client, spec, name)
        if located.table is None:
            raise statements.no_table(name, spec.path, catalog.table_names(client, located.schema))
        return DuckDbReader(client, located.relation, located.table, located.dataset)
    query = statements.single_query(source, DUCKDB)
    if client.kinds(query) != ["SELECT"]:
        raise BuildError("a source must be a query", path=("query",))
    client.execute("BEGIN TRANSACTION READ ONLY")
    return DuckDbReader(client, f"(\n{query}\n)", describe_query(client, query), None)


def inspection(client: Client, relation: str | None) -> Inspection:
    def end_transaction() -> None:
        # To ask whether one is open would fail in one that has failed.
        with suppress(duckdb.TransactionException):
            client.connection.rollback()

    end_transaction()
    return Inspection("duckdb", relation, DuckDbConsole(client, read_only=True), end_transaction)


def describe_query(client: Client, query: str) -> Table:
    """The columns of a query, which does not run."""
    with client.errors():
        relation = client.connection.sql(query)
        natives = [str(native).replace('"NULL"', "VARCHAR") for native in relation.types]
        fields = zip(relation.columns, natives, strict=True)
        return Table(
            tuple(Column(name, logical_type(client, own), Native("duckdb", own)) for name, own in fields)
        )
