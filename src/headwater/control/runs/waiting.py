"""The queue with its reasons for waiting, and the workers."""

from collections import Counter
from dataclasses import dataclass
from datetime import datetime
from typing import Literal

from headwater.control.access.actors import Actor
from headwater.control.lifecycle.reading import Reading, reading
from headwater.control.paging import Limit
from headwater.control.runs import admission
from headwater.control.runs.admission import Reason, Verdict
from headwater.control.runs.history import summaries
from headwater.control.runs.views import RunSummary
from headwater.control.workspace import Workspace
from headwater.store import resources, run_history, run_queue, workers
from headwater.store.database import clock


@dataclass(frozen=True)
class Waiting:
    run: RunSummary
    priority: int
    reason: Reason
    not_before: datetime | None
    """Of a retry."""
    behind_run_id: str | None
    """The run of the same task that goes first."""
    connection: str | None
    """The one that is at its limit, if you may view it."""


@dataclass(frozen=True)
class Queue:
    items: list[Waiting]
    """The first that you may view, in the order in which they would start."""
    waiting: int
    running: int
    slots: int
    max_runs: int | None
    """These four are of all users and hosts."""


@dataclass(frozen=True)
class WorkerInfo:
    id: str
    host: str
    pid: int
    version: str
    state: Literal["working", "draining", "silent"]
    slots: int
    running: int
    started_at: datetime
    seen_at: datetime


def show_queue(workspace: Workspace, actor: Actor, limit: Limit = 100) -> Queue:
    """The runs that wait, and why."""
    with reading(workspace, actor) as read:
        active, now = run_queue.every(read.store), clock(read.store)
        verdicts = list(admission.judge(active, capacity := admission.capacity_of(read.store, now), now))
        items: list[Waiting] = []
        for start in range(0, len(verdicts), step := max(limit, 500)):
            if len(items) < limit:
                items += _visible(read, verdicts[start : start + step], limit - len(items))
    running = sum(run.state == "running" for run in active)
    return Queue(items, len(verdicts), running, sum(capacity.slots.values()), capacity.max_runs)


def _visible(read: Reading, verdicts: list[Verdict], limit: int) -> list[Waiting]:
    scope, ids = read.rights.scope, [verdict.run.run_id for verdict in verdicts]
    seen = {run.record.run_id: run for run in run_history.with_ids(read.store, scope, read.actor.name, ids)}
    verdicts = [verdict for verdict in verdicts if verdict.run.run_id in seen][:limit]
    names = resources.refs(read.store, {v.about or "" for v in verdicts if v.reason == "connection"}, scope)
    return [
        Waiting(
            summary,
            run.priority,
            reason,
            run.not_before,
            about if reason == "overlap" else None,
            names[about].partition(":")[2] if about in names else None,
        )
        for (run, reason, about), summary in zip(
            verdicts, summaries(read, [seen[verdict.run.run_id] for verdict in verdicts]), strict=True
        )
    ]


def list_workers(workspace: Workspace, actor: Actor) -> list[WorkerInfo]:
    """Every `serve` and `worker` process. One that is silent is forgotten after a day."""
    with workspace.store.reading() as store:
        running, now = Counter(run.worker_id for run in run_queue.every(store, "running")), clock(store)
        return [
            WorkerInfo(
                *(w.id, w.host, w.pid, w.version),
                "silent" if w.lease_until <= now else "draining" if w.draining else "working",
                *(w.slots, running[w.id], w.started_at, w.seen_at),
            )
            for w in workers.every(store)
        ]
