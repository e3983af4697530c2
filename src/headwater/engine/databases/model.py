"""What the Databases section shows and takes. These are the JSON of its HTTP API."""

from dataclasses import dataclass
from typing import Literal

from headwater.connectors.structure import ColumnDesign, ColumnInfo, Key, TableDesign, TableInfo, TableSummary

__all__ = [
    "ColumnDesign",
    "ColumnInfo",
    "Completions",
    "Key",
    "ResultColumn",
    "Rows",
    "Schema",
    "StatementResult",
    "TableDesign",
    "TableInfo",
    "TableSummary",
]


@dataclass(frozen=True)
class Schema:
    """A MySQL database is a schema, and SQLite has one, `main`."""

    name: str
    is_default: bool


@dataclass(frozen=True)
class Completions:
    dialect: str
    tables: dict[str, list[str]]
    """The columns of each table of one schema."""
    types: list[str]
    """Common types, as the database spells them."""


@dataclass(frozen=True)
class ResultColumn:
    name: str
    numeric: bool


@dataclass(frozen=True)
class Rows:
    columns: list[ResultColumn]
    rows: list[list[str | None]]
    """Each cell as the database would print it, and binary values in hexadecimal."""
    more: bool
    """The limit on rows or on bytes left some out."""


@dataclass(frozen=True)
class StatementResult:
    line: int
    sql: str
    """Its beginning."""
    status: Literal["done", "failed", "cancelled", "skipped"]
    seconds: float
    changed: int | None
    result: Rows | None
    error: str | None
