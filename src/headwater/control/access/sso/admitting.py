"""Makes a user, with roles and a session, of a person whom the provider has vouched for."""

import logging
import re
import uuid

from headwater.connectors.openid.claims import Claims, claim, groups_in, is_withheld, text_in
from headwater.control.access.actors import Actor, folded
from headwater.control.access.signing_in import open_session
from headwater.control.access.sso.attempts import Attempt
from headwater.control.access.sso.options import EVERYONE, roles_by_group
from headwater.control.access.sso.refusals import Reason, Refusal, used_before
from headwater.control.access.users import why_name_is_held
from headwater.control.lifecycle.editing import Editing, editing
from headwater.control.workspace import Workspace
from headwater.errors import quoted
from headwater.spec.base import without_marks
from headwater.spec.channels import address_fault
from headwater.store import credentials, roles, sign_ons, users
from headwater.store.roles import StoredRole
from headwater.store.users import StoredUser

PROVIDER = "single sign-on"
"""As an actor. No user's name has a space."""
_GROUPS_SHOWN = 20
_log = logging.getLogger("headwater.server")


def admit(workspace: Workspace, attempt: Attempt, claims: Claims, address: str) -> str:
    """Gives the secret of a new session."""
    with editing(workspace, Actor(PROVIDER)) as edit:
        if not sign_ons.spend(edit.store, attempt.state, attempt.forgettable_at, edit.now):
            raise used_before()
        try:
            user = _Arrival(edit, claims, address).admitted()
        except Refusal as error:
            # Its entry in the audit log, and the roles that it took away, are still committed.
            refusal = error
        else:
            own = Editing(workspace, edit.store, Actor(user.name, user.id))
            return open_session(own, user, f"by single sign-on, from {address}")[1]
    raise refusal


class _Arrival:
    def __init__(self, edit: Editing, claims: Claims, address: str) -> None:
        self._edit, self._claims, self._address = edit, claims, address
        self._settings = edit.workspace.settings
        self._issuer, self._subject = str(self._settings.oidc_issuer), claims["sub"]
        self._user = users.linked_to(edit.store, self._issuer, self._subject)
        self._name = self._user.name if self._user else _name_in(claims, self._settings.oidc_name_claim)

    def admitted(self) -> StoredUser:
        store, name = self._edit.store, self._settings.oidc_groups_claim
        if self._user and self._user.disabled:
            raise self._refusal("disabled", "the user is disabled")
        if is_withheld(self._claims, name):
            raise self._refusal(
                "too_many_groups", f"the provider left out the claim {quoted(name)} for its size"
            )
        if not (earned := self._earned()):
            if self._user:
                self._give(self._user, [])
                users.change(store, self._user.id, confirmed_at=None)
                credentials.end_sessions(store, self._user.id)
            raise self._refusal("no_role", self._why_no_role())
        user = self._user or self._new_user()
        self._give(user, earned)
        users.change(store, user.id, confirmed_at=self._edit.now)
        return user

    def _earned(self) -> list[StoredRole]:
        mapped = roles_by_group(self._settings.oidc_roles)
        groups = [EVERYONE, *groups_in(self._claims, self._settings.oidc_groups_claim)]
        names = {role for group in groups for role in mapped.get(group, [])}
        found = [role for role in roles.listed(self._edit.store) if role.name in names]
        for name in sorted(names - {role.name for role in found}):
            _log.warning("single sign-on: oidc_roles names the role %s, which does not exist", quoted(name))
        return found

    def _why_no_role(self) -> str:
        name = self._settings.oidc_groups_claim
        if claim(self._claims, name) is None:
            return f"the provider sent no claim {quoted(name)}"
        groups = groups_in(self._claims, name)
        shown = ", ".join(map(quoted, groups[:_GROUPS_SHOWN])) + ", …" * (len(groups) > _GROUPS_SHOWN)
        return f"no role for the groups {shown}" if groups else "in no group"

    def _new_user(self) -> StoredUser:
        edit, claims = self._edit, self._claims
        if users.find(edit.store, self._name):
            raise self._refusal("name_taken", "a user who is not linked to this subject has the name")
        if why := why_name_is_held(edit, self._name):
            raise self._refusal("name_taken", why)
        email = text_in(claims, "email")
        is_usable = 0 < len(email) <= 254 and claims.get("email_verified") not in (False, "false")
        user = StoredUser(
            id=str(uuid.uuid4()),
            name=self._name,
            full_name=text_in(claims, "name")[:200],
            password_hash=users.NO_PASSWORD,
            disabled=False,
            created_at=edit.now,
            signed_in_at=None,
            email=email if is_usable and not address_fault(email) else None,
            issuer=self._issuer,
            subject=self._subject,
        )
        users.add(edit.store, user)
        edit.note_of("create", user.id, "user", user.name, f"subject {quoted(self._subject, 255)}")
        return user

    def _give(self, user: StoredUser, earned: list[StoredRole]) -> None:
        store, names = self._edit.store, [role.name for role in earned]
        if names == roles.names_given(store, [user.id], "by_group")[user.id]:
            return
        had_administrator = bool(roles.administrators(store))
        roles.assign(store, user.id, [role.id for role in earned], "by_group")
        self._edit.note_of(
            "edit", user.id, "user", user.name, f"roles by group: {', '.join(names) or 'none'}"
        )
        if had_administrator and not roles.administrators(store):
            _log.warning("single sign-on: %s was the last administrator, and is none any more", user.name)

    def _refusal(self, reason: Reason, cause: str) -> Refusal:
        detail = f"{cause}; subject {quoted(self._subject, 255)}, from {self._address}"
        self._edit.note_of("fail to sign in", self._user.id if self._user else "", "user", self._name, detail)
        return Refusal(reason, f"{self._name}: {detail}")


def _name_in(claims: Claims, name_claim: str) -> str:
    """What a user's name cannot hold becomes `_`."""
    given = folded(text_in(claims, name_claim) or text_in(claims, "email") or claims["sub"])[:100]
    rest = (c if re.fullmatch(r"[\w.@+-]+", without_marks(f"_{c}")) else "_" for c in given[1:])
    return folded((given[0] if re.match(r"\w", given) else "_") + "".join(rest))
