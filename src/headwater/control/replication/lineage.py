"""A replication's OpenLineage events: each table is a streaming job."""

import uuid
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from datetime import UTC, datetime

from sqlalchemy import Connection

from headwater.control.exchange.outgoing.losses import abort_lost_replications
from headwater.control.exchange.outgoing.posting import post
from headwater.control.replication.assignments import Assignment
from headwater.control.replication.holding import Lease
from headwater.control.runs.events import EventFile
from headwater.engine.context import PlanLineage
from headwater.errors import LeaseLost, StoreFailed
from headwater.lineage.openlineage import EventType, Job, Json, run_event


class TableEvents:
    """They go to a file at once, and to the outbox with the journal's next chunk."""

    def __init__(self, lease: Lease, work: Assignment, file: EventFile | None) -> None:
        self._lease, self._file, self._settings = lease, file, lease.workspace.settings
        self._parent = Job(self._settings.lineage_namespace, work.spec.name, str(uuid.uuid4()))
        self._plans: dict[str, PlanLineage] = {}
        self._unposted: list[Json] = []
        self._posts = bool(self._settings.lineage_transports) and not work.is_relay
        if self._posts:
            # So that the end of the process before it comes before its own start.
            abort_lost_replications(lease.workspace)

    def planned(self, table: str, plan: PlanLineage) -> None:
        before, self._plans[table] = self._plans.get(table), plan
        if plan != before:
            self._emit("RUNNING" if before else "START", table)

    @contextmanager
    def writing(self) -> Iterator[Connection]:
        """A transaction under the lease, which also posts the events so far."""
        events = list(self._unposted)
        with self._lease.writing() as store:
            if events:
                post(store, self._settings, self._lease.holder, events, self._lease.id)
            yield store
        del self._unposted[: len(events)]

    def end(self, event_type: EventType, error: str | None, stopped: Mapping[str, str | None]) -> None:
        for table in list(self._plans):
            self._emit("FAIL" if table in stopped else event_type, table, stopped.get(table, error))
        if self._unposted:
            # What stays open then is ended as lost.
            with suppress(StoreFailed, LeaseLost), self.writing():
                pass

    def _emit(self, event_type: EventType, table: str, error: str | None = None) -> None:
        if not (self._posts or self._file):
            return
        parent, plan = self._parent, self._plans[table]
        own_id = str(uuid.uuid5(uuid.UUID(parent.run_id), table))
        event = run_event(
            event_type,
            datetime.now(UTC),
            Job(parent.namespace, f"{parent.name}.{table}", own_id, "JOB", "STREAMING"),
            parent=parent,
            lineage=plan.lineage,
            datasets=plan.datasets,
            error=error,
            compact=self._settings.lineage_compact,
        )
        if self._posts:
            self._unposted.append(event)
        if self._file:
            self._file.emit(event)
