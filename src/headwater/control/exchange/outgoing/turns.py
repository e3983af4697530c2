"""One turn at a transport: takes its lease, and sends its events in order until none is left or one fails."""

import json
import logging
import uuid
from contextlib import AbstractContextManager, suppress
from datetime import timedelta
from pathlib import Path

from sqlalchemy import Connection

from headwater.connectors import outlets
from headwater.connectors.cancellation import Cancellation
from headwater.connectors.outlets import EventRefused, ReceiverFailed, Send
from headwater.control.access.actors import local_actor
from headwater.control.graph.documents import unpacked
from headwater.control.lifecycle.in_force import find_connection, given_connection
from headwater.control.services.faults import as_fault
from headwater.control.services.holding import ServiceLease, is_held
from headwater.control.workspace import Workspace
from headwater.errors import Cancelled, DefinitionError, HeadwaterError, LeaseLost, StoreFailed
from headwater.lineage.openlineage import key_of_event
from headwater.spec.definitions import defined_connection
from headwater.spec.systems.http import HttpConnection
from headwater.spec.systems.kafka import KafkaConnection
from headwater.spec.transports import Transport
from headwater.store.database import clock
from headwater.store.exchange import outbox, transports
from headwater.store.exchange.outbox import Waiting
from headwater.store.exchange.transports import StoredTransport
from headwater.store.leases import Leased
from headwater.store.tables import event_transports

MARK_HEADER = "Headwater-Transport"
FAILURES_BEFORE_DOUBT = 8
_MOST_PAUSE_SECONDS = 30
_TRIM_EVERY = 500
_LEASE_SECONDS = 6 * outlets.SEND_SECONDS
"""It is renewed between events, and must outlast a sign-in and a send."""
_log = logging.getLogger("headwater.transports")


class _Lease(ServiceLease):
    table = event_transports

    def on(self, store: Connection, row_id: str, least_seconds: int = 0) -> Leased:
        return super().on(store, row_id, _LEASE_SECONDS)


def is_due(store: Connection, transport_id: str, stored: StoredTransport | None, *, at_once: bool) -> bool:
    """With `at_once`, even during its pause after a failure."""
    now = clock(store)
    if stored and (is_held(stored, now) or (not at_once and (stored.not_before or now) > now)):
        return False
    return outbox.has_waiting(store, transport_id)


def take_turn(
    workspace: Workspace,
    transport_id: str,
    transport: Transport,
    cancellation: Cancellation,
    *,
    at_once: bool,
) -> None:
    lease, stored = _Lease(workspace, transport_id), _enrolled(workspace, transport_id, transport)
    with workspace.store.writing() as store:
        if not (is_due(store, transport_id, stored, at_once=at_once) and lease.take(store, stored)):
            return
    try:
        with suppress(LeaseLost):
            _Turn(lease, transport, stored, cancellation).run()
    finally:
        with workspace.store.writing() as store:
            lease.give_up(store)


def _enrolled(workspace: Workspace, transport_id: str, transport: Transport) -> StoredTransport:
    with workspace.store.reading() as store:
        if found := transports.every(store).get(transport_id):
            return found
    with workspace.store.editing() as store:
        if not (found := transports.every(store).get(transport_id)):
            found = StoredTransport(id=transport_id, name=transport.name, mark=str(uuid.uuid4()))
            transports.add(store, found)
        return found


class _Turn:
    def __init__(
        self, lease: _Lease, transport: Transport, stored: StoredTransport, cancellation: Cancellation
    ) -> None:
        self._lease, self._transport, self._cancellation = lease, transport, cancellation
        self._workspace, self._mark = lease.workspace, stored.mark
        self._failures, self._has_trouble = stored.failures, False

    def run(self) -> None:
        try:
            with self._outlet() as send:
                for count, event in enumerate(iter(self._next, None), 1):
                    self._cancellation.check()
                    self._deliver(send, event)
                    # A receiver that is merely too slow never fails.
                    if count % _TRIM_EVERY == 0:
                        self._trim()
        except (LeaseLost, StoreFailed):
            raise
        except Exception as error:
            self._has_trouble = True
            if not (isinstance(error, Cancelled) or self._cancellation.requested):
                self._note_failure(as_fault(error))
        if self._has_trouble:
            self._trim()

    def _trim(self) -> None:
        with self._lease.writing() as store:
            dropped = outbox.trim(store, self._lease.id, self._workspace.settings.lineage_outbox_events)
        if dropped:
            _log.warning("the outbox of %s is full, and has dropped %d", self._transport.name, dropped)

    def _outlet(self) -> AbstractContextManager[Send]:
        _, kind, place, below = self._transport
        if kind == "file":
            return outlets.file_outlet(Path(place))
        if kind == "url":
            spec = given_connection(
                self._workspace, local_actor(), defined_connection("transport", url=place)
            )
        else:
            spec = find_connection(self._workspace, local_actor(), place)
        if isinstance(spec, HttpConnection):
            return outlets.http_outlet(spec, below, {MARK_HEADER: self._mark}, self._cancellation)
        if isinstance(spec, KafkaConnection) and below:
            return outlets.kafka_outlet(spec, below, self._cancellation)
        raise DefinitionError(
            f'connection "{place}" must be of type http, or else kafka and given as {place}/TOPIC'
        )

    def _next(self) -> Waiting | None:
        with self._workspace.store.reading() as store:
            return outbox.first(store, self._lease.id)

    def _deliver(self, send: Send, event: Waiting) -> None:
        try:
            self._send(send, event)
        except ReceiverFailed:
            if self._failures < FAILURES_BEFORE_DOUBT or not self._takes_another(send, event):
                raise
            # It may have come back just now.
            self._send(send, event, is_last_try=True)

    def _takes_another(self, send: Send, event: Waiting) -> bool:
        """That tells an event that it fails at from a receiver that fails at all."""
        with self._workspace.store.reading() as store:
            other = outbox.first_of_another_job(store, self._lease.id, event.job, self._failures)
        return other is not None and self._send(send, other)

    def _send(self, send: Send, waiting: Waiting, *, is_last_try: bool = False) -> bool:
        """Says whether it was taken, and not set aside."""
        event = unpacked(waiting.document)["event"]
        try:
            send(key_of_event(event), json.dumps(event, ensure_ascii=False).encode(errors="replace"))
        except (EventRefused, ReceiverFailed) as error:
            if isinstance(error, ReceiverFailed) and not is_last_try:
                raise
            message = f"it refused the {event['eventType']} of {event['job']['name']}: {error}"
            with self._lease.writing() as store:
                outbox.set_aside(store, waiting.id)
                transports.change(store, self._lease.id, error=message, error_at=clock(store))
            self._has_trouble = True
            _log.warning("%s: %s", self._transport.name, message)
            return False
        with self._lease.writing() as store:
            outbox.remove(store, waiting.id)
            transports.change(store, self._lease.id, failures=0, not_before=None, sent_at=clock(store))
        self._failures = 0
        return True

    def _note_failure(self, error: HeadwaterError) -> None:
        pause = timedelta(seconds=min(2 ** min(self._failures, 10), _MOST_PAUSE_SECONDS))
        with self._lease.writing() as store:
            now = clock(store)
            trouble = {"error": error.message, "error_at": now, "not_before": now + pause}
            transports.change(store, self._lease.id, failures=self._failures + 1, **trouble)
        if not self._failures:
            _log.warning("events for %s wait in the outbox: %s", self._transport.name, error)
