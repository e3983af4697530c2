"""When each schedule, event schedule and calendar in force next needs the scheduler."""

from collections.abc import Collection
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from sqlalchemy import Connection, Select, bindparam, delete, func, insert, select, update

from headwater.spec.kinds import TASK, family_of
from headwater.store import batching
from headwater.store.resources import LIVE, ROWS, Scope, StoredResource, fetch
from headwater.store.tables import resources, search_texts, timers, uses

WHOLE = ""
"""The part that stands for the resource itself. Other parts are groups."""


@dataclass(frozen=True)
class Timer:
    resource_id: str
    part: str
    next_at: datetime | None
    look_at: datetime | None
    opened_at: datetime
    actor_name: str
    actor_id: str | None
    problem: str | None


def _all(connection: Connection, query: Select[*tuple[Any, ...]]) -> list[Timer]:
    return [Timer(*row) for row in connection.execute(query)]


def of(connection: Connection, resource_id: str, *, lock: bool = False) -> dict[str, Timer]:
    query = select(timers).where(timers.c.resource_id == resource_id)
    return {timer.part: timer for timer in _all(connection, query.with_for_update() if lock else query)}


def replace(connection: Connection, resource_id: str, new: Collection[Timer]) -> None:
    connection.execute(delete(timers).where(timers.c.resource_id == resource_id))
    if new:
        connection.execute(insert(timers), list(map(vars, new)))


def next_look(connection: Connection) -> datetime | None:
    first: datetime | None = connection.scalar(select(func.min(timers.c.look_at)))
    return first


def due(connection: Connection, now: datetime, limit: int) -> list[Timer]:
    """They are locked. One that an edit holds is left for later. Times come before mere looks."""
    is_time = (timers.c.look_at == timers.c.next_at).is_(True)
    query = select(timers).where(timers.c.look_at <= now).order_by(is_time.desc(), timers.c.look_at)
    return _all(connection, query.limit(limit).with_for_update(skip_locked=True))


_ONE = update(timers).where(timers.c.resource_id == bindparam("id"), timers.c.part == bindparam("own"))


def advance(connection: Connection, changed: Collection[Timer]) -> None:
    rows = [
        {"id": t.resource_id, "own": t.part, "next_at": t.next_at, "look_at": t.look_at, "problem": t.problem}
        for t in changed
    ]
    if rows:
        connection.execute(_ONE, rows)


_NAMING = (
    select(uses.c.resource_id)
    .join(
        resources, (resources.c.id == uses.c.resource_id) & (resources.c.deployed_version == uses.c.version)
    )
    .where(uses.c.kind == bindparam("family"), uses.c.name == bindparam("own_name"))
)


_LOOK_AGAIN = update(timers).where(
    timers.c.resource_id.in_(_NAMING),
    timers.c.look_at.is_(None) | (timers.c.look_at > bindparam("now")),
)


def look_again(connection: Connection, kind: str, name: str, now: datetime) -> None:
    """At all that name a resource which has changed."""
    named = {"family": family_of(kind), "own_name": name, "now": now, "look_at": now}
    batching.write(connection, _LOOK_AGAIN, [named])


_TASK = resources.alias("task")
_PLANS = (
    select(_TASK.c.name, timers)
    .join_from(_TASK, uses, (uses.c.kind == TASK) & (uses.c.name == _TASK.c.name))
    .join(
        resources, (resources.c.id == uses.c.resource_id) & (resources.c.deployed_version == uses.c.version)
    )
    .join(timers, (timers.c.resource_id == resources.c.id) & (timers.c.part == WHOLE))
    .where(_TASK.c.id == bindparam("task_id"), _TASK.c.deleted_at.is_(None))
    .where(resources.c.kind + "" == "event_schedule")
)


def of_plans_naming(connection: Connection, task_id: str) -> list[tuple[str, Timer]]:
    """Of the open event schedules that name a workflow, each with the name that it has now."""
    return [(name, Timer(*row)) for name, *row in connection.execute(_PLANS, {"task_id": task_id})]


def schedules(
    connection: Connection,
    scope: Scope,
    kinds: Collection[str],
    task: str | None,
    search: str,
    after: tuple[str, str] | None,
    limit: int,
) -> list[StoredResource]:
    name, kind = resources.c.name, resources.c.kind
    query = ROWS.where(LIVE, kind.in_(kinds), scope.condition())
    if task is not None:
        current = uses.c.version == func.coalesce(resources.c.deployed_version, 0)
        named = uses.c.resource_id == resources.c.id, uses.c.kind == TASK, uses.c.name == task
        query = query.where(select(uses).where(current, *named).exists())
    if search:
        has_it = search_texts.c.text.contains(search.casefold(), autoescape=True)
        query = query.where(resources.c.id.in_(select(search_texts.c.resource_id).where(has_it)))
    if after:
        query = query.where((name > after[0]) | ((name == after[0]) & (kind > after[1])))
    return fetch(connection, query.order_by(name, kind).limit(limit))


def with_problems(connection: Connection, scope: Scope, limit: int) -> list[Timer]:
    query = select(timers).join(resources).where(timers.c.problem.is_not(None), scope.condition())
    return _all(connection, query.order_by(resources.c.name).limit(limit))


def upcoming(connection: Connection, scope: Scope, limit: int) -> list[Timer]:
    query = select(timers).join(resources).where(resources.c.kind != "calendar", scope.condition())
    return _all(
        connection, query.where(timers.c.next_at.is_not(None)).order_by(timers.c.look_at).limit(limit)
    )
