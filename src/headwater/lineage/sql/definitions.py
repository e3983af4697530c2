"""Statements that make, change or remove tables and views."""

from collections.abc import Sequence

from sqlglot import exp
from sqlglot.tokenizer_core import TokenType

from headwater.lineage.model import STAR
from headwater.lineage.relations import NO_TABLE, Output, Project, Relation, Scan, Value, Write, outputs_of
from headwater.lineage.sql.changes import Changes
from headwater.lineage.sql.habits import Habits
from headwater.lineage.sql.parsing import BindError, issue_at
from headwater.lineage.sql.scope import Scope
from headwater.lineage.sql.sources import distinct_names
from headwater.lineage.sql.tables import Name, Table, Tables
from headwater.lineage.sql.temporary import Effect, empty


class Definitions:
    def __init__(self, habits: Habits, tables: Tables, changes: Changes) -> None:
        self._habits = habits
        self._tables = tables
        self._changes = changes

    def create(self, node: exp.Create, scope: Scope) -> None:
        if node.kind not in ("TABLE", "VIEW"):
            return
        habits = self._habits
        listed = node.this.expressions if isinstance(node.this, exp.Schema) else []
        existing = self._changes.table(node.this.this if isinstance(node.this, exp.Schema) else node.this)
        properties = node.args["properties"].expressions if node.args.get("properties") else []
        temporary = any(isinstance(p, exp.TemporaryProperty) for p in properties)
        if node.args.get("exists") and existing.columns and existing.temporary == temporary:
            return

        declared: list[str] = []
        for item in (*listed, *properties):
            if isinstance(item, exp.LikeProperty):
                declared += self._changes.table(item.this).relation.columns
            elif isinstance(item, exp.InheritsProperty):
                declared[:0] = [
                    c for parent in item.expressions for c in self._changes.table(parent).relation.columns
                ]
            elif isinstance(item, exp.ColumnDef | exp.Identifier):
                declared.append(habits.spell(item.this if isinstance(item, exp.ColumnDef) else item))
        if not node.expression:
            self._declare(existing.name, tuple(declared) or (STAR,), temporary)
            return

        queries = self._changes.queries
        relation = queries.query(node.expression, queries.with_ctes(node, scope))
        outputs: Sequence[Output] = outputs_of(relation)
        if any(isinstance(item, exp.ColumnDef) and item.kind for item in listed):
            # MySQL matches typed columns by name, and puts those that the query lacks first.
            selected = set(map(habits.key, relation.columns))
            outputs = [
                *(Output(c, Value((), "DEFAULT")) for c in declared if habits.key(c) not in selected),
                *outputs,
            ]
        elif listed:
            outputs = queries.sources.rename(outputs, listed, habits)
        relation = Project((relation,), tuple(distinct_names(outputs, habits)))

        if any(isinstance(p, exp.WithDataProperty) and p.args.get("no") for p in properties):
            self._declare(existing.name, relation.columns, temporary)
        elif (
            node.kind == "TABLE"
            or temporary
            or any(isinstance(p, exp.MaterializedProperty) for p in properties)
        ):
            self._fill(existing.name, relation, temporary)
        else:
            self._tables.views[self._tables.lasting(existing.name).id] = relation

    def select_into(self, node: exp.Expr, into: exp.Into, scope: Scope) -> None:
        if isinstance(into.this, exp.Table) and isinstance(into.this.this, exp.Parameter):
            return  # A variable is reported where it is read.
        name = self._changes.table(into.this).name
        relation = self._changes.queries.query(node, scope)
        outputs = distinct_names(outputs_of(relation), self._habits)
        self._fill(name, Project((relation,), tuple(outputs)), bool(into.args.get("temporary")))

    def drop(self, node: exp.Drop) -> None:
        if node.kind in ("TABLE", "VIEW"):
            for name in node.args["tables"]:
                self._tables.drop(self._changes.table(name))

    def truncate(self, node: exp.TruncateTable) -> None:
        for name in node.expressions:
            table = self._changes.table(name)
            self._changes.record(table, Write(table.id, NO_TABLE), Effect.EMPTY)

    def rename(self, table: Table, name: Name) -> None:
        """The rows appear under a new name, which to a reader of that name is a copy."""
        is_view = table.id in self._tables.views
        self._tables.drop(table)
        if is_view and not table.temporary:
            self._tables.views[self._tables.lasting(name).id] = table.relation
        else:
            self._fill(name, table.relation, table.temporary)

    def alter(self, node: exp.Alter, scope: Scope) -> None:
        if node.kind not in ("TABLE", "VIEW"):
            return
        for action in node.args.get("actions") or ():
            table = self._changes.table(node.this)
            if isinstance(action, exp.AlterRename):
                name = self._habits.parts(action.this)
                keeps_schema = len(name) == 1 and self._habits.rename_keeps_schema
                self.rename(table, table.name[:-1] + name if keeps_schema else name)
            elif isinstance(action, exp.Query):
                self._tables.views[table.id] = self._changes.queries.query(action, scope)
            elif isinstance(action, exp.AlterColumn) and action.args.get("using"):
                inner = scope.over(self._changes.queries.sources.frame(node.this, scope))
                value = self._changes.queries.expressions.value(action.args["using"], inner)
                change = Write(table.id, table.relation, (Output(self._habits.spell(action.this), value),))
                self._changes.record(table, change, Effect.OVERWRITE)
            else:
                outputs = list(outputs_of(table.relation))
                for part in action.expressions if isinstance(action, exp.Schema) else [action]:
                    self._alter_columns(part, outputs)
                self._reshape(table, Project((table.relation,), tuple(outputs)))

    def _alter_columns(self, action: exp.Expr, outputs: list[Output]) -> None:
        spell = self._habits.spell

        def position(name: exp.Expr) -> int | None:
            key = self._habits.key(spell(name.this if isinstance(name, exp.Column) else name))
            return next((i for i, output in enumerate(outputs) if self._habits.key(output.name) == key), None)

        def put(column: exp.ColumnDef, value: Value, at: int) -> None:
            if where := column.args.get("position"):
                before = position(where.this) if where.this else -1
                at = len(outputs) if before is None else before + 1
            outputs.insert(at, Output(spell(column.this), value))

        def hidden(name: exp.Expr) -> Value:
            stars = [use for output in outputs if output.name == STAR for use in output.value.uses]
            return Value(tuple(use.member((name.name,)) for use in stars))

        if isinstance(action, exp.ColumnDef) and position(action.this) is None:
            put(action, Value(()), len(outputs))
        elif isinstance(action, exp.Drop) and action.kind == "COLUMN":
            for name in action.args["tables"]:
                if (at := position(name)) is not None:
                    del outputs[at]
        elif isinstance(action, exp.RenameColumn | exp.ModifyColumn):
            if isinstance(action, exp.RenameColumn):
                old, new = action.this, exp.ColumnDef(this=action.args["to"].this.copy())
            else:
                old, new = action.args.get("rename_from") or action.this.this, action.this
            at = position(old)
            put(new, hidden(old) if at is None else outputs.pop(at).value, len(outputs) if at is None else at)

    def _reshape(self, table: Table, relation: Relation) -> None:
        if table.temporary:
            self._tables.hold(table.name, relation)
        elif isinstance(table.relation, Scan):
            self._tables.declare(table, relation.columns)
        else:
            self._tables.views[table.id] = relation

    def _declare(self, name: Name, columns: tuple[str, ...], temporary: bool) -> None:
        if temporary or self._tables.in_temporary_schema(name):
            self._tables.hold(name, empty(columns))
        else:
            self._tables.declare(self._tables.lasting(name), columns)

    def _fill(self, name: Name, relation: Relation, temporary: bool) -> None:
        if temporary or self._tables.in_temporary_schema(name):
            self._tables.hold(name, relation)
            return
        table = self._tables.lasting(name)
        self._tables.declare(table, relation.columns)
        self._changes.writes.append(Write(table.id, relation, outputs_of(relation)))

    def rename_tables(self, node: exp.Command) -> None:
        """MySQL's `RENAME TABLE a TO b, c TO d`, of which sqlglot keeps only the text."""
        habits = self._habits
        words: list[list[str]] = [[]]
        for token in habits.dialect.tokenize(node.text("expression"))[1:]:
            quoted = token.token_type is TokenType.IDENTIFIER
            if not quoted and token.text.upper() in ("TO", ","):
                words.append([])
            elif quoted or token.text != ".":
                words[-1].append(habits.spell(exp.Identifier(this=token.text, quoted=quoted)))
        if len(words) % 2 or not all(words):
            raise BindError(issue_at(node, "this RENAME is not understood"))
        for old, new in zip(words[::2], words[1::2], strict=True):
            self.rename(self._tables.find(tuple(old)), tuple(new))
