"""The OpenLineage events of a job that carries its lineage."""

import uuid
from collections.abc import Mapping
from datetime import datetime
from typing import Any, cast

from sqlalchemy import Connection

from headwater.control.exchange.outgoing.posting import post, post_ends
from headwater.control.settings import Settings
from headwater.lineage.openlineage import EventType, Job, run_event
from headwater.lineage.payload import Payload
from headwater.store.stream_starts import StoredStart

_ENDINGS: dict[str | None, EventType] = {"finished": "COMPLETE", "stopped": "ABORT"}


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


def post_start(store: Connection, settings: Settings, start: StoredStart, payload: Payload) -> None:
    """Of a start by a worker. A run has events of its own."""
    if settings.lineage_transports and not start.run_id:
        events = events_of(
            payload, start.id, {"START": start.started_at}, None, compact=settings.lineage_compact
        )
        post(store, settings, start.id, events)


def post_end(store: Connection, start: StoredStart) -> None:
    ending = _ENDINGS.get(start.outcome, "FAIL")
    post_ends(store, start.id, ending, start.error if ending == "FAIL" else None)
