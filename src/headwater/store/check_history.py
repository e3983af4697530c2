"""The results of checks across their runs."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass
from datetime import datetime
from decimal import Decimal

from sqlalchemy import ColumnElement, Connection, select

from headwater.store.among import among
from headwater.store.check_results import RULE_COLUMNS, StoredRuleResult, StoredTableResult, rule_in, table_in
from headwater.store.graph.parts import WITH_TASKS
from headwater.store.graph.tasks import Sight
from headwater.store.records import Status
from headwater.store.resource_lists import Matching
from headwater.store.resources import ROWS, StoredResource, fetch
from headwater.store.run_history import NOT_RETRIED
from headwater.store.tables import checked_rules as rules
from headwater.store.tables import checked_tables as tables
from headwater.store.tables import lineage_mentions as mentions
from headwater.store.tables import lineage_parts as parts
from headwater.store.tables import lineage_tasks as tasks
from headwater.store.tables import resources, runs, uses
from headwater.store.versions import DRAFT

_WITH_RULES = tables.join(rules, (rules.c.run_id == tables.c.run_id) & (rules.c.step == tables.c.step))
_NEWEST_FIRST = tables.c.business_time.desc(), tables.c.checked_at.desc()
_ROWS_FOR_A_VALUE = 10
"""Bounds the rows that are read, where each business time was checked again and again."""


@dataclass(frozen=True)
class Series:
    """The results of one rule, of one table, of one check."""

    task_id: str
    step: str
    label: str
    with_drafts: bool

    def conditions(self) -> list[ColumnElement[bool]]:
        own = [tables.c.task_id == self.task_id, tables.c.step == self.step, rules.c.label == self.label]
        return own if self.with_drafts else [*own, ~tables.c.is_draft]


def points(
    connection: Connection, series: Series, after: tuple[datetime, datetime] | None, limit: int
) -> list[tuple[StoredTableResult, StoredRuleResult]]:
    """By business time, the newest first."""
    query = select(tables, *RULE_COLUMNS).select_from(_WITH_RULES).where(*series.conditions())
    if after:
        time = tables.c.business_time
        query = query.where(time <= after[0], (time < after[0]) | (tables.c.checked_at < after[1]))
    rows = connection.execute(query.order_by(*_NEWEST_FIRST).limit(limit))
    return [(table_in(row), rule_in(row)) for row in rows]


def earlier_values(
    connection: Connection, series: Series, rule_type: str, before: datetime, count: int, *, or_at: bool
) -> list[Decimal]:
    """The newest first. Of the runs that were for one business time, the last stands for all."""
    time = tables.c.business_time
    query = select(time, runs.c.id, runs.c.trigger, rules.c.value)
    query = query.select_from(_WITH_RULES.join(runs, runs.c.id == tables.c.run_id)).where(
        *series.conditions(),
        time <= before if or_at else time < before,
        rules.c.type == rule_type,
        rules.c.value.is_not(None),
        NOT_RETRIED,
    )
    found: dict[object, Decimal] = {}
    for moment, run_id, trigger, value in connection.execute(
        query.order_by(*_NEWEST_FIRST).limit(count * _ROWS_FOR_A_VALUE)
    ):
        # Runs by hand share a business time only by falling in one second.
        found.setdefault(run_id if trigger == "manual" else moment, Decimal(value))
    return list(found.values())[:count]


def latest_reading(
    connection: Connection, table_ids: Collection[str], sight: Sight
) -> Iterator[tuple[str, StoredTableResult]]:
    """For each part of a check that reads one of the graph's tables, that table's id and its last result."""
    other = tables.alias("other")
    last = (
        select(other.c.run_id)
        .where(other.c.task_id == parts.c.task_id, other.c.step == parts.c.name, ~other.c.is_draft)
        .order_by(other.c.business_time.desc(), other.c.checked_at.desc())
        .limit(1)
        .correlate(parts)
        .scalar_subquery()
    )
    query = select(mentions.c.table_id, last, parts.c.name)
    query = query.select_from(WITH_TASKS.join(mentions, mentions.c.part_id == parts.c.id))
    query = query.where(tasks.c.kind == "check", sight.condition(), among(mentions.c.table_id, table_ids))
    for table_id, run_id, step in connection.execute(query).all():
        own = select(tables).where(tables.c.run_id == run_id, tables.c.step == step)
        yield from ((table_id, table_in(row)) for row in connection.execute(own).all())


def checks(
    connection: Connection, wanted: Matching, rule: str | None, status: Status | None, after: str, limit: int
) -> list[StoredResource]:
    """By name. With `rule`, those whose draft or deployed version uses that shared one."""
    query = ROWS.where(*wanted.conditions, resources.c.name > after)
    if rule is not None:
        using = select(uses.c.resource_id).where(
            uses.c.resource_id == resources.c.id,
            uses.c.kind == "check_rule",
            uses.c.name == rule,
            (uses.c.version == DRAFT) | (uses.c.version == resources.c.deployed_version),
        )
        query = query.where(using.exists())
    if status:
        query = query.where(_of_last_run(runs.c.status) == status.value)
    return fetch(connection, query.order_by(resources.c.name).limit(limit))


def last_runs(connection: Connection, ids: Collection[str]) -> dict[str, str]:
    """The id of each one's run that counts for its verdict."""
    query = select(resources.c.id, _of_last_run(runs.c.id)).where(among(resources.c.id, ids))
    return {resource_id: run_id for resource_id, run_id in connection.execute(query) if run_id}


def _of_last_run(column: ColumnElement[str]) -> ColumnElement[str]:
    """The last that ran to an end, on all its tables; of a draft only if no version was deployed."""
    return (
        select(column)
        .where(
            runs.c.resource_id == resources.c.id,
            runs.c.version.is_not(None) | resources.c.deployed_version.is_(None),
            runs.c.finished_at.is_not(None),
            runs.c.status != Status.INVALID.value,
            runs.c.stop_wanted_by.is_(None),
            runs.c.given["step"].as_string().is_(None),
        )
        .order_by(runs.c.started_at.desc())
        .limit(1)
        .correlate(resources)
        .scalar_subquery()
    )
