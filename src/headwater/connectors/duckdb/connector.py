from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, closing, contextmanager

from headwater.connectors import extending
from headwater.connectors.answering import Answerer
from headwater.connectors.cancellation import Cancellation
from headwater.connectors.changes.replicas import Replica
from headwater.connectors.console import Console
from headwater.connectors.duckdb.answering import DuckDbAnswerer
from headwater.connectors.duckdb.browser import DuckDbCatalog
from headwater.connectors.duckdb.client import Client
from headwater.connectors.duckdb.console import DuckDbConsole
from headwater.connectors.duckdb.designer import DuckDbDesigner
from headwater.connectors.duckdb.opening import open_client
from headwater.connectors.duckdb.session import DuckDbSession, StepSession
from headwater.connectors.embedded import EmbeddedConnector
from headwater.connectors.protocols import Reader, Session, Writer
from headwater.connectors.registry import connector
from headwater.connectors.structure import Catalog, Designer
from headwater.spec.connections import DuckDbConnection
from headwater.spec.endpoints import Source, Target
from headwater.sql.dialects import DUCKDB
from headwater.sql.tables import Column


@connector(DuckDbConnection)
class DuckDb(EmbeddedConnector[DuckDbConnection, Client]):
    product = "DuckDB"
    dialect = DUCKDB
    keep_seconds = 0

    def _open(
        self, spec: DuckDbConnection, cancellation: Cancellation, *, create: bool
    ) -> AbstractContextManager[Client]:
        return open_client(spec, cancellation, create=create)

    def _version(self, client: Client) -> str:
        return str(client.query("SELECT ltrim(version(), 'v')")[0][0])

    @contextmanager
    def open_source(self, source: Source, cancellation: Cancellation) -> Iterator[Reader]:
        # These bring Arrow, which the server does without.
        from headwater.connectors.duckdb.reader import source_reader

        with self._reading(cancellation) as client:
            yield source_reader(client, self._spec, source)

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
        with closing(StepSession(self._spec, cancellation)) as session:
            session.open()
            yield session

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
        with self._reading(cancellation) as client:
            yield DuckDbAnswerer(client)

    @contextmanager
    def open_console(self, cancellation: Cancellation, *, read_only: bool) -> Iterator[Console]:
        with (self._reading if read_only else self._writing)(cancellation) as client:
            yield DuckDbConsole(client, read_only=read_only)
