"""Computing over groups of rows."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace

from headwater.engine.dataflow.operators.values import constant
from headwater.engine.streams.translation.aggregates import PLACES, RANKS, Grouping
from headwater.engine.streams.translation.expressions import Expressions
from headwater.engine.streams.translation.forms.columns import RUNNING
from headwater.engine.streams.translation.rows import Key, Query, Rows, over
from headwater.engine.streams.translation.site import Site, form
from headwater.engine.streams.translation.values import Value, equal_by, from_equal, refused
from headwater.errors import BuildError, within
from headwater.spec.nodes.summaries import Aggregate, Pivot, Window

_LONGEST_FRAME = 2**31 - 1


def grouped(
    site: Site,
    relation: str,
    by: Sequence[str],
    computed: Callable[[Expressions], Mapping[str, Value]],
    more_keys: Sequence[Value] = (),
) -> Query:
    """Groups of sorted rows come in the order of their first rows."""
    rows, keys = site.inputs[relation], site.group_keys(relation, by)
    own = {
        site.scope.find(relation, name).name: from_equal(key, rows.column(name).type)
        for name, key in zip(by, keys, strict=True)
    }
    columns = own | dict(computed(Expressions(site.reference, relation, own, Grouping(rows.columns()))))
    if not (keys := [*more_keys, *keys]):
        return Query(columns, rows.source)
    rows = rows.numbered() if rows.is_sorted else replace(rows, order=())
    order = [Key(f"MIN({key.sql})", is_count=True) for key in rows.order]
    return Query(
        columns, f"{rows.source} GROUP BY {', '.join(key.sql for key in keys)}", order, rows.is_sorted
    )


@form(Aggregate)
def aggregate(node: Aggregate, site: Site) -> Query:
    return grouped(site, node.input, node.by, lambda expressions: site.computed(node.columns, expressions))


@form(Pivot)
def pivot(node: Pivot, site: Site) -> Query:
    rows, source = site.inputs[node.input], site.scope.find(node.input, node.column)
    with within("column"):
        column = equal_by(rows.column(node.column)).sql
    listed = {text: equal_by(site.reference.constant(constant(text, source))).sql for text in node.values}
    conditions = {node.prefix + text: f"{column} = {value}" for text, value in listed.items()}
    if node.other_column:
        conditions[node.other_column] = f"({column} IN ({', '.join(listed.values())})) IS NOT TRUE"

    def cells(expressions: Expressions) -> dict[str, Value]:
        with within("aggregate"):
            tree = site.scope.expression(node.aggregate)
            return {
                name: replace(expressions, grouping=Grouping(rows.columns(), condition)).translated(tree)
                for name, condition in conditions.items()
            }

    return grouped(site, node.input, node.by, cells)


@form(Window)
def window(node: Window, site: Site) -> Query:
    rows, keys = site.inputs[node.input], site.group_keys(node.input, node.by)
    frame = node.frame or ("running" if node.order else "group")
    order = _by_time(node, rows, frame) if site.is_streaming else site.sort_keys(node.input, node.order)
    is_moving = node.rows and node.rows <= _LONGEST_FRAME
    bounds = f"ROWS BETWEEN {node.rows - 1} PRECEDING AND CURRENT ROW" if node.rows and is_moving else RUNNING

    def clause(function: str) -> str:
        if site.is_streaming and function in PLACES:
            raise refused(f"{function}() in a stream's window node", "see top and flink_sql")
        if function in RANKS:
            return over(keys, order)
        if frame == "group" and function not in PLACES:
            return over(keys, ())
        if not (order or rows.order):
            raise refused(f"{function}() over rows that are in no order", "give the node an order")
        return over(keys, [*order, *rows.order], "" if function in PLACES else bounds)

    shifted: dict[str, str] = {}

    def windowed(function: str, call: str) -> str:
        whole = f"{call} {clause(function)}"
        if function not in ("lag", "lead"):
            return whole
        # Flink loses their constants if they share a query with other windows.
        return shifted.setdefault(whole, f"`_headwater_shifted_{len(shifted)}`")

    added = site.computed(node.columns, site.expressions(node.input, Grouping(rows.columns(), over=windowed)))
    below = rows.beside(*(f"{call} AS {name}" for call, name in shifted.items())) if shifted else rows
    return below.extended(added)


def _by_time(node: Window, rows: Rows, frame: str) -> list[Key]:
    keys = [rows.column(key.column) for key in node.order if not key.descending]
    if len(node.order) != 1 or not keys or not keys[0].is_time:
        own = f'"{rows.time}"' if rows.time else "which its input lacks"
        raise BuildError(f"on a stream, a window's order is the watermark's column, {own}", path=("order",))
    if frame == "group":
        raise BuildError("a stream's groups have no end, so the frame is running or moving", path=("frame",))
    return [Key(keys[0].sql, "ASC")]
