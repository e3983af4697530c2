"""Cursors, and loops over rows."""

from collections.abc import Callable

from headwater.lineage.model import STAR
from headwater.lineage.relations import TRANSFORMATION, Output, Project, Relation, Value
from headwater.lineage.sql.context import Context
from headwater.lineage.sql.memory import CURSOR
from headwater.lineage.sql.procedures.assignments import Assignments
from headwater.lineage.sql.procedures.dynamic import Dynamic
from headwater.lineage.sql.statements.dispatch import DATA_VERBS, QUERY_VERBS, Statements
from headwater.lineage.sql.text.phrases import Phrase


class Cursors:
    """`pass_arguments` gives a list of values to the parameters of the cursor of some name."""

    def __init__(
        self,
        context: Context,
        statements: Statements,
        assignments: Assignments,
        dynamic: Dynamic,
        pass_arguments: Callable[[str, Phrase], None],
    ) -> None:
        self._context, self._statements, self._assignments = context, statements, assignments
        self._dynamic, self._pass_arguments = dynamic, pass_arguments

    def open(self, phrase: Phrase) -> None:
        """`OPEN c (arguments)` or `OPEN c FOR query`."""
        if phrase.has(2, "("):
            self._pass_arguments(phrase.word(1).lower(), phrase.inside(2))
        elif query := phrase[phrase.find(("FOR",)) + 1 :]:
            name = self._context.name(phrase, 1)[0][-1].lower()
            self._context.memory.set((CURSOR, name), rows := self.rows(query))
            routine = self._assignments.routine
            # A cursor that is a parameter, or that a function returns, is read by the caller.
            if routine and (not routine.is_procedure or name in (p.name for p in routine.parameters)):
                self._statements.targets.result(rows)

    def fetch(self, phrase: Phrase) -> None:
        into = phrase.find(("INTO", "BULK"))
        if 1 < into < len(phrase):
            first = phrase.find(("INTO",), into) + 1
            name = self._context.name(phrase, into - 1 - phrase.has(into - 2, "@"))[0][-1]
            rows = self._context.memory.get((CURSOR, name.lower()))
            names = phrase[first : phrase.find(("LIMIT",), first)]
            self._assignments.fill(names, rows or self._unknown(f"the query of the cursor {name} is unknown"))

    def turn(self, names: Phrase, source: Phrase) -> Relation | None:
        """Give a loop's variables their values, and give the rows that it turns over, if it does."""
        name = self._context.name(names, 0)[0][0]
        if source.has(0, "ARRAY"):
            uses, text = self._statements.value(source[1:])
            self._context.variables.assign(name, Value(tuple(u.under(TRANSFORMATION) for u in uses), text))
            return None
        written = source.text[source.offset() : source.tokens[-1].end + 1] if source else ""
        is_query = source.word(0) in QUERY_VERBS and "SELECT" in source.words
        if not is_query and (".." in written or source.find(("TO",)) < len(source)):
            self._assignments.count(name)
            return None
        cursor = source.find(("CURSOR",))
        rows = self.rows(source[source.after(cursor + 1, "FOR") :] if cursor < len(source) else source)
        self._assignments.fill(names, rows)
        return rows

    def rows(self, source: Phrase) -> Relation:
        """The rows of a query, a cursor, or a query in a string."""
        if source.word(0) in DATA_VERBS:
            return self._statements.returned(source)
        name, end = source.name(0)
        cursor = name[-1].name.lower() if name and source.past(end) >= len(source) else ""
        if rows := self._context.memory.get((CURSOR, cursor)):
            self._pass_arguments(cursor, source.inside(end))
            return rows
        script = self._dynamic.script(source[source.after(source.after(0, "EXECUTE"), "IMMEDIATE") :])
        return (
            self._statements.query_in(script)
            if script
            else self._unknown("the SQL that is built here is unknown")
        )

    def _unknown(self, message: str) -> Relation:
        return Project((), (Output(STAR, Value(self._context.unknown(None, message))),))
