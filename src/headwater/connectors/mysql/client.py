"""One connection to MySQL or MariaDB. Driver errors are sorted here, once."""

import re
import socket
import ssl
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from copy import copy
from typing import Any

import pymysql
from pymysql.constants import CLIENT

from headwater.connectors import network
from headwater.connectors.cancellation import Cancellation
from headwater.connectors.keep_alive import keep_alive
from headwater.connectors.mysql import settings
from headwater.connectors.mysql.server import QUESTION, Server
from headwater.connectors.protocols import Refused
from headwater.connectors.reuse import reused
from headwater.errors import Cancelled, ConnectionFailed, DefinitionError, HeadwaterError, suggestion
from headwater.spec.connections import ServerConnection

_FLAGS = ("ssl_disabled", "ssl_verify_cert", "ssl_verify_identity", "local_infile")
_OPTIONS = (*_FLAGS, "ssl_ca", "ssl_cert", "ssl_key", "unix_socket", "connect_timeout", "charset")
# Shut down, killed, aborted, gone away, lost, and closed for being idle.
_LOST = {0, 1053, 1152, 1184, 1927, 2006, 2013, 2055, 4031}
# NULL, duplicate, foreign key, range, truncation, bad value, SIGNAL, geometry, JSON and CHECK.
_ROW_FAULTS = {1048, 1062, 1216, 1217, 1264, 1265, 1292, 1300, 1366, 1367, 1406, 1416, 1451, 1452, 1586}
_ROW_FAULTS |= {1644, 1690, 3140, 3157, 3819, 4025}
_RESET_CONNECTION = 0x1F


class Client:
    server: Server
    """Known after `set_up`."""

    def __init__(
        self,
        spec: ServerConnection,
        connection: Any,
        cancellation: Cancellation,
        interrupt: Callable[[], None],
    ) -> None:
        self.spec = spec
        self.connection = connection
        self.cancellation = cancellation
        self.interrupt = interrupt
        """Stops the running statement."""
        self.label = f"MySQL at {spec.place}"

    def set_up(self) -> None:
        self.execute(settings.SESSION)
        self.server = Server(*self.query(QUESTION)[0])
        self.label = f"{'MariaDB' if self.is_mariadb else 'MySQL'} at {self.spec.place}"

    @property
    def is_mariadb(self) -> bool:
        return self.server.is_mariadb

    def uncancelled(self) -> "Client":
        """The same connection, for what must be done even after a cancel."""
        client = copy(self)
        client.cancellation = Cancellation()
        return client

    @contextmanager
    def errors(self, *, rows: bool = False) -> Iterator[None]:
        """Turn the driver's errors into ours; with `rows`, those about a row into `Refused`."""
        self.cancellation.check()
        try:
            yield
        except (pymysql.Error, OSError) as error:
            if self.cancellation.requested:
                raise Cancelled from None
            code, message = _parts(error)
            if code in _LOST or isinstance(error, OSError):
                raise ConnectionFailed(f"lost the connection to {self.label}: {message}") from None
            if rows and code in _ROW_FAULTS:
                raise refusal(message) from None
            failure = HeadwaterError(f"{self.label}: {message}")
            failure.code = code
            raise failure from None
        # A killed SLEEP() or GET_LOCK() returns as if nothing had happened.
        self.cancellation.check()

    def reset(self) -> None:
        """All but the database and the role."""
        with self.errors():
            self.connection._execute_command(_RESET_CONNECTION, b"")
            self.connection._read_ok_packet()
        self.execute("SET NAMES utf8mb4, autocommit = 1")
        self.execute(settings.SESSION)

    def query(self, sql: str, parameters: Any = None) -> list[Any]:
        with self.errors(), self.connection.cursor() as cursor:
            cursor.execute(sql, parameters)
            return list(cursor.fetchall())

    def execute(self, sql: str | bytes, *, rows: bool = False) -> int:
        with self.errors(rows=rows):
            return int(self.connection.query(sql))

    def discard(self, sql: str) -> int:
        """Run a statement without holding the rows that it may return; give the number that it changed."""
        with self.errors():
            cursor = self.connection.cursor(pymysql.cursors.SSCursor)
            cursor.execute(sql)
            changed = 0 if cursor.description else max(cursor.rowcount, 0)
            cursor.close()
            return int(changed)


def refusal(message: str) -> Refused:
    column = re.search(r"olumn (?:'([^']*)'|`[^`]*`\.`[^`]*`\.`([^`]*)`)", message)
    return Refused(re.sub(r" at row \d+$", "", message), column and (column[1] or column[2]))


def is_on(option: str) -> bool:
    return option.lower() in ("1", "true", "yes", "on")


def _parts(error: Exception) -> tuple[int, str]:
    if len(error.args) == 2 and isinstance(error.args[0], int):
        return error.args[0], " ".join(str(error.args[1]).split()) or "it was closed"
    return 0, str(error)


def _trusting() -> ssl.SSLContext:
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    context.check_hostname, context.verify_mode = False, ssl.CERT_NONE
    return context


class _Connection(pymysql.Connection):
    def _create_ssl_ctx(self, sslp: Any) -> Any:
        # With nothing to verify, the driver would still read the system's certificates, for 20 ms.
        return super()._create_ssl_ctx(sslp) if sslp else _trusting()  # type: ignore[misc]


def _tls(spec: ServerConnection) -> dict[str, Any]:
    if spec.tls_mode in (None, "off", "prefer"):
        return {"ssl_disabled": True} if spec.tls_mode == "off" else {}
    network.check_tls_files(spec)
    context = _trusting() if spec.tls_mode == "require" else ssl.create_default_context(cafile=spec.tls_ca)
    # The certificates that MySQL makes for itself lack extensions that the strict rules demand.
    context.verify_flags &= ~ssl.VERIFY_X509_STRICT
    if spec.tls_cert:
        context.load_cert_chain(spec.tls_cert, spec.tls_key)
    return {"ssl": context}


def _connect(spec: ServerConnection, tunnel: int | None, product: str, **overrides: Any) -> Any:
    options: dict[str, Any] = dict(spec.options)
    for name, value in spec.options.items():
        if name not in _OPTIONS:
            raise DefinitionError(f'unknown {product} option "{name}".{suggestion(name, _OPTIONS)}')
        if name in _FLAGS:
            options[name] = is_on(value)
    try:
        options |= {"charset": "utf8mb4", "local_infile": False, **_tls(spec), **overrides}
        options["connect_timeout"] = timeout = float(options.get("connect_timeout", 10))
        connection: Any = _Connection(
            host=spec.host,
            port=spec.port,
            user=spec.user,
            password=spec.password.get_secret_value().encode() if spec.password else b"",
            database=spec.database,
            autocommit=True,
            # The connect timeout does not cover a server that accepts and then stays silent.
            read_timeout=timeout,
            max_allowed_packet=1 << 30,
            defer_connect=True,
            **options,
        )
        # The certificate is still checked against `host`.
        connection.connect(network.enter(tunnel) if tunnel else None)
    except (pymysql.Error, OSError, ValueError) as error:
        message = re.sub(
            r"^Can't connect to MySQL server on .*? \((\[Errno -?\d+\] )?(.*)\)$", r"\2", _parts(error)[1]
        )
        raise network.unreachable(f"{product} at {spec.place}", message) from None
    return connection


@contextmanager
def open_client(
    spec: ServerConnection, cancellation: Cancellation, *, loads: bool = False
) -> Iterator[Client]:
    def connect(stack: ExitStack) -> tuple[Any, Callable[[], None]]:
        tunnel = stack.enter_context(network.tunnel_of(spec))
        return stack.enter_context(connected(spec, tunnel, loads=loads))

    def reset(link: tuple[Any, Callable[[], None]]) -> None:
        Client(spec, link[0], cancellation, link[1]).reset()

    with reused(spec, connect, reset, loads) as (connection, interrupt), cancellation.interrupting(interrupt):
        client = Client(spec, connection, cancellation, interrupt)
        client.set_up()
        yield client


@contextmanager
def connected(
    spec: ServerConnection, tunnel: int | None, product: str = "MySQL", *, loads: bool = False
) -> Iterator[tuple[Any, Callable[[], None]]]:
    """With what stops its running statement."""
    # `loads` lets the server ask for a load's data, which `wire` then sends from memory. The driver's
    # own `local_infile` stays off, so that no server can ever make it read a file.
    connection = _connect(
        spec, tunnel, product, client_flag=CLIENT.FOUND_ROWS | (CLIENT.LOCAL_FILES if loads else 0)
    )
    connection._read_timeout = None
    keep_alive(connection._sock)

    def interrupt() -> None:
        try:
            with _connect(spec, tunnel, product, connect_timeout=3) as killer:
                killer.query(f"KILL QUERY {connection.thread_id()}")
        except ConnectionFailed:
            connection._sock.shutdown(socket.SHUT_RDWR)

    try:
        yield connection, interrupt
    finally:
        # Closing rolls back whatever was not committed.
        with suppress(pymysql.Error):
            connection.close()
