"""Runs a target's statements before and after its write, on the writer's own connection."""

from collections.abc import Iterator
from contextlib import contextmanager
from itertools import takewhile

from headwater.connectors.protocols import Load, Session
from headwater.engine.context import Observer
from headwater.engine.transfer.target_sql import TargetSql, commits
from headwater.errors import Cancelled, ConnectionFailed, HeadwaterError
from headwater.sql.dialects import MYSQL
from headwater.sql.statements import Statement
from headwater.sql.tables import Native, Table


def run_before(sql: TargetSql, load: Load, session: Session, observer: Observer) -> None:
    if not sql.before:
        return
    dataset, matched = session.find_table(sql.table)
    for number, statement in enumerate(sql.before, 1):
        if sql.dialect is MYSQL:
            observer.committing()
        _run("before", number, statement, session, observer)
        if not session.in_transaction:
            observer.log("WARNING", f"before: statement {number} has committed, and stays if the write fails")
            session.execute("BEGIN")
    # Rows are encoded for the types that were matched, and another type could misread their bytes.
    found, altered = session.find_table(sql.table)
    old, new = _types(matched), _types(altered)
    for column in load.columns if found == dataset else ():
        if old.get(column.name) != new.get(column.name):
            raise HeadwaterError(
                f'before: the statements changed column "{column.name}" of the target, which was already '
                "matched with the source; change it in a sql step before this one",
                path=("target", "before"),
            )


def _types(table: Table | None) -> dict[str, Native | None]:
    return {column.name: column.native for column in table.columns} if table else {}


@contextmanager
def running_after(sql: TargetSql, session: Session, observer: Observer) -> Iterator[None]:
    """The block commits the write. A statement that would commit it, and all that follow, come after that."""
    numbered = list(enumerate(sql.after, 1))
    inside = list(takewhile(lambda pair: not commits(pair[1], sql.dialect), numbered))
    for number, statement in inside:
        with _in_one_transaction(number, sql, session, observer):
            _run("after", number, statement, session, observer)
    yield
    for number, statement in numbered[len(inside) :]:
        _run("after", number, statement, session, observer, ". The rows were committed before it, and stay.")


@contextmanager
def _in_one_transaction(number: int, sql: TargetSql, session: Session, observer: Observer) -> Iterator[None]:
    """Only MySQL lets a procedure end its caller's transaction, which takes the savepoints with it."""
    if sql.dialect is not MYSQL:
        yield
        return
    observer.committing()
    session.execute("SAVEPOINT headwater_written")
    yield
    try:
        session.execute("RELEASE SAVEPOINT headwater_written")
    except (Cancelled, ConnectionFailed):
        raise
    except HeadwaterError:
        raise HeadwaterError(
            f"after: statement {number} ended the write's transaction, and so has itself committed the rows "
            "or rolled them back; run it in a sql step",
            path=("target", "after"),
        ) from None


def _run(
    field: str, number: int, statement: Statement, session: Session, observer: Observer, note: str = ""
) -> None:
    try:
        rows = session.execute(statement.sql)
    except Cancelled:
        raise
    except HeadwaterError as error:
        message = f"{field}: statement {number}, on line {statement.line} of the SQL: {error}"
        raise type(error)(message.rstrip(".") + note if note else message, path=("target", field)) from None
    observer.log("INFO", f"{field}: statement {number}: {rows:,} row{'s' * (rows != 1)} changed")
