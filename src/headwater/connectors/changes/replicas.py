"""What a target of changes offers the engine: many tables, over one connection."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, NamedTuple, Protocol, runtime_checkable

from headwater.connectors.cancellation import Cancellation
from headwater.connectors.protocols import DatasetName
from headwater.errors import Conflict
from headwater.sql.tables import Column, Table

if TYPE_CHECKING:
    import pyarrow as pa


class Overtaken(Conflict):
    """Someone else has moved a checkpoint."""


@dataclass(frozen=True)
class Place:
    """Where a target table's name leads, and what is there, if anything."""

    name: str
    dataset: DatasetName
    table: Table | None
    relation: str = ""
    state_relation: str = ""
    preamble: Sequence[str] = ()
    """What a transaction must run before it writes the table, so that rows may come in any order."""
    located: Any = None
    """For the replica alone."""
    folds_rows: bool = False
    """A row that a `Writer` appends takes the place of the one with its key."""


class Rows(NamedTuple):
    columns: Sequence[Column]
    """The target's."""
    values: pa.RecordBatch

    @property
    def names(self) -> list[str]:
        return [column.name for column in self.columns]

    def take(self, at: Any) -> Rows:
        return Rows(self.columns, self.values.take(at))

    def select(self, names: Sequence[str]) -> Rows:
        at = [n for n, column in enumerate(self.columns) if column.name in names]
        return Rows([self.columns[n] for n in at], self.values.select(at))


class Stored(NamedTuple):
    epoch: int
    state: str


@dataclass(frozen=True)
class Reshaping:
    """Takes effect in this order."""

    dropped: Sequence[str] = ()
    renamed: Mapping[str, str] = field(default_factory=dict)
    retyped: Sequence[Column] = ()
    added: Sequence[Column] = ()

    def __bool__(self) -> bool:
        return any(vars(self).values())


class Replica(Protocol):
    """Methods that write rows do all of it or raise `Refused`. No two of their rows share the key."""

    @property
    def is_exclusive(self) -> bool:
        """While it is open nobody else can write, so it is opened for one transaction at a time."""

    @property
    def is_transactional(self) -> bool:
        """If not, rows can come twice, and only whole ones are written, by the table's own key.

        `update` then only marks rows, and gives them all the same values.
        """

    def find(self, name: str) -> Place:
        """Raises if the table could not take changes."""

    def design(self, table: Table) -> Table: ...

    def create(self, place: Place, design: Table) -> None:
        """Outside a transaction. The checkpoints of an earlier table of that name go."""

    def reshape(self, place: Place, change: Reshaping) -> None:
        """Outside a transaction; all of it or none."""

    def has_rows(self, place: Place, only: Rows | None) -> bool:
        """`only` is one row, here and below. It stands for the rows that have its values."""

    def checkpoint(self, place: Place, name: str) -> Stored | None:
        """Outside a transaction, and before a `claim`. One replication's names agree up to the last "of"."""

    def transaction(self) -> AbstractContextManager[None]:
        """Commits at its end, unless that is by an error."""

    def claim(self, place: Place, name: str, epoch: int | None) -> int:
        """Before a transaction writes a table: lock its checkpoint, and give the next epoch.

        Raises `Overtaken` unless the checkpoint has this epoch, or with None, is missing.
        """

    def hold(self, place: Place) -> Mapping[str, str]:
        """Lock a table's checkpoints as `claim` does, but leave their epochs. Gives them by name."""

    def store(self, place: Place, name: str, state: str) -> None:
        """Set a checkpoint that has been claimed."""

    def screen(self, values: pa.Array, column: Column) -> Mapping[int, str]: ...

    def insert(self, place: Place, rows: Rows) -> None: ...

    def upsert(self, place: Place, rows: Rows, key: Sequence[str]) -> None: ...

    def rewrite(self, place: Place, rows: Rows, key: Sequence[str]) -> None:
        """Delete the keys and insert the rows, which lets rows trade the values of a unique column."""

    def update(self, place: Place, rows: Rows, key: Sequence[str]) -> int:
        """Gives the number of rows that matched. With no key, all get the values of the one row."""

    def delete(self, place: Place, only: Rows | None) -> None:
        """`only` may have many rows here."""

    def remove(self, place: Place, rows: Rows, counts: Any, indexed: Sequence[str]) -> None:
        """For each row, delete at most so many that equal it exactly. NULL equals NULL."""


@runtime_checkable
class Replicable(Protocol):
    def open_replica(self, cancellation: Cancellation) -> AbstractContextManager[Replica]: ...
