"""A running replication's dealings with the store, in a thread: its lease, orders, progress and capture."""

import threading
import time
from collections import defaultdict
from collections.abc import Callable
from contextlib import suppress
from datetime import UTC, datetime

from sqlalchemy import Connection

from headwater.control.replication import faults
from headwater.control.replication.capturing import Capturing
from headwater.control.replication.holding import Lease
from headwater.control.replication.journal import StoredJournal
from headwater.control.replication.progress import Tally
from headwater.control.services.faults import as_fault
from headwater.engine.replication.journal import TableOrders
from headwater.engine.replication.running import Replicator
from headwater.errors import ConnectionFailed, HeadwaterError, LeaseLost, StoreFailed
from headwater.spec.replications import Replication
from headwater.store import dirty_changes, replicated_tables, replications

_LOOK_SECONDS = 0.2
_REPORT_SECONDS = 1.0
_BLIP_SECONDS = 3.0
"""For which the capture may fail before that counts as a fault of its consumers."""
FULL = "the change log is full; a replication that is behind, stopped or offline holds it (see change_log_mb)"


class Ticker:
    def __init__(
        self,
        lease: Lease,
        spec: Replication,
        replicator: Replicator,
        journal: StoredJournal,
        capturing: Capturing,
        interrupt: Callable[[HeadwaterError], None],
    ) -> None:
        """`interrupt` ends the engine's run with a fault that it cannot see itself."""
        self._lease, self._spec, self._replicator, self._journal = lease, spec, replicator, journal
        self._capturing, self._interrupt = capturing, interrupt
        self._thread = threading.Thread(target=self._tick, name="ticker", daemon=True)
        self._wake, self._has_ended, self._ordering = threading.Event(), False, threading.Lock()
        self._since, self._orders = datetime.now(UTC), -1
        self._calm_reports, self._is_at_work = 0, False
        self._capture_was_well_at = self._moved_at = time.monotonic()
        with lease.workspace.store.reading() as store:
            self.tally = Tally(replicated_tables.of(store, lease.id))
        self._done_before: set[tuple[str, float | None, int]] | None = None
        self.is_steady = False
        self.most_full_seconds: float | None = None
        """For which it waits behind a full change log. One that has such a limit waits for no pause."""

    def start(self) -> None:
        self._thread.start()

    def wake(self) -> None:
        self._wake.set()

    def set_at_work(self, is_at_work: bool) -> None:
        """Whether the engine has its tables, and has had no fault since."""
        self._is_at_work, self._calm_reports, self.is_steady = is_at_work, 0, False
        self._moved_at, self._done_before = time.monotonic(), None

    def _tick(self) -> None:
        reports_at = time.monotonic() + _REPORT_SECONDS
        while not self._has_ended:
            self._wake.clear()
            try:
                # It goes on without the store, as far as it can: the target fences its writes.
                with suppress(StoreFailed):
                    self._look()
                    if time.monotonic() >= reports_at:
                        reports_at = time.monotonic() + _REPORT_SECONDS
                        self._report()
            except Exception as error:
                self._interrupt(as_fault(error))
            self._wake.wait(_LOOK_SECONDS)

    def _look(self) -> None:
        with self._lease.workspace.store.reading() as store:
            stored = self.read_orders(store)
        if stored.capture_id == self._capturing.id:
            self._capturing.look()

    def read_orders(self, store: Connection) -> replications.StoredReplication:
        stored = replications.get(store, self._lease.id)
        if stored is None or stored.holder != self._lease.holder:
            raise LeaseLost("it was taken over or deleted")
        with self._ordering:
            if stored.orders > self._orders:
                ids = defaultdict(list)
                for table, state, own in dirty_changes.ordered(store, stored.id, self._since):
                    ids[table, state].append(own)
                self._replicator.orders = {
                    t.name: TableOrders(
                        t.is_paused, t.afresh, t.attempt, ids[t.name, "replaying"], ids[t.name, "dismissed"]
                    )
                    for t in replicated_tables.of(store, stored.id)
                }
                self._orders = stored.orders
        return stored

    def _report(self, *, is_last: bool = False, has_succeeded: bool = False) -> None:
        has_moved = False
        with suppress(HeadwaterError):
            has_moved = self.tally.take(self._replicator.statuses())
        self._capturing.observe()
        troubles = self._judge(has_moved)
        changed, needed = self.tally.unstored(is_last=is_last), self._replicator.needed_offset()
        with self._journal.flushing(is_last=is_last) as store:
            own = {"seen_at": datetime.now(UTC)} | ({} if needed is None else {"needed": needed})
            replications.change(store, self._lease.id, **own)
            replicated_tables.set_progress(store, self._lease.id, changed)
            is_steady = has_succeeded or (self.is_steady and not is_last)
            faults.record_troubles(store, self._lease.id, self._spec, troubles, is_steady=is_steady)
            self._capturing.report(store)
        self.tally.stored(changed)

    def _judge(self, has_moved: bool) -> dict[str, str]:
        """Gives its troubles."""
        now, capture, tables = time.monotonic(), self._capturing.status, self.tally.now
        self._moved_at = now if has_moved or not (capture.error or capture.is_full) else self._moved_at
        self._capture_was_well_at = self._capture_was_well_at if capture.error else now
        # A pause hides whatever is wrong with a capture, and mends nothing.
        is_reading = not (capture.error or self._capturing.is_paused)
        is_calm = self._is_at_work and is_reading and all(t.phase != "starting" for t in tables.values())
        self._calm_reports = self._calm_reports + 1 if is_calm and self._gets_on() else 0
        self.is_steady = self._calm_reports > 1
        troubles = {faults.STOPPED + n: t.note or "" for n, t in tables.items() if t.phase == "stopped"}
        troubles |= {faults.GONE + n: f"{n}: {t.note}" for n, t in tables.items() if t.is_gone}
        # What the log already has is applied first.
        stuck_for = now - self._moved_at if self._is_at_work else 0
        if capture.error and stuck_for > _BLIP_SECONDS:
            kind = ConnectionFailed if capture.is_passing else HeadwaterError
            self._interrupt(kind(f"the capture: {capture.error}"))
        if now - self._capture_was_well_at > faults.LONG.total_seconds():
            troubles["capture"] = f"the capture: {capture.error}"
        if self._capturing.is_paused and self.most_full_seconds:
            name = self._capturing.id
            self._interrupt(HeadwaterError(f"its capture is paused; see headwater captures resume {name}"))
        if capture.is_full:
            troubles["log"] = FULL
            if self.most_full_seconds and stuck_for > self.most_full_seconds:
                self._interrupt(HeadwaterError(FULL))
        return troubles

    def _gets_on(self) -> bool:
        """A target that lets it sign in may still fail each write, and take its time over that."""
        tables = self.tally.now
        done = {(name, own.written_at, own.loaded.rows) for name, own in tables.items()}
        if self._done_before is None:
            self._done_before = done
        has_work = any(
            t.phase == "loading" or (t.phase == "following" and t.waiting.rows) for t in tables.values()
        )
        return not has_work or done != self._done_before

    def close(self, *, has_succeeded: bool) -> None:
        self._has_ended = True
        self._wake.set()
        self._thread.join()
        try:
            with suppress(StoreFailed, LeaseLost):
                self._capturing.let_go(self._replicator.needed_offset())
            self._capturing.close()
        finally:
            self._report(is_last=True, has_succeeded=has_succeeded)
