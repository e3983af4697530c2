"""The routes that other tools already call: OpenLineage's, the replay collector's and Dinky's."""

from functools import partial
from typing import Annotated

from fastapi import FastAPI, Header, Path, Query, Request

from headwater.control.exchange.collecting import collect_job, show_collected
from headwater.control.exchange.outgoing.turns import MARK_HEADER
from headwater.control.exchange.receiving import ReceivedEvent, receive_event
from headwater.control.exchange.replays import FlinkJob
from headwater.control.exchange.task_diagrams import diagram_of_task
from headwater.lineage.events.model import OpenLineageEvent
from headwater.server.foreign_replies import CollectorReply, DinkyReply, collector_reply, dinky_reply
from headwater.server.guard import FOR_OTHER_TOOLS, workspace_of
from headwater.server.operations import BASE, OTHER_TOOLS
from headwater.server.outside_work import OutsideWork


def add_other_tools(app: FastAPI, outside: OutsideWork) -> None:
    @app.post(f"{BASE}/lineage", tags=[OTHER_TOOLS])
    async def receive_lineage_event(
        request: Request,
        event: OpenLineageEvent,
        mark: Annotated[str | None, Header(alias=MARK_HEADER, include_in_schema=False)] = None,
    ) -> ReceivedEvent:
        """An OpenLineage event. Repeats and their order make no difference."""
        work = partial(receive_event, workspace_of(request), request.state.actor, event, mark)
        return await outside.run(request, work)

    @app.post("/lineage-events/flink2.1", tags=[OTHER_TOOLS], openapi_extra=FOR_OTHER_TOOLS)
    async def collect_flink_job(request: Request, job: FlinkJob) -> CollectorReply:
        """Replay a job's SQL against the schemas of its tables."""
        work = partial(collect_job, workspace_of(request), request.state.actor, job)
        return collector_reply(await outside.run(request, work))

    @app.get("/tasks/{taskId}", tags=[OTHER_TOOLS], openapi_extra=FOR_OTHER_TOOLS)
    def show_collected_task(request: Request, number: Annotated[int, Path(alias="taskId")]) -> CollectorReply:
        return collector_reply(show_collected(workspace_of(request), request.state.actor, number))

    @app.get("/openapi/getTaskLineage", tags=[OTHER_TOOLS], openapi_extra=FOR_OTHER_TOOLS)
    async def get_task_lineage(
        request: Request, ref: Annotated[str, Query(alias="id", min_length=1, max_length=2000)]
    ) -> DinkyReply:
        """Of a collected task, or of a resource or a task in the graph by its id or `[KIND:]NAME`."""
        work = partial(diagram_of_task, workspace_of(request), request.state.actor, ref)
        return dinky_reply(await outside.run(request, work))
