"""Retries runs by hand, and acts on many at once."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Annotated, Literal

from pydantic import Field
from sqlalchemy import Connection

from headwater.control.access.actors import Actor
from headwater.control.lifecycle import in_force
from headwater.control.lifecycle.deployed import task_of_run
from headwater.control.lifecycle.editing import Editing
from headwater.control.lifecycle.reading import reading
from headwater.control.runs import outcomes
from headwater.control.runs.entering import enter_waiting
from headwater.control.runs.history import RunId, find_run, show_run
from headwater.control.runs.queueing import asked_for, check_room, stop_run
from headwater.control.runs.settling import settle_one
from headwater.control.runs.task import RunRequest, Task
from headwater.control.runs.views import RunInfo
from headwater.control.scheduling.problems import parameters_taken
from headwater.control.workspace import Workspace
from headwater.errors import Conflict, DefinitionError, HeadwaterError, StoreFailed
from headwater.spec.values import BUSINESS_TIME
from headwater.store import resources, run_follow_ups, run_history, runs
from headwater.store.records import FAILURES, Status
from headwater.store.run_follow_ups import WholeRun


@dataclass(frozen=True)
class Acted:
    run_id: str
    retry_id: str | None
    error: str | None
    """Why nothing was done to this one."""


def retry_run(
    workspace: Workspace,
    actor: Actor,
    run_id: RunId,
    from_failed_step: Annotated[bool, Field(description="Keep what the steps before it did.")] = False,
) -> RunInfo:
    """Queue a run again with its parameters and business time, as its workflow is deployed now.

    A run of a draft is retried as the draft is now.
    """
    request = retry_request(workspace, actor, run_id, from_failed_step=from_failed_step)
    request.check_ends()
    record, earlier = request.new_record(Status.QUEUING)[0], str(request.retry_of)
    with workspace.store.dispatching() as store:
        _check_alone(store, earlier)
        check_room(store)
        enter_waiting(store, request, record)
        Editing(workspace, store, actor).note_of("retry", earlier, "run", record.name, f"run {earlier[:8]}")
    workspace.queued.set()
    return show_run(workspace, actor, record.run_id)


def retry_request(workspace: Workspace, actor: Actor, run_id: str, *, from_failed_step: bool) -> RunRequest:
    """With its connections."""
    with reading(workspace, actor) as read:
        found = find_run(read, run_id).record
        if not found.status.has_ended:
            raise Conflict(f"run {found.run_id[:8]} has not ended")
    # It may be about to be retried by itself.
    with workspace.store.dispatching() as store:
        settle_one(store, found.run_id)
    with reading(workspace, actor) as read:
        run = run_follow_ups.whole(read.store, find_run(read, found.run_id).record.run_id)
        assert run
        record, short = run.record, run.record.run_id[:8]
        if record.trigger == "replay":
            raise DefinitionError(f"run {short} replayed dirty rows; replay them again")
        if run.resource_id is None:
            raise DefinitionError(f"run {short} is of no stored task; start it again as it was started")
        if (stored := resources.get(read.store, run.resource_id)).deleted_at:
            raise DefinitionError(f"the {stored.kind} of run {short} was deleted")
        has_failed = any(step.status in FAILURES for step in run_history.with_steps(read.store, record).steps)
        if from_failed_step and record.status.has_succeeded and not has_failed:
            raise DefinitionError(f"no step of run {short} failed; retry it whole")
        _check_alone(read.store, record.run_id)
    is_draft = record.version is None and record.trigger in ("manual", "retry")
    task, connections = in_force.equipped(
        workspace, actor, in_force.stored_task(workspace, actor, stored.ref, draft=is_draft)
    )
    with workspace.store.reading() as store:
        request = retry_of(store, run, task, actor, from_failed_step=from_failed_step)
    request.part()
    return replace(request, connections=connections)


def retry_of(
    store: Connection, run: WholeRun, task: Task, actor: Actor, *, from_failed_step: bool
) -> RunRequest:
    asked, kept = asked_for(run, task), {}
    if from_failed_step:
        steps = run_history.with_steps(store, run.record)
        ran = task_of_run(run.definition, None, None).spec
        kept = outcomes.to_keep(task.spec, steps, runs.outcomes_of(store, run.record.run_id), ran)
    # The version that mends it may take fewer.
    taken = {BUSINESS_TIME, *parameters_taken(task.spec)}
    return replace(
        asked,
        parameters={name: value for name, value in asked.parameters.items() if name in taken},
        actor=actor,
        has_worker=True,
        trigger="retry",
        retry_of=run.record.run_id,
        attempt=1,
        kept=kept,
    )


def _check_alone(store: Connection, run_id: str) -> None:
    """Attempts form one line. A second retry of a run would do again what the first has done."""
    if later := run_history.retries_of(store, [run_id]).get(run_id):
        raise Conflict(f"run {run_id[:8]} was retried already, by run {later[:8]}")


def act_on_runs(
    workspace: Workspace,
    actor: Actor,
    action: Literal["stop", "retry", "retry_from_failed_step"],
    run_ids: Annotated[Sequence[RunId], Field(max_length=200)],
) -> list[Acted]:
    """A refusal of one holds up no other. Retries are queued in the order of their business times."""
    with reading(workspace, actor) as read:
        known = run_history.with_ids(
            read.store, read.rights.scope, actor.name, [r for r in run_ids if r.isprintable()]
        )
    known.sort(key=lambda run: run.record.business_time or run.record.started_at)
    found = []
    for run_id in dict.fromkeys([*(run.record.run_id for run in known), *run_ids]):
        try:
            if action == "stop":
                found.append(Acted(stop_run(workspace, actor, run_id).run_id, None, None))
            else:
                found.append(
                    Acted(run_id, retry_run(workspace, actor, run_id, action != "retry").run_id, None)
                )
        except StoreFailed:
            raise
        except HeadwaterError as error:
            found.append(Acted(run_id, None, error.message.removesuffix(error.advice)))
    return found
