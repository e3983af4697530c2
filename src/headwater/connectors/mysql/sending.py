"""Sends rows into a table, by LOAD DATA LOCAL or else by INSERT. Any warning refuses them."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from typing import TYPE_CHECKING, Any

from headwater.connectors.mysql import wire
from headwater.connectors.mysql.client import Client, is_on, refusal
from headwater.connectors.mysql.types import load_statement
from headwater.connectors.protocols import Refused
from headwater.sql.tables import Column

if TYPE_CHECKING:
    import pyarrow as pa

_STATEMENT_BYTES = 1 << 20
_UNSAFE_FOR_BINLOG = 1592


class Sender:
    def __init__(self, client: Client) -> None:
        self._client = client
        self.is_bulk = bool(client.server.local_infile) and is_on(
            client.spec.options.get("local_infile", "on")
        )
        self._packet_bytes = client.server.max_allowed_packet

    def encode(self, relation: str, rows: pa.RecordBatch, columns: Sequence[Column]) -> Any:
        from headwater.connectors.mysql import encoding

        if self.is_bulk:
            return [(encoding.load_data(rows, columns), rows.num_rows)]
        return encoding.insert_statements(
            relation, rows, columns, min(_STATEMENT_BYTES, self._packet_bytes // 2)
        )

    def send(self, relation: str, payload: Any, columns: Sequence[Column]) -> int:
        return self._load(relation, payload, columns) if self.is_bulk else sum(map(self._insert, payload))

    def _insert(self, statement: bytes) -> int:
        if len(statement) + 1 >= self._packet_bytes:
            # The server would close the connection.
            raise Refused(
                f"it is larger than the server's max_allowed_packet of {self._packet_bytes:,} bytes"
            )
        count = self._client.execute(statement, rows=True)
        self._check_warnings(self._client.connection._result.warning_count)
        return count

    def _load(self, relation: str, payload: Iterable[tuple[Any, int]], columns: Sequence[Column]) -> int:
        sent = 0

        def pieces() -> Iterator[Any]:
            nonlocal sent
            for data, rows in payload:
                self._client.cancellation.check()
                sent += rows
                yield data

        sql = load_statement(relation, columns)
        with self._client.errors(rows=True):
            loaded, warnings = wire.load_local(self._client.connection, sql, pieces())
        # LOCAL turns data errors into warnings, so a load that "succeeded" may have cut or skipped rows.
        self._check_warnings(warnings)
        if loaded != sent:
            raise Refused("the server skipped the row and gave no reason")
        return loaded

    def _check_warnings(self, count: int) -> None:
        if count:
            shown = self._client.query("SHOW WARNINGS")
            for _, code, message in shown:
                if code != _UNSAFE_FOR_BINLOG:
                    raise refusal(message)
            if len(shown) < count:
                raise Refused("the server gave a warning that max_error_count keeps it from showing")
