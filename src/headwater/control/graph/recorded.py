"""The plans that the runs of one version have recorded."""

from collections.abc import Iterator
from datetime import datetime

from sqlalchemy import Connection

from headwater.control.graph.feeding import Provenance
from headwater.engine.context import PlanLineage
from headwater.lineage.model import Lineage
from headwater.lineage.payload import unpacked
from headwater.spec.kinds import JOB
from headwater.store import replicated_tables, stream_starts
from headwater.store.graph import records
from headwater.store.resources import StoredResource


def recorded_plans(
    store: Connection, resource: StoredResource, version: int
) -> Iterator[tuple[str, PlanLineage, Provenance]]:
    if resource.kind == "replication":
        for name, own in replicated_tables.lineages(store, resource.id).items():
            if own.get("version") == version:
                source = Provenance("run", datetime.fromisoformat(own["time"]), version)
                yield name, PlanLineage(Lineage.from_json(own)), source
    elif resource.kind == "stream":
        starts = (start for _, start in stream_starts.latest(store, resource.id, None, 20))
        for start in (start for start in starts if start.version == version):
            if text := stream_starts.payload_of(store, resource.id, start.id):
                payload, source = unpacked(text), Provenance("run", start.started_at, version, start.run_id)
                yield JOB, PlanLineage(payload.lineage, payload.datasets), source
                return
    else:
        for name, run_id, time, lineage in records.of_version(store, resource.id, version):
            yield name, PlanLineage(lineage), Provenance("run", time, version, run_id)
