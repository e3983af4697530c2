"""Applying cleaning rules to columns."""

from collections.abc import Sequence

from sqlglot import exp

from headwater.engine.cleaning.steps import Place, cleaned, hides
from headwater.engine.dataflow.operators.cast import converted
from headwater.engine.dataflow.operators.queries import extended
from headwater.engine.dataflow.scope import Scope, operator
from headwater.errors import BuildError, within
from headwater.spec.nodes.cleaning import Clean, Cleaning
from headwater.spec.quality.cleaning import CLEANING_RULE, CleaningRule, CleaningStep
from headwater.sql.tables import Column
from headwater.sql.types import TEXT

# An outline may lack a rule. The edges are the same whatever that holds.
_UNKNOWN = """(x, name) AS error('no cleaning_rule "' || name || '"')::VARCHAR || x"""


@operator(Clean)
def compile_clean(node: Clean, scope: Scope) -> exp.Query:
    work = []
    for position, cleaning in enumerate(node.rules):
        with within("rules", position, "columns"):
            work.append((cleaning, _steps(cleaning, scope), _columns(node, cleaning, scope)))
    private = {column.name for _, steps, columns in work if hides(steps) for column in columns}
    values: dict[str, exp.Expr] = {}
    for position, (cleaning, steps, columns) in enumerate(work):
        for column in columns:
            with within("rules", position):
                text = values.get(column.name) or converted(scope, column, TEXT)
                place = Place(column.name, cleaning.rule, column.name in private)
                values[column.name] = _applied(scope, text, steps, place)
    return extended(scope, node.input, values)


def _steps(cleaning: Cleaning, scope: Scope) -> Sequence[CleaningStep]:
    if shared := scope.rules.get((CLEANING_RULE, cleaning.rule or "")):
        assert isinstance(shared.resource, CleaningRule)
        return shared.resource.steps
    return cleaning.steps or ()


def _columns(node: Clean, cleaning: Cleaning, scope: Scope) -> list[Column]:
    columns = [scope.find(node.input, name) for name in cleaning.columns]
    for column in (column for column in columns if columns.count(column) > 1):
        raise BuildError(f'column "{column.name}" is listed twice')
    return columns


def _applied(scope: Scope, text: exp.Expr, steps: Sequence[CleaningStep], place: Place) -> exp.Expr:
    if not steps:
        return scope.macro("clean_by_rule", _UNKNOWN, text, place.rule or "")
    for position, step in enumerate(steps):
        try:
            text = cleaned(scope, text, step, place)
        except BuildError as error:
            if place.rule is None:
                raise BuildError(error.message, path=("steps", position)) from None
            where = f'step {position + 1} of cleaning_rule "{place.rule}"'
            raise BuildError(f"{where}: {error.message}", path=("rule",)) from None
    return text
