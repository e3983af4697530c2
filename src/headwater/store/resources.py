"""Queries on resources: the draft of each, where it is, and what state it is in."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, fields
from datetime import datetime
from typing import Any

from sqlalchemy import ColumnElement, Connection, Select, case, delete, func, insert, select, true, update

from headwater.errors import printable
from headwater.store.tables import audit, resources, uses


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
    position: int
    type: str | None
    deployed_at: datetime | None
    deployed_by: str | None

    @property
    def ref(self) -> str:
        return f"{self.kind}/{self.name}"

    @property
    def in_force(self) -> int | None:
        return None if self.offline else self.deployed_version


@dataclass(frozen=True)
class Scope:
    """The resources that someone may see. None stands for all."""

    folder_ids: Collection[str] | None = None
    """Of all but connections."""
    connection_ids: Collection[str] | None = None

    @property
    def is_all(self) -> bool:
        return self.folder_ids is None and self.connection_ids is None

    def condition(self) -> ColumnElement[bool]:
        if self.is_all:
            return true()
        is_connection = resources.c.kind == "connection"
        in_folder = true() if self.folder_ids is None else resources.c.folder_id.in_(self.folder_ids)
        granted = true() if self.connection_ids is None else resources.c.id.in_(self.connection_ids)
        return (~is_connection & in_folder) | (is_connection & granted)


@dataclass(frozen=True)
class Filter:
    scope: Scope = Scope()
    kinds: Collection[str] = ()
    words: Collection[str] = ()
    editor: str | None = None

    def conditions(self) -> list[ColumnElement[bool]]:
        found = [_LIVE, self.scope.condition()]
        found += [resources.c.search.contains(word.casefold(), autoescape=True) for word in self.words]
        if self.kinds:
            found.append(resources.c.kind.in_(self.kinds))
        if self.editor is not None:
            edits = select(audit.c.subject_id).where(audit.c.actor == self.editor, audit.c.kind != "database")
            found.append(resources.c.id.in_(edits))
        return found


_FIELDS = [resources.c[field.name] for field in fields(StoredResource)]
_LIVE = resources.c.deleted_at.is_(None)


def _all(connection: Connection, query: Select[*tuple[Any, ...]]) -> list[StoredResource]:
    return [StoredResource(*row) for row in connection.execute(query)]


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


def refs(connection: Connection, ids: Collection[str]) -> dict[str, str]:
    """`KIND:NAME` of those that are not in the recycle bin."""
    rows = connection.execute(
        select(*resources.c["id", "kind", "name"]).where(_LIVE, resources.c.id.in_(ids))
    )
    return {row.id: f"{row.kind}:{row.name}" for row in rows}


def naming(connection: Connection, kind: str, name: str) -> list[StoredResource]:
    """Those whose draft or any version names this one."""
    users = select(uses.c.resource_id).where(uses.c.kind == kind, uses.c.name == name)
    return _all(connection, select(*_FIELDS).where(_LIVE, resources.c.id.in_(users)))


def names(connection: Connection, scope: Scope, kinds: Collection[str]) -> list[str]:
    query = select(resources.c.name).where(_LIVE, scope.condition(), resources.c.kind.in_(kinds))
    return sorted(connection.scalars(query))


def in_folders(
    connection: Connection,
    folder_ids: Sequence[str],
    wanted: Filter | None = None,
    after: tuple[int, str] | None = None,
    limit: int | None = None,
) -> list[StoredResource]:
    """Folder by folder, each in its own order. `after` is a position and an id."""
    query = select(*_FIELDS).where(resources.c.folder_id.in_(folder_ids), *(wanted or Filter()).conditions())
    if after:
        position, later = resources.c.position, resources.c.id > after[1]
        query = query.where(position >= after[0], (position > after[0]) | later)
    if len(folder_ids) > 1:
        query = query.order_by(
            case({id_: n for n, id_ in enumerate(folder_ids)}, value=resources.c.folder_id)
        )
    return _all(connection, query.order_by(resources.c.position, resources.c.id).limit(limit))


def recent(
    connection: Connection,
    folder_ids: Collection[str] | None,
    wanted: Filter,
    after: tuple[datetime, str] | None,
    limit: int,
) -> list[StoredResource]:
    """The last edited first."""
    query = select(*_FIELDS).where(*wanted.conditions())
    if folder_ids is not None:
        query = query.where(resources.c.folder_id.in_(folder_ids))
    if after:
        time = resources.c.updated_at
        query = query.where(time <= after[0], (time < after[0]) | (resources.c.id > after[1]))
    return _all(connection, query.order_by(resources.c.updated_at.desc(), resources.c.id).limit(limit))


def counts(connection: Connection, scope: Scope) -> dict[str, int]:
    """Of each kind."""
    query = select(resources.c.kind, func.count()).where(_LIVE, scope.condition()).group_by(resources.c.kind)
    return {kind: count for kind, count in connection.execute(query)}  # noqa: C416


def folders_with_connections(connection: Connection, scope: Scope) -> list[str]:
    query = select(resources.c.folder_id).where(_LIVE, resources.c.kind == "connection", scope.condition())
    return list(connection.scalars(query.distinct()))


def binned(connection: Connection, name: str | None = None) -> list[StoredResource]:
    """The last deleted first."""
    query = select(*_FIELDS).where(~_LIVE).order_by(resources.c.deleted_at.desc(), resources.c.id)
    return _all(connection, query if name is None else query.where(resources.c.name == printable(name)))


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
        "type": draft["document"].get("type"),
        "description": description,
        "search": f"{name}\n{description}".casefold(),
    }


def next_position(connection: Connection, folder_id: str) -> int:
    last = connection.scalar(select(func.max(resources.c.position)).where(resources.c.folder_id == folder_id))
    return 0 if last is None else int(last) + 1


def make_room(connection: Connection, before: StoredResource) -> int:
    """Free the position of a resource, by moving it and all after it."""
    later = (resources.c.folder_id == before.folder_id) & (resources.c.position >= before.position)
    connection.execute(update(resources).where(later).values(position=resources.c.position + 1))
    return before.position


def add(connection: Connection, **values: Any) -> None:
    connection.execute(insert(resources), values)


def change(connection: Connection, resource_id: str, **values: Any) -> None:
    connection.execute(update(resources).where(resources.c.id == resource_id), values)


def orphan(connection: Connection, folder_id: str, path: str) -> None:
    """Let those in the recycle bin remember a folder that is about to be deleted."""
    connection.execute(update(resources).where(resources.c.folder_id == folder_id), {"deleted_from": path})


def remove(connection: Connection, resource_id: str) -> None:
    connection.execute(delete(resources).where(resources.c.id == resource_id))
