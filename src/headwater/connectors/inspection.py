"""What a database offers checks and profiles: queries on an open source, which can write nothing."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal, Protocol, runtime_checkable

from headwater.connectors.console import Console

Product = Literal["postgres", "mysql", "mysql 5", "sqlite", "duckdb"]


def _nothing(sql: str) -> None: ...


@dataclass(frozen=True)
class Inspection:
    """Its session is in UTC."""

    product: Product
    relation: str | None
    """The source's table, as any session of this connection can name it. None for a query."""
    console: Console
    recover: Callable[[], object] = lambda: None
    """Makes the session fit for use after a query has failed."""
    verify: Callable[[str], None] = _nothing
    """Raises if the query that has just run gave a wrong answer in silence."""


@runtime_checkable
class Inspectable(Protocol):
    def inspect(self) -> Inspection:
        """Of a reader: after `describe`, and in place of `streams`."""
