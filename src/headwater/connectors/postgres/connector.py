"""Each ability imports what it needs, so that a copy starts without the rest."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from typing import TYPE_CHECKING

from psycopg import pq

from headwater.connectors import extending, network
from headwater.connectors.cancellation import Cancellation
from headwater.connectors.console import Console
from headwater.connectors.postgres import catalog
from headwater.connectors.postgres.client import Client, open_client
from headwater.connectors.postgres.console import PostgresConsole
from headwater.connectors.postgres.reader import PostgresReader
from headwater.connectors.postgres.writer import PostgresWriter
from headwater.connectors.protocols import DatasetName, Reader, Session, Writer
from headwater.connectors.registry import connector
from headwater.spec.connections import PostgresConnection
from headwater.spec.endpoints import Source, Target
from headwater.sql.dialects import POSTGRES
from headwater.sql.tables import Column, Table

if TYPE_CHECKING:
    from headwater.connectors.answering import Answerer
    from headwater.connectors.changes.replicas import Replica
    from headwater.connectors.changes.sources import ChangeSource
    from headwater.connectors.slots import Slot
    from headwater.connectors.structure import Catalog, Designer


@connector(PostgresConnection)
class Postgres:
    dialect = POSTGRES
    keep_seconds = 300

    def __init__(self, spec: PostgresConnection) -> None:
        self._spec = spec

    def test(self, cancellation: Cancellation) -> str:
        with open_client(self._spec, cancellation) as client:
            info, encrypted = client.connection.info, client.connection.pgconn.ssl_in_use
            version = (info.parameter_status("server_version") or "").partition(" ")[0]
            return network.reached(f"PostgreSQL {version}", self._spec, info.user, encrypted=encrypted)

    def slots(self, cancellation: Cancellation) -> Sequence[Slot]:
        from headwater.connectors.postgres.capture import slots

        with open_client(self._spec, cancellation) as client:
            return slots.every(client, f"{self._spec.host}:{self._spec.port}")

    @contextmanager
    def open_source(self, source: Source, cancellation: Cancellation) -> Iterator[Reader]:
        with open_client(self._spec, cancellation) as client, ExitStack() as cleanup:
            yield PostgresReader(client, source, cleanup)

    @contextmanager
    def open_target(self, target: Target, cancellation: Cancellation) -> Iterator[Writer]:
        with open_client(self._spec, cancellation) as client:
            yield PostgresWriter(client, target, PostgresSession(client))

    @contextmanager
    def open_replica(self, cancellation: Cancellation) -> Iterator[Replica]:
        from headwater.connectors.postgres.replica import PostgresReplica

        with open_client(self._spec, cancellation) as client:
            yield PostgresReplica(client)

    def changes(self, cancellation: Cancellation) -> ChangeSource:
        from headwater.connectors.postgres.capture.source import PostgresChanges

        return PostgresChanges(self._spec, cancellation)

    def add_columns(self, target: Target, columns: Sequence[Column], cancellation: Cancellation) -> None:
        extending.add_columns(self, target, columns, cancellation)

    @contextmanager
    def open_session(self, cancellation: Cancellation) -> Iterator[Session]:
        with open_client(self._spec, cancellation) as client:
            yield PostgresSession(client)

    @contextmanager
    def open_catalog(self, cancellation: Cancellation) -> Iterator[Catalog]:
        from headwater.connectors.postgres.browser import PostgresCatalog

        with open_client(self._spec, cancellation) as client:
            yield PostgresCatalog(client)

    @contextmanager
    def open_designer(self, cancellation: Cancellation) -> Iterator[tuple[Catalog, Designer]]:
        from headwater.connectors.postgres.browser import PostgresCatalog
        from headwater.connectors.postgres.designer import PostgresDesigner

        with open_client(self._spec, cancellation) as client:
            yield PostgresCatalog(client), PostgresDesigner(client)

    @contextmanager
    def open_answerer(self, cancellation: Cancellation) -> Iterator[Answerer]:
        from headwater.connectors.postgres.answering import PostgresAnswerer

        with open_client(self._spec, cancellation) as client:
            yield PostgresAnswerer(client)

    @contextmanager
    def open_console(self, cancellation: Cancellation, *, read_only: bool) -> Iterator[Console]:
        with open_client(self._spec, cancellation) as client:
            yield PostgresConsole(client, read_only=read_only)


class PostgresSession:
    def __init__(self, client: Client) -> None:
        self._client = client

    def execute(self, statement: str) -> int:
        return self._client.discard(statement)

    def find_table(self, name: Sequence[str]) -> tuple[DatasetName, Table | None]:
        located = catalog.locate(self._client, name)
        return located.dataset, located.found.table if located.found else None

    def reset(self) -> None:
        self._client.reset()

    @property
    def in_transaction(self) -> bool:
        return self._client.connection.info.transaction_status != pq.TransactionStatus.IDLE
