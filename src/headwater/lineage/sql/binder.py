"""The front end's entry point: a script in, writes and lineage out."""

from contextlib import suppress
from dataclasses import replace

from headwater.lineage.catalog import ITSELF, Catalog, Definition, KnownTable
from headwater.lineage.datasets import datasets_of
from headwater.lineage.derive import derive
from headwater.lineage.limits import MAX_SCRIPT_CHARACTERS
from headwater.lineage.model import Issue, Lineage, TableDataset
from headwater.lineage.paths import Paths
from headwater.lineage.relations import Located, Relation, Site, Write, outputs_of
from headwater.lineage.sql.context import Context
from headwater.lineage.sql.habits import Habits, habits_of
from headwater.lineage.sql.procedures.flow import Flow
from headwater.lineage.sql.statements.dispatch import QUERY_VERBS, Statements
from headwater.lineage.sql.statements.salvage import salvage
from headwater.lineage.sql.text.pieces import pieces
from headwater.lineage.sql.text.script import Script, UnreadableError


class BindError(Exception):
    """A query that cannot be read at all. `sources` are the ids of the tables that it seems to read."""

    def __init__(self, issue: Issue, sources: tuple[str, ...] = ()) -> None:
        super().__init__(issue.message)
        self.issue = issue
        self.sources = sources


class Binder:
    """Binds the SQL of one script or dataflow, in order, remembering the tables that it makes.

    What cannot be settled is added to `issues`.
    """

    def __init__(
        self, dialect: str | Habits, catalog: Catalog | None = None, *, has_lines: bool = True
    ) -> None:
        """Given a dialect's name, it binds SQL that is about to run, and uses the database's own names.

        Edges have lines only with `has_lines`, which says that they are those that the user wrote.
        """
        habits = habits_of(dialect, as_written=False) if isinstance(dialect, str) else dialect
        self._context = Context(habits, catalog, running=not habits.as_written, has_lines=has_lines)
        self._statements = Statements(self._context)
        self.issues = self._context.issues

    def define(self, name: str, relation: Relation) -> None:
        """Make a relation visible under a one-part name, like a temporary view."""
        self._context.tables.temporary((name,), relation)

    def query(self, sql: str) -> Relation:
        """The relation of one query. Raises BindError, and nothing else, if it cannot be read."""
        context, script = self._context, Script(sql)
        try:
            found = [
                piece for piece in pieces(script, context.habits.lexis) if piece.fault or piece.text.strip()
            ]
            if len(found) == 1:
                context.phrase = context.reader.phrase(script, found[0])
            if len(found) != 1 or context.phrase.word(0) not in QUERY_VERBS:
                raise UnreadableError("expected one query")
            site = Site(context.line())
            return Located(self._statements.returned(context.phrase), site)
        except Exception as error:
            sources: tuple[str, ...] = ()
            with suppress(Exception):  # The catalog may be what failed.
                sources = tuple(context.tables.find(name).id for name in salvage(context.phrase, context)[1])
            raise BindError(context.issue_of(error), sources) from error

    def script(self, sql: str) -> None:
        """Bind any statements. It never raises: what is not understood leaves an issue."""
        if len(sql) > MAX_SCRIPT_CHARACTERS:
            self.issues.append(Issue(f"the script is longer than {MAX_SCRIPT_CHARACTERS:,} characters", 1, 1))
        else:
            Flow(self._context, self._statements).run(Script(sql))

    def writes(self) -> list[Write]:
        """What the statements so far write. If that is no table, their views stand for what they write."""
        writes = self._writes()
        return [replace(w, site=Site(w.place[0])) for w in writes] if self._context.has_lines else writes

    def _writes(self) -> list[Write]:
        context, targets = self._context, self._statements.targets
        if context.running:
            return targets.writes or list(targets.views.values())
        # A temporary table that nothing reads is there for someone outside the script.
        left = [
            Write(t.id, t.relation, outputs_of(t.relation), place=t.place) for t in context.unread.values()
        ]
        writes, paths = [*targets.writes, *left], Paths()
        # Emptying a table or giving it a row of literals, as deploy scripts do, is no flow of data.
        flows = any(trace.table != write.table for write in writes for trace in paths.rows(write.input))
        return [*writes, *(() if flows else targets.views.values()), *targets.results]

    def lineage(self) -> Lineage:
        named = self._context.tables.named
        found = derive(self.writes(), self.issues, exact_names=self._context.habits.exact_columns)
        computed = (
            edge._replace(
                target_table=table, source_table=table if edge.source_table == ITSELF else edge.source_table
            )
            for table, known in named.items()
            for edge in known.computed
        )
        datasets = (
            dataset for table, known in named.items() for dataset in datasets_of(table, known.options)
        )
        live = (TableDataset(table, *known.location) for table, known in named.items() if known.location)
        return replace(found, computed=tuple(computed), datasets=(*datasets, *live))

    def definitions(self) -> list[Definition]:
        """The lasting tables and views that the statements so far made or altered, fit to pickle."""
        paths = Paths()

        def exported(known: KnownTable) -> KnownTable:
            computed = tuple(edge._replace(line=None) for edge in known.computed)
            return replace(known, view=known.view and paths.flatten(known.view), computed=computed)

        made = self._context.tables.definitions.values()
        return [replace(one, known=exported(one.known)) for one in made if not one.private]
