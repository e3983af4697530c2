"""The results of one run of a check."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, fields
from datetime import datetime
from typing import Any, Literal

from sqlalchemy import Connection, Row, delete, func, insert, select

from headwater.store.among import among
from headwater.store.formats import fields_in, versioned
from headwater.store.tables import checked_rules, checked_tables

Verdict = Literal["PASS", "WARN", "NOT_PASS", "ERROR"]
GRAVEST_FIRST: tuple[Verdict, ...] = ("ERROR", "NOT_PASS", "WARN", "PASS")
_PLACE = ("connection", "connection_ids", "namespace", "name")
_TERMS = ("columns", "description", "shared_rule", "shared_version", "expected", "cause")


@dataclass(frozen=True)
class StoredTableResult:
    run_id: str
    step: str
    position: int
    task_id: str
    is_draft: bool
    business_time: datetime
    checked_at: datetime
    verdict: Verdict
    row_count: int | None
    connection: str
    connection_ids: Sequence[str]
    """Of all that its rules read. Its samples take a grant on each."""
    namespace: str | None
    name: str | None
    """Of its dataset. A query has none."""


@dataclass(frozen=True)
class StoredRuleResult:
    step: str
    label: str
    position: int
    type: str
    verdict: Verdict
    value: str | None
    message: str
    failing_rows: int | None
    sampled_rows: int
    columns: list[str]
    description: str
    shared_rule: str | None
    shared_version: int | None
    expected: dict[str, str | list[str]] | None
    cause: str | None
    """An error that may quote a row, so it takes what a sample does."""


@dataclass(frozen=True)
class Tally:
    tables: int
    failed_tables: int
    """Those that did not pass, or had an error."""
    rules: int
    warned_rules: int
    failed_rules: int
    broken_rules: int
    """Those that could not be evaluated."""


RULE_COLUMNS = [
    *(checked_rules.c[field.name] for field in fields(StoredRuleResult) if field.name not in _TERMS),
    checked_rules.c.terms,
]


def save(
    connection: Connection,
    table: StoredTableResult,
    rules: Sequence[StoredRuleResult],
    samples: Mapping[str, Mapping[str, Any]],
) -> None:
    """`samples` go by the rules' labels."""
    for kept in (checked_tables, checked_rules):
        connection.execute(delete(kept).where(kept.c.run_id == table.run_id, kept.c.step == table.step))
    connection.execute(insert(checked_tables), _folded(vars(table), "place", _PLACE))
    rows = [
        _folded(vars(rule), "terms", _TERMS)
        | {"run_id": table.run_id, "sample": versioned(**own) if (own := samples.get(rule.label)) else None}
        for rule in rules
    ]
    connection.execute(insert(checked_rules), rows)


def _folded(values: Mapping[str, Any], document: str, names: Collection[str]) -> dict[str, Any]:
    plain = {name: value for name, value in values.items() if name not in names}
    return plain | {document: versioned(**{name: values[name] for name in names})}


def table_in(row: Row[*tuple[Any, ...]]) -> StoredTableResult:
    values = {column.name: row._mapping[column] for column in checked_tables.c}
    return StoredTableResult(**fields_in(values.pop("place")), **values)


def rule_in(row: Row[*tuple[Any, ...]]) -> StoredRuleResult:
    values = {column.name: row._mapping[column] for column in RULE_COLUMNS}
    return StoredRuleResult(**fields_in(values.pop("terms")), **values)


def tables_of(connection: Connection, run_id: str) -> list[StoredTableResult]:
    query = select(checked_tables).where(checked_tables.c.run_id == run_id)
    return [table_in(row) for row in connection.execute(query.order_by(checked_tables.c.position))]


def rules_of(
    connection: Connection, run_id: str, *, step: str | None = None, verdict: Verdict | None = None
) -> list[StoredRuleResult]:
    given = {"run_id": run_id, "step": step, "verdict": verdict}
    query = select(*RULE_COLUMNS).where(*(checked_rules.c[n] == v for n, v in given.items() if v))
    return [rule_in(row) for row in connection.execute(query.order_by(*checked_rules.c["step", "position"]))]


def sample_of(connection: Connection, run_id: str, step: str, label: str) -> dict[str, Any] | None:
    own = checked_rules.c.run_id == run_id, checked_rules.c.step == step, checked_rules.c.label == label
    stored = connection.scalar(select(checked_rules.c.sample).where(*own))
    return fields_in(stored) if stored else None


def tallies(connection: Connection, run_ids: Collection[str]) -> dict[str, Tally]:
    """Of those that have results."""
    step, verdict = checked_rules.c.step, checked_rules.c.verdict
    query = select(
        checked_rules.c.run_id,
        func.count(step.distinct()),
        func.count(step.distinct()).filter(verdict.in_(["NOT_PASS", "ERROR"])),
        func.count(),
        *(func.count().filter(verdict == one) for one in ("WARN", "NOT_PASS", "ERROR")),
    )
    rows = connection.execute(
        query.where(among(checked_rules.c.run_id, run_ids)).group_by(checked_rules.c.run_id)
    )
    return {run_id: Tally(*counts) for run_id, *counts in rows}
