"""Choosing rows, and ordering them."""

from collections.abc import Sequence
from dataclasses import replace

from headwater.engine.streams.translation.forms.summaries import grouped
from headwater.engine.streams.translation.rows import Key, Query, Rows, order_by, over
from headwater.engine.streams.translation.site import Site, form
from headwater.engine.streams.translation.values import Value, refused
from headwater.errors import within
from headwater.spec.nodes.rows import Distinct, Filter, Limit, Sort
from headwater.sql.types import BOOLEAN

PLACE = "`_headwater_place`"
ARRIVAL = "`_headwater_arrival`"
# For a limit after a sort, Flink keeps that many rows on its heap.
_MOST_ON_HEAP = 100_000
_MOST_LIMITED = 2**31 - 1


def with_arrival(rows: Rows) -> Rows:
    return rows.beside(f"PROCTIME() AS {ARRIVAL}")


def placed(rows: Rows, by: Sequence[Value], order: Sequence[Key], condition: str) -> Query:
    """The rows whose `PLACE` in their group meets a condition."""
    numbered = rows.beside(f"ROW_NUMBER() {over(by, order)} AS {PLACE}")
    return replace(rows.all(), source=f"{numbered.source} WHERE {PLACE} {condition}")


@form(Filter)
def filter_rows(node: Filter, site: Site) -> Query:
    rows = site.inputs[node.input]
    with within("where"):
        condition = site.expressions(node.input).translated(site.scope.expression(node.where), BOOLEAN)
    return replace(rows.all(), source=f"{rows.source} WHERE {condition.sql}")


@form(Sort)
def sort(node: Sort, site: Site) -> Query:
    rows = site.inputs[node.input]
    return replace(rows.all(), order=[*site.sort_keys(node.input, node.order), *rows.order], is_sorted=True)


@form(Limit)
def limit(node: Limit, site: Site) -> Query:
    rows, end = site.inputs[node.input], node.skip + node.rows
    if rows.order and end > _MOST_ON_HEAP:
        return placed(rows, (), rows.order, f"BETWEEN {node.skip + 1} AND {end}")
    if end > _MOST_LIMITED:
        raise refused(f"a limit of over {_MOST_LIMITED:,} rows that are in no order", "sort them first")
    limited = f"{order_by(rows.order)} LIMIT {node.rows}" + f" OFFSET {node.skip}" * bool(node.skip)
    return replace(rows.all(), source=f"({rows.select()} {limited})")


@form(Distinct)
def distinct(node: Distinct, site: Site) -> Query:
    rows = site.inputs[node.input]
    keys = site.group_keys(node.input, node.by or rows.table.names)
    if site.is_streaming:
        # The first to arrive is final, so a target that only appends can take the result.
        return placed(with_arrival(rows), keys, [Key(ARRIVAL, "ASC")], "= 1")
    if node.by:
        return placed(rows, keys, rows.order or [Key(keys[0].sql)], "= 1")
    return grouped(site, node.input, rows.table.names, lambda _: {})
