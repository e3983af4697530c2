"""Puts what a run has found of one table in the store, and fetches what earlier ones found."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime
from decimal import Decimal

from sqlalchemy import Connection

from headwater.control.graph.from_runs import author_of
from headwater.control.quality.expectations import expectation_of
from headwater.control.runs.task import RunRequest
from headwater.control.workspace import Workspace
from headwater.engine.quality.results import RuleResult, TableResult, Verdict
from headwater.spec.base import fitted
from headwater.spec.parameters import Value
from headwater.spec.quality.base import Rule
from headwater.spec.quality.check_rules import Shared, connections_of
from headwater.spec.quality.checks import CheckedTable
from headwater.store import check_history, check_results, resources
from headwater.store.check_history import Series
from headwater.store.check_results import GRAVEST_FIRST, StoredRuleResult, StoredTableResult
from headwater.store.records import RunRecord


@dataclass(frozen=True)
class Checked:
    request: RunRequest
    run: RunRecord
    position: int
    table: CheckedTable
    rules: Sequence[Rule]
    """With the shared ones in place."""
    result: TableResult
    parameters: Mapping[str, Value]
    time: datetime = field(default_factory=lambda: datetime.now(UTC))

    @property
    def verdict(self) -> Verdict:
        return min((own.verdict for own in self.result.rules), key=GRAVEST_FIRST.index)

    def save(self, store: Connection) -> None:
        dataset = self.result.dataset
        table = StoredTableResult(
            run_id=self.run.run_id,
            step=fitted(self.table.label),
            position=self.position,
            task_id=author_of(self.request).id,
            is_draft=_is_draft(self.request),
            business_time=self.run.business_time or self.run.started_at,
            checked_at=self.time,
            verdict=self.verdict,
            row_count=self.result.rows,
            connection=self.table.source.connection,
            connection_ids=self._connection_ids(store),
            namespace=dataset.namespace if dataset else None,
            name=dataset.name if dataset else None,
        )
        rules = [self._stored(position, own) for position, own in enumerate(self.result.rules)]
        samples = {
            rule.label: vars(own.sample)
            for rule, own in zip(rules, self.result.rules, strict=True)
            if own.sample and own.sample.rows
        }
        check_results.save(store, table, rules, samples)

    def _connection_ids(self, store: Connection) -> list[str]:
        task = self.request.task
        names = {used.name for part in (self.table.source, *self.rules) for used in connections_of(part, ())}
        # A run pins only the connections that its check names itself, and not those of shared rules.
        ids = resources.ids_of(store, "connection", names) | dict(task.connection_ids)
        # A file may bring its own, and only its starter sees that run. No grant is ever found on a bare name.
        return sorted(ids.get(name, name) for name in names if name in ids or task.resource_id)

    def _stored(self, position: int, result: RuleResult) -> StoredRuleResult:
        written, rule = self.table.rules[position], self.rules[position]
        name = written.rule if isinstance(written, Shared) else None
        shared = self.request.task.rules.get(("check_rule", name)) if name else None
        return StoredRuleResult(
            step=fitted(self.table.label),
            label=fitted(rule.label),
            position=position,
            type=rule.type,
            verdict=result.verdict,
            value=text_of(result.value),
            message=result.message,
            cause=result.cause,
            failing_rows=result.failing_rows,
            sampled_rows=len(result.sample.rows) if result.sample else 0,
            columns=rule.checked_columns,
            description=rule.description,
            shared_rule=name,
            shared_version=shared.version if shared else None,
            expected=expectation_of(rule, self.parameters),
        )


def text_of(value: Decimal | None) -> str | None:
    return None if value is None else format(value, "f")


def earlier_values(
    workspace: Workspace, request: RunRequest, run: RunRecord, table: CheckedTable, rule: Rule, count: int
) -> list[Decimal]:
    """By business time, so that a backfill compares each day with those before it.

    Nor is a second run for one time compared with the first, which it would then agree with.
    """
    series = Series(author_of(request).id, fitted(table.label), fitted(rule.label), _is_draft(request))
    is_fresh = run.trigger == "manual" and not run.retry_of
    with workspace.store.reading() as store:
        time = run.business_time or run.started_at
        return check_history.earlier_values(store, series, rule.type, time, count, or_at=is_fresh)


def _is_draft(request: RunRequest) -> bool:
    return request.task.resource_id is not None and request.task.version is None
