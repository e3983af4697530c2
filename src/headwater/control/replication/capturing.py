"""A consumer's share in its capture: whichever running consumer has the lease runs it, in a thread."""

import threading
import time
from collections.abc import Callable
from contextlib import closing, suppress
from dataclasses import replace
from datetime import datetime

from sqlalchemy import Connection

from headwater.connectors.cancellation import Cancellation
from headwater.connectors.changes.log import ChangeLog
from headwater.connectors.changes.media import Taken
from headwater.connectors.changes.sources import Backlog, ChangeSource
from headwater.control.replication.change_logs import LogPlace
from headwater.control.replication.faults import is_passing
from headwater.control.replication.holding import Lease
from headwater.control.services.faults import as_fault
from headwater.control.services.holding import is_held
from headwater.engine.replication.capture import Capture, Limits
from headwater.errors import Cancelled, HeadwaterError, LeaseLost
from headwater.store import captures, leases, replications, tables
from headwater.store.captures import CaptureStatus, StoredCapture
from headwater.store.database import clock

_MEASURE_SECONDS = 5
_LONGEST_WAIT = 2.0
_PARTING_SECONDS = 10
_HOLD_SECONDS = 300
"""Well over the time after which a table that nothing changes stores its checkpoint."""


class _Turn:
    """One run of a capture, from taking its lease until a fault or a stop."""

    def __init__(
        self,
        stored: StoredCapture,
        source: Callable[[Cancellation], ChangeSource],
        place: LogPlace,
        seconds: float,
    ) -> None:
        self._name, self._before, self._cancellation = stored.id, stored.status, Cancellation()
        self._source, self._medium = source(self._cancellation), place.open()
        # A log in Kafka is no part of a backup, and is never set back.
        limits = Limits(place.most_bytes, seconds, 0 if place.cluster else _HOLD_SECONDS)
        self.capture = Capture(stored.id, self._source, ChangeLog(self._medium), limits)
        self._log = ChangeLog(place.open())
        self._thread = threading.Thread(target=self._run, name="capture", daemon=True)
        self._began_at: tuple[int, int] | None = None
        self._has_begun = False
        self._measured: tuple[Backlog, float] | None = None
        self._last = stored.status
        self.revision, self.hurries = -1, stored.hurries
        self.fault: HeadwaterError | None = None
        self.may_be_taken = True
        """The log's last writer takes a moment to go, which is no fault."""

    def start(self) -> None:
        self._thread.start()
        threading.Thread(target=self._measure, daemon=True).start()

    def _run(self) -> None:
        try:
            self._began_at, self._has_begun = self._log.medium.extent(), True
            self.capture.run(self._cancellation)
        except Exception as error:
            self.fault = None if self._cancellation.requested else as_fault(error)
        finally:
            self._medium.close()

    def _measure(self) -> None:
        with suppress(Cancelled):
            self._cancellation.sleep(1.5)
            while True:
                with suppress(HeadwaterError):
                    if position := self._last.position:
                        self._measured = self._source.backlog(self._name, dict(position)), time.time()
                self._cancellation.sleep(_MEASURE_SECONDS)

    def status(self) -> CaptureStatus:
        capture, status = self.capture, self._before
        read, head = list(capture.read.values()), None
        with suppress(HeadwaterError):
            head = self._log.head() if self._has_begun else None
        if head and head.end != (self._began_at or (0, 0))[1]:
            status = replace(status, error=None, position=head.position)
        if capture.is_full:
            status = replace(status, error=None)
        if self.fault and not (self.may_be_taken and isinstance(self.fault, Taken)):
            status = replace(status, error=self.fault.message, is_passing=is_passing(self.fault))
        if self._measured:
            status = replace(status, **self._measured[0]._asdict(), measured_at=self._measured[1])
        rows = status.rows_read + sum(counts.rows for counts in read)
        is_busy = rows > self._last.rows_read
        self._last = replace(
            status,
            is_full=capture.is_full,
            log_bytes=capture.size or status.log_bytes,
            rows_read=rows,
            bytes_read=status.bytes_read + sum(counts.size for counts in read),
            lag=capture.lag if is_busy else 0,
        )
        return self._last

    def end(self) -> CaptureStatus:
        self._cancellation.cancel()
        self._thread.join(_PARTING_SECONDS)
        with closing(self._log.medium):
            return replace(self.status(), lag=0)


class Capturing:
    """Only `hurry` may be called by a second thread."""

    def __init__(
        self, lease: Lease, capture_id: str, source: Callable[[Cancellation], ChangeSource], place: LogPlace
    ) -> None:
        self._lease, self.id, self._source, self._place = lease, capture_id, source, place
        self._store = lease.workspace.store
        self._turn: _Turn | None = None
        self._is_hurried = self._has_run = False
        self._tries_at, self._wait = 0.0, 0.0
        self._taken_since: float | None = None
        self.status = CaptureStatus()
        self.is_paused = False

    def hurry(self) -> None:
        if turn := self._turn:
            turn.capture.hurry()
        else:
            self._is_hurried = True

    def look(self) -> None:
        """Take it if it is free, and keep it in step with its consumers."""
        with self._store.reading() as store:
            stored, now = captures.get(store, self.id), clock(store)
            if stored is None or stored.scope is None:
                raise LeaseLost("it was deleted")
            if turn := self._turn:
                self._steer(store, turn, stored)
        self.status, self.is_paused = stored.status, stored.paused_by is not None
        if self.is_paused:
            self.close()
            self.status, self._is_hurried = replace(self.status, error=None, is_full=False), False
        elif turn and (turn.fault or stored.holder != self._lease.holder):
            self._note_whether_taken(turn)
            self.close()
            # The others get their chance: the fault may be in this one's connection.
            self._wait = min(max(2 * self._wait, 0.1), _LONGEST_WAIT)
            self._tries_at = time.monotonic() + self._wait
        elif not turn and time.monotonic() >= self._tries_at:
            self._take(stored, now)
        if self._is_hurried:
            self._is_hurried = False
            if self._turn:
                self._turn.capture.hurry()
            else:
                with self._store.writing() as store:
                    captures.hurry(store, self.id)

    def _note_whether_taken(self, turn: _Turn) -> None:
        """A process that is paused loses its lease, but keeps its lock on the log."""
        now = time.monotonic()
        self._taken_since = (self._taken_since or now) if isinstance(turn.fault, Taken) else None
        turn.may_be_taken = now - (self._taken_since or now) < self._lease.workspace.settings.lease_seconds

    def _steer(self, store: Connection, turn: _Turn, stored: StoredCapture) -> None:
        if turn.revision != stored.revision:
            turn.capture.tables, turn.revision = replications.enrolled(store, self.id), stored.revision
        turn.capture.needed = replications.least_needed(store, self.id)
        if turn.hurries != stored.hurries:
            turn.hurries = stored.hurries
            turn.capture.hurry()

    def _take(self, stored: StoredCapture, now: datetime) -> None:
        if stored.holder != self._lease.holder and is_held(stored, now):
            return
        with self._lease.writing() as store:
            if not leases.take(store, tables.captures, stored, self._lease.on(store, self.id)):
                return
            if not self._has_run:
                # That may be from long ago.
                stored, self._has_run = replace(stored, status=replace(stored.status, error=None)), True
            hours = self._lease.workspace.settings.change_log_hours
            self._steer(store, turn := _Turn(stored, self._source, self._place, hours * 3600), stored)
        turn.start()
        # Someone may have asked its last holder in vain.
        turn.capture.hurry()
        self._turn = turn

    def observe(self) -> None:
        if self._turn:
            self.status = self._turn.status()
            self._wait = self._wait if self.status.error else 0
            self._taken_since = None if self._turn.capture.size else self._taken_since

    def report(self, store: Connection) -> None:
        if self._turn and leases.renew(store, tables.captures, self._lease.on(store, self.id)):
            captures.set_status(store, self.id, self.status)

    def let_go(self, needed: int | None) -> None:
        """Before it ends, so that the source need not keep until the next run what the targets have."""
        if self._turn and needed is not None:
            with self._lease.writing() as store:
                replications.change(store, self._lease.id, needed=needed)
                self._turn.capture.needed = replications.least_needed(store, self.id)

    def close(self) -> None:
        if (turn := self._turn) is None:
            return
        self._turn, self.status = None, turn.end()
        with self._store.writing() as store:
            if leases.give_up(store, tables.captures, self.id, self._lease.holder):
                captures.set_status(store, self.id, self.status)
