"""Walks a script's pieces, and hands each statement on. No failure of one spoils another."""

from collections.abc import Callable
from contextlib import suppress

from headwater.lineage.limits import MAX_FAILURES, MAX_SCRIPT_CHARACTERS
from headwater.lineage.sql.context import Context
from headwater.lineage.sql.procedures.blocks import Blocks
from headwater.lineage.sql.procedures.commands import KNOWN_VERBS, Commands
from headwater.lineage.sql.procedures.control import Control
from headwater.lineage.sql.procedures.dynamic import Dynamic
from headwater.lineage.sql.statements.dispatch import DATA_VERBS, Statements
from headwater.lineage.sql.text.boundaries import statement_end
from headwater.lineage.sql.text.phrases import Phrase
from headwater.lineage.sql.text.pieces import Piece, pieces
from headwater.lineage.sql.text.script import Script, UnreadableError

# These never hold another statement, so one on a line of its own after them is a new one.
_SHORT_VERBS = frozenset({"ADD", "ALTER", "COMMIT", "CREATE", "DROP", "RESET", "SET", "TRUNCATE", "USE"})
_NEVER_DECLARED = DATA_VERBS | {"ALTER", "CALL", "CREATE", "DROP", "EXECUTE", "SET", "TRUNCATE"}
_MAX_SCRIPT_DEPTH = 8


class _TooManyFailures(BaseException):
    """Ends the walk from any depth, past every handler that keeps one failure to its statement."""


class Flow:
    def __init__(self, context: Context, statements: Statements) -> None:
        self._context, self._habits, self._statements = context, context.habits, statements
        self._blocks = Blocks(context, statements.targets)
        self._commands = Commands(context, statements, self._blocks, Dynamic(context, self._inner))
        self._control = Control(context, self._blocks, self._commands, statements, self._guarded)
        self._run_together = False
        """The piece at hand has shown that it holds statements with no semicolons between them."""
        self._failures = 0
        self._allowance = MAX_SCRIPT_CHARACTERS

    def run(self, script: Script) -> None:
        try:
            self._script(script)
            self._control.finish()
            self._commands.calls.finish()
        except _TooManyFailures:
            message = f"the rest is left out after {MAX_FAILURES} failures; is the dialect right?"
            self._context.unknown(None, message)
        except Exception as error:  # Ending a routine or a call asks the catalog, which may fail.
            self._context.issues.append(self._context.issue_of(error))

    def _script(self, script: Script) -> None:
        for piece in pieces(script, self._habits.lexis):
            if piece.fault or piece.text.strip():
                self._piece(script, piece)
            if piece.ends_batch:
                self._blocks.end_all()
        self._blocks.end_all()

    def _inner(self, script: Script) -> None:
        """A quoted body, or SQL in a string."""
        self._allowance -= len(script.text)
        if self._allowance < 0 or script.depth > _MAX_SCRIPT_DEPTH:
            raise UnreadableError("there is too much SQL inside strings")
        blocks, context = self._blocks, self._context
        floor, phrase, blocks.floor = blocks.floor, context.phrase, len(blocks.open)
        try:
            self._script(script)
        finally:
            blocks.floor, context.phrase = floor, phrase

    def _piece(self, script: Script, piece: Piece) -> None:
        context = self._context
        try:
            context.phrase = phrase = context.reader.phrase(script, piece)
        except UnreadableError as error:
            context.phrase = Phrase(script, piece.start, piece.text, ())
            self._fail(piece.fault or UnreadableError(str(error), len(piece.text) - len(piece.text.lstrip())))
            return
        if piece.fault:
            self._fail(piece.fault, phrase)
            return
        at = 0
        while at < len(phrase):
            try:
                after = self._control.follow(phrase, at)
            except Exception as error:
                context.phrase = phrase[at : at + 1]
                self._fail(error)
                return
            at = self._statement(phrase, at) if after is None else max(after, at + 1)

    def _statement(self, phrase: Phrase, at: int) -> int:
        """Bind the plain statement that starts at a position, and give the position after it."""
        blocks = self._blocks
        blocks.declaring &= phrase.has(at - 1, "DECLARE") or self._declares(phrase, at)
        if blocks.declaring:
            self._guarded(self._commands.declarations.declare, phrase[at:])
            return len(phrase)
        if self._habits.transact:
            end = statement_end(phrase, at)
        elif phrase.word(at) in _SHORT_VERBS or self._run_together:
            end = statement_end(phrase, at, at_lines=True, firm=not self._run_together)
        else:
            end = len(phrase)
        statement = phrase[at:end] if at or end < len(phrase) else phrase
        error = self._attempt(self._commands.bind, statement)
        if isinstance(error, UnreadableError):
            split = statement_end(statement, 0, at_lines=True)
            if split < len(statement) and (error.offset or 0) >= statement.offset(split):
                # The first part is whole, so a semicolon was forgotten.
                end, statement = at + split, statement[:split]
                error = self._attempt(self._commands.bind, statement)
                self._run_together = True
        self._run_together &= end < len(phrase)
        if error:
            self._fail(error, statement)
        blocks.statement_done()
        return end

    def _declares(self, phrase: Phrase, at: int) -> bool:
        """After a DECLARE, whether this is one more declaration."""
        verb = phrase.word(at)
        if verb in _NEVER_DECLARED:
            return False
        if self._habits.declare_sections or verb == "CURSOR":
            return True
        return verb not in KNOWN_VERBS and phrase.is_name(at) and phrase.is_name(at + 1)

    def _guarded(self, bind: Callable[[Phrase], None], phrase: Phrase) -> bool:
        """Bind something, and say whether that went well."""
        if error := self._attempt(bind, phrase):
            self._fail(error)
        return error is None

    def _attempt(self, bind: Callable[[Phrase], None], phrase: Phrase) -> Exception | None:
        self._context.phrase = phrase
        try:
            if not self._blocks.is_dormant:
                bind(phrase)
        except Exception as error:  # A failure of lineage must not fail a run.
            return error
        return None

    def _fail(self, error: Exception, statement: Phrase | None = None) -> None:
        self._context.issues.append(self._context.issue_of(error))
        if statement and not self._blocks.is_dormant:
            with suppress(Exception):  # The catalog may be what failed.
                self._statements.keep_tables(statement)
        self._failures += 1
        if self._failures >= MAX_FAILURES:
            raise _TooManyFailures
