"""What checking a table gives. The server imports this, so it loads no Arrow."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from decimal import Decimal
from typing import Literal, TypeAlias

from headwater.connectors.protocols import DatasetName
from headwater.errors import BuildError, ConnectionFailed, DefinitionError, HeadwaterError

Verdict = Literal["PASS", "WARN", "NOT_PASS", "ERROR"]
Earlier: TypeAlias = Callable[[int, int], Sequence[Decimal]]
"""Given a rule's position and a count, gives up to so many of its earlier values, the newest first."""


@dataclass(frozen=True)
class Sample:
    columns: list[str]
    rows: list[list[str | None]]


@dataclass(frozen=True)
class RuleResult:
    verdict: Verdict
    value: Decimal | None
    """What was measured: of a rule on rows, how many fail it; of freshness, the age in seconds."""
    message: str
    """What was expected and what was found, or why it could not be evaluated. It quotes no row."""
    failing_rows: int | None = None
    """None for a rule that is not on rows."""
    sample: Sample | None = None
    cause: str | None = None
    """An error that may quote a row. Like a sample, it is not for all who see the message."""


def is_public(error: HeadwaterError) -> bool:
    """Whether it is known to quote no row."""
    return isinstance(error, BuildError | DefinitionError | ConnectionFailed)


def broken(error: HeadwaterError, prefix: str = "") -> RuleResult:
    if is_public(error):
        return RuleResult("ERROR", None, prefix + error.message)
    message = "reading the rows failed; the run's results tell why to those who may see its samples"
    return RuleResult("ERROR", None, prefix + message, cause=prefix + error.message)


@dataclass(frozen=True)
class TableResult:
    dataset: DatasetName | None
    """None for a query, and for a table that could not be reached."""
    rows: int | None
    """Within its filter."""
    rules: Sequence[RuleResult]
    """One for each, in order."""


@dataclass(frozen=True)
class Frequency:
    value: str
    rows: int


@dataclass(frozen=True)
class Bin:
    low: str
    high: str
    rows: int


@dataclass(frozen=True)
class ColumnProfile:
    name: str
    type: str
    nulls: int
    distinct: int | None
    least: str | None
    greatest: str | None
    commonest: list[Frequency]
    histogram: list[Bin]
    histogram_of: Literal["values", "lengths"] | None


@dataclass(frozen=True)
class Suggestion:
    rule: dict[str, object]
    """As it is written in a check. The table meets it now."""
    column: str | None


@dataclass(frozen=True)
class Profile:
    rows: int
    is_whole: bool
    """If not, it is of the table's first so many rows."""
    columns: list[ColumnProfile]
    suggestions: list[Suggestion]
