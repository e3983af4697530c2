"""Checks one table against its rules."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from decimal import localcontext
from functools import partial
from itertools import islice

from headwater.connectors.console import Cell
from headwater.engine.context import StepContext
from headwater.engine.quality import in_sql, on_keys, on_tables, on_values  # noqa: F401 (they register probes)
from headwater.engine.quality.flavours import NeedsCopy
from headwater.engine.quality.literals import EXACT, count_in
from headwater.engine.quality.opening import Wanted, bound_source, copied, filtered, open_rows
from headwater.engine.quality.probes import Probe, Site, probe
from headwater.engine.quality.results import Earlier, RuleResult, TableResult, broken
from headwater.engine.quality.rows import Rows
from headwater.errors import Cancelled, ConnectionFailed, HeadwaterError
from headwater.spec.definitions import bind
from headwater.spec.quality.base import Rule
from headwater.spec.quality.check_rules import Shared
from headwater.spec.quality.checks import CheckedTable
from headwater.spec.quality.column_rules import Formatted, Length, Matches, NotBlank, Range
from headwater.spec.quality.table_rules import CustomSql, Freshness, Measured, Schema
from headwater.spec.values import Values

Results = dict[int, RuleResult]
"""By the rules' positions."""


def check_table(table: CheckedTable, context: StepContext, earlier: Earlier, sample_rows: int) -> TableResult:
    """Raises only on a stop. Whatever else goes wrong is an `ERROR` of the rules that it touches."""
    context = replace(context, parameters=Values(context.parameters))
    results: Results = {}
    rules: dict[int, Rule] = {}
    for position, rule in enumerate(table.rules):
        with _blaming(results, [position]):
            own = rule.applied(context.rules) if isinstance(rule, Shared) else rule
            rules[position] = bind(own, context.parameters).labelled(rule.label)
    dataset = total = None
    with _blaming(results, list(rules)):
        wanted = Wanted(as_text=_only_as_text(list(rules.values()), table.where))
        with open_rows(bound_source(table.source, context), context, wanted) as whole:
            dataset = whole.dataset
            rows = filtered(whole, table.where, context)
            total = evaluate(
                rules, lambda n: Site(rows, context, partial(earlier, n), sample_rows), rows, results
            )
    return TableResult(dataset, total, [results[position] for position in range(len(table.rules))])


def evaluate(rules: Mapping[int, Rule], site_of: Callable[[int], Site], rows: Rows, results: Results) -> int:
    """Adds a result for each rule, and gives the number of rows. Raises if even that cannot be had."""
    probes: dict[int, Probe] = {}
    with localcontext(EXACT):
        for position, rule in rules.items():
            with _blaming(results, [position]), _or_on_a_copy(position, rule, site_of(position), results):
                probes[position] = probe(rule, site_of(position))
        total, found = _scan(rows, probes)
        for position, cells in found.items():
            rule = rules[position]
            with _blaming(results, [position]), _or_on_a_copy(position, rule, site_of(position), results):
                if isinstance(cells, HeadwaterError):
                    # A server gives up on a pattern if the value is long enough.
                    is_pattern = isinstance(rule, Matches | Formatted | NotBlank)
                    raise NeedsCopy(str(cells)) if is_pattern and rows.flavour.backtracks else cells
                results[position] = probes[position].judge(total, cells)
    return total


def _scan(rows: Rows, probes: Mapping[int, Probe]) -> tuple[int, dict[int, list[Cell] | HeadwaterError]]:
    """One for all. If it fails, the rules are halved until those at fault are alone."""
    found: dict[int, list[Cell] | HeadwaterError] = {position: [] for position in probes}

    def scan(positions: Sequence[int]) -> int:
        cells = iter(rows.aggregates(["count(*)", *(a for n in positions for a in probes[n].aggregates)]))
        total = count_in(next(cells))
        found.update({n: list(islice(cells, len(probes[n].aggregates))) for n in positions})
        return total

    def halve(positions: Sequence[int], error: HeadwaterError) -> None:
        if len(positions) == 1:
            found[positions[0]] = error
            return
        for half in (positions[: len(positions) // 2], positions[len(positions) // 2 :]):
            if isinstance(outcome := _tried(partial(scan, half)), HeadwaterError):
                halve(half, outcome)

    scanning = [position for position in probes if probes[position].aggregates]
    first = _tried(partial(scan, scanning))
    if not isinstance(first, HeadwaterError):
        return first, found
    if not scanning:
        raise first
    total = scan([])
    halve(scanning, first)
    return total, found


def _tried(scan: Callable[[], int]) -> int | HeadwaterError:
    try:
        return scan()
    except (Cancelled, ConnectionFailed):
        raise
    except HeadwaterError as error:
        return error


@contextmanager
def _blaming(results: Results, positions: Sequence[int]) -> Iterator[None]:
    try:
        yield
    except Cancelled:
        raise
    except HeadwaterError as error:
        for position in positions:
            results.setdefault(position, broken(error))


@contextmanager
def _or_on_a_copy(position: int, rule: Rule, site: Site, results: Results) -> Iterator[None]:
    """The copy has the rule's columns, and the table's key by which to find the rows of a sample."""
    try:
        yield
    except NeedsCopy:
        rows = site.rows
        if rows.staging:
            raise
        key = [name for name in rows.table.primary_key if name in rows.fields]
        with copied(rows, [*key, *rule.checked_columns], site.context) as copy:
            evaluate({position: rule}, lambda _: replace(site, rows=copy), copy, results)


def _only_as_text(rules: Sequence[Rule], where: str | None) -> set[str]:
    """The columns whose spelling some rule tests, and which nothing needs as numbers or times."""
    typed = [rule for rule in rules if isinstance(rule, Range | Freshness | Measured | Schema | CustomSql)]
    sql = [rule.query or rule.condition or "" for rule in rules if isinstance(rule, CustomSql)]
    texts = " ".join([where or "", *sql]).casefold()
    needed = {name.casefold() for rule in typed for name in rule.checked_columns}
    spelt = {rule.column for rule in rules if isinstance(rule, Length | Matches | Formatted)}
    return {name for name in spelt if name.casefold() not in needed and name.casefold() not in texts}
