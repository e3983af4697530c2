"""Runs users' statements."""

import os
from collections.abc import Sequence
from contextlib import ExitStack

from headwater.connectors import embedded
from headwater.connectors.cancellation import Cancellation
from headwater.connectors.duckdb.client import Client
from headwater.connectors.duckdb.opening import Engine, open_client
from headwater.connectors.protocols import DatasetName
from headwater.errors import HeadwaterError
from headwater.spec.connections import DuckDbConnection
from headwater.sql.tables import Table

# What these leave is in the file, or ends with the connection.
_PLAIN = {"SELECT", "INSERT", "UPDATE", "DELETE", "MERGE_INTO", "CREATE", "ALTER", "DROP", "TRANSACTION"}
_DEFINITIONS = "SELECT schema_name, sql FROM duckdb_tables() WHERE lower(table_name) = lower(?)"


class DuckDbSession:
    def __init__(self, client: Client, spec: DuckDbConnection) -> None:
        self._client = client
        self._spec = spec

    def execute(self, statement: str) -> int:
        return self._client.execute(statement)

    def find_table(self, name: Sequence[str]) -> tuple[DatasetName, Table | None]:
        from headwater.connectors.duckdb import catalog

        located = catalog.locate(self._client, self._spec, name)
        return located.dataset, located.table

    @property
    def in_transaction(self) -> bool:
        return self._client.in_transaction


class StepSession:
    """Of a `sql` step. From one turn of a loop to the next it keeps DuckDB running, but not the file."""

    def __init__(self, spec: DuckDbConnection, cancellation: Cancellation) -> None:
        self._spec, self._cancellation = spec, cancellation
        self._engine: Engine | None = None
        self._holding = ExitStack()
        self._client: Client | None = None
        self._kinds: set[str] = set()
        """Of the statements so far."""
        self._found: dict[tuple[object, ...], tuple[DatasetName, Table | None]] = {}

    def open(self) -> Client:
        if self._client is None:
            self._holding.enter_context(embedded.turn_to_write(self._spec, self._cancellation))
            self._client = self._holding.enter_context(
                self._engine.open_client(self._cancellation)
                if self._engine
                else open_client(self._spec, self._cancellation, create=True)
            )
        return self._client

    def execute(self, statement: str) -> int:
        self._kinds.update(self.open().kinds(statement))
        return self.open().execute(statement)

    def find_table(self, name: Sequence[str]) -> tuple[DatasetName, Table | None]:
        """To describe a table costs more than a small statement, so it is done once for each definition."""
        definitions = self.open().query(_DEFINITIONS, [name[-1]])
        key = (*name, *definitions)
        if not definitions or key not in self._found:
            self._found[key] = DuckDbSession(self.open(), self._spec).find_table(name)
        return self._found[key]

    @property
    def in_transaction(self) -> bool:
        return "TRANSACTION" in self._kinds and self.open().in_transaction

    def reset(self) -> None:
        if not (self._kinds <= _PLAIN and os.access(self._spec.path, os.W_OK)):
            raise HeadwaterError("a reset does not undo SET or ATTACH, and opens a file only to write it")
        self._engine = self._engine or Engine(self._spec, self.open())
        self._client = None
        self._holding.close()

    def close(self) -> None:
        self._holding.close()
        if self._engine:
            self._engine.close()
