"""The statements of procedural SQL that are not control flow: calls, cursors, RETURN, SELECT … INTO."""

import re
from collections.abc import Callable

from headwater.lineage.model import Issue
from headwater.lineage.relations import TRANSFORMATION, UNKNOWN, Relation, Value
from headwater.lineage.sql.context import Context
from headwater.lineage.sql.memory import CURSOR
from headwater.lineage.sql.procedures.assignments import Assignments
from headwater.lineage.sql.procedures.blocks import Blocks, Routine
from headwater.lineage.sql.procedures.dynamic import text_of
from headwater.lineage.sql.procedures.routines import Header
from headwater.lineage.sql.scope import Scope
from headwater.lineage.sql.statements.dispatch import DATA_VERBS, QUERY_VERBS, Statements
from headwater.lineage.sql.text.phrases import Phrase
from headwater.lineage.sql.text.pieces import pieces
from headwater.lineage.sql.text.script import Script, UnreadableError

_IDLE = frozenset(
    """
    BREAK CLOSE CONTINUE EXIT GET GOTO ITERATE LEAVE MOVE NULL PERFORM PRINT RAISE RAISERROR RESIGNAL SIGNAL
    THROW WAITFOR
    """.split()
)
_OWN = frozenset({"CALL", "DECLARE", "DO", "EXEC", "EXECUTE", "FETCH", "LET", "OPEN", "PREPARE", "RETURN"})
# Built-in routines that write no table.
_HARMLESS = re.compile(
    r"dbms_(application_info|lock|output|stats)\.|raise_application_error|(sys\.)?sp_\w+extendedproperty"
)


class Commands:
    def __init__(
        self,
        context: Context,
        statements: Statements,
        assignments: Assignments,
        blocks: Blocks,
        run: Callable[[Script], None],
    ) -> None:
        self._context, self._statements, self._assignments = context, statements, assignments
        self._blocks, self._run = blocks, run
        self._routines: set[str] = set()
        """The names of those that the script defines."""
        self._prepared: set[str] = set()
        self._calls: list[tuple[str, Issue]] = []

    def knows(self, verb: str) -> bool:
        return verb in _IDLE or verb in _OWN

    def defined(self, routine: Routine) -> None:
        self._routines.add(routine.name[-1].lower())

    def count(self, name: str) -> None:
        self._assignments.count(name)

    def finish(self) -> None:
        """Report the calls of routines whose bodies were not read."""
        read = self._prepared | (set() if self._context.running else self._routines)
        self._context.issues += [issue for name, issue in self._calls if name not in read]

    def bind(self, phrase: Phrase) -> None:
        verb, assignments = phrase.word(0), self._assignments
        name_end = phrase.name(0)[1]
        if verb in DATA_VERBS and not phrase.has(1, ":="):
            self._data(phrase)
        elif name_end and self._is_assignment(phrase, name_end):
            assignments.set(phrase)
        elif verb == "SET" and assignments.is_variable(phrase, phrase.after(1, "VARIABLE")):
            assignments.set(phrase[phrase.after(1, "VARIABLE") :])
        elif phrase.has(0, "DECLARE", "GLOBAL"):
            self._statements.bind_create(phrase)
        elif verb in ("DECLARE", "LET"):
            assignments.declare(phrase[1:])
        elif verb in ("EXEC", "EXECUTE", "CALL"):
            self._execute(phrase)
        elif verb == "PREPARE":
            self._prepare(phrase)
        elif verb == "DO":
            body = next((at for at in range(len(phrase)) if phrase.string(at) is not None), None)
            if body is not None:
                self.run_string(phrase, body)
        elif verb == "OPEN" and (query := phrase.find(("FOR",))) < len(phrase):
            rows = self._rows(
                phrase[
                    query + 1 : phrase.find(("USING",), query)
                    if not phrase.has(query + 1, "SELECT")
                    else len(phrase)
                ]
            )
            self._context.memory.set((CURSOR, self._context.name(phrase, 1)[0][-1].lower()), rows)
        elif verb == "FETCH":
            self._fetch(phrase)
        elif verb == "RETURN":
            self._return(phrase[phrase.after(1, "QUERY") :])
        elif verb == "GET" and (mark := phrase.find(("=", ":="))) < len(phrase):
            assignments.count("".join(phrase.words[mark - 1 - phrase.has(mark - 2, "@") : mark]))
        elif verb in _IDLE or verb == "OPEN":
            return
        elif (
            self._blocks.open
            and name_end
            and phrase.past(name_end) >= len(phrase)
            and not self._statements.knows(verb)
        ):
            self._call(phrase, 0)
        else:
            self._statements.bind(phrase)

    def enter(self, found: Header, phrase: Phrase) -> None:
        """Declare what a routine's header gives its body."""
        context, assignments = self._context, self._assignments
        assignments.parameters(found.parameters)
        assignments.triggering = None
        if found.result_at and found.routine.result_table:
            self._statements.declare_table(
                found.routine.result_table, phrase[found.result_at : phrase.past(found.result_at)]
            )
        if found.table_at:
            table = assignments.triggering = context.table_at(phrase, found.table_at)[0]
            for record in ("new", "old"):
                context.variables.assign_row(record, table.relation)
            for name in ("inserted", "deleted") if context.habits.transact else ():
                context.tables.temporary((name,), table.relation)

    def turn(self, names: Phrase, source: Phrase) -> Relation | None:
        """Give a loop's variables their values, and give the rows that it turns over, if it does."""
        context, assignments = self._context, self._assignments
        variables = assignments.names(names[: names.find(("SLICE",))])
        if source.has(0, "ARRAY"):
            tree = context.parse(source[1:], expression=True)
            uses, text = self._statements.queries.expressions.value(tree, Scope.empty(context))
            context.variables.assign(
                variables[0][0], Value(tuple(use.under(TRANSFORMATION) for use in uses), text)
            )
            return None
        written = source.text[source.offset() : source.tokens[-1].end + 1] if source else ""
        is_query = source.word(0) in QUERY_VERBS and "SELECT" in source.words
        if not is_query and (".." in written or source.find(("TO",)) < len(source)):
            assignments.count(variables[0][0])
            return None
        cursor = source.find(("CURSOR",))
        rows = self._rows(source[source.after(cursor + 1, "FOR") :] if cursor < len(source) else source)
        assignments.fill(variables, rows)
        return rows

    def lose(self, names: Phrase) -> None:
        """Variables whose values could not be worked out."""
        for item in names.items():
            if parts := item.name(0)[0]:
                self._context.variables.assign(parts[0].name.removeprefix(":"), Value((UNKNOWN,)))

    def run_string(self, phrase: Phrase, at: int) -> None:
        token = phrase.tokens[at]
        inside = phrase.text.find(token.text, token.start, token.end + 1)
        start = phrase.start + max(inside, token.start)
        self._run(Script(token.text, phrase.script, start, verbatim=inside >= 0))

    def _is_assignment(self, phrase: Phrase, end: int) -> bool:
        if phrase.word(end) in ("(", "["):
            end = phrase.past(end)
            end = phrase.name(end + 1)[1] if phrase.has(end, ".") else end
        return phrase.has(end, ":=") or (phrase.has(end, "=") and self._assignments.is_variable(phrase))

    def _data(self, phrase: Phrase) -> None:
        """A query or a change, which may put its row into variables."""
        statements, assignments, routine = self._statements, self._assignments, self._blocks.routine
        if (into := self._into(phrase)) is not None:
            start, first, stop = into
            if phrase.word(first) in ("OUTFILE", "DUMPFILE"):
                statements.export(phrase.string(first + 1) or "", phrase.without(start, stop))
                return
            try:
                assignments.fill(
                    assignments.names(phrase[first:stop]), statements.returned(phrase.without(start, stop))
                )
            except Exception:
                self.lose(phrase[first:stop])
                raise
        elif self._context.habits.transact and _assigns(phrase):
            assignments.select(phrase)
        elif phrase.has(0, "INSERT") and (call := phrase.find(("EXEC", "EXECUTE"))) < len(phrase):
            raise UnreadableError("the rows that this EXECUTE gives are unknown", phrase.offset(call))
        elif (
            routine
            and not routine.is_procedure
            and phrase.word(0) in QUERY_VERBS
            and not routine.result_table
        ):
            if routine.returns_rows:
                self._return(phrase)
            else:
                statements.rows(phrase)
        elif ":=" in phrase.words and self._context.running:
            statements.returned(phrase)
        else:
            statements.bind(phrase)

    def _into(self, phrase: Phrase) -> tuple[int, int, int] | None:
        """Where `INTO a, b` starts, where its variables do, and where it ends. None if there are none."""
        if "INTO" not in phrase.words:
            return None
        verb = phrase.find(DATA_VERBS - {"WITH", "("})
        after = (
            phrase.find(("RETURNING", "RETURN"), verb) if phrase.word(verb) not in ("SELECT", "SEL") else verb
        )
        start = phrase.find(("INTO", "BULK", "BULK COLLECT INTO"), after)
        if start == len(phrase) or self._context.habits.transact:
            return None
        first = phrase.after(phrase.find(("INTO", "BULK COLLECT INTO"), start) + 1, "STRICT")
        if phrase.word(first) in ("OUTFILE", "DUMPFILE"):
            return start, first, phrase.find(("FROM",), first)
        parts, stop = phrase.name(first)
        count = 0
        while stop > first:
            stop = phrase.past(stop) if phrase.has(stop, "(") and phrase.has(stop + 2, ")") else stop
            count += 1
            if not phrase.has(stop, ",") or phrase.name(stop + 1)[1] == stop + 1:
                break
            stop = phrase.name(stop + 1)[1]
        named = bool(parts) and (parts[0].name[0] in "@:" or parts[0].name in self._context.variables)
        in_body = bool(self._blocks.open) and phrase.word(first) not in (
            "TEMP",
            "TEMPORARY",
            "TABLE",
            "UNLOGGED",
        )
        return (start, first, stop) if count and (named or count > 1 or in_body) else None

    def _rows(self, source: Phrase) -> Relation:
        """The rows of a query, a cursor, or a query in a string."""
        context = self._context
        if source.word(0) in DATA_VERBS:
            return self._statements.returned(source)
        name, end = source.name(0)
        if name and source.past(end) >= len(source) and (CURSOR, name[-1].name.lower()) in context.memory:
            return self._assignments.cursor((name[-1].name,))
        script = self._dynamic(source[source.after(source.after(0, "EXECUTE"), "IMMEDIATE") :])
        for piece in pieces(script, context.habits.lexis) if script else ():
            outer, context.phrase = context.phrase, context.reader.phrase(script or Script(""), piece)
            try:
                return self._statements.returned(context.phrase)
            except UnreadableError as error:
                raise UnreadableError(str(error)) from None
            finally:
                context.phrase = outer
        return self._assignments.unknown_rows("the SQL that is built here is unknown")

    def _dynamic(self, source: Phrase) -> Script | None:
        """The SQL that an expression builds. None if nothing of it is known."""
        context = self._context
        source = source[: source.find(("INTO", "USING", "AT", "WITH", "BULK"))]
        found = text_of(context.parse(source, expression=True), context)
        if not found:
            return None
        if not found[1]:
            context.unknown(None, "this SQL is put together as it runs, so it may do more than is shown")
        return Script(found[0], source.script, source.start + source.offset(), verbatim=False)

    def _execute(self, phrase: Phrase) -> None:
        at = phrase.after(1, "IMMEDIATE")
        parts, end = phrase.name(at)
        called = at == 1
        if parts and phrase.has(end, "="):
            at = end + 1
            parts, end = phrase.name(at)
        name = parts[-1].name.lower() if parts else ""
        if phrase.has(1, "AS"):
            return
        if name == "sp_executesql":
            source = phrase[end:].items()[0] if end < len(phrase) else phrase[:0]
            source = source[source.find(("=",)) + 1 :] if source.has(source.name(0)[1], "=") else source
        elif phrase.has(0, "CALL") or (
            parts
            and called
            and name != "format"
            and parts[0].name not in self._context.variables
            and name != "concat"
        ):
            self._call(phrase, at)
            return
        else:
            source = phrase[at:]
        if (into := source.find(("INTO",))) < len(source):
            names = source[source.after(into + 1, "STRICT") : source.find(("USING",), into)]
            self.lose(names)
            self._assignments.fill(self._assignments.names(names), self._rows(source))
        else:
            self._run_dynamic(source)

    def _prepare(self, phrase: Phrase) -> None:
        """A prepared statement is taken to be run."""
        self._prepared.add(self._context.name(phrase, 1)[0][-1].lower())
        mark = phrase.find(("AS", "FROM"))
        if phrase.word(mark + 1) in DATA_VERBS:
            self._data(phrase[mark + 1 :])
        elif mark < len(phrase):
            self._run_dynamic(phrase[mark + 1 :])

    def _run_dynamic(self, source: Phrase) -> None:
        if len(source) == 1 and source.string(0) is not None:
            self.run_string(source, 0)
        elif script := self._dynamic(source):
            self._run(script)
        else:
            self._context.unknown(None, "the SQL that is run here is unknown")

    def _call(self, phrase: Phrase, at: int) -> None:
        name = self._context.name(phrase, at)[0]
        written = ".".join(name)
        if not _HARMLESS.match(written.lower()):
            self._calls.append(
                (name[-1].lower(), phrase.issue(f"what {written} does is unknown", phrase.offset(at)))
            )

    def _fetch(self, phrase: Phrase) -> None:
        into = phrase.find(("INTO", "BULK"))
        if 1 < into < len(phrase):
            first = phrase.find(("INTO", "BULK COLLECT INTO"), into) + 1
            cursor = self._context.name(phrase, into - 1 - phrase.has(into - 2, "@"))[0]
            names = self._assignments.names(phrase[first : phrase.find(("LIMIT",), first)])
            self._assignments.fill(names, self._assignments.cursor(cursor))

    def _return(self, phrase: Phrase) -> None:
        routine = self._blocks.routine
        if routine and routine.returns_rows and (phrase.word(0) in QUERY_VERBS or phrase.has(0, "EXECUTE")):
            rows = self._rows(phrase)
            routine.result = rows if routine.result is None else self._statements.union(routine.result, rows)


def _assigns(phrase: Phrase) -> bool:
    """Whether a T-SQL statement is `SELECT @v = …`."""
    verb = phrase.find(DATA_VERBS - {"WITH", "("})
    first = phrase.find(("@", "FROM", ","), verb)
    end = phrase.name(first)[1]
    assigned = phrase.has(end, "=") or (phrase.has(end + 1, "=") and len(phrase.word(end)) == 1)
    return (
        phrase.has(verb, "SELECT")
        and phrase.has(first, "@")
        and assigned
        and phrase.find(("=",), verb) >= end
    )
