"""The events that transports have yet to take, or have refused."""

from collections import Counter
from collections.abc import Collection, Sequence
from datetime import UTC, datetime
from typing import NamedTuple

from sqlalchemy import Connection, delete, false, func, insert, select, update

from headwater.store.exchange import transports
from headwater.store.tables import event_outbox as outbox

_WAITING = outbox.c.is_refused == false()
_ROWS = select(*outbox.c["id", "job", "document"])


class Waiting(NamedTuple):
    id: int
    job: str
    document: bytes


def add(connection: Connection, transport_ids: Collection[str], events: Sequence[tuple[str, bytes]]) -> None:
    """Each is the key of its job, and its document."""
    shared = {"time": datetime.now(UTC), "is_refused": False}
    rows = [
        {"transport_id": own, "job": job, "document": document, **shared}
        for job, document in events
        for own in transport_ids
    ]
    if rows:
        connection.execute(insert(outbox), rows)


def first(connection: Connection, transport_id: str) -> Waiting | None:
    query = _ROWS.where(outbox.c.transport_id == transport_id, _WAITING).order_by(outbox.c.id).limit(1)
    return next(map(Waiting._make, connection.execute(query)), None)


def has_waiting(connection: Connection, transport_id: str) -> bool:
    query = select(outbox.c.id).where(outbox.c.transport_id == transport_id, _WAITING)
    return connection.scalar(query.limit(1)) is not None


def first_of_another_job(connection: Connection, transport_id: str, job: str, turn: int) -> Waiting | None:
    """Successive turns take the jobs in rotation."""
    others = select(func.min(outbox.c.id)).where(
        outbox.c.transport_id == transport_id, _WAITING, outbox.c.job != job
    )
    if not (numbers := sorted(connection.scalars(others.group_by(outbox.c.job)))):
        return None
    found = connection.execute(_ROWS.where(outbox.c.id == numbers[turn % len(numbers)]))
    return next(map(Waiting._make, found), None)


def remove(connection: Connection, number: int) -> None:
    connection.execute(delete(outbox).where(outbox.c.id == number))


def set_aside(connection: Connection, number: int) -> None:
    connection.execute(update(outbox).where(outbox.c.id == number).values(is_refused=True))


def take_back(connection: Connection, transport_id: str) -> None:
    """Those that it refused wait again, in their old places."""
    refused = update(outbox).where(outbox.c.transport_id == transport_id, outbox.c.is_refused)
    connection.execute(refused.values(is_refused=False))


def counts(connection: Connection) -> dict[tuple[str, bool], tuple[int, datetime]]:
    """By transport and by whether they are refused: how many, and the time of the oldest."""
    keys = outbox.c["transport_id", "is_refused"]
    rows = connection.execute(select(*keys, func.count(), func.min(outbox.c.time)).group_by(*keys))
    return {(row[0], row[1]): (row[2], row[3]) for row in rows}


def trim(connection: Connection, transport_id: str, most: int) -> int:
    """Drops all but its newest, and says how many."""
    own = outbox.c.transport_id == transport_id
    last = connection.scalar(
        select(outbox.c.id).where(own).order_by(outbox.c.id.desc()).offset(most).limit(1)
    )
    count = 0 if last is None else connection.execute(delete(outbox).where(own, outbox.c.id <= last)).rowcount
    if count:
        transports.count_dropped(connection, transport_id, count)
    return count


def prune(connection: Connection, before: datetime) -> None:
    gone = connection.scalars(delete(outbox).where(outbox.c.time < before).returning(outbox.c.transport_id))
    for transport_id, count in Counter(gone).items():
        transports.count_dropped(connection, transport_id, count)
