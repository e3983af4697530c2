"""Shows what each step of a rule makes of some values, by the SQL that a run has."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from sqlglot import exp

from headwater.connectors.cancellation import Cancellation
from headwater.connectors.duckdb.client import Client
from headwater.engine.cells import cut
from headwater.engine.cleaning.previewed import CleanedValue, CleaningJob, CleaningPreview, Sampling
from headwater.engine.cleaning.steps import Place, cleaned
from headwater.engine.context import StepContext
from headwater.engine.dataflow.casts import Casts
from headwater.engine.dataflow.database import database
from headwater.engine.dataflow.preview import preview
from headwater.engine.dataflow.scope import Scope
from headwater.engine.dataflow.views import Views, render
from headwater.errors import BuildError, Cancelled, HeadwaterError
from headwater.spec.nodes import Read
from headwater.spec.nodes.columns import Cast, Select
from headwater.spec.quality.sharing import SharedRule
from headwater.spec.values import Values

_Results = Mapping[str | None, str | HeadwaterError | None]


def preview_cleaning(job: CleaningJob, cancellation: Cancellation) -> CleaningPreview:
    rule = job.rule
    context = replace(
        StepContext.unobserved(job.connections, cancellation, job.scratch, job.memory_limit),
        parameters=Values(),
    )
    given, more = _sample(job.values, context) if isinstance(job.values, Sampling) else (job.values, False)
    scope = Scope({}, (), {}, Casts(), rules={(rule.kind, rule.name): SharedRule(rule, None)})
    expressions = []
    for position, step in enumerate(rule.steps):
        try:
            expressions.append(cleaned(scope, exp.column("given"), step, Place(None, rule.name, False)))
        except BuildError as error:
            raise BuildError(f"step {position + 1}: {error.message}") from None
    results: list[_Results] = []
    with database(context) as client:
        Views(client, {}).define(scope)
        values = set(given)
        for expression in expressions:
            results.append(_results(client, render(expression), list(values)))
            values = {value for value in results[-1].values() if not isinstance(value, HeadwaterError)}
    steps = [step.type for step in rule.steps]
    return CleaningPreview(rule.signature(), steps, [_followed(value, results) for value in given], more)


def _sample(sampling: Sampling, context: StepContext) -> tuple[Sequence[str | None], bool]:
    """As text, the way that a `clean` node gets it."""
    nodes = [
        Read(name="source", source=sampling.source),
        Select(name="column", input="source", columns=[sampling.column]),
        Cast(name="text", input="column", columns={sampling.column: "text"}),
    ]
    found = preview(nodes, "text", context, sampling.rows)
    return [value for (value,) in found.rows], found.more


def _results(client: Client, expression: str, values: Sequence[str | None]) -> _Results:
    """One value that is refused fails the query, so each is then tried alone."""
    try:
        return dict(client.query(f"SELECT given, {expression} FROM unnest(?::VARCHAR[]) t(given)", [values]))
    except Cancelled:
        raise
    except HeadwaterError as error:
        if len(values) <= 1:
            return dict.fromkeys(values, error)
    return {value: _results(client, expression, [value])[value] for value in values}


def _followed(before: str | None, results: Sequence[_Results]) -> CleanedValue:
    value, steps = before, list[str | None]()
    for step in results:
        if isinstance(result := step[value], HeadwaterError):
            return CleanedValue(cut(before), steps, None, False, result.message)
        steps.append(cut(value := result))
    return CleanedValue(cut(before), steps, steps[-1], value != before, None)
