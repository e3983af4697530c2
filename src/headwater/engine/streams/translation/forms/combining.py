"""Making one table of several, and rows of columns."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

from sqlglot import exp

from headwater.engine.streams.translation.conversions import converted
from headwater.engine.streams.translation.rows import Key, Query, Rows
from headwater.engine.streams.translation.site import Site, form
from headwater.engine.streams.translation.values import (
    Value,
    call,
    cast,
    equal_by,
    is_opaque,
    refused,
    spelt,
    text,
)
from headwater.errors import within
from headwater.spec.nodes.combining import Compare, Join, Union
from headwater.spec.nodes.rows import Unpivot
from headwater.sql.dialects import FLINK
from headwater.sql.tables import find_name
from headwater.sql.types import TEXT, Kind, LogicalType, widens

LEFT, RIGHT = "`l`.", "`r`."
_EXACT = {Kind.INTEGER, Kind.DECIMAL}
_FOUND = "_headwater_found"


def alike(site: Site, inputs: Sequence[str], names: Sequence[str]) -> tuple[Value, Value]:
    """A column of each of two inputs, under `LEFT` and `RIGHT`, as the type that holds the values of both."""
    left, right = map(Rows.column, (site.inputs[name] for name in inputs), names, (LEFT, RIGHT))
    if spelt(left.type) == spelt(right.type) and left.type.kind is right.type.kind:
        return left, right
    natives = (site.scope.find(*found).native for found in zip(inputs, names, strict=True))
    nulls = [exp.cast(exp.Null(), native.name, dialect="duckdb") for native in natives if native]
    common = site.reference.type_of(exp.Coalesce(this=nulls[0], expressions=nulls[1:]))
    return converted(left, common, site.reference), converted(right, common, site.reference)


def equalities(pairs: Iterable[tuple[Value, Value]], *, match_nulls: bool = False) -> str:
    sign = "IS NOT DISTINCT FROM" if match_nulls else "="
    return " AND ".join(f"{equal_by(a).sql} {sign} {equal_by(b).sql}" for a, b in pairs)


def side_by_side(node: Join, site: Site) -> tuple[dict[str, Value], str]:
    """The columns of a join, and its condition."""
    left, right = (site.inputs[name] for name in node.inputs)
    names = list(zip(node.keys, node.right_keys or node.keys, strict=True))
    with within("keys"):
        pairs = [alike(site, node.inputs, pair) for pair in names]
        condition = equalities(pairs, match_nulls=node.match_nulls)
    columns, others = left.columns(LEFT), right.columns(RIGHT)
    if node.how in ("semi", "anti"):
        return columns, condition
    for (one, other), (a, b) in zip(names, pairs, strict=True):
        if one.casefold() == other.casefold():
            own = site.scope.find(node.inputs[0], one).name
            right_one = others.pop(site.scope.find(node.inputs[1], other).name, b)
            both = call("COALESCE", a.type, a, b)
            columns[own] = {"right": right_one, "full": both}.get(node.how, columns[own])
    values = [*columns.values(), *(value._replace(is_time=False) for value in others.values())]
    return dict(zip(site.bound.names, values, strict=True)), condition


def _shared_keys(node: Join, site: Site) -> list[str]:
    """All of them, if USING can join by them. Each then comes from both sides, as it does on DuckDB."""
    left, right = (site.inputs[name] for name in node.inputs)
    for one, other in zip(
        map(left.column, node.keys), map(right.column, node.right_keys or node.keys), strict=True
    ):
        if node.match_nulls or equal_by(one) != other:
            return []
    return list(dict.fromkeys(site.scope.find(node.inputs[0], name).name for name in node.keys))


def _among(how: str, right: Rows, pairs: Sequence[tuple[Value, Value]]) -> str:
    """A join with each key of the right input once."""
    keys = ", ".join(f"{equal_by(other).sql} AS `key {n}`" for n, (_, other) in enumerate(pairs))
    found = f"(SELECT *, TRUE AS `{_FOUND}` FROM (SELECT DISTINCT {keys} FROM {right.source} AS `r`))"
    on = " AND ".join(
        f"{equal_by(one).sql} IS NOT DISTINCT FROM {RIGHT}`key {n}`" for n, (one, _) in enumerate(pairs)
    )
    if how == "semi":
        return f"INNER JOIN {found} AS `r` ON {on}"
    return f"LEFT JOIN {found} AS `r` ON {on} WHERE {RIGHT}`{_FOUND}` IS NULL"


def _order_of(rows: Rows, prefix: str) -> list[Key]:
    return [key._replace(sql=prefix + key.sql) for key in rows.order] if rows.is_sorted else []


@form(Join)
def join(node: Join, site: Site) -> Query:
    left, right = (site.inputs[name] for name in node.inputs)
    columns, condition = side_by_side(node, site)
    if node.how in ("right", "full") and left.is_sorted:
        # Rows of the right input alone then have NULL for their number, and come last.
        left = left.numbered()
    if node.how in ("semi", "anti") and node.match_nulls:
        # An EXISTS would lose the rows whose keys are NULL.
        names = zip(node.keys, node.right_keys or node.keys, strict=True)
        pairs = [alike(site, node.inputs, pair) for pair in names]
        source = f"{left.source} AS `l` {_among(node.how, right, pairs)}"
    elif node.how in ("semi", "anti"):
        match = f"EXISTS (SELECT 1 FROM {right.source} AS `r` WHERE {condition})"
        source = f"{left.source} AS `l` WHERE {'NOT ' * (node.how == 'anti')}{match}"
    else:
        shared = [] if site.is_streaming else _shared_keys(node, site)
        columns |= {name: left.column(name) for name in shared}
        clause = f"USING ({FLINK.quote_all(shared)})" if shared else f"ON {condition}"
        source = f"{left.source} AS `l` {node.how.upper()} JOIN {right.source} AS `r` {clause}"
    columns = {name: value._replace(is_time=False) for name, value in columns.items()}
    return Query(columns, source, _order_of(left, LEFT), left.is_sorted)


def _stacked(site: Site, branches: Sequence[Query]) -> Query:
    """Their columns go by name, and one that a branch lacks is NULL. Their orders have the same shape."""
    columns: list[dict[str, Value]] = [{} for _ in branches]
    for name in site.bound.names:
        found = [branch.columns.get(find_name(name, branch.columns) or "") for branch in branches]
        types = {value.type for value in found if value}
        common = types.pop() if len(types) == 1 else site.gives(name)
        is_time = all(value and value.is_time and value.type == common for value in found)
        for own, value in zip(columns, found, strict=True):
            own[name] = value if value and is_time else _as_common(site, value, common)
    queries = [replace(branch, columns=own) for branch, own in zip(branches, columns, strict=True)]
    source = f"({' UNION ALL '.join(query.sql() for query in queries)})"
    return replace(queries[0].rows(), source=source, is_sorted=any(q.is_sorted for q in queries)).all()


def _as_common(site: Site, value: Value | None, common: LogicalType) -> Value:
    if value is None:
        return cast("NULL", common)
    if is_opaque(common) and value.type != common:
        raise refused(f"putting {value.type} and {common} in one column")
    if {value.type.kind, common.kind} <= _EXACT and not value.type.unsigned and widens(value.type, common):
        return value._replace(type=common)  # The union widens it, and it stays a copy of its source.
    found = converted(value, common, site.reference)
    return cast(found.sql, common) if found.is_time else found


def _in_turn(number: int, rows: Rows, prefix: str = "") -> list[Key]:
    """Of numbered rows, in a branch of a union."""
    return [Key(str(number)), Key(prefix + rows.order[0].sql if rows.order else "CAST(0 AS BIGINT)")]


@form(Union)
def union(node: Union, site: Site) -> Query:
    inputs = [site.inputs[name].numbered() for name in node.inputs]
    branches = []
    for number, (name, rows) in enumerate(zip(node.inputs, inputs, strict=True)):
        columns = rows.columns()
        if node.match == "position":
            columns = dict(zip(inputs[0].table.names, columns.values(), strict=True))
        if node.origin_column:
            columns[node.origin_column] = Value(text(name), TEXT)
        order = _in_turn(number, rows) if any(each.order for each in inputs) else ()
        branches.append(Query(columns, rows.source, order, rows.is_sorted))
    return _stacked(site, branches)


@form(Unpivot)
def unpivot(node: Unpivot, site: Site) -> Query:
    rows, branches = site.inputs[node.input], []
    turned = [site.scope.find(node.input, name).name for name in node.columns]
    others = {name: value for name, value in rows.columns().items() if name not in turned}
    for number, name in enumerate(turned):
        value = rows.column(name)
        columns = others | {node.name_column: Value(text(name), TEXT), node.value_column: value}
        source = rows.source + f" WHERE {value.sql} IS NOT NULL" * node.drop_nulls
        branches.append(
            Query(columns, source, [*rows.order, Key(str(number))] if rows.order else (), rows.is_sorted)
        )
    return _stacked(site, branches)


@form(Compare)
def compare(node: Compare, site: Site) -> Query:
    old, new = (site.inputs[name] for name in node.inputs)
    new = new.numbered() if new.is_sorted else replace(new, order=())
    with within("keys"):
        keys = [alike(site, node.inputs, (name, name)) for name in node.keys]
        on = equalities(keys, match_nulls=True)
    with within("columns"):
        pairs = (alike(site, node.inputs, (name, name)) for name in node.columns or new.table.names)
        # A time of day travels as text, of which each has one.
        compared = [(_comparable(a), _comparable(b)) for a, b in pairs if (a, b) not in keys]
    changed = (
        f"WHEN NOT ({equalities(compared, match_nulls=True)}) THEN {text('changed')} " if compared else ""
    )
    marker = f"CASE WHEN {LEFT}`{_FOUND}` IS NULL THEN {text('added')} {changed}ELSE {text('same')} END"
    marked_old, marked_new = (
        rows.beside(f"TRUE AS `{_FOUND}`").source for rows in (replace(old, order=()), new)
    )
    present = Query(
        new.columns(RIGHT) | {node.marker: Value(marker, TEXT)},
        f"{new.source} AS `r` LEFT JOIN {marked_old} AS `l` ON {on}",
        _in_turn(0, new, RIGHT) if new.order else (),
        new.is_sorted,
    )
    removed = Query(
        {name: value for name, value in old.columns(LEFT).items() if find_name(name, new.table.names)}
        | {node.marker: Value(text("removed"), TEXT)},
        f"{old.source} AS `l` LEFT JOIN {marked_new} AS `r` ON {on} WHERE {RIGHT}`{_FOUND}` IS NULL",
        _in_turn(1, replace(old, order=())) if new.order else (),
    )
    repeated = {name: _repeated(site.inputs[name], node.keys) for name in node.inputs}
    return replace(_stacked(site, [present, removed]), refusals=repeated)


def _comparable(value: Value) -> Value:
    return value._replace(type=TEXT) if value.type.kind is Kind.TIME else value


def _repeated(rows: Rows, names: Sequence[str]) -> Rows:
    groups = rows.groups(names)
    return replace(groups, source=f"{groups.source} HAVING COUNT(*) > 1 LIMIT 1").rows()
