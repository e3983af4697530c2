"""Queries on resources: the draft of each, where it is, and what state it is in."""

import unicodedata
from collections.abc import Collection, Mapping
from dataclasses import dataclass, fields
from datetime import UTC, datetime
from functools import lru_cache
from typing import Any

from sqlalchemy import (
    ColumnElement,
    Connection,
    Select,
    bindparam,
    delete,
    false,
    func,
    insert,
    literal,
    or_,
    select,
    true,
    update,
)

from headwater.errors import printable
from headwater.spec.kinds import family_of, kinds_in
from headwater.spec.systems.finedb import FINEDB
from headwater.store import batching
from headwater.store.among import among
from headwater.store.formats import versioned
from headwater.store.tables import ROOT, resources, search_texts, uses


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

    @property
    def is_built_in(self) -> bool:
        return self.id == BUILT_IN.id


# It has no row. So it is found by its name or id, but is in no folder, count or backup; and a connection
# that had the name before it was reserved comes first.
BUILT_IN = StoredResource(
    id=FINEDB,
    kind="connection",
    name=FINEDB,
    type=FINEDB,
    description="",
    folder_id=ROOT,
    position=0,
    revision=1,
    edited=False,
    has_changes=False,
    offline=False,
    created_at=datetime.fromtimestamp(0, UTC),
    updated_at=datetime.fromtimestamp(0, UTC),
    created_by="",
    updated_by="",
    latest_version=None,
    deployed_version=None,
    deployed_control=None,
    deployed_before=None,
    deployed_at=None,
    deployed_by=None,
    deleted_at=None,
    deleted_by=None,
    deleted_from=None,
)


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
        ways = []
        # No empty list, so that an index can serve each way.
        for is_its_kind, column, ids in (
            (~is_connection, resources.c.folder_id, self.folder_ids),
            (is_connection, resources.c.id, self.connection_ids),
        ):
            if ids is None or ids:
                ways.append(is_its_kind if ids is None else is_its_kind & among(column, ids))
        return or_(false(), *ways)


ROWS = select(*(resources.c[field.name] for field in fields(StoredResource)))
LIVE = resources.c.deleted_at.is_(None)
# Building a statement takes longer than running it, and an import runs these for each resource.
_OWN = resources.c.id == bindparam("own_id")
_GET, _DRAFT = ROWS.where(_OWN), select(resources.c.draft).where(_OWN)
_NEXT_POSITION = select(func.coalesce(func.max(resources.c.position) + 1, 0)).where(
    resources.c.folder_id == bindparam("own_id")
)
_ADD = insert(resources).values(position=_NEXT_POSITION.scalar_subquery()).returning(*ROWS.selected_columns)
_ADD_TEXT = insert(search_texts)
_CHANGE = update(resources).where(_OWN).returning(*ROWS.selected_columns)


def fetch(connection: Connection, query: Select[*tuple[Any, ...]]) -> list[StoredResource]:
    return [StoredResource(*row) for row in connection.execute(query).all()]


def get(connection: Connection, resource_id: str) -> StoredResource:
    return _with_id(connection, resource_id)[0]


def get_if_any(connection: Connection, resource_id: str) -> StoredResource | None:
    return next(iter(_with_id(connection, resource_id)), None)


def _with_id(connection: Connection, resource_id: str) -> list[StoredResource]:
    if resource_id == BUILT_IN.id:
        return [BUILT_IN]
    return [StoredResource(*row) for row in connection.execute(_GET, {"own_id": resource_id})]


def ids_of(connection: Connection, kind: str, names: Collection[str]) -> dict[str, str]:
    query = select(resources.c.name, resources.c.id).where(LIVE, resources.c.kind.in_(kinds_in(kind)))
    rows = connection.execute(query.where(among(resources.c.name, names))) if names else ()
    built_in = [BUILT_IN] if kind == BUILT_IN.kind and BUILT_IN.name in names else []
    return {own.name: own.id for own in (*built_in, *rows)}


def find(connection: Connection, kind: str, name: str) -> StoredResource | None:
    return next(iter(named(connection, kinds_in(kind), name)), None)


def named(connection: Connection, kinds: Collection[str], name: str) -> list[StoredResource]:
    if not name.isprintable():
        return []
    name = unicodedata.normalize("NFC", name)
    found = [StoredResource(*row) for row in connection.execute(_named(tuple(kinds)), {"own_name": name})]
    return found or ([BUILT_IN] if BUILT_IN.kind in kinds and name == BUILT_IN.name else [])


@lru_cache(maxsize=64)
def _named(kinds: tuple[str, ...]) -> Select[*tuple[Any, ...]]:
    is_of_kind = resources.c.kind.in_([literal(kind) for kind in kinds])
    return ROWS.where(LIVE, is_of_kind, resources.c.name == bindparam("own_name"))


def refs(connection: Connection, ids: Collection[str], scope: Scope | None = None) -> dict[str, str]:
    """`KIND:NAME` of those that are not in the recycle bin."""
    query = select(*resources.c["id", "kind", "name"]).where(LIVE, among(resources.c.id, ids))
    rows = connection.execute(query.where(scope.condition()) if scope else query)
    built_in = [BUILT_IN] if BUILT_IN.id in ids and scope is None else []
    return {own.id: f"{own.kind}:{own.name}" for own in (*built_in, *rows)}


def naming(connection: Connection, kind: str, name: str, of_kind: str | None = None) -> list[StoredResource]:
    """Those whose draft or any version names this one."""
    users = select(uses.c.resource_id).where(uses.c.kind == family_of(kind), uses.c.name == name)
    query = ROWS.where(LIVE, resources.c.id.in_(users))
    return fetch(connection, query.where(resources.c.kind == of_kind) if of_kind else query)


def names(connection: Connection, scope: Scope, kinds: Collection[str]) -> list[str]:
    query = select(resources.c.name).where(LIVE, scope.condition(), resources.c.kind.in_(kinds))
    return sorted(connection.scalars(query))


def of_kind(connection: Connection, kind: str, scope: Scope) -> list[StoredResource]:
    return fetch(connection, ROWS.where(LIVE, scope.condition(), resources.c.kind == kind))


def every(connection: Connection) -> list[StoredResource]:
    """Those of each folder are in their order."""
    return fetch(connection, ROWS.where(LIVE).order_by(resources.c.position, resources.c.id))


def counts(connection: Connection, scope: Scope) -> dict[str, int]:
    """Of each kind."""
    query = select(resources.c.kind, func.count()).where(LIVE, scope.condition()).group_by(resources.c.kind)
    return {kind: count for kind, count in connection.execute(query)}  # noqa: C416


def folders_with_connections(connection: Connection, scope: Scope) -> list[str]:
    query = select(resources.c.folder_id).where(LIVE, resources.c.kind == "connection", scope.condition())
    return list(connection.scalars(query.distinct()))


def binned(connection: Connection, name: str | None = None) -> list[StoredResource]:
    """The last deleted first."""
    query = ROWS.where(~LIVE).order_by(resources.c.deleted_at.desc(), resources.c.id)
    return fetch(connection, query if name is None else query.where(resources.c.name == printable(name)))


def draft_of(connection: Connection, resource_id: str) -> Mapping[str, Any]:
    """As `formats.pack_definition` gave it."""
    if resource_id == BUILT_IN.id:
        return versioned(
            document={"kind": BUILT_IN.kind, "name": FINEDB, "type": FINEDB}, file=None, lines={}
        )
    draft: Mapping[str, Any] = connection.scalars(_DRAFT, {"own_id": resource_id}).one()
    return draft


def draft_fields(draft: Mapping[str, Any]) -> dict[str, Any]:
    """A draft, with the columns that are kept beside it for lists."""
    document = draft["document"]
    return {
        "draft": draft,
        "name": document["name"],
        "type": document.get("type"),
        "description": document.get("description", ""),
    }


def next_position(connection: Connection, folder_id: str) -> int:
    return int(connection.scalars(_NEXT_POSITION, {"own_id": folder_id}).one())


def make_room(connection: Connection, before: StoredResource) -> int:
    """Free the position of a resource, by moving it and all after it."""
    later = (resources.c.folder_id == before.folder_id) & (resources.c.position >= before.position)
    connection.execute(update(resources).where(later).values(position=resources.c.position + 1))
    return before.position


def add(connection: Connection, **values: Any) -> StoredResource:
    """It goes last in its folder."""
    added = StoredResource(*connection.execute(_ADD, {"own_id": values["folder_id"], **values}).one())
    batching.write(connection, _ADD_TEXT, [{"resource_id": values["id"], "text": search_text(values)}])
    return added


def change(connection: Connection, resource_id: str, **values: Any) -> StoredResource:
    changed = StoredResource(*connection.execute(_CHANGE, {"own_id": resource_id, **values}).one())
    if "name" in values:
        own = search_texts.c.resource_id == resource_id
        connection.execute(update(search_texts).where(own), {"text": search_text(values)})
    return changed


def search_text(values: Mapping[str, Any]) -> str:
    return f"{values['name']}\n{values['description']}".casefold()


def orphan(connection: Connection, folder_id: str, path: str) -> None:
    """Let those in the recycle bin remember a folder that is about to be deleted."""
    connection.execute(update(resources).where(resources.c.folder_id == folder_id), {"deleted_from": path})


def remove(connection: Connection, resource_id: str) -> None:
    connection.execute(delete(resources).where(resources.c.id == resource_id))
