"""Queries on where resources came from, and on the connections that stand in for those of bundles."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from sqlalchemy import Connection, delete, insert, select

from headwater.store.among import among
from headwater.store.formats import fields_in, versioned
from headwater.store.tables import connection_maps, origins


@dataclass(frozen=True)
class Baseline:
    """What the last import left. The next tells by it which side has changed since."""

    name: str
    folder: str
    theirs: str
    """The bundle's fingerprint of it. The name and the folder are the bundle's too."""
    ours: str
    """That of the draft, when it last was the bundle's."""
    control: Mapping[str, Any] | None
    """What was then changed in the deployed version's control."""
    secrets: list[str]
    """The names of those that it had in the bundle's workspace."""


@dataclass(frozen=True)
class Trace:
    resource_id: str
    origin_id: str
    baseline: Baseline | None


def traces(connection: Connection) -> dict[str, Trace]:
    """By the resource's id. Those in the recycle bin too."""
    rows = connection.execute(select(*origins.c["resource_id", "origin_id", "baseline"]))
    return {own: Trace(own, origin, base and Baseline(**fields_in(base))) for own, origin, base in rows}


def keep_traces(connection: Connection, new: Sequence[Trace], time: datetime, actor: str) -> None:
    """Each takes the place of what its resource had, and of whatever had its origin."""
    if not new:
        return
    for name in ("resource_id", "origin_id"):
        connection.execute(delete(origins).where(among(origins.c[name], [vars(own)[name] for own in new])))
    rows = [
        vars(trace)
        | {"baseline": trace.baseline and versioned(**vars(trace.baseline))}
        | {"imported_at": time, "imported_by": actor}
        for trace in new
    ]
    connection.execute(insert(origins), rows)


def take_stock(connection: Connection) -> None:
    """PostgreSQL plans for tables as it last saw them, and goes on scanning those that were small then."""
    if connection.dialect.name == "postgresql":
        connection.exec_driver_sql("ANALYZE (SKIP_LOCKED) resources, versions, uses, folders, timers")


def maps(connection: Connection) -> dict[str, str]:
    """For a connection's origin, the id of the one that stands in for it."""
    return {row.origin_id: row.connection_id for row in connection.execute(select(connection_maps))}


def set_map(connection: Connection, origin_id: str, connection_id: str | None) -> None:
    connection.execute(delete(connection_maps).where(connection_maps.c.origin_id == origin_id))
    if connection_id:
        connection.execute(insert(connection_maps), {"origin_id": origin_id, "connection_id": connection_id})
