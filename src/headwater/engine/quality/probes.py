"""What a rule becomes on a table: its part of the shared scan, and how to come to its verdict."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import tzinfo
from decimal import Decimal
from functools import singledispatch
from typing import NamedTuple

from headwater.connectors.console import Cell
from headwater.engine.context import StepContext
from headwater.engine.quality.literals import count_in, plain
from headwater.engine.quality.results import RuleResult, Sample, Verdict, is_public
from headwater.engine.quality.rows import Rows
from headwater.engine.quality.samples import sample
from headwater.errors import BuildError, Cancelled, HeadwaterError
from headwater.spec.clock import zone_of
from headwater.spec.quality.base import Rule


@dataclass(frozen=True)
class Site:
    rows: Rows
    context: StepContext
    earlier: Callable[[int], Sequence[Decimal]]
    sample_rows: int

    @property
    def zone(self) -> tzinfo:
        return zone_of(self.context.timezone)


class Probe(NamedTuple):
    aggregates: Sequence[str]
    judge: Callable[[int, Sequence[Cell]], RuleResult]
    """Given the number of rows and the values of the aggregates. It may run queries of its own."""


@singledispatch
def probe(rule: Rule, site: Site) -> Probe:
    """The rule has its parameters in place, but for those in SQL."""
    raise BuildError(f"nothing evaluates a rule of type {rule.type}")


def verdict(rule: Rule, is_met: bool) -> Verdict:
    return "PASS" if is_met else "WARN" if rule.severity == "warn" else "NOT_PASS"


def counted(
    rule: Rule, site: Site, failing: int, total: int, expected: str, examples: Callable[[int], Sample]
) -> RuleResult:
    allowed = int(rule.tolerated.of(total))
    message = f"expected {expected}; {failing:,} of {total:,} rows fail"
    message += f", and {allowed:,} may" if allowed else ""
    found = None
    if failing > allowed and site.sample_rows:
        try:
            found = examples(site.sample_rows)
        except Cancelled:
            raise
        except HeadwaterError as error:
            site.context.observer.log(
                "WARNING",
                f"no sample for {rule.label}: {error}" if is_public(error) else f"no sample for {rule.label}",
            )
    return RuleResult(verdict(rule, failing <= allowed), Decimal(failing), message, failing, found)


def row_wise(rule: Rule, site: Site, fails: str, expected: str) -> Probe:
    def examples(count: int) -> Sample:
        return sample(site.rows, rule.checked_columns, f"WHERE {fails}", count)

    return Probe(
        [site.rows.flavour.count_if.format(fails)],
        lambda total, cells: counted(rule, site, count_in(cells[0]), total, expected, examples),
    )


def between(least: object, most: object) -> str:
    if least is None or most is None:
        return f"at most {most}" if least is None else f"at least {least}"
    return f"exactly {least}" if least == most else f"from {least} to {most}"


def bounded(
    rule: Rule, value: Decimal | None, least: Decimal | None, most: Decimal | None, expected: str
) -> RuleResult:
    """The tolerance moves each bound outwards. A value that is missing, or no number, fails."""
    slack = rule.tolerated
    expected += f", give or take {rule.tolerance.strip()}" if slack.amount else ""
    if value is None or not value.is_finite():
        found = "there is no value" if value is None else "a value is not a finite number"
        return RuleResult(verdict(rule, False), None, f"expected {expected}; {found}")
    is_met = (least is None or value >= least - slack.of(least)) and (
        most is None or value <= most + slack.of(most)
    )
    return RuleResult(verdict(rule, is_met), plain(value), f"expected {expected}; found {plain(value):f}")


def within_bounds(
    rule: Rule, value: Decimal | None, least: str | int | None, most: str | int | None, what: str
) -> RuleResult:
    low, high = (None if bound is None else Decimal(bound) for bound in (least, most))
    return bounded(rule, value, low, high, f"{what} to be {between(least, most)}")
