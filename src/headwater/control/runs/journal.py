"""Gathers what one run has to record, writes it to the store in chunks, and holds the run's lease."""

from __future__ import annotations

import threading
import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from datetime import timedelta
from typing import TYPE_CHECKING, Any, NamedTuple, TypeVar

from headwater.connectors.cancellation import Cancellation
from headwater.control.dirty.keeping import Entry
from headwater.control.runs.news import News
from headwater.control.runs.task import Halt, RunRequest, stop_by
from headwater.control.workspace import Workspace
from headwater.engine.context import PlanLineage
from headwater.errors import HeadwaterError, LeaseLost, StoreFailed
from headwater.store.records import LogLine, RunRecord, Status, StepRecord

if TYPE_CHECKING:
    from sqlalchemy import Connection

T = TypeVar("T")
STORE_PATIENCE = timedelta(minutes=10)
_FLUSH_SECONDS = 1.0
_AGAIN_SECONDS = 0.5
_LOST = "its lease ran out while its process was paused or cut off, so the run was given up"


def patiently(work: Callable[[], T], sleep: Callable[[float], None] = time.sleep) -> T:
    """Outlast a restart of the store."""
    deadline = time.monotonic() + STORE_PATIENCE.total_seconds()
    while True:
        try:
            return work()
        except StoreFailed:
            if time.monotonic() >= deadline:
                raise
        sleep(_AGAIN_SECONDS)


class _Flush(NamedTuple):
    number: int
    news: News
    is_last: bool


class Journal:
    """A thread flushes every second, so that a single copy opens the store while its rows already move.

    Whoever is about to change a target calls `secure` first: nothing is changed without a record and a lease.
    """

    def __init__(
        self,
        workspace: Workspace,
        run: RunRecord,
        request: RunRequest,
        halt: Callable[[Halt], None],
        cancellation: Cancellation,
    ) -> None:
        """`halt` is called when someone asks for that, from any host, and when the lease is lost."""
        self._workspace, self._run, self._request = workspace, run, request
        self._halt, self._cancellation = halt, cancellation
        self._lease = timedelta(seconds=workspace.settings.lease_seconds)
        self._is_started = request.claimed is not None
        # A worker's run has nobody else to tell, and would count as lost although its work is done.
        self._is_patient = request.has_worker or self._is_started
        self.outcomes = dict(request.kept)
        self._news = News()
        self._has_changed_views = False
        self._secured: set[str] = set()
        self._noting = threading.Lock()
        self._flushing = threading.Lock()
        self._wake = threading.Event()
        self._renewed: tuple[float, float] | None = None
        self._has_ended = False
        self._is_behind = False
        self._flushes = 0
        self._unanswered: _Flush | None = None
        """One that failed at its commit, which may have gone through all the same."""

    def open(self) -> None:
        """From now on it renews the lease, until it is closed."""
        threading.Thread(target=self._keep_flushing, daemon=True).start()

    def note_step(self, position: int, step: StepRecord) -> None:
        with self._noting:
            self._news.steps[position] = step
        if step.rows_read and not self._is_started:
            self._wake.set()

    def note_line(self, line: LogLine) -> None:
        with self._noting:
            self._news.lines.append(line)

    def note_event(self, event: Mapping[str, Any]) -> None:
        """For the transports, and for the run's record if that keeps its events."""
        with self._noting:
            self._news.events.append(event)

    def note_plan(self, step: str, plan: PlanLineage) -> None:
        with self._noting:
            self._news.plans[step] = plan

    def note_result(self, save: Callable[[Connection], None]) -> None:
        """Of a table of a check. It may be called again, if its transaction fails."""
        with self._noting:
            self._news.results.append(save)

    def note_views(self) -> None:
        """Some view may have changed."""
        self._has_changed_views = True

    def note_outcome(self, step: str, outcome: Mapping[str, Any]) -> None:
        with self._noting:
            self.outcomes[step] = outcome
            self._news.outcomes.append((step, outcome))

    def note_dirty(self, entry: Entry) -> None:
        with self._noting:
            self._news.dirty.append(entry)
            waiting = sum(len(other.rows) for other in self._news.dirty) if len(entry.rows) > 1 else 0
        if waiting > 1000:
            self._must(self._flush, self._cancellation.sleep)

    def take_turn(self, tell: Callable[[str], None]) -> None:
        """Record the start of a command's run once nothing is in its way. `tell` hears of what is."""
        from headwater.control.runs.recovery import close_lost_runs
        from headwater.control.runs.turns import in_its_way

        told = None
        with self._flushing:
            while not self._is_started:
                close_lost_runs(self._workspace)
                with self._workspace.store.dispatching() as store:
                    if (obstacle := in_its_way(store, self._request)) is None:
                        self._hold(store)
                self._is_started = obstacle is None
                if obstacle:
                    if told != (told := obstacle):
                        tell(obstacle)
                    self._cancellation.sleep(0.5)

    def secure(self, step: str) -> None:
        """Wait until the store has the step and its dirty rows. Its later turns wait only for dirty rows."""
        if step not in self._secured or self._news.dirty or self._is_behind or self._is_renewal_due():
            self._must(self._flush, self._cancellation.sleep)
            self._secured.add(step)

    def close(self, ended: RunRecord, stopped_by: str | None, *, closes_steps: bool = False) -> None:
        from headwater.control.graph.from_runs import feed_of
        from headwater.store import run_queue

        def record_end(store: Connection) -> None:
            end = run_queue.abandon if closes_steps else run_queue.end
            more: dict[str, Any] = {"finished_at": ended.finished_at}
            # One that failed before it heard of its stop must not be retried either.
            if stopped_by or ended.status.has_succeeded:
                more["stop_wanted_by"] = stopped_by
            end(store, ended.run_id, ended.status, ended.error, **more)
            if closes_steps:
                from headwater.control.exchange.outgoing.posting import post_ends

                post_ends(
                    store, ended.run_id, "FAIL" if ended.status is Status.ERROR else "ABORT", ended.error
                )
            if feed := feed_of(self._request, self._run):
                feed.tell_of_end(store, ended, has_changed_views=self._has_changed_views)
            if not (self._request.claimed or ended.version):
                run_queue.release(store, ended.run_id, had_request=False)

        try:
            self._must(lambda: self._flush(record_end), time.sleep)
        finally:
            self._wake.set()

    def _must(self, write: Callable[[], None], sleep: Callable[[float], None]) -> None:
        return patiently(write, sleep) if self._is_patient else write()

    def _is_renewal_due(self) -> bool:
        if self._renewed is None:
            return True
        # The first stands still while the machine sleeps, and the second can be set back.
        age = max(time.monotonic() - self._renewed[0], time.time() - self._renewed[1])
        return age > self._lease.total_seconds() / 6

    def _keep_flushing(self) -> None:
        while not self._has_ended:
            self._wake.wait(_FLUSH_SECONDS)
            self._wake.clear()
            # What could not be written stays, and the next flush that must succeed reports why.
            with suppress(HeadwaterError):
                self._flush()
                self._look_for_stop()

    def _look_for_stop(self) -> None:
        from headwater.store import runs

        with self._flushing:
            if not self._has_ended:
                with self._workspace.store.reading() as store:
                    if actor := runs.stop_wanted_by(store, self._run.run_id):
                        self._halt(stop_by(actor))

    def _flush(self, last: Callable[[Connection], None] | None = None) -> None:
        """With `last`, the last one, which may be tried again if it fails."""
        from headwater.control.runs.recovery import close_lost_runs

        with self._flushing:
            if last is None and (self._has_ended or not (self._news or self._is_renewal_due())):
                return
            self._has_ended, self._is_behind = last is not None, True
            if not self._is_started:
                close_lost_runs(self._workspace)
            began = time.monotonic(), time.time()
            with self._workspace.store.writing() as store:
                if (earlier := self._unanswered) and self._has_gone_through(store, earlier):
                    self._count_as_saved(earlier.news)
                    if earlier.is_last:
                        return
                self._flushes += 1
                self._hold(store)
                with self._noting:
                    news = self._news.copy()
                self._save(store, news)
                if last:
                    last(store)
                self._unanswered = _Flush(self._flushes, news, last is not None)
            self._count_as_saved(news)
            self._is_behind, self._renewed = False, began

    def _has_gone_through(self, store: Connection, flush: _Flush) -> bool:
        """Of a first flush, the answer may yet change: nothing waits for a row that is being inserted."""
        from headwater.store import run_follow_ups, run_queue

        last = run_queue.last_flush(store, self._run.run_id)
        # A run that is no longer in the queue has ended, or has been given up, as its next renewal finds.
        return last == flush.number or (last is None and bool(run_follow_ups.whole(store, self._run.run_id)))

    def _count_as_saved(self, news: News) -> None:
        self._is_started, self._unanswered = True, None
        with self._noting:
            self._news.drop(news)

    def _save(self, store: Connection, news: News) -> None:
        from headwater.control.graph.from_runs import feed_of
        from headwater.store import runs

        run_id = self._run.run_id
        for position, step in news.steps.items():
            runs.save_step(store, run_id, position, step)
        runs.add_log(store, run_id, news.lines)
        self._save_events(store, news.events)
        runs.add_outcomes(store, run_id, dict(news.outcomes))
        for entry in news.dirty:
            entry.save(store, run_id, self._request)
        for save in news.results:
            save(store)
        if news.plans and (feed := feed_of(self._request, self._run)):
            feed.tell_of_plans(store, news.plans)

    def _save_events(self, store: Connection, events: list[Mapping[str, Any]]) -> None:
        from headwater.store import runs

        if self._request.keeps_events:
            runs.add_events(store, self._run.run_id, events)
        if events and self._workspace.settings.lineage_transports:
            from headwater.control.exchange.outgoing.posting import post

            post(store, self._workspace.settings, self._run.run_id, events)

    def _hold(self, store: Connection) -> None:
        from headwater.control.runs.entering import enter_running
        from headwater.store import run_queue, runs

        if not self._is_started:
            enter_running(store, self._request, self._run, self._lease, self._flushes)
        elif not run_queue.renew(store, self._run.run_id, self._lease, last_flush=self._flushes):
            self._halt(Halt(_LOST))
            raise LeaseLost(_LOST)
        elif self._renewed is None and self._run.parameters:
            # Their defaults are known only now.
            runs.change(store, self._run.run_id, parameters=self._run.parameters)
