"""One connection. Driver errors are sorted here, once."""

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from decimal import Decimal
from typing import Any

import oracledb

from headwater.connectors import network
from headwater.connectors.cancellation import Cancellation
from headwater.connectors.http_line import tls_context
from headwater.connectors.protocols import Refused
from headwater.connectors.rowwise.client import Client, Fetch, Rows, one_line
from headwater.errors import ConnectionFailed, HeadwaterError
from headwater.spec.systems.oracle import OracleConnection
from headwater.sql.dialects import ORACLE

# A repeated key, a NULL, a view's check, a constraint; a value that is too large, or is no number, interval,
# XML or JSON; one that no partition takes; and from 20000 on, what a trigger raises.
_ROW_FAULTS = {
    *(1, 1400, 1407, 1402, 2290, 2291, 2292),
    *(1426, 1438, 1461, 12899, 1722, 1867, 1873, 31011, 40441, 14400),
    *range(20_000, 21_000),
}
_OPENING = (
    "ALTER SESSION SET NLS_CALENDAR = 'GREGORIAN' NLS_NUMERIC_CHARACTERS = '.,' NLS_COMP = 'BINARY' "
    "NLS_DATE_FORMAT = 'YYYY-MM-DD HH24:MI:SS' NLS_TIMESTAMP_FORMAT = 'YYYY-MM-DD HH24:MI:SS.FF'"
)
_ADVICE = {
    "ORA-01017": "Check the user and the password.",
    "DPY-6001|ORA-12514": "Check database, which is the name of a service; or give sid.",
    "DPY-6003|ORA-12505": "Check sid. In a URL, a service is written ?service_name=NAME.",
    "DPY-3010|DPY-3015|DPY-3001": "Set thick, and install Oracle's client library.",
    "DPI-1047": "With thick, Oracle's client library must be where this system looks for libraries.",
    "DPY-2019": "The driver has one mode for each process, so set thick on all Oracle connections or none.",
}
# As a LOB, each value would cost a round trip.
_INLINE = {
    oracledb.DB_TYPE_CLOB: oracledb.DB_TYPE_LONG,
    oracledb.DB_TYPE_NCLOB: oracledb.DB_TYPE_LONG_NVARCHAR,
    oracledb.DB_TYPE_BLOB: oracledb.DB_TYPE_LONG_RAW,
}
_ROWS_AT_A_TIME = 500


def _fetched_as(cursor: Any, found: Any) -> Any:
    """Left alone, the driver makes a float of a NUMBER with a fraction, and parses text that is JSON."""
    if found.type_code is oracledb.DB_TYPE_NUMBER and (found.scale or not 0 < (found.precision or 0) <= 18):
        return cursor.var(Decimal, arraysize=cursor.arraysize)
    if found.type_code in _INLINE:
        return cursor.var(_INLINE[found.type_code], arraysize=cursor.arraysize)
    if found.is_json and found.type_code is oracledb.DB_TYPE_VARCHAR:
        return cursor.var(str, 32767, cursor.arraysize)
    return None


class OracleClient(Client):
    dialect = ORACLE
    commits_ddl = True
    # The second is for a date before the year 1, and for bytes that are not in their character set.
    faults = (oracledb.Error, ValueError)

    def __init__(self, spec: OracleConnection, connection: Any, cancellation: Cancellation) -> None:
        super().__init__(cancellation)
        self.spec = spec
        self.connection = connection
        connection.outputtypehandler = _fetched_as

    def _cursor(self, bound: Sequence[Any] = ()) -> Any:
        cursor = self.connection.cursor()
        cursor.arraysize = _ROWS_AT_A_TIME
        cursor.setinputsizes(*bound)
        return cursor

    def query(self, sql: str, bound: Sequence[Any] = (), values: Sequence[Any] = ()) -> Rows:
        """`bound` are the driver's types of the `values`."""
        with self.errors(rows=bool(values)), self._cursor(bound) as cursor:
            cursor.execute(sql, list(values))
            return list(cursor.fetchall())

    def change(self, sql: str, bound: Sequence[Any], rows: Rows) -> int:
        with self.errors(rows=True), self._cursor(bound) as cursor:
            cursor.executemany(sql, list(rows))
            return int(cursor.rowcount)

    def description(self, sql: str) -> Sequence[Any]:
        """Only for a query: to parse DDL is to run it."""
        with self.errors(), self._cursor() as cursor:
            cursor.outputtypehandler = lambda cursor, found: None
            cursor.parse(sql)
            return list(cursor.description or ())

    def stream(self, sql: str) -> Fetch:
        with self.errors():
            cursor = self._cursor()
            cursor.execute(sql)

        def fetch(most: int) -> Rows:
            with self.errors():
                return list(cursor.fetchmany(most))

        return fetch

    def _run(self, sql: str) -> int:
        with self._cursor() as cursor:
            cursor.execute(sql)
            if cursor.warning:
                raise HeadwaterError(f"{_summary(cursor.warning, self.spec)}; USER_ERRORS lists them")
            if cursor.description is None:
                return max(int(cursor.rowcount), 0)
            while cursor.fetchmany():
                pass
            return 0

    def _end(self, *, commit: bool) -> None:
        if commit:
            self.connection.commit()
        else:
            self.connection.rollback()

    def _save(self) -> None:
        self._run("SAVEPOINT headwater")

    def _settle(self, *, keep: bool) -> None:
        if not keep:
            self._run("ROLLBACK TO SAVEPOINT headwater")

    def _stop(self) -> None:
        self.connection.cancel()

    def _sorted(self, error: Any, *, rows: bool) -> Exception:
        cause, detail = _summary(error, self.spec), next(iter(error.args), None)
        if getattr(detail, "is_session_dead", False) or getattr(detail, "full_code", "") == "DPY-1001":
            return ConnectionFailed(f"lost the connection to {self.spec.place}: {cause}")
        return Refused(cause) if rows and getattr(detail, "code", 0) in _ROW_FAULTS else HeadwaterError(cause)

    def close(self) -> None:
        """The driver rolls back whatever was not committed."""
        with suppress(*self.faults):
            self.connection.close()


def _summary(error: object, spec: OracleConnection) -> str:
    return one_line(re.sub(r"Help: \S+| \(CONNECTION_ID=[^)]*\)", "", str(error)), spec.password)


def _connect(spec: OracleConnection, tunnel: int | None) -> Any:
    context = tls_context(spec)
    try:
        if spec.thick:
            oracledb.init_oracle_client()
        params = oracledb.ConnectParams(
            host=network.LOOPBACK if tunnel else spec.host,
            port=tunnel or spec.port,
            service_name=spec.database,
            sid=spec.sid,
            protocol="tcps" if context else "tcp",
            ssl_context=context,
            ssl_server_dn_match=spec.tls_mode == "verify",
            tcp_connect_timeout=int(spec.options.get("connect_timeout", 10)),
            # In minutes. Firewalls forget a connection that is silent through a long statement.
            expire_time=1,
            # A stop that is sent out of band does not pass a tunnel.
            disable_oob=bool(tunnel),
        )
        password = spec.password.get_secret_value() if spec.password else None
        return oracledb.connect(user=spec.user, password=password, params=params)
    except (oracledb.Error, OSError) as error:
        cause = _summary(error, spec)
    advice = next((text for codes, text in _ADVICE.items() if re.search(codes, cause)), None)
    raise network.unreachable(
        f"Oracle at {spec.place}", f"{cause.rstrip('.')}. {advice}" if advice else cause
    )


@contextmanager
def open_client(spec: OracleConnection, cancellation: Cancellation) -> Iterator[OracleClient]:
    with network.tunnel_of(spec) as tunnel:
        client = OracleClient(spec, _connect(spec, tunnel), cancellation)
        try:
            with cancellation.interrupting(client.interrupt):
                client.run(_OPENING)
                yield client
        finally:
            client.close()
