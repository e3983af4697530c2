"""Where rows come from and where they go."""

from collections.abc import Iterator
from datetime import timedelta
from decimal import Decimal
from typing import Annotated, Literal, Self, get_args

from pydantic import AfterValidator, Field, model_validator

from headwater.spec.base import For, Late, Model, Name, SqlText, invalid
from headwater.spec.clock import amount_of
from headwater.spec.options.documents import DocumentReading
from headwater.spec.options.file_sets import FileSetReading, FileSetWriting
from headwater.spec.options.sheets import SheetReading, SheetWriting
from headwater.spec.options.text import TextReading, TextWriting
from headwater.spec.systems.http import HttpReading, HttpWriting
from headwater.spec.systems.kafka import KafkaReading, KafkaWriting
from headwater.spec.systems.mongodb import MongoReading, MongoWriting
from headwater.spec.systems.queues import QueueReading
from headwater.spec.table_options import TableOptions

Mode = Literal["append", "replace", "upsert", "ignore", "overwrite", "merge"]
Format = Literal["csv", "excel", "json", "jsonl", "parquet", "xml"]
KEYED_MODES = ("upsert", "ignore", "merge")
REPLACING_MODES = ("replace", "overwrite")
_TABLES = For("tables")


class Endpoint(Model):
    connection: Name
    """The system that holds the rows."""
    table: Annotated[str | None, For("tables", "documents", "topics", "queues")] = None
    """`name` or `schema.name`; a collection, topic or queue. Put a name that holds a dot in double quotes."""
    path: Annotated[str | None, For("files", "http")] = None
    """A file below the connection's root, or a path below its URL."""
    format: Annotated[Late[Format | None], For("files", "http")] = None
    """By default, what the file's extension says."""

    def limited_fields(self) -> Iterator[tuple[str, For]]:
        """Those that are given, and that only some connections or formats take."""
        for name, field in type(self).model_fields.items():
            if name in self.model_fields_set:
                yield from ((name, mark) for mark in field.metadata if isinstance(mark, For))

    def _one_of(self, *fields: str) -> None:
        given = [name for name in fields if getattr(self, name) is not None]
        if len(given) != 1:
            raise invalid(f"give exactly one of {', '.join(fields)}", *given[1:2])
        if not getattr(self, given[0]).strip():
            raise invalid(f"{given[0]} is empty", given[0])
        for option, mark in self.limited_fields():
            if "files" in mark.holds and self.path is None and set(mark.holds) <= {"files", "http"}:
                raise invalid(f"{option} is an option of files; this has no path", option)


class Split(Model):
    """Read ranges of an integer column side by side, all from one snapshot."""

    column: str
    """Its values are cut into ranges."""
    readers: Late[Annotated[int, Field(ge=1, le=32)]] = 2
    """How many ranges are read at a time."""


class Source(
    QueueReading,
    MongoReading,
    KafkaReading,
    HttpReading,
    FileSetReading,
    DocumentReading,
    SheetReading,
    TextReading,
    Endpoint,
):
    """What a task reads: a `table`, a `query` or a `path` of a connection."""

    query: Annotated[str | None, SqlText, _TABLES] = None
    """One query in the connection's own dialect. It runs read-only, in UTC."""
    columns: Late[Annotated[list[str], Field(min_length=1)] | None] = None
    """The columns to read; by default all."""
    split: Annotated[Split | None, _TABLES] = None
    """PostgreSQL and MySQL: read a table with several readers. Rows then come in no set order."""

    @model_validator(mode="after")
    def _check(self) -> Self:
        self._one_of("table", "query", "path")
        if self.split and self.table is None:
            raise invalid("only a table can be split", "split")
        return self


class Marker(Model):
    """The column that tells a merge what to do with each row, and what its values mean."""

    column: str = "change"
    """A source column. It is not written, and a new table does not get it."""
    insert: Late[list[str]] = Field(default=["added"])
    """Values that mark a new row. If its key is there already, that row is updated, so changes can be applied
    twice.
    """
    update: Late[list[str]] = Field(default=["changed"])
    """Values that mark a changed row. If its key is not there, it is inserted."""
    delete: Late[list[str]] = Field(default=["removed"])
    """Values that mark a row to delete, if there is one. Only its key is checked."""
    skip: Late[list[str]] = Field(default=["same"])
    """Values that mark a row to pass over unchecked."""

    @model_validator(mode="after")
    def _check(self) -> Self:
        meanings: dict[str, str] = {}
        for action in ("insert", "update", "delete", "skip"):
            values = getattr(self, action)
            for value in values if isinstance(values, list) else ():
                other = meanings.setdefault(value, action)
                if other != action and (other, action) != ("insert", "update"):
                    given = action if action in self.model_fields_set else other
                    raise invalid(f'"{value}" cannot mean both {other} and {action}', given)
        return self


class TableCreating(Model):
    comment: Annotated[str | None, _TABLES] = None
    """Of the table, if it is created. By default the source's."""
    table_options: Annotated[TableOptions | None, _TABLES] = None
    """How the table is laid out, if it is created."""


class Target(
    TableCreating,
    MongoWriting,
    KafkaWriting,
    HttpWriting,
    FileSetWriting,
    SheetWriting,
    TextWriting,
    Endpoint,
):
    """Where a task writes: a `table` or a `path` of a connection."""

    mode: Late[Mode] = "append"
    """What becomes of the rows that are there. A file takes `append` and `replace`."""
    key: Late[list[str]] = Field(default_factory=list)
    """Target columns that identify a row. By default the target's primary key, else the source's."""
    match: Late[Literal["name", "position"]] = "name"
    """How source columns find their target columns."""
    rename: dict[str, str] = Field(default_factory=dict)
    """Source column to target column, where the names differ."""
    truncate: Late[bool] = False
    """PostgreSQL: replace with TRUNCATE, which is faster than DELETE but makes readers wait. A copy within
    one database still deletes.
    """
    where: Annotated[str | None, SqlText] = None
    """Mode overwrite: the rows to replace, as a condition in the target's dialect. New rows must match it."""
    marker: Marker | None = None
    """Mode merge: the column that says whether to insert, update or delete a row."""
    before: Annotated[str | None, SqlText] = None
    """Statements to run before the rows are written, in the same transaction. MySQL commits at DDL."""
    after: Annotated[str | None, SqlText] = None
    """Statements to run after the rows are written, in the same transaction. MySQL commits at DDL."""

    @model_validator(mode="after")
    def _check(self) -> Self:
        self._one_of("table", "path")
        if self.path is not None and self.mode in (*KEYED_MODES, "overwrite"):
            raise invalid(
                f"a file takes mode append or replace, and a web service append, not {self.mode}", "mode"
            )
        for option in ("before", "after"):
            if self.path is not None and getattr(self, option):
                raise invalid(f"a file runs no SQL, so it takes no {option}", option)
        if self.mode == "overwrite" and not (self.where or "").strip():
            raise invalid("mode overwrite needs where, the condition of the rows to replace", "mode")
        for option, mode in (("truncate", "replace"), ("where", "overwrite"), ("marker", "merge")):
            # Either field may still be a parameter.
            given = self.truncate is True if option == "truncate" else getattr(self, option)
            if given and self.mode != mode and self.mode in get_args(Mode):
                raise invalid(f"{option} goes with mode {mode}", option)
        if self.rename and self.match == "position":
            raise invalid("rename has no effect when columns are matched by position", "rename")
        return self


def parse_lookback(text: str) -> Decimal | timedelta:
    if (amount := amount_of(text)) is None:
        raise invalid("expected a duration such as 90s, 15m, 2h or 1d, or a number for a numeric cursor")
    return amount


def _lookback(text: str) -> str:
    parse_lookback(text)
    return text


Lookback = Annotated[str, AfterValidator(_lookback)]


class Incremental(Model):
    """Load only the rows at or past where the last load ended."""

    cursor: str
    """A source column that grows: a number, a date, a timestamp, or text that holds timestamps."""
    lookback: Late[Lookback | None] = None
    """How far before the last cursor to read again, for transactions that commit late: a duration such as
    `15m`, or a plain number for a numeric cursor. It needs the mode `upsert`, `ignore` or `merge`.
    """
    name: Annotated[str | None, Field(max_length=100)] = None
    """Names the checkpoint, which otherwise starts afresh when the source's address or query changes."""
