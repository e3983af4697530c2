"""Queries on what a restored store still says of the processes and the home that it came from."""

from datetime import datetime
from pathlib import Path

from sqlalchemy import Connection, delete, func, select, update

from headwater.store import tables
from headwater.store.apis import queues
from headwater.store.tables import captures, credentials, deliveries, metadata, stream_starts, timers
from headwater.store.tables.base import lease


def forget_processes(connection: Connection) -> None:
    free = {column.name: None for column in lease()}
    for table in metadata.tables.values():
        if free.keys() <= set(table.c.keys()):
            connection.execute(update(table).values(free))
    for table in (tables.workers, tables.channel_gates):
        connection.execute(delete(table))


def end_sessions(connection: Connection) -> None:
    connection.execute(delete(credentials).where(credentials.c.name.is_(None)))


def branch_queues(connection: Connection) -> None:
    """The original may have given their next offsets to other rows."""
    for queue in queues.listed(connection):
        own = update(tables.queues).where(tables.queues.c.id == queue.id)
        connection.execute(own.values(mark=queues.on_new_branch(queue)))


def fail_deliveries(connection: Connection, now: datetime, error: str) -> int:
    """Those that wait, or are being sent."""
    pending = update(deliveries).where(deliveries.c.due_at.is_not(None))
    return connection.execute(
        pending.values(status="FAILED", due_at=None, ended_at=now, error=error)
    ).rowcount


def has_timers(connection: Connection) -> bool:
    return connection.execute(select(timers.c.part).limit(1)).first() is not None


def with_times_before(connection: Connection, now: datetime) -> list[str]:
    """The ids of schedules and event schedules."""
    return list(connection.scalars(select(timers.c.resource_id).where(timers.c.next_at <= now).distinct()))


def repin(connection: Connection, old: str | None, new: str, host: str) -> None:
    """What was pinned to the old home; with None, to any."""
    for table, more in ((captures, {"home_host": host}), (stream_starts, {})):
        pinned = table.c.home == old if old else table.c.home.is_not(None)
        connection.execute(update(table).where(pinned).values(home=new, **more))


def move_streams(connection: Connection, home: str, folder: Path) -> None:
    """Their state is now in a folder for each under this one."""
    starts = stream_starts.c
    query = select(starts.stream_id, starts.folder).where(starts.home == home, starts.folder.is_not(None))
    for stream_id, old in connection.execute(query.where(starts.cluster_host.is_(None)).distinct()).all():
        moved = {
            name: func.replace(starts[name], old, str(folder / stream_id))
            for name in ("folder", "origin", "point")
        }
        connection.execute(update(stream_starts).where(starts.stream_id == stream_id).values(moved))
