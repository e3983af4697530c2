"""What the Databases section shows and takes. These are the JSON of its HTTP API."""

from dataclasses import dataclass, field
from typing import Literal


@dataclass(frozen=True)
class Schema:
    """A MySQL database is a schema, and SQLite has one, `main`."""

    name: str
    is_default: bool


@dataclass(frozen=True)
class TableSummary:
    name: str
    kind: Literal["table", "view"]
    comment: str | None
    estimated_rows: int | None


@dataclass(frozen=True)
class ColumnInfo:
    name: str
    type: str
    """As the database spells it."""
    nullable: bool
    default: str | None
    """An SQL expression."""
    comment: str | None


@dataclass(frozen=True)
class Key:
    kind: Literal["primary", "unique", "foreign", "index"]
    name: str | None
    columns: list[str]
    references: str | None = None
    """Of a foreign key: `schema.table (a, b)`."""


@dataclass(frozen=True)
class TableInfo:
    schema_name: str
    name: str
    kind: Literal["table", "view"]
    comment: str | None
    estimated_rows: int | None
    columns: list[ColumnInfo]
    keys: list[Key]
    relation: str
    """Its name, quoted for SQL."""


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


@dataclass(frozen=True)
class ColumnDesign:
    name: str
    type: str
    nullable: bool = True
    default: str | None = None
    comment: str | None = None
    was: str | None = None
    """The existing column that it continues; none for a new one."""


@dataclass(frozen=True)
class TableDesign:
    name: str
    columns: list[ColumnDesign]
    primary_key: list[str] = field(default_factory=list)
    comment: str | None = None
