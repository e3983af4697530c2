"""UPDATE and DELETE: which of the tables in sight they change, and which rows."""

from collections.abc import Iterator, Sequence

from sqlglot import exp

from headwater.lineage.relations import NO_TABLE, Filter, Output, Relation, Sort, Write, outputs_of
from headwater.lineage.sql import joins
from headwater.lineage.sql.columns import Frame
from headwater.lineage.sql.scope import Scope
from headwater.lineage.sql.statements.changes import Changes
from headwater.lineage.sql.statements.temporary import Effect
from headwater.lineage.sql.text.script import UnreadableError


def change(changes: Changes, node: exp.Expr, scope: Scope) -> Relation:
    return (_update if isinstance(node, exp.Update) else _delete)(changes, node, scope)


def _update(changes: Changes, node: exp.Expr, scope: Scope) -> Relation:
    extra = [node.args["from_"].this] if node.args.get("from_") else []
    again = _named_again(changes, node.this, extra)
    frame = _chosen(changes, node, extra if again else [node.this, *extra], scope)
    # Only MySQL joins before SET, and it may assign to any of those tables.
    candidates = [again] if again else list(_items([node.this]))
    assigned: dict[str, tuple[exp.Expr, list[Output]]] = {}
    for column, value in changes.assignments(node.expressions, scope.over(frame, node)):
        if found := _stored_column(changes, column, candidates, scope):
            table = changes.table(found[0])
            name = changes.targets.column(table, changes.column_name(found[1], table))
            assigned.setdefault(table.id, (found[0], []))[1].append(Output(name, value))
    every_row = _takes_every_row(node, frame) and _query_behind(changes, candidates[0], scope) is None
    for item, outputs in assigned.values():
        table = changes.table(item)
        written = Write(table.id, frame.relation, tuple(outputs))
        changes.targets.record(table, written, Effect.OVERWRITE if every_row else Effect.UPDATE)
    return _returned(changes, node, candidates[0], frame, scope)


def _delete(changes: Changes, node: exp.Expr, scope: Scope) -> Relation:
    named = list(node.args.get("tables") or ())
    items = [*filter(None, [node.this]), *(node.args.get("using") or ())]
    if not named and _named_again(changes, items[0], items[1:]):
        # MySQL's `DELETE FROM a USING a JOIN b` names its target again among the tables.
        named, items = list(_items(items[:1])), items[1:]
    found = [_named_again(changes, name, items) for name in named]
    items = [name for name, again in zip(named, found, strict=True) if not again] + items
    frame = _chosen(changes, node, items, scope)
    chosen = [again or name for name, again in zip(named, found, strict=True)] or items[:1]
    for item in chosen:
        stored = _stored_table(changes, item, scope)
        table = changes.table(stored)
        if _takes_every_row(node, frame) and stored is item:
            changes.targets.record(table, Write(table.id, NO_TABLE), Effect.EMPTY)
        else:
            # Each column then holds its own values, in the rows that the condition left.
            changes.targets.record(
                table, Write(table.id, frame.relation, outputs_of(table.relation)), Effect.REMOVE
            )
    return _returned(changes, node, chosen[0], frame, scope)


def _returned(changes: Changes, node: exp.Expr, item: exp.Expr, frame: Frame, scope: Scope) -> Relation:
    key = (changes.habits.key(item.alias_or_name),)
    own = next((source for source in frame.sources if source.name[-1:] == key), frame.sources[0])
    return changes.returned(node, frame._replace(columns=own.columns), frame, scope)


def _takes_every_row(node: exp.Expr, frame: Frame) -> bool:
    return len(frame.sources) == 1 and not (node.args.get("where") or node.args.get("limit"))


def _chosen(changes: Changes, node: exp.Expr, items: Sequence[exp.Expr], scope: Scope) -> Frame:
    """The rows of some tables that WHERE and ORDER BY pick."""
    expressions = changes.expressions
    frame = changes.sources.frame(items[0], scope)
    for item in items[1:]:
        frame = joins.join(frame, changes.sources.frame(item, scope.over(frame)), None, scope, expressions)
    rows, inner = frame.relation, scope.over(frame, node)
    if where := node.args.get("where"):
        rows = Filter(rows, expressions.conditions(where, inner))
    if order := node.args.get("order"):
        rows = Sort(rows, tuple(expressions.key(key, inner) for key in order.expressions))
    return frame._replace(relation=rows)


def _items(nodes: Sequence[exp.Expr]) -> Iterator[exp.Expr]:
    """The tables and subqueries among some items of FROM and their joins."""
    for node in nodes:
        if isinstance(node, exp.Subquery) and isinstance(node.this, exp.Table):
            yield from _items([node.this])
        else:
            yield node
        yield from _items([join.this for join in node.args.get("joins") or ()])


def _named_again(changes: Changes, target: exp.Expr, items: Sequence[exp.Expr]) -> exp.Expr | None:
    """The item of FROM that a target stands for, as in `UPDATE o SET … FROM orders AS o`."""
    name = changes.sources.table_name(target)
    if name is None or target.alias:
        return None
    wanted = [part.lower() for part in name]
    aliased: list[exp.Expr] = []
    same: list[exp.Expr] = []
    for item in _items(items):
        other = [part.lower() for part in changes.sources.table_name(item) or ()]
        if [item.alias.lower()] == wanted:
            return item
        if other and other[-len(wanted) :] == wanted[-len(other) :]:
            (aliased if item.alias else same).append(item)
    # Elsewhere a table under an alias is a second reading of the target.
    return next(iter(same or (aliased if changes.habits.transact and len(aliased) == 1 else ())), None)


def _query_behind(changes: Changes, item: exp.Expr, scope: Scope) -> exp.Expr | None:
    """The query of a CTE or a subquery that is changed in place of a table."""
    name = changes.sources.table_name(item)
    if name is None:
        return item.unnest() if isinstance(item, exp.Subquery) else None
    cte = scope.cte(name[0]) if len(name) == 1 else None
    return cte.body if cte and not any(parent is cte.body for parent in _ancestors(item)) else None


def _ancestors(node: exp.Expr) -> Iterator[exp.Expr]:
    while node.parent:
        node = node.parent
        yield node


def _from_items(changes: Changes, query: exp.Expr) -> list[exp.Expr]:
    if not (isinstance(query, exp.Select) and query.args.get("from_")):
        raise UnreadableError("cannot tell which table this statement changes", changes.context.offset(query))
    return list(_items([query.args["from_"].this, *(join.this for join in query.args.get("joins") or ())]))


def _stored_table(changes: Changes, item: exp.Expr, scope: Scope) -> exp.Expr:
    query = _query_behind(changes, item, scope)
    return item if query is None else _stored_table(changes, _from_items(changes, query)[0], scope)


def _stored_column(
    changes: Changes, column: exp.Expr, items: Sequence[exp.Expr], scope: Scope
) -> tuple[exp.Expr, exp.Expr] | None:
    """The table and the column that an assignment changes, through any CTE or subquery."""
    owners = list(items)
    if len(owners) > 1 and (qualifier := column.text("table").lower()):
        owners = [item for item in items if item.alias_or_name.lower() == qualifier]
    elif len(owners) > 1:
        tables = [(item, changes.table(item)) for item in items if changes.sources.table_name(item)]
        owners = [item for item, t in tables if changes.context.columns_of(t.relation).named(column.name)]
        owners = owners or [item for item, table in tables if table.columns is None]
    if len(owners) != 1:
        changes.context.unknown(column, f'cannot tell which table has the column "{column.name}"')
        return None
    if (query := _query_behind(changes, owners[0], scope)) is None:
        return owners[0], column
    selected = (
        item.unalias() for item in query.expressions if item.alias_or_name.lower() == column.name.lower()
    )
    inner = next(selected, exp.column(column.name))
    return _stored_column(changes, inner, _from_items(changes, query), scope)
