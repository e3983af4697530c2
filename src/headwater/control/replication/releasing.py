"""Ends a replication for good, and a capture that has lost its last consumer."""

import time
from contextlib import suppress
from dataclasses import dataclass, replace

from headwater.connectors.cancellation import Cancellation
from headwater.control.access.actors import Actor
from headwater.control.graph.feeding import tell_of_removal
from headwater.control.lifecycle.editing import editing
from headwater.control.replication import reaching
from headwater.control.replication.change_logs import place_of
from headwater.control.replication.finding import ReplicationName, find
from headwater.control.replication.holding import is_here
from headwater.control.replication.joining import connection_of
from headwater.control.services.holding import is_held
from headwater.control.workspace import Workspace
from headwater.errors import Conflict, HeadwaterError
from headwater.store import captures, replications
from headwater.store.captures import StoredCapture
from headwater.store.database import clock

_PARTING_SECONDS = 5


@dataclass(frozen=True)
class Released:
    capture: str | None
    """The one that has no consumers left."""
    error: str | None = None
    """Why it is still there. Workers keep trying."""


def delete_replication(
    workspace: Workspace, actor: Actor, name: ReplicationName, *, cancellation: Cancellation
) -> Released:
    """Forget how it stands, and stop keeping changes for it. Its target stays, and so does a resource."""
    with editing(workspace, actor) as edit:
        found = find(edit, name, "manage")
        if found.resource and found.resource.in_force:
            advice = " with headwater resources offline"
            raise Conflict(f'replication "{found.name}" is deployed; take it offline first', advice=advice)
        if is_held(stored := found.started(), clock(edit.store)):
            raise Conflict(f'replication "{found.name}" is running on {stored.host}, as process {stored.pid}')
        found.note(edit, "delete", "its state and its share in the capture")
        replications.remove(edit.store, found.id)
        tell_of_removal(edit.store, found.id)
        capture = captures.get(edit.store, stored.capture_id or "")
    if capture is None or capture.scope:
        return Released(None)
    return release(workspace, capture, cancellation, here=actor.is_local)


def release_left(workspace: Workspace) -> None:
    """In this process, all that have no consumers. What fails is recorded on its capture."""
    with workspace.store.reading() as store:
        left = captures.left(store)
    for capture in left:
        with suppress(Conflict):
            release(workspace, capture, Cancellation(), here=True)


def release(
    workspace: Workspace,
    capture: StoredCapture,
    cancellation: Cancellation,
    *,
    here: bool,
    force: bool = False,
) -> Released:
    """Drop its slot and its log. With `force`, it is forgotten even if that fails."""
    _await_end(workspace, capture.id, cancellation)
    faults = []
    for step in (_drop_slot, _remove_log):
        try:
            step(workspace, capture, cancellation, here)
        except HeadwaterError as error:
            cancellation.check()
            faults.append(error.message)
    with workspace.store.writing() as store:
        if faults and not force:
            captures.set_status(store, capture.id, replace(capture.status, error="; ".join(faults)))
        else:
            captures.remove(store, capture.id)
    return Released(capture.id, "; ".join(faults) or None)


def _await_end(workspace: Workspace, capture_id: str, cancellation: Cancellation) -> None:
    """A consumer that was purged a moment ago may still be running it, and would make the slot again."""
    deadline = time.monotonic() + _PARTING_SECONDS
    while True:
        with workspace.store.reading() as store:
            if not ((stored := captures.get(store, capture_id)) and is_held(stored, clock(store))):
                return
        if time.monotonic() > deadline:
            raise Conflict(f"capture {capture_id} is still running on {stored.host}")
        cancellation.sleep(0.1)


def _drop_slot(workspace: Workspace, capture: StoredCapture, cancellation: Cancellation, here: bool) -> None:
    reaching.ask(reaching.release, connection_of(workspace, capture), cancellation, capture.id, here=here)


def _remove_log(workspace: Workspace, capture: StoredCapture, cancellation: Cancellation, here: bool) -> None:
    if not is_here(workspace, capture):
        raise HeadwaterError(
            f"its change log is in a home on {capture.home_host}, where a worker will remove it"
        )
    here = here or not capture.log_connection_id
    reaching.ask(reaching.remove_log, place_of(workspace, capture), cancellation, here=here)
