"""Checks with their verdicts, and how those have gone."""

from collections.abc import Sequence
from typing import Annotated

from pydantic import Field

from headwater.control.access.actors import Actor
from headwater.control.lifecycle.listing import Search
from headwater.control.lifecycle.reading import Reading, Ref, reading
from headwater.control.paging import After, Limit, Moment, Page, Word, key_in, page_of
from headwater.control.quality.views import CheckInfo, CheckRun, RuleLabel, RulePoint, TableLabel
from headwater.control.runs.history import summaries
from headwater.control.workspace import Workspace
from headwater.store import check_history, check_results, resource_lists, run_history
from headwater.store.check_history import Series
from headwater.store.check_results import StoredRuleResult, StoredTableResult
from headwater.store.records import Status
from headwater.store.run_history import StoredRun


def list_checks(
    workspace: Workspace,
    actor: Actor,
    search: Search = "",
    rule: Annotated[Ref | None, Field(description="Only those that use this shared rule.")] = None,
    status: Annotated[Status | None, Field(description="Only those whose last run ended so.")] = None,
    after: After = None,
    limit: Limit = 100,
) -> Page[CheckInfo]:
    """By name, each with its last verdict."""
    with reading(workspace, actor) as read:
        store, scope = read.store, read.rights.scope
        wanted = resource_lists.matching(store, scope, ["check"], set(search.split()), None)
        shared = read.find(rule, kind="check_rule").name if rule else None
        found = check_history.checks(store, wanted, shared, status, key_in(after, Word) or "", limit + 1)
        ids = check_history.last_runs(store, [check.id for check in found])
        runs = run_history.with_ids(store, scope, actor.name, list(ids.values()))
        last = dict(zip((run.resource_id for run in runs), _with_tallies(read, runs), strict=True))
        return page_of(
            found,
            limit,
            lambda check: check.name,
            lambda check: CheckInfo(read.info(check), last.get(check.id)),
        )


def list_check_runs(
    workspace: Workspace, actor: Actor, name: Ref, after: After = None, limit: Limit = 50
) -> Page[CheckRun]:
    """Newest first, each with how many of its tables and rules failed."""
    with reading(workspace, actor) as read:
        found = run_history.latest(
            read.store,
            read.rights.scope,
            actor.name,
            resource_id=read.find(name, kind="check").id,
            status=None,
            after=key_in(after, tuple[Moment, Word]),
            limit=limit + 1,
        )
        page = page_of(found, limit, lambda run: (run.record.started_at, run.record.run_id), lambda run: run)
        return Page(_with_tallies(read, page.items), page.next)


def rule_history(
    workspace: Workspace,
    actor: Actor,
    name: Ref,
    table: TableLabel,
    rule: RuleLabel,
    after: After = None,
    limit: Limit = 100,
) -> Page[RulePoint]:
    """By business time, the newest first. Runs of a draft count only if no version was deployed."""
    with reading(workspace, actor) as read:
        check = read.find(name, kind="check")
        series = Series(check.id, table, rule, with_drafts=not check.deployed_version)
        found = check_history.points(read.store, series, key_in(after, tuple[Moment, Moment]), limit + 1)
    return page_of(
        found, limit, lambda own: (own[0].business_time, own[0].checked_at), lambda own: _point(*own)
    )


def _with_tallies(read: Reading, runs: Sequence[StoredRun]) -> list[CheckRun]:
    tallies = check_results.tallies(read.store, [run.record.run_id for run in runs])
    return [CheckRun(run, tallies.get(run.run_id)) for run in summaries(read, runs)]


def _point(table: StoredTableResult, rule: StoredRuleResult) -> RulePoint:
    return RulePoint(
        table.run_id,
        table.business_time,
        table.checked_at,
        table.row_count,
        rule.verdict,
        rule.value,
        rule.message,
        rule.failing_rows,
        rule.shared_version,
    )
