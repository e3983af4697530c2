"""Queries on grants."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import Literal, NamedTuple, TypeAlias

from sqlalchemy import ColumnElement, Connection, delete, insert, select

from headwater.store.tables import grants, resources, roles, users

Action: TypeAlias = Literal["view", "edit", "run", "manage"]


class Holder(NamedTuple):
    user_id: str | None
    role_id: str | None


class Target(NamedTuple):
    """With neither, every connection."""

    folder_id: str | None
    resource_id: str | None


@dataclass(frozen=True)
class StoredGrant:
    id: int
    user: str | None
    role: str | None
    folder_id: str | None
    connection: str | None
    actions: list[Action]


def held_by(connection: Connection, user_id: str, role_ids: Collection[str]) -> dict[Target, set[Action]]:
    found: dict[Target, set[Action]] = {}
    query = select(*grants.c["folder_id", "resource_id", "actions"])
    for row in connection.execute(
        query.where((grants.c.user_id == user_id) | grants.c.role_id.in_(role_ids))
    ):
        found.setdefault(Target(row.folder_id, row.resource_id), set()).update(row.actions)
    return found


def listed(
    connection: Connection, holder: Holder | None, target: Target | None, after: int, limit: int
) -> list[StoredGrant]:
    """The oldest first. Those on what is in the recycle bin are left out."""
    query = (
        select(
            grants.c.id, users.c.name, roles.c.name, grants.c.folder_id, resources.c.name, grants.c.actions
        )
        .select_from(grants.outerjoin(users).outerjoin(roles))
        .outerjoin(resources, resources.c.id == grants.c.resource_id)
        .where(grants.c.id > after, resources.c.deleted_at.is_(None), *_are(holder), *_are(target))
    )
    return [StoredGrant(*row) for row in connection.execute(query.order_by(grants.c.id).limit(limit))]


def replace(connection: Connection, holder: Holder, target: Target, actions: list[Action]) -> None:
    connection.execute(delete(grants).where(*_are(holder), *_are(target)))
    if actions:
        connection.execute(insert(grants), {**holder._asdict(), **target._asdict(), "actions": actions})


def _are(side: Holder | Target | None) -> list[ColumnElement[bool]]:
    return [grants.c[name] == value for name, value in side._asdict().items()] if side else []
