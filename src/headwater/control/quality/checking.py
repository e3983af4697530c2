"""Runs a check: its tables side by side, each as a step."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from decimal import Decimal
from functools import partial

from headwater.connectors.reuse import reusing
from headwater.control.quality.facets import qualities
from headwater.control.quality.keeping import Checked, earlier_values
from headwater.control.runs.recording import Recording, StepRecorders
from headwater.control.runs.stepping import as_ours, status_of
from headwater.control.runs.task import RunRequest
from headwater.control.workspace import Workspace
from headwater.engine.context import StepContext
from headwater.engine.outlines.checks import plan_in_run
from headwater.engine.quality.evaluating import check_table
from headwater.engine.quality.results import Earlier, TableResult, broken
from headwater.errors import HeadwaterError, NotPassed, printable
from headwater.spec.base import fitted
from headwater.spec.definitions import bind_fields
from headwater.spec.quality.checks import Check, CheckedTable, resolved
from headwater.store.records import Status

_MOST_TOLD = 10


def run_check(
    workspace: Workspace,
    request: RunRequest,
    recorders: StepRecorders,
    context: StepContext,
    recording: Recording,
) -> list[HeadwaterError]:
    """Gives the errors of the first few tables that failed, the gravest first.

    A retry checks every table again, so that its verdict is of one moment.
    """
    check = request.task.spec
    assert isinstance(check, Check)
    sample_rows = bind_fields(check, context.parameters, "sample_rows").sample_rows

    def check_one(context: StepContext, position: int) -> HeadwaterError | None:
        if context.cancellation.requested:
            return None
        table = check.tables[position]
        attempt = recorders[fitted(table.label)].begin(())
        context, rules = replace(context, observer=attempt), resolved(table, context.rules)

        def earlier(number: int, count: int) -> Sequence[Decimal]:
            return earlier_values(workspace, request, recording.run, table, rules[number], count)

        try:
            plan, dataset = plan_in_run(table, context)
            attempt.planned(plan)
            result = _evaluated(table, context, earlier, sample_rows)
        except Exception as raised:
            attempt.finish(status_of(stop := as_ours(raised)), stop.message)
            return stop
        result = replace(result, dataset=dataset)
        checked = Checked(request, recording.run, position, table, rules, result, context.parameters)
        attempt.read(result.rows or 0, 0)
        recording.journal.note_result(checked.save)
        attempt.measured(qualities(checked, plan))
        for rule, own in zip(rules, result.rules, strict=True):
            if own.verdict == "WARN":
                attempt.log("WARNING", printable(f"rule {rule.label}: {own.message}"))
        error = _error_of(checked)
        attempt.finish(status_of(error) if error else Status.PASS, error.message if error else None)
        return error

    chosen = [n for n, table in enumerate(check.tables) if request.step in (None, fitted(table.label))]
    with (
        reusing(context.connections) as connections,
        ThreadPoolExecutor(check.control.parallel_steps) as pool,
    ):
        found = list(pool.map(partial(check_one, replace(context, connections=connections)), chosen))
    errors = sorted(filter(None, found), key=lambda error: isinstance(error, NotPassed))
    if len(errors) > _MOST_TOLD:
        errors[_MOST_TOLD:] = [NotPassed(f"{len(errors):,} of the {len(chosen):,} tables failed in all")]
    return errors


def _evaluated(table: CheckedTable, context: StepContext, earlier: Earlier, sample_rows: int) -> TableResult:
    """Whatever keeps a table from being checked is the error of each of its rules."""
    try:
        return check_table(table, context, earlier, sample_rows)
    # A panic in a Rust extension is no Exception.
    except BaseException as raised:
        context.cancellation.check()
        return TableResult(None, None, [broken(as_ours(raised))] * len(table.rules))


def _error_of(checked: Checked) -> HeadwaterError | None:
    origin, results = checked.request.task.definition.origin, checked.result.rules
    failed = [
        n for verdict in ("ERROR", "NOT_PASS") for n, own in enumerate(results) if own.verdict == verdict
    ]
    if not failed:
        return None
    path, place = ("tables", checked.position), f"table {checked.table.label}"
    if len(results) > 1 and all(own.verdict == "ERROR" and own == results[0] for own in results):
        return HeadwaterError(origin.explain({}, path, f"{place}: {results[0].message}"))
    lines = [
        origin.explain(
            {}, (*path, "rules", n), f"{place}, rule {checked.rules[n].label}: {results[n].message}"
        )
        for n in failed[:_MOST_TOLD]
    ]
    if len(failed) > _MOST_TOLD:
        lines.append(f"{place}: {len(failed):,} of its {len(results):,} rules failed in all")
    return (HeadwaterError if checked.verdict == "ERROR" else NotPassed)("\n".join(lines))
