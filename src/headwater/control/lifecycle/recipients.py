"""The channels, users and roles that a definition sends messages to."""

from collections.abc import Iterator, Mapping

from sqlalchemy import Connection

from headwater.control.access.actors import folded
from headwater.control.lifecycle.deployed import resource_in_force
from headwater.errors import FieldPath, quoted, suggestion
from headwater.spec.base import Resource
from headwater.spec.channels import Channel, MailChannel
from headwater.spec.control import Recipients
from headwater.spec.parameters import models_in
from headwater.spec.steps import Step
from headwater.store import resources, roles, users, versions
from headwater.store.formats import unpack_definition
from headwater.store.resources import StoredResource


def channel_of(
    store: Connection, stored: StoredResource, secrets: Mapping[str, str] = {}, *, draft: bool = False
) -> Channel:
    """As it is deployed; or its draft, if it never was."""
    if stored.deployed_version and not draft:
        packed = versions.definition_of(store, stored.id, stored.deployed_version)
    else:
        packed = resources.draft_of(store, stored.id)
    channel = unpack_definition(packed, secrets).resource
    assert isinstance(channel, Channel)
    return channel


def sending_to(store: Connection, name: str) -> list[StoredResource]:
    """The deployed resources that send messages to the user of this name."""

    def sends(stored: StoredResource) -> bool:
        parts = (part for _, part in models_in(resource_in_force(store, stored)))
        return any(isinstance(part, Recipients) and name in map(folded, part.users) for part in parts)

    found = (resources.get(store, own) for own in versions.deployed_saying(store, "users"))
    return sorted(filter(sends, found), key=lambda stored: stored.ref)


def faults_of_recipients(
    store: Connection, resource: Resource, *, with_hints: bool
) -> Iterator[tuple[FieldPath, str]]:
    """Its channels must be known to exist. Hints name other users, whom only administrators may list."""
    for path, part in models_in(resource):
        if not (isinstance(part, Recipients) and (part.users or part.roles)):
            continue
        channels = (resources.find(store, "channel", name) for name in part.channels)
        if not any(stored and isinstance(channel_of(store, stored), MailChannel) for stored in channels):
            yield (*path, "channels"), "users and roles are reached by mail, so name a channel of type mail"
        for what, names, listed in (("user", part.users, users.listed), ("role", part.roles, roles.listed)):
            known = {one.name for one in listed(store)} if names else set()
            for position, name in enumerate(names):
                if folded(name) not in known and not (isinstance(part, Step) and "${" in name):
                    hint = suggestion(name, sorted(known)) if with_hints else ""
                    yield (*path, f"{what}s", position), f"no {what} {quoted(name)}.{hint}"
