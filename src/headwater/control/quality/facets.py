"""What events say of a checked table. No row is in it."""

from dataclasses import replace
from typing import Literal

from headwater.control.quality.keeping import Checked, text_of
from headwater.engine.context import PlanLineage
from headwater.engine.quality.results import Verdict
from headwater.engine.tracing import table_id
from headwater.lineage.openlineage import Assertion, Quality
from headwater.sql.tables import find_name

_STATUSES: dict[Verdict, Literal["pass", "fail", "error"]] = {
    "PASS": "pass",
    "WARN": "fail",
    "NOT_PASS": "fail",
    "ERROR": "error",
}


def qualities(checked: Checked, plan: PlanLineage) -> dict[str, Quality]:
    """By the ids of the plan's tables."""
    own_id = table_id(checked.result.dataset) if checked.result.dataset else None
    dataset = plan.datasets.get(own_id or "")
    known = [name for name, _ in dataset.fields] if dataset else []
    assertions, nulls = [], {}
    for rule, result in zip(checked.rules, checked.result.rules, strict=True):
        columns = [find_name(name, known) or name for name in rule.checked_columns]
        column = columns[0] if len(columns) == 1 else None
        warns = result.verdict == "WARN" or rule.severity == "warn"
        status, value = _STATUSES[result.verdict], text_of(result.value)
        assertions.append(
            Assertion(rule.label, rule.type, column, status, "warn" if warns else "error", value)
        )
        if rule.type == "not_null" and column and result.failing_rows is not None:
            nulls[column] = result.failing_rows
    if own_id:
        return {own_id: Quality(assertions, checked.result.rows, nulls)}
    # A query is no dataset, so its tables carry its verdicts. Its columns and its count are not theirs.
    return dict.fromkeys(
        plan.lineage.sources, Quality([replace(own, column=None) for own in assertions], None, {})
    )
