"""What the statements that change rows share: their targets, assignments and what they return."""

from collections.abc import Iterator, Sequence

from sqlglot import exp

from headwater.lineage.relations import NO_TABLE, Output, Project, Relation, Use, Value, write
from headwater.lineage.sql.columns import Frame, Source
from headwater.lineage.sql.context import Context
from headwater.lineage.sql.queries import Queries
from headwater.lineage.sql.scope import Scope
from headwater.lineage.sql.statements.targets import Targets
from headwater.lineage.sql.statements.temporary import Effect
from headwater.lineage.sql.tables import Table
from headwater.lineage.sql.text.script import UnreadableError


class Changes:
    def __init__(self, context: Context, queries: Queries, targets: Targets) -> None:
        self.context, self.habits, self.queries, self.targets = context, context.habits, queries, targets
        self.expressions, self.sources = queries.expressions, queries.sources

    def table(self, node: exp.Expr | None) -> Table:
        if not node:
            raise UnreadableError("cannot parse the SQL: its target is missing")
        name = self.sources.table_name(node)
        if name is None:
            raise UnreadableError("the target of this statement is not a table", self.context.offset(node))
        table = self.context.tables.find(name, self.context.place(node))
        self.context.unwritten.discard(table.key)
        return table

    def target(self, node: exp.Expr) -> tuple[Table, Frame]:
        table = self.table(node)
        return table, self.sources.named(node, table.relation, table.name)

    def listed(self, nodes: Sequence[exp.Expr], table: Table | None = None) -> list[str]:
        return [self.column_name(node, table) for node in nodes]

    def column_name(self, node: exp.Expr, table: Table | None = None) -> str:
        while isinstance(node, exp.Bracket | exp.ColumnDef | exp.Paren | exp.Dot):
            node = node.this
        if not isinstance(node, exp.Column):
            return self.habits.spell(node)
        # In `SET a.b = 1`, the `a` is a table, or a column that has the field `b`.
        parts = self.habits.parts(node)
        if table and (known := [p for p in parts if self.context.columns_of(table.relation).named(p)]):
            return known[-1 if self.habits.qualified_assignments else 0]
        return parts[-1 if self.habits.qualified_assignments else 0]

    def assignments(self, nodes: Sequence[exp.Expr], scope: Scope) -> Iterator[tuple[exp.Expr, Value]]:
        for node in nodes:
            if not isinstance(node, exp.EQ):
                raise UnreadableError("this assignment is not understood", self.context.offset(node))
            left, right = node.this.unnest(), node.expression
            fields = self.context.variables.fields(right.name) if left.name.upper() == "ROW" else ()
            if fields:
                yield from ((exp.column(name), value) for name, value in fields)
            elif isinstance(left, exp.Parameter) and isinstance(right, exp.EQ):
                # T-SQL's `SET @v = a = b` sets both.
                yield right.this, (value := self.expressions.value(right.expression, scope))
                self.context.variables.assign(f"@{left.name}", value)
            elif isinstance(left, exp.Parameter):
                self.context.variables.assign(f"@{left.name}", self.expressions.value(right, scope))
            elif not isinstance(left, exp.Tuple):
                yield left, self.expressions.value(right, scope)
            elif isinstance(right, exp.Subquery):
                row = self.queries.query(right, scope)
                names = [(i, column.name) for i, column in enumerate(left.expressions)]
                filled = write(row, "the row", names, self.context.place(left))
                self.context.issues += filled.issues
                for column, output in zip(left.expressions, filled.outputs, strict=False):
                    yield column, Value((*output.value.uses, Use(row, None)))
            else:
                yield from zip(left.expressions, self.queries.lists.row(right, scope), strict=False)

    def assigned(self, table: Table, nodes: Sequence[exp.Expr], scope: Scope) -> list[Output]:
        return [
            Output(self.targets.column(table, self.column_name(column, table)), value)
            for column, value in self.assignments(nodes, scope)
        ]

    def returned(self, node: exp.Expr, target: Frame, frame: Frame, scope: Scope) -> Relation:
        """The relation of RETURNING or OUTPUT, which may itself go into a table."""
        if not (clause := node.args.get("returning")):
            return NO_TABLE
        states = tuple(
            Source((name,), target.columns, True) for name in ("inserted", "deleted", "new", "old")
        )
        inner = scope.over(frame._replace(sources=frame.sources + states))
        items = self.queries.lists.items(clause.expressions, inner, {})
        relation = Project((frame.relation,), tuple(item.output for item in items))
        if into := clause.args.get("into"):
            table = self.table(into.this if isinstance(into, exp.Schema) else into)
            self.targets.record(
                table, self.targets.fill(table, relation, self.listed(into.expressions)), Effect.ADD
            )
        return relation
