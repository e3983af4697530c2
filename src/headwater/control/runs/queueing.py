"""Asks for runs, which a worker then carries out, and stops them."""

import base64
import json
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Annotated, Any

from pydantic import Field

from headwater.control.access.actors import Actor
from headwater.control.copying import CopyOptions, copy_task
from headwater.control.lifecycle import in_force
from headwater.control.lifecycle.editing import editing
from headwater.control.lifecycle.reading import Reading, Ref, reading
from headwater.control.lifecycle.submitting import Submission, definitions_in, submission_of
from headwater.control.runs.history import RunId, find_run, may_stop, show_run
from headwater.control.runs.requests import task_among
from headwater.control.runs.task import Caller, RunRequest, Task
from headwater.control.runs.views import RunInfo
from headwater.control.workspace import Workspace
from headwater.errors import Conflict, DefinitionError, Forbidden, HeadwaterError, TooMany
from headwater.spec.base import Resource
from headwater.spec.definitions import Definition, define
from headwater.spec.values import BUSINESS_TIME
from headwater.store import resources, run_queue, runs, users
from headwater.store.formats import connection_ids_in, pack_for_run, readable, unpack_definition, versioned
from headwater.store.records import Status
from headwater.store.run_queue import Claimed

MAX_WAITING = 1000
Parameters = Mapping[str, str | list[str] | None]
Events = Annotated[bool, Field(description="Keep its OpenLineage events.")]


def start_run(
    workspace: Workspace,
    actor: Actor,
    ref: Ref | None = None,
    draft: bool = False,
    definitions: Sequence[Submission] = (),
    parameters: Parameters | None = None,
    events: Events = False,
    step: Annotated[str | None, Field(max_length=200, description="Run only this one.")] = None,
    from_step: Annotated[
        str | None, Field(max_length=200, description="Run only this one and all that follow it.")
    ] = None,
) -> RunInfo:
    """Queue a stored workflow, as it is deployed or as its draft; or else the one among `definitions`."""
    if bool(ref) == bool(definitions):
        raise DefinitionError("give either ref or definitions")
    beside: list[Resource] = []
    if ref:
        task = in_force.stored_task(workspace, actor, ref, draft=draft)
    else:
        task, beside = task_among(definitions_in(workspace, definitions), definitions[0].file or "this")
    request = RunRequest(
        task, {}, parameters or {}, actor=actor, keeps_events=events, step=step, from_step=from_step
    )
    return _queue(workspace, request, beside)


def start_copy(
    workspace: Workspace, actor: Actor, source: str, target: str, options: CopyOptions, events: Events = False
) -> RunInfo:
    """Queue a single copy. Each end is the name of a connection, or a URL."""
    task, ends = copy_task(workspace, source, target, options, actor)
    beside = [connection for connection in ends.values() if not connection.is_shared]
    return _queue(workspace, RunRequest(task, {}, actor=actor, keeps_events=events), beside)


def stop_run(workspace: Workspace, actor: Actor, run_id: RunId) -> RunInfo:
    """One that waits is dropped. One under way cancels its queries, and undoes its open writes."""
    with editing(workspace, actor) as edit:
        if not may_stop(edit, run := find_run(edit, run_id)):
            raise Forbidden(f'you have no grant to run "{run.record.name}", so none to stop it')
        run_id = run.record.run_id
        dropped = runs.abandon(
            edit.store, run_id, Status.INVALID, f"stopped by {actor.name}", was=Status.QUEUING
        )
        if not (dropped or runs.ask_to_stop(edit.store, run_id, actor.name)):
            raise Conflict(f"run {run_id[:8]} has ended already")
        edit.note_of("stop", run_id, "run", run.record.name, f"run {run_id[:8]}")
    return show_run(workspace, actor, run_id)


def _queue(workspace: Workspace, request: RunRequest, beside: Sequence[Resource]) -> RunInfo:
    actor, task = request.actor, request.task
    if task.resource_id is None:
        with reading(workspace, actor) as read:
            read.rights.check_local(task.workflow)
            task = in_force.pinned(read, task, beside)
    request = replace(request, task=in_force.equipped(workspace, actor, task, beside)[0], has_worker=True)
    return show_run(workspace, actor, enqueue(workspace, request, beside))


def enqueue(workspace: Workspace, request: RunRequest, beside: Sequence[Resource] = ()) -> str:
    """Gives the run's id."""
    actor, task, (record, _) = request.actor, request.task, request.new_record(Status.QUEUING)
    request.part()
    documents = json.dumps([submission_of(Definition(resource)).document for resource in beside])
    sealed = base64.b64encode(workspace.vault.seal(documents, record.run_id)).decode() if beside else None
    packed = versioned(
        actor=[actor.name, actor.user_id],
        parameters={**request.parameters, BUSINESS_TIME: str(record.business_time)},
        events=request.keeps_events,
        connections=sealed,
        step=request.step,
        from_step=request.from_step,
        caller=request.caller,
        has_worker=request.has_worker,
    )
    definition = pack_for_run(task.definition, task.connection_ids)
    with workspace.store.writing() as store:
        if run_queue.length(store) >= MAX_WAITING:
            raise TooMany(f"{MAX_WAITING:,} runs are waiting already; is a worker running?")
        runs.start(store, record, definition, task.resource_id, "", 0, packed)
    workspace.queued.set()
    return record.run_id


def request_of(workspace: Workspace, run_id: str, claimed: Claimed) -> RunRequest:
    """What was queued, with its connections and its starter's grants as they are now."""
    packed, ids = readable(claimed.request), connection_ids_in(claimed.definition) or {}
    task = Task(unpack_definition(claimed.definition, {}), claimed.resource_id, claimed.version, ids)
    with reading(workspace, actor := Actor(*packed["actor"])) as read:
        _check_still_allowed(read, task)
    beside: list[Any] = []
    if packed["connections"]:
        if (documents := workspace.vault.open(base64.b64decode(packed["connections"]), run_id)) is None:
            raise HeadwaterError("its worker has another secret_key than the server")
        beside = [define(document).resource for document in json.loads(documents)]
    caller = packed.get("caller")
    return RunRequest(
        *in_force.equipped(workspace, actor, task, beside),
        packed["parameters"],
        actor=actor,
        claimed=run_id,
        keeps_events=packed["events"],
        step=packed.get("step"),
        from_step=packed.get("from_step"),
        caller=Caller(caller[0], tuple(caller[1])) if caller else None,
        has_worker=packed.get("has_worker", True),
    )


def _check_still_allowed(read: Reading, task: Task) -> None:
    starter = users.find(read.store, read.actor.name)
    if not (read.actor.is_local or (starter and starter.id == read.actor.user_id and not starter.disabled)):
        raise Forbidden(f"its starter {read.actor.name} is disabled or deleted")
    # A version outlives the id of a workflow that is purged.
    if task.resource_id or task.version:
        stored = resources.get(read.store, task.resource_id) if task.resource_id else None
        if stored is None or stored.deleted_at:
            raise DefinitionError("its workflow was deleted")
        in_force.check_may_run(read, stored, draft=task.version is None)
