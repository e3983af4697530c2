from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager

from headwater.connectors import embedded, extending, statements
from headwater.connectors.answering import Answerer
from headwater.connectors.cancellation import Cancellation
from headwater.connectors.changes.replicas import Replica
from headwater.connectors.console import Console
from headwater.connectors.duckdb.answering import DuckDbAnswerer
from headwater.connectors.duckdb.browser import DuckDbCatalog
from headwater.connectors.duckdb.client import Client, open_client
from headwater.connectors.duckdb.console import DuckDbConsole
from headwater.connectors.duckdb.designer import DuckDbDesigner
from headwater.connectors.protocols import DatasetName, Reader, Session, Writer
from headwater.connectors.registry import connector
from headwater.connectors.structure import Catalog, Designer
from headwater.errors import BuildError
from headwater.spec.connections import DuckDbConnection
from headwater.spec.endpoints import Source, Target
from headwater.sql.dialects import DUCKDB
from headwater.sql.tables import Column, Table


@connector(DuckDbConnection)
class DuckDb:
    dialect = DUCKDB
    keep_seconds = 0

    def __init__(self, spec: DuckDbConnection) -> None:
        self._spec = spec

    @contextmanager
    def _writing(self, cancellation: Cancellation) -> Iterator[Client]:
        with (
            embedded.turn_to_write(self._spec, cancellation),
            open_client(self._spec, cancellation, create=True) as client,
        ):
            yield client

    def _looking(self, cancellation: Cancellation) -> AbstractContextManager[Client]:
        if embedded.not_yet_made(self._spec, "DuckDB"):
            return open_client(embedded.empty(self._spec), cancellation, create=True)
        return open_client(self._spec, cancellation, create=False)

    def test(self, cancellation: Cancellation) -> str:
        if note := embedded.not_yet_made(self._spec, "DuckDB"):
            return note
        with open_client(self._spec, cancellation, create=False) as client:
            ((version,),) = client.query("SELECT ltrim(version(), 'v')")
        return f"DuckDB {version} at {self._spec.path}"

    @contextmanager
    def open_source(self, source: Source, cancellation: Cancellation) -> Iterator[Reader]:
        # These bring Arrow, which the server does without.
        from headwater.connectors.duckdb import catalog
        from headwater.connectors.duckdb.reader import DuckDbReader, describe_query

        with open_client(self._spec, cancellation, create=False) as client:
            if source.query is None:
                name = statements.table_name(source)
                located = catalog.locate(client, self._spec, name)
                if located.table is None:
                    raise statements.no_table(
                        name, self._spec.path, catalog.table_names(client, located.schema)
                    )
                yield DuckDbReader(client, located.relation, located.table, located.dataset)
                return
            query = statements.single_query(source, DUCKDB)
            with client.errors():
                kinds = [statement.type.name for statement in client.connection.extract_statements(query)]
            if kinds != ["SELECT"]:
                raise BuildError("a source must be a query", path=("query",))
            client.execute("BEGIN TRANSACTION READ ONLY")
            yield DuckDbReader(client, f"(\n{query}\n)", describe_query(client, query), None)

    @contextmanager
    def open_target(self, target: Target, cancellation: Cancellation) -> Iterator[Writer]:
        from headwater.connectors.duckdb.writer import DuckDbWriter

        with self._writing(cancellation) as client:
            yield DuckDbWriter(client, self._spec, target, DuckDbSession(client, self._spec))

    @contextmanager
    def open_replica(self, cancellation: Cancellation) -> Iterator[Replica]:
        from headwater.connectors.duckdb.replica import DuckDbReplica

        with self._writing(cancellation) as client:
            yield DuckDbReplica(client, self._spec)

    def add_columns(self, target: Target, columns: Sequence[Column], cancellation: Cancellation) -> None:
        extending.add_columns(self, target, columns, cancellation)

    @contextmanager
    def open_session(self, cancellation: Cancellation) -> Iterator[Session]:
        with self._writing(cancellation) as client:
            yield DuckDbSession(client, self._spec)

    @contextmanager
    def open_catalog(self, cancellation: Cancellation) -> Iterator[Catalog]:
        with self._looking(cancellation) as client:
            yield DuckDbCatalog(client)

    @contextmanager
    def open_designer(self, cancellation: Cancellation) -> Iterator[tuple[Catalog, Designer]]:
        with self._looking(cancellation) as client:
            tables = DuckDbCatalog(client)
            yield tables, DuckDbDesigner(tables)

    @contextmanager
    def open_answerer(self, cancellation: Cancellation) -> Iterator[Answerer]:
        with open_client(self._spec, cancellation, create=False) as client:
            yield DuckDbAnswerer(client)

    @contextmanager
    def open_console(self, cancellation: Cancellation, *, read_only: bool) -> Iterator[Console]:
        reading = open_client(self._spec, cancellation, create=False)
        with reading if read_only else self._writing(cancellation) as client:
            yield DuckDbConsole(client, read_only=read_only)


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
