"""Queries on resources: the draft of each, where it is, and what state it is in."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, fields
from datetime import datetime
from typing import Any

from sqlalchemy import Connection, Select, delete, func, insert, select, update

from headwater.store.tables import audit, resources


@dataclass(frozen=True)
class StoredResource:
    id: str
    kind: str
    name: str
    description: str
    folder_id: str | None
    revision: int
    """Names this state of the draft and its secrets. An editor sends back the one that it started from."""
    edited: bool
    """The draft was last changed here, and not from a file that someone still has."""
    latest_version: int | None
    has_changes: bool
    """The draft differs from the latest version."""
    deployed_version: int | None
    offline: bool
    deployed_control: Mapping[str, Any] | None
    """What was changed in the deployed version's `control` since it was deployed."""
    deployed_before: list[int] | None
    """The versions that rollbacks return to, the next one last."""
    created_at: datetime
    created_by: str
    updated_at: datetime
    updated_by: str
    deleted_at: datetime | None
    deleted_by: str | None
    deleted_from: str | None
    """The path of its folder, once that is deleted too."""

    @property
    def ref(self) -> str:
        return f"{self.kind}/{self.name}"

    @property
    def in_force(self) -> int | None:
        return None if self.offline else self.deployed_version


_FIELDS = [resources.c[field.name] for field in fields(StoredResource)]
_LIVE = resources.c.deleted_at.is_(None)


def _all(connection: Connection, query: Select[Any]) -> list[StoredResource]:
    return [StoredResource(**row._asdict()) for row in connection.execute(query)]


def get(connection: Connection, resource_id: str) -> StoredResource:
    return _all(connection, select(*_FIELDS).where(resources.c.id == resource_id))[0]


def find(connection: Connection, kind: str, name: str) -> StoredResource | None:
    return next(iter(named(connection, [kind], name)), None)


def named(connection: Connection, kinds: Collection[str], name: str) -> list[StoredResource]:
    if not name.isprintable():
        return []
    return _all(
        connection, select(*_FIELDS).where(_LIVE, resources.c.kind.in_(kinds), resources.c.name == name)
    )


def names(connection: Connection, *kinds: str) -> list[str]:
    return sorted(connection.scalars(select(resources.c.name).where(_LIVE, resources.c.kind.in_(kinds))))


def listed(
    connection: Connection,
    *,
    kind: str | None = None,
    folder_ids: Collection[str] | None = None,
    words: Collection[str] = (),
    editor: str | None = None,
    recent: bool = False,
    limit: int | None = None,
) -> list[StoredResource]:
    """In the order of each folder, or with `recent` the last edited first."""
    query = select(*_FIELDS).where(
        _LIVE, *(resources.c.search.contains(w.casefold(), autoescape=True) for w in words)
    )
    if kind:
        query = query.where(resources.c.kind == kind)
    if folder_ids is not None:
        query = query.where(resources.c.folder_id.in_(folder_ids))
    if editor is not None:
        query = query.where(resources.c.id.in_(select(audit.c.subject_id).where(audit.c.actor == editor)))
    order = (resources.c.updated_at.desc(),) if recent else (resources.c.folder_id, resources.c.position)
    return _all(connection, query.order_by(*order, resources.c.created_at).limit(limit))


def binned(connection: Connection) -> list[StoredResource]:
    """The last deleted first."""
    return _all(connection, select(*_FIELDS).where(~_LIVE).order_by(resources.c.deleted_at.desc()))


def draft_of(connection: Connection, resource_id: str) -> Mapping[str, Any]:
    """As `formats.pack_definition` gave it."""
    draft: Mapping[str, Any] = connection.scalars(
        select(resources.c.draft).where(resources.c.id == resource_id)
    ).one()
    return draft


def draft_fields(draft: Mapping[str, Any]) -> dict[str, Any]:
    """A draft, with the columns that are kept beside it for lists and searches."""
    name, description = draft["document"]["name"], draft["document"].get("description", "")
    return {
        "draft": draft,
        "name": name,
        "description": description,
        "search": f"{name}\n{description}".casefold(),
    }


def next_position(connection: Connection, folder_id: str) -> int:
    last = connection.scalar(select(func.max(resources.c.position)).where(resources.c.folder_id == folder_id))
    return 0 if last is None else int(last) + 1


def add(connection: Connection, **values: Any) -> None:
    connection.execute(insert(resources), values)


def change(connection: Connection, resource_id: str, **values: Any) -> None:
    connection.execute(update(resources).where(resources.c.id == resource_id), values)


def orphan(connection: Connection, folder_id: str, path: str) -> None:
    """Let those in the recycle bin remember a folder that is about to be deleted."""
    connection.execute(update(resources).where(resources.c.folder_id == folder_id), {"deleted_from": path})


def remove(connection: Connection, resource_id: str) -> None:
    connection.execute(delete(resources).where(resources.c.id == resource_id))
