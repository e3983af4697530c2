from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager

from headwater.connectors import extending
from headwater.connectors.answering import Answerer
from headwater.connectors.cancellation import Cancellation
from headwater.connectors.changes.replicas import Replica
from headwater.connectors.console import Console
from headwater.connectors.embedded import EmbeddedConnector
from headwater.connectors.protocols import DatasetName, Reader, Session, Writer
from headwater.connectors.registry import connector
from headwater.connectors.sqlite import catalog
from headwater.connectors.sqlite.answering import HurriedAnswerer, SqliteAnswerer
from headwater.connectors.sqlite.browser import SqliteCatalog
from headwater.connectors.sqlite.client import Client, open_client
from headwater.connectors.sqlite.console import SqliteConsole
from headwater.connectors.sqlite.designer import SqliteDesigner
from headwater.connectors.structure import Catalog, Designer
from headwater.spec.connections import SqliteConnection
from headwater.spec.endpoints import Source, Target
from headwater.sql.dialects import SQLITE
from headwater.sql.tables import Column, Table


@connector(SqliteConnection)
class Sqlite(EmbeddedConnector[SqliteConnection, Client]):
    product = "SQLite"
    dialect = SQLITE
    keep_seconds = 5
    """So that a file which another has replaced is not read for long."""

    def _open(
        self, spec: SqliteConnection, cancellation: Cancellation, *, create: bool
    ) -> AbstractContextManager[Client]:
        return open_client(spec, cancellation, create=create)

    def _version(self, client: Client) -> str:
        return str(client.query("SELECT sqlite_version(), count(*) FROM sqlite_master")[0][0])

    @contextmanager
    def open_source(self, source: Source, cancellation: Cancellation) -> Iterator[Reader]:
        # Readers and writers bring Arrow, which the server does without.
        from headwater.connectors.sqlite.reader import SqliteReader

        with self._reading(cancellation) as client:
            yield SqliteReader(client, source)

    @contextmanager
    def open_target(self, target: Target, cancellation: Cancellation) -> Iterator[Writer]:
        from headwater.connectors.sqlite.writer import SqliteWriter

        with self._writing(cancellation) as client:
            yield SqliteWriter(client, target, SqliteSession(client))

    @contextmanager
    def open_replica(self, cancellation: Cancellation) -> Iterator[Replica]:
        from headwater.connectors.sqlite.replica import SqliteReplica

        with self._writing(cancellation) as client:
            yield SqliteReplica(client)

    def add_columns(self, target: Target, columns: Sequence[Column], cancellation: Cancellation) -> None:
        extending.add_columns(self, target, columns, cancellation)

    @contextmanager
    def open_session(self, cancellation: Cancellation) -> Iterator[Session]:
        with self._writing(cancellation) as client:
            yield SqliteSession(client)

    @contextmanager
    def open_catalog(self, cancellation: Cancellation) -> Iterator[Catalog]:
        with self._looking(cancellation) as client:
            yield SqliteCatalog(client)

    @contextmanager
    def open_designer(self, cancellation: Cancellation) -> Iterator[tuple[Catalog, Designer]]:
        with self._looking(cancellation) as client:
            yield SqliteCatalog(client), SqliteDesigner(client)

    @contextmanager
    def open_answerer(self, cancellation: Cancellation) -> Iterator[Answerer]:
        with self._reading(cancellation) as client:
            yield SqliteAnswerer(client)

    @contextmanager
    def open_hurried(self, seconds: float) -> Iterator[Answerer]:
        impatient = self._spec.model_copy(update={"lock_timeout": 0})
        with open_client(impatient, Cancellation(), create=False) as client:
            yield HurriedAnswerer(client, seconds)

    @contextmanager
    def open_console(self, cancellation: Cancellation, *, read_only: bool) -> Iterator[Console]:
        with (self._reading if read_only else self._writing)(cancellation) as client:
            yield SqliteConsole(client, read_only=read_only)


class SqliteSession:
    def __init__(self, client: Client) -> None:
        self._client = client

    def execute(self, statement: str) -> int:
        return self._client.execute(statement)

    def find_table(self, name: Sequence[str]) -> tuple[DatasetName, Table | None]:
        located = catalog.locate(self._client, name)
        return located.dataset, located.table

    @property
    def in_transaction(self) -> bool:
        return self._client.connection.in_transaction
