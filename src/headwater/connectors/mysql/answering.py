"""Answers the queries of APIs, as prepared statements."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from headwater.connectors.answering import Answer, Output, Unfit
from headwater.connectors.console import Cell
from headwater.connectors.mysql import settings, wire
from headwater.connectors.mysql.binary_values import kind_of, packed, row_reader
from headwater.connectors.mysql.client import Client
from headwater.connectors.mysql.console import check_read_only
from headwater.errors import HeadwaterError
from headwater.spec.values import Scalar
from headwater.sql.dialects import MYSQL
from headwater.sql.types import Kind

# A bad pattern, a bad LIMIT, characters that a column's set lacks, a bad date, a number out of range,
# and bad JSON or a bad path in it.
_UNFIT = {1139, *range(3685, 3701), 1210, 1267, 1270, 1271, 3988, 1292, 1525, 1690, 3141, 3143, 3149}


class MySqlAnswerer:
    def __init__(self, client: Client) -> None:
        self._client = client
        client.execute(settings.IN_UTC)
        client.execute("SET SESSION TRANSACTION READ ONLY")

    def marker(self, number: int, value: Scalar) -> str:
        return "?"

    def sort_keys(self, number: int, output: Output) -> Sequence[str]:
        # Most collations take "ash" and "Ash " for one value.
        return [str(number), *[f"CAST({MYSQL.quote(output.name)} AS BINARY)"] * (output.kind is Kind.TEXT)]

    def check_read_only(self, sql: str) -> None:
        check_read_only(sql)

    def describe(self, sql: str) -> tuple[Output, ...]:
        with self._client.errors():
            statement, fields = wire.prepare(self._client.connection, sql)
            wire.close(self._client.connection, statement)
        return _outputs(fields)

    def run(self, sql: str, values: Sequence[Scalar]) -> Answer:
        # A stored function could have changed the session's mode.
        self._client.execute("START TRANSACTION READ ONLY")
        # Anew each time, since MySQL holds a statement to the types of the first values that it was given.
        with self._client.errors():
            statement, _ = wire.prepare(self._client.connection, sql, len(values))
        with self._sorted(statement, values):
            fields = wire.execute(self._client.connection, statement, packed(values))
        return Answer(_outputs(fields), self._rows(statement, fields, values))

    def _rows(
        self, statement: int, fields: list[wire.Field], values: Sequence[Scalar]
    ) -> Iterator[list[Cell]]:
        connection: Any = self._client.connection
        read = row_reader(fields)
        with self._sorted(statement, values):
            while not (packet := connection._read_packet()).is_eof_packet():
                yield read(packet)
        self._end(statement)

    @contextmanager
    def _sorted(self, statement: int, values: Sequence[Scalar]) -> Iterator[None]:
        try:
            with self._client.errors():
                yield
        except HeadwaterError as error:
            if not (values and error.code in _UNFIT):
                raise
            self._end(statement)
            raise Unfit(error.message) from None

    def _end(self, statement: int) -> None:
        with self._client.errors():
            wire.close(self._client.connection, statement)
        self._client.execute("ROLLBACK")


def _outputs(fields: Sequence[wire.Field]) -> tuple[Output, ...]:
    return tuple(Output(field.name, kind_of(field)) for field in fields)
