"""The nodes that only a stream has. DuckDB binds each as the operator that is most like it."""

from dataclasses import replace

from headwater.engine.dataflow.operators.queries import group_keys
from headwater.engine.dataflow.staging import refuse_alike
from headwater.engine.streams.translation.conversions import converted
from headwater.engine.streams.translation.forms.choosing import ARRIVAL, PLACE, placed, with_arrival
from headwater.engine.streams.translation.forms.combining import LEFT, RIGHT, side_by_side
from headwater.engine.streams.translation.forms.summaries import grouped
from headwater.engine.streams.translation.rows import Query, Rows
from headwater.engine.streams.translation.site import Site
from headwater.engine.streams.translation.values import Value, refused
from headwater.errors import BuildError, within
from headwater.spec.clock import duration_of
from headwater.spec.nodes.combining import Join
from headwater.spec.nodes.streaming import TimeWindow, Top
from headwater.sql.dialects import FLINK
from headwater.sql.types import BIGINT, TIMESTAMP, Kind

_TAKEN = ("window_start", "window_end", "window_time")
_MOST_DAYS = 999


def without_window(rows: Rows) -> Query:
    """Flink adds columns of these names, so those of an earlier window must go."""
    columns = rows.columns()
    kept = {name: value for name, value in columns.items() if name not in _TAKEN}
    if rows.time in _TAKEN:
        kept["_headwater_time"] = columns[rows.time]
    return Query(kept, rows.source)


def _interval(node: TimeWindow, field: str) -> str:
    length = duration_of(getattr(node, field))
    if length.days > _MOST_DAYS:
        raise BuildError(f"a window is at most {_MOST_DAYS} days long", path=(field,))
    clock = f"{length.seconds // 3600:02}:{length.seconds // 60 % 60:02}:{length.seconds % 60:02}"
    return f"INTERVAL '{length.days} {clock}' DAY(3) TO SECOND"


def time_window(node: TimeWindow, relation: str, site: Site) -> Query:
    rows = site.inputs[relation]
    if rows.time is None:
        raise BuildError(
            f"the rows of {node.input} have no time; "
            "give their source a watermark, and keep its column as it is",
            path=("input",),
        )
    partition = ""
    if node.window == "session":
        if not site.is_streaming:
            raise BuildError("Flink has no session windows in batch mode", path=("window",))
        if any(rows.column(name).type.kind is Kind.FLOAT for name in node.by):
            raise refused("a session for each value of a double", "cast it", ("by",))
        if node.by:
            partition = f" PARTITION BY ({', '.join(key.sql for key in site.group_keys(relation, node.by))})"
    lengths = ", ".join(_interval(node, field) for field in ("every", "size", "gap") if getattr(node, field))
    time = rows.column(rows.time)
    source = (
        f"TABLE({node.window.upper()}(TABLE {rows.source}{partition}, DESCRIPTOR({time.sql}), {lengths}))"
    )
    bounds = {name: Value(FLINK.quote(name), replace(TIMESTAMP, precision=3)) for name in _TAKEN[:2]}
    last = {node.time_column: time._replace(sql="`window_time`")} if node.time_column else {}
    refuse_alike([*bounds, *site.bound.names, *last])
    site = replace(site, inputs={relation: replace(rows, source=source)})
    query = grouped(
        site,
        relation,
        node.by,
        lambda expressions: site.computed(node.columns, expressions),
        [*bounds.values(), *last.values()],
    )
    return replace(query, columns={**bounds, **query.columns, **last})


def lookup(node: Join, site: Site) -> Query:
    rows, table = (site.inputs[name] for name in node.inputs)
    columns, _ = side_by_side(node, site)
    conditions = []
    for own, other in zip(node.keys, node.right_keys or node.keys, strict=True):
        # The table's key stays bare, for the database to find. What does not fit its type is not there.
        key = table.column(other, RIGHT)
        with within("keys"):
            wanted = converted(rows.column(own, LEFT), key.type, site.reference, "whole", "")
        conditions.append(f"{wanted.sql} = {key.sql}")
    joined = f"{node.how.upper()} JOIN {table.source} FOR SYSTEM_TIME AS OF {LEFT}{ARRIVAL} AS `r`"
    return Query(columns, f"{with_arrival(rows).source} AS `l` {joined} ON {' AND '.join(conditions)}")


def top(node: Top, site: Site) -> Query:
    group_keys(site.scope, node.input, node.by)  # For its errors.
    rows, keys = site.inputs[node.input], site.group_keys(node.input, node.by)
    query = placed(rows, keys, site.sort_keys(node.input, node.order), f"<= {node.rows}")
    if not node.rank_column:
        return query
    with within("rank_column"):
        refuse_alike([*query.columns, node.rank_column])
    return replace(query, columns={**query.columns, node.rank_column: Value(PLACE, BIGINT)})
