"""Outlines an API. It writes a dataset of its own, whose columns are the fields that it gives or takes."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial

from headwater.connectors.answering import Output as Described
from headwater.connectors.cancellation import Cancellation
from headwater.connectors.protocols import DatasetName
from headwater.engine.apis.lookups import answering
from headwater.engine.apis.statements import faults_of_sql, sample_sql, template_of
from headwater.engine.context import PlanLineage
from headwater.engine.outlines import moving
from headwater.engine.outlines.model import Outline
from headwater.engine.outlines.parameters import Assumed
from headwater.engine.outlines.parts import Part, outline_part
from headwater.engine.outlines.rows import Rows, scanned, untyped
from headwater.engine.outlines.scripts import Script
from headwater.engine.outlines.sightings import see_table
from headwater.engine.outlines.survey import Survey
from headwater.errors import BuildError, Cancelled, HeadwaterError
from headwater.lineage.graph.names import APIS
from headwater.lineage.model import Role
from headwater.lineage.relations import (
    GENERATED,
    NO_TABLE,
    TRANSFORMATION,
    Filter,
    Output,
    Sort,
    Use,
    Value,
    Write,
)
from headwater.spec import placeholders
from headwater.spec.apis.apis import Api
from headwater.spec.apis.receiving import Receive
from headwater.spec.apis.sources import ApiSource, OutputField
from headwater.spec.apis.sources import Filter as Condition
from headwater.spec.connections import Connection
from headwater.spec.endpoints import Target
from headwater.sql.tables import Column, Table, find_name, split_table_name
from headwater.sql.templates import bind
from headwater.sql.types import LogicalType


def outline_api(api: Api, survey: Survey) -> Outline:
    dataset = DatasetName(APIS, api.name)
    if api.receive:
        return {"": outline_part(survey, Assumed({}), partial(_receive, api.receive, dataset))}
    plan = outline_part(survey, Assumed({}), partial(_reply, api, dataset))
    return {"": _with_masks(plan, api.fields)}


def _reply(api: Api, dataset: DatasetName, part: Part) -> None:
    assert api.source
    rows = _of_query(part, api, api.source) if api.source.query else _of_table(part, api.source)
    rows = part.having(rows, api.fields)
    given = {find_name(name, rows.names): field for name, field in api.fields.items()}
    outputs, columns = [], []
    for position, column in enumerate(rows.table.columns):
        field, use = given.get(column.name) or OutputField(), Use(rows.relation, position)
        value, kind = Value((use,)), "" if column.untyped else column.type.kind.value
        if mask := field.mask:
            text = f"mask({column.name}, keep_first={mask.keep_first}, keep_last={mask.keep_last})"
            value, kind = Value((use.under(TRANSFORMATION),), text), "text"
        outputs.append(Output(field.name or column.name, value))
        columns.append(untyped(field.name or column.name, kind))
    part.writes.append(
        Write(part.tracer.table(dataset, Table(tuple(columns))), rows.relation, tuple(outputs))
    )


def _of_query(part: Part, api: Api, source: ApiSource) -> Rows:
    dialect = part.dialect(source.connection)
    part.show(source.query, dialect)
    for _, fault in faults_of_sql(api, dialect):
        raise BuildError(fault)
    template = template_of(source, dialect)
    # Each stands for its own name, so that an expression shows the parameter as it was written.
    values = {name: part.values[name] for name in api.parameters}
    sql = bind([*template.body, *template.limit], values, lambda _, value: f"'{value}'").sql
    script = Script(part, source.connection, placeholders.escape(sql))
    rows = script.rows(partial(_described, part, source.connection, sample_sql(api, template, dialect)))
    return _sorted(part, rows, source.key, "the query")


def _described(part: Part, connection: str, sql: str) -> Table | None:
    """By the same means as for a call, so the names are those of a reply."""

    def look(own: Connection, cancellation: Cancellation) -> Sequence[Described]:
        with answering(own.read_only()).open_answerer(cancellation) as answerer:
            answerer.check_read_only(sql)
            return answerer.describe(sql)

    try:
        outputs = part.systems.ask(connection, look, ("reply", sql, None))
    except Cancelled:
        raise
    except HeadwaterError:
        return None
    return Table(tuple(Column(name, LogicalType(kind)) if kind else untyped(name) for name, kind in outputs))


def _of_table(part: Part, source: ApiSource) -> Rows:
    label = source.table or ""
    found = part.survey.completed(see_table(part.systems, source.connection, split_table_name(label)))
    rows = scanned(own_id := part.table(source.connection, found), found.table)
    if source.columns:
        # They are all that it needs.
        part.doubts.pop(own_id, None)
    rows = part.having(rows, [own.column for own in source.filters], label)
    conditions = _values(rows, [(own.column, _written(own)) for own in source.filters])
    rows = rows._replace(relation=Filter(rows.relation, conditions))
    rows = _sorted(part, rows, [*(own.column for own in source.order), *source.key], label)
    return part.chosen(rows, source.columns, label)


def _written(condition: Condition) -> str:
    value = f"({', '.join(own)})" if isinstance(own := condition.value, list) else own
    return " ".join(filter(None, (condition.column, condition.operator, value)))


def _sorted(part: Part, rows: Rows, names: Sequence[str], where: str) -> Rows:
    rows = part.having(rows, names, where)
    return rows._replace(relation=Sort(rows.relation, _values(rows, [(name, name) for name in names])))


def _values(rows: Rows, texts: Sequence[tuple[str, str]]) -> tuple[Value, ...]:
    """Of those of the columns that are there, each with its text."""
    found = ((find_name(name, rows.names), text) for name, text in texts)
    return tuple(Value((Use(rows.relation, rows.names.index(name)),), text) for name, text in found if name)


def _with_masks(plan: PlanLineage, fields: Mapping[str, OutputField]) -> PlanLineage:
    masked = {(field.name or name).casefold() for name, field in fields.items() if field.mask}
    edges = (
        edge._replace(masking=edge.role is Role.DIRECT and edge.target_column.casefold() in masked)
        for edge in plan.lineage.columns
    )
    return replace(plan, lineage=replace(plan.lineage, columns=tuple(edges)))


def _receive(receive: Receive, dataset: DatasetName, part: Part) -> None:
    fields, target = receive.fields, receive.target
    table = Table(tuple(untyped(name, field.type) for name, field in fields.items()))
    own_id = part.tracer.table(dataset, table)
    sent = (Output(name, Value((GENERATED,), f"received as {field.type}")) for name, field in fields.items())
    part.writes.append(Write(own_id, NO_TABLE, tuple(sent)))
    into = Target(connection=target.connection, table=target.table, mode=target.mode, key=target.key)
    moving.write(part, scanned(own_id, table), into)
