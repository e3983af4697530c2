"""Takes runs from the queue. Each gets a process of its own, so that none can stall or crash another."""

import json
import logging
import os
import socket
import subprocess
import sys
import threading
import time
from collections import Counter
from contextlib import suppress
from dataclasses import asdict, replace

from headwater.control.runs.recovery import close_lost_run, close_lost_runs
from headwater.control.workspace import Workspace
from headwater.errors import HeadwaterError
from headwater.store import run_history, run_queue, runs
from headwater.store.records import Status

_POLL_SECONDS = 1.0
_UNDO_SECONDS = 10
_log = logging.getLogger("headwater.worker")


class Worker:
    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self._children: dict[str, subprocess.Popen[bytes]] = {}
        self._thread = threading.Thread(target=self._work, name="worker", daemon=True)
        self._is_stopping = False
        self._patience_ends = 0.0
        self.ended: Counter[Status] = Counter()
        """How its runs have ended."""

    def start(self) -> None:
        self._thread.start()

    def stop(self) -> None:
        """Take no more runs, and give those under way their time. A second call cuts that short."""
        wait = 0 if self._is_stopping else self._workspace.settings.shutdown_seconds
        self._patience_ends, self._is_stopping = time.monotonic() + wait, True

    def join(self) -> None:
        self._thread.join()

    def _work(self) -> None:
        last_fault = None
        while not self._is_stopping:
            self._workspace.queued.clear()
            try:
                self._reap()
                close_lost_runs(self._workspace)
                self._take_runs()
                last_fault = None
            except (HeadwaterError, OSError) as error:
                if last_fault != (last_fault := str(error)):
                    _log.error("%s", error)
            self._workspace.queued.wait(_POLL_SECONDS)
        self._wind_down()

    def _take_runs(self) -> None:
        if (room := self._workspace.settings.parallel_runs - len(self._children)) <= 0:
            return
        with self._workspace.store.reading() as store:
            waiting = run_queue.oldest(store, room)
        for run_id in waiting:
            self._start_child(run_id)

    def _start_child(self, run_id: str) -> None:
        if (child := _start(self._workspace, run_id)) is None:
            return
        self._children[run_id] = child

        def attend() -> None:
            child.wait()
            self._workspace.queued.set()

        threading.Thread(target=attend, daemon=True).start()

    def _reap(self) -> None:
        for run_id, child in list(self._children.items()):
            if (status := child.poll()) is not None:
                how = f"was killed by signal {-status}" if status < 0 else f"ended with status {status}"
                close_lost_run(self._workspace, run_id, f"its process {how} before the run ended")
                with self._workspace.store.reading() as store:
                    self.ended[ending := run_history.status_of(store, run_id)] += 1
                _log.info("run %s: %s", run_id[:8], ending)
                del self._children[run_id]

    def _wind_down(self) -> None:
        if self._alive():
            _log.info("waiting for %d runs; a second signal interrupts them", len(self._alive()))
        while self._alive() and time.monotonic() < self._patience_ends:
            time.sleep(0.05)
        with suppress(HeadwaterError), self._workspace.store.writing() as store:
            for run_id in self._alive():
                runs.ask_to_stop(store, run_id, "the shutdown of its worker")
        deadline = time.monotonic() + _UNDO_SECONDS
        for child in self._alive().values():
            try:
                child.wait(max(deadline - time.monotonic(), 0))
            except subprocess.TimeoutExpired:
                child.kill()
                child.wait()
        with suppress(HeadwaterError):
            self._reap()

    def _alive(self) -> dict[str, subprocess.Popen[bytes]]:
        return {run_id: child for run_id, child in self._children.items() if child.poll() is None}


def _start(workspace: Workspace, run_id: str, errors: int | None = None) -> subprocess.Popen[bytes] | None:
    """Claim a run, unless another has, and give it a process."""
    with workspace.store.writing() as store:
        if not run_queue.claim(store, run_id, socket.gethostname(), os.getpid()):
            return None
    settings = replace(workspace.settings, token=None, admin_password=None)
    command = [sys.executable, "-P", "-m", "headwater.control.runs.child", run_id]
    try:
        # In a session of its own, so that Ctrl-C reaches only the worker.
        child = subprocess.Popen(
            command, stdin=subprocess.PIPE, stdout=subprocess.DEVNULL, stderr=errors, start_new_session=True
        )
    except OSError as error:
        close_lost_run(workspace, run_id, f"its process could not be started: {error.strerror}")
        return None
    assert child.stdin
    with suppress(BrokenPipeError), child.stdin:
        child.stdin.write(json.dumps(asdict(settings), default=str).encode())
    return child


def start_unattended(workspace: Workspace, run_id: str) -> None:
    """Carry out a queued run with no worker. It outlives this process."""
    if child := _start(workspace, run_id, subprocess.DEVNULL):
        with workspace.store.writing() as store:
            run_queue.take_over(store, run_id, child.pid)
        threading.Thread(target=child.wait, daemon=True).start()
