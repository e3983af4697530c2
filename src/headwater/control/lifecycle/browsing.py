"""Reads a resource and its history. Nothing that it gives holds a secret."""

import difflib
from dataclasses import dataclass
from typing import Annotated, Any

from pydantic import Field

from headwater.control.access.actors import Actor
from headwater.control.lifecycle import texts
from headwater.control.lifecycle.reading import Reading, Ref, ResourceInfo, reading, split_ref
from headwater.control.paging import After, Limit, Number, Page, Serial, key_in, page_of
from headwater.control.workspace import Workspace
from headwater.errors import DefinitionError, NotFound
from headwater.spec.base import Resource
from headwater.spec.definitions import define
from headwater.spec.quality.cleaning import CLEANING_RULE, CleaningRule
from headwater.store import audit, resources, secrets, users, versions
from headwater.store.resources import StoredResource
from headwater.store.versions import DRAFT, Version

Which = Annotated[str, Field(max_length=20, description="A number, or `draft`, `deployed` or `latest`.")]


@dataclass(frozen=True)
class Shown:
    resource: ResourceInfo
    document: dict[str, Any]
    yaml: str
    secrets: list[str]
    """The names of those that are set."""
    audience: str
    """Stands for the server and user that they are kept for. They follow only edits that keep it."""
    signature: str | None = None
    """Of a cleaning rule: a hash of its steps."""


@dataclass(frozen=True)
class SignedVersion(Version):
    signature: str | None
    """Of a cleaning rule: a hash of its steps."""


@dataclass(frozen=True)
class Diff:
    old: str
    new: str
    unified: str
    """Empty if the two are the same."""


def show_resource(workspace: Workspace, actor: Actor, ref: Ref, version: Which = "draft") -> Shown:
    with reading(workspace, actor) as read:
        resource = read.find(ref)
        document = (packed := _packed(read, resource, version))["document"]
        audience = (model := define(document).resource).audience()
        kept = sorted(secrets.kept_for(read.store, resource.id, audience))
        yaml = texts.yaml_of(packed, workspace.settings.home)
        return Shown(read.info(resource), document, yaml, kept, secrets.digest(audience), _signature(model))


def list_versions(
    workspace: Workspace, actor: Actor, ref: Ref, after: After = None, limit: Limit = 100
) -> Page[SignedVersion]:
    """Newest first."""
    with reading(workspace, actor) as read:
        resource = read.find(ref)

        def signed(version: Version) -> SignedVersion:
            model = read.definition(resource, version.number).resource if is_signed else None
            return SignedVersion(**vars(version), signature=_signature(model))

        is_signed = resource.kind == CLEANING_RULE
        found = versions.listed(read.store, resource.id, key_in(after, Number) or 2**31 - 1, limit + 1)
        return page_of(found, limit, lambda version: version.number, signed)


def _signature(resource: Resource | None) -> str | None:
    return resource.signature() if isinstance(resource, CleaningRule) else None


def diff(workspace: Workspace, actor: Actor, ref: Ref, old: Which = "latest", new: Which = "draft") -> Diff:
    """The YAML of any two versions, and their difference."""
    with reading(workspace, actor) as read:
        resource = read.find(ref)
        before, after = (
            texts.reviewed(_packed(read, resource, which), workspace.settings.home) for which in (old, new)
        )
    was, now = (f"{resource.ref} {'version ' * which.isdecimal()}{which}" for which in (old, new))
    lines = difflib.unified_diff(before.split("\n")[:-1], after.split("\n")[:-1], was, now, lineterm="")
    return Diff(before, after, "".join(f"{line}\n" for line in lines))


def audit_log(
    workspace: Workspace,
    actor: Actor,
    ref: Ref | None = None,
    by: Annotated[str | None, Field(max_length=200, description="Only what this person did.")] = None,
    after: After = None,
    limit: Limit = 100,
) -> Page[audit.Entry]:
    """Who did what, newest first. All but administrators must name a resource, or themselves."""
    with reading(workspace, actor) as read:
        if not ref and by != actor.name:
            read.rights.need_permission("admin")
        found = audit.latest(
            read.store, _subject(read, ref) if ref else None, by, key_in(after, Serial), limit + 1
        )
        if not (ref or read.rights.is_admin):
            # What is older was done by an earlier user of that name.
            me = users.find(read.store, actor.name)
            found = [(number, entry) for number, entry in found if me and entry.time >= me.created_at]
    return page_of(found, limit, lambda entry: entry[0], lambda entry: entry[1])


def _subject(read: Reading, ref: str) -> str:
    """A resource; for an administrator, also one that was deleted or renamed."""
    kinds, name = split_ref(ref)
    is_gone = read.rights.is_admin and not resources.named(read.store, kinds, name)
    return (is_gone and audit.last_bearer(read.store, kinds, name)) or read.find(ref).id


def number_of(resource: StoredResource, which: str) -> int:
    named = {"draft": DRAFT, "deployed": resource.deployed_version, "latest": resource.latest_version}
    if which not in named and not (which.isdecimal() and len(which) < 10 and int(which)):
        raise DefinitionError(f'"{which}" is no version; give a number, or draft, deployed or latest')
    if (number := named[which] if which in named else int(which)) is None:
        raise NotFound(f"{resource.ref} has no {which} version")
    return number


def _packed(read: Reading, resource: StoredResource, which: str) -> dict[str, Any]:
    number = number_of(resource, which)
    document = read.document(resource, number, as_deployed=which == "deployed")
    return {**read.packed(resource, number), "document": document}
