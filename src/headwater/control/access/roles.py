"""Roles: a name for some permissions and grants."""

import uuid
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Annotated

from pydantic import Field

from headwater.control.access.actors import Actor
from headwater.control.access.rights import PERMISSIONS
from headwater.control.access.users import checked_name, find_role, keep_an_administrator
from headwater.control.lifecycle.editing import editing
from headwater.control.lifecycle.reading import reading
from headwater.control.paging import After, Limit, Page, Word, key_in, page_of
from headwater.control.workspace import Workspace
from headwater.errors import Conflict
from headwater.store import roles
from headwater.store.roles import ADMINISTRATOR, Permission, StoredRole


@dataclass(frozen=True)
class RoleInfo:
    name: str
    description: str
    permissions: list[Permission]
    is_fixed: bool


def list_roles(workspace: Workspace, actor: Actor, after: After = None, limit: Limit = 100) -> Page[RoleInfo]:
    """By name."""
    with reading(workspace, actor) as read:
        read.rights.need_permission("admin")
        last = key_in(after, Word) or ""
        found = [role for role in roles.listed(read.store) if role.name > last]
    return page_of(found, limit, lambda role: role.name, _shown)


def set_role(
    workspace: Workspace,
    actor: Actor,
    name: str,
    description: Annotated[str, Field(max_length=1000)] | None = None,
    permissions: Sequence[Permission] | None = None,
) -> RoleInfo:
    """Make a role, or change one. What is left out stays."""
    with editing(workspace, actor) as edit:
        edit.rights.need_permission("admin")
        name = _changeable(checked_name(name, "role"))
        before = next((role for role in roles.listed(edit.store) if role.name == name), None)
        role = before or StoredRole(str(uuid.uuid4()), name, "", [])
        if description is not None:
            role = replace(role, description=description)
        if permissions is not None:
            role = replace(role, permissions=[known for known in PERMISSIONS if known in permissions])
        (roles.replace if before else roles.add)(edit.store, role)
        keep_an_administrator(edit)
        detail = f"permissions: {', '.join(role.permissions) or 'none'}"
        edit.note_of("edit" if before else "create", role.id, "role", name, detail)
        return _shown(role)


def delete_role(workspace: Workspace, actor: Actor, name: str) -> None:
    """Its members lose its permissions and grants."""
    with editing(workspace, actor) as edit:
        edit.rights.need_permission("admin")
        role = find_role(edit, name)
        _changeable(role.name)
        roles.remove(edit.store, role.id)
        keep_an_administrator(edit)
        edit.note_of("delete", role.id, "role", role.name)


def _changeable(name: str) -> str:
    if name == ADMINISTRATOR:
        raise Conflict(f'the role "{ADMINISTRATOR}" cannot be changed or deleted')
    return name


def _shown(role: StoredRole) -> RoleInfo:
    return RoleInfo(role.name, role.description, role.permissions, role.id == ADMINISTRATOR)
