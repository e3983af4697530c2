"""Sends each plain statement of a script on: to variables, cursors and calls, or else to the tables."""

from headwater.lineage.relations import Use
from headwater.lineage.sql.context import Context
from headwater.lineage.sql.procedures.assignments import Assignments
from headwater.lineage.sql.procedures.bindings import bound
from headwater.lineage.sql.procedures.blocks import Blocks
from headwater.lineage.sql.procedures.calls import Calls
from headwater.lineage.sql.procedures.cursors import Cursors
from headwater.lineage.sql.procedures.declarations import Declarations
from headwater.lineage.sql.procedures.dynamic import Dynamic
from headwater.lineage.sql.procedures.routines import Header
from headwater.lineage.sql.statements.dispatch import DATA_VERBS, IDLE_VERBS, QUERY_VERBS, Statements
from headwater.lineage.sql.text.phrases import Phrase
from headwater.lineage.sql.text.script import Script, UnreadableError

_IDLE = frozenset(
    """
    BREAK CLOSE CONTINUE EXIT GOTO ITERATE LEAVE MOVE NULL PERFORM PRINT RAISE RAISERROR RESIGNAL SIGNAL
    THROW WAITFOR
    """.split()
)
_OWN = frozenset("CALL DECLARE DO EXEC EXECUTE FETCH GET LET OPEN PREPARE RETURN".split())
KNOWN_VERBS = _IDLE | _OWN | IDLE_VERBS | DATA_VERBS | {"ALTER", "CREATE", "DROP", "TRUNCATE", "USE"}
_MAIN_VERBS = DATA_VERBS - {"WITH", "("}
_BEFORE_TABLES = ("TABLE", "TEMP", "TEMPORARY", "UNLOGGED")


class Commands:
    def __init__(self, context: Context, statements: Statements, blocks: Blocks, dynamic: Dynamic) -> None:
        self._context, self._statements, self._blocks, self.dynamic = context, statements, blocks, dynamic
        self.assignments = Assignments(context, statements, blocks)
        self.declarations = Declarations(context, statements, self.assignments)
        self.calls = Calls(context, statements)
        self.cursors = Cursors(context, statements, self.assignments, dynamic, self._pass_to_cursor)
        self._prepared: dict[str, Phrase | Script | None] = {}

    def bind(self, phrase: Phrase) -> None:
        verb, assignments = phrase.word(0), self.assignments
        if verb in DATA_VERBS and not phrase.has(1, ":="):
            self._data(phrase)
        elif assignments.is_assignment(phrase):
            assignments.set(phrase)
        elif verb == "SET" and assignments.is_variable(phrase, start := phrase.after(1, "VARIABLE")):
            assignments.set(phrase[start:])
        elif verb in _OWN:
            self._procedural(phrase)
        elif verb not in KNOWN_VERBS and self._blocks.open and _is_call(phrase):
            self.calls.call(phrase)
        elif verb not in _IDLE:
            self._statements.bind(phrase)

    def enter(self, found: Header, phrase: Phrase) -> None:
        """Declare what a routine's header gives its body."""
        context, routine = self._context, found.routine
        routine.parameters = self.declarations.parameters(found.parameters)
        if found.result_at and routine.result_table:
            columns = phrase[found.result_at : phrase.past(found.result_at)]
            self._statements.declare_table(routine.result_table, columns)
        if found.table_at:
            routine.table = context.table_at(phrase, found.table_at)[0]
        if table := routine.table:
            for record in ("new", "old"):
                context.variables.assign_row(record, table.relation)
            for name in routine.transition_tables if context.habits.transact else ():
                context.tables.temporary((name,), table.relation)

    def _pass_to_cursor(self, name: str, listed: Phrase) -> None:
        self.calls.pass_arguments(listed, self.declarations.cursor_parameters.get(name, []))

    def _procedural(self, phrase: Phrase) -> None:
        match phrase.word(0):
            case "DECLARE" if phrase.has(1, "GLOBAL"):
                self._statements.bind_create(phrase)
            case "DECLARE" | "LET":
                self.declarations.declare(phrase[1:])
            case "CALL":
                self.calls.call(phrase[1:])
            case "EXEC" | "EXECUTE":
                self._execute(phrase)
            case "PREPARE":
                self._prepare(phrase)
            case "DO":
                for body in [at for at in range(len(phrase)) if phrase.string(at) is not None][:1]:
                    self.dynamic.run_string(phrase, body)
            case "OPEN":
                self.cursors.open(phrase)
            case "FETCH":
                self.cursors.fetch(phrase)
            case "RETURN":
                self._return(phrase[phrase.after(1, "QUERY") :])
            case "GET" if (mark := phrase.find(("=", ":="))) < len(phrase):
                self.assignments.count("".join(phrase.words[mark - 1 - phrase.has(mark - 2, "@") : mark]))

    def _data(self, phrase: Phrase) -> None:
        """A query or a change, which may put its row into variables."""
        statements, routine = self._statements, self._blocks.routine
        in_function = routine and not (routine.is_procedure or routine.result_table)
        if into := self._into(phrase):
            start, first, stop = into
            rest = phrase.without(start, stop)
            if (path := phrase.string(first + 1)) is not None:
                statements.export(path, rest)
            else:
                self.assignments.fill_from(phrase[first:stop], lambda: statements.returned(rest))
        elif self._context.habits.transact and _assigns(phrase):
            self.assignments.select(phrase)
        elif phrase.has(0, "INSERT") and (call := phrase.find(("EXEC", "EXECUTE"))) < len(phrase):
            raise UnreadableError("the rows that this EXECUTE gives are unknown", phrase.offset(call))
        elif in_function and phrase.word(0) in QUERY_VERBS:
            # Its rows are the function's result, and go to no client.
            self._return(phrase)
        elif self._context.running and ":=" in phrase.words:
            statements.returned(phrase)
        else:
            statements.bind(phrase)

    def _into(self, phrase: Phrase) -> tuple[int, int, int] | None:
        """Where `INTO a, b` starts, where its variables do, and where it ends. None if there are none."""
        if "INTO" not in phrase.words or self._context.habits.transact:
            return None
        verb = phrase.find(_MAIN_VERBS)
        clause = (
            verb if phrase.word(verb) in ("SELECT", "SEL") else phrase.find(("RETURNING", "RETURN"), verb)
        )
        start = phrase.find(("INTO", "BULK"), clause)
        first = phrase.after(phrase.find(("INTO",), start) + 1, "STRICT")
        if phrase.word(first) in ("OUTFILE", "DUMPFILE") and phrase.string(first + 1) is not None:
            return start, first, phrase.find(("FROM",), first)
        parts, stop = phrase.name(first)
        several = False
        while parts:
            stop = stop + 3 if phrase.has(stop, "(") and phrase.has(stop + 2, ")") else stop
            if not (phrase.has(stop, ",") and phrase.name(stop + 1)[0]):
                break
            several, stop = True, phrase.name(stop + 1)[1]
        if not parts or phrase.word(first) in _BEFORE_TABLES:
            return None
        named = parts[0].name[0] in "@:" or parts[0].name in self._context.variables
        return (start, first, stop) if named or several or self._blocks.open else None

    def _execute(self, phrase: Phrase) -> None:
        """A call, a prepared statement, or SQL in a string."""
        immediate = phrase.has(1, "IMMEDIATE")
        source = phrase[1 + immediate :]
        parts, end = source.name(0)
        if parts and source.has(end, "="):
            source = source[end + 1 :]
            parts, end = source.name(0)
        name = parts[-1].name.lower() if parts else ""
        values = source[source.find(("USING",)) + 1 :]
        if name in self._prepared:
            self._execute_prepared(
                self._prepared[name], source.inside(end) if source.has(end, "(") else values
            )
            return
        if name == "sp_executesql" and end < len(source):
            source = source[end:]
            values = source[source.find((",",), source.find((",",)) + 1) + 1 :]
            source = source[source.find(("=",)) + 1 if source.has(2, "=") else 0 : source.find((",",))]
        elif name and not (
            immediate or name in ("concat", "format") or parts[0].name in self._context.variables
        ):
            if name != "as":
                self.calls.call(source)
            return
        into = source.find(("INTO",))
        names = source[source.after(into + 1, "STRICT") : source.find(("USING",), into)]
        with bound(self._context, self._statements, values[: values.find(("INTO", "RETURNING"))]):
            if names:
                self.assignments.fill_from(names, lambda: self.cursors.rows(source))
            else:
                self.dynamic.run(source)

    def _prepare(self, phrase: Phrase) -> None:
        source = phrase[phrase.find(("AS", "FROM")) + 1 :]
        prepared = source if source.word(0) in DATA_VERBS else self.dynamic.script(source, binds=True)
        self._prepared[self._context.name(phrase, 1)[0][-1].lower()] = prepared

    def _execute_prepared(self, prepared: Phrase | Script | None, values: Phrase) -> None:
        with bound(self._context, self._statements, values):
            if isinstance(prepared, Phrase):
                self._context.phrase = prepared
                self._data(prepared)
            else:
                self.dynamic.run_script(prepared)

    def _return(self, phrase: Phrase) -> None:
        routine, statements = self._blocks.routine, self._statements
        is_query = phrase.word(0) in QUERY_VERBS - {"(", "TABLE"}
        if not (routine and phrase):
            return
        if routine.is_procedure:
            if phrase.has(0, "TABLE", "("):
                statements.targets.result(self.cursors.rows(phrase.inside(1)))
        elif not routine.returns_rows:
            rows = statements.returned(phrase) if is_query else None
            uses = (
                [Use(rows, at) for at in (None, *range(len(rows.columns)))]
                if rows
                else statements.loose_value(phrase).uses
            )
            self._context.functions.setdefault(routine.name[-1].lower(), []).extend(uses)
        elif phrase.word(0) in QUERY_VERBS or phrase.has(0, "EXECUTE"):
            rows = self.cursors.rows(phrase)
            routine.result = rows if routine.result is None else statements.union(routine.result, rows)


def _is_call(phrase: Phrase) -> bool:
    """In PL/SQL, a procedure's name alone calls it."""
    end = phrase.name(0)[1]
    return end == len(phrase) or (end > 0 and phrase.has(end, "(") and phrase.past(end) == len(phrase))


def _assigns(phrase: Phrase) -> bool:
    """Whether a T-SQL statement is `SELECT @v = …`."""
    verb = phrase.find(_MAIN_VERBS)
    equals = phrase.find(("=", "FROM", ","), verb)
    name_end = equals - (phrase.word(equals - 1) in tuple("+-*/%&|^"))
    return phrase.has(verb, "SELECT") and phrase.has(equals, "=") and phrase.has(name_end - 2, "@")
