"""How the tasks of the graph last ran."""

from collections.abc import Iterable
from dataclasses import replace

from sqlalchemy import Connection

from headwater.control.graph.views import LineageTask
from headwater.control.replication import showing as replication
from headwater.control.replication.finding import Found
from headwater.control.streams import showing as stream
from headwater.control.streams.finding import FoundStream
from headwater.store import replications, resources, stream_starts, streams
from headwater.store.database import clock
from headwater.store.graph import tasks


def with_statuses(store: Connection, listed: Iterable[LineageTask]) -> list[LineageTask]:
    found = sorted(listed, key=lambda task: (task.kind, task.name))
    last = tasks.last_runs(store, [task.id for task in found if task.is_stored])
    return [
        _of_service(store, task)
        or (
            replace(task, status=run[1], last_run_at=run[2], last_run_id=run[0])
            if (run := last.get(task.id))
            else task
        )
        for task in found
    ]


def _of_service(store: Connection, task: LineageTask) -> LineageTask | None:
    if task.kind == "replication":
        own, resource = replications.get(store, task.id), resources.get_if_any(store, task.id)
        state = replication.state_of(Found(task.id, task.name, resource, own), clock(store))
        return replace(task, status=state, last_run_at=own.started_at if own else None)
    if task.kind == "stream" and (start := stream_starts.last(store, task.id)) and not start.is_batch:
        found = FoundStream(
            task.id, task.name, resources.get_if_any(store, task.id), streams.get(store, task.id)
        )
        return replace(task, status=stream.state_of(found, start, clock(store)), last_run_at=start.started_at)
    return None
