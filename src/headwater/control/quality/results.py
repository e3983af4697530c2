"""The results of one run of a check. Whoever sees the run sees them, but for what may hold a row."""

from dataclasses import replace

from headwater.control.access.actors import Actor
from headwater.control.lifecycle.reading import Reading, reading
from headwater.control.quality.views import (
    CheckResults,
    FailingRows,
    RuleLabel,
    RuleOutcome,
    TableLabel,
    TableOutcome,
)
from headwater.control.runs.history import LATEST, RunId, find_run, summaries
from headwater.control.runs.task import CHECKED_TABLE
from headwater.control.workspace import Workspace
from headwater.errors import Forbidden, NotFound, quoted, suggestion
from headwater.store import check_results, resources, run_history
from headwater.store.check_results import StoredRuleResult, StoredTableResult, Tally
from headwater.store.formats import readable
from headwater.store.run_history import StoredRun


def show_results(workspace: Workspace, actor: Actor, run_id: RunId) -> CheckResults:
    """The verdict and the measured value of each rule, for the tables that are done."""
    with reading(workspace, actor) as read:
        return results_of(read, run_id)


def show_sample(
    workspace: Workspace, actor: Actor, run_id: RunId, table: TableLabel, rule: RuleLabel
) -> FailingRows:
    """The rows that were kept of those that fail a rule. It takes `view` on the table's connections."""
    with reading(workspace, actor) as read:
        checked, found = find_result(read, run_id, table, rule)
        if not _may_see_samples(read, checked):
            raise Forbidden(f"the rows of table {checked.step} take a grant to view its connections")
        return sample_of(read, checked.run_id, checked.step, found.label)


def results_of(read: Reading, run_id: str) -> CheckResults:
    run = _find_check_run(read, run_id)
    run_id, rules = run.record.run_id, dict[str, list[RuleOutcome]]()
    # First, since a table that ends meanwhile must not come without its rules.
    checked = check_results.tables_of(read.store, run_id)
    open_ones = {own.step for own in checked if _may_see_samples(read, own)}
    for rule in check_results.rules_of(read.store, run_id):
        rules.setdefault(rule.step, []).append(_shown(rule, with_cause=rule.step in open_ones))
    tables = [
        TableOutcome(
            *(own.step, own.connection, own.verdict, own.row_count, own.checked_at),
            own.step in open_ones,
            rules.get(own.step, []),
        )
        for own in checked
    ]
    tally = check_results.tallies(read.store, [run_id]).get(run_id, Tally(0, 0, 0, 0, 0, 0))
    return CheckResults(summaries(read, [run])[0], tally, tables)


def sample_of(read: Reading, run_id: str, table: str, rule: str) -> FailingRows:
    """It checks no grant."""
    stored = check_results.sample_of(read.store, run_id, table, rule)
    return FailingRows(**stored) if stored else FailingRows([], [])


def find_result(
    read: Reading, run_id: str, table: str, rule: str
) -> tuple[StoredTableResult, StoredRuleResult]:
    run_id = _find_check_run(read, run_id).record.run_id
    tables = {own.step: own for own in check_results.tables_of(read.store, run_id)}
    if table not in tables:
        raise NotFound(f"run {run_id[:8]} has checked no table {quoted(table)}.{suggestion(table, tables)}")
    rules = {own.label: own for own in check_results.rules_of(read.store, run_id, step=table)}
    if rule not in rules:
        raise NotFound(f"table {table} has no rule {quoted(rule)}.{suggestion(rule, rules)}")
    return tables[table], rules[rule]


def _latest_check_run(read: Reading) -> str:
    seen, only = (read.store, read.rights.scope, read.actor.name), run_history.Only(step_type=CHECKED_TABLE)
    if not (
        found := run_history.latest(*seen, resource_id=None, status=None, after=None, limit=1, only=only)
    ):
        raise NotFound("no check has run yet")
    return found[0].record.run_id


def _find_check_run(read: Reading, run_id: str) -> StoredRun:
    if run_id == LATEST:
        run_id = _latest_check_run(read)
    record = (run := find_run(read, run_id)).record
    kind = readable(run_history.definition_of(read.store, record.run_id))["document"].get("kind")
    if kind != "check":
        raise NotFound(f"run {record.run_id[:8]} is of the {kind} {record.name}, so it has no results")
    return run


def _may_see_samples(read: Reading, table: StoredTableResult) -> bool:
    if read.rights.is_admin:
        return True
    used = (resources.get_if_any(read.store, own_id) for own_id in table.connection_ids)
    return all(own and not own.deleted_at and read.rights.on(own) for own in used)


def _shown(rule: StoredRuleResult, *, with_cause: bool) -> RuleOutcome:
    own = {n: value for n, value in vars(rule).items() if n not in ("step", "label", "position", "cause")}
    shown = RuleOutcome(name=rule.label, **own)
    return replace(shown, message=rule.cause) if with_cause and rule.cause else shown
