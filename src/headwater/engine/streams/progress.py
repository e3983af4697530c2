"""How a job is getting on, by its cluster's metrics."""

import math
import re
import time
from collections.abc import Iterator, Mapping
from typing import Any
from urllib.parse import quote

from headwater.connectors.flink.rest import Cluster
from headwater.engine.streams.readings import Checkpoint, Operator, Progress, Sample

_MOST_SAMPLES = 120
_SAMPLE_SECONDS = 5
_WANTED = re.compile(
    r"(?P<operator>.+)\.(?P<metric>numRecordsIn|pendingRecords|currentEmitEventTimeLag|numLateRecordsDropped)"
)
_SINK = re.compile(r"(?!(Sink__)?end(__Writer)?$)(Sink__|StreamingFileWriter|.*__Writer$)")
_UNCOUNTED = re.compile("headwater_dirty|^end: Writer$")
"""What reads a source again for its dirty rows, and what only closes a sink's chain."""
_MOST_ESCAPED = 3500
"""Bytes of names in one request, whose first line holds 4 kB. A Chinese character takes nine."""


def measured(cluster: Cluster, job: str, before: Progress) -> Progress:
    """Counts that the cluster no longer has stay as they were."""
    details, now = cluster.get(f"/jobs/{job}"), time.time()
    totals: dict[str, float] = {}
    counted = [vertex for vertex in details["vertices"] if not _UNCOUNTED.search(vertex["name"])]
    for vertex in counted if details["state"] == "RUNNING" else ():
        for what, value in _metrics(cluster, f"/jobs/{job}/vertices/{vertex['id']}/subtasks/metrics"):
            totals[what] = max(totals.get(what, 0), value) if what == "lag" else totals.get(what, 0) + value
    operators = [_operator(vertex) for vertex in counted]
    read = sum(own.rows_in for own in operators if own.name.startswith("Source: "))
    written = int(totals["written"]) if "written" in totals else before.rows_written
    lag = totals["lag"] / 1000 if "lag" in totals else None
    waiting = int(totals["waiting"]) if "waiting" in totals else None
    samples = list(before.samples)
    if details["state"] == "RUNNING" and (not samples or now >= samples[-1].time + _SAMPLE_SECONDS):
        samples.append(Sample(now, read, written or 0, 0.0 if waiting == 0 else lag))
    found = cluster.checkpoints(job) if details.get("job-type") != "BATCH" else {}
    return Progress(
        state=details["state"],
        rows_read=read,
        rows_written=written,
        waiting=waiting,
        lag=0.0 if waiting == 0 else lag,
        late_rows=int(totals.get("late", before.late_rows)),
        dirty_rows=before.dirty_rows,
        dirty_before=before.dirty_before,
        checkpoints_done=found.get("counts", {}).get("completed", 0),
        checkpoints_failed=found.get("counts", {}).get("failed", 0),
        checkpoints=[_checkpoint(own) for own in found.get("history", ())],
        exceptions=cluster.exceptions(job),
        operators=operators,
        samples=samples[-_MOST_SAMPLES:],
    )


def _metrics(cluster: Cluster, path: str) -> Iterator[tuple[str, float]]:
    meanings = {own["id"]: what for own in cluster.get(path) if (what := _meaning(own["id"]))}
    names = list(meanings)
    most = max(1, _MOST_ESCAPED // max((len(quote(f"{name},", safe="")) for name in names), default=1))
    for start in range(0, len(names), most):
        for own in cluster.get(path, get=",".join(names[start : start + most]), agg="sum,max"):
            what = meanings[own["id"]]
            if math.isfinite(value := float(own["max" if what == "lag" else "sum"])) and value >= 0:
                yield what, value


def _meaning(name: str) -> str | None:
    if not (found := _WANTED.fullmatch(name)) or "." in found["operator"] or "," in name:
        return None
    if found["metric"] == "numRecordsIn":
        return "written" if _SINK.match(found["operator"]) and "Committer" not in name else None
    return {"pendingRecords": "waiting", "currentEmitEventTimeLag": "lag"}.get(found["metric"], "late")


def _operator(vertex: Mapping[str, Any]) -> Operator:
    counts = vertex["metrics"]
    return Operator(
        vertex["name"][:300],
        vertex["status"],
        vertex["parallelism"],
        counts["read-records"],
        counts["write-records"],
    )


def _checkpoint(own: Mapping[str, Any]) -> Checkpoint:
    return Checkpoint(
        own["id"],
        own["trigger_timestamp"] / 1000,
        own["status"],
        own["is_savepoint"],
        own["end_to_end_duration"] / 1000,
        own["state_size"],
    )


def was_stopped(cluster: Cluster, job: str, *, has_just_ended: bool = True) -> bool:
    """A job that stops with a savepoint says that it has finished, and its list of those is cached."""
    if has_just_ended and not latest_point(cluster, job)[1]:
        time.sleep(cluster.get("/config")["refresh-interval"] / 1000)
    return latest_point(cluster, job)[1]


def latest_point(cluster: Cluster, job: str) -> tuple[str | None, bool]:
    """Its last checkpoint, or the savepoint that it stopped with; and whether it is that."""
    latest = cluster.checkpoints(job).get("latest") or {}
    if (saved := latest.get("savepoint")) and saved.get("checkpoint_type") == "SYNC_SAVEPOINT":
        return saved["external_path"], True
    return (latest.get("completed") or {}).get("external_path"), False
