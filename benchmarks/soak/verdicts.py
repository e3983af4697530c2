"""The judgements, on plain data. Each gives what is wrong, and nothing if all is well."""

import json
import re
import statistics
import time
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from itertools import combinations, pairwise
from typing import NamedTuple

LONGEST_RUN = 120
LONGEST_STRAY = 45
"""A runner has 30 seconds to undo its writes."""
FEWEST_READINGS = 3
_FAILURES = {"GET": (None, 503, 504), "POST": (None, 500, 503, 504)}
_ALARMS = re.compile(
    r"Traceback \(most recent call last\)|Exception ignored|Fatal Python error|unexpected [A-Z]\w+:"
)

Span = tuple[float, float]


class Incident(NamedTuple):
    time: float
    what: str


class SeenRun(NamedTuple):
    name: str
    due: float | None
    """The time of its schedule, if one started it."""
    attempt: int
    status: str
    since: float
    until: float
    """Its end, or when it was last seen."""
    error: str | None

    @property
    def is_open(self) -> bool:
        return self.status in ("INITIAL", "QUEUING", "RUNNING")

    def __str__(self) -> str:
        return f"{self.name} of {clock(self.due or self.since)}, attempt {self.attempt}"


class Gauge(NamedTuple):
    quantity: str
    of: str
    allowance: float
    """By how much its level may rise."""


Rest = Mapping[Gauge, Sequence[float]]
"""The readings of one stretch of calm."""


def clock(moment: float) -> str:
    return time.strftime("%X", time.localtime(moment))


def differences(name: str, expected: Iterable[object], found: Iterable[object]) -> Iterator[str]:
    """In any order, and counting repeats."""
    wanted, there = Counter(expected), Counter(found)
    for word, rows in (("missing", wanted - there), ("too many", there - wanted)):
        if rows:
            yield f"{name}: {rows.total():,} {word}, such as {next(iter(rows))}"


def is_wrong_answer(method: str, status: int | None, text: str, expected: Mapping[str, object]) -> bool:
    """A failure that the manual promises for an outage is not wrong."""
    if status != 200:
        return status not in _FAILURES[method]
    with suppress(ValueError, KeyError, TypeError):
        return any(json.loads(text)[name] != value for name, value in expected.items())
    return True


def misfirings(runs: Iterable[SeenRun], periods: Mapping[str, int], span: Span) -> Iterator[str]:
    """Within the span, each time must have its run."""
    fired = Counter((run.name, run.due, run.attempt) for run in runs if run.due)
    for (name, due, attempt), count in fired.items():
        if count > 1:
            yield f"{name} of {clock(due)} has {count} runs as its attempt {attempt}"
    for name, period in periods.items():
        times = {due for own, due, _ in fired if own == name and span[0] <= due <= span[1]}
        for before, after in pairwise([span[0], *sorted(times), span[1]]):
            if after - before > period:
                yield f"{name} did not fire between {clock(before)} and {clock(after)}"


def stuck_runs(runs: Iterable[SeenRun]) -> Iterator[str]:
    """Once the schedules are off, and the queue has had time to empty."""
    for run in runs:
        if run.is_open:
            yield f"{run} is still {run.status}"
        elif run.status != "INVALID" and run.until - run.since > LONGEST_RUN:
            yield f"{run} took {run.until - run.since:.0f} s"


def failed_runs(runs: Iterable[SeenRun]) -> list[Incident]:
    failed = [run for run in runs if run.status in ("ERROR", "BUILD_FAIL", "INTERRUPT")]
    return [Incident(run.until, f"{run}: {run.status}: {run.error}") for run in failed]


def failed_checks(runs: Iterable[SeenRun]) -> list[str]:
    return [f"{run}: {run.error}" for run in runs if run.status == "NOT_PASS"]


def unprovoked(incidents: Iterable[Incident], excuses: Sequence[Span]) -> Iterator[str]:
    for moment, what in sorted(incidents):
        if not any(start <= moment <= end for start, end in excuses):
            yield f"{clock(moment)} {what}"


def orphans(strays: Mapping[str, float], left: Iterable[object]) -> list[str]:
    """`left` are those that outlived the stop of the whole installation."""
    long = [
        f"{name} strayed for {seconds:.0f} s" for name, seconds in strays.items() if seconds > LONGEST_STRAY
    ]
    return long + [f"{name} is left" for name in left]


def tracebacks(logs: Mapping[str, str]) -> Iterator[str]:
    for name, text in logs.items():
        for number, line in enumerate(text.splitlines(), 1):
            if _ALARMS.search(line):
                yield f"{name}:{number}: {line[:200]}"


def levels(rests: Sequence[Rest]) -> dict[Gauge, list[float | None]]:
    """The median of each gauge in each rest."""
    found: dict[Gauge, list[float | None]] = defaultdict(lambda: [None] * len(rests))
    for number, rest in enumerate(rests):
        for gauge, readings in rest.items():
            if len(readings) >= FEWEST_READINGS:
                found[gauge][number] = statistics.median(readings)
    return found


def rise(own: Sequence[float | None]) -> float | None:
    """The most by which a level is above an earlier one. None if there are no two."""
    known = [level for level in own if level is not None]
    return max((later - earlier for earlier, later in combinations(known, 2)), default=None)


def rising(rests: Sequence[Rest]) -> Iterator[str]:
    rises = {gauge: by for gauge, own in levels(rests).items() if (by := rise(own)) is not None}
    if not rises:
        yield "there are too few readings to compare"
    for gauge, by in rises.items():
        if by > gauge.allowance:
            yield f"{gauge.of}: {gauge.quantity} rose by {by:,.1f}, where {gauge.allowance:,} is allowed"
