"""Reads the records of past runs."""

import os
import shutil
import socket
from collections.abc import Iterator
from typing import Any

from headwater.control.workspace import Workspace
from headwater.errors import DefinitionError
from headwater.store import runs
from headwater.store.records import LogLine, RunRecord


def close_lost_runs(workspace: Workspace) -> None:
    """A run whose process was killed could not record its end, or remove its temporary files."""
    with workspace.store.writing() as store:
        for run_id, pid in runs.running_on(store, socket.gethostname()).items():
            if not _is_alive(pid):
                runs.abandon(store, run_id, "its process ended before the run did")
                shutil.rmtree(workspace.scratch(run_id), ignore_errors=True)


def _is_alive(pid: int) -> bool:
    try:
        os.kill(pid, 0)
    except OSError as error:
        return not isinstance(error, ProcessLookupError)
    return True


def latest_runs(workspace: Workspace, limit: int) -> list[RunRecord]:
    close_lost_runs(workspace)
    with workspace.store.reading() as store:
        return runs.latest(store, limit)


def find_run(workspace: Workspace, run_id: str | None) -> RunRecord:
    """The run whose id starts so; by default the latest."""
    close_lost_runs(workspace)
    with workspace.store.reading() as store:
        found = runs.latest(store, 2 if run_id else 1, (run_id or "").lower())
    if not found:
        raise DefinitionError(f'no run "{run_id}"' if run_id else "nothing has run yet")
    if len(found) > 1:
        raise DefinitionError(f'the ids of several runs start with "{run_id}"; give more of it')
    return found[0]


def log_of(workspace: Workspace, run: RunRecord) -> list[LogLine]:
    with workspace.store.reading() as store:
        return runs.log_of(store, run.run_id)


def dirty_rows_of(workspace: Workspace, run_id: str) -> Iterator[dict[str, Any]]:
    with workspace.store.reading() as store:
        yield from runs.dirty_rows_of(store, run_id)
