"""Choosing, computing and casting columns."""

from dataclasses import replace

from headwater.engine.dataflow.operators.values import constant, held_type, new_column
from headwater.engine.streams.translation.conversions import by_pattern, column_complaint, converted
from headwater.engine.streams.translation.rows import Query, over
from headwater.engine.streams.translation.site import Site, form
from headwater.engine.streams.translation.values import Value, call, cast, computable, equal_by, held, refused
from headwater.errors import within
from headwater.spec.nodes.columns import Cast, Compute, FillNulls, MapValues, Select
from headwater.sql.types import TEXT, Kind, LogicalType

RUNNING = "ROWS BETWEEN UNBOUNDED PRECEDING AND CURRENT ROW"


def whole(site: Site, relation: str, name: str, to: LogicalType) -> Value:
    """A column as a cast node would give it."""
    complaint = column_complaint(site.scope.find(relation, name).name, to)
    return converted(site.inputs[relation].column(name), to, site.reference, "whole", complaint)


@form(Select)
def select(node: Select, site: Site) -> Query:
    rows = site.inputs[node.input]
    dropped = [rows.column(name) for name in node.drop]
    kept = [value for value in map(rows.column, node.columns or rows.table.names) if value not in dropped]
    return replace(rows.all(), columns=dict(zip(site.bound.names, kept, strict=True)))


@form(Compute)
def compute(node: Compute, site: Site) -> Query:
    return site.inputs[node.input].extended(site.computed(node.columns, site.expressions(node.input)))


@form(Cast)
def cast_columns(node: Cast, site: Site) -> Query:
    rows, changed = site.inputs[node.input], {}
    formats = {rows.column(name).sql: pattern for name, pattern in node.formats.items()}
    for name, type_name in node.columns.items():
        with within("columns", name):
            value, to = rows.column(name), held_type(type_name)
            to = to if to.kind is Kind.TEXT else held(to)
            pattern = formats.get(value.sql, "")
            own = site.scope.find(node.input, name).name
            complaint = "" if node.unfit == "clear" else column_complaint(own, to, pattern)
            if pattern:
                changed[name] = by_pattern(value, to, pattern, site.reference, complaint)
            else:
                changed[name] = converted(value, to, site.reference, "whole", complaint)
    return rows.extended(changed)


@form(MapValues)
def map_values(node: MapValues, site: Site) -> Query:
    rows, source = site.inputs[node.input], site.scope.find(node.input, node.column)
    result, value = new_column(node.into or source.name, node.result_type), rows.column(node.column)

    def replacement(text: str | None) -> str:
        return computable(site.reference.constant(constant(text, result), result.type)).sql

    branches = []
    for old, new in node.values.items():
        with within("values", old):
            listed = site.reference.constant(constant(old, source))
            branches.append(f"WHEN {equal_by(value).sql} = {equal_by(listed).sql} THEN {replacement(new)}")
    if node.others == "keep":
        other = whole(site, node.input, node.column, result.type).sql
    elif node.others == "fail":
        complaint = f'column "{source.name}" holds {{}}, which is not among the values to map'
        other = cast(call("hw_unlisted", TEXT, value, complaint).sql, result.type).sql
    else:
        other = f"CASE WHEN {value.sql} IS NOT NULL THEN {replacement(node.default)} END"
    return rows.extended({result.name: Value(f"CASE {' '.join(branches)} ELSE {other} END", result.type)})


@form(FillNulls)
def fill_nulls(node: FillNulls, site: Site) -> Query:
    rows = site.inputs[node.input]
    filled: dict[str, Value] = {}
    for name in node.down:
        if not rows.order:
            raise refused("filling down rows that are in no order", "sort them first", ("down",))
        with within("down"):
            value = computable(rows.column(name))
        window = over(site.group_keys(node.input, node.by), rows.order, RUNNING)
        filled[site.scope.find(node.input, name).name] = Value(
            f"LAST_VALUE({value.sql}) {window}", value.type
        )
    for name, text in node.values.items():
        with within("values", name):
            column, gives = site.scope.find(node.input, name), site.gives(name)
            value = converted(computable(filled.get(column.name) or rows.column(name)), gives, site.reference)
            filling = site.reference.constant(constant(text, column), gives)
        filled[column.name] = call("COALESCE", gives, value, filling)
    return rows.extended(filled)
