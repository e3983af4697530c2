"""Queries on the starts of streams. Each is one job on Flink."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, fields
from datetime import datetime
from typing import Any, Literal

from sqlalchemy import ColumnElement, Connection, delete, func, insert, select, update

from headwater.store.formats import fields_in, readable, versioned
from headwater.store.tables import stream_starts as starts

How = Literal["start", "resume", "afresh", "retry", "recover", "redeploy"]
Ending = Literal["finished", "stopped", "failed", "not_started", "lost"]


@dataclass(frozen=True, kw_only=True)
class StoredStart:
    id: str
    stream_id: str
    started_at: datetime
    started_by: str
    how: How
    version: int | None
    digest: str
    """Of its definition and parameters."""
    is_batch: bool
    run_id: str | None
    worker: str
    engine: str | None = None
    cluster_host: str | None = None
    cluster_port: int | None = None
    """These two are of a cluster that outlives Headwater."""
    home: str | None = None
    """That has the state of a job on a local cluster."""
    folder: str | None = None
    """Of the stream's state, as the cluster reaches it."""
    origin: str | None = None
    """The savepoint or checkpoint that it started from."""
    point: str | None = None
    """Its own latest."""
    is_submitted: bool = False
    """The cluster was seen to have it."""
    ended_at: datetime | None = None
    outcome: Ending | None = None
    stopped_by: str | None = None
    error: str | None = None
    progress: Mapping[str, Any] = field(default_factory=dict)


_ROWS = select(starts.c.number, *(starts.c[own.name] for own in fields(StoredStart)))


def latest(
    connection: Connection, stream_id: str, before: int | None, limit: int
) -> list[tuple[int, StoredStart]]:
    """Newest first, each with its number."""
    where = [starts.c.stream_id == stream_id, *([] if before is None else [starts.c.number < before])]
    rows = (
        row._asdict()
        for row in connection.execute(_ROWS.where(*where).order_by(starts.c.number.desc()).limit(limit))
    )
    return [(row.pop("number"), StoredStart(progress=fields_in(row.pop("progress")), **row)) for row in rows]


def last(connection: Connection, stream_id: str) -> StoredStart | None:
    return next((start for _, start in latest(connection, stream_id, None, 1)), None)


def put(connection: Connection, start: StoredStart) -> None:
    values = vars(start) | {"progress": versioned(**start.progress)}
    if not connection.execute(update(starts).where(starts.c.id == start.id).values(values)).rowcount:
        connection.execute(insert(starts), values)


def set_payload(connection: Connection, start_id: str, payload: str) -> None:
    connection.execute(update(starts).where(starts.c.id == start_id).values(payload=payload))


def set_dirty(connection: Connection, start_id: str, rows: Sequence[Mapping[str, Any]]) -> None:
    connection.execute(update(starts).where(starts.c.id == start_id).values(dirty=versioned(rows=rows)))


def _newest(connection: Connection, column: str, *where: ColumnElement[bool]) -> Any:
    query = select(starts.c[column]).where(starts.c[column].is_not(None), *where)
    return connection.scalar(query.order_by(starts.c.number.desc()).limit(1))


def _of(stream_id: str, start_id: str | None) -> list[ColumnElement[bool]]:
    return [starts.c.stream_id == stream_id, *([starts.c.id == start_id] if start_id else [])]


def payload_of(connection: Connection, stream_id: str, start_id: str | None) -> str | None:
    """By default, of the last start that has one."""
    payload: str | None = _newest(connection, "payload", *_of(stream_id, start_id))
    return payload


def dirty_of(connection: Connection, stream_id: str, start_id: str | None) -> list[dict[str, Any]]:
    """Likewise."""
    found = _newest(connection, "dirty", *_of(stream_id, start_id))
    return list(readable(found)["rows"]) if found else []


def prune(connection: Connection, before: datetime) -> None:
    """The last of each stream stays, since the next goes on from it."""
    newest = select(func.max(starts.c.number)).group_by(starts.c.stream_id)
    connection.execute(delete(starts).where(starts.c.ended_at < before, starts.c.number.not_in(newest)))
