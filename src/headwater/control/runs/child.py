"""A runner: the process that carries out queued runs, one at a time.

Its worker writes lines of JSON to it: first the settings, which may hold secrets; then each run, and perhaps
a reason to halt. It answers each run with a line. When its input closes, the worker is gone, and so it goes.
"""

import gc
import json
import os
import queue
import signal
import sys
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from datetime import timedelta
from importlib import import_module
from pathlib import Path
from typing import TextIO

from headwater.control.runs.journal import patiently
from headwater.control.runs.queueing import request_of
from headwater.control.runs.recovery import this_process
from headwater.control.runs.running import Run
from headwater.control.runs.task import Halt, stop_by
from headwater.control.settings import settings_from
from headwater.control.workspace import Workspace, open_workspace
from headwater.errors import HeadwaterError, StoreFailed
from headwater.store import run_follow_ups, run_queue, runs
from headwater.store.records import Status

UNDO_SECONDS = 30
"""How long a run that is halted has to cancel its queries and undo its writes."""
SHUTDOWN = "stopped by the shutdown of its worker"
_MOST_MEGABYTES = 250
"""A runner that has grown past this is not used again."""


def claim(workspace: Workspace, run_id: str, worker_id: str | None) -> bool:
    lease, own = timedelta(seconds=workspace.settings.lease_seconds), this_process(worker_id)
    is_claimed = False

    def attempt() -> bool:
        nonlocal is_claimed
        with workspace.store.writing() as store:
            # The last attempt's commit may have gone through unanswered.
            if not (is_claimed and run_queue.running_on(store, own.machine).get(run_id) == own.pid):
                is_claimed = run_queue.claim(store, run_id, own, lease)
        return is_claimed

    return patiently(attempt)


def carry_out(workspace: Workspace, run_id: str, begun: Callable[[Run], None] = lambda run: None) -> Status:
    """A run that is claimed."""

    def prepare() -> Run:
        with workspace.store.reading() as store:
            whole, kept = run_follow_ups.whole(store, run_id), runs.outcomes_of(store, run_id)
        if whole is None or whole.record.status is not Status.RUNNING:
            raise HeadwaterError("it was given up before it began")
        run = Run(workspace, request_of(workspace, whole, kept))
        if whole.stopped_by:
            run.halt(stop_by(whole.stopped_by))
        return run

    def refuse(reason: str) -> None:
        with workspace.store.writing() as store:
            run_queue.abandon(store, run_id, Status.BUILD_FAIL, reason)

    try:
        run = patiently(prepare)
    except HeadwaterError as error:
        reason = error.message.removesuffix(error.advice)
        patiently(lambda: refuse(reason))
        return Status.BUILD_FAIL
    begun(run)
    return run.execute().record.status


class Runner:
    def __init__(self, workspace: Workspace, worker_id: str | None, replies: TextIO) -> None:
        self._workspace, self._worker_id, self._replies = workspace, worker_id, replies
        self._asked: queue.SimpleQueue[str | None] = queue.SimpleQueue()
        self._run: Run | None = None
        self._halt: Halt | None = None

    def serve(self) -> None:
        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, lambda *_: self._leave(SHUTDOWN))
        threading.Thread(target=self._listen, daemon=True).start()
        working = threading.Thread(target=self._work, daemon=True)
        working.start()
        left_at = None
        while working.is_alive():
            working.join(0.5)
            run, left_at = self._run, left_at or (self._halt and time.monotonic())
            since = (run and run.halted_at) or left_at
            if since and time.monotonic() > since + UNDO_SECONDS:
                if run and self._halt is None:
                    with suppress(HeadwaterError):
                        run.give_up()
                os._exit(1)

    def _listen(self) -> None:
        for line in sys.stdin:
            if "run" in (message := json.loads(line)):
                self._asked.put(message["run"])
            else:
                self._leave(message["halt"])
        if self._worker_id:
            self._leave("its worker ended before the run did")
        self._asked.put(None)

    def _leave(self, reason: str) -> None:
        self._halt = self._halt or Halt(reason)
        if run := self._run:
            run.halt(self._halt)
        self._asked.put(None)

    def _begun(self, run: Run) -> None:
        self._run = run
        if self._halt:
            run.halt(self._halt)

    def _work(self) -> None:
        while (run_id := self._asked.get()) and not self._halt:
            status = None
            # A run that was not claimed is offered again, and one whose end was not recorded is closed.
            with suppress(StoreFailed):
                if claim(self._workspace, run_id, self._worker_id):
                    status = carry_out(self._workspace, run_id, self._begun)
            was_halted, self._run = bool(self._run and self._run.halted_at), None
            goes_on = not (was_halted or self._halt or _has_grown())
            with suppress(OSError):
                self._replies.write(json.dumps({"status": status, "goes_on": goes_on}) + "\n")
                self._replies.flush()
            if not goes_on:
                return


def _has_grown() -> bool:
    try:
        pages = int(Path("/proc/self/statm").read_text().split()[1])
    except OSError:
        return True
    return pages * os.sysconf("SC_PAGE_SIZE") > _MOST_MEGABYTES << 20


def main() -> None:
    # What a library or a plug-in prints must not pass for an answer.
    replies = os.fdopen(os.dup(1), "w")
    os.dup2(os.open(os.devnull, os.O_WRONLY), 1)
    if not (line := sys.stdin.readline()):
        return
    given = json.loads(line)
    with open_workspace(settings_from(given["settings"])) as workspace:
        import_module("headwater.engine.script")
        with suppress(HeadwaterError):
            _ = workspace.store
        gc.freeze()
        Runner(workspace, given["worker"], replies).serve()
    os._exit(0)


if __name__ == "__main__":
    main()
