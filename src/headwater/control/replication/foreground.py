"""`headwater replicate`: a replication that is given on the spot, and runs in its caller's process."""

import time
import uuid
from collections.abc import Callable, Collection, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

from headwater.connectors.cancellation import Cancellation
from headwater.control.access.actors import local_actor
from headwater.control.lifecycle.in_force import find_connection, given_connection
from headwater.control.replication.assignments import Assignment
from headwater.control.replication.holding import Lease
from headwater.control.runs.events import EventFile
from headwater.control.services.holding import is_held
from headwater.control.workspace import Workspace
from headwater.errors import Conflict, DefinitionError, StoreFailed
from headwater.spec.connections import Connection, is_url
from headwater.spec.definitions import define, defined_connection
from headwater.spec.replications import Replication
from headwater.store import replications, resources
from headwater.store.database import clock
from headwater.store.replicated_tables import Phase
from headwater.store.replication_logs import ReplicationLine
from headwater.store.replications import StoredReplication

# A name always gives the same id, so its checkpoints in the target are found from any home.
_NAMES = uuid.UUID("5d1c0b0e-6f0a-4c57-9a55-7c1f3e8b2a64")
_DYING_SECONDS = 0.5


@dataclass(frozen=True)
class TableOutcome:
    """Its counts are of this start alone."""

    name: str
    phase: Phase
    note: str | None
    needs_copy: bool
    loaded: int
    inserted: int
    updated: int
    deleted: int
    open_dirty: int
    position: str | None


@dataclass(frozen=True)
class ReplicationOutcome:
    name: str
    status: Literal["SUCCESS", "ERROR", "INTERRUPT"]
    """`ERROR` if a table has stopped."""
    tables: list[TableOutcome]

    @property
    def errors(self) -> list[str]:
        return [
            f"{table.name} has stopped: {table.note}" for table in self.tables if table.phase == "stopped"
        ]


@dataclass(frozen=True)
class Wishes:
    until_caught_up: bool = False
    afresh: Collection[str] | None = ()
    """None is all tables."""
    events: Path | None = None
    tell: Callable[[ReplicationLine], None] = field(default=lambda line: None)


def given_assignment(
    workspace: Workspace,
    source: str,
    target: str,
    name: str,
    tables: Sequence[str | Mapping[str, Any]],
    fields: Mapping[str, Any],
) -> Assignment:
    """`fields` are those of a replication, and `schema` for its target."""
    others = dict(fields)
    document = {
        "kind": "replication",
        "name": name,
        "source": {"connection": "source"},
        "target": {"connection": "target", "schema": others.pop("schema", None)},
        "tables": [{"name": table} if isinstance(table, str) else dict(table) for table in tables],
    }
    spec = define(others | document).resource
    assert isinstance(spec, Replication)
    if spec.control.alerts:
        raise DefinitionError("only a replication that is deployed sends alerts")
    ends = {"source": source, "target": target}
    return Assignment(spec, {role: _connection(workspace, role, place) for role, place in ends.items()})


def _connection(workspace: Workspace, role: str, place: str) -> Connection:
    if is_url(place):
        return given_connection(workspace, local_actor(), defined_connection(role, url=place))
    if set(place) & set("/:=@"):
        # Not shown, since it may hold a password.
        raise DefinitionError(
            f"the {role} is neither a URL such as postgresql://user:password@host/database "
            "or sqlite:///file, nor the name of a connection"
        )
    return find_connection(workspace, local_actor(), place)


def replicate(
    workspace: Workspace, work: Assignment, wishes: Wishes, *, cancellation: Cancellation
) -> ReplicationOutcome:
    """Until it is cancelled, has caught up if that is wished, or all its tables have stopped."""
    name = work.spec.name
    events = EventFile(wishes.events) if wishes.events else None
    lease = _claim(workspace, name)
    try:
        from headwater.control.exchange.outgoing.sending import sending_events
        from headwater.control.replication.sessions import Manner, run_session

        manner = Manner(True, wishes.until_caught_up, wishes.afresh, events, wishes.tell)
        with sending_events(workspace):
            statuses = run_session(lease, work, manner, cancellation)
    finally:
        _let_go(lease)
    stopped = any(status.phase == "stopped" for status in statuses)
    tables = [
        TableOutcome(
            s.label,
            s.phase,
            s.note,
            s.needs_copy,
            **{k: c.rows for k, c in vars(s.work).items()},
            open_dirty=s.open_dirty,
            position=s.position,
        )
        for s in statuses
    ]
    return ReplicationOutcome(
        name, "ERROR" if stopped else "INTERRUPT" if cancellation.requested else "SUCCESS", tables
    )


def _claim(workspace: Workspace, name: str) -> Lease:
    lease, deadline = Lease(workspace, str(uuid.uuid5(_NAMES, name))), time.monotonic() + _DYING_SECONDS
    while True:
        with workspace.store.editing() as store:
            if (stored := replications.get(store, lease.id)) is None:
                if resources.find(store, "replication", name):
                    raise Conflict(
                        f'"{name}" is a stored replication, which workers run; choose another name'
                    )
                stored = StoredReplication(
                    id=lease.id, name=name, actor_name=local_actor().name, actor_id=None
                )
                replications.add(store, stored)
            if not is_held(stored, clock(store)) and lease.take(store, stored):
                replications.change(store, lease.id, **replications.WITHOUT_FAULT)
                return lease
        # A process that was killed just now takes a moment to go.
        if time.monotonic() > deadline:
            raise Conflict(
                f'replication "{name}" is already running on {stored.host}, as process {stored.pid}'
            )
        time.sleep(0.05)


def _let_go(lease: Lease) -> None:
    with suppress(StoreFailed), lease.workspace.store.editing() as store:
        if lease.give_up(store) and (stored := replications.get(store, lease.id)) and not stored.capture_id:
            replications.remove(store, lease.id)
