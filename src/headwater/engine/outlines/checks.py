"""Outlines a check: a part for each table, which is a query with a column for each rule."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import partial

from headwater.connectors.protocols import DatasetName
from headwater.engine.context import PlanLineage, StepContext, Unobserved
from headwater.engine.outlines import moving
from headwater.engine.outlines.model import Outline
from headwater.engine.outlines.parameters import Assumed, bound
from headwater.engine.outlines.parts import Part, outline_part
from headwater.engine.outlines.rows import Rows, renamed, starred
from headwater.engine.outlines.sightings import name_in
from headwater.engine.outlines.survey import Output as Made
from headwater.engine.outlines.survey import Surroundings, Survey
from headwater.engine.outlines.systems import Systems
from headwater.lineage.catalog import Names
from headwater.lineage.model import QUERY
from headwater.lineage.relations import AGGREGATION, ROW_COUNT, Filter, Output, Relation, Use, Value, Write
from headwater.spec.base import fitted
from headwater.spec.endpoints import Source
from headwater.spec.parameters import substituted
from headwater.spec.quality.base import Rule
from headwater.spec.quality.checks import Check, CheckedTable, resolved
from headwater.spec.quality.table_rules import COLUMN, CustomSql, Reconcile, References
from headwater.sql.tables import find_name

_CHECKED = "checked"


def outline_check(check: Check, survey: Survey, values: Assumed) -> Outline:
    return {
        fitted(table.label): outline_part(survey, values, partial(_trace, table)) for table in check.tables
    }


def plan_in_run(table: CheckedTable, context: StepContext) -> tuple[PlanLineage, DatasetName | None]:
    """With the dataset that it checks, unless that is a query. Raises only on a stop."""
    context, own = replace(context, observer=Unobserved()), list[DatasetName]()
    systems = Systems(context.connections, context.cancellation)
    around = Surroundings(systems, context, {}, Names((), bare_fits_all=True), lambda _: (), Made())

    def trace(part: Part) -> None:
        if table.source.query is None:
            own.append(moving.found_source(part, bound(table.source, part.values, part.note)).dataset)
        _trace(table, part)

    plan = outline_part(Survey(around, "", context), Assumed(context.parameters), trace)
    return plan, own[0] if own else None


def _trace(table: CheckedTable, part: Part) -> None:
    part.show(table.source.query, part.dialect(table.source.connection))
    rows, outputs = _filtered(part, table.source, table.where), []
    for rule in resolved(table, part.context.rules):
        uses = _columns(part, rows, rule.checked_columns)
        with part.noting():
            uses += _elsewhere(part, rule, table.source, rows)
        outputs.append(Output(fitted(rule.label), Value((*uses, ROW_COUNT), rule.type)))
    part.writes.append(Write(QUERY, rows.relation, tuple(outputs)))


def _filtered(part: Part, source: Source, where: str | None) -> Rows:
    rows = moving.read(part, source)
    if not (where and where.strip()):
        return rows
    # The condition may call the table by its own name.
    own = name_in(part.systems, source.connection, source.table)[-1] if source.table else _CHECKED
    alias = part.dialect(source.connection).quote(own)
    if chosen := _query(part, source, rows, f"SELECT 1 FROM {_CHECKED} AS {alias} WHERE {where}"):
        return rows._replace(relation=Filter(rows.relation, (Value((Use(chosen, None),)),)))
    return rows


def _columns(part: Part, rows: Rows, written: Iterable[str]) -> list[Use]:
    names = [str(substituted(name, part.values)) for name in written]
    rows = part.having(rows, names)
    found = filter(None, (find_name(name, rows.names) for name in names))
    return [Use(rows.relation, rows.names.index(name), AGGREGATION) for name in found]


def _elsewhere(part: Part, rule: Rule, source: Source, rows: Rows) -> Iterator[Use]:
    """What it reads beside the columns that it names."""
    match rule:
        case References():
            other = moving.read(part, rule.other)
            yield from _columns(part, other, rule.other_columns or rule.checked_columns)
            yield Use(other.relation, None)
        case Reconcile():
            other = _filtered(part, rule.other, rule.other_where)
            yield from _columns(
                part, other, [rule.other_column] if rule.other_column else rule.checked_columns
            )
            yield Use(other.relation, None)
        case CustomSql():
            sql = rule.query or f"SELECT {rule.condition}\nFROM {_CHECKED}"
            column = part.dialect(source.connection).quote(str(substituted(rule.column, part.values)))
            if result := _query(part, source, rows, sql.replace(f"${{{COLUMN}}}", column)):
                # Of a query that gives the failing rows, only their number counts.
                if rule.condition or rule.min is not None or rule.max is not None:
                    yield from (Use(result, n, AGGREGATION) for n in range(len(result.columns)))
                yield Use(result, None)


def _query(part: Part, source: Source, rows: Rows, sql: str) -> Relation | None:
    # These bring sqlglot, which a check with no SQL does without.
    from headwater.engine.outlines.scripts import Script
    from headwater.lineage.sql import BindError

    views = {_CHECKED: renamed(rows.relation, starred(rows.names))}
    script = Script(part, source.connection, sql, has_lines=False, views=views)
    try:
        relation = script.binder.query(script.sql)
    except BindError as error:
        part.tracer.issues.append(error.issue)
        return None
    part.tracer.issues += script.binder.issues
    return relation
