"""Makes the runs that are due, settles those that have ended, and admits those that may start.

Every server and worker does this, one at a time under the store's lock. So there is no leader to lose.
"""

import threading
import time
from collections.abc import Callable
from datetime import datetime, timedelta

from headwater.control.alerts.raising import report_deadlines
from headwater.control.backups.holding import HELD, WAY_OUT, is_on_hold
from headwater.control.runs import admission, recovery, retention
from headwater.control.runs.carriers import Carrier
from headwater.control.runs.duties import Complaints, log
from headwater.control.runs.settling import settle_ended
from headwater.control.scheduling import backfilling
from headwater.control.scheduling.firing import fire_due
from headwater.control.workspace import Workspace
from headwater.store import backfills, run_follow_ups, run_queue, timers
from headwater.store.database import clock

_POLL_SECONDS = 0.2
_SWEEP_SECONDS = 1
_PRUNE_SECONDS = 3600
_OFFER = timedelta(seconds=5)
"""How long an admitted run waits to be taken before it is judged and offered again."""


class Dispatcher:
    def __init__(
        self,
        workspace: Workspace,
        carrier: Carrier,
        posted: Callable[[], None] = lambda: None,
    ) -> None:
        """`posted` is called when there may be new alerts to deliver."""
        self._workspace, self._carrier, self._posted = workspace, carrier, posted
        self._complaints = Complaints()
        self._is_on_hold = True
        """Only a restore sets a hold, so it is looked for until there is none."""
        self._in_touch: tuple[datetime, datetime] | None = None
        """Since when, and until when, it has reached the store without a break."""

    def serve(self, stopping: threading.Event) -> None:
        with self._complaints.about("scheduling"), self._workspace.store.reading() as store:
            if is_on_hold(store):
                log.warning("%s; %s", HELD, WAY_OUT)
        wait, fire_at, sweep_at, prune_at = 0.0, 0.0, 0.0, time.monotonic() + 60
        while not stopping.is_set():
            self._workspace.queued.clear()
            if time.monotonic() >= fire_at:
                wait = _POLL_SECONDS
                with self._complaints.about("scheduling"):
                    wait = min(wait, self.fire())
                fire_at = time.monotonic() + wait
            if time.monotonic() >= sweep_at:
                sweep_at = time.monotonic() + _SWEEP_SECONDS
                with self._complaints.about("looking for lost runs"):
                    self.sweep()
            with self._complaints.about("starting runs"):
                self.dispatch()
            if time.monotonic() >= prune_at:
                prune_at = time.monotonic() + _PRUNE_SECONDS
                with self._complaints.about("pruning"):
                    if retention.prune_some(self._workspace):
                        prune_at = time.monotonic() + _SWEEP_SECONDS
            left = fire_at - time.monotonic()
            self._workspace.queued.wait(left if left > 0 else wait)

    def fire(self) -> float:
        """Gives the seconds until the next time that it knows of."""
        with self._workspace.store.reading() as store:
            self._is_on_hold = self._is_on_hold and is_on_hold(store)
            now, look_at = clock(store), None if self._is_on_hold else timers.next_look(store)
        if look_at is None or look_at > now:
            return (look_at - now).total_seconds() if look_at else _POLL_SECONDS
        with self._workspace.store.dispatching() as store:
            return 0 if fire_due(store, clock(store)) else _POLL_SECONDS

    def sweep(self) -> None:
        """Close lost runs, and report missed deadlines."""
        lease = timedelta(seconds=self._workspace.settings.lease_seconds)
        before, self._in_touch = self._in_touch, None
        with self._workspace.store.reading() as store:
            now = clock(store)
            has_lapsed, overdue = run_queue.has_lapsed(store, now), run_follow_ups.overdue(store, now, 1)
        self._in_touch = (before[0] if before and now - before[1] < lease else now), now
        recovery.close_lost_runs(self._workspace)
        # While the store was away, no run could renew its lease.
        if has_lapsed and now - self._in_touch[0] >= lease / 2:
            recovery.close_silent_runs(self._workspace, now)
        if overdue:
            with self._workspace.store.dispatching() as store:
                settle_ended(store, now)
                report_deadlines(store, now)
            self._posted()

    def settle(self) -> None:
        with self._workspace.store.dispatching() as store:
            settle_ended(store, clock(store))

    def dispatch(self) -> None:
        if not self._has_work():
            return
        with self._workspace.store.dispatching() as store:
            now = clock(store)
            has_alerts = settle_ended(store, now)
            backfilling.feed(store, now)
            run_queue.take_back(store, now)
            if chosen := admission.choose(store, now):
                run_queue.admit(store, chosen, now + _OFFER)
                self._carrier.offer(store, chosen)
        self._carrier.wake()
        if has_alerts:
            self._posted()

    def _has_work(self) -> bool:
        """So that an idle dispatcher takes no lock and writes nothing."""
        with self._workspace.store.reading() as store:
            states = run_queue.states(store)
            if "ended" in states or any(backfilling.has_room(store, b) for b in backfills.under_way(store)):
                return True
            now = clock(store)
            if "admitted" in states and run_queue.has_lapsed(store, now, "admitted"):
                return True
            return "waiting" in states and bool(admission.choose(store, now))
