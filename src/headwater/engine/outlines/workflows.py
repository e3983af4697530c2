"""Outlines the steps of a workflow, each after those that it follows."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import partial

from headwater.engine.context import PlanLineage
from headwater.engine.outlines import moving
from headwater.engine.outlines.finishing import merged
from headwater.engine.outlines.model import Outline
from headwater.engine.outlines.parameters import Assumed, bound, has_stand_in
from headwater.engine.outlines.parts import Part, outline_part
from headwater.engine.outlines.rows import Rows
from headwater.engine.outlines.scripts import Script
from headwater.engine.outlines.survey import Survey
from headwater.errors import HeadwaterError
from headwater.lineage.model import QUERY
from headwater.lineage.relations import ROW_COUNT, Output, Use, Value, Write, outputs_of
from headwater.spec.endpoints import Source
from headwater.spec.flow_steps import Assign, Loop
from headwater.spec.graph import in_order
from headwater.spec.parameters import substituted, texts_in
from headwater.spec.placeholders import names_in
from headwater.spec.scoping import names_used
from headwater.spec.steps import Copy, Dataflow, SqlScript, Step
from headwater.spec.terms import parse_term
from headwater.spec.workflows import Workflow
from headwater.sql.tables import find_name

MOST_TURNS = 100
"""Of a step in loops over lists that are written out. With more, it is traced once, for an unknown item."""


def outline_workflow(workflow: Workflow, survey: Survey, values: Assumed) -> Outline:
    plans: dict[str, list[PlanLineage]] = {}
    for step, turns in _steps(workflow.steps, [values]):
        used = sorted({name for _, name in names_used(step)})
        for own in {repr([turn.get(name) for name in used]): turn for turn in turns}.values():
            plan = outline_part(survey, own, partial(_trace, step))
            if plan.lineage.targets or plan.lineage.issues:
                plans.setdefault(step.name, []).append(plan)
    return {name: merged(own) for name, own in plans.items()}


def _steps(steps: Sequence[Step], turns: list[Assumed]) -> Iterator[tuple[Step, list[Assumed]]]:
    """Those that are not disabled, each with the values that it may run with."""
    by_name = {step.name: step for step in steps}
    assigned: dict[str, set[str]] = {}
    for name in in_order({step.name: step.upstream for step in steps}):
        step = by_name[name]
        hidden = assigned[name] = set[str]().union(*(assigned[earlier] for earlier in step.upstream))
        if step.disabled:
            continue
        yield step, (own := [turn.without(hidden) for turn in turns])
        if isinstance(step, Assign):
            hidden.update(step.set)
        elif isinstance(step, Loop):
            each = [inner for turn in own for inner in _turns(step, turn)]
            unknown = [turn.without([step.item]) for turn in own]
            yield from _steps(step.steps, each if len(each) <= MOST_TURNS else unknown)


def _turns(loop: Loop, values: Assumed) -> list[Assumed]:
    with suppress(HeadwaterError):
        items = substituted(loop.for_each, values)
        if isinstance(items, list) and items and not has_stand_in(str(items)):
            return [Assumed({**values, loop.item: item}) for item in items]
    return [values.without([loop.item])]


def _trace(step: Step, part: Part) -> None:
    match step:
        case Copy():
            part.show(step.source.query, part.dialect(step.source.connection))
            rows = moving.read(part, step.source)
            if step.incremental:
                rows = part.having(rows, [bound(step.incremental, part.values, part.note).cursor])
            moving.write(part, rows, bound(step.target, part.values, part.note))
        case SqlScript():
            part.show(step.sql, part.dialect(step.connection))
            script = Script(part, step.connection, step.sql)
            script.binder.script(script.sql)
            part.writes += script.binder.writes()
            script.close()
        case Dataflow():
            # It brings DuckDB.
            from headwater.engine.outlines.dataflows import trace_dataflow

            trace_dataflow(step, part)
        case Assign(source=Source() as source):
            part.show(source.query, part.dialect(source.connection))
            _trace_assigned(step, moving.read(part, source), part)
        case Loop(rows=Source() as source):
            part.show(source.query, part.dialect(source.connection))
            terms = (parse_term(term) for _, text in texts_in(step.steps) for term in names_in(text))
            named = [term.column for term in terms if term.name == step.item and term.column]
            rows = part.having(moving.read(part, source), dict.fromkeys(named))
            part.writes.append(Write(QUERY, rows.relation, outputs_of(rows.relation)))


def _trace_assigned(assign: Assign, rows: Rows, part: Part) -> None:
    """Each parameter is a column of the result."""
    taken = {
        name: bound(own, part.values, part.note) for name, own in assign.set.items() if own.value is None
    }
    rows = part.having(rows, filter(None, (own.column for own in taken.values())))
    outputs = []
    for name, own in taken.items():
        if own.take == "count":
            outputs.append(Output(name, Value((ROW_COUNT,), "count(*)")))
        elif own.column is None and len(rows.names) != 1:
            part.note(f"{name}: the source has {len(rows.names)} columns, so name one")
        elif column := find_name(own.column or rows.names[0], rows.names):
            outputs.append(Output(name, Value((Use(rows.relation, rows.names.index(column)),))))
    part.writes.append(Write(QUERY, rows.relation, tuple(outputs)))
