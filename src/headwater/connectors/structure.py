"""How a database's tables are built, as people see and change them. Types keep their own spelling."""

from collections.abc import Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from typing import Literal, Protocol, runtime_checkable

from headwater.connectors.cancellation import Cancellation
from headwater.sql.dialects import Dialect


@dataclass(frozen=True)
class TableSummary:
    name: str
    kind: Literal["table", "view"]
    comment: str | None
    estimated_rows: int | None
    is_partition: bool = False
    """Its rows are also those of another table."""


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
    revision: str = field(default="", compare=False)
    """Names this state of its design. An editor sends back the one that it started from."""


@dataclass(frozen=True)
class ViewText:
    schema: str
    name: str
    sql: str | None
    """Its query, or the statement that made it. Empty or None if the database hides it."""
    into: tuple[str, ...] = ()
    """A table that it passes its rows on to, by the names of their columns."""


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


@dataclass(frozen=True)
class ColumnChange:
    old: ColumnInfo
    new: ColumnDesign

    @property
    def renamed(self) -> bool:
        return self.new.name != self.old.name

    @property
    def retyped(self) -> bool:
        return self.new.type != self.old.type

    @property
    def new_nullability(self) -> bool:
        return self.new.nullable != self.old.nullable

    @property
    def new_default(self) -> bool:
        return self.new.default != self.old.default

    @property
    def new_comment(self) -> bool:
        return self.new.comment != self.old.comment


@dataclass(frozen=True)
class Alteration:
    """How a design differs from a table. Whatever is new in it has been checked."""

    table: TableInfo
    design: TableDesign
    dropped: Sequence[str]
    kept: Sequence[ColumnChange]
    added: Sequence[ColumnDesign]
    new_key: bool


def primary_key(table: TableInfo) -> Key | None:
    return next((key for key in table.keys if key.kind == "primary"), None)


def reference(schema: str, table: str, columns: Sequence[str]) -> str:
    return f"{schema}.{table} ({', '.join(columns)})"


class Catalog(Protocol):
    """Reads what a database holds. Names are given to it exactly as it spells them."""

    @property
    def types(self) -> Sequence[str]:
        """The common ones."""

    def default_schema(self) -> str | None: ...

    def schemas(self) -> Sequence[str]:
        """Without the system's own."""

    def table_names(self, schema: str) -> Sequence[str]: ...

    def tables(self, schema: str) -> Sequence[TableSummary]: ...

    def describe(self, schema: str, table: str) -> TableInfo: ...

    def column_names(self, schema: str, limit: int) -> Sequence[tuple[str, str]]:
        """Table and column, in order."""


@runtime_checkable
class KnowsReferrers(Protocol):
    """A catalog that need not describe every table to find foreign keys."""

    def referrers(self, schema: str) -> Sequence[str]:
        """The tables that have one."""


@runtime_checkable
class KnowsViews(Protocol):
    def views(self) -> Sequence[ViewText]:
        """Those of all its `schemas`, materialized ones too."""


class Designer(Protocol):
    """Writes the statements that change tables, or refuses what its database cannot do. It runs none."""

    @property
    def opening(self) -> Sequence[str]:
        """What must run before its statements. COMMIT follows them."""

    def create(self, schema: str, design: TableDesign) -> list[str]: ...

    def alter(self, alteration: Alteration) -> list[str]: ...

    def drop(self, table: TableInfo) -> list[str]: ...


@runtime_checkable
class Browsable(Protocol):
    @property
    def dialect(self) -> Dialect: ...

    def open_catalog(self, cancellation: Cancellation) -> AbstractContextManager[Catalog]: ...


@runtime_checkable
class Designable(Protocol):
    def open_designer(
        self, cancellation: Cancellation
    ) -> AbstractContextManager[tuple[Catalog, Designer]]: ...
