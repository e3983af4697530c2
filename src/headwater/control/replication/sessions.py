"""One process's time with a replication whose lease it holds: the engine, its capture and its retries."""

import shutil
import time
import uuid
from collections.abc import Callable, Collection, Sequence
from contextlib import closing, suppress
from dataclasses import dataclass
from datetime import UTC, datetime

from headwater.connectors.cancellation import Cancellation
from headwater.connectors.changes.log import ChangeLog
from headwater.connectors.changes.replicas import Replicable
from headwater.connectors.registry import require
from headwater.control.access.actors import local_actor
from headwater.control.graph.feeding import tell_of_parts
from headwater.control.lifecycle.reading import reading
from headwater.control.replication import faults, joining
from headwater.control.replication.assignments import Assignment
from headwater.control.replication.capturing import Capturing
from headwater.control.replication.change_logs import place_of
from headwater.control.replication.holding import Lease, is_here
from headwater.control.replication.journal import StoredJournal
from headwater.control.replication.lineage import TableEvents
from headwater.control.replication.ordering import order_tables
from headwater.control.replication.ticking import Ticker
from headwater.control.runs.events import EventFile
from headwater.control.services.faults import as_fault
from headwater.engine.context import StepContext
from headwater.engine.replication.job import source_of
from headwater.engine.replication.journal import TableStatus
from headwater.engine.replication.running import Replicator
from headwater.errors import Cancelled, Conflict, HeadwaterError, LeaseLost, StoreFailed, within
from headwater.spec.clock import duration_of
from headwater.sql.tables import split_table_name
from headwater.store import catch_ups, replicated_tables, replications
from headwater.store.replication_logs import ReplicationLine

PATIENCE_SECONDS = 120
"""For which one that is to catch up, or that feeds a stream, bears with a fault or a full change log."""


class Elsewhere(Conflict):
    """Its change log is in another home."""


@dataclass(frozen=True)
class Manner:
    is_attended: bool = False
    """Someone waits for it, and would rather hear of a fault than have it retried, unless it may pass."""
    until_caught_up: bool = False
    afresh: Collection[str] | None = ()
    """The tables to copy afresh; None is all."""
    events: EventFile | None = None
    tell: Callable[[ReplicationLine], None] = lambda line: None


def run_session(lease: Lease, work: Assignment, manner: Manner, stop: Cancellation) -> list[TableStatus]:
    """Gives what it has done to each table. Raises the fault that it gave up at, but not `Cancelled`."""
    events, statuses = TableEvents(lease, work, manner.events), None
    try:
        while statuses is None:
            with suppress(joining.Forestalled):
                statuses = _Session(lease, work, manner, events, stop).run()
    except Exception as error:
        events.end("FAIL", as_fault(error).message, {})
        raise
    stopped = {status.label: status.note for status in statuses if status.phase == "stopped"}
    events.end("ABORT" if stop.requested else "COMPLETE", None, stopped)
    return statuses


class _Session:
    def __init__(
        self, lease: Lease, work: Assignment, manner: Manner, events: TableEvents, stop: Cancellation
    ) -> None:
        self._lease, self._work, self._manner, self._stop = lease, work, manner, stop
        self._workspace, self._afresh = lease.workspace, manner.afresh
        self._attempt = Cancellation()
        self._interruption: HeadwaterError | None = None
        self._is_new = self._find_capture()
        self._place = place = place_of(self._workspace, self._capture)
        spec = work.spec
        self._capturing = Capturing(
            lease, self._capture.id, lambda own: source_of(spec, self._context(own)), place
        )
        self._journal = StoredJournal(
            lease,
            work,
            enrol=self._enrol,
            hurry=self._hurry,
            tell=manner.tell,
            events=events,
        )
        self._log = ChangeLog(place.open())
        self._replicator = Replicator(
            lease.id, spec, self._context(stop), self._log, self._journal, capture=self._capture.id
        )
        self._ticker = Ticker(lease, spec, self._replicator, self._journal, self._capturing, self._interrupt)
        # A relay sends no alerts, and its stream learns of a fault only by its end.
        self._is_awaited = manner.until_caught_up or work.is_relay
        self._ticker.most_full_seconds = PATIENCE_SECONDS if self._is_awaited else None

    def _context(self, cancellation: Cancellation) -> StepContext:
        scratch, memory = self._workspace.scratch(self._lease.holder), self._workspace.settings.memory_limit
        return self._work.context(cancellation, scratch, memory)

    def _find_capture(self) -> bool:
        """Says whether the replication is new to it."""
        with within("source"):
            scope = source_of(self._work.spec, self._context(self._stop)).scope
        with reading(self._workspace, local_actor()) as read:
            stored = replications.get(read.store, self._lease.id)
            joined = stored.capture_id if stored else None
            self._capture = capture = joining.capture_for(read, joined, scope, self._work.source)
        is_new = joined != capture.id
        if stored and joined and is_new and self._manner.is_attended:
            # A slip in the URL must not drop the slot that it has.
            raise Conflict(
                f'replication "{stored.name}" follows another source or signs in as another user; '
                "give that one, or another --name, or delete it with headwater replications delete"
            )
        if not is_here(self._workspace, capture):
            if is_new and not self._manner.is_attended:
                # So that the workers know where it can run.
                with self._lease.writing(edits=True) as store:
                    assert stored is not None
                    replications.enrol(store, stored, capture.id, [])
            raise Elsewhere(
                f"the source's change log is in a home on {capture.home_host}, where it must run; "
                f"if that is gone, free them with headwater captures unpin {capture.id}"
            )
        return is_new

    def _enrol(self, tables: Sequence[str]) -> None:
        lease, work = self._lease, self._work
        if self._is_new:
            # Before the source is made to keep its log for a target that is misspelt.
            target = require(work.target, Replicable, "take changes")
            with within("target"), target.open_replica(self._attempt):
                self._is_new = False
        with lease.writing(edits=True) as store:
            joining.join(self._workspace, store, lease.id, self._capture, work.source, tables)
            replicated_tables.take(store, lease.id, labels := [".".join(split_table_name(t)) for t in tables])
            tell_of_parts(store, lease.id, labels, work.version)
            replications.change(store, lease.id, target=work.target.instance().strip())
            if self._afresh is None or self._afresh:
                order_tables(store, lease.id, self._afresh, afresh=str(uuid.uuid4()), is_paused=False)
        self._afresh = ()
        self._read_orders()
        self._ticker.set_at_work(True)
        self._ticker.wake()

    def _read_orders(self) -> None:
        with self._workspace.store.reading() as store:
            self._ticker.read_orders(store)

    def _hurry(self) -> None:
        self._capturing.hurry()
        self._ticker.wake()

    def _interrupt(self, error: HeadwaterError) -> None:
        self._interruption = error
        self._attempt.cancel()

    def run(self) -> list[TableStatus]:
        with self._lease.writing() as store:
            replications.note_start(store, self._lease.id, datetime.now(UTC))
            catch_ups.interrupt(store, self._lease.id)
        self._read_orders()
        self._ticker.start()
        has_succeeded = False
        with closing(self._log.medium):
            try:
                with suppress(Cancelled):
                    self._persist()
                    has_succeeded = True
            finally:
                with suppress(StoreFailed, LeaseLost):
                    self._ticker.close(has_succeeded=has_succeeded)
                shutil.rmtree(self._workspace.scratch(self._lease.holder), ignore_errors=True)
            return self._replicator.statuses()

    def _persist(self) -> None:
        manner, control, failing_since = self._manner, self._work.spec.control, None
        while error := self._try():
            failing_since = (
                failing_since if failing_since and not self._ticker.is_steady else time.monotonic()
            )
            self._ticker.set_at_work(False)
            if isinstance(error, LeaseLost | joining.Forestalled):
                raise error
            is_last = manner.is_attended and not (faults.is_passing(error) and self._journal.has_planned)
            is_last |= self._is_awaited and time.monotonic() > failing_since + PATIENCE_SECONDS
            with suppress(StoreFailed), self._lease.writing() as store:
                is_last = not faults.record_fault(
                    store, self._lease.id, self._work.spec, error, is_last=is_last
                )
            if is_last:
                raise error
            message = f"{error.message}; trying again in {control.retry_delay}"
            manner.tell(ReplicationLine(datetime.now(UTC), "WARNING", None, message))
            self._stop.sleep(max(duration_of(control.retry_delay).total_seconds(), 0.1))
            with suppress(StoreFailed):
                if place_of(self._workspace, self._capture) != self._place:
                    raise joining.Forestalled("the connection to its change log has changed")

    def _try(self) -> HeadwaterError | None:
        manner = self._manner
        with self._stop.child() as self._attempt:
            if isinstance(self._interruption, LeaseLost):
                return self._interruption
            self._interruption = None
            try:
                self._replicator.run(
                    until_caught_up=manner.until_caught_up,
                    until_all_stop=manner.is_attended,
                    cancellation=self._attempt,
                )
            except Exception as error:
                self._stop.check()
                return self._interruption or as_fault(error)
        return None
