"""The rows that are measured, in a database that runs queries on them."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from headwater.connectors.console import Cell, Heading
from headwater.connectors.inspection import Inspection
from headwater.connectors.protocols import DatasetName
from headwater.engine.quality.flavours import FLAVOURS, Field, Flavour, NeedsCopy
from headwater.engine.quality.literals import count_in
from headwater.errors import BuildError, Cancelled, ConnectionFailed, HeadwaterError
from headwater.sql.tables import Column, Table, column_position
from headwater.sql.types import TEXT, Kind

if TYPE_CHECKING:
    from headwater.connectors.duckdb.client import Client

_CELL_CHARACTERS = 1000
_NULL = "CAST(NULL AS VARCHAR)"
# The declared types that leave the type to the values. Elsewhere, only Arrow's null does.
_UNDECLARED = {"sqlite": ("", "ANY", "BLOB", "NUMERIC", "DECIMAL")}


@dataclass
class Answer:
    names: list[str] = field(default_factory=list)
    rows: list[list[Cell]] = field(default_factory=list)
    cell_characters: int = _CELL_CHARACTERS

    def begin(self, headings: Sequence[Heading]) -> None:
        self.names = [heading.name for heading in headings]

    def take(self, row: Sequence[Cell]) -> bool:
        end = self.cell_characters + 1
        self.rows.append([cell[:end] if isinstance(cell, str | bytes) else cell for cell in row])
        return True


@dataclass(frozen=True)
class Rows:
    connection: str
    dataset: DatasetName | None
    table: Table
    """It has no columns if the source has no rows to learn them from."""
    fields: Mapping[str, Field]
    relation: str
    """For `FROM … AS t`. It holds the filter."""
    inspection: Inspection
    staging: Client | None = None
    """The DuckDB that they have been copied into, if they have."""

    @property
    def flavour(self) -> Flavour:
        return FLAVOURS[self.inspection.product]

    def ask(self, sql: str, cell_characters: int = _CELL_CHARACTERS) -> Answer:
        """The query must limit its rows. Any SQL of a user's in it must have passed `check_read_only`."""
        answer = Answer(cell_characters=cell_characters)
        if error := self._tried(sql, answer):
            # What fails in the same way with no row read is a fault of the SQL, and quotes no row.
            planned = self._tried(f"EXPLAIN {sql}", Answer())
            raise BuildError(error.message) if planned and planned.message == error.message else error
        self.inspection.verify(sql)
        return answer

    def _tried(self, sql: str, answer: Answer) -> HeadwaterError | None:
        try:
            self.inspection.console.run(sql, answer, whole=True)
        except (Cancelled, ConnectionFailed):
            raise
        except HeadwaterError as error:
            self.inspection.recover()
            return error
        return None

    def one(self, sql: str) -> list[Cell]:
        return self.ask(sql).rows[0]

    def aggregates(self, expressions: Sequence[str]) -> list[Cell]:
        """In one scan."""
        distinct = list(dict.fromkeys(expressions))
        cells = self.one(f"SELECT {', '.join(distinct)} FROM {self.relation} AS t")
        return list(map(dict(zip(distinct, cells, strict=True)).__getitem__, expressions))

    def check_read_only(self, sql: str) -> None:
        try:
            self.inspection.console.check_read_only(sql)
        except (Cancelled, ConnectionFailed):
            raise
        except HeadwaterError as error:
            raise BuildError(error.message) from None

    def stored(self, name: str) -> Field:
        if not self.table.columns:
            return Field(name, TEXT, raw=_NULL, value=_NULL, key=_NULL, text=_NULL)
        return self.fields[self.table.names[column_position(name, self.table.names)]]

    def exact(self, name: str) -> Field:
        found = self.stored(name)
        if not found.is_exact:
            raise NeedsCopy(f'column "{found.name}" has numbers of more than 38 digits')
        return found

    def typed(self, name: str, kinds: Collection[Kind], wanted: str) -> Field | None:
        """None for a column that has no values, and so no type."""
        found = self.stored(name)
        if found.type.kind in kinds:
            return self.exact(name)
        if self.is_void(found):
            return None
        is_read_as_text = found.type.kind is Kind.TEXT and bool(self.staging) and self.is_guessed(found)
        hint = (
            "; give it a type in the source's types, and the values that do not fit it fail" * is_read_as_text
        )
        raise BuildError(f'this needs {wanted}, and column "{found.name}" is {found.type}{hint}')

    def is_guessed(self, found: Field) -> bool:
        """Whether its values gave it its type."""
        column = next((c for c in self.table.columns if c.name == found.name), Column(found.name, TEXT))
        if column.native is None or column.untyped:
            return True
        return column.native.name.upper() in _UNDECLARED.get(column.native.system, ("NULL",))

    def is_void(self, found: Field) -> bool:
        if found.type.kind is not Kind.TEXT or not self.is_guessed(found):
            return False
        first = f"SELECT 1 AS one FROM {self.relation} AS t WHERE {found.raw} IS NOT NULL LIMIT 1"
        return not count_in(self.one(f"SELECT count(*) FROM ({first}) AS q")[0])
