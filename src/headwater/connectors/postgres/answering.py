"""Answers the queries of APIs. Each is sent together with its read-only transaction, in one round trip."""

import re
from collections.abc import Iterator, Sequence
from datetime import date, datetime
from decimal import Decimal

import psycopg
from psycopg import pq

from headwater.connectors.answering import Answer, Output, Unfit
from headwater.connectors.console import Cell
from headwater.connectors.postgres.client import TRANSFER_SETTINGS, Client
from headwater.connectors.postgres.console import check_read_only
from headwater.connectors.postgres.types import logical_type
from headwater.errors import HeadwaterError
from headwater.spec.values import Scalar, as_text
from headwater.sql.dialects import POSTGRES
from headwater.sql.types import Kind

_TYPES = psycopg.postgres.types
_KINDS = {own.oid: logical_type(own.name, -1).kind for own in _TYPES}
_UNKNOWN, _TEXT, _ZONED, _WIDE = 0, _TYPES["text"].oid, _TYPES["timestamptz"].oid, _TYPES["int8"].oid
# Text has no type of its own, like a literal, and so compares with a UUID or an enum too.
_OIDS = {bool: "bool", int: "int4", Decimal: "numeric", date: "date", datetime: "timestamp"}
_BOUND = {kind: _TYPES[name].oid for kind, name in _OIDS.items()}
_NO_TYPE = "42P18"
_PARAMETER = re.compile(r"\$(\d+)")
_BAD_DATA, _BAD_SYNTAX, _NO_FUNCTION = "22", "42601", "42883"
_MOST_REMEMBERED = 256


class PostgresAnswerer:
    def __init__(self, client: Client) -> None:
        self._client, self._link = client, client.connection.pgconn
        client.execute(f"{TRANSFER_SETTINGS}; SET TimeZone = 'UTC'")
        self._as_text: dict[str, set[int]] = {}

    def marker(self, number: int, value: Scalar) -> str:
        return f"${number}"

    def sort_keys(self, number: int, output: Output) -> Sequence[str]:
        # The type json has no order.
        return [str(number), *[f"{POSTGRES.quote(output.name)}::text"] * (output.kind is Kind.JSON)]

    def check_read_only(self, sql: str) -> None:
        check_read_only(self._client, sql)

    def describe(self, sql: str) -> tuple[Output, ...]:
        return tuple(Output(name, _KINDS.get(oid, Kind.TEXT)) for name, oid, _ in self._client.describe(sql))

    def run(self, sql: str, values: Sequence[Scalar]) -> Answer:
        # All pages have the same values.
        as_texts = self._as_text.get(query := sql.rpartition(" LIMIT ")[0] or sql, set())
        while True:
            oids = [_oid(value) or (_TEXT if n in as_texts else _UNKNOWN) for n, value in enumerate(values)]
            first = self._start(sql, values, oids)
            untyped = _position(first, _NO_TYPE, pq.DiagnosticField.MESSAGE_PRIMARY)
            if untyped is None or untyped >= len(values) or untyped in as_texts:
                break
            # As in `$1 IS NULL`, where a literal would have been text.
            self._end()
            if len(self._as_text) >= _MOST_REMEMBERED:
                self._as_text.clear()
            as_texts = self._as_text[query] = as_texts | {untyped}
        self._check(first, values)
        outputs = tuple(
            Output((first.fname(n) or b"").decode(errors="replace"), _KINDS.get(first.ftype(n), Kind.TEXT))
            for n in range(first.nfields)
        )
        return Answer(outputs, self._rows(first, outputs, values))

    def _start(self, sql: str, values: Sequence[Scalar], oids: Sequence[int]) -> pq.abc.PGresult:
        self._client.cancellation.check()
        with self._client.errors():
            self._link.enter_pipeline_mode()
            self._link.send_query_params(b"BEGIN READ ONLY", None)
            self._link.send_query_params(sql.encode(), [as_text(value).encode() for value in values], oids)
            # So that this runs after an error too. It also undoes what the query has set.
            self._link.pipeline_sync()
            self._link.send_query_params(b"ROLLBACK", None)
            self._link.pipeline_sync()
            self._client.check(self._next())
            self._client.next_result()
            self._link.set_single_row_mode()
            return self._next()

    def _rows(
        self, result: pq.abc.PGresult, outputs: Sequence[Output], values: Sequence[Scalar]
    ) -> Iterator[list[Cell]]:
        readers = list(enumerate(_bytes if own.kind is Kind.BINARY else _text for own in outputs))
        with self._client.errors():
            while result.status == pq.ExecStatus.SINGLE_TUPLE:
                yield [None if (own := result.get_value(0, n)) is None else read(own) for n, read in readers]
                result = self._next()
        self._check(result, values)
        self._end()

    def _next(self) -> pq.abc.PGresult:
        if (result := self._client.next_result()) is None:
            raise psycopg.OperationalError("the server closed it")
        return result

    def _check(self, result: pq.abc.PGresult, values: Sequence[Scalar]) -> None:
        if result.status != pq.ExecStatus.FATAL_ERROR:
            return
        try:
            with self._client.errors():
                raise psycopg.errors.error_from_result(result)
        except HeadwaterError as error:
            if error.code is None:
                raise
            self._end()
            state, wide = str(error.code), [n for n, value in enumerate(values) if _oid(value) == _WIDE]
            if state == _NO_FUNCTION and wide:
                raise Unfit(error.message, wide[0] if len(wide) == 1 else None) from None
            # With no place in the SQL, it is the syntax of a value, such as a query of text search.
            is_placed = result.error_field(pq.DiagnosticField.STATEMENT_POSITION)
            if values and (state.startswith(_BAD_DATA) or (state == _BAD_SYNTAX and not is_placed)):
                raise Unfit(error.message, _position(result, state, pq.DiagnosticField.CONTEXT)) from None
            raise

    def _end(self) -> None:
        with self._client.errors():
            syncs = gaps = 0
            while syncs < 2:
                result = self._client.next_result()
                syncs += result is not None and result.status == pq.ExecStatus.PIPELINE_SYNC
                if (gaps := 0 if result else gaps + 1) > 2:
                    raise psycopg.OperationalError("the server closed it")
            self._link.exit_pipeline_mode()


def _oid(value: Scalar) -> int:
    if isinstance(value, datetime) and value.tzinfo:
        return _ZONED
    # Like a literal, an integer is as narrow as it can be, since date + bigint does not exist.
    return _WIDE if isinstance(value, int) and abs(value) >= 2**31 else _BOUND.get(type(value), _UNKNOWN)


def _position(result: pq.abc.PGresult, state: str, part: pq.DiagnosticField) -> int | None:
    """Of the value that an error of this state names."""
    if not (result.error_field(pq.DiagnosticField.SQLSTATE) or b"").decode().startswith(state):
        return None
    found = _PARAMETER.search((result.error_field(part) or b"").decode(errors="replace"))
    return int(found[1]) - 1 if found else None


def _text(value: bytes) -> str:
    return value.decode(errors="replace")


def _bytes(value: bytes) -> bytes:
    return bytes.fromhex(value[2:].decode())
