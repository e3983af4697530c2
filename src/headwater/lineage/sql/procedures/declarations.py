"""Declarations of variables, records, cursors and parameters."""

from headwater.lineage.relations import CONSTANT, Output, Project, Recursion, Use, Value
from headwater.lineage.sql.context import Context
from headwater.lineage.sql.memory import CURSOR
from headwater.lineage.sql.procedures.assignments import ASSIGNS, Assignments
from headwater.lineage.sql.procedures.blocks import Parameter
from headwater.lineage.sql.statements.dispatch import Statements
from headwater.lineage.sql.text.phrases import Phrase

_MODES = ("IN", "INOUT", "OUT", "VARIADIC")


class Declarations:
    def __init__(self, context: Context, statements: Statements, assignments: Assignments) -> None:
        self._context, self._statements, self._assignments = context, statements, assignments
        self._record_types: dict[str, tuple[str, ...]] = {}
        self.cursor_parameters: dict[str, list[Parameter]] = {}

    def declare(self, phrase: Phrase) -> None:
        """What follows DECLARE or LET, or one entry of a section of declarations."""
        at = phrase.after(0, "OR", "REPLACE")
        # Spark's `DECLARE VARIABLE a`.
        at += phrase.word(at) in ("VAR", "VARIABLE") and self._context.habits.partition_columns
        phrase = phrase[at:]
        if phrase.word(0) in ("SUBTYPE", "TYPE") and phrase.has(2, "IS"):
            self._record_types[phrase.word(1)] = self._fields_of(phrase[phrase.after(3, "TABLE", "OF") :])
        elif phrase.find(("CURSOR",)) < len(phrase) or phrase.has(1, "RESULTSET"):
            self._cursor(phrase)
        elif not phrase.has(0, "PRAGMA"):
            # In T-SQL each has its own type and value, and in `DECLARE a, b INT DEFAULT 0` they share them.
            for item in phrase.items() if phrase.has(0, "@") else [phrase]:
                self._variables(item)

    def parameters(self, listed: Phrase) -> list[Parameter]:
        parameters = []
        for item in listed.items():
            at = next(i for i in range(len(item) + 1) if item.word(i) not in _MODES)
            if parts := item.name(at)[0]:
                name = parts[0].name.lower()
                given = Recursion(("",), Project((), (Output("", Value((CONSTANT,))),)))
                parameters.append(Parameter(name, given, bool({"OUT", "INOUT", "OUTPUT"} & set(item.words))))
                self._context.variables.declare(name)
                self._context.variables.assign(name, Value((Use(given, 0),)))
        return parameters

    def _variables(self, phrase: Phrase) -> None:
        context = self._context
        name, end = context.name(phrase, 0)
        if phrase.has(columns := phrase.after(end, "AS"), "TABLE", "("):
            self._statements.declare_table(name, phrase[columns + 1 :])
            return
        names = [name]
        while phrase.has(end, ","):
            name, end = context.name(phrase, end + 1)
            names.append(name)
        mark = phrase.find((*ASSIGNS, "DEFAULT"), end)
        for name in names:
            context.variables.declare(name[0], self._fields_of(phrase[end:mark]))
            self._assignments.assign(name, phrase[mark + 1 :] if mark < len(phrase) else None)

    def _fields_of(self, kind: Phrase) -> tuple[str, ...]:
        """The fields of `RECORD (…)`, `t%ROWTYPE` or a type that is one of those, where they are known."""
        context = self._context
        if kind.has(0, "RECORD", "("):
            return tuple(context.column_at(item, 0)[0] for item in kind.inside(1).items())
        parts, end = kind.name(0)
        if not (parts and kind.has(end, "%", "ROWTYPE")):
            return self._record_types.get(kind.word(0), ())
        cursor = context.memory.get((CURSOR, parts[-1].name.lower()))
        return (cursor or context.table_at(kind, 0)[0].relation).columns

    def _cursor(self, phrase: Phrase) -> None:
        name, end = self._context.name(phrase, phrase.after(0, "CURSOR"))
        marker = phrase.find(("FOR", "IS", ":=", "DEFAULT"), end)
        listed = phrase.find(("(",), end)
        given = self.parameters(phrase.inside(listed)) if listed < marker else []
        self.cursor_parameters[name[-1].lower()] = given
        if query := phrase[marker + 1 :]:
            self._assignments.open(name, query)
        for parameter in given:
            self._context.variables.forget(parameter.name)
