"""Checks and their results as callers see them."""

from dataclasses import dataclass
from datetime import datetime
from typing import Annotated

from pydantic import Field

from headwater.control.lifecycle.reading import ResourceInfo
from headwater.control.paging import Word
from headwater.control.runs.views import RunSummary
from headwater.engine.quality.results import Verdict
from headwater.store.check_results import Tally

TableLabel = Annotated[Word, Field(max_length=200, description="As the results call it.")]
RuleLabel = TableLabel


@dataclass(frozen=True)
class RuleOutcome:
    name: str
    type: str
    columns: list[str]
    description: str
    verdict: Verdict
    value: str | None
    """A number, as exact text."""
    message: str
    failing_rows: int | None
    """None for a rule that is not on rows."""
    sampled_rows: int
    shared_rule: str | None
    shared_version: int | None
    """None for a draft or a file."""
    expected: dict[str, str | list[str]] | None
    """The fields of the rule that say what it asks, with parameters in place; of `values`, the first few."""


@dataclass(frozen=True)
class TableOutcome:
    name: str
    """That of its step."""
    connection: str
    verdict: Verdict
    """The worst of its rules."""
    rows: int | None
    """Within its filter."""
    checked_at: datetime
    may_see_samples: bool
    rules: list[RuleOutcome]


@dataclass(frozen=True)
class CheckResults:
    run: RunSummary
    tally: Tally
    tables: list[TableOutcome]
    """Those that are done."""


@dataclass(frozen=True)
class FailingRows:
    columns: list[str]
    rows: list[list[str | None]]


@dataclass(frozen=True)
class CheckRun:
    run: RunSummary
    tally: Tally | None
    """None if it has checked no table."""


@dataclass(frozen=True)
class CheckInfo:
    resource: ResourceInfo
    last: CheckRun | None
    """The last run of all its tables that has ended by itself; of a draft only if it was never deployed."""


@dataclass(frozen=True)
class RulePoint:
    run_id: str
    business_time: datetime
    checked_at: datetime
    rows: int | None
    """Of its table."""
    verdict: Verdict
    value: str | None
    message: str
    failing_rows: int | None
    shared_version: int | None
