"""What a preview of a rule is asked and what it answers. The server imports this, so it loads no Arrow."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from headwater.connectors.cancellation import Cancellation
from headwater.spec.connections import Connection
from headwater.spec.endpoints import Source
from headwater.spec.quality.cleaning import CleaningRule


@dataclass(frozen=True)
class CleanedValue:
    before: str | None
    steps: list[str | None]
    """What it is after each step, up to one that refuses it."""
    after: str | None
    changed: bool
    problem: str | None
    """Why it would fail a run. `after` is then None."""


@dataclass(frozen=True)
class CleaningPreview:
    signature: str
    steps: list[str]
    """Their types."""
    values: list[CleanedValue]
    more: bool
    """The column has rows after these."""


@dataclass(frozen=True)
class Sampling:
    source: Source
    column: str
    rows: int


@dataclass(frozen=True)
class CleaningJob:
    rule: CleaningRule
    values: Sequence[str | None] | Sampling
    connections: Mapping[str, Connection]
    scratch: Path
    memory_limit: str


def carry_out(job: CleaningJob, cancellation: Cancellation) -> CleaningPreview:
    from headwater.engine.cleaning.preview import preview_cleaning

    return preview_cleaning(job, cancellation)
