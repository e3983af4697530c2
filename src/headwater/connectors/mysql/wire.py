"""The exchanges of the client protocol that PyMySQL lacks, on its packet layer.

PyMySQL signs in and handles TLS. Its rows, though, are made value by value in Python and come as
text, which rounds FLOAT to six digits; it reads a result to the end before it lets go of it; and its
LOAD DATA reads only from a file.
"""

import struct
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

import pymysql
from pymysql.constants import COMMAND
from pymysql.protocol import EOFPacketWrapper, OKPacketWrapper

_SEND_BYTES = 256 << 10


class Field(NamedTuple):
    name: str
    type_code: int
    length: int
    scale: int
    flags: int
    charset: int


def prepare(connection: Any, sql: str, values: int = 0) -> tuple[int, list[Field]]:
    """The id and the columns of a statement, which does not run."""
    connection._execute_command(COMMAND.COM_STMT_PREPARE, sql)
    _, statement, columns, parameters = connection._read_packet().read_struct("<BIHH")
    _fields(connection, parameters)
    fields = _fields(connection, columns)
    if parameters != values:
        raise pymysql.ProgrammingError(1064, "a query cannot hold ? placeholders; use ${name}")
    return statement, fields


def close(connection: Any, statement: int) -> None:
    """The server gives no answer."""
    connection._execute_command(COMMAND.COM_STMT_CLOSE, struct.pack("<I", statement))


def execute(connection: Any, statement: int, values: bytes = b"") -> list[Field]:
    """Start a prepared query; its rows must be read next."""
    connection._execute_command(COMMAND.COM_STMT_EXECUTE, struct.pack("<IBI", statement, 0, 1) + values)
    return _fields(connection, connection._read_packet().read_length_encoded_integer())


def _fields(connection: Any, count: int) -> list[Field]:
    fields = [_field(connection._read_packet()) for _ in range(count)]
    if count:
        connection._read_packet()
    return fields


def _field(packet: Any) -> Field:
    # Catalog, database, table and its real name, column and its real name.
    names = [packet.read_length_coded_string() for _ in range(6)]
    charset, length, type_code, flags, scale = packet.read_struct("<xHIBHB")
    return Field(names[4].decode(errors="replace"), type_code, length, scale, flags, charset)


def text_results(connection: Any, sql: str) -> Iterator[int | tuple[list[Field], Iterator[Any]]]:
    """Each result of a statement: a number of changed rows, or columns and the packets of their rows.

    The packets of one result must be read before the next result.
    """
    more = True

    def packets() -> Iterator[Any]:
        nonlocal more
        while not (packet := connection._read_packet()).is_eof_packet():
            yield packet
        end: Any = EOFPacketWrapper(packet)
        more = bool(end.has_next)

    connection._execute_command(COMMAND.COM_QUERY, sql)
    while more:
        first = connection._read_packet()
        if first.is_ok_packet():
            done: Any = OKPacketWrapper(first)
            more = bool(done.has_next)
            yield int(done.affected_rows)
        elif first.is_load_local_packet():
            raise pymysql.OperationalError(2013, "the server asked for a file, and none is ever sent")
        else:
            yield _fields(connection, first.read_length_encoded_integer()), packets()


def load_local(connection: Any, sql: str, pieces: Iterable[Any]) -> tuple[int, int]:
    """Run a LOAD DATA LOCAL on pieces of whole lines; give the numbers of rows and of warnings."""
    connection._execute_command(COMMAND.COM_QUERY, sql)
    if not connection._read_packet().is_load_local_packet():
        raise pymysql.OperationalError(2013, "the server did not ask for the rows of a load")
    try:
        for piece in pieces:
            view = memoryview(piece).cast("B")
            for start in range(0, len(view), _SEND_BYTES):
                connection.write_packet(bytes(view[start : start + _SEND_BYTES]))
    finally:
        # Also when the pieces fail, or the connection could not be used to undo the load.
        if connection.open:
            connection.write_packet(b"")
            answer = connection._read_packet()
    result: Any = OKPacketWrapper(answer)
    return result.affected_rows, result.warning_count
