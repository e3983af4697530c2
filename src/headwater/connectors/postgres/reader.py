"""Reads a table or query with COPY TO STDOUT."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import replace

from headwater.connectors import statements
from headwater.connectors.inspection import Inspection
from headwater.connectors.postgres import catalog
from headwater.connectors.postgres.client import (
    TRANSFER_SETTINGS,
    Client,
    open_client,
)
from headwater.connectors.postgres.console import PostgresConsole, check_read_only
from headwater.connectors.postgres.types import BinaryCopy
from headwater.connectors.protocols import Batch, DatasetName, ReadRequest, TabText, WireBatch
from headwater.errors import BuildError
from headwater.spec.endpoints import Source
from headwater.sql.dialects import POSTGRES
from headwater.sql.tables import Table
from headwater.sql.types import BOOLEAN, LogicalType, text_fits

BEGIN_READING = f"BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY; {TRANSFER_SETTINGS}; SET TimeZone = 'UTC'"


class PostgresReader:
    def __init__(self, client: Client, source: Source, cleanup: ExitStack) -> None:
        self._client = client
        self._cleanup = cleanup
        self.dataset: DatasetName | None = None
        if source.query is None:
            name = statements.table_name(source)
            located = catalog.locate(client, name)
            if located.found is None:
                raise statements.no_table(
                    name, f"database {client.database}", catalog.table_names(client, located.schema)
                )
            self.dataset = located.dataset
            self._described = located.found
            self._relation = located.relation
            self._inner = located.found.table
        else:
            query = statements.single_query(source, POSTGRES)
            if client.spec.is_read_only:
                check_read_only(client, query)
            self._described = catalog.describe_query(client, query)
            if not self._described.table.columns:
                raise BuildError("this statement gives no columns; a source must be a query", path=("query",))
            # A query may give two columns one name, so they are told apart by position.
            self._inner = Table(
                tuple(replace(c, name=f"c{n}") for n, c in enumerate(self._described.table.columns))
            )
            self._relation = f"(\n{query}\n) AS q ({POSTGRES.quote_all(self._inner.names)})"
        self.names = self._described.table.names

    def describe(self, expected: Mapping[int, LogicalType]) -> Table:
        return self._described.table

    def inspect(self) -> Inspection:
        client = self._client
        # The console's own read-only mode would give each query a snapshot of its own.
        console = PostgresConsole(client, read_only=False)
        # Once a transaction has run a query, it cannot be made writable.
        client.execute(f"{BEGIN_READING}; SELECT 1; SAVEPOINT _headwater")
        relation = self._relation if self.dataset else None
        return Inspection("postgres", relation, console, lambda: client.execute("ROLLBACK TO _headwater"))

    def streams(self, request: ReadRequest) -> Sequence[Iterator[Batch]]:
        from headwater.connectors.postgres.encoding import decode_csv

        columns = [self._described.table.columns[position] for position in request.columns]
        copies = self._copies(request, "csv", self._selected(request))
        return [(Batch(decode_csv(rows.data, columns)) for rows in copy) for copy in copies]

    def wire_streams(self, request: ReadRequest, wire_format: object) -> Sequence[Iterator[WireBatch]] | None:
        selected = self._selected(request)
        if wire_format == BinaryCopy(tuple(self._described.types[n].wire for n in request.columns)):
            return self._copies(request, "binary", selected)
        sources = [self._inner.columns[position].type for position in request.columns]
        if isinstance(wire_format, TabText) and all(map(text_fits, sources, wire_format.types)):
            values = [
                name + "::int" * (source == BOOLEAN) for name, source in zip(selected, sources, strict=True)
            ]
            return self._copies(request, "text", values)
        return None

    def _selected(self, request: ReadRequest) -> list[str]:
        return [POSTGRES.quote(self._inner.names[position]) for position in request.columns]

    def _copies(
        self, request: ReadRequest, copy_format: str, values: Sequence[str]
    ) -> list[Iterator[WireBatch]]:
        first = self._client
        first.execute(BEGIN_READING)
        ranges = statements.ranges(request, self._inner, self._relation, POSTGRES, first.query)
        clients = [first]
        if len(ranges) > 1:
            ((snapshot,),) = first.query("SELECT pg_export_snapshot()")
            for _ in ranges[1:]:
                clients.append(self._cleanup.enter_context(open_client(first.spec, first.cancellation)))
                clients[-1].execute(f"{BEGIN_READING}; SET TRANSACTION SNAPSHOT {POSTGRES.string(snapshot)}")
        names = ", ".join(values)
        return [
            client.copy_out(
                f"COPY (SELECT {names} FROM {self._relation}{statements.where(conditions)}) "
                f"TO STDOUT (FORMAT {copy_format})",
                request.batch_rows,
                binary=copy_format == "binary",
            )
            for client, conditions in zip(clients, ranges, strict=True)
        ]
