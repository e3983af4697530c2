"""MERGE."""

from collections.abc import Sequence

from sqlglot import exp

from headwater.lineage.relations import NO_TABLE, Filter, Output, Project, Relation, Value, Write, outputs_of
from headwater.lineage.sql import joins
from headwater.lineage.sql.columns import Columns, Frame
from headwater.lineage.sql.scope import Scope
from headwater.lineage.sql.statements.changes import Changes
from headwater.lineage.sql.statements.temporary import Effect
from headwater.lineage.sql.tables import Table


def merge(changes: Changes, node: exp.Merge, scope: Scope) -> Relation:
    table, target = changes.target(node.this)
    source = changes.sources.frame(node.args["using"], scope)
    frame = joins.join(target, source, node, scope, changes.expressions)
    outputs: list[Output] = []
    conditions: list[Value] = []
    deletes = False
    for when in node.args["whens"].expressions:
        # A row that is not matched has only one side, so a bare name there is not ambiguous.
        side = frame if when.args.get("matched") else target if when.args.get("source") else source
        inner = scope.over(Frame(NO_TABLE, frame.sources, side.columns), node)
        action = when.args["then"]
        for condition in filter(None, (when.args.get("condition"), action.args.get("where"))):
            conditions += changes.expressions.conditions(condition, inner)
        if isinstance(action, exp.Update | exp.Insert):
            outputs += _action(changes, action, table, source.columns, inner)
        else:
            deletes |= action.name.upper() == "DELETE"
    rows = Filter(frame.relation, tuple(conditions))
    if deletes and not outputs:
        changes.targets.record(table, Write(table.id, rows, outputs_of(table.relation)), Effect.REMOVE)
    else:
        changes.targets.record(table, Write(table.id, rows, tuple(outputs)), Effect.ADD)
    return changes.returned(node, target, frame._replace(relation=rows), scope)


def _action(
    changes: Changes, action: exp.Expr, table: Table, source: Columns, scope: Scope
) -> Sequence[Output]:
    targets = changes.targets
    given = action.args.get("expressions") or []
    given = given if isinstance(given, list) else [given]
    listed = action.this.expressions if isinstance(action.this, exp.Tuple) else []
    if given and isinstance(given[0], exp.EQ):
        return changes.assigned(table, given, scope)
    if isinstance(action.expression, exp.Tuple):
        cells = changes.queries.lists.items(action.expression.expressions, scope, {})
        row = Project((), tuple(cell.output for cell in cells))
        change = targets.fill(table, row, changes.listed(listed, table))
    elif any(item.name.upper() == "DEFAULT" for item in listed):
        return [
            Output(name, Value((), changes.context.placed("DEFAULT", action))) for name in table.columns or ()
        ]
    else:
        # The short forms take the whole source row: Spark's `*` by name. sqlglot reads BY NAME as an alias.
        starred = changes.habits.grammars[0] != "duckdb"
        marks = (exp.Alias, exp.Star) if starred else exp.Alias
        by_name = any(isinstance(item, marks) for item in (action.this, *listed, *given))
        row = Project((), source.outputs)
        change = targets.fill_by_name(table, row) if by_name else targets.fill(table, row)
    changes.context.issues += change.issues
    return change.outputs
