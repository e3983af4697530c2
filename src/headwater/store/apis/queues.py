"""Queues of received rows. Offsets count rows from 0, with no gap, in the order of their commits.

A stored mark is the queue's branch, which changes at a restore, and its tip, which changes with each entry.
"""

import secrets
import uuid
import zlib
from collections.abc import Mapping, Sequence
from datetime import datetime
from itertools import takewhile
from typing import Any, NamedTuple

import msgspec
from sqlalchemy import ColumnElement, Connection, delete, func, insert, select, update

from headwater.spec.systems.queues import Entry, Fields
from headwater.store.database import clock
from headwater.store.formats import readable, versioned
from headwater.store.tables import queue_entries, queues
from headwater.store.upserts import insert_into

_ENTRIES_AT_ONCE = 2000
_READ_BYTES = 2 << 20
_PRUNED_BYTES = 64 << 20
_BRANCH, _TIP = 8, 24
_entry = queue_entries.c


class StoredQueue(NamedTuple):
    id: str
    connection_id: str
    name: str
    next_offset: int
    mark: str

    @property
    def branch(self) -> str:
        return self.mark[:_BRANCH]

    @property
    def tip(self) -> str:
        return self.mark[_BRANCH:]


class Packed(NamedTuple):
    """An entry, made ready outside the transaction."""

    row_count: int
    size: int
    fields: str
    data: bytes


def pack(fields: Fields, columns: Mapping[str, Sequence[str | None]], count: int) -> Packed:
    data, described = (
        msgspec.json.encode(versioned(**own)) for own in ({"columns": columns}, {"fields": fields})
    )
    return Packed(count, len(data), described.decode(), zlib.compress(data, 1))


def add(connection: Connection, connection_id: str, name: str, entry: Packed) -> None:
    """The queue's row stays locked until the commit, so no later offset can be seen before this one."""
    new = insert_into(connection, queues).values(
        id=str(uuid.uuid4()), connection_id=connection_id, name=name, next_offset=0, mark=_random(_BRANCH)
    )
    locking = new.on_conflict_do_update(
        index_elements=["connection_id", "name"], set_={"mark": queues.c.mark}
    )
    queue = StoredQueue._make(connection.execute(locking.returning(queues)).one())
    place = {"queue_id": queue.id, "first_offset": queue.next_offset, "mark_before": queue.mark}
    connection.execute(insert(queue_entries), {**place, **entry._asdict(), "received_at": clock(connection)})
    moved = {"next_offset": queue.next_offset + entry.row_count, "mark": queue.branch + _random(_TIP)}
    connection.execute(update(queues).where(queues.c.id == queue.id), moved)


def _random(length: int) -> str:
    return secrets.token_hex(length // 2)


def on_new_branch(queue: StoredQueue) -> str:
    """Its mark."""
    return _random(_BRANCH) + queue.tip


def branches(connection: Connection, queue: StoredQueue) -> dict[str, int]:
    """Where each ends, in their order: those of the entries that are kept, and last the queue's own."""
    branch = func.substr(_entry.mark_before, 1, _BRANCH).label("branch")
    kept = select(branch).where(_entry.queue_id == queue.id)
    ends: dict[str, int] = {}
    if connection.scalar(kept.order_by(_entry.first_offset).limit(1)) not in (None, queue.branch):
        end = func.max(_entry.first_offset + _entry.row_count)
        found = connection.execute(kept.add_columns(end).group_by("branch").order_by(end))
        ends = {row[0]: row[1] for row in found}
    return ends | {queue.branch: queue.next_offset}


def listed(connection: Connection, connection_id: str | None = None) -> list[StoredQueue]:
    query = select(queues).order_by(queues.c.connection_id, queues.c.name)
    query = query.where(queues.c.connection_id == connection_id) if connection_id else query
    return [StoredQueue(*row) for row in connection.execute(query)]


def find(connection: Connection, connection_id: str, name: str) -> StoredQueue | None:
    query = select(queues).where(queues.c.connection_id == connection_id, queues.c.name == name)
    row = connection.execute(query).first()
    return StoredQueue(*row) if row else None


def edge(connection: Connection, queue: StoredQueue, *, newest: bool) -> tuple[int, datetime | None]:
    """The offset and time of the oldest or newest entry; the next offset if none is kept."""
    order = _entry.first_offset.desc() if newest else _entry.first_offset.asc()
    query = select(_entry.first_offset, _entry.received_at).where(_entry.queue_id == queue.id)
    row = connection.execute(query.order_by(order).limit(1)).first()
    return (row.first_offset, row.received_at) if row else (queue.next_offset, None)


def tip_before(connection: Connection, queue: StoredQueue, offset: int) -> str | None:
    if offset == queue.next_offset:
        return queue.tip
    found: str | None = connection.scalar(
        select(_entry.mark_before).where(*_between(queue, offset, offset + 1))
    )
    return found and found[_BRANCH:]


def fields_from(connection: Connection, queue: StoredQueue, offset: int) -> list[Fields]:
    query = select(_entry.fields).where(*_between(queue, offset, queue.next_offset)).group_by(_entry.fields)
    texts = connection.scalars(query.order_by(func.min(_entry.first_offset)))
    return [readable(msgspec.json.decode(text))["fields"] for text in texts]


def entries(connection: Connection, queue: StoredQueue, start: int, end: int) -> list[Entry]:
    """The first few."""
    if not (heads := _heads(connection, queue, start, end, _READ_BYTES)):
        return []
    query = select(_entry.first_offset, _entry.row_count, _entry.received_at, _entry.data)
    query = query.where(*_between(queue, start, heads[-1].first_offset + 1)).order_by(_entry.first_offset)
    return [
        Entry(offset, count, time, readable(msgspec.json.decode(zlib.decompress(data)))["columns"])
        for offset, count, time, data in connection.execute(query)
    ]


def prune(connection: Connection, queue: StoredQueue, before: datetime) -> bool:
    """Only from its start, even if a clock went back. Says whether there may be more to do."""
    if (oldest := edge(connection, queue, newest=False)[1]) is None or oldest >= before:
        return False
    heads = _heads(connection, queue, 0, queue.next_offset, _PRUNED_BYTES)
    if old := list(takewhile(lambda head: head.received_at < before, heads)):
        connection.execute(delete(queue_entries).where(*_between(queue, 0, old[-1].first_offset + 1)))
    return len(old) == len(heads)


def _between(queue: StoredQueue, start: int, end: int) -> list[ColumnElement[bool]]:
    return [_entry.queue_id == queue.id, _entry.first_offset >= start, _entry.first_offset < end]


def _heads(connection: Connection, queue: StoredQueue, start: int, end: int, about_bytes: int) -> list[Any]:
    query = select(_entry.first_offset, _entry.received_at, _entry.size).where(*_between(queue, start, end))
    heads = []
    for head in connection.execute(query.order_by(_entry.first_offset).limit(_ENTRIES_AT_ONCE)).all():
        heads.append(head)
        if (about_bytes := about_bytes - head.size) <= 0:
            break
    return heads
