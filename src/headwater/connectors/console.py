"""What a connector offers the SQL console: statements whose rows are for people to read."""

from collections.abc import Iterable, Sequence
from contextlib import AbstractContextManager
from typing import NamedTuple, Protocol, runtime_checkable

from headwater.connectors.cancellation import Cancellation
from headwater.sql.dialects import Dialect

Cell = str | bytes | int | float | None
"""The database's own text, but for binary values and the numbers of a database that has no types."""


class Heading(NamedTuple):
    name: str
    numeric: bool | None
    """None where only the values tell."""


class Receiver(Protocol):
    @property
    def cell_characters(self) -> int | None:
        """It has no use for more of a cell than this."""

    def begin(self, headings: Sequence[Heading]) -> None:
        """Called once, if the statement gives rows or could have."""

    def take(self, row: Sequence[Cell]) -> bool:
        """False if it has had enough; it is then given no more."""


class Console(Protocol):
    """One connection. Leaving it rolls back what was not committed."""

    def check_read_only(self, sql: str) -> None:
        """Refuse what is not a query, and what could get past the database's read-only mode."""

    def run(self, sql: str, receiver: Receiver, *, whole: bool = False) -> int | None:
        """Run one statement, and give the number of rows that it changed, if it is of a kind that does.

        A plain query is stopped when the receiver has had enough, unless it is to run `whole`.
        Any other statement runs to its end.
        """

    @property
    def in_transaction(self) -> bool: ...


@runtime_checkable
class Interactive(Protocol):
    @property
    def dialect(self) -> Dialect: ...

    def open_console(
        self, cancellation: Cancellation, *, read_only: bool
    ) -> AbstractContextManager[Console]: ...


def deliver(rows: Iterable[Sequence[Cell]], receiver: Receiver) -> bool:
    """Whether the receiver took them all."""
    return all(map(receiver.take, rows))
