"""Writes rows as lists of VALUES, since the driver binds nothing, and its bulk copy checks no constraint.

Each value is a string, which the server converts to its column's type. A conversion that fails would end
the transaction, so `screen` lets none through.
"""

import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from decimal import Decimal
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from headwater.connectors.protocols import Load, Refused
from headwater.connectors.rowwise.client import Rows
from headwater.connectors.rowwise.moments import MOMENTS, moments
from headwater.connectors.rowwise.sender import Row, RowSender
from headwater.connectors.sqlserver import types
from headwater.connectors.sqlserver.catalog import Traits
from headwater.connectors.sqlserver.client import SqlServerClient
from headwater.connectors.statements import native_name
from headwater.connectors.values import screening
from headwater.connectors.values.text import to_text
from headwater.errors import BuildError, HeadwaterError
from headwater.sql.dialects import TSQL
from headwater.sql.tables import Column
from headwater.sql.types import TEXT, TIMESTAMPS, Kind

_RANGE = "is out of range for"
# What a type cannot hold of its logical type, judged on text.
_LIMITS: dict[str, list[tuple[Callable[[str], bool], str]]] = {
    "datetime": [
        (lambda text: text[20:].ljust(3, "0")[2] not in "037", "would be rounded in"),
        (lambda text: text < "1753", _RANGE),
    ],
    "smalldatetime": [
        (lambda text: not text.endswith(":00"), "would be rounded in"),
        (lambda text: not "1900" <= text < "2079-06-07", _RANGE),
    ],
    "money": [(lambda text: not -(2**63) <= Decimal(text) * 10_000 < 2**63, _RANGE)],
    "smallmoney": [(lambda text: not -(2**31) <= Decimal(text) * 10_000 < 2**31, _RANGE)],
    "float": [(lambda text: 0 < abs(float(text)) < sys.float_info.min, _RANGE)],
    "real": [(lambda text: 0 < abs(float(text)) < 2.0**-126, _RANGE)],
}


class SqlServerSender(RowSender):
    # The time to compile a list grows faster than its length.
    rows_at_a_time = 200

    def __init__(
        self, client: SqlServerClient, relation: str, load: Load, traits: Mapping[str, Traits]
    ) -> None:
        super().__init__(relation, load)
        self._client = client
        self._traits = traits
        self._held = {column.name: types.logical_type(native_name(column)) for column in load.columns}
        self._texts = [column for column in self._texts if self._held[column.name].kind is Kind.TEXT]
        for column in self._updated:
            if traits[column.name].is_identity:
                raise BuildError(
                    f'column "{column.name}" is an identity, which cannot be updated; leave it out, or make '
                    "it the key"
                )

    def screen(self, values: pa.Array, column: Column) -> Mapping[int, str]:
        native, held = native_name(column), self._held[column.name]
        if held.kind is Kind.BINARY:
            return screening.padded_bytes(values, held, native)
        if held.kind is Kind.TEXT:
            if types.base(native) not in types.NARROW:
                return screening.unencodable(values, "utf-16-le", held.length and held.length * 2, native)
            page = self._traits[column.name].code_page
            return screening.unencodable(
                values, "utf-8" if page == 65001 else f"cp{page}", held.length, native
            )
        if held.kind in MOMENTS:
            text, found = moments(values, column.type, held, "SQL Server")
        else:
            text, found = to_text(values, held), screening.rare(values, held, "SQL Server")
        for test, cause in _LIMITS.get(native, ()):
            found = screening.causes(text, TEXT, _failing(text, found, test), f"{cause} {native}") | found
        return found

    def _objects(self, array: pa.Array, column: Column) -> Sequence[Any]:
        held = self._held[column.name]
        if held.kind in MOMENTS:
            text = moments(array, column.type, held, "SQL Server").values
            # With a T, it is read the same in every language.
            array = pc.replace_substring(text, " ", "T") if held.kind in TIMESTAMPS else text
        elif held.kind is Kind.BOOLEAN:
            array = array.cast(pa.int8()).cast(pa.string())
        elif held.kind is Kind.FLOAT:
            array = array.cast(pa.float64()).cast(pa.string())
        elif held.kind is not Kind.BINARY:
            array = to_text(array, held)
        return list(array.to_pylist())

    def _values(self, rows: Sequence[Row], columns: Sequence[Column], *, numbered: bool = False) -> str:
        def listed(n: int, row: Row) -> str:
            # A column of nothing but bare NULLs would be an int, which converts to few types.
            literals = [_literal(row[c.name]) or ("NULL" if n else self._null(c)) for c in columns]
            return f"({', '.join([str(n)] * numbered + literals)})"

        return "VALUES " + ", ".join(listed(n, row) for n, row in enumerate(rows))

    def _null(self, column: Column) -> str:
        return (
            f"CAST(NULL AS {'varbinary' if self._held[column.name].kind is Kind.BINARY else 'nvarchar'}(1))"
        )

    def _joined(self, rows: Sequence[Row], columns: Sequence[Column]) -> str:
        """The table as `t`, with the rows as `s`: their position, then their columns by number."""
        names = "".join(f", c{n}" for n in range(len(columns)))
        match = " AND ".join(
            f"t.{TSQL.quote(column.name)} = {self._compared(f's.c{n}', column)}"
            for n, column in enumerate(self._load.key_columns)
        )
        values = self._values(rows, columns, numbered=True)
        return f"FROM {self._relation} AS t JOIN ({values}) AS s (n{names}) ON {match}"

    def _compared(self, value: str, column: Column) -> str:
        if column not in self._texts or not (collation := self._traits[column.name].collation):
            return value
        # Against Unicode, the index of a varchar would not be used.
        is_narrow = types.base(native_name(column)) in types.NARROW
        return ("CAST({} AS varchar(8000))" if is_narrow else "{}").format(f"{value} COLLATE {collation}")

    def _matches(self, rows: Sequence[Row]) -> Rows:
        shown = "".join(f", CAST(t.{TSQL.quote(column.name)} AS nvarchar(max))" for column in self._texts)
        return self._client.query(
            f"SELECT s.n{shown} {self._joined(rows, self._load.key_columns)}", rows=True
        )

    def _insert(self, rows: Sequence[Row]) -> None:
        columns = self._load.columns
        names = TSQL.quote_all([column.name for column in columns])
        with self._own_identities():
            count = self._client.change(
                f"INSERT INTO {self._relation} ({names}) {self._values(rows, columns)}"
            )
        if count < len(rows):
            raise Refused("its key is in the table already, and an index with IGNORE_DUP_KEY drops the row")

    @contextmanager
    def _own_identities(self) -> Iterator[None]:
        if not any(self._traits[column.name].is_identity for column in self._load.columns):
            yield
            return
        self._client.run(f"SET IDENTITY_INSERT {self._relation} ON")
        try:
            yield
        finally:
            with suppress(HeadwaterError):
                self._client.run(f"SET IDENTITY_INSERT {self._relation} OFF")

    def _update(self, rows: Sequence[Row]) -> None:
        key = self._load.key_columns
        assignments = ", ".join(
            f"{TSQL.quote(c.name)} = s.c{n}" for n, c in enumerate(self._updated, len(key))
        )
        self._client.change(f"UPDATE t SET {assignments} {self._joined(rows, key + self._updated)}")

    def _delete(self, rows: Sequence[Row]) -> int:
        return self._client.change(f"DELETE t {self._joined(rows, self._load.key_columns)}")


def _failing(text: pa.Array, known: Mapping[int, str], test: Callable[[str], bool]) -> pa.Array:
    values = enumerate(text.to_pylist())
    return pa.array([value is not None and n not in known and test(value) for n, value in values], pa.bool_())


def _literal(value: str | bytes | None) -> str | None:
    if isinstance(value, bytes):
        return f"0x{value.hex()}"
    if value and "\0" in value:
        return f"CAST(0x{value.encode('utf-16-le').hex()} AS nvarchar(max))"
    return None if value is None else TSQL.string(value)
