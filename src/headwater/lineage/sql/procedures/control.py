"""Control flow, peeled off the front of each piece.

`IF c THEN INSERT …` is a branch that opens, and an INSERT. So one reader serves the procedures of every
dialect, and a block that it misjudges costs no statement.
"""

from collections.abc import Callable
from dataclasses import replace

from headwater.lineage.relations import Value
from headwater.lineage.sql.context import Context
from headwater.lineage.sql.procedures import routines
from headwater.lineage.sql.procedures.blocks import Block, Blocks, Kind
from headwater.lineage.sql.procedures.commands import Commands
from headwater.lineage.sql.statements.dispatch import DATA_VERBS, Statements, object_at
from headwater.lineage.sql.tables import Table
from headwater.lineage.sql.text.boundaries import statement_end
from headwater.lineage.sql.text.phrases import Phrase
from headwater.lineage.sql.text.script import UnreadableError, is_placeholder

_TRANSACTION_WORDS = frozenset(
    "DEFERRED DISTRIBUTED EXCLUSIVE IMMEDIATE ISOLATION READ TRAN TRANSACTION WORK".split()
)
_AFTER_BEGIN = (("NOT", "ATOMIC"), ("ATOMIC",), ("TRY",), ("CATCH",), ("STATEMENT", "SET"))
_ENDS = {
    **dict.fromkeys(("CASE", "CATCH", "IF"), Kind.BRANCH),
    **dict.fromkeys(("FOR", "LOOP", "REPEAT", "WHILE"), Kind.LOOP),
}
# The words that start a statement and can be nothing else.
_PLAIN_VERBS = DATA_VERBS - {"(", "TABLE", "VALUES"}
_CATALOGS = frozenset({"INFORMATION_SCHEMA", "PG_CATALOG", "SYS", "SYSOBJECTS"})
_HANDLER_VERBS = _PLAIN_VERBS | {"BEGIN", "CALL", "GET", "LEAVE", "RESIGNAL", "ROLLBACK", "SET"}


class Control:
    """`guarded` binds something, reports any failure, and says whether there was none."""

    def __init__(
        self,
        context: Context,
        blocks: Blocks,
        commands: Commands,
        statements: Statements,
        guarded: Callable[[Callable[[Phrase], None], Phrase], bool],
    ) -> None:
        self._context, self._blocks, self._commands, self._guarded = context, blocks, commands, guarded
        self._statements, self._transact = statements, context.habits.transact
        self._unattached: dict[str, Callable[[Table | None], None]] = {}
        self._trigger_functions: dict[str, Callable[[Table | None], None]] = {}

    def finish(self) -> None:
        """Read the trigger functions that no trigger of the script calls, with no table for NEW and OLD."""
        for read in self._unattached.values():
            read(None)

    def follow(self, phrase: Phrase, at: int) -> int | None:
        """Follow any control flow that stands at a position, and give the position after it."""
        word = phrase.word(at)
        if word in ("CREATE", "REPLACE") or (word == "ALTER" and self._transact):
            kind_at = object_at(phrase, at)
            return self._routine(phrase, kind_at) if phrase.word(kind_at) in routines.KINDS else None
        if word in ("PROCEDURE", "FUNCTION") and self._blocks.declaring:
            return self._routine(phrase, at)
        if self._transact and phrase.has(at, "UPDATE", "STATISTICS"):
            return statement_end(phrase, at + 1)
        if word in DATA_VERBS:
            return None
        if word and is_placeholder(name := phrase.tokens[at].text):
            self._context.issues.append(phrase.issue(f"what {name} adds here is unknown", phrase.offset(at)))
            return at + 1
        return _label(phrase, at) or self._block(phrase, at) or self._wrapper(phrase, at)

    def _block(self, phrase: Phrase, at: int) -> int | None:
        blocks = self._blocks
        match word := phrase.word(at):
            case "BEGIN":
                return self._begin(phrase, at)
            case "END":
                return self._end(phrase, at)
            case "DECLARE":
                return self._declare(phrase, at)
            case "ELSE" if self._transact:
                blocks.push(
                    Block(
                        Kind.BRANCH, single=True, conditions=blocks.ended.conditions if blocks.ended else ()
                    )
                )
                return at + 1
            case "IF" | "WHILE" if self._transact:
                body, kind = statement_end(phrase, at), Kind.LOOP if word == "WHILE" else Kind.BRANCH
                blocks.push(Block(kind, single=True, conditions=self._condition(phrase[at + 1 : body])))
                return body
            case "IF" | "CASE":
                body = _through(phrase, at, "THEN")
                test = phrase[at + 1 : body - 1]
                first = test.find(("WHEN",))
                blocks.push(
                    Block(
                        Kind.BRANCH,
                        conditions=self._condition(test[:first]) + self._condition(test[first + 1 :]),
                    )
                )
                return body
            case "ELSIF" | "ELSEIF" | "WHEN" | "ELSE":
                body = at + 1 if word == "ELSE" else _through(phrase, at, "THEN")
                blocks.next_branch(self._condition(phrase[at + 1 : body - 1]))
                return body
            case "EXCEPTION" if phrase.has(at + 1, "WHEN"):
                blocks.push(Block(Kind.BRANCH, handles=True))
                return at + 1
            case "LOOP" | "REPEAT" | "WHILE":
                body = _through(phrase, at, "DO", "LOOP") if word == "WHILE" else at + 1
                blocks.declaring = False
                blocks.push(Block(Kind.LOOP))
                return body
            case "UNTIL":
                return phrase.find(("END",), at)
            case "FOR" | "FOREACH":
                return self._for(phrase, at)
        return None

    def _condition(self, phrase: Phrase) -> tuple[Value, ...]:
        found: list[Value] = []
        # Whether an object exists says nothing of rows.
        if (
            phrase
            and not (self._context.running and self._blocks.routine)
            and not _CATALOGS & set(phrase.words)
        ):
            self._guarded(lambda test: found.append(self._statements.loose_value(test)), phrase)
        return tuple(found)

    def _wrapper(self, phrase: Phrase, at: int) -> int | None:
        """Words before a statement that leave it what it is."""
        following = phrase.word(at + 1)
        match word := phrase.word(at):
            case "FORALL":
                self._commands.assignments.count(following)
                return phrase.find(_PLAIN_VERBS | {"EXECUTE"}, at)
            case "LOCKING" | "LOCK":
                verb = phrase.find(_PLAIN_VERBS, at)
                return verb if phrase.find(("FOR",), at) < verb < len(phrase) else None
            case "EXECUTE" | "STATEMENT" if "STATEMENT" in (word, following):
                return phrase.after(phrase.after(at, "EXECUTE"), "STATEMENT", "SET")
            case "EXECUTE" if following in ("INSERT", "UPSERT"):
                return at + 1
            case "COMPILE":
                return phrase.find(("FOR",), at) + 1
            case "EXPLAIN" if following == "ANALYZE" and phrase.word(at + 2) not in ("SELECT", "WITH"):
                return at + 2 if phrase.word(at + 2) in _PLAIN_VERBS | {"CREATE"} else None
            case "EXPLAIN" if phrase.find(("STATEMENT",), at) < phrase.find(("INSERT",), at) < len(phrase):
                self._blocks.push(Block(Kind.BLOCK, explained=True))
        return None

    def _begin(self, phrase: Phrase, at: int) -> int:
        blocks, following = self._blocks, phrase.word(at + 1)
        alone = at + 1 == len(phrase) and not (self._transact and blocks.top)
        if alone or (following in _TRANSACTION_WORDS and not phrase.has(at + 2, ":=")):
            blocks.statement_done()
            return statement_end(phrase, at, at_lines=not self._transact)
        blocks.declaring = False
        if blocks.top and blocks.top.awaits_begin:
            blocks.top.awaits_begin = False
        else:
            blocks.push(Block(Kind.BRANCH if following == "CATCH" else Kind.BLOCK))
        return max(phrase.after(at + 1, *words) for words in _AFTER_BEGIN)

    def _end(self, phrase: Phrase, at: int) -> int:
        blocks, following = self._blocks, phrase.word(at + 1)
        blocks.end(_ENDS.get(following) if not self._transact or following == "CATCH" else None)
        blocks.declaring = bool(blocks.top and blocks.top.awaits_begin)
        if self._transact:
            return at + 1 + (following in ("TRY", "CATCH"))
        # What it ends and a label may follow. Anything longer is a statement after a missing semicolon.
        at += 1 + (following in _ENDS)
        return (
            len(phrase)
            if len(phrase) <= at + 1
            else at + (not phrase.starts_line(at) and phrase.starts_line(at + 1))
        )

    def _declare(self, phrase: Phrase, at: int) -> int | None:
        if phrase.has(at + 2, "HANDLER", "FOR"):
            self._blocks.push(Block(Kind.BRANCH, single=True))
            return phrase.find(_HANDLER_VERBS, at)
        if self._transact or phrase.has(at + 1, "GLOBAL"):
            return None
        self._blocks.declaring = True
        return at + 1

    def _for(self, phrase: Phrase, at: int) -> int:
        """`FOR r IN query LOOP`, over a cursor, an array or a range of numbers too."""
        body, middle = _through(phrase, at, "LOOP", "DO"), _through(phrase, at, "IN", "AS")
        names, block = phrase[at + 1 : middle - 1], Block(Kind.LOOP)

        def turn(source: Phrase) -> None:
            block.rows = self._commands.cursors.turn(names, source)

        if not self._guarded(turn, phrase[middle : body - 1]):
            self._commands.assignments.lose(names)
        self._blocks.declaring = False
        self._blocks.push(block)
        return body

    def _routine(self, phrase: Phrase, kind_at: int) -> int:
        context, blocks = self._context, self._blocks
        found = routines.header(context, phrase, kind_at)
        self._commands.calls.defined(found.routine)
        if found.table_at and (function := routines.trigger_function(phrase)):
            if read := self._trigger_functions.get(function):
                self._unattached.pop(function, None)
                read(context.table_at(phrase, found.table_at)[0])
            return len(phrase)
        if found.body >= len(phrase) or not routines.has_statements(found, phrase, context):
            return len(phrase)
        if found.quoted and found.returns_trigger:
            name = found.routine.name[-1].lower()
            self._unattached[name] = self._trigger_functions[name] = lambda table: self._read_quoted(
                found._replace(routine=replace(found.routine, table=table)), phrase
            )
            return len(phrase)
        if found.quoted:
            self._read_quoted(found, phrase)
            return len(phrase)
        if self._transact:
            # Its body is the rest of the batch.
            blocks.end_all()
        begins = phrase.find(("BEGIN",), found.body) - found.body in (0, 2) or phrase.has(
            found.body, "DECLARE"
        )
        awaits = (found.declares or begins) and not self._transact
        single = not (awaits or self._transact)
        blocks.push(Block(Kind.ROUTINE, single=single, routine=found.routine, awaits_begin=awaits))
        self._guarded(lambda header: self._commands.enter(found, header), phrase)
        blocks.declaring = found.declares
        return found.body

    def _read_quoted(self, found: routines.Header, phrase: Phrase) -> None:
        self._blocks.push(Block(Kind.ROUTINE, routine=found.routine))
        self._guarded(lambda header: self._commands.enter(found, header), phrase)
        self._guarded(lambda header: self._commands.dynamic.run_string(header, found.body), phrase)
        self._blocks.pop()


def _label(phrase: Phrase, at: int) -> int | None:
    """`<<name>>` and `name:`."""
    if phrase.has(at, "<", "<"):
        return at + 5
    if phrase.has(at, "<<"):
        return at + 3
    return at + 2 if phrase.has(at + 1, ":") and phrase.is_name(at) and not phrase.has(at + 2, "=") else None


def _through(phrase: Phrase, at: int, *words: str) -> int:
    end = phrase.find(words, at + 1)
    if end == len(phrase):
        raise UnreadableError(f"cannot parse the SQL: {words[0]} is missing", phrase.offset(at))
    return end + 1
