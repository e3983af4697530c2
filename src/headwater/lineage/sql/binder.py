"""The front end's entry point: queries and statements in, relations and writes out."""

from collections.abc import Sequence
from contextlib import suppress

from sqlglot import exp
from sqlglot.tokenizer_core import Token

from headwater.lineage.model import STAR, Issue
from headwater.lineage.relations import UNKNOWN, Output, Project, Relation, Value, Write, outputs_of
from headwater.lineage.sql.changes import Changes
from headwater.lineage.sql.definitions import Definitions
from headwater.lineage.sql.habits import habits_of
from headwater.lineage.sql.parsing import BindError, moves_no_data, parse, tokenize
from headwater.lineage.sql.salvage import salvage
from headwater.lineage.sql.scope import Scope
from headwater.lineage.sql.tables import Catalog, Tables
from headwater.lineage.sql.temporary import Effect

_QUERIES = (exp.Query, exp.Values, exp.Pivot)
_NO_DATA = (exp.Set, exp.Transaction, exp.Commit, exp.Rollback, exp.Semicolon)


class Binder:
    """Binds the SQL of one script or dataflow, in order, remembering the tables that it makes.

    `catalog` is given the parts of a table's name. They are folded where the database folds them
    (PostgreSQL), and otherwise as written. What cannot be settled is added to `issues`.
    """

    def __init__(self, dialect: str, catalog: Catalog | None = None) -> None:
        self.issues: list[Issue] = []
        self._habits = habits_of(dialect)
        self._tables = Tables(self._habits, catalog)
        self._changes = Changes(self._habits, self._tables, self.issues)
        self._definitions = Definitions(self._habits, self._tables, self._changes)

    def define(self, name: str, relation: Relation) -> None:
        """Make a relation visible under a one-part name, like a temporary view."""
        self._tables.hold((name,), relation)

    def query(self, sql: str | exp.Expr) -> Relation:
        """The relation of one query. Raises BindError, and nothing else, if it cannot be read."""
        tokens: list[Token] = []
        try:
            if isinstance(sql, str):
                tokens = tokenize(sql, self._habits.dialect)
                trees = [
                    t for t in parse(tokens, sql, self._habits.dialect) if not isinstance(t, exp.Semicolon)
                ]
            else:
                trees = [sql]
            if len(trees) != 1 or not isinstance(trees[0], (*_QUERIES, exp.Table)):
                raise BindError(Issue("expected one query", 1, 1))
            return self._changes.queries.query(trees[0], Scope.empty(self._habits))
        except Exception as error:
            sources: tuple[str, ...] = ()
            with suppress(Exception):  # The catalog may be what failed.
                sources = tuple(self._tables.find(name).id for name in salvage(tokens, self._habits)[1])
            raise BindError(_issue_of(error, tokens), sources) from error

    def statement(self, sql: str, *, line: int = 1) -> list[Write]:
        """The writes of one statement to lasting tables. `line` is where it starts in its script.

        It never raises: a statement that is not understood leaves an issue, and a write with no
        columns if its tables can be made out.
        """
        tokens: list[Token] = []
        self._changes.writes = []
        try:
            tokens = tokenize(sql, self._habits.dialect, line)
            if not moves_no_data(tokens):
                for tree in parse(tokens, sql, self._habits.dialect):
                    self._bind(tree)
        except Exception as error:  # A failure of lineage must not fail the run.
            self.issues.append(_issue_of(error, tokens))
            with suppress(Exception):
                self._keep_tables(tokens)
        return list(self._changes.writes)

    def views(self) -> list[Write]:
        """The lasting views made so far, as targets: the lineage of a script that writes no table."""
        return [Write(view, relation, outputs_of(relation)) for view, relation in self._tables.views.items()]

    def _bind(self, tree: exp.Expr) -> None:
        scope = Scope.empty(self._habits)
        match tree:
            case exp.Insert() | exp.Update() | exp.Delete() | exp.Merge():
                self._changes.bind(tree, scope)
            case exp.Create():
                self._definitions.create(tree, scope)
            case exp.Drop():
                self._definitions.drop(tree)
            case exp.Alter():
                self._definitions.alter(tree, scope)
            case exp.TruncateTable():
                self._definitions.truncate(tree)
            case exp.Command() if tree.name.upper() == "RENAME":
                self._definitions.rename_tables(tree)
            case exp.Subquery() if isinstance(tree.this, exp.Insert | exp.Subquery):
                self._bind(tree.this)
            case _ if isinstance(tree, _QUERIES):
                if into := tree.find(exp.Into):
                    self._definitions.select_into(tree, into, scope)
                elif tree.find(exp.Insert, exp.Update, exp.Delete, exp.Merge):
                    self._changes.queries.with_ctes(tree, scope)
            case _ if not isinstance(tree, _NO_DATA):
                verb = tree.name if isinstance(tree, exp.Command) else tree.key
                raise BindError(Issue(f"this {verb.upper()} statement is not understood"))

    def _keep_tables(self, tokens: Sequence[Token]) -> None:
        """Record the table edges of a statement that could not be bound."""
        target, sources = salvage(tokens, self._habits)
        if target is None:
            return
        rows = Project(tuple(self._tables.find(name).relation for name in sources), ())
        table = self._tables.find(target)
        if not table.temporary and any(token.text.upper() in ("TEMP", "TEMPORARY") for token in tokens[1:4]):
            self._tables.hold(target, Project((rows,), (Output(STAR, Value((UNKNOWN,))),)))
            return
        # Whatever reads a temporary table later must not take its columns for constants.
        lost = tuple(Output(name, Value((UNKNOWN,))) for name in table.relation.columns if table.temporary)
        self._changes.record(table, Write(table.id, rows, lost), Effect.ADD)


def _issue_of(error: Exception, tokens: Sequence[Token]) -> Issue:
    if isinstance(error, BindError):
        if error.issue.line is not None:
            return error.issue
        message = error.issue.message
    elif isinstance(error, RecursionError):
        message = "the SQL is nested too deeply"
    else:
        # The error's own text is left out, since a catalog's may name a connection.
        message = f"the SQL could not be bound ({type(error).__name__})"
    if not tokens:
        return Issue(message)
    return Issue(message, tokens[0].line, max(1, tokens[0].col - (tokens[0].end - tokens[0].start)))
