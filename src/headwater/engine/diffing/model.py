"""What a diff is asked and what it answers. The server imports this, so it loads no Arrow."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Literal

from pydantic import Field

from headwater.connectors.cancellation import Cancellation
from headwater.connectors.reuse import reusing
from headwater.engine.context import StepContext
from headwater.spec.base import Model
from headwater.spec.connections import Connection
from headwater.spec.syncs import Filled

Role = Literal["source", "target"]
ROLES: tuple[Role, Role] = ("source", "target")


class Shard(Model):
    """The rows of the target's table that came from this source, where several go into one."""

    column: Filled
    value: str


class Comparison(Model):
    """Which tables to compare, and how their columns and rows correspond."""

    table: Filled
    to: Filled | None = None
    """The target's table. By default named as the source's."""
    key: list[str] = Field(default_factory=list)
    """The source's columns that identify a row. By default a primary key, or else the whole row."""
    columns: list[str] = Field(default_factory=list)
    """The source's columns to compare; by default all."""
    rename: dict[str, str] = Field(default_factory=dict)
    """Source column to target column, where the names differ."""
    match: Literal["name", "position"] = "name"
    deleted_column: Filled | None = None
    """Rows of the target that are true here count as absent, and a repair marks in place of deleting."""
    update_time_column: Filled | None = None
    """It is not compared, and a repair sets it."""
    shard: Shard | None = None
    limit: Annotated[int, Field(ge=0, le=1000)] = 20
    """How many rows to list."""
    wait: Annotated[float, Field(ge=0, le=600)] = 2
    """The seconds before rows that differ are read again."""


@dataclass(frozen=True)
class CellDifference:
    column: str
    source: str | None
    target: str | None
    cause: str | None
    """Why the source's value does not fit the target."""


@dataclass(frozen=True)
class RowDifference:
    kind: Literal["missing", "extra", "different"]
    key: dict[str, str | None]
    """With no key, the whole row."""
    count: int
    """More than 1 only with no key."""
    cells: Sequence[CellDifference]
    """Those that differ; of a missing row, those that do not fit."""


@dataclass(frozen=True)
class RefusedRow:
    key: dict[str, str | None]
    column: str | None
    cause: str


@dataclass(frozen=True)
class Repair:
    written: int
    deleted: int
    """Or marked as deleted."""
    refused: int
    refusals: Sequence[RefusedRow]
    """The first of them."""


@dataclass(frozen=True)
class TableDiff:
    """After a repair, it tells of what is left. Columns go by the source's names."""

    equal: bool
    """No row differs, and the target lacks no column."""
    key: Sequence[str]
    """The columns that rows were compared by."""
    source_rows: int
    """How many the source has."""
    target_rows: int
    """How many the target has."""
    missing: int
    """Rows that only the source has."""
    extra: int
    """Rows that only the target has."""
    different: int
    """Rows that both have, with other values."""
    changing: int
    """Of all these, the rows that were still being written, so that they may only lag."""
    columns: dict[str, int]
    """In how many of the different rows each column differs."""
    source_only: Sequence[str]
    """Columns that the target lacks."""
    target_only: Sequence[str]
    """Columns that the source lacks."""
    rows: Sequence[RowDifference]
    """The first, by key."""
    repair: Repair | None = None
    """What a repair wrote, deleted and was refused."""


@dataclass(frozen=True)
class DiffJob:
    source: Connection
    target: Connection
    comparison: Comparison
    """With its `to`."""
    repairs: bool
    scratch: Path
    memory_limit: str


def carry_out(job: DiffJob, cancellation: Cancellation) -> TableDiff:
    from headwater.engine.diffing.comparing import diff

    given: Mapping[str, Connection] = {"source": job.source, "target": job.target}
    with reusing(given) as connections:
        context = StepContext.unobserved(connections, cancellation, job.scratch, job.memory_limit)
        return diff(job.comparison, context, repairs=job.repairs)
