"""Gives an app a new credential, while the old one still works for a time."""

import secrets
from dataclasses import dataclass, field
from datetime import datetime
from typing import Annotated

from pydantic import Field, SecretStr

from headwater.control.access.actors import Actor
from headwater.control.lifecycle import secrecy
from headwater.control.lifecycle.editing import editing
from headwater.control.workspace import Workspace
from headwater.errors import DefinitionError
from headwater.spec.base import filled_in
from headwater.spec.definitions import define
from headwater.store.apis import credentials
from headwater.store.versions import DRAFT

Overlap = Annotated[
    str | None,
    Field(
        max_length=100, description="How long the old one still works. By default the app's `auth.overlap`."
    ),
]


@dataclass(frozen=True)
class NewCredential:
    type: str
    credential: str | None = field(repr=False)
    """One that was made here. It is shown this once."""
    old_until: datetime | None


def rotate_credential(
    workspace: Workspace,
    actor: Actor,
    name: str,
    overlap: Overlap = None,
    credential: Annotated[SecretStr | None, Field(description="By default one is made.")] = None,
    draft: Annotated[bool, Field(description="For the draft's type, and not the deployed one's.")] = False,
) -> NewCredential:
    """It holds at once."""
    with editing(workspace, actor) as edit:
        stored = edit.find(name, "edit", kind="app")
        definition = edit.definition(stored, DRAFT if draft else stored.deployed_version or DRAFT)
        if not (needed := definition.resource.needed_secrets()):
            raise DefinitionError(f'app "{stored.name}" has the auth type none, and so no credential')
        new = credential.get_secret_value() if credential else secrets.token_urlsafe(32)
        given = {needed[0]: new} | ({} if overlap is None else {"auth.overlap": overlap})
        app = define(document := filled_in(definition.document(), given)).resource
        secrecy.keep(edit, stored, app, edited=True)
        old = credentials.valid_at(edit.store, edit.now).get(stored.id)
        return NewCredential(
            document["auth"]["type"], None if credential else new, old.until if old else None
        )


def end_overlap(workspace: Workspace, actor: Actor, name: str) -> None:
    """The credential before the present one stops working."""
    with editing(workspace, actor) as edit:
        stored = edit.find(name, "edit", kind="app")
        if credentials.revoke(edit.store, stored.id):
            edit.note("set secret", stored, "the one before is revoked")
