from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import replace

from headwater.connectors import network, statements
from headwater.connectors.answering import Answerer
from headwater.connectors.cancellation import Cancellation
from headwater.connectors.changes.replicas import Replica
from headwater.connectors.clickhouse import catalog
from headwater.connectors.clickhouse.answering import ClickHouseAnswerer
from headwater.connectors.clickhouse.client import open_client
from headwater.connectors.clickhouse.dialect import CLICKHOUSE
from headwater.connectors.clickhouse.session import ClickHouseSession
from headwater.connectors.console import Console
from headwater.connectors.protocols import Reader, Session, Writer
from headwater.connectors.registry import connector
from headwater.connectors.structure import Catalog
from headwater.spec.endpoints import Source, Target
from headwater.spec.systems.clickhouse import ClickHouseConnection
from headwater.sql.tables import Column, Table


@connector(ClickHouseConnection)
class ClickHouse:
    """What brings Arrow is imported when it is used."""

    dialect = CLICKHOUSE
    keep_seconds = 300

    def __init__(self, spec: ClickHouseConnection) -> None:
        self._spec = spec

    def test(self, cancellation: Cancellation) -> str:
        with open_client(self._spec, cancellation) as client:
            encrypted = self._spec.tls_mode != "off"
            return network.reached(
                f"ClickHouse {client.version}", self._spec, client.user, encrypted=encrypted
            )

    @contextmanager
    def open_source(self, source: Source, cancellation: Cancellation) -> Iterator[Reader]:
        from headwater.connectors.clickhouse.reader import ClickHouseReader

        with open_client(self._spec, cancellation) as client:
            yield ClickHouseReader(client, source)

    @contextmanager
    def open_target(self, target: Target, cancellation: Cancellation) -> Iterator[Writer]:
        from headwater.connectors.clickhouse.writer import ClickHouseWriter

        with open_client(self._spec, cancellation) as client, ExitStack() as cleanup:
            yield ClickHouseWriter(client, target, cleanup)

    @contextmanager
    def open_replica(self, cancellation: Cancellation) -> Iterator[Replica]:
        from headwater.connectors.clickhouse.replica import ClickHouseReplica

        with open_client(self._spec, cancellation) as client:
            yield ClickHouseReplica(client)

    def add_columns(self, target: Target, columns: Sequence[Column], cancellation: Cancellation) -> None:
        from headwater.connectors.clickhouse.types import definition
        from headwater.connectors.clickhouse.writer import design

        added = design(Table(tuple(replace(column, nullable=True) for column in columns))).columns
        with open_client(self._spec, cancellation) as client:
            relation = catalog.locate(client, statements.table_name(target)).relation
            client.execute(
                f"ALTER TABLE {relation} {', '.join(f'ADD COLUMN {definition(c)}' for c in added)}"
            )

    @contextmanager
    def open_session(self, cancellation: Cancellation) -> Iterator[Session]:
        with open_client(self._spec, cancellation) as client:
            yield ClickHouseSession(client)

    @contextmanager
    def open_catalog(self, cancellation: Cancellation) -> Iterator[Catalog]:
        with open_client(self._spec, cancellation) as client:
            yield catalog.ClickHouseCatalog(client)

    @contextmanager
    def open_answerer(self, cancellation: Cancellation) -> Iterator[Answerer]:
        with open_client(self._spec, cancellation) as client:
            yield ClickHouseAnswerer(client)

    @contextmanager
    def open_console(self, cancellation: Cancellation, *, read_only: bool) -> Iterator[Console]:
        with open_client(self._spec, cancellation) as client:
            yield ClickHouseSession(client, read_only=read_only)
