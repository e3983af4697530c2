"""Statements that give values to variables."""

from collections.abc import Callable

from sqlglot import exp
from sqlglot.tokenizer_core import TokenType

from headwater.lineage.catalog import Name
from headwater.lineage.relations import (
    GENERATED,
    UNKNOWN,
    Output,
    Project,
    Relation,
    Use,
    Value,
    Write,
    locate,
)
from headwater.lineage.sql.context import Context
from headwater.lineage.sql.memory import CURSOR
from headwater.lineage.sql.procedures.blocks import Blocks, Routine
from headwater.lineage.sql.procedures.dynamic import text_of
from headwater.lineage.sql.scope import Scope
from headwater.lineage.sql.statements.dispatch import Statements
from headwater.lineage.sql.statements.temporary import Effect
from headwater.lineage.sql.text.phrases import Phrase

ASSIGNS = (":=", "=")
_COMPOUND = frozenset("+-*/%&|^")


class Assignments:
    def __init__(self, context: Context, statements: Statements, blocks: Blocks) -> None:
        self._context, self._variables, self._statements = context, context.variables, statements
        self._blocks = blocks

    @property
    def routine(self) -> Routine | None:
        return self._blocks.routine

    def set(self, phrase: Phrase) -> None:
        """`a = 1, b = 2`, `a += 1`, `a(i).b := 1`, and `(a, b) = (…)`."""
        if phrase.has(0, "("):
            self.fill_from(phrase.inside(0), lambda: self._row(phrase[phrase.past(0) + 1 :]))
            return
        items = phrase.items()
        for item in items if all(part.find(ASSIGNS) < len(part) for part in items) else [phrase]:
            mark = item.find(ASSIGNS)
            name, end = self._context.name(item, 0)
            if item.has(mark + 1, "CURSOR"):
                self.open(name, item[item.find(("FOR",), mark) + 1 :])
            else:
                element = item.word(end) in ("(", "[")
                name += (
                    self._context.name(item, item.past(end) + 1)[0]
                    if element and item.has(item.past(end), ".")
                    else ()
                )
                self.assign(name, item[mark + 1 :], adds=element or item.word(mark - 1) in _COMPOUND)

    def is_variable(self, phrase: Phrase, at: int = 0) -> bool:
        """Whether SET is about a variable, and not about a setting."""
        if phrase.has(at, "("):
            return True
        parts, end = phrase.name(at)
        name = parts[0].name if parts else "@@"
        declared = (
            name.startswith("@")
            or name.removeprefix(":") in self._variables
            or self._context.habits.sets_variables
        )
        follows = phrase.word(end) in ASSIGNS or (phrase.word(end) in _COMPOUND and phrase.has(end + 1, "="))
        return declared and follows and not name.startswith("@@")

    def is_assignment(self, phrase: Phrase) -> bool:
        """`a := 1`, `a(i).b := 1`, or PL/pgSQL's `a = 1`."""
        if not (end := phrase.name(0)[1]):
            return False
        if phrase.word(end) in ("(", "["):
            end = phrase.past(end)
            end = phrase.name(end + 1)[1] if phrase.has(end, ".") else end
        return phrase.has(end, ":=") or (phrase.has(end, "=") and self.is_variable(phrase))

    def fill(self, listed: Phrase, rows: Relation) -> None:
        """Put a query's row into a record, or into as many variables."""
        names = [self._context.name(item, 0)[0] for item in listed.items()]
        if len(names) == 1 and len(names[0]) == 1:
            self._variables.assign_row(names[0][0].removeprefix(":"), rows)
            return
        for i, name in enumerate(names):
            at = locate(rows.columns, i)
            if at is None:
                self._context.unknown(None, f"cannot tell which column goes into {'.'.join(name)}")
            self._store(name, Value((UNKNOWN if at is None else Use(rows, at), Use(rows, None))))

    def lose(self, listed: Phrase) -> None:
        """Variables whose values could not be worked out must not be taken for what they were."""
        for item in listed.items():
            if parts := item.name(0)[0]:
                self._variables.assign(parts[0].name.removeprefix(":"), Value((UNKNOWN,)))

    def fill_from(self, listed: Phrase, bind: Callable[[], Relation]) -> None:
        try:
            rows = bind()
        except Exception:
            self.lose(listed)
            raise
        self.fill(listed, rows)

    def select(self, phrase: Phrase) -> None:
        """T-SQL's `SELECT @a = x, @b = y FROM t`."""
        tree = self._context.parse(phrase)
        assigned = [
            item
            for item in tree.expressions
            if isinstance(item, exp.EQ) and isinstance(item.this, exp.Parameter)
        ]
        names = [(f"@{item.this.name}",) for item in assigned]
        texts = [
            None if tree.args.get("from_") else text_of(item.expression, self._context) for item in assigned
        ]
        tree.set("expressions", [item.expression for item in assigned])
        rows = self._statements.queries.query(tree, Scope.empty(self._context))
        for i, (name, text) in enumerate(zip(names, texts, strict=True)):
            self._store(name, Value((Use(rows, i), Use(rows, None))), text=text)

    def open(self, name: Name, query: Phrase) -> None:
        self._context.memory.set((CURSOR, name[-1].lower()), self._statements.returned(query))

    def count(self, name: str) -> None:
        """A loop's counter, or a count of rows."""
        self._variables.assign(name, Value((GENERATED,), self._context.placed(name)))

    def _row(self, phrase: Phrase) -> Relation:
        tree, scope = self._context.parse(phrase, expression=True), Scope.empty(self._context)
        queries = self._statements.queries
        if isinstance(tree, exp.Query):
            tree.unnest().set("kind", None)
            return queries.query(tree, scope)
        return Project((), tuple(Output("", value) for value in queries.lists.row(tree, scope)))

    def assign(self, name: Name, phrase: Phrase | None, *, adds: bool = False) -> None:
        context = self._context
        if phrase is None:
            self._store(name, Value(()))
            return
        if phrase.find(("FROM",)) < len(phrase) and "DISTINCT" not in phrase.words:
            # In PL/pgSQL, what follows `:=` is a query without its SELECT.
            phrase = phrase.with_tokens([phrase.token(TokenType.SELECT, "SELECT", 0), *phrase.tokens])
        # Should the value not be understood, what reads the variable must not take it for its old one.
        try:
            tree = context.parse(phrase, expression=not phrase.has(0, "SELECT"))
            value = self._statements.queries.expressions.value(tree, Scope.empty(context))
        except Exception:
            self._store(name, Value((UNKNOWN,)))
            raise
        text = text_of(tree, context)
        if adds and text and (old := self._variables.texts.get(name[0].lower())):
            text = (old[0] + text[0], old[1] and text[1])
        self._store(name, value, adds=adds, text=text)

    def _store(
        self, name: Name, value: Value, *, adds: bool = False, text: tuple[str, bool] | None = None
    ) -> None:
        variable, table = name[0].removeprefix(":"), self.routine and self.routine.table
        if table and variable.lower() == "new" and len(name) == 2:
            column = self._statements.targets.column(table, name[1])
            self._statements.targets.record(
                table, Write(table.id, table.relation, (Output(column, value),)), Effect.UPDATE
            )
        self._variables.assign(variable, value, name[1:], adds=adds)
        if text:
            self._variables.texts[variable.lower()] = (text[0], text[1] and not self._context.in_branch)
