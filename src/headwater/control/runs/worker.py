"""A worker: it dispatches, carries out runs, delivers alerts, supervises services and updates lineage."""

import threading
import time
import uuid
from collections import Counter
from concurrent.futures import Future
from contextlib import suppress
from datetime import datetime, timedelta

from headwater.control.alerts.courier import Courier
from headwater.control.exchange.outgoing.sending import EventSender
from headwater.control.graph.keeping import Keeper
from headwater.control.replication.supervising import ReplicationSupervisor
from headwater.control.runs.carriers import carrier_of
from headwater.control.runs.child import SHUTDOWN, UNDO_SECONDS
from headwater.control.runs.dispatcher import Dispatcher
from headwater.control.runs.duties import Complaints, log
from headwater.control.runs.recovery import close_lost_run, this_process
from headwater.control.runs.runners import RunnerEnded, RunnerProcess, Runners
from headwater.control.streams.supervising import StreamSupervisor
from headwater.control.workspace import Workspace
from headwater.errors import HeadwaterError
from headwater.store import run_queue, workers
from headwater.store.database import clock
from headwater.store.records import Status
from headwater.store.workers import StoredWorker
from headwater.version import __version__

_REPORT_SECONDS = 5
_LAST_SECONDS = 10
"""What a shutdown leaves its interrupted runs to undo their writes."""


class Worker:
    def __init__(self, workspace: Workspace) -> None:
        self._workspace, self._id = workspace, str(uuid.uuid4())
        self._courier, self._carrier = Courier(workspace), carrier_of(workspace)
        self._dispatcher = Dispatcher(workspace, self._carrier, self._courier.wake)
        self._runners = Runners(workspace, self._id)
        self._busy: dict[str, RunnerProcess] = {}
        self._given_up: dict[str, float] = {}
        self._taking = threading.Lock()
        self._thread = threading.Thread(target=self._work, name="worker", daemon=True)
        self._stopping = threading.Event()
        self._patience_ends = self._report_at = 0.0
        self._started_at: datetime | None = None
        self._complaints = Complaints()
        self.ended: Counter[Status] = Counter()
        """How its runs have ended."""

    def start(self) -> None:
        self._thread.start()

    def stop(self) -> None:
        """Take no more runs, and give those under way their time. A second call cuts that short."""
        wait = 0 if self._stopping.is_set() else self._workspace.settings.shutdown_seconds
        self._patience_ends = time.monotonic() + wait
        self._stopping.set()

    def join(self) -> None:
        self._thread.join()

    def _work(self) -> None:
        self._look_after()
        self._courier.start()
        keeper, sender = Keeper(self._workspace), EventSender(self._workspace)
        threads = [
            threading.Thread(target=own.serve, args=[self._stopping], daemon=True)
            for own in (self._dispatcher, keeper, sender)
        ]
        if self._workspace.settings.parallel_runs:
            serving = {"take": self._take, "stopping": self._stopping}
            threads.append(threading.Thread(target=self._carrier.serve, kwargs=serving, daemon=True))
        supervising = [
            threading.Thread(target=supervisor.serve, args=[self._stopping], daemon=True)
            for supervisor in (ReplicationSupervisor(self._workspace), StreamSupervisor(self._workspace))
        ]
        for thread in (*threads, *supervising):
            thread.start()
        while not self._stopping.wait(1):
            self._look_after()
        keeper.stop()
        self._drain()
        self._runners.close()
        for thread in threads:
            thread.join(_LAST_SECONDS)
        for thread in supervising:
            thread.join()
        with self._complaints.about("leaving"):
            with self._workspace.store.writing() as store:
                workers.remove(store, self._id)
            # So that the retries and alerts of its last runs wait in the store.
            self._dispatcher.settle()
        self._courier.stop()
        sender.finish()
        self._courier.join()

    def _look_after(self) -> None:
        settings = self._workspace.settings
        with self._complaints.about("reporting"):
            if time.monotonic() >= self._report_at:
                self._report()
                self._report_at = time.monotonic() + min(_REPORT_SECONDS, settings.lease_seconds / 4)
                self._end_given_up()
        with self._complaints.about("starting a runner"):
            self._runners.keep_ready(len(self._busy) < settings.parallel_runs and not self._stopping.is_set())

    def _report(self) -> None:
        settings, own = self._workspace.settings, this_process()
        with self._workspace.store.writing() as store:
            now = clock(store)
            self._started_at = self._started_at or now
            until = now + timedelta(seconds=min(settings.lease_seconds, 4 * _REPORT_SECONDS))
            load = settings.parallel_runs, settings.max_runs, self._stopping.is_set()
            workers.report(
                store,
                StoredWorker(self._id, own.host, own.pid, __version__, *load, self._started_at, now, until),
            )

    def _end_given_up(self) -> None:
        """A runner that is stuck or paused cannot learn by itself that it has lost its run."""
        if not (busy := dict(self._busy)):
            return
        with self._workspace.store.reading() as store:
            over = [r for r in busy if not (active := run_queue.get(store, r)) or active.state == "ended"]
        self._given_up = {run_id: self._given_up.get(run_id, time.monotonic()) for run_id in over}
        for run_id, since in self._given_up.items():
            if time.monotonic() > since + UNDO_SECONDS and self._busy.get(run_id) is busy[run_id]:
                busy[run_id].kill()

    def _take(self, run_id: str) -> Future[None] | None:
        with self._taking:
            is_full = len(self._busy) >= self._workspace.settings.parallel_runs
            if is_full or run_id in self._busy or self._stopping.is_set():
                return None
            runner = self._busy[run_id] = self._runners.take()
        ended: Future[None] = Future()
        threading.Thread(target=self._attend, args=(run_id, runner, ended), daemon=True).start()
        return ended

    def _attend(self, run_id: str, runner: RunnerProcess, ended: Future[None]) -> None:
        status = None
        try:
            status = runner.carry_out(run_id)
        except RunnerEnded as error:
            status = Status.INTERRUPT
            with suppress(HeadwaterError):
                self._close(run_id, runner, error.message)
        finally:
            self._runners.give_back(runner)
            with self._taking:
                del self._busy[run_id]
                self.ended.update([status] if status else [])
            ended.set_result(None)
            self._workspace.queued.set()
        if status:
            self._carrier.wake()
            log.info("run %s: %s", run_id[:8], status)

    def _close(self, run_id: str, runner: RunnerProcess, how: str) -> None:
        close_lost_run(self._workspace, run_id, f"its process {how} before the run ended", runner.pid)
        if not self._stopping.is_set():
            # Offered again, it would make runners for ever where none can start.
            with self._workspace.store.writing() as store:
                reason = f"its process {how} before the run began"
                run_queue.abandon(store, run_id, Status.INTERRUPT, reason, queued=True)

    def _drain(self) -> None:
        self._report_at = 0
        if self._busy:
            log.info("waiting for %d runs; a second signal interrupts them", len(self._busy))
        while self._busy and time.monotonic() < self._patience_ends:
            self._look_after()
            time.sleep(0.05)
        for runner in list(self._busy.values()):
            runner.send(halt=SHUTDOWN)
        self._await_runs(_LAST_SECONDS)
        for runner in list(self._busy.values()):
            runner.kill()
        self._await_runs(_LAST_SECONDS)

    def _await_runs(self, seconds: float) -> None:
        deadline = time.monotonic() + seconds
        while self._busy and time.monotonic() < deadline:
            time.sleep(0.05)
