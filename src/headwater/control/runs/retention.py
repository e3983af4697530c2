"""Forgets what is older than the setting `keep_days`."""

import shutil
import time
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from typing import Annotated

from pydantic import Field

from headwater.control.access.actors import Actor
from headwater.control.lifecycle.editing import editing
from headwater.control.workspace import Workspace
from headwater.store import (
    catch_ups,
    deliveries,
    dirty_changes,
    leases,
    replication_logs,
    run_follow_ups,
    run_queue,
    stream_starts,
    streams,
    tables,
    workers,
)
from headwater.store.exchange import outbox, reported_runs
from headwater.store.graph import queue

_CHUNK = 200
_SILENT_WORKERS = timedelta(days=1)


@dataclass(frozen=True)
class Pruned:
    runs: int


def prune_runs(
    workspace: Workspace,
    actor: Actor,
    days: Annotated[int, Field(ge=0, le=99_999, description="Keep what ended within so many.")],
) -> Pruned:
    """Delete old runs with their logs and dirty rows, and old alerts. The last run of each task stays."""
    with editing(workspace, actor) as edit:
        edit.rights.need_permission("admin")
        edit.note_of("prune", "runs", "run", "", f"those older than {days:,} days")
    # With no worker and no question, nothing else keeps this short.
    with workspace.store.charting() as store:
        if span := queue.span(store):
            queue.drop_overtaken(store, span[1])
    before, total = datetime.now(UTC) - timedelta(days=days), 0
    while count := prune_before(workspace, before):
        total += count
    return Pruned(total)


def prune_some(workspace: Workspace) -> bool:
    """In a transaction short enough to hold up no run. Says whether there may be more."""
    now, days = datetime.now(UTC), workspace.settings.keep_days
    with workspace.store.writing() as store:
        workers.forget_silent(store, now - _SILENT_WORKERS)
    _clear_scratch(workspace)
    return bool(days) and prune_before(workspace, now - timedelta(days=days)) == _CHUNK


def prune_before(workspace: Workspace, before: datetime) -> int:
    with workspace.store.writing() as store:
        for records in (
            deliveries,
            replication_logs,
            catch_ups,
            dirty_changes,
            streams,
            stream_starts,
            outbox,
            reported_runs,
        ):
            records.prune(store, before)
        return run_follow_ups.prune(store, before, _CHUNK)


def _clear_scratch(workspace: Workspace) -> None:
    """Of runs that another host has closed, and of services that were killed."""
    with workspace.store.reading() as store:
        held = leases.holders(store, tables.streams) | leases.holders(store, tables.replications)
        for folder in workspace.scratch("").glob("*"):
            is_old = folder.stat().st_mtime < time.time() - timedelta(days=1).total_seconds()
            if is_old and folder.name not in held and run_queue.get(store, folder.name) is None:
                shutil.rmtree(folder, ignore_errors=True)
