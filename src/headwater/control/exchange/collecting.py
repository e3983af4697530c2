"""The replay collector: a Flink job's schemas and SQL in, a task with column lineage out."""

from dataclasses import dataclass
from datetime import UTC, datetime
from functools import partial

from headwater.connectors.cancellation import Cancellation
from headwater.control.access.actors import Actor
from headwater.control.exchange.diagrams import Diagram, diagram_of
from headwater.control.exchange.replays import FlinkJob, replayed_plan
from headwater.control.exchange.tracing import traced
from headwater.control.graph import feeding
from headwater.control.graph.asking import StoredGraph
from headwater.control.graph.documents import packed, unpacked
from headwater.control.lifecycle.reading import reading
from headwater.control.workspace import Workspace
from headwater.errors import NotFound
from headwater.lineage.graph.names import key_of
from headwater.lineage.model import Lineage
from headwater.store.exchange import replayed_jobs
from headwater.store.graph.tasks import Author

_UNNAMED = "insert-into_"
"""Flink names a job after its sinks, so several that write one table have one name."""


@dataclass(frozen=True)
class Collected:
    number: int
    name: str
    diagram: Diagram


def collect_job(
    workspace: Workspace, actor: Actor, job: FlinkJob, *, cancellation: Cancellation
) -> Collected:
    """The same job and SQL are one task. In the graph, the newest of a name replaces the others."""
    with reading(workspace, actor) as read:
        read.rights.need_permission("lineage")
    plan = traced(partial(replayed_plan, job), len(job.sql), cancellation)
    lineage, time = plan.lineage, job.event_time or datetime.now(UTC)
    # The listener's own name for a task has the job's id, which changes at each start.
    given = job.job_name if job.job_id and job.task_name.endswith(f"-{job.job_id}") else job.task_name
    name = given or job.job_name or _UNNAMED + ",".join(lineage.targets)
    task_id = feeding.unstored_id("replay", name, *(lineage.sources if name.startswith(_UNNAMED) else ()))
    document = packed(
        name=job.task_name or name,
        lineage=lineage.to_json(),
        columns={table: [column.name for column in own.columns] for table, own in job.tables().items()},
    )
    with workspace.store.charting() as store:
        number, is_newest = replayed_jobs.put(
            store, task_id, key_of(job.job_id, plan.sql or ""), time, document
        )
        if is_newest:
            author = Author(task_id, "replay", name)
            feeding.tell_of_plan(store, author, "job", plan, feeding.Provenance("replay", time))
    return _collected(number, document)


def show_collected(workspace: Workspace, actor: Actor, number: int) -> Collected:
    with reading(workspace, actor) as read:
        is_open = StoredGraph(read).sight.sees_outside and 0 < number < 2**63
        if not (document := replayed_jobs.document_of(read.store, number) if is_open else None):
            raise NotFound("no such task, or none that you may view")
    return _collected(number, document)


def _collected(number: int, document: bytes) -> Collected:
    fields = unpacked(document)
    diagram = diagram_of([Lineage.from_json(fields["lineage"])], fields["columns"], {})
    return Collected(number, fields["name"], diagram)
