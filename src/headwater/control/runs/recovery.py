"""Closes the records of runs whose processes were killed."""

import os
import shutil
import socket

from headwater.control.workspace import Workspace
from headwater.store import runs
from headwater.store.records import Status


def close_lost_runs(workspace: Workspace) -> None:
    """Those of this host."""
    with workspace.store.reading() as store:
        running = runs.running_on(store, socket.gethostname())
    for run_id, pid in running.items():
        if not _is_alive(pid):
            close_lost_run(workspace, run_id, "its process ended before the run did", pid)


def close_lost_run(workspace: Workspace, run_id: str, reason: str, pid: int | None = None) -> None:
    """Record its end, and remove its temporary files. With `pid`, only if that still has the run."""
    with workspace.store.writing() as store:
        if pid is None or runs.running_on(store, socket.gethostname()).get(run_id) == pid:
            runs.abandon(store, run_id, Status.INTERRUPT, reason)
            shutil.rmtree(workspace.scratch(run_id), ignore_errors=True)


def _is_alive(pid: int) -> bool:
    try:
        os.kill(pid, 0)
    except OSError as error:
        return not isinstance(error, ProcessLookupError)
    return True
