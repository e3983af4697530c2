"""Statements that change rows: INSERT, UPDATE, DELETE and MERGE."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from sqlglot import exp

from headwater.lineage.model import STAR, Issue
from headwater.lineage.relations import (
    NO_TABLE,
    Filter,
    Join,
    Output,
    Project,
    Relation,
    Sort,
    Use,
    Value,
    Write,
    outputs_of,
    write,
)
from headwater.lineage.sql.habits import Habits
from headwater.lineage.sql.parsing import BindError, issue_at, place
from headwater.lineage.sql.queries import Queries
from headwater.lineage.sql.scope import Columns, Frame, Scope
from headwater.lineage.sql.sources import distinct_names, frame_of
from headwater.lineage.sql.tables import Table, Tables
from headwater.lineage.sql.temporary import Effect, after


class Changes:
    """Binds changes, and gathers in `writes` those that reach a lasting table."""

    def __init__(self, habits: Habits, tables: Tables, issues: list[Issue]) -> None:
        self.queries = Queries(tables, issues, self.bind)
        self.writes: list[Write] = []
        self._habits = habits
        self._tables = tables
        self._issues = issues
        self._expressions = self.queries.expressions
        self._sources = self.queries.sources

    def bind(self, node: exp.Expr, scope: Scope) -> Relation:
        """Record a statement's writes, and give the relation of its RETURNING clause."""
        scope = self.queries.with_ctes(node, scope)
        if isinstance(node, exp.Insert):
            frame = self._insert(node, scope)
        elif isinstance(node, exp.Update):
            frame = self._update(node, scope)
        elif isinstance(node, exp.Delete):
            frame = self._delete(node, scope)
        else:
            frame = self._merge(node, scope)
        # Outside a CTE, what is returned goes to the client and is no part of any table.
        if not (node.parent and (returning := node.args.get("returning"))):
            return NO_TABLE
        items = self.queries.select_list(returning.expressions, scope.over(frame), {})
        return Project((frame.relation,), tuple(output for _, output in items))

    def record(self, table: Table, change: Write, effect: Effect) -> None:
        if table.temporary:
            self._issues += change.issues
            current = self._tables.find(table.name).relation
            self._tables.hold(table.name, after(current, change, effect, self._habits))
        else:
            self.writes.append(change)

    def table(self, node: exp.Expr) -> Table:
        if not (isinstance(node, exp.Table) and isinstance(node.this, exp.Identifier | exp.Dot)):
            raise BindError(issue_at(node, "the target of this statement is not a table"))
        return self._tables.find(self._habits.parts(node), place(node))

    def _target(self, node: exp.Expr) -> tuple[Table, Frame]:
        table = self.table(node)
        return table, self._sources.named(node, table.relation, table.name, self._habits)

    def _column_name(self, table: Table, node: exp.Expr) -> str:
        """A target column, spelt as its table spells it."""
        while isinstance(node, exp.Bracket | exp.ColumnDef):
            node = node.this
        if isinstance(node, exp.Column):
            # In `SET a.b = 1`, MySQL's `a` is a table and PostgreSQL's is a composite column.
            node = node.parts[-1 if self._habits.qualified_assignments else 0]
        return self._spelt(table, self._habits.spell(node))

    def _spelt(self, table: Table, name: str) -> str:
        declared = table.relation.columns
        if name in declared:
            return name
        key = self._habits.key(name)
        return next((column for column in declared if self._habits.key(column) == key), name)

    def _fill(
        self, table: Table, relation: Relation, listed: Sequence[exp.Expr], by_name: bool = False
    ) -> Write:
        """A query's columns, sent to those listed, or else to the table's own in order."""
        if listed:
            names = [self._column_name(table, name) for name in listed]
        elif by_name or table.columns is None:
            outputs = distinct_names(outputs_of(relation), self._habits)
            return Write(table.id, relation, tuple(Output(self._spelt(table, n), v) for n, v in outputs))
        else:
            # PostgreSQL fills the remaining columns with their defaults.
            names = list(
                table.columns if STAR in relation.columns else table.columns[: len(relation.columns)]
            )
        return write(relation, table.id, list(enumerate(names)))

    def _insert(self, node: exp.Insert, scope: Scope) -> Frame:
        listed = node.this.expressions if isinstance(node.this, exp.Schema) else []
        name = node.this.this if isinstance(node.this, exp.Schema) else node.this
        table, target = self._target(name)
        query = node.expression or node.args.get("source")
        if query:
            change = self._fill(
                table, self.queries.query(query, scope), listed, bool(node.args.get("by_name"))
            )
        else:
            change = Write(
                table.id, NO_TABLE, tuple(Output(c, Value((), "DEFAULT")) for c in table.columns or ())
            )
        change = replace(change, issues=tuple(issue_at(name, issue.message) for issue in change.issues))
        if conflict := node.args.get("conflict"):
            change = self._upsert(conflict, query, table, target, change, scope)
        self.record(table, change, Effect.ADD)
        return target

    def _upsert(
        self,
        node: exp.OnConflict,
        query: exp.Expr | None,
        table: Table,
        target: Frame,
        change: Write,
        scope: Scope,
    ) -> Write:
        habits = self._habits
        # A column that the INSERT leaves out is proposed with its default.
        given = {output.name for output in change.outputs}
        defaults = [Output(name, Value((), "DEFAULT")) for name in table.columns or () if name not in given]
        proposed = Project((), (*change.outputs, *defaults))
        excluded = frame_of(proposed, outputs_of(proposed), ("excluded",), habits, aliased=True)
        others = excluded
        if isinstance(query, exp.Values) and query.alias:
            others = self._sources.named(query, proposed, (), habits)
        elif node.args.get("duplicate") and isinstance(query, exp.Select) and query.args.get("from_"):
            # MySQL lets the assignments read the tables of the SELECT.
            inner = self.queries.with_ctes(query, scope)
            others = self._sources.frame(query.args["from_"].this, inner)
            others = self._sources.joined(others, query.args.get("joins") or (), inner)
        both = scope.over(others).over(Frame(NO_TABLE, target.sources + excluded.sources, target.columns))

        keys = []
        for key in node.args.get("conflict_keys") or ():
            stored = self._expressions.condition(key, scope.over(target))
            keys.append(
                Value(
                    stored.uses + self._expressions.value(key, scope.over(excluded)).uses,
                    f"ON CONFLICT ({stored.text})",
                )
            )
        rows: Relation = Join(change.input, target.relation, tuple(keys))
        if where := node.args.get("where"):
            rows = Filter(rows, (self._expressions.condition(where, both),))
        updates = [
            Output(self._column_name(table, c), v) for c, v in self._assignments(node.expressions, both)
        ]
        return Write(table.id, rows, (*change.outputs, *updates), change.issues)

    def _assignments(self, nodes: Sequence[exp.Expr], scope: Scope) -> Iterator[tuple[exp.Expr, Value]]:
        for node in nodes:
            if not isinstance(node, exp.EQ):
                raise BindError(issue_at(node, "this assignment is not understood"))
            left, right = node.this.unnest(), node.expression
            if not isinstance(left, exp.Tuple):
                yield left, self._expressions.value(right, scope)
            elif isinstance(right, exp.Subquery):
                row = self.queries.query(right, scope)
                names = [(i, column.name) for i, column in enumerate(left.expressions)]
                filled = write(row, "the row", names)
                self._issues += [issue_at(left, issue.message) for issue in filled.issues]
                for column, output in zip(left.expressions, filled.outputs, strict=False):
                    yield column, Value((*output.value.uses, Use(row, None)))
            else:
                for column, cell in zip(left.expressions, right.expressions, strict=True):
                    yield column, self._expressions.value(cell, scope)

    def _chosen(self, node: exp.Expr, frame: Frame, scope: Scope) -> Frame:
        """The rows that the WHERE and ORDER BY of an UPDATE or a DELETE pick."""
        rows, inner = frame.relation, scope.over(frame)
        if where := node.args.get("where"):
            rows = Filter(rows, (self._expressions.condition(where, inner),))
        if order := node.args.get("order"):
            rows = Sort(rows, tuple(self._expressions.condition(key, inner) for key in order.expressions))
        return frame._replace(relation=rows)

    def _candidates(self, items: Sequence[exp.Expr], scope: Scope) -> dict[str, Table]:
        """The tables among some items of FROM, by the name that the statement calls them."""
        found = {}
        for item in items:
            for node in (item, *(join.this for join in item.args.get("joins") or ())):
                if isinstance(node, exp.Table) and isinstance(node.this, exp.Identifier):
                    called = node.args["alias"].this if node.alias else node.this
                    if node.db or scope.cte(self._habits.spell(node.this)) is None:
                        found[self._habits.key(self._habits.spell(called))] = self.table(node)
        return found

    def _update(self, node: exp.Update, scope: Scope) -> Frame:
        frame = self._sources.frame(node.this, scope)
        if extra := node.args.get("from_"):
            frame = self._sources.join(frame, self._sources.frame(extra.this, scope), None, scope)
        frame = self._chosen(node, frame, scope)
        # Only MySQL joins before SET, and it may assign to any of those tables.
        candidates = (
            self._candidates([node.this], scope)
            if node.this.args.get("joins")
            else {"": self.table(node.this)}
        )
        assigned: dict[str, list[Output]] = {}
        for column, value in self._assignments(node.expressions, scope.over(frame)):
            if (owner := self._owner(column, candidates)) is not None:
                assigned.setdefault(owner, []).append(
                    Output(self._column_name(candidates[owner], column), value)
                )
        every_row = len(frame.sources) == 1 and not (node.args.get("where") or node.args.get("limit"))
        for owner, outputs in assigned.items():
            change = Write(candidates[owner].id, frame.relation, tuple(outputs))
            self.record(candidates[owner], change, Effect.OVERWRITE if every_row else Effect.UPDATE)
        return frame

    def _owner(self, column: exp.Expr, candidates: dict[str, Table]) -> str | None:
        if len(candidates) == 1:
            return next(iter(candidates))
        if qualifier := column.args.get("table"):
            owners = [key for key in candidates if key == self._habits.key(self._habits.spell(qualifier))]
        else:
            owners = [k for k, t in candidates.items() if self._column_name(t, column) in t.relation.columns]
            owners = owners or [key for key, table in candidates.items() if table.columns is None]
        if len(owners) == 1:
            return owners[0]
        self._issues.append(issue_at(column, f'cannot tell which table has the column "{column.name}"'))
        return None

    def _delete(self, node: exp.Delete, scope: Scope) -> Frame:
        using = list(node.args.get("using") or ())
        named = node.args.get("tables")
        items = [node.this, *using]
        # MySQL's `DELETE FROM a USING a JOIN b` names its target again among the tables.
        if (
            using
            and not node.this.alias
            and self._habits.key(self._habits.spell(node.this.this)) in self._candidates(using, scope)
        ):
            named, items = [node.this, *(join.this for join in node.this.args.get("joins") or ())], using
        frame = self._sources.joined(self._sources.frame(items[0], scope), items[1:], scope)
        frame = self._chosen(node, frame, scope)
        if named:
            candidates = self._candidates(items, scope)
            targets = [
                candidates.get(self._habits.key(self._habits.spell(n.this))) or self.table(n) for n in named
            ]
        else:
            targets = [self.table(node.this)]
        for table in targets:
            if len(frame.sources) == 1 and not (node.args.get("where") or node.args.get("limit")):
                self.record(table, Write(table.id, NO_TABLE), Effect.EMPTY)
            else:
                self._remove(table, frame.relation)
        return frame

    def _remove(self, table: Table, rows: Relation) -> None:
        """After a DELETE, each column holds its own values, in the rows that the condition left."""
        self.record(table, Write(table.id, rows, outputs_of(table.relation)), Effect.REMOVE)

    def _merge(self, node: exp.Expr, scope: Scope) -> Frame:
        table, target = self._target(node.this)
        source = self._sources.frame(node.args["using"], scope)
        frame = self._sources.join(target, source, node, scope)
        outputs: list[Output] = []
        conditions = []
        deletes = False
        for when in node.args["whens"].expressions:
            # A row that is not matched has only one side, so a bare name there is not ambiguous.
            side = frame if when.args.get("matched") else target if when.args.get("source") else source
            inner = scope.over(Frame(NO_TABLE, frame.sources, side.columns))
            action = when.args["then"]
            for condition in (when.args.get("condition"), action.args.get("where")):
                if condition:
                    conditions.append(self._expressions.condition(condition, inner))
            if isinstance(action, exp.Update | exp.Insert):
                outputs += self._merge_action(action, table, source.columns, inner)
            else:
                deletes |= action.name.upper() == "DELETE"
        rows = Filter(frame.relation, tuple(conditions))
        if outputs or not deletes:
            self.record(table, Write(table.id, rows, tuple(outputs)), Effect.ADD)
        if deletes and (table.columns or not outputs):
            self._remove(table, rows)
        return Frame(rows, frame.sources, frame.columns)

    def _merge_action(
        self, action: exp.Expr, table: Table, source: Columns, scope: Scope
    ) -> Sequence[Output]:
        listed = action.this.expressions if isinstance(action.this, exp.Tuple) else []
        if (
            isinstance(action, exp.Update)
            and action.expressions
            and isinstance(action.expressions[0], exp.EQ)
        ):
            return [
                Output(self._column_name(table, c), v)
                for c, v in self._assignments(action.expressions, scope)
            ]
        if isinstance(action.expression, exp.Tuple):
            cells = self.queries.select_list(action.expression.expressions, scope, {})
            change = self._fill(table, Project((), tuple(output for _, output in cells)), listed)
        elif any(item.name.upper() == "DEFAULT" for item in listed):
            return [Output(name, Value((), "DEFAULT")) for name in table.columns or ()]
        else:
            # DuckDB's short forms take the whole source row; sqlglot reads BY NAME as an aliased column.
            by_name = any(isinstance(item, exp.Alias) for item in (*listed, *action.expressions))
            change = self._fill(table, Project((), source.outputs), (), by_name)
        self._issues += change.issues
        return change.outputs
