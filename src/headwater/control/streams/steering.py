"""Starts and stops streams. The orders wait in the store for a worker."""

from typing import Annotated

from pydantic import Field

from headwater.control.access.actors import Actor
from headwater.control.lifecycle import in_force
from headwater.control.lifecycle.editing import Editing, editing
from headwater.control.lifecycle.reading import reading
from headwater.control.runs.queueing import Parameters
from headwater.control.services.holding import is_held
from headwater.control.streams.assignments import request_for, stream_in
from headwater.control.streams.finding import StreamName, find
from headwater.control.streams.holding import has_job, remove_state
from headwater.control.streams.showing import StreamInfo, show_stream
from headwater.control.workspace import Workspace
from headwater.errors import Conflict, DefinitionError
from headwater.store import streams
from headwater.store.database import clock
from headwater.store.streams import StoredStream


def start_stream(
    workspace: Workspace,
    actor: Actor,
    name: StreamName,
    parameters: Annotated[
        Parameters | None, Field(description="By default, those of its last start.")
    ] = None,
    afresh: Annotated[
        bool, Field(description="Without its saved state. A job that runs is stopped.")
    ] = False,
) -> StreamInfo:
    """Have a worker keep its deployed version running, from its last savepoint or checkpoint."""
    with reading(workspace, actor) as read:
        found = find(read, name, "run")
    if found.resource is None:
        raise DefinitionError(
            f'"{name}" is not stored; {"forget it, and " * afresh}run its file again, or apply and deploy it'
        )
    task = in_force.stored_task(workspace, actor, found.name)
    if stream_in(task).mode == "batch":
        raise DefinitionError(f'"{found.name}" is a batch, so it is run and not started')
    if parameters is None:
        earlier = found.stored.parameters if found.stored else {}
        parameters = {key: value for key, value in earlier.items() if key in task.spec.parameters}
    request_for(workspace, actor, task, parameters)
    with editing(workspace, actor) as edit:
        in_force.check_may_run(edit, edit.find(found.name, kind="stream"), draft=False)
        if (stored := streams.get(edit.store, found.id)) is None:
            streams.add(edit.store, stored := StoredStream(id=found.id, actor_name=actor.name, actor_id=None))
        if is_held(stored, clock(edit.store)) and not (afresh and stored.is_wanted):
            raise Conflict(f'stream "{found.name}" is {"still stopping" if stored.stopped_by else "running"}')
        order = {"actor_name": actor.name, "actor_id": actor.user_id, "parameters": dict(parameters)}
        order |= {"is_wanted": True, "is_afresh": afresh or stored.is_afresh}  # type: ignore[dict-item]
        streams.change(edit.store, found.id, **order, **streams.NOT_STOPPED, **streams.WITHOUT_FAULT)
        edit.note_of("start afresh" if afresh else "start", found.id, "stream", found.name)
    return show_stream(workspace, actor, name)


def stop_stream(
    workspace: Workspace,
    actor: Actor,
    name: StreamName,
    savepoint: Annotated[
        bool, Field(description="Without one, it is cancelled, or given up if its cluster is out of reach.")
    ] = True,
) -> StreamInfo:
    """Stop its job, so that it can go on later."""
    with editing(workspace, actor) as edit:
        found = find(edit, name, "run")
        if not (found.stored and (found.stored.is_wanted or has_job(edit.store, found.stored))):
            raise Conflict(f'stream "{found.name}" is not running')
        streams.ask_to_stop(edit.store, found.id, actor.name, skips_savepoint=not savepoint)
        edit.note_of("stop", found.id, "stream", found.name, "" if savepoint else "without a savepoint")
    if actor.is_local:
        from headwater.control.streams.service import stop_unwatched

        stop_unwatched(workspace, found.id)
    return show_stream(workspace, actor, name)


def forget_stream(workspace: Workspace, actor: Actor, name: StreamName) -> None:
    """Delete the saved state, starts and log of one that is stopped. Its definition and its targets stay."""
    with editing(workspace, actor) as edit:
        found = find(edit, name, "manage")
        forget(edit, found.id, found.name)
        edit.note_of("purge", found.id, "stream", found.name, "its state and its starts")
    remove_state(workspace, found.id)
    if actor.is_local:
        from headwater.control.replication.releasing import release_left

        release_left(workspace)


def forget(edit: Editing, stream_id: str, name: str) -> None:
    """Its files go once this is committed."""
    if (stored := streams.get(edit.store, stream_id)) is None:
        return
    if (stored.is_wanted and not stored.has_given_up) or has_job(edit.store, stored):
        raise Conflict(f'the job of stream "{name}" has not stopped yet')
    from headwater.control.streams.relays import forget_relays

    forget_relays(edit.store, stream_id)
    streams.remove(edit.store, stream_id)
