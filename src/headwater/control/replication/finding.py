"""Finds a replication for an actor: a resource, or one that the command line runs."""

from dataclasses import dataclass
from typing import Annotated

from pydantic import Field

from headwater.control.lifecycle.deployed import resource_in_force
from headwater.control.lifecycle.editing import Editing
from headwater.control.lifecycle.reading import Reading
from headwater.errors import Conflict, DefinitionError, Forbidden, NotFound
from headwater.spec.replications import Replication
from headwater.store import replications, resources
from headwater.store.audit import Deed
from headwater.store.grants import Action
from headwater.store.replications import StoredReplication
from headwater.store.resources import StoredResource

ReplicationName = Annotated[str, Field(max_length=200)]


@dataclass(frozen=True)
class Found:
    id: str
    name: str
    resource: StoredResource | None
    stored: StoredReplication | None

    def started(self) -> StoredReplication:
        if self.stored is None:
            raise Conflict(f'replication "{self.name}" has not started; deploy it first')
        return self.stored

    def note(self, edit: Editing, action: Deed, detail: str = "") -> None:
        edit.note_of(action, self.id, "replication", self.name, detail)


def find(read: Reading, name: str, action: Action = "view") -> Found:
    """Those of the command line are for administrators."""
    try:
        resource = read.find(name, action, kind="replication")
    except NotFound:
        if not (read.rights.is_admin and (stored := replications.named(read.store, name))):
            raise
        return Found(stored.id, name, None, stored)
    return Found(resource.id, resource.name, resource, replications.get(read.store, resource.id))


def may_use_data(read: Reading, found: Found, *, writes: bool) -> bool:
    """Its dirty rows are data. Replaying them and copying afresh write to its target."""
    if read.rights.is_admin or found.resource is None:
        return read.rights.is_admin
    spec = resource_in_force(read.store, found.resource)
    assert isinstance(spec, Replication)
    for used in spec.needs():
        connection = resources.find(read.store, "connection", used.name)
        action = "run" if writes and not used.only_reads else "view"
        if connection is None or action not in read.rights.on(connection):
            return False
    return True


def why_incomparable(read: Reading, found: Found) -> DefinitionError | None:
    if found.resource is None:
        return DefinitionError(
            f'replication "{found.name}" has no stored connections', advice="; use headwater diff"
        )
    spec = resource_in_force(read.store, found.resource)
    assert isinstance(spec, Replication)
    for used in spec.needs():
        if (connection := resources.find(read.store, "connection", used.name)) and connection.type == "kafka":
            return DefinitionError(f'the topics of "{used.name}" hold changes, and not rows to compare')
    return None


def need_data(read: Reading, found: Found, *, writes: bool) -> None:
    if not may_use_data(read, found, writes=writes):
        raise Forbidden(
            "this takes a grant to view the replication's source, and to run its target"
            if writes
            else "a replication's dirty rows take a grant on each of its connections"
        )
