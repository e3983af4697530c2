import re
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager

from pymysql.constants import SERVER_STATUS

from headwater.connectors import extending, network
from headwater.connectors.answering import Answerer
from headwater.connectors.cancellation import Cancellation
from headwater.connectors.changes.replicas import Replica
from headwater.connectors.changes.sources import ChangeSource
from headwater.connectors.console import Console
from headwater.connectors.mysql import catalog
from headwater.connectors.mysql.answering import MySqlAnswerer
from headwater.connectors.mysql.browser import MySqlCatalog
from headwater.connectors.mysql.client import Client, open_client
from headwater.connectors.mysql.console import MySqlConsole
from headwater.connectors.mysql.designer import MySqlDesigner
from headwater.connectors.mysql.writer import MySqlWriter
from headwater.connectors.protocols import DatasetName, Reader, Session, Writer
from headwater.connectors.registry import connector
from headwater.connectors.structure import Catalog, Designer
from headwater.errors import HeadwaterError
from headwater.spec.connections import MySqlConnection
from headwater.spec.endpoints import Source, Target
from headwater.sql.dialects import MYSQL
from headwater.sql.tables import Column, Table

_MOVES = re.compile(r"\b(USE|ROLE|EXECUTE|CALL|DATABASE|SCHEMA)\b", re.IGNORECASE)
"""Words of the statements that may change a session's database or role."""


@connector(MySqlConnection)
class MySql:
    dialect = MYSQL
    keep_seconds = 300

    def __init__(self, spec: MySqlConnection) -> None:
        self._spec = spec

    def test(self, cancellation: Cancellation) -> str:
        with open_client(self._spec, cancellation) as client:
            ((user,),) = client.query("SELECT SUBSTRING_INDEX(USER(), '@', 1)")
            cipher = client.query("SHOW SESSION STATUS LIKE 'Ssl_cipher'")
            product = (
                f"{'MariaDB' if client.is_mariadb else 'MySQL'} {client.server.version.partition('-')[0]}"
            )
            return network.reached(product, self._spec, user, encrypted=bool(cipher and cipher[0][1]))

    @contextmanager
    def open_source(self, source: Source, cancellation: Cancellation) -> Iterator[Reader]:
        # It brings Arrow, which a load in a wire format does without.
        from headwater.connectors.mysql.reader import MySqlReader

        with open_client(self._spec, cancellation) as client, ExitStack() as cleanup:
            yield MySqlReader(client, source, cleanup)

    @contextmanager
    def open_target(self, target: Target, cancellation: Cancellation) -> Iterator[Writer]:
        with open_client(self._spec, cancellation, loads=True) as client, ExitStack() as cleanup:
            yield MySqlWriter(client, target, MySqlSession(client), cleanup)

    @contextmanager
    def open_replica(self, cancellation: Cancellation) -> Iterator[Replica]:
        from headwater.connectors.mysql.replica import MySqlReplica

        with open_client(self._spec, cancellation, loads=True) as client:
            yield MySqlReplica(client)

    def changes(self, cancellation: Cancellation) -> ChangeSource:
        from headwater.connectors.mysql.capture.source import MySqlChanges

        return MySqlChanges(self._spec, cancellation)

    def add_columns(self, target: Target, columns: Sequence[Column], cancellation: Cancellation) -> None:
        extending.add_columns(self, target, columns, cancellation)

    @contextmanager
    def open_session(self, cancellation: Cancellation) -> Iterator[Session]:
        with open_client(self._spec, cancellation) as client:
            yield MySqlSession(client)

    @contextmanager
    def open_catalog(self, cancellation: Cancellation) -> Iterator[Catalog]:
        with open_client(self._spec, cancellation) as client:
            yield MySqlCatalog(client)

    @contextmanager
    def open_designer(self, cancellation: Cancellation) -> Iterator[tuple[Catalog, Designer]]:
        with open_client(self._spec, cancellation) as client:
            yield MySqlCatalog(client), MySqlDesigner(client)

    @contextmanager
    def open_answerer(self, cancellation: Cancellation) -> Iterator[Answerer]:
        with open_client(self._spec, cancellation) as client:
            yield MySqlAnswerer(client)

    @contextmanager
    def open_console(self, cancellation: Cancellation, *, read_only: bool) -> Iterator[Console]:
        with open_client(self._spec, cancellation) as client:
            yield MySqlConsole(client, read_only=read_only)


class MySqlSession:
    def __init__(self, client: Client) -> None:
        self._client = client
        self._has_moved = False

    def execute(self, statement: str) -> int:
        self._has_moved = self._has_moved or bool(_MOVES.search(statement))
        return self._client.discard(statement)

    def find_table(self, name: Sequence[str]) -> tuple[DatasetName, Table | None]:
        located = catalog.locate(self._client, name)
        return located.dataset, located.table

    def reset(self) -> None:
        if self._has_moved:
            raise HeadwaterError("a reset does not undo USE or SET ROLE")
        self._client.reset()

    @property
    def in_transaction(self) -> bool:
        return bool(self._client.connection.server_status & SERVER_STATUS.SERVER_STATUS_IN_TRANS)
