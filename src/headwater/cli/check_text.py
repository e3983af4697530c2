"""The results of checks, and profiles, as text for a terminal."""

import json
from collections.abc import Sequence

from headwater.cli.layout import text_table
from headwater.control.graph.views import Impact
from headwater.control.quality.tracing import RuleTrace
from headwater.control.quality.views import CheckInfo, CheckResults, CheckRun, FailingRows, RulePoint
from headwater.engine.quality.results import Profile
from headwater.errors import printable

_COMMONEST = 3
_CELL_CHARACTERS = 24


def checks_text(checks: Sequence[CheckInfo]) -> str:
    rows = [(own.resource.name, *(_run_cells(own.last) if own.last else [None] * 5)) for own in checks]
    return text_table(("check", "run", "status", "started", "failed tables", "warnings"), rows, "No checks.")


def runs_text(runs: Sequence[CheckRun]) -> str:
    header = "run", "status", "started", "failed tables", "warnings"
    return text_table(header, [_run_cells(own) for own in runs], "It has not run yet.")


def _run_cells(own: CheckRun) -> list[object]:
    run, tally = own.run, own.tally
    counts = (
        [f"{tally.failed_tables:,} of {tally.tables:,}", f"{tally.warned_rules:,}"] if tally else [None] * 2
    )
    return [run.run_id[:8], run.status, run.started_at, *counts]


def rules_text(results: CheckResults) -> str:
    rows = [
        (table.name, rule.name, rule.verdict, rule.value, rule.message)
        for table in results.tables
        for rule in table.rules
    ]
    return text_table(("table", "rule", "verdict", "value", "message"), rows, "No table was checked.")


def failed_tables(results: CheckResults) -> str:
    """The end of a sentence on its run."""
    tally = results.tally
    if not tally.failed_tables:
        return ""
    return f"; {tally.failed_tables:,} of {tally.tables:,} table{'s' * (tally.tables != 1)} failed"


def results_text(results: CheckResults) -> str:
    run = results.run
    return f"{rules_text(results)}\n{run.name}: {run.status} (run {run.run_id[:8]}){failed_tables(results)}"


def sample_text(sample: FailingRows) -> str:
    rows = [["NULL" if cell is None else cell for cell in row] for row in sample.rows]
    return text_table(sample.columns, rows, "No rows were kept.")


def points_text(points: Sequence[RulePoint]) -> str:
    rows = [(own.business_time, own.run_id[:8], own.verdict, own.value, own.message) for own in points]
    return text_table(("business time", "run", "verdict", "value", "message"), rows, "It has no results.")


def trace_text(trace: RuleTrace) -> str:
    if not trace.checked:
        return "Its table is not in the lineage graph."
    checked = [f"{own.table.name}.{column}" for own in trace.checked for column in own.columns or ["*"]]
    writers = [(f"{own.kind}/{own.name}", own.status, own.last_run_at) for own in trace.writers]
    readers = [(f"{own.kind}/{own.name}",) for own in trace.downstream.resources]
    sections = [
        printable(", ".join(checked)),
        _reached("comes from", trace.upstream, "No column is upstream."),
        text_table(("written by", "last run", "started"), writers) if writers else "",
        _reached("reaches", trace.downstream, "No column is downstream."),
        text_table(("read by",), readers) if readers else "",
    ]
    return "\n\n".join(filter(None, sections))


def _reached(heading: str, impact: Impact, empty: str) -> str:
    rows = [(f"{own.table}.{own.column}", own.role) for own in impact.columns]
    text = text_table((heading, "role"), rows, "" if impact.hidden_tables else empty)
    more = sum(table.column_count for table in impact.tables) - len(rows)
    text += f"\nand {more:,} more" * bool(more)
    return text + f"\nTables that you may not view: {impact.hidden_tables:,}" * bool(impact.hidden_tables)


def profile_text(profile: Profile) -> str:
    columns = [
        (
            *(own.name, own.type, own.nulls, own.distinct, _cut(own.least), _cut(own.greatest)),
            [f"{_cut(common.value)} ×{common.rows:,}" for common in own.commonest[:_COMMONEST]],
        )
        for own in profile.columns
    ]
    rules = [(n, json.dumps(own.rule, ensure_ascii=False)) for n, own in enumerate(profile.suggestions, 1)]
    count = f"{profile.rows:,} row{'s' * (profile.rows != 1)}"
    sections = [
        count if profile.is_whole else f"The first {count}",
        text_table(("column", "type", "nulls", "distinct", "least", "greatest", "commonest"), columns),
        text_table(("", "suggested rule"), rules, "No rule is suggested."),
    ]
    return "\n\n".join(sections)


def _cut(text: str | None) -> str | None:
    return text[:_CELL_CHARACTERS] + "…" if text and len(text) > _CELL_CHARACTERS else text
