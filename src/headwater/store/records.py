"""What a run leaves behind."""

from collections.abc import Mapping
from dataclasses import dataclass, fields
from datetime import datetime
from enum import StrEnum
from typing import Any, Literal

from headwater.lineage.model import Lineage

COUNTS = ("rows_read", "rows_written", "bytes_read", "dirty_rows")
Trigger = Literal["manual", "schedule", "event", "backfill", "call", "retry", "replay"]


class Status(StrEnum):
    INITIAL = "INITIAL"
    QUEUING = "QUEUING"
    RUNNING = "RUNNING"
    SUCCESS = "SUCCESS"
    PASS = "PASS"
    """The success of a check."""
    NOT_PASS = "NOT_PASS"
    """A check did its work, and found that some rule is not met."""
    ERROR = "ERROR"
    BUILD_FAIL = "BUILD_FAIL"
    """It did not fit the tables that it names."""
    INTERRUPT = "INTERRUPT"
    """It was stopped, or its process was lost."""
    INVALID = "INVALID"
    """It was dropped before it started."""
    SKIPPED = "SKIPPED"
    """A step that did not start: it is disabled, or its edges were not met."""

    @property
    def has_ended(self) -> bool:
        return self not in (Status.INITIAL, Status.QUEUING, Status.RUNNING)

    @property
    def has_succeeded(self) -> bool:
        return self in SUCCESSES


SUCCESSES = (Status.SUCCESS, Status.PASS)
MISHAPS = (Status.ERROR, Status.BUILD_FAIL, Status.INTERRUPT)
"""The failures that another attempt may put right."""
FAILURES = (*MISHAPS, Status.NOT_PASS)
"""The gravest first."""


@dataclass(frozen=True)
class StepRecord:
    """How one step of a run went."""

    name: str
    """The step's; in a sync or a check, its table's."""
    type: str
    """Such as `copy`."""
    status: Status = Status.INITIAL
    """How it stands, or ended."""
    started_at: datetime | None = None
    """When it started."""
    finished_at: datetime | None = None
    """When it ended."""
    rows_read: int = 0
    """From all its sources."""
    rows_written: int = 0
    """Only rows that were committed."""
    bytes_read: int = 0
    """The size of those rows, as they travel."""
    dirty_rows: int = 0
    """How many it set aside."""
    error: str | None = None
    """Why it failed."""
    lineage: Lineage | None = None
    """That of the plan that it executed."""
    rows_expected: int | None = None
    """The sources' estimate of `rows_read`, if they have one."""
    loop: str | None = None
    """The one that it is in."""
    turns: int | None = None
    """How many a loop has finished; for a step in one, how often it ran."""
    turns_expected: int | None = None
    """How many a loop will take, if that is known."""
    table_changes: str | None = None
    """Of a table of a sync: a line for each column in which its source and its target differed."""

    def to_json(self) -> dict[str, Any]:
        return {field.name: _json(getattr(self, field.name)) for field in fields(self)}


@dataclass(frozen=True)
class RunRecord:
    """How a run went. Its counts are the totals of its steps'."""

    run_id: str
    """Its id."""
    name: str
    """Of its task."""
    version: int | None
    """None for a draft, a file or a single copy."""
    parameters: Mapping[str, str]
    """Their values, as text."""
    status: Status
    """How it stands, or ended."""
    started_at: datetime
    """When it started."""
    finished_at: datetime | None = None
    """When it ended."""
    error: str | None = None
    """Why it failed."""
    started_by: str | None = None
    """The user whose grants it has."""
    business_time: datetime | None = None
    """Its `cyctime`."""
    parent_run_id: str | None = None
    """The run that called it."""
    trigger: Trigger = "manual"
    """`retry` is one by hand. One by itself keeps the trigger of the first attempt."""
    trigger_id: str | None = None
    """Of the schedule, event schedule or backfill; or of the run whose dirty rows it replays."""
    retry_of: str | None = None
    """The attempt before it."""
    attempt: int = 1
    """Which attempt it is, from 1."""
    queued_at: datetime | None = None
    """When it began to wait for a worker."""
    steps: tuple[StepRecord, ...] = ()
    """A record for each."""

    @property
    def rows_read(self) -> int:
        return sum(step.rows_read for step in self.steps)

    @property
    def rows_written(self) -> int:
        return sum(step.rows_written for step in self.steps)

    @property
    def bytes_read(self) -> int:
        return sum(step.bytes_read for step in self.steps)

    @property
    def dirty_rows(self) -> int:
        return sum(step.dirty_rows for step in self.steps)

    def to_json(self) -> dict[str, Any]:
        names = [field.name for field in fields(self) if field.name != "steps"]
        own = {name: _json(getattr(self, name)) for name in (*names, *COUNTS)}
        return own | {"steps": [step.to_json() for step in self.steps]}


@dataclass(frozen=True)
class LogLine:
    time: datetime
    level: Literal["INFO", "OUTPUT", "WARNING", "ERROR"]
    """OUTPUT is what a program printed."""
    step: str
    message: str


def _json(value: object) -> object:
    if isinstance(value, datetime):
        return value.isoformat()
    return value.to_json() if isinstance(value, Lineage) else value
