"""What a connector offers the engine. A connector implements only the protocols that it can.

Rows move as Arrow record batches. A column travels in the carrier of its logical type, or, in any
batch with a value that the carrier cannot hold, as text; see `values`.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from datetime import date
from decimal import Decimal
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, NamedTuple, Protocol, runtime_checkable

from headwater.connectors.cancellation import Cancellation
from headwater.spec.endpoints import Mode, Source, Split, Target
from headwater.sql.dialects import Dialect
from headwater.sql.tables import Column, Table
from headwater.sql.types import LogicalType

if TYPE_CHECKING:
    import pyarrow as pa

BATCH_BYTES = 2 << 20
"""About how large a reader lets a batch grow."""
REPLACED = "replaced"
"""What a table's checkpoints become when its rows are replaced."""


class DatasetName(NamedTuple):
    """A table or file as OpenLineage names it."""

    namespace: str
    name: str


@dataclass(frozen=True)
class DirtyRow:
    """A row that was set aside. Its values are the source's, as text."""

    place: str
    column: str | None
    cause: str
    values: Mapping[str, str | None]
    is_parsed: bool = True
    """If not, `values` holds its text and not its columns. The engine sets this."""

    def __str__(self) -> str:
        return f"{self.place}{f', column {self.column}' if self.column else ''}: {self.cause}"


@dataclass(frozen=True)
class Batch:
    rows: pa.RecordBatch
    place: Callable[[int], str] | None = None
    """Where a row of this batch stands in the source, such as `line 3`; by default, its number."""
    unreadable: Sequence[DirtyRow] = ()
    """Rows that the reader could not split into columns."""


@dataclass(frozen=True)
class Since:
    """Wanted are the rows whose column is at least `value`, or NULL. A reader may give more."""

    column: int
    value: int | Decimal | date


@dataclass(frozen=True)
class ReadRequest:
    columns: Sequence[int]
    batch_rows: int
    since: Since | None = None
    split: Split | None = None
    cursor: int | None = None
    """The column of an incremental load's cursor. The first load has it too, but no `since`."""
    conditions: Sequence[str] = ()
    """On a table, in the dialect of its database. Only that database's own connector sets any."""


class Reader(Protocol):
    """An open source."""

    @property
    def dataset(self) -> DatasetName | None:
        """None for a query."""

    @property
    def names(self) -> Sequence[str]: ...

    def describe(self, expected: Mapping[int, LogicalType]) -> Table:
        """Type the columns. Where the source has no types, those `expected` spare it finding them."""

    def streams(self, request: ReadRequest) -> Sequence[Iterator[Batch]]:
        """The rows, from one snapshot. Each stream may be read by a thread of its own."""


@runtime_checkable
class ParquetReader(Protocol):
    """A reader whose rows may lie in a Parquet file on this machine, which DuckDB can read in place."""

    @property
    def parquet_file(self) -> Path | None: ...


@runtime_checkable
class Detecting(Protocol):
    """A reader that had to find out how its source is spelt."""

    @property
    def detected(self) -> Sequence[str]:
        """Short phrases, such as `encoding GB18030`. Complete after `describe`."""


class ResumedReader(Reader, Protocol):
    """It has no `names` if nothing is new."""

    def position(self) -> str:
        """Where the next load starts, once the streams have ended, also after it is closed.

        It is JSON with a `format` number.
        """


class Refused(Exception):
    """The target will not take some row of a write. Nothing of that write remains."""

    def __init__(self, cause: str, column: str | None = None) -> None:
        super().__init__(cause)
        self.cause = cause
        self.column = column


@dataclass(frozen=True)
class Load:
    """What is about to be written."""

    columns: Sequence[Column]
    """The target's columns that each batch has, in order."""
    mode: Mode
    """Never `overwrite` or `merge`: those come as `replace` with `where`, and `upsert` with `deletes`."""
    key: Sequence[str] = field(default=())
    where: str | None = None
    """For a `SqlWriter`: replace only the rows that match this condition, which stands in parentheses."""
    deletes: bool = False
    """For a `SqlWriter`: `delete` will be called too."""

    @property
    def key_columns(self) -> list[Column]:
        """In the order of `columns`."""
        return [column for column in self.columns if column.name in self.key]


class Writer(Protocol):
    """An open target, locked against other writers of ours. Leaving without `commit` changes nothing.

    The calls come in this order: `design` if there is no `existing` table; `checkpoint`; `begin`;
    `screen`, `encode` and `write` for each batch; `commit`.
    """

    @property
    def dataset(self) -> DatasetName: ...

    @property
    def existing(self) -> Table | None: ...

    def design(self, source: Table) -> Table:
        """The table that `begin` will create to hold `source`."""

    def checkpoint(self, name: str) -> str | None:
        """What the last commit stored under `name`."""

    def begin(self, load: Load) -> None: ...

    def screen(self, values: pa.Array, column: Column) -> Mapping[int, str]:
        """Causes, by position, of values that fit the logical type but that the target would alter."""

    def encode(self, rows: pa.RecordBatch) -> Any:
        """The payload for `write`. Runs ahead of it in another thread. No two rows share the load's key."""

    def write(self, payload: Any) -> int:
        """Write all of the payload and give the number of rows written, or raise `Refused`."""

    def commit(self, checkpoints: Mapping[str, str]) -> None:
        """Publish the rows and the checkpoints together."""


@runtime_checkable
class ForgetfulWriter(Protocol):
    """A writer with nowhere to keep checkpoints. The engine keeps them, after its commit: at least once."""

    @property
    def forgets_checkpoints(self) -> Literal[True]: ...


@runtime_checkable
class FinalWriter(Protocol):
    """Its writes cannot be undone, so none comes until the whole source is read and converted.

    Its payloads can be pickled.
    """

    @property
    def may_have_written(self) -> bool:
        """Whether the target has taken any row so far, or may have."""


@runtime_checkable
class Selective(Protocol):
    """A reader or a `ForgetfulWriter` whose dataset's name does not say which rows it stands for."""

    @property
    def selection(self) -> str:
        """The rest, which keeps its checkpoints apart from others'. It holds no secret."""


@dataclass(frozen=True)
class TabText:
    """A wire format: tab-separated text as in `values.tab_text`, with booleans as 1 and 0.

    A reader may serve it only if the target, when it takes a value's text, keeps the value unchanged.
    """

    types: tuple[LogicalType, ...]


class WireBatch(NamedTuple):
    data: bytes
    rows: int


@runtime_checkable
class WireReader(Protocol):
    """A reader whose server can itself produce what some writers load, with no Arrow between."""

    def wire_streams(self, request: ReadRequest, wire_format: object) -> Sequence[Iterator[WireBatch]] | None:
        """None if it cannot serve this format."""


@runtime_checkable
class WireWriter(Protocol):
    def wire_format(self) -> object | None:
        """What it can load unseen; it must then refuse all that the engine's own checks would."""

    def write_wire(self, batches: Iterable[WireBatch]) -> int:
        """As `Writer.write`, for all the batches as one, each sent on as it comes."""

    def decode(self, batch: WireBatch) -> pa.RecordBatch:
        """The rows of a batch that was refused, so that the dirty ones can be found."""


class Session(Protocol):
    """A connection that runs users' SQL."""

    def execute(self, statement: str) -> int:
        """Run a statement to its end, and give the number of rows that it changed."""

    def find_table(self, name: Sequence[str]) -> tuple[DatasetName, Table | None]:
        """The dataset that a name means here, and the table if there is one."""

    @property
    def in_transaction(self) -> bool: ...


@runtime_checkable
class SqlWriter(Protocol):
    """A writer that also takes the modes `overwrite` and `merge`, and users' statements around a load.

    Among a `Writer`'s calls, `prepare` comes before `begin`, `delete` between the calls of `write`, and
    `finish` and then `count_matching` before `commit`. Each comes only if the load needs it.
    """

    @property
    def session(self) -> Session:
        """The writer's own connection."""

    def prepare(self, load: Load) -> None:
        """Make a missing table under its own name and open the transaction, but touch no row."""

    def refers_to_itself(self) -> bool:
        """Whether the table has a foreign key to itself."""

    def delete(self, keys: pa.RecordBatch) -> int:
        """Delete the rows that have these values of the load's key and count them, or raise `Refused`."""

    def finish(self, checkpoints: Mapping[str, str]) -> None:
        """Write the checkpoints and any rows held back, so that `commit` has only to publish."""

    def count_matching(self) -> int:
        """How many rows of the table match the load's `where`."""


@runtime_checkable
class Testable(Protocol):
    def test(self, cancellation: Cancellation) -> str:
        """Reach the system and sign in, changing nothing. Says in a line what was found."""


@runtime_checkable
class Readable(Protocol):
    def open_source(self, source: Source, cancellation: Cancellation) -> AbstractContextManager[Reader]: ...


@runtime_checkable
class Resumable(Protocol):
    """Its sources can give only what is new, from a position that the target commits with the rows."""

    def origin(self, source: Source) -> str | None:
        """What tells this source from others that feed one target; None if it is always read whole.

        It opens nothing, and holds no secret.
        """

    def resume_source(
        self, source: Source, position: str | None, cancellation: Cancellation
    ) -> AbstractContextManager[ResumedReader]:
        """In place of `open_source`, which still serves previews. The first load has no position."""


@runtime_checkable
class Writable(Protocol):
    def open_target(self, target: Target, cancellation: Cancellation) -> AbstractContextManager[Writer]: ...


@runtime_checkable
class Extensible(Protocol):
    def add_columns(self, target: Target, columns: Sequence[Column], cancellation: Cancellation) -> None:
        """To an existing table: nullable, and typed as `Writer.design` would."""


@runtime_checkable
class Listable(Protocol):
    """For a system that has tables, but is not `Browsable`."""

    def table_names(self, schema: str | None, cancellation: Cancellation) -> Sequence[str]: ...


@runtime_checkable
class Executable(Protocol):
    @property
    def dialect(self) -> Dialect: ...

    def open_session(self, cancellation: Cancellation) -> AbstractContextManager[Session]: ...
