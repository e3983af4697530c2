"""Queries on roles, and on who has them."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass
from typing import Literal, TypeAlias

from sqlalchemy import Connection, delete, insert, select, update

from headwater.store.among import among
from headwater.store.tables import ROOT, grants, members, roles, users
from headwater.store.upserts import insert_into

Permission: TypeAlias = Literal["admin", "connect", "lineage", "local"]
Giving: TypeAlias = Literal["by_hand", "by_group"]
ADMINISTRATOR = "administrator"
"""The id and the name of the role that cannot be changed."""


@dataclass(frozen=True)
class StoredRole:
    id: str
    name: str
    description: str
    permissions: list[Permission]


def add_first(connection: Connection) -> None:
    """Those of a new store."""
    add(connection, StoredRole(ADMINISTRATOR, ADMINISTRATOR, "", ["admin"]))
    add(connection, StoredRole("developer", "developer", "", ["connect", "lineage"]))
    add(connection, StoredRole("viewer", "viewer", "", []))
    for role, actions in (("developer", ["view", "edit", "run"]), ("viewer", ["view"])):
        connection.execute(insert(grants), {"role_id": role, "folder_id": ROOT, "actions": actions})


def listed(connection: Connection) -> list[StoredRole]:
    return sorted((StoredRole(*row) for row in connection.execute(select(roles))), key=lambda role: role.name)


def add(connection: Connection, role: StoredRole) -> None:
    connection.execute(insert(roles), vars(role))


def replace(connection: Connection, role: StoredRole) -> None:
    connection.execute(update(roles).where(roles.c.id == role.id), vars(role))


def remove(connection: Connection, role_id: str) -> None:
    connection.execute(delete(roles).where(roles.c.id == role_id))


def of_users(connection: Connection, user_ids: Collection[str]) -> dict[str, list[StoredRole]]:
    found: dict[str, list[StoredRole]] = {user_id: [] for user_id in user_ids}
    query = select(members.c.user_id, roles).join(roles).where(among(members.c.user_id, user_ids))
    for user_id, *role in connection.execute(query.order_by(roles.c.name)):
        found[user_id].append(StoredRole(*role))
    return found


def names_given(connection: Connection, user_ids: Collection[str], how: Giving) -> dict[str, list[str]]:
    found: dict[str, list[str]] = {user_id: [] for user_id in user_ids}
    query = select(members.c.user_id, roles.c.name).join(roles).where(among(members.c.user_id, user_ids))
    for user_id, name in sorted(connection.execute(query.where(members.c[how]))):
        found[user_id].append(name)
    return found


def assign(connection: Connection, user_id: str, role_ids: Iterable[str], how: Giving = "by_hand") -> None:
    """Replaces the roles that were given in this way."""
    own = members.c.user_id == user_id
    connection.execute(update(members).where(own), {how: False})
    for role_id in set(role_ids):
        row = {"user_id": user_id, "role_id": role_id, "by_hand": False, "by_group": False, how: True}
        statement = insert_into(connection, members).values(row)
        connection.execute(
            statement.on_conflict_do_update(index_elements=["user_id", "role_id"], set_={how: True})
        )
    connection.execute(delete(members).where(own, ~members.c.by_hand, ~members.c.by_group))


def administrators(connection: Connection) -> list[str]:
    """The names of those who are not disabled, the oldest first."""
    query = select(users.c.name, roles.c.permissions).select_from(users.join(members).join(roles))
    rows = connection.execute(query.where(~users.c.disabled).order_by(users.c.created_at))
    return list(dict.fromkeys(name for name, permissions in rows if "admin" in permissions))
