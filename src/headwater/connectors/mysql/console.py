"""Runs the console's statements. The connection does not ask for several at once, so the server takes one."""

import re
from collections import deque

import pymysql
from pymysql.constants import FIELD_TYPE, SERVER_STATUS

from headwater.connectors import queries
from headwater.connectors.console import Cell, Heading, Receiver, deliver
from headwater.connectors.mysql import wire
from headwater.connectors.mysql.client import Client
from headwater.errors import Cancelled
from headwater.sql.dialects import MYSQL

_NUMBERS = {
    getattr(FIELD_TYPE, name)
    for name in "TINY SHORT INT24 LONG LONGLONG FLOAT DOUBLE DECIMAL NEWDECIMAL BIT".split()
}
_RUN_COMMENT = re.compile(r"/\*[Mm]?!")
_VECTOR = 242
_STRINGS = {_VECTOR, FIELD_TYPE.VARCHAR, *range(FIELD_TYPE.TINY_BLOB, FIELD_TYPE.GEOMETRY + 1)}
_BINARY_CHARSET = 63
# Interrupted, and a sort aborted.
_STOPPED = (1317, 1028)
_ROUTINES = (
    "SELECT 1 FROM information_schema.routines WHERE routine_type = 'FUNCTION' AND routine_schema <> 'sys'"
)


def check_read_only(sql: str) -> None:
    # These count in strings and comments too, since the server may not see those where we do.
    text = sql.lower()
    if _RUN_COMMENT.search(sql):
        raise queries.not_read_only("a /*! comment, which the server would run")
    if "into" in text and re.search(r"\b(outfile|dumpfile)\b", text):
        raise queries.not_read_only("INTO OUTFILE or INTO DUMPFILE")
    queries.check_query(sql, MYSQL)


class MySqlConsole:
    def __init__(self, client: Client, *, read_only: bool) -> None:
        self._client = client
        self._read_only = read_only

    @property
    def in_transaction(self) -> bool:
        # Rows and errors do not bring the driver the server's state.
        with self._client.errors():
            self._client.connection.ping(reconnect=False)
        return bool(self._client.connection.server_status & SERVER_STATUS.SERVER_STATUS_IN_TRANS)

    def check_read_only(self, sql: str) -> None:
        check_read_only(sql)

    def run(self, sql: str, receiver: Receiver, *, whole: bool = False) -> int | None:
        if self._read_only:
            self._client.execute("SET SESSION TRANSACTION READ ONLY")
            self._client.execute("START TRANSACTION READ ONLY")
            self._run(sql, receiver, stoppable=not whole)
            self._client.execute("ROLLBACK")
            return None
        is_query = queries.is_query(sql, MYSQL)
        changed = self._run(sql, receiver, stoppable=is_query and not whole and not self._may_write(sql))
        return changed if queries.changes_rows(sql, MYSQL) else None

    def _may_write(self, sql: str) -> bool:
        """The server does not hold a stored function to what it declares."""
        names = [name for name in queries.called_names(sql) if max(name) <= "\uffff"]
        if (
            _RUN_COMMENT.search(sql)
            or {"nextval", "setval"} & set(names)
            or "NEXT" in queries.words(sql, MYSQL)
        ):
            return True
        return bool(names and self._client.query(f"{_ROUTINES} AND lower(routine_name) IN %s", [names]))

    def _run(self, sql: str, receiver: Receiver, *, stoppable: bool) -> int | None:
        changed, ended = None, False
        try:
            with self._client.errors():
                changed = self._read(sql, receiver, stoppable=stoppable)
                ended = True
        except Cancelled:
            # A change that the cancel came too late for has been made, and must be told as such.
            if not (ended and queries.changes_rows(sql, MYSQL)):
                raise
        return changed

    def _read(self, sql: str, receiver: Receiver, *, stoppable: bool) -> int | None:
        changed, shown = None, False
        for result in wire.text_results(self._client.connection, sql):
            if isinstance(result, int):
                changed = result
                continue
            fields, packets = result
            # A procedure may give several results, and the first is shown.
            if not shown:
                shown = True
                receiver.begin([Heading(field.name, field.type_code in _NUMBERS) for field in fields])
                rows = ([_cell(row.read_length_coded_string(), field) for field in fields] for row in packets)
                if not deliver(rows, receiver) and stoppable:
                    self._client.interrupt()
                    try:
                        deque(packets, maxlen=0)
                    except pymysql.Error as error:
                        if error.args[0] not in _STOPPED:
                            raise
                    return None
            deque(packets, maxlen=0)
        return changed


def _cell(value: bytes | None, field: wire.Field) -> Cell:
    if value is None:
        return None
    if field.type_code == FIELD_TYPE.BIT:
        return str(int.from_bytes(value))
    if field.charset == _BINARY_CHARSET and field.type_code in _STRINGS:
        return value
    return value.decode(errors="replace")
