"""Reads the records of runs. Whoever may view a resource sees its runs."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Annotated, Any, TypeVar

from pydantic import Field, TypeAdapter
from sqlalchemy import Connection

from headwater.control.access.actors import Actor
from headwater.control.lifecycle.deployed import task_of_run
from headwater.control.lifecycle.reading import Reading, Ref, reading
from headwater.control.paging import After, Limit, Moment, Page, Serial, Word, cursor_at, key_in, page_of
from headwater.control.runs.recovery import close_lost_runs
from headwater.control.runs.views import GraphEdge, GraphStep, RunGraph, RunInfo, RunSummary, StepInfo
from headwater.control.workspace import Workspace
from headwater.errors import DefinitionError, NotFound
from headwater.spec.flow_steps import every_step
from headwater.store import resources, run_history, run_queue
from headwater.store.formats import connection_ids_in
from headwater.store.records import LogLine, Status, Trigger
from headwater.store.run_history import Only, StoredRun
from headwater.store.runs import RUN_FIELDS

T = TypeVar("T")
LATEST = "latest"
RunId = Annotated[str, Field(max_length=100, description="Its id, the start of that, or `latest`.")]


@dataclass(frozen=True)
class Log:
    items: list[LogLine]
    next: str | None
    """None once the run has ended and these are its last lines. Until then, ask again with it."""


def list_runs(
    workspace: Workspace,
    actor: Actor,
    ref: Ref | None = None,
    status: Status | None = None,
    parent: Annotated[RunId | None, Field(description="Only those that this run called.")] = None,
    trigger: Trigger | None = None,
    trigger_id: Annotated[
        Word | None,
        Field(max_length=36, description="Of a schedule, event schedule, backfill or replayed run."),
    ] = None,
    since: Moment | None = None,
    until: Moment | None = None,
    unresolved: Annotated[
        bool, Field(description="Only failures that are not put right, and not of drafts.")
    ] = False,
    dirty: Annotated[bool, Field(description="Only those that set rows aside.")] = False,
    after: After = None,
    limit: Limit = 50,
) -> Page[RunSummary]:
    """Newest first."""
    _recover(workspace, actor)
    with reading(workspace, actor) as read:
        found = run_history.latest(
            read.store,
            read.rights.scope,
            actor.name,
            resource_id=read.find(ref).id if ref else None,
            status=status,
            parent_run_id=find_run(read, parent).record.run_id if parent else None,
            trigger_id=trigger_id,
            only=Only(trigger, since, until, unresolved, dirty),
            after=key_in(after, tuple[Moment, Word]),
            limit=limit + 1,
        )
        page = page_of(found, limit, lambda run: (run.record.started_at, run.record.run_id), lambda run: run)
        return Page(summaries(read, page.items), page.next)


def show_run(workspace: Workspace, actor: Actor, run_id: RunId) -> RunInfo:
    """With the progress and the lineage of each step."""
    _recover(workspace, actor)
    with reading(workspace, actor) as read:
        run = find_run(read, run_id)
        steps = run_history.with_steps(read.store, run.record).steps
        return RunInfo(
            **vars(summaries(read, [run])[0]),
            steps=_steps().validate_python([step.to_json() for step in steps]),
            host=run_history.host_of(read.store, run.record.run_id) or None,
            is_settled=run_queue.get(read.store, run.record.run_id) is None,
            may_stop=may_stop(read, run),
            may_retry=_may_retry(read, run),
            may_see_dirty_rows=may_see_data(read, run),
        )


def run_graph(workspace: Workspace, actor: Actor, run_id: RunId) -> RunGraph:
    """The steps and edges of the definition that it ran."""
    with reading(workspace, actor) as read:
        packed = run_history.definition_of(read.store, find_run(read, run_id).record.run_id)
    return RunGraph(
        [
            GraphStep(
                step.name,
                step.type,
                loop.name if loop else None,
                [GraphEdge(e.step, e.when) for e in step.edges],
            )
            for _, step, loop in every_step(task_of_run(packed, None, None).steps)
        ]
    )


def run_log(
    workspace: Workspace, actor: Actor, run_id: RunId, after: After = None, limit: Limit = 1000
) -> Log:
    """Oldest first."""
    with reading(workspace, actor) as read:
        run, last = find_run(read, run_id).record, key_in(after, Serial) or 0
        found = run_history.log_of(read.store, run.run_id, last, limit + 1)
    lines, is_whole = found[:limit], run.status.has_ended and len(found) <= limit
    return Log([line for _, line in lines], None if is_whole else cursor_at(lines[-1][0] if lines else last))


def run_events(
    workspace: Workspace, actor: Actor, run_id: RunId, after: After = None, limit: Limit = 100
) -> Page[dict[str, Any]]:
    """Its OpenLineage events, if it was started with `events`."""
    with reading(workspace, actor) as read:
        return _left_by(read, find_run(read, run_id), run_history.events_of, after, limit)


def find_run(read: Reading, run_id: str) -> StoredRun:
    """The latest is the one that somebody started, and not one that this went on to call."""
    seen = read.store, read.rights.scope, read.actor.name
    if run_id == LATEST:
        found = run_history.latest(*seen, resource_id=None, status=None, after=None, limit=1)
        while found and (parent := found[0].record.parent_run_id):
            if not (above := run_history.starting_with(*seen, parent, 1)):
                break
            found = above
    else:
        found = run_history.starting_with(*seen, run_id.lower(), 2)
    if not found:
        raise NotFound("nothing has run yet" if run_id == LATEST else f'no run "{run_id}"')
    if len(found) > 1:
        raise DefinitionError(f'the ids of several runs start with "{run_id}"; give more of it')
    return found[0]


def may_stop(read: Reading, run: StoredRun) -> bool:
    if read.rights.is_admin or run.record.started_by == read.actor.name:
        return True
    return run.resource_id is not None and "run" in read.rights.on(resources.get(read.store, run.resource_id))


def _may_retry(read: Reading, run: StoredRun) -> bool:
    if run.resource_id is None or run.record.trigger == "replay" or not run.record.status.has_ended:
        return False
    stored = resources.get(read.store, run.resource_id)
    return not stored.deleted_at and "run" in read.rights.on(stored)


def may_see_data(read: Reading, run: StoredRun) -> bool:
    if read.rights.is_admin:
        return True
    # Where only names are recorded, they may since have passed to other connections.
    if (ids := connection_ids_in(run_history.definition_of(read.store, run.record.run_id))) is None:
        return False
    live = resources.refs(read.store, ids.values())
    return all(used in live and read.rights.on(resources.get(read.store, used)) for used in ids.values())


def _recover(workspace: Workspace, actor: Actor) -> None:
    # A server's worker sees to it there.
    if actor.is_local:
        close_lost_runs(workspace)


def _left_by(
    read: Reading,
    run: StoredRun,
    query: Callable[[Connection, str, int, int], Sequence[tuple[int, T]]],
    after: str | None,
    limit: int,
) -> Page[T]:
    found = query(read.store, run.record.run_id, key_in(after, Serial) or 0, limit + 1)
    return page_of(found, limit, lambda row: row[0], lambda row: row[1])


def summaries(read: Reading, found: Sequence[StoredRun]) -> list[RunSummary]:
    totals = run_history.totals(read.store, [run.record.run_id for run in found])
    retries = run_history.retries_of(read.store, [run.record.run_id for run in found])
    refs = resources.refs(read.store, {run.resource_id for run in found if run.resource_id})
    triggers = {run.record.trigger_id for run in found if run.record.trigger_id}
    refs |= resources.refs(read.store, triggers, read.rights.scope) if triggers else {}
    return [
        RunSummary(
            **{name: getattr(run.record, name) for name in ("run_id", *RUN_FIELDS)},
            **totals[run.record.run_id],
            triggered_by=refs.get(run.record.trigger_id or ""),
            retried_by=retries.get(run.record.run_id),
            resource=refs.get(run.resource_id or ""),
        )
        for run in found
    ]


@cache
def _steps() -> TypeAdapter[list[StepInfo]]:
    return TypeAdapter(list[StepInfo])
