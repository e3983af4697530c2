"""The ends of upstream runs that each group of an event schedule has yet to use, or has last seen."""

from collections.abc import Collection
from dataclasses import dataclass
from datetime import datetime

from sqlalchemy import Connection, delete, insert, select, update

from headwater.store.among import among
from headwater.store.tables import group_events

_ROW = group_events.c


@dataclass(frozen=True)
class Event:
    run_id: str
    task_id: str
    succeeded: bool
    business_time: datetime
    finished_at: datetime
    used: bool = False


def add(connection: Connection, plan_id: str, group: str, event: Event) -> None:
    connection.execute(insert(group_events), {"resource_id": plan_id, "part": group, **vars(event)})


def of(connection: Connection, plan_id: str, group: str) -> list[Event]:
    """In the order that they ended."""
    query = select(*_ROW["run_id", "task_id", "succeeded", "business_time", "finished_at", "used"])
    query = query.where(_ROW.resource_id == plan_id, _ROW.part == group)
    return [Event(*row) for row in connection.execute(query.order_by(_ROW.finished_at, _ROW.run_id))]


def tidy(
    connection: Connection, plan_id: str, group: str, used: Collection[str], gone: Collection[str]
) -> None:
    own = _ROW.resource_id == plan_id, _ROW.part == group
    for run_id in gone:
        connection.execute(delete(group_events).where(*own, _ROW.run_id == run_id))
    if used:
        connection.execute(update(group_events).where(*own, among(_ROW.run_id, used)), {"used": True})


def keep_groups(connection: Connection, plan_id: str, groups: Collection[str]) -> None:
    connection.execute(delete(group_events).where(_ROW.resource_id == plan_id, _ROW.part.not_in(groups)))
