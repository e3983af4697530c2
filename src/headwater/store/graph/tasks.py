"""What has lineage, and who may see it."""

from collections.abc import Collection
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from sqlalchemy import (
    ColumnElement,
    Connection,
    Select,
    delete,
    false,
    func,
    insert,
    or_,
    select,
    true,
    update,
)

from headwater.store.among import among
from headwater.store.resources import Scope
from headwater.store.tables import lineage_tasks as tasks
from headwater.store.tables import resources, runs, search_texts

WITH_RESOURCES = tasks.outerjoin(resources, resources.c.id == tasks.c.id)
_NAME = func.coalesce(resources.c.name, tasks.c.name)


@dataclass(frozen=True)
class Author:
    """Whose lineage a plan is."""

    id: str
    kind: str
    name: str
    is_stored: bool = False
    started_by: str | None = None
    """Of one that was run from a file or a command, who alone sees it, beside administrators."""


@dataclass(frozen=True)
class StoredTask(Author):
    status: str | None = None
    status_at: datetime | None = None


@dataclass(frozen=True)
class Sight:
    scope: Scope
    actor: str
    sees_outside: bool
    """What other tools have sent."""
    is_all: bool = False

    def condition(self) -> ColumnElement[bool]:
        """On `WITH_RESOURCES`."""
        if self.is_all:
            return true()
        return or_(
            resources.c.id.is_not(None) & self.scope.condition(),
            tasks.c.started_by == self.actor,
            ~tasks.c.is_stored & tasks.c.started_by.is_(None) if self.sees_outside else false(),
        )


ALL = Sight(Scope(), "", sees_outside=True, is_all=True)
_ROWS = select(
    *tasks.c["id", "kind"], _NAME, *tasks.c["is_stored", "started_by", "status", "status_at"]
).select_from(WITH_RESOURCES)


def _fetch(connection: Connection, query: Select[*tuple[Any, ...]], sight: Sight) -> list[StoredTask]:
    return [StoredTask(*row) for row in connection.execute(query.where(sight.condition())).all()]


def of(connection: Connection, ids: Collection[str], sight: Sight) -> dict[str, StoredTask]:
    return {own.id: own for own in _fetch(connection, _ROWS.where(among(tasks.c.id, ids)), sight)}


def stored(connection: Connection) -> list[StoredTask]:
    return _fetch(connection, _ROWS.where(tasks.c.is_stored), ALL)


def unstored(connection: Connection, sight: Sight, name: str | None = None) -> list[StoredTask]:
    query = _ROWS.where(~tasks.c.is_stored).order_by(tasks.c.kind, tasks.c.name)
    return _fetch(connection, query if name is None else query.where(tasks.c.name == name), sight)


def search(connection: Connection, words: Collection[str], sight: Sight, limit: int) -> list[StoredTask]:
    """The shortest names first. A connection is found by its views."""
    own = select(search_texts.c.text).where(search_texts.c.resource_id == tasks.c.id).scalar_subquery()
    text = func.coalesce(own, tasks.c.search_text)
    query = _ROWS.where(tasks.c.kind != "connection", *(text.contains(w, autoescape=True) for w in words))
    return _fetch(connection, query.order_by(func.length(_NAME), _NAME).limit(limit), sight)


def put(connection: Connection, author: Author) -> None:
    values = {name: getattr(author, name) for name in Author.__annotations__}
    values["search_text"] = author.name.casefold()
    if not connection.execute(update(tasks).where(tasks.c.id == author.id), values).rowcount:
        connection.execute(insert(tasks), values)


def set_status(connection: Connection, task_id: str, status: str | None, time: datetime | None) -> None:
    connection.execute(update(tasks).where(tasks.c.id == task_id), {"status": status, "status_at": time})


def rename_starter(connection: Connection, old: str, new: str) -> None:
    connection.execute(update(tasks).where(tasks.c.started_by == old).values(started_by=new))


def remove(connection: Connection, task_id: str) -> None:
    connection.execute(delete(tasks).where(tasks.c.id == task_id))


def last_runs(connection: Connection, ids: Collection[str]) -> dict[str, tuple[str, str, datetime]]:
    """The id, status and start of the last run of each one's deployed versions."""
    later = runs.alias("later")
    last = (
        select(later.c.id)
        .where(later.c.resource_id == tasks.c.id, later.c.version.is_not(None))
        .order_by(later.c.started_at.desc())
        .limit(1)
        .correlate(tasks)
        .scalar_subquery()
    )
    query = select(tasks.c.id, *runs.c["id", "status", "started_at"]).join_from(
        tasks, runs, runs.c.id == last
    )
    rows = connection.execute(query.where(among(tasks.c.id, ids)))
    return {task_id: (run_id, status, time) for task_id, run_id, status, time in rows}
