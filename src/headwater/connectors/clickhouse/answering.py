"""Answers the queries of APIs, with the server's own query parameters."""

import re
from collections.abc import Generator, Sequence
from datetime import date, datetime
from decimal import Decimal
from typing import Any

from headwater.connectors import queries
from headwater.connectors.answering import Answer, Output, Unfit
from headwater.connectors.clickhouse.client import Client, ServerError
from headwater.connectors.clickhouse.dialect import CLICKHOUSE
from headwater.spec.values import Scalar, as_text
from headwater.sql.types import Kind

_KINDS = {
    r"U?Int\d": Kind.INTEGER,
    "Decimal": Kind.DECIMAL,
    "B?Float": Kind.FLOAT,
    "Bool": Kind.BOOLEAN,
    "DateTime": Kind.TIMESTAMP,
    "Date": Kind.DATE,
    "JSON": Kind.JSON,
}
_TYPES = {bool: "Bool", int: "Int64", date: "Date32", datetime: "DateTime64(6, 'UTC')", str: "String"}
_ESCAPES = str.maketrans({"\\": "\\\\", "\t": "\\t", "\n": "\\n", "\r": "\\r"})
# Text that is no number, date or UUID, an overflow, a bad pattern or parameter, and no member of an enum.
_UNFIT = {6, 25, 27, 38, 41, 53, 69, 72, 376, 407, 427, 457, 691}


class ClickHouseAnswerer:
    def __init__(self, client: Client) -> None:
        self._client = client
        self._settings = client.reading() | {"default_format": "TabSeparatedWithNamesAndTypes"}
        if not client.may_only_read:
            self._settings["date_time_output_format"] = "iso"

    def marker(self, number: int, value: Scalar) -> str:
        if isinstance(value, Decimal):
            whole, _, fraction = as_text(value).partition(".")
            return f"{{p{number}:Decimal({38 if len(whole + fraction) <= 38 else 76}, {len(fraction)})}}"
        return f"{{p{number}:{_TYPES[type(value)]}}}"

    def sort_keys(self, number: int, output: Output) -> Sequence[str]:
        return [str(number)]

    def check_read_only(self, sql: str) -> None:
        queries.check_query(sql, CLICKHOUSE)

    def describe(self, sql: str) -> tuple[Output, ...]:
        columns = self._client.query(f"DESCRIBE (\n{sql}\n)", self._client.reading())
        return tuple(Output(name, _kind(native)) for name, native, *_ in columns)

    def run(self, sql: str, values: Sequence[Scalar]) -> Answer:
        lines = self._lines(sql, values)
        names, natives = next(lines), next(lines)
        return Answer(tuple(map(Output, names, map(_kind, natives))), lines)

    def _lines(self, sql: str, values: Sequence[Scalar]) -> Generator[list[Any]]:
        bound = {f"param_p{number}": _spelt(value) for number, value in enumerate(values, 1)}
        try:
            with self._client.reply(sql, self._settings | bound) as reply:
                for line in reply.lines():
                    yield [None if cell is None else cell.decode(errors="replace") for cell in line]
        except ServerError as error:
            if values and error.code in _UNFIT:
                raise Unfit(error.message) from None
            raise


def _spelt(value: Scalar) -> str:
    return as_text(value.replace(tzinfo=None) if isinstance(value, datetime) else value).translate(_ESCAPES)


def _kind(native: str) -> Kind:
    plain = re.sub(r"^((Nullable|LowCardinality)\()+", "", native)
    return next((kind for start, kind in _KINDS.items() if re.match(start, plain)), Kind.TEXT)
