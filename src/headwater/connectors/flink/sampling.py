"""Runs a query for a moment, and writes nothing."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from typing import Any, Literal

from headwater.connectors.cancellation import Cancellation
from headwater.connectors.flink.session import Parsed, Session
from headwater.connectors.network import LOOPBACK
from headwater.errors import BuildError

Row = tuple[str | None, ...]
_MOST_CHARACTERS = 2000
_MOST_CHANGES = 20
"""For each row that is wanted. A result that is only ever updated would go on for all its time."""
_HOSTS = "rest.address rest.bind-address jobmanager.bind-host taskmanager.host taskmanager.bind-host"


@dataclass(frozen=True)
class Sampled:
    columns: list[tuple[str, str]]
    """Their names and types."""
    rows: list[Row]
    ending: Literal["end", "rows", "time"]


def inside_planner(session: Session, zone: str) -> None:
    """Its jobs run in the planner's own JVM, which spares a preview the start of a cluster."""
    session.set(
        dict.fromkeys(_HOSTS.split(), LOOPBACK) | {"execution.target": "local", "execution.attached": "true"}
    )
    session.ship(is_local=True)
    with session.errors():
        zones = session.planner.java("java.util.TimeZone")
        zones.setDefault(zones.getTimeZone(zone))


def target_of(session: Session, write: Parsed) -> str:
    with session.errors(write.statement):
        if write.kind == "SinkModifyOperation":
            return str(write.operation.getContextResolvedTable().getIdentifier().getObjectName())
        return str(write.operation.getCreateTableOperation().getTableIdentifier().getObjectName())


def sample(session: Session, parsed: Parsed, most: int, seconds: float, stop: Cancellation) -> Sampled:
    """Of a query, or of what an insert would write. Rows that were taken back are not among them."""
    session.unset("execution.checkpointing.interval")
    session.set({"restart-strategy.type": "none"})
    with session.errors(parsed.statement):
        query = parsed.operation if parsed.is_query else parsed.operation.getChild()
        columns = [(c.getName(), c.getDataType().toString()) for c in query.getResolvedSchema().getColumns()]
        if parsed.kind == "SinkModifyOperation":
            table = parsed.operation.getContextResolvedTable().getResolvedSchema()
            names = [column.getName() for column in table.getColumns() if column.isPersisted()]
            if len(names) == len(columns):
                columns = [(name, kind) for name, (_, kind) in zip(names, columns, strict=True)]
        if not most:
            return Sampled(columns, [], "rows")
        result = session.environment.executeInternal(query)
    rows: list[Row] = []
    with _limited(result, seconds, stop) as is_over, suppress(_Over):
        for count, (is_added, row) in enumerate(_changes(session, parsed, result, is_over)):
            if is_added:
                rows.append(row)
            elif row in rows:
                rows.remove(row)
            if len(rows) > most or (count > most * _MOST_CHANGES and is_added):
                return Sampled(columns, rows[:most], "rows")
    stop.check()
    return Sampled(columns, rows, "time" if is_over.is_set() else "end")


class _Over(Exception):
    pass


def _changes(
    session: Session, parsed: Parsed, result: Any, is_over: threading.Event
) -> Iterator[tuple[bool, Row]]:
    try:
        with session.errors(parsed.statement):
            rows, spelling = result.collectInternal(), result.getRowDataToStringConverter()
            while rows.hasNext():
                row = rows.next()
                # The spelling of NULL can be a text too.
                texts = enumerate(spelling.convert(row))
                cells = (
                    None if text == "<NULL>" and row.isNullAt(n) else text[:_MOST_CHARACTERS]
                    for n, text in texts
                )
                yield row.getRowKind().shortString().startswith("+"), tuple(cells)
    except BuildError:
        if is_over.is_set():
            raise _Over from None
        raise


@contextmanager
def _limited(result: Any, seconds: float, stop: Cancellation) -> Iterator[threading.Event]:
    """The job is cancelled after so long, at a stop, and at the end of the block."""
    is_over = threading.Event()

    def cancel() -> None:
        # It fails if the job has ended.
        with suppress(Exception):
            result.getJobClient().get().cancel().get()

    def end() -> None:
        is_over.set()
        cancel()

    (timer := threading.Timer(seconds, end)).start()
    try:
        with stop.interrupting(end):
            yield is_over
    finally:
        timer.cancel()
        cancel()
