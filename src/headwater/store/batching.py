"""Lets a transaction that changes thousands of resources send its like statements together.

A statement that waits is sent before any other that names its table, so no query can tell.
"""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

from sqlalchemy import Connection, Insert, Update, event

_WAITING = "waiting statements"
_REACHING_ALL = ("DELETE", "SAVEPOINT", "ROLLBACK")
"""A delete may cascade."""


def write(connection: Connection, statement: Insert | Update, rows: Sequence[Mapping[str, Any]]) -> None:
    """`statement` is built once, and is the only one that waits for its table."""
    if not rows:
        return
    if (waiting := connection.info.get(_WAITING)) is None:
        connection.execute(statement, rows)
    else:
        waiting.setdefault(statement, []).extend(rows)


@contextmanager
def batched(connection: Connection) -> Iterator[None]:
    info, waiting = connection.info, dict[Insert | Update, list[Mapping[str, Any]]]()

    def send(sql: str | None = None) -> None:
        for statement in list(waiting):
            is_due = sql is None or statement.table.description in sql or sql.startswith(_REACHING_ALL)
            # Sending one may have sent another.
            if is_due and (rows := waiting.pop(statement, None)):
                connection.execute(statement, rows)

    def before(_: Connection, cursor: object, sql: str, *others: object) -> None:
        send(sql)

    info[_WAITING] = waiting
    event.listen(connection, "before_cursor_execute", before)
    try:
        yield
        send()
    finally:
        event.remove(connection, "before_cursor_execute", before)
        info.pop(_WAITING, None)
