"""Users, and the first administrator."""

import os
import re
import uuid
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import Annotated

from pydantic import Field, SecretStr

from headwater.control.access import passwords
from headwater.control.access.actors import Actor, folded, local_actor
from headwater.control.lifecycle.editing import Editing, editing
from headwater.control.lifecycle.reading import Reading, reading
from headwater.control.lifecycle.recipients import sending_to
from headwater.control.paging import After, Limit, Page, Word, key_in, page_of
from headwater.control.workspace import Workspace
from headwater.errors import Conflict, DefinitionError, NotFound, quoted, suggestion
from headwater.spec.base import without_marks
from headwater.spec.channels import address_fault
from headwater.store import credentials, roles, runs, users
from headwater.store.graph import tasks
from headwater.store.roles import ADMINISTRATOR, StoredRole
from headwater.store.users import StoredUser

FIRST_USER = "admin"
_MOST_NAMED = 10
InheritAlerts = Annotated[bool, Field(description="Let them get the alerts of a deleted user of this name.")]
FullName = Annotated[str, Field(max_length=200)]
Email = Annotated[str, Field(max_length=254, description="Where their alerts go. Empty for none.")]


@dataclass(frozen=True)
class Link:
    """Who a user is at the OpenID provider."""

    issuer: str
    subject: str
    roles_by_group: list[str]
    roles_by_hand: list[str]


@dataclass(frozen=True)
class User:
    name: str
    full_name: str
    roles: list[str]
    disabled: bool
    created_at: datetime
    signed_in_at: datetime | None
    email: str | None
    single_sign_on: Link | None


@dataclass(frozen=True)
class NewPassword:
    user: User
    password: str | None
    """Only one that Headwater made up, and only this once."""


def list_users(workspace: Workspace, actor: Actor, after: After = None, limit: Limit = 100) -> Page[User]:
    """By name."""
    with reading(workspace, actor) as read:
        read.rights.need_permission("admin")
        found = _shown(read, users.listed(read.store, key_in(after, Word), limit + 1))
    return page_of(found, limit, lambda user: user.name, lambda user: user)


def create_user(
    workspace: Workspace,
    actor: Actor,
    name: str,
    full_name: FullName = "",
    roles: Sequence[str] = (),
    password: SecretStr | None = None,
    email: Email = "",
    inherit_alerts: InheritAlerts = False,
) -> NewPassword:
    """Without a password, one is made up."""
    made_up, password_hash = _chosen(workspace, actor, password)
    with editing(workspace, actor) as edit:
        edit.rights.need_permission("admin")
        user = _add(edit, name, full_name, roles, password_hash)
        if not inherit_alerts and (why := why_name_is_held(edit, user.name)):
            raise Conflict(f"{why}; take the name out there first", advice=", or give --inherit-alerts")
        set_email(edit, user, email)
        return NewPassword(show_user(edit, user.name), made_up)


def why_name_is_held(read: Reading, name: str) -> str | None:
    """For a new user. A deploy checks that its users exist, so whoever it names was another."""
    if not (refs := [stored.ref for stored in sending_to(read.store, name)]):
        return None
    named = ", ".join(refs[:_MOST_NAMED]) + ", …" * (len(refs) > _MOST_NAMED)
    return f'a new user "{name}" would get the alerts that {named} sent to a deleted user of that name'


def change_user(
    workspace: Workspace,
    actor: Actor,
    name: str,
    full_name: FullName | None = None,
    roles: Sequence[str] | None = None,
    disabled: bool | None = None,
    email: Email | None = None,
) -> User:
    """What is left out stays. A disabled user's sessions end, and their tokens do not work meanwhile."""
    with editing(workspace, actor) as edit:
        edit.rights.need_permission("admin")
        user, changes = find_user(edit, name), []
        if full_name not in (None, user.full_name):
            users.change(edit.store, user.id, full_name=full_name)
            changes.append("full name")
        if email is not None and set_email(edit, user, email):
            changes.append("mail address")
        if roles is not None:
            changes.append(_assign(edit, user, roles))
        if disabled not in (None, user.disabled):
            users.change(edit.store, user.id, disabled=disabled)
            credentials.end_sessions(edit.store, user.id)
            changes.append("disabled" if disabled else "enabled")
        keep_an_administrator(edit)
        if changes:
            edit.note_of("edit", user.id, "user", user.name, "; ".join(changes))
        return show_user(edit, user.name)


def delete_user(workspace: Workspace, actor: Actor, name: str) -> None:
    """With their grants, sessions and tokens. What they made, and the audit log, stay."""
    with editing(workspace, actor) as edit:
        edit.rights.need_permission("admin")
        user = find_user(edit, name)
        users.remove(edit.store, user.id)
        keep_an_administrator(edit)
        # Or they would be shown to the next user of that name.
        runs.rename_starter(edit.store, user.name, f"{user.name} (deleted)")
        tasks.rename_starter(edit.store, user.name, f"{user.name} (deleted)")
        edit.note_of("delete", user.id, "user", user.name)
        _forget_first_password(edit, user)


def reset_password(
    workspace: Workspace, actor: Actor, name: str, password: SecretStr | None = None
) -> NewPassword:
    """Without a password, one is made up. The user's sessions end, and their tokens stay."""
    made_up, password_hash = _chosen(workspace, actor, password)
    with editing(workspace, actor) as edit:
        edit.rights.need_permission("admin")
        set_password(edit, user := find_user(edit, name), password_hash)
        return NewPassword(show_user(edit, user.name), made_up)


def set_email(edit: Editing, user: StoredUser, email: str) -> bool:
    """Whether that changes it."""
    address = email.strip() or None
    if address and (fault := address_fault(address)):
        raise DefinitionError(f"email: {fault}")
    users.change(edit.store, user.id, email=address)
    return address != user.email


def set_password(edit: Editing, user: StoredUser, password_hash: str) -> None:
    check_may_have_password(user)
    users.change(edit.store, user.id, password_hash=password_hash)
    credentials.end_sessions(edit.store, user.id, but=edit.actor.credential_id)
    edit.note_of("set password", user.id, "user", user.name)
    _forget_first_password(edit, user)


def check_may_have_password(user: StoredUser) -> None:
    """With one, they could still get in after the provider has shut them out."""
    if user.subject is not None:
        advice = "; to give them one, first run headwater users unlink"
        raise Conflict(f"{user.name} uses single sign-on, and has no password here", advice=advice)


def drop_password(edit: Editing, user: StoredUser) -> None:
    users.change(edit.store, user.id, password_hash=users.NO_PASSWORD)
    credentials.end_sessions(edit.store, user.id, but=edit.actor.credential_id)
    _forget_first_password(edit, user)


def _forget_first_password(edit: Editing, user: StoredUser) -> None:
    if user.name == FIRST_USER:
        first_password_file(edit.workspace).unlink(missing_ok=True)


def first_password_file(workspace: Workspace) -> Path:
    return workspace.settings.home / "first-password"


def ensure_administrator(workspace: Workspace, *, unless_by_group: bool = False) -> None:
    """Give a store with no administrator its first. A made-up password goes to a file, and to no log.

    `unless_by_group` lets a server start without one, since the next may come by single sign-on.
    """
    with reading(workspace, local_actor()) as read:
        if roles.administrators(read.store):
            return
    password = workspace.settings.admin_password or passwords.made_up()
    try:
        password_hash = passwords.hashed(password)
    except DefinitionError as error:
        raise DefinitionError(f"the setting admin_password: {error}") from None
    with editing(workspace, local_actor()) as edit:
        if roles.administrators(edit.store):
            return
        if first := users.find(edit.store, FIRST_USER):
            if unless_by_group and edit.workspace.settings.oidc_issuer:
                return
            # At a provider, anyone may have taken that name.
            name = "NAME" if first.subject else FIRST_USER
            advice = f"; run headwater users set {name} --role {ADMINISTRATOR} --enable"
            raise Conflict("no user is an administrator", advice=advice)
        _add(edit, FIRST_USER, "", [ADMINISTRATOR], password_hash)
        (path := first_password_file(workspace)).unlink(missing_ok=True)
        if not workspace.settings.admin_password:
            with os.fdopen(os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600), "w") as file:
                file.write(password + "\n")


def keep_an_administrator(edit: Editing) -> None:
    # The machine's own command line can always make another.
    if not (edit.actor.is_local or roles.administrators(edit.store)):
        raise Conflict("that would leave no administrator; make another first")


def checked_name(name: str, what: str) -> str:
    if len(folded(name)) > 100 or not re.fullmatch(r"\w[\w.@+-]*", without_marks(folded(name))):
        raise DefinitionError(
            f"{quoted(name)} cannot name a {what}: use up to 100 letters, digits and _ . @ + -"
        )
    return folded(name)


def find_user(read: Reading, name: str) -> StoredUser:
    if (user := users.find(read.store, folded(name))) is None:
        raise NotFound(
            f"no user {quoted(name)}.{suggestion(name, [u.name for u in users.listed(read.store)])}"
        )
    return user


def find_role(read: Reading, name: str) -> StoredRole:
    known = {role.name: role for role in roles.listed(read.store)}
    if folded(name) not in known:
        raise NotFound(f"no role {quoted(name)}.{suggestion(name, known)}")
    return known[folded(name)]


def _chosen(workspace: Workspace, actor: Actor, password: SecretStr | None) -> tuple[str | None, str]:
    """The password if it is made up, and its hash, which is too slow to make under the store's lock."""
    with reading(workspace, actor) as read:
        read.rights.need_permission("admin")
    if password is not None:
        return None, passwords.hashed(password.get_secret_value())
    return (made_up := passwords.made_up()), passwords.hashed(made_up)


def _add(
    edit: Editing, name: str, full_name: str, role_names: Sequence[str], password_hash: str
) -> StoredUser:
    name = checked_name(name, "user")
    if users.find(edit.store, name):
        raise Conflict(f'there is already a user "{name}"')
    user = StoredUser(str(uuid.uuid4()), name, full_name, password_hash, False, edit.now, None)
    users.add(edit.store, user)
    edit.note_of("create", user.id, "user", name, _assign(edit, user, role_names))
    return user


def _assign(edit: Editing, user: StoredUser, names: Sequence[str]) -> str:
    found = [find_role(edit, name) for name in dict.fromkeys(map(folded, names))]
    roles.assign(edit.store, user.id, [role.id for role in found])
    return f"roles: {', '.join(role.name for role in found) or 'none'}"


def show_user(read: Reading, name: str) -> User:
    return _shown(read, [find_user(read, name)])[0]


def _shown(read: Reading, found: Sequence[StoredUser]) -> list[User]:
    held = roles.of_users(read.store, [user.id for user in found])
    linked = [user.id for user in found if user.subject]
    by_group = roles.names_given(read.store, linked, "by_group")
    by_hand = roles.names_given(read.store, linked, "by_hand")
    return [
        User(
            user.name,
            user.full_name,
            [role.name for role in held[user.id]],
            user.disabled,
            user.created_at,
            user.signed_in_at,
            user.email,
            Link(str(user.issuer), user.subject, by_group[user.id], by_hand[user.id])
            if user.subject
            else None,
        )
        for user in found
    ]
