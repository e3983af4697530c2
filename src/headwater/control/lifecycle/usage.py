"""What uses a resource."""

from collections.abc import Sequence
from dataclasses import dataclass

from headwater.control.access.actors import Actor
from headwater.control.lifecycle.reading import Reading, Ref, reading
from headwater.control.workspace import Workspace
from headwater.errors import InUse
from headwater.store import resources, versions
from headwater.store.resources import StoredResource
from headwater.store.versions import DRAFT

_MOST_NAMED = 50


@dataclass(frozen=True)
class Dependant:
    kind: str
    name: str
    in_draft: bool
    deployed: bool

    def __str__(self) -> str:
        return f"{self.kind}/{self.name} ({'deployed' if self.deployed else 'in its draft'})"


@dataclass(frozen=True)
class Usage:
    resources: list[Dependant]
    hidden: int
    """How many more there are that the caller may not view."""


def list_dependants(workspace: Workspace, actor: Actor, ref: Ref) -> Usage:
    """The drafts and deployed versions that use it."""
    with reading(workspace, actor) as read:
        return _usage(read, dependants_of(read, read.find(ref)))


def dependants_of(read: Reading, resource: StoredResource) -> list[tuple[StoredResource, Dependant]]:
    """Versions that are not in force do not count: deploying one checks what it names."""
    naming = versions.naming(read.store, resource.kind, resource.name)
    found = [
        (user, Dependant(user.kind, user.name, DRAFT in naming[user.id], user.in_force in naming[user.id]))
        for user in sorted(
            resources.naming(read.store, resource.kind, resource.name), key=lambda user: user.ref
        )
    ]
    return [(user, use) for user, use in found if use.in_draft or use.deployed]


def _usage(read: Reading, found: Sequence[tuple[StoredResource, Dependant]]) -> Usage:
    seen = [use for user, use in found if read.rights.on(user)]
    return Usage(seen, len(found) - len(seen))


def refuse_if_used(read: Reading, going: Sequence[StoredResource], *, deployed_only: bool = False) -> None:
    """Those that go together may use each other."""
    together, lines = {resource.id for resource in going}, []
    for resource in going:
        found = [
            (user, use)
            for user, use in dependants_of(read, resource)
            if user.id not in together and (use.deployed or not deployed_only)
        ]
        named = [str(use) for use in _usage(read, found).resources[:_MOST_NAMED]]
        if others := len(found) - len(named):
            named.append(f"{others:,} {'more' if named else 'that you may not view'}")
        if named:
            lines.append(f"{resource.ref} is used by {', '.join(named)}")
    if lines:
        raise InUse("\n".join(lines), advice="; --force goes ahead anyway")
