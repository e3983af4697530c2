"""Closes the records of runs whose processes were killed, or have fallen silent."""

import os
import shutil
import socket
from contextlib import suppress
from datetime import datetime
from functools import cache
from pathlib import Path

from sqlalchemy import Connection

from headwater.control.runs.journal import STORE_PATIENCE
from headwater.control.workspace import Workspace
from headwater.store import run_queue
from headwater.store.database import clock
from headwater.store.records import Status
from headwater.store.run_queue import Holder


def this_process(worker_id: str | None = None) -> Holder:
    return Holder(socket.gethostname(), _machine(), os.getpid(), worker_id)


@cache
def _machine() -> str:
    """Containers can share a host's name, and not its process ids."""
    with suppress(OSError):
        boot = Path("/proc/sys/kernel/random/boot_id").read_text().strip()
        return f"{boot} {Path('/proc/self/ns/pid').readlink()}"
    return socket.gethostname()


def close_lost_runs(workspace: Workspace) -> None:
    """Those whose processes on this machine are gone, and those anywhere that are long overdue."""
    with workspace.store.reading() as store:
        running = run_queue.running_on(store, _machine())
        long_ago = clock(store) - STORE_PATIENCE
        are_overdue = run_queue.has_lapsed(store, long_ago)
    for run_id, pid in running.items():
        if not is_alive(pid):
            close_lost_run(workspace, run_id, "its process ended before the run did", pid)
    if are_overdue:
        close_silent_runs(workspace, long_ago)


def close_lost_run(workspace: Workspace, run_id: str, reason: str, pid: int) -> None:
    """Record its end and remove its temporary files, if that process on this machine still has it."""
    with workspace.store.writing() as store:
        if run_queue.running_on(store, _machine()).get(run_id) == pid:
            _abandon(store, run_id, reason)
            shutil.rmtree(workspace.scratch(run_id), ignore_errors=True)


def close_silent_runs(workspace: Workspace, moment: datetime) -> None:
    """Those whose leases ran out before it."""
    reason = "its lease ran out: its host is gone, or its process is paused or cut off from the store"
    with workspace.store.writing() as store:
        for run_id in run_queue.silent_since(store, moment):
            _abandon(store, run_id, reason)


def _abandon(store: Connection, run_id: str, reason: str) -> None:
    from headwater.control.exchange.outgoing.posting import post_ends

    if run_queue.abandon(store, run_id, Status.INTERRUPT, reason):
        post_ends(store, run_id, "ABORT", reason)


def is_alive(pid: int) -> bool:
    with suppress(OSError):
        # One that was killed stays listed until its parent has waited for it.
        return Path(f"/proc/{pid}/stat").read_bytes().rpartition(b") ")[2][:1] not in b"ZX"
    try:
        os.kill(pid, 0)
    except OSError as error:
        return not isinstance(error, ProcessLookupError)
    return True
