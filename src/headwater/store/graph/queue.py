"""The changes that the graph has yet to take in."""

from collections.abc import Collection
from datetime import UTC, datetime
from typing import Literal, NamedTuple

from sqlalchemy import ColumnElement, Connection, delete, func, insert, select

from headwater.store import batching
from headwater.store.tables import lineage_queue as queue

Action = Literal["definition", "views", "plan", "keep", "status", "removal", "expiry"]
"""An `expiry` waits until its time."""
REACHING: tuple[Action, ...] = ("definition", "views")
"""Those that may take a look into databases."""
_ADD = insert(queue)


class Entry(NamedTuple):
    id: int
    time: datetime
    action: Action
    task_id: str
    part_id: str | None
    version: int | None
    document: bytes | None


def add(
    connection: Connection,
    action: Action,
    task_id: str,
    document: bytes | None = None,
    *,
    part_id: str | None = None,
    version: int | None = None,
) -> None:
    entry = Entry(0, datetime.now(UTC), action, task_id, part_id, version, document)._asdict()
    batching.write(connection, _ADD, [{name: value for name, value in entry.items() if name != "id"}])


def set_expiry(connection: Connection, task_id: str, time: datetime | None) -> None:
    """When its lineage next changes by itself, if it does."""
    connection.execute(delete(queue).where(queue.c.action == "expiry", queue.c.task_id == task_id))
    if time:
        connection.execute(_ADD, {"time": time, "action": "expiry", "task_id": task_id})


def _is_due() -> ColumnElement[bool]:
    return (queue.c.action != "expiry") | (queue.c.time <= datetime.now(UTC))


def span(connection: Connection) -> tuple[int, int] | None:
    """The numbers of the first and the last."""
    ends = (select(end(queue.c.id)).where(_is_due()).scalar_subquery() for end in (func.min, func.max))
    first, last = connection.execute(select(*ends)).one()
    return None if first is None else (first, last)


def first(connection: Connection, up_to: int, limit: int) -> list[Entry]:
    query = select(queue).where(queue.c.id <= up_to, _is_due()).order_by(queue.c.id).limit(limit)
    return [Entry(*row) for row in connection.execute(query)]


def oldest_reaching(connection: Connection) -> tuple[int, datetime] | None:
    query = select(queue.c.id, queue.c.time).where(queue.c.action.in_(REACHING)).order_by(queue.c.id).limit(1)
    return next(((row.id, row.time) for row in connection.execute(query)), None)


def take(connection: Connection, numbers: Collection[int]) -> set[int]:
    """Remove them. Gives those that were still there."""
    return set(connection.scalars(delete(queue).where(queue.c.id.in_(numbers)).returning(queue.c.id)))


def drop_overtaken(connection: Connection, up_to: int) -> None:
    """Of the entries that say the same kind of thing about one task or part, the last one is enough."""
    repeating = queue.c.action.in_(("plan", "keep", "status", "views")) & (queue.c.id <= up_to)
    alike = queue.c["action", "task_id", "part_id", "version"]
    last = select(func.max(queue.c.id)).where(repeating).group_by(*alike)
    connection.execute(delete(queue).where(repeating, queue.c.id.not_in(last)))
