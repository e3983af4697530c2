"""Queues, in which Headwater's own store keeps the rows that APIs receive."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Annotated, Literal, Protocol, Self

from pydantic import Field, model_validator

from headwater.spec.apis.values import ValueType
from headwater.spec.base import For, Late, Model, invalid
from headwater.spec.connections import CONNECTIONS, Connection

QUEUE_NAME = re.compile(r"\w[\w-]{0,127}")
Fields = Mapping[str, ValueType]


@dataclass(frozen=True)
class Entry:
    """The rows of one call."""

    offset: int
    """Of the first."""
    count: int
    received_at: datetime
    columns: Mapping[str, Sequence[str | None]]


@dataclass(frozen=True)
class Extent:
    """A queue from some offset to its end, at one moment."""

    first: int
    """The oldest offset that is kept."""
    next: int
    mark: str
    """Each entry gets a new one, so it tells this queue from one that was restored and filled again."""
    mark_before: str | None
    """What `mark` was when the queue ended at the offset that was asked for; None if that is unknown."""
    fields: Sequence[Fields]
    """Each set that the entries from that offset on have, the oldest first."""
    declared: Sequence[Fields]
    """By the APIs that fill it now."""


class Queues(Protocol):
    """Those of one connection. It can be pickled."""

    @property
    def id(self) -> str:
        """It outlasts a rename."""

    def names(self) -> Sequence[str]: ...

    def extent(self, name: str, offset: int) -> Extent | None:
        """None if it has never had a row, and no API fills it."""

    def entries(self, name: str, start: int, end: int) -> Sequence[Entry]:
        """The first few that are kept between these offsets."""


class QueueConnection(Connection):
    """Queues in Headwater's own store. APIs fill them, and tasks read them."""

    holds = "queues"

    type: Literal["queue"] = "queue"
    keep_days: Annotated[int, Field(ge=1, le=3650)] = 7
    """Rows are deleted after so many days, read or not. They also go when the connection is purged."""
    _queues: Queues | None = None

    def holding(self, queues: Queues) -> Self:
        """A copy that can reach its queues."""
        found = self.model_copy()
        found._queues = queues
        return found

    @property
    def queues(self) -> Queues | None:
        """None for a connection that is not stored."""
        return self._queues

    @property
    def addresses_in_lineage(self) -> list[str]:
        return [f"queue://{self.name}"]

    def instance(self) -> str:
        return f"queue {self._queues.id if self._queues else self.name}"


CONNECTIONS.add(QueueConnection)


class QueueSource(Model):
    only_new: Late[bool] = True
    """Go on from the offset that the target keeps. Otherwise read all rows that are kept, and keep no
    offset.
    """
    skip_lost: Late[bool] = False
    """Go on with what there is, if rows were deleted before they were read."""
    offset_column: str | None = None
    """Adds a column of this name, with each row's offset. Offsets count from 0 in the order of commits, with
    no gap.
    """
    timestamp_column: str | None = None
    """Adds a column of this name, with the time at which each row was received."""

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.offset_column and self.offset_column == self.timestamp_column:
            raise invalid("offset_column and timestamp_column must differ", "timestamp_column")
        return self


class QueueReading(Model):
    queue: Annotated[QueueSource | None, For("queues")] = None
    """Which rows of a queue to read."""
