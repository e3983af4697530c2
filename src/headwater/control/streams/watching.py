"""Yields the events of every job on a cluster that carries its lineage, whoever submitted it."""

import time
from collections.abc import Callable, Iterator
from datetime import UTC, datetime
from typing import Any

from headwater.connectors.cancellation import Cancellation
from headwater.connectors.flink.rest import Cluster, Missing, open_cluster
from headwater.control.access.actors import local_actor
from headwater.control.lifecycle.in_force import find_connection
from headwater.control.streams.events import events_of
from headwater.control.workspace import Workspace
from headwater.engine.streams.jobs import carried
from headwater.engine.streams.progress import was_stopped
from headwater.errors import ConnectionFailed, DefinitionError
from headwater.lineage.model import Lineage
from headwater.lineage.payload import Payload
from headwater.spec.connections import is_url
from headwater.spec.definitions import defined_connection
from headwater.spec.systems.flink import FlinkConnection

_LOOK_SECONDS = 1
_JUST_NOW_SECONDS = 60
_ENDINGS = {"FINISHED": "COMPLETE", "FAILED": "FAIL", "CANCELED": "ABORT"}


def watch_cluster(
    workspace: Workspace, place: str, cancellation: Cancellation, tell: Callable[[str], None], *, once: bool
) -> Iterator[dict[str, Any]]:
    """Those of jobs that have ended come too, as long as the cluster remembers them."""
    is_named = not is_url(place)
    spec = (
        find_connection(workspace, local_actor(), place, "view")
        if is_named
        else defined_connection("cluster", url=place)
    )
    if not isinstance(spec, FlinkConnection):
        raise DefinitionError("expected a flink connection, or a URL such as flink://host:8081")
    told: dict[str, set[str]] = {}
    with open_cluster(spec) as cluster:
        cluster.overview()
        is_away = False
        while True:
            try:
                listed, is_away = cluster.jobs(), False
                told = {job["jid"]: told.get(job["jid"], set()) for job in listed}
                for job in sorted(listed, key=lambda job: job["start-time"]):
                    yield from _news(workspace, cluster, job, told[job["jid"]])
            except ConnectionFailed as error:
                if once:
                    raise
                if not is_away:
                    tell(error.message)
                is_away = True
            if once:
                return
            cancellation.sleep(_LOOK_SECONDS)


def _news(
    workspace: Workspace, cluster: Cluster, job: dict[str, Any], told: set[str]
) -> list[dict[str, Any]]:
    stages = {"start", *["end"] * (job["state"] in _ENDINGS)} - told
    if not stages or job["state"] == "INITIALIZING":
        return []
    try:
        payload = _payload(workspace, cluster, job)
        times = {"START": job["start-time"]} if "start" in stages else {}
        if payload and "end" in stages:
            is_recent = time.time() < job["end-time"] / 1000 + _JUST_NOW_SECONDS
            may_be_stopped = job["state"] == "FINISHED" and not payload.is_batch
            is_stopped = may_be_stopped and was_stopped(cluster, job["jid"], has_just_ended=is_recent)
            times["ABORT" if is_stopped else _ENDINGS[job["state"]]] = job["end-time"]
        error = cluster.failure(job["jid"]) if "FAIL" in times else None
    except Missing:
        return []
    told |= stages
    moments = {name: datetime.fromtimestamp(at / 1000, UTC) for name, at in times.items()}
    return (
        events_of(payload, job["jid"], moments, error, compact=workspace.settings.lineage_compact)
        if payload
        else []
    )


def _payload(workspace: Workspace, cluster: Cluster, job: dict[str, Any]) -> Payload | None:
    try:
        return carried(cluster, job["jid"])
    except ValueError as error:
        lineage = Lineage.unavailable(f"the job's lineage cannot be read: {error}")
        return Payload(
            workspace.settings.lineage_namespace, job["name"], job.get("job-type") == "BATCH", lineage, {}
        )
