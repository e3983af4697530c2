"""`kind: sync`: many tables, or a whole database, copied as one task."""

import re
import warnings
from collections.abc import Iterator
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, Field, model_validator

from headwater.errors import suggestion
from headwater.spec.base import Late, Model, Name, Note, Positive, Reference, invalid
from headwater.spec.endpoints import Lookback
from headwater.spec.scoping import names_used
from headwater.spec.table_options import TableOptions
from headwater.spec.tasks import Runnable
from headwater.spec.values import SAMPLE_BUILT_INS

Load = Literal["full", "upsert", "incremental"]
Deletes = Literal["ignore", "delete", "mark"]
Filled = Annotated[str, Field(min_length=1)]

with warnings.catch_warnings():
    # Pydantic still has a method `schema`, which it has deprecated.
    warnings.filterwarnings("ignore", 'Field name "schema"')

    class SyncSource(Model):
        connection: Name
        """The system that holds the tables."""
        schema: Filled | None = None  # type: ignore[assignment]
        """By default the connection's own. In a folder, a folder below its root. A target's schema must
        exist.
        """

    class SyncTarget(SyncSource):
        create: Late[bool] = True
        """Whether a missing table is created, with the source's key and comments. If not, that table
        fails.
        """
        format: Late[Literal["parquet", "csv", "jsonl"] | None] = None
        """In a folder, each table is a file of this format; by default `parquet`."""


def _regular_expression(text: str) -> str:
    try:
        re.compile(text)
    except (re.error, OverflowError, RecursionError) as error:
        raise invalid(f"this is no regular expression: {error}") from None
    return text


class Replacement(Model):
    pattern: Annotated[Note, Field(min_length=1, max_length=200), AfterValidator(_regular_expression)]
    """A regular expression."""
    by: Note = ""
    r"""What takes the place of each match. `\1` is its first group."""

    @model_validator(mode="after")
    def _check(self) -> Self:
        try:
            re.sub(self.pattern, self.by, "")
        except (re.error, IndexError) as error:
            raise invalid(f"this cannot replace a match: {error}", "by") from None
        return self


class Naming(Model):
    """How a table's name in the target comes from that in the source, in this order."""

    replace: list[Replacement] = Field(default_factory=list)
    """Replacements, one after another."""
    prefix: str = ""
    """Put before the name."""
    suffix: str = ""
    """Put after it."""
    letter_case: Late[Literal["keep", "lower", "upper"]] = "keep"
    """Of the whole name."""

    def of(self, name: str) -> str:
        for rule in self.replace:
            name = re.sub(rule.pattern, rule.by, name)
        name = self.prefix + name + self.suffix
        return {"keep": name, "lower": name.lower(), "upper": name.upper()}[self.letter_case]


class SyncTable(Model):
    """One table, and how it differs from the rest. What it asks for must be possible, or the table fails."""

    name: Filled
    """In the source, without a schema or quotes."""
    to: Filled | None = None
    """In the target, in place of what `rename` makes."""
    load: Late[Load | None] = None
    """Replace all rows; or read all and write them by key; or read only those past the cursor."""
    cursor: Filled | None = None
    """A column that grows when a row is added or changed: a number, date or timestamp."""
    lookback: Late[Lookback | None] = None
    """In place of the sync's; 0 is none."""
    key: Late[list[str]] = Field(default_factory=list)
    """The source's columns that identify a row. By default its primary key, or else a unique key that cannot
    be NULL.
    """
    deletes: Late[Deletes | None] = None
    """What becomes of a row that the source no longer has."""
    columns: Late[Annotated[list[str], Field(min_length=1)] | None] = None
    """The columns to read; by default all."""
    rename: dict[str, str] = Field(default_factory=dict)
    """Source column to target column, where the names differ."""
    match: Late[Literal["name", "position"]] = "name"
    """How columns find those of a target table that exists. By position, both need as many, apart from those
    that the sync adds.
    """
    comment: str | None = None
    """Of the table, if it is created. By default the source's."""
    table_options: TableOptions | None = None
    """How it is laid out, if it is created. They hold over those for all tables."""

    @model_validator(mode="before")
    @classmethod
    def _by_name_alone(cls, data: Any) -> Any:
        return {"name": data} if isinstance(data, str) else data

    @model_validator(mode="after")
    def _check(self) -> Self:
        for option in ("cursor", "lookback"):
            if getattr(self, option) and self.load in ("full", "upsert"):
                raise invalid(f"load: {self.load} reads all rows, so it takes no {option}", option)
        if self.rename and self.match == "position":
            raise invalid("rename has no effect when columns are matched by position", "rename")
        return self


class Sync(Runnable):
    """Many tables, or a whole database, copied as one task."""

    kind: Literal["sync"] = "sync"
    source: SyncSource
    """Where the tables are."""
    target: SyncTarget
    """Where they go."""
    include: Late[list[Filled]] = Field(default_factory=list)
    """Patterns with `*` and `?`, in any letter case. They are tried on each run, so new tables are picked up.
    With no `tables` either, all tables are taken.
    """
    exclude: Late[list[Filled]] = Field(default_factory=list)
    """Patterns of the tables to leave out, unless `tables` lists them."""
    views: Late[bool] = False
    """Whether patterns take views too. They never take a PostgreSQL partition, whose rows its parent has."""
    tables: Annotated[list[SyncTable], Field(max_length=10_000)] = Field(default_factory=list)
    """Single tables, which are taken whatever the patterns say. One that needs no other field can be given by
    its name alone.
    """
    rename: Naming = Field(default_factory=Naming)
    """How the target's names are made."""
    table_options: TableOptions | None = None
    """How the tables that it creates are laid out."""
    cursor: Filled | None = None
    """Each table that has a key and a column of this name is loaded incrementally; the others in full."""
    lookback: Late[Lookback | None] = None
    """How far before the last cursor to read again, for transactions that commit late."""
    deletes: Late[Deletes] = "ignore"
    """What becomes of a row that the source no longer has, in a table that is written by key."""
    deleted_column: Filled = "_deleted"
    """Where `deletes: mark` puts true or false."""
    update_time_column: Filled | None = None
    """A column to add to each table, with the time, to the second, when the sync last wrote or marked each
    row.
    """
    new_columns: Late[Literal["add", "ignore", "stop"]] = "add"
    """A source's column that the target's table lacks is added, nullable; or is left out; or fails that
    table, which stays unchanged.
    """
    batch_rows: Late[Positive] = 65_536
    """The most rows to move at a time."""

    @model_validator(mode="after")
    def _check(self) -> Self:
        if "tables" in self.model_fields_set and not (self.tables or self.include):
            raise invalid("choose a table; or leave tables out, to take them all", "tables")
        seen = set()
        for position, table in enumerate(self.tables):
            if table.name in seen:
                raise invalid(f'table "{table.name}" is listed twice', "tables", position, "name")
            seen.add(table.name)
            for option in ("load", "lookback"):
                is_incremental = table.load == "incremental" if option == "load" else table.lookback
                if is_incremental and not (table.cursor or self.cursor):
                    raise invalid("an incremental load needs a cursor", "tables", position, option)
        if self.lookback and not (self.cursor or any(table.cursor for table in self.tables)):
            raise invalid("lookback goes with a cursor", "lookback")
        if self.deleted_column.casefold() == (self.update_time_column or "").casefold():
            raise invalid("deleted_column has this name already", "update_time_column")
        list(self._parameters())
        return self

    def without_heading(self) -> "Sync":
        """The part that takes parameters."""
        own = self.model_fields_set - Runnable.model_fields.keys()
        return type(self).model_construct(name=self.name, **{name: getattr(self, name) for name in own})

    def _parameters(self) -> Iterator[Reference]:
        for path, name in names_used(self.without_heading()):
            if name not in self.parameters and name not in SAMPLE_BUILT_INS:
                hint = suggestion(name, self.parameters) or " Declare it under parameters."
                yield Reference("parameter", name, path, only_reads=True, hint=hint)

    def references(self) -> list[Reference]:
        return [
            Reference("connection", self.source.connection, ("source", "connection"), only_reads=True),
            Reference("connection", self.target.connection, ("target", "connection")),
            *self._parameters(),
            *self.control.references(),
        ]
