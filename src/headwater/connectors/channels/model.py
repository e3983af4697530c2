"""What a sender is given, and what it answers."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any, NamedTuple, TypeAlias

Cell: TypeAlias = str | int | bool | None


@dataclass(frozen=True)
class Rows:
    columns: Sequence[str]
    rows: Sequence[Sequence[Cell]]
    has_more: bool
    """The source had more than these."""


@dataclass(frozen=True)
class Message:
    id: str
    """The same in every attempt, so that a receiver can tell a repeat."""
    time: datetime
    occasion: str
    title: str
    text: str = ""
    run_id: str | None = None
    link: str | None = None
    facts: Mapping[str, Any] = field(default_factory=dict)
    result: Rows | None = None
    to: Sequence[str] = ()
    """For mail, as is `csv`."""
    csv: bytes | None = None


@dataclass(frozen=True)
class Receipt:
    """The message was taken, for some of its addresses at least."""

    refused: Mapping[str, str] = field(default_factory=dict)
    """The cause for each address that the server will never take."""
    deferred: Mapping[str, str] = field(default_factory=dict)
    """The same for those that it may take later."""


class Rate(NamedTuple):
    messages: int
    seconds: float
