"""What a replication runs with."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path

from headwater.connectors.cancellation import Cancellation
from headwater.control.access.actors import Actor
from headwater.control.lifecycle.deployed import resource_in_force
from headwater.control.lifecycle.in_force import connection_in_force
from headwater.control.lifecycle.reading import Reading
from headwater.control.workspace import Workspace
from headwater.engine.context import StepContext, Unobserved
from headwater.engine.sessions import Sessions
from headwater.spec.base import distinct
from headwater.spec.connections import Connection
from headwater.spec.replications import Replication
from headwater.store import replications, resources


@dataclass(frozen=True)
class Assignment:
    spec: Replication
    connections: Mapping[str, Connection]
    version: int | None = None
    """Of one that is deployed."""
    is_relay: bool = False
    """It feeds a stream, whose lineage goes from the source."""

    @property
    def source(self) -> Connection:
        return self.connections[self.spec.source.connection]

    @property
    def target(self) -> Connection:
        return self.connections[self.spec.target.connection]

    def context(self, cancellation: Cancellation, scratch: Path, memory_limit: str) -> StepContext:
        sessions = Sessions(cancellation)
        return StepContext(
            self.connections, {}, Unobserved(), cancellation, "UTC", 0, scratch, memory_limit, sessions
        )


def assignment_of(read: Reading, spec: Replication) -> Assignment:
    """If the reader may use its connections so."""
    needed = distinct(spec.needs())
    return Assignment(spec, {used.name: connection_in_force(read, read.follow(used)) for used in needed})


def deployed_assignment(workspace: Workspace, replication_id: str) -> Assignment | None:
    """With its deployer's grants as they are now. None if it is not in force."""
    from headwater.control.runs.queueing import check_active

    with workspace.store.reading() as store:
        stored, resource = (
            replications.get(store, replication_id),
            resources.get_if_any(store, replication_id),
        )
        if not (stored and resource and resource.in_force):
            return None
        check_active(store, deployer := Actor(stored.actor_name, stored.actor_id), "deployer")
        (read := Reading(workspace, store, deployer)).rights.need("run", resource)
        spec = resource_in_force(store, resource)
        assert isinstance(spec, Replication)
        return replace(assignment_of(read, spec), version=resource.in_force)
