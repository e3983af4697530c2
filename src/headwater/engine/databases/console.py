"""The SQL console: runs a script for someone who waits to see its rows."""

import time
from dataclasses import replace
from typing import BinaryIO, Literal

from headwater.connectors.cancellation import Cancellation
from headwater.connectors.console import Console, Interactive
from headwater.connectors.registry import require
from headwater.engine.databases.download import Download
from headwater.engine.databases.grid import MOST_ROWS, Grid, Room, cut
from headwater.engine.databases.inputs import check_range, check_text
from headwater.engine.databases.model import StatementResult
from headwater.errors import Cancelled, DefinitionError, HeadwaterError
from headwater.spec.connections import Connection
from headwater.sql.statements import Statement, split_statements

SCRIPT_CHARACTERS = 1_000_000
MOST_STATEMENTS = 1_000
_SHOWN_CHARACTERS = 200
_ERROR_CHARACTERS = 2_000


def execute(
    connection: Connection, cancellation: Cancellation, sql: str, *, read_only: bool, max_rows: int
) -> list[StatementResult]:
    """A result for each statement, and one more if the script leaves a transaction open."""
    check_range(max_rows, 1, MOST_ROWS, "the number of rows")
    database = require(connection, Interactive, "run SQL")
    statements = _statements(sql, database)
    results: list[StatementResult] = []
    try:
        with database.open_console(cancellation, read_only=read_only) as console:
            script = _Script(console, cancellation, read_only, max_rows)
            for statement in statements:
                results.append(script.run(statement))
                if results[-1].status != "done":
                    break
            else:
                results += script.left_open()
    except Cancelled:
        # While it connected, or waited for its turn on a file.
        results = [replace(_skipped(statements[0]), status="cancelled")]
    return results + [_skipped(statement) for statement in statements[len(results) :]]


def write_csv(
    connection: Connection, cancellation: Cancellation, sql: str, file: BinaryIO, number: int | None = None
) -> int:
    """Of the only statement, or of the one with this number. If it raises, the file is incomplete."""
    database = require(connection, Interactive, "run SQL")
    statements = _statements(sql, database)
    if number is not None:
        check_range(number, 1, len(statements), "the number of the statement")
        statements = [statements[number - 1]]
    if len(statements) > 1:
        raise DefinitionError(f"a download is of one query, not of {len(statements)} statements")
    download = Download(file)
    with database.open_console(cancellation, read_only=True) as console:
        console.check_read_only(statements[0].sql)
        console.run(statements[0].sql, download)
    return download.finish()


def _statements(sql: str, database: Interactive) -> list[Statement]:
    if len(sql) > SCRIPT_CHARACTERS:
        raise DefinitionError(f"the console takes at most {SCRIPT_CHARACTERS:,} characters; use a sql step")
    check_text(sql, "SQL")
    statements = split_statements(sql, database.dialect)
    if not statements:
        raise DefinitionError("the script has no statement")
    if len(statements) > MOST_STATEMENTS:
        raise DefinitionError(f"the console takes at most {MOST_STATEMENTS:,} statements; use a sql step")
    return statements


def _skipped(statement: Statement) -> StatementResult:
    return StatementResult(
        statement.line, cut(statement.sql, _SHOWN_CHARACTERS), "skipped", 0.0, None, None, None
    )


class _Script:
    def __init__(self, console: Console, cancellation: Cancellation, read_only: bool, max_rows: int) -> None:
        self._console = console
        self._cancellation = cancellation
        self._read_only = read_only
        self._max_rows = max_rows
        self._room = Room()
        self._opener: Statement | None = None
        """The statement that began the open transaction."""

    def run(self, statement: Statement) -> StatementResult:
        started = time.monotonic()
        grid = Grid(self._max_rows, self._room)
        try:
            self._cancellation.check()
            if self._read_only:
                self._console.check_read_only(statement.sql)
            changed = self._console.run(statement.sql, grid)
        except HeadwaterError as error:
            result = self._stopped(statement, error)
        else:
            result = replace(_skipped(statement), status="done", changed=changed, result=grid.result())
            if not self._read_only:
                self._opener = (self._opener or statement) if self._in_transaction() else None
        return replace(result, seconds=time.monotonic() - started)

    def _in_transaction(self) -> bool:
        try:
            return self._console.in_transaction
        except HeadwaterError:
            # Cancelled or cut off, which the next statement will tell; what was last known holds.
            return self._opener is not None

    def _stopped(self, statement: Statement, error: HeadwaterError) -> StatementResult:
        message = cut(str(error), _ERROR_CHARACTERS)
        if self._opener:
            # Not "all of it": in MySQL, even a CREATE that fails commits what came before.
            undone = f"Whatever was not committed since line {self._opener.line} was rolled back."
            message = f"{message.rstrip('.')}. {undone}"
        status: Literal["cancelled", "failed"] = "cancelled" if isinstance(error, Cancelled) else "failed"
        return replace(_skipped(statement), status=status, error=message)

    def left_open(self) -> list[StatementResult]:
        if self._opener is None:
            return []
        message = "the script left this transaction open, so it was rolled back; end it with COMMIT"
        return [replace(_skipped(self._opener), status="failed", error=message)]
