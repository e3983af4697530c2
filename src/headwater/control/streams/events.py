"""The OpenLineage events of a job that carries its lineage."""

import uuid
from collections.abc import Mapping
from datetime import datetime
from typing import Any, cast

from headwater.lineage.openlineage import EventType, Job, run_event
from headwater.lineage.payload import Payload


def events_of(
    payload: Payload, job: str, times: Mapping[str, datetime], error: str | None, *, compact: bool
) -> list[dict[str, Any]]:
    """One of each type in `times`. The job's id is their run's, so whoever makes them makes the same."""
    run = Job(
        payload.namespace,
        payload.name,
        str(uuid.UUID(job)),
        "JOB",
        "BATCH" if payload.is_batch else "STREAMING",
    )
    return [
        run_event(
            cast(EventType, event_type),
            time,
            run,
            lineage=payload.lineage,
            datasets=payload.datasets,
            error=error if event_type == "FAIL" else None,
            compact=compact,
        )
        for event_type, time in times.items()
    ]
