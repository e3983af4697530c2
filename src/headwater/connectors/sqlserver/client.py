"""One connection, by pymssql's lower layer, which leaves SQL and transactions as they are given."""

import os
import re
import shutil
import socket
import ssl
import threading
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from itertools import islice
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from pymssql import _mssql

from headwater.connectors import network
from headwater.connectors.cancellation import Cancellation
from headwater.connectors.protocols import Refused
from headwater.connectors.rowwise.client import Client, Fetch, Rows, one_line
from headwater.errors import BuildError, ConnectionFailed, HeadwaterError
from headwater.spec.systems.sqlserver import SqlServerConnection
from headwater.sql.dialects import TSQL

# Overflows, a NULL, a constraint, a view's check, a key that is too long or repeated, a value that is too
# long, XML that is not; and from 50000 on, what a trigger raises.
_ROW_FAULTS = {220, 232, 8115, 515, 547, 550, 511, 1946, 2601, 2627, 2628, 8152, *range(9400, 9466)}
_FIRST_OF_USERS, _FATAL_SEVERITY = 50_000, 20
_SIGN_IN_FAILED, _HANDSHAKE_FAILED, _LOCK_TIMED_OUT = 18456, 20002, 1222
# With XACT_ABORT, a user's batch stops at its first error.
_OPENING = (
    "SET ANSI_NULLS, ANSI_NULL_DFLT_ON, ANSI_PADDING, ANSI_WARNINGS, ARITHABORT, CONCAT_NULL_YIELDS_NULL, "
    "QUOTED_IDENTIFIER, XACT_ABORT ON; SET IMPLICIT_TRANSACTIONS, NUMERIC_ROUNDABORT OFF; "
    "SET TEXTSIZE 2147483647"
)
# The driver takes its time limit and its certificates only from settings of the whole process.
_connecting = threading.Lock()
# Nor does it tell its socket in any other way.
_last = threading.local()
_mssql.set_wait_callback(lambda descriptor: setattr(_last, "descriptor", descriptor))


class SqlServerClient(Client):
    dialect = TSQL
    commits_ddl = False
    faults = (_mssql.MSSQLException, UnicodeError)

    def __init__(
        self, spec: SqlServerConnection, connection: Any, cancellation: Cancellation, *, encrypted: bool
    ) -> None:
        super().__init__(cancellation)
        self.spec = spec
        self.is_encrypted = encrypted
        self._connection = connection
        self._socket = socket.socket(fileno=socket.dup(_last.descriptor))

    def _send(self, sql: str) -> Iterator[Any]:
        """Gives the rows of the batch's first result."""
        if "\0" in sql:
            # The driver would send what stands before it.
            raise BuildError("SQL cannot hold the NUL character")
        self._connection.execute_query(sql)
        # Asked again after the end, the driver's iterator would go on to the next result.
        return (row for row in self._connection.get_iterator(_mssql.ROW_FORMAT_TUPLE))

    def _to_its_end(self, sql: str) -> bool:
        """Whether it gave a result. The driver would cancel the statements that follow one."""
        self._send(sql)
        has_result = more = self._connection.get_header() is not None
        while more:
            more = self._connection.nextresult()
        return has_result

    def query(self, sql: str, *, rows: bool = False) -> Rows:
        with self.errors(rows=rows):
            return list(self._send(sql))

    def stream(self, sql: str) -> Fetch:
        with self.errors():
            rows = self._send(sql)

        def fetch(most: int) -> Rows:
            with self.errors():
                return list(islice(rows, most))

        return fetch

    def change(self, sql: str) -> int:
        """Run a statement about rows. A result can only be that of a trigger."""
        with self.errors(rows=True):
            self._to_its_end(sql)
            return self._count()

    def _run(self, sql: str) -> int:
        has_result, count = self._to_its_end(sql), self._count()
        return 0 if has_result else count

    def _count(self) -> int:
        # A batch may begin or end a transaction anywhere in it.
        ((count, depth),) = self._send("SELECT ROWCOUNT_BIG(), @@TRANCOUNT")
        self._is_open = depth > 0
        return int(count)

    def begin(self) -> None:
        if not self._is_open:
            self.run("BEGIN TRANSACTION")

    def _end(self, *, commit: bool) -> None:
        if not commit:
            self._to_its_end("IF @@TRANCOUNT > 0 ROLLBACK")
        elif self._is_open:
            self._to_its_end("COMMIT; WHILE @@TRANCOUNT > 0 COMMIT")

    def _save(self) -> None:
        self._to_its_end("SAVE TRANSACTION headwater")

    def _settle(self, *, keep: bool) -> None:
        if not keep:
            self._to_its_end("ROLLBACK TRANSACTION headwater")

    def _stop(self) -> None:
        # The driver's own cancel is not safe from another thread. The server rolls back for a lost client.
        self._socket.shutdown(socket.SHUT_RDWR)

    def _sorted(self, error: Any, *, rows: bool) -> Exception:
        cause, number = _summary(error, self.spec), getattr(error, "number", 0)
        if not self._connection.connected or getattr(error, "severity", 0) >= _FATAL_SEVERITY:
            return ConnectionFailed(f"lost the connection to {self.spec.place}: {cause}")
        if number == _LOCK_TIMED_OUT:
            cause += " With ALLOW_SNAPSHOT_ISOLATION on in the database, a read waits for no writer."
        is_about_a_row = number in _ROW_FAULTS or number >= _FIRST_OF_USERS
        return Refused(cause) if rows and is_about_a_row else HeadwaterError(cause)

    def close(self) -> None:
        with suppress(*self.faults):
            self._connection.close()
        self._socket.close()


def _summary(error: Exception, spec: SqlServerConnection) -> str:
    text = getattr(error, "text", b"").decode(errors="replace") or str(error)
    own, *drivers = re.split(r"DB-Lib error message \d+, severity \d+:", text)
    return one_line(own or " ".join(dict.fromkeys(part.strip() for part in drivers)), spec.password)


def _settings(spec: SqlServerConnection, folder: Path, tunnel: int | None, encryption: str) -> str:
    """A `freetds.conf`."""
    settings = {"host": network.LOOPBACK if tunnel else spec.host, "encryption": encryption}
    if spec.tls_mode == "verify":
        # The driver's OpenSSL does not know where this system keeps its authorities. A copy has a plain name.
        authorities = spec.tls_ca or ssl.get_default_verify_paths().cafile
        settings |= {
            "ca file": str(shutil.copyfile(authorities, folder / "ca.pem")) if authorities else "system",
            "check certificate hostname": "yes",
            "certificate hostname": spec.host,
        }
    return f"[{spec.host}]\n" + "".join(f"{name} = {value}\n" for name, value in settings.items())


def _connect(spec: SqlServerConnection, tunnel: int | None, encryption: str) -> Any:
    with _connecting, TemporaryDirectory() as folder:
        file, before = Path(folder, "freetds.conf"), os.environ.get("FREETDSCONF")
        file.write_text(_settings(spec, Path(folder), tunnel, encryption))
        os.environ["FREETDSCONF"] = str(file)
        _mssql.login_timeout = int(spec.options.get("connect_timeout", 10))
        try:
            return _mssql.connect(
                server=f"{f'[{spec.host}]' if ':' in spec.host else spec.host}:{tunnel or spec.port}",
                user=spec.user,
                password=spec.password.get_secret_value() if spec.password else None,
                database=spec.database or "",
                appname=spec.options.get("application_name", "headwater"),
                tds_version="7.4",
                conn_properties=_OPENING,
            )
        finally:
            del os.environ["FREETDSCONF"]
            os.environ.update({"FREETDSCONF": before} if before else {})


def _client(spec: SqlServerConnection, tunnel: int | None, cancellation: Cancellation) -> SqlServerClient:
    # To the driver, `request` encrypts only the sign-in, unless the server insists.
    ways = {"off": ["off"], "prefer": ["require", "request"]}.get(spec.tls_mode or "prefer", ["require"])
    while True:
        way = ways.pop(0)
        try:
            return SqlServerClient(
                spec, _connect(spec, tunnel, way), cancellation, encrypted=way == "require"
            )
        except _mssql.MSSQLException as error:
            cause, number = _summary(error, spec), getattr(error, "number", 0)
        if number == _SIGN_IN_FAILED:
            cause += " Check the user, the password and the database."
        elif number == _HANDSHAKE_FAILED and ways:
            continue
        elif number == _HANDSHAKE_FAILED and spec.tls_mode in ("require", "verify"):
            cause += ". The server must offer TLS"
            cause += ", with a certificate for this host that tls_ca has signed" * (spec.tls_mode == "verify")
        raise network.unreachable(f"SQL Server at {spec.place}", cause)


@contextmanager
def open_client(spec: SqlServerConnection, cancellation: Cancellation) -> Iterator[SqlServerClient]:
    network.check_tls_files(spec)
    with (
        network.tunnel_of(spec) as tunnel,
        closing(_client(spec, tunnel, cancellation)) as client,
        cancellation.interrupting(client.interrupt),
    ):
        yield client
