"""What a database offers the data service: read-only queries with bound values, on a kept connection."""

from collections.abc import Iterable, Sequence
from contextlib import AbstractContextManager
from typing import NamedTuple, Protocol, runtime_checkable

from headwater.connectors.cancellation import Cancellation
from headwater.connectors.console import Cell
from headwater.errors import HeadwaterError
from headwater.spec.values import Scalar
from headwater.sql.dialects import Dialect
from headwater.sql.types import Kind

MAX_REPLY_BYTES = 32 << 20


class Output(NamedTuple):
    name: str
    kind: Kind | None
    """None where only the values tell."""


class Answer(NamedTuple):
    outputs: tuple[Output, ...]
    rows: Iterable[Sequence[Cell]]
    """Unless they are read to their end, the connection is good for nothing more."""


class Unfit(HeadwaterError):
    """The database could not use a value, as when text is compared with a column of dates."""

    def __init__(self, message: str, position: int | None = None) -> None:
        super().__init__(message)
        self.position = position
        """Among the bound values, if the database says which."""


class Answerer(Protocol):
    """One connection, in UTC. Any thread may use it, one at a time."""

    def marker(self, number: int, value: Scalar) -> str:
        """What stands in SQL for a bound value."""

    def sort_keys(self, number: int, output: Output) -> Sequence[str]:
        """Terms of ORDER BY that tell any two values of a column apart. Some may not suit a query."""

    def check_read_only(self, sql: str) -> None: ...

    def describe(self, sql: str) -> tuple[Output, ...]:
        """Of a query with no markers, which does not run."""

    def run(self, sql: str, values: Sequence[Scalar]) -> Answer: ...


@runtime_checkable
class Answering(Protocol):
    @property
    def dialect(self) -> Dialect: ...

    @property
    def keep_seconds(self) -> float:
        """For how long one connection may be used again."""

    def open_answerer(self, cancellation: Cancellation) -> AbstractContextManager[Answerer]: ...


@runtime_checkable
class Hurrying(Protocol):
    """It runs in our process, and answers a small query sooner than another thread could be asked to."""

    def open_hurried(self, seconds: float) -> AbstractContextManager[Answerer]:
        """A query fails rather than wait for a lock, or run for much longer than `seconds`."""
