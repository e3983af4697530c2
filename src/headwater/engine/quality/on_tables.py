"""The rules that measure one value of a table."""

from collections.abc import Callable, Sequence
from datetime import UTC, datetime
from decimal import Context, Decimal
from typing import NamedTuple

from headwater.connectors.console import Cell
from headwater.engine.endpoints import with_parameters
from headwater.engine.quality.flavours import MOMENTS, NeedsCopy
from headwater.engine.quality.literals import count_in, moment_in, number_in, plain
from headwater.engine.quality.opening import Wanted, copied, filtered, open_rows
from headwater.engine.quality.probes import Probe, Site, bounded, probe, verdict, within_bounds
from headwater.engine.quality.results import RuleResult, broken
from headwater.engine.quality.rows import Rows
from headwater.errors import BuildError, Cancelled, HeadwaterError
from headwater.spec.clock import duration_of, instant_of
from headwater.spec.quality.table_rules import (
    AggregateRule,
    Change,
    Freshness,
    Measured,
    Reconcile,
    RowCount,
    Schema,
)
from headwater.sql.tables import Column, find_name
from headwater.sql.types import NUMBERS, Kind, parse_type

_AVERAGE = Context(prec=28)
# By the bits of a float. The digits past these depend on the order in which a database adds.
_SUMS = {32: Context(prec=7), 64: Context(prec=12)}
_FAMILIES = {**{str(kind): (kind,) for kind in Kind}, "number": NUMBERS, "any": tuple(Kind)}
_FAULTS_NAMED = 10


class _Measure(NamedTuple):
    aggregates: Sequence[str]
    value: Callable[[Sequence[Cell]], Decimal | None]


def _measure(function: str, name: str, rows: Rows) -> _Measure:
    if function in ("count", "distinct"):
        counted = "*" if not name else rows.stored(name).raw
        counted = f"DISTINCT {rows.exact(name).key}" if function == "distinct" else counted
        return _Measure([f"count({counted})"], lambda cells: number_in(cells[0]))
    flavour, field = rows.flavour, rows.typed(name, NUMBERS, "numbers")
    if field is None:
        return _Measure([], lambda _: Decimal(0) if function == "sum" else None)
    logical = field.type
    is_float = logical.kind is Kind.FLOAT
    value = flavour.double.format(field.value) if is_float else field.value
    if function in ("min", "max"):
        own = f"{function}({value})"
    else:
        own = f"sum({value})" if is_float else flavour.exact_sum.format(value)

    def read(cells: Sequence[Cell]) -> Decimal | None:
        count, unfit = count_in(cells[1]), count_in(cells[2])
        if function in ("min", "max") or unfit:
            return Decimal("NaN") if unfit else number_in(cells[0], logical)
        total = number_in(cells[0])
        if not count:
            return Decimal(0) if function == "sum" else None
        if total is None or not total.is_finite():
            return Decimal("NaN")
        total = _AVERAGE.divide(total, count) if function == "avg" else total
        return _SUMS[logical.bits].plus(total) if is_float else total

    return _Measure([own, f"count({field.raw})", flavour.count_if.format(field.unfit or "FALSE")], read)


def _what(rule: Measured) -> str:
    names = {"distinct": "distinct count", "avg": "average", "min": "least", "max": "greatest"}
    return f"the {names.get(rule.function, rule.function)} of {rule.column or 'rows'}"


def _measuring(rule: Measured, site: Site, judge: Callable[[Decimal | None], RuleResult]) -> Probe:
    measure = _measure(rule.function, rule.column, site.rows)
    return Probe(measure.aggregates, lambda _, cells: judge(measure.value(cells)))


@probe.register
def _row_count(rule: RowCount, site: Site) -> Probe:
    return Probe(
        [], lambda total, _: within_bounds(rule, Decimal(total), rule.min, rule.max, "the count of rows")
    )


@probe.register
def _aggregate(rule: AggregateRule, site: Site) -> Probe:
    return _measuring(rule, site, lambda value: within_bounds(rule, value, rule.min, rule.max, _what(rule)))


@probe.register
def _change(rule: Change, site: Site) -> Probe:
    def judge(value: Decimal | None) -> RuleResult:
        if not (earlier := site.earlier(rule.runs)):
            return bounded(rule, value, None, None, f"any value as {_what(rule)}, since no run came before")
        usual = plain(_AVERAGE.divide(sum(earlier), len(earlier)) if len(earlier) > 1 else earlier[0])
        least, most = (None if rule.direction == free else usual for free in ("up", "down"))
        side = {"both": "", "up": "at most ", "down": "at least "}[rule.direction]
        runs = "as in the last run" if len(earlier) == 1 else f"the average of the last {len(earlier)} runs"
        return bounded(rule, value, least, most, f"{_what(rule)} to be {side}{usual:f}, {runs}")

    return _measuring(rule, site, judge)


@probe.register
def _reconcile(rule: Reconcile, site: Site) -> Probe:
    def judge(value: Decimal | None) -> RuleResult:
        try:
            theirs = _of_other(rule, site)
        except Cancelled:
            raise
        except HeadwaterError as error:
            return broken(error, "the other table: ")
        other = rule.other.table or rule.other.path or "the other query"
        expected = f"expected {_what(rule)} to be that in {other}"
        expected += f", give or take {rule.tolerance.strip()}" if rule.tolerated.amount else ""
        message = f"{expected}; found {_spelt(value)} here and {_spelt(theirs)} there"
        if value is None or theirs is None or not (value.is_finite() and theirs.is_finite()):
            is_met = value is None and theirs is None
            return RuleResult(verdict(rule, is_met), Decimal(0) if is_met else None, message)
        is_met = abs(value - theirs) <= rule.tolerated.of(theirs)
        return RuleResult(verdict(rule, is_met), plain(value - theirs), message)

    return _measuring(rule, site, judge)


def _spelt(value: Decimal | None) -> str:
    return "no value" if value is None else f"{plain(value):f}"


def _of_other(rule: Reconcile, site: Site) -> Decimal | None:
    context, name = site.context, rule.other_column or rule.column

    def measured(rows: Rows) -> Decimal | None:
        measure = _measure(rule.function, name, rows)
        return measure.value(rows.aggregates(measure.aggregates) if measure.aggregates else [])

    wanted = Wanted(None if rule.other_where else [name] * bool(name))
    with open_rows(with_parameters(rule.other, context), context, wanted) as whole:
        rows = filtered(whole, rule.other_where, context)
        try:
            return measured(rows)
        except NeedsCopy:
            if rows.staging:
                raise
        with copied(rows, [name], context) as copy:
            return measured(copy)


@probe.register
def _freshness(rule: Freshness, site: Site) -> Probe:
    field = site.rows.typed(rule.column, MOMENTS, "dates or timestamps")
    most = Decimal(int(duration_of(rule.max_age).total_seconds()))

    def judge(_: int, cells: Sequence[Cell]) -> RuleResult:
        expected = f"expected a value that is at most {rule.max_age} old"
        latest = moment_in(cells[0], field.type.kind) if field else None
        if latest is None:
            found = "the latest is no day of the calendar" if any(cells) else "there is none"
            return RuleResult(verdict(rule, False), None, f"{expected}; {found}")
        # The ends of the calendar, which stand for "never", cannot be moved into another zone.
        zone = site.zone if 1 < latest.year < 9999 else UTC
        age = int(
            (datetime.now(UTC) - (latest if latest.tzinfo else instant_of(latest, zone))).total_seconds()
        )
        found = f"{_span(age)} old" if age >= 0 else f"{_span(-age)} ahead"
        is_met = age <= most + rule.tolerated.of(most)
        return RuleResult(verdict(rule, is_met), Decimal(age), f"{expected}; the latest is {found}")

    return Probe([f"max({field.value})"] if field else [], judge)


def _span(seconds: int) -> str:
    parts = zip(
        (seconds // 86400, seconds // 3600 % 24, seconds // 60 % 60, seconds % 60), "dhms", strict=True
    )
    return " ".join([f"{count}{unit}" for count, unit in parts if count][:2]) or "0s"


@probe.register
def _schema(rule: Schema, site: Site) -> Probe:
    rows = site.rows
    columns, faults = {column.name: column for column in rows.table.columns}, []
    left = dict(columns)
    for name, wanted in rule.types.items():
        found = find_name(name, columns)
        fits = _test_of_type(wanted)
        if found is None:
            faults.append(f'"{name}" is missing')
        elif not fits(left.pop(found, columns[found])) and not rows.is_void(rows.stored(found)):
            faults.append(f'"{found}" is {columns[found].type}, not {wanted}')
    faults += [] if rule.other_columns else [f'"{name}" is not expected' for name in left]
    is_met = len(faults) <= rule.tolerated.of(len(rule.types))
    named = ", ".join(faults[:_FAULTS_NAMED]) + ", …" * (len(faults) > _FAULTS_NAMED)
    message = f"expected certain columns and types; {named or 'all are there'}"
    return Probe([], lambda *_: RuleResult(verdict(rule, is_met), Decimal(len(faults)), message))


def _test_of_type(wanted: str) -> Callable[[Column], bool]:
    if kinds := _FAMILIES.get(wanted.strip().lower()):
        return lambda column: column.type.kind in kinds or (Kind.BOOLEAN in kinds and column.type.truthy)
    try:
        exact = str(parse_type(wanted))
    except BuildError as error:
        raise BuildError(f"types: {error}") from None
    return lambda column: str(column.type) == exact
