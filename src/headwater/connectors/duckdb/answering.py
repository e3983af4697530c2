"""Answers the queries of APIs. DuckDB itself turns each value into text, so that none is rounded."""

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import duckdb

from headwater.connectors.answering import Answer, Output, Unfit
from headwater.connectors.console import Cell
from headwater.connectors.duckdb.client import Client, summary
from headwater.connectors.duckdb.console import DuckDbConsole
from headwater.spec.values import Scalar
from headwater.sql.types import Kind

_KINDS = {
    r".*\]|(STRUCT|MAP)\(.*|JSON": Kind.JSON,
    r"U?(TINY|SMALL|BIG|HUGE)INT|U?INTEGER|BIGNUM": Kind.INTEGER,
    r"DECIMAL\(.*": Kind.DECIMAL,
    "FLOAT|DOUBLE": Kind.FLOAT,
    "BOOLEAN": Kind.BOOLEAN,
    "BLOB": Kind.BINARY,
    "DATE": Kind.DATE,
    "TIMESTAMP WITH TIME ZONE": Kind.TIMESTAMPTZ,
    r"TIMESTAMP\w*": Kind.TIMESTAMP,
}
_CELLS = {Kind.BINARY: "#{}", Kind.JSON: "CAST(CAST(#{} AS JSON) AS VARCHAR)"}
_UNFIT = (duckdb.ConversionException, duckdb.OutOfRangeException, duckdb.InvalidInputException)


class DuckDbAnswerer:
    def __init__(self, client: Client) -> None:
        self._client = client
        self.check_read_only = DuckDbConsole(client, read_only=True).check_read_only
        client.execute("BEGIN TRANSACTION READ ONLY")

    def marker(self, number: int, value: Scalar) -> str:
        # As INTERVAL needs it.
        return f"(${number})"

    def sort_keys(self, number: int, output: Output) -> Sequence[str]:
        return [str(number)]

    def describe(self, sql: str, values: Sequence[Scalar] = ()) -> tuple[Output, ...]:
        with self._sorted(values):
            columns = self._client.connection.execute(f"DESCRIBE {sql}", values).fetchall()
        return tuple(Output(name, _kind(native)) for name, native, *_ in columns)

    def run(self, sql: str, values: Sequence[Scalar]) -> Answer:
        outputs = self.describe(sql, values)
        cells = (_CELLS.get(own.kind or Kind.TEXT, "CAST(#{} AS VARCHAR)") for own in outputs)
        selected = ", ".join(f"{cell.format(n)} AS c{n}" for n, cell in enumerate(cells, 1))
        return Answer(outputs, self._rows(f"SELECT {selected} FROM (\n{sql}\n)", values))

    def _rows(self, sql: str, values: Sequence[Scalar]) -> Iterator[Sequence[Cell]]:
        with self._sorted(values):
            result = self._client.connection.execute(sql, values)
            while rows := result.fetchmany(128):
                yield from rows

    @contextmanager
    def _sorted(self, values: Sequence[Scalar]) -> Iterator[None]:
        with self._client.errors():
            try:
                yield
            except duckdb.Error as error:
                if not values or self._client.cancellation.requested or not _is_unfit(error, values):
                    raise
                raise Unfit(summary(error)) from None


def _is_unfit(error: duckdb.Error, values: Sequence[Scalar]) -> bool:
    if "No function matches" in str(error):
        # An integer is as narrow as it can be, and many functions take no wide one.
        return any(isinstance(value, int) and abs(value) >= 2**31 for value in values)
    return isinstance(error, _UNFIT) or bool(re.search("LIMIT/OFFSET|Unknown TimeZone", str(error)))


def _kind(native: str) -> Kind:
    return next((kind for names, kind in _KINDS.items() if re.fullmatch(names, native, re.DOTALL)), Kind.TEXT)
