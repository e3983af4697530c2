"""INSERT in all its forms: into partitions, into several tables at once, and as an upsert."""

from dataclasses import replace

from sqlglot import exp

from headwater.lineage.datasets import without_credentials
from headwater.lineage.model import STAR
from headwater.lineage.relations import (
    NO_TABLE,
    Filter,
    Join,
    Output,
    Project,
    Relation,
    Value,
    Write,
    outputs_of,
)
from headwater.lineage.sql.columns import Frame, frame_of
from headwater.lineage.sql.scope import Scope
from headwater.lineage.sql.statements.changes import Changes
from headwater.lineage.sql.statements.temporary import Effect
from headwater.lineage.sql.tables import Table


def insert(changes: Changes, node: exp.Insert, scope: Scope, rows: Relation | None = None) -> Relation:
    """`rows` stands for the statement's own query, where it shares one with others."""
    context, targets = changes.context, changes.targets
    name = node.this.this if isinstance(node.this, exp.Schema) else node.this
    if isinstance(name, exp.Directory):
        table = context.tables.lasting((without_credentials(name.name),), context.place(name))
        target = frame_of(table.relation, (), changes.habits)
    else:
        table, target = changes.target(name)
    listed = changes.listed(node.this.expressions if isinstance(node.this, exp.Schema) else (), table)
    query = node.expression or node.args.get("source")
    rows = rows or (changes.queries.query(query, scope) if query else None)
    static, dynamic = _partition(changes, name.args.get("partition") or node.args.get("partition"), scope)

    if rows is None:
        default = Value((), context.placed("DEFAULT"))
        change = Write(table.id, NO_TABLE, tuple(Output(column, default) for column in table.columns or ()))
    elif node.args.get("by_name"):
        change = targets.fill_by_name(table, rows)
    else:
        if listed and len(rows.columns) > len(listed):
            listed += [column for column in dynamic if column.lower() not in map(str.lower, listed)]
        elif not listed and table.columns is None and (static or changes.habits.partition_columns):
            rows = _with_partition_names(rows, dynamic)
        change = targets.fill(table, rows, listed, skipping=[output.name for output in static])
    fixed = (Output(targets.column(table, column), value) for column, value in static)
    change = replace(change, outputs=(*change.outputs, *fixed))
    if conflict := node.args.get("conflict"):
        change = _upsert(changes, conflict, query, table, target, change, scope)
    replaces = node.args.get("overwrite") and not (static or dynamic)
    targets.record(table, change, Effect.REPLACE if replaces else Effect.ADD)
    return changes.returned(node, target, target, scope)


def insert_several(changes: Changes, node: exp.MultitableInserts, scope: Scope) -> Relation:
    """Hive's `FROM s INSERT … INSERT …`, and Oracle's INSERT ALL and INSERT FIRST."""
    frame = changes.sources.frame(node.args["source"], scope)
    frame = changes.sources.joined(frame, changes.sources.joins_of(node), scope)
    inner = scope.over(frame)
    tried: tuple[Value, ...] = ()
    conditions: tuple[Value, ...] = ()
    for part in node.expressions:
        if not isinstance(part, exp.ConditionalInsert):
            rows = part.expression
            own = changes.queries.select(rows, scope, frame) if isinstance(rows, exp.Select) else None
            insert(changes, part, inner, own)
            continue
        # An INTO with no WHEN of its own falls under the one before it.
        if part.args.get("else_"):
            conditions = tried
        elif part.expression:
            tried += (latest := changes.expressions.conditions(part.expression, inner))
            conditions = tried if node.args.get("kind") == "FIRST" else latest
        values = part.this.expression
        outputs = outputs_of(changes.queries.query(values, inner)) if values else frame.columns.outputs
        insert(changes, part.this, scope, Project((Filter(frame.relation, conditions),), outputs))
    return NO_TABLE


def _partition(changes: Changes, clause: object, scope: Scope) -> tuple[list[Output], list[str]]:
    """The columns that PARTITION gives a value, and those that it leaves to the query."""
    items = clause.expressions if isinstance(clause, exp.Partition) else []
    static = [
        Output(changes.column_name(item.this), changes.expressions.value(item.expression, scope))
        for item in items
        if isinstance(item, exp.EQ)
    ]
    return static, [changes.column_name(item) for item in items if isinstance(item, exp.Column)]


def _with_partition_names(rows: Relation, dynamic: list[str]) -> Relation:
    """The last columns of the query go into the dynamic partitions, whatever it calls them."""
    own = len(rows.columns) - len(dynamic)
    taken = {name.lower() for name in rows.columns[:own]}
    if not dynamic or own < 1 or STAR in rows.columns[own:] or taken & {name.lower() for name in dynamic}:
        return rows
    outputs = outputs_of(rows)
    last = (Output(name, output.value) for name, output in zip(dynamic, outputs[own:], strict=True))
    return Project((rows,), (*outputs[:own], *last))


def _upsert(
    changes: Changes,
    node: exp.OnConflict,
    query: exp.Expr | None,
    table: Table,
    target: Frame,
    change: Write,
    scope: Scope,
) -> Write:
    expressions, sources = changes.expressions, changes.sources
    # A column that the INSERT leaves out is proposed with its default.
    given = {output.name for output in change.outputs}
    default = Value((), changes.context.placed("DEFAULT"))
    defaults = [Output(name, default) for name in table.relation.columns if name not in given]
    proposed = Project((), (*change.outputs, *defaults))
    excluded = frame_of(proposed, ("excluded",), changes.habits, aliased=True)
    others = excluded
    if isinstance(query, exp.Values) and query.alias:
        others = sources.named(query, proposed)
    elif node.args.get("duplicate") and isinstance(query, exp.Select) and query.args.get("from_"):
        # MySQL lets the assignments read the tables of the SELECT.
        inner = changes.queries.with_ctes(query, scope)
        others = sources.joined(
            sources.frame(query.args["from_"].this, inner), query.args.get("joins") or (), inner
        )
    both = scope.over(others).over(Frame(NO_TABLE, target.sources + excluded.sources, target.columns))

    keys = []
    for key in node.args.get("conflict_keys") or ():
        stored = expressions.key(key, scope.over(target))
        new = expressions.value(key, scope.over(excluded)).uses
        keys.append(Value(stored.uses + new, changes.context.placed(f"ON CONFLICT ({stored.text})", key)))
    rows: Relation = Join(change.input, target.relation, tuple(keys))
    if where := node.args.get("where"):
        rows = Filter(rows, expressions.conditions(where, both))
    return Write(
        table.id, rows, (*change.outputs, *changes.assigned(table, node.expressions, both)), change.issues
    )
