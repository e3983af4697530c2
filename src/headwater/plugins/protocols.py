"""What a plug-in implements, and what it is handed."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from datetime import date
from decimal import Decimal
from pathlib import Path
from typing import TYPE_CHECKING, Literal, Protocol, TypeVar

from headwater.connectors.cancellation import Cancellation
from headwater.plugins.models import Connection

if TYPE_CHECKING:
    import pyarrow as pa
    from sqlglot import exp

C = TypeVar("C", bound=Connection)


@dataclass(frozen=True)
class Table:
    """Columns, and the names of those that identify a row."""

    schema: pa.Schema
    key: tuple[str, ...] = ()


@dataclass(frozen=True)
class Since:
    """The rows whose column is at least `value`, or NULL."""

    column: str
    value: int | Decimal | date


@dataclass(frozen=True)
class ReadRequest:
    """The least that is wanted. A reader may give more columns and more rows."""

    columns: tuple[str, ...]
    since: Since | None = None


class Reader(Protocol):
    """A table that is open for reading."""

    @property
    def table(self) -> Table:
        """It may be all that is asked for, so opening should read no more than this takes."""

    def batches(self, request: ReadRequest) -> Iterable[pa.RecordBatch]:
        """Read in another thread. Columns go by name, and any may come as text, for Headwater to parse."""


@dataclass(frozen=True)
class Load:
    """What is about to be written."""

    table: Table
    """The columns of each batch, and the key. If there is no `existing` table, this is the one to create."""
    mode: Literal["append", "replace", "upsert", "ignore"]
    """Where a row's key is there already, `upsert` updates its columns and `ignore` passes over it."""


class Writer(Protocol):
    """A table that is open for writing, and locked against other writers.

    `begin` comes first, then `write` for each batch, then `commit`. Leaving before that must change nothing.
    """

    @property
    def modes(self) -> Collection[str]:
        """Those of `Load.mode` that it can do."""

    @property
    def existing(self) -> Table | None:
        """The table as it is, if there is one. Values are converted to its types."""

    @property
    def checkpoints(self) -> Mapping[str, str] | None:
        """Those of the last `commit`. If None, Headwater keeps them, and a crash may repeat rows."""

    def begin(self, load: Load) -> None:
        """Called once, also for a load with no rows."""

    def write(self, rows: pa.RecordBatch) -> int:
        """Take all the rows and count those written; or take none, and raise `Refused`.

        A refused batch comes again in halves, until its dirty rows stand alone.
        """

    def commit(self, checkpoints: Mapping[str, str]) -> None:
        """Publish the rows, and in the same stroke these checkpoints in place of the old ones."""


class Readable(Protocol):
    """A connector that can be a source."""

    def open_source(self, table: str, cancellation: Cancellation) -> AbstractContextManager[Reader]:
        """Raises `BuildError` if there is no such table."""


class Writable(Protocol):
    """A connector that can be a target."""

    def open_target(self, table: str, cancellation: Cancellation) -> AbstractContextManager[Writer]:
        """The table need not exist."""


class Listable(Protocol):
    """A connector whose tables can be picked in forms, and chosen by a sync."""

    def table_names(self, cancellation: Cancellation) -> Sequence[str]:
        """As `open_source` takes them."""


class Testable(Protocol):
    """A connector that a user, or `headwater doctor`, can try."""

    def test(self, cancellation: Cancellation) -> str:
        """Reach the system and sign in, changing nothing. Says in a line what was found."""


class Scope(Protocol):
    """What an operator compiles against. `node` is the name of one of its inputs."""

    def relation(self, node: str) -> exp.Table:
        """The input's rows, to select from."""

    def schema(self, node: str) -> pa.Schema:
        """The input's columns."""

    def column(self, node: str, name: str) -> exp.Column:
        """The column that a user's name for it means. Raises `BuildError`, with a hint, if there is none."""

    def expression(self, sql: str) -> exp.Expr:
        """A field of type `Sql`, with its parameters in place and its casts checked."""


class StepContext(Protocol):
    """What a step is handed."""

    @property
    def cancellation(self) -> Cancellation:
        """Tells of a stop or a timeout."""

    @property
    def scratch(self) -> Path:
        """A folder for temporary files. The run's steps share it, and it is removed after the run."""

    def connection(self, name: str, model: type[C]) -> C:
        """The connection that the step's field `connection` names, with its secrets."""

    def log(self, level: Literal["INFO", "WARNING", "ERROR"], message: str) -> None:
        """Add a line to the run's log."""

    def committing(self) -> None:
        """Call this just before changing anything. It raises if the run is no longer this process's."""
