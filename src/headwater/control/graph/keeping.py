"""Empties the queue into the graph, in order. Any number of processes may do so at once."""

import threading
import time
from datetime import UTC, datetime, timedelta

from headwater.connectors.cancellation import Cancellation
from headwater.control.graph.charting import Chart
from headwater.control.graph.entries import carry_out
from headwater.control.graph.feeding import tell_of_views
from headwater.control.graph.looking import look_for
from headwater.control.runs.duties import Complaints, apart
from headwater.control.workspace import Workspace
from headwater.errors import Cancelled
from headwater.store.graph import claims, queue

_LOOKED_FOR = 500
_IN_A_TRANSACTION = 25
_LOOK_SECONDS = 2
_VIEW_SECONDS = 60
_GATHERING = timedelta(seconds=20)
"""Deploys come in bursts, and are traced together in one process. A question does not wait for this."""


def catch_up(workspace: Workspace, cancellation: Cancellation, up_to: int | None = None) -> None:
    """Returns once the graph has all that was queued before the call."""
    with workspace.store.reading() as store:
        if (span := queue.span(store)) is None:
            return
    last = span[1] if up_to is None else up_to
    while not workspace.charting.acquire(timeout=0.1):
        cancellation.check()
    try:
        if last - span[0] > _LOOKED_FOR:
            with workspace.store.charting() as store:
                queue.drop_overtaken(store, last)
        while _take_some(workspace, last, cancellation):
            pass
    finally:
        workspace.charting.release()


def _take_some(workspace: Workspace, last: int, cancellation: Cancellation) -> bool:
    with workspace.store.reading() as store:
        entries = queue.first(store, last, _LOOKED_FOR)
    looks = look_for(workspace, entries, cancellation)
    for start in range(0, len(entries), _IN_A_TRANSACTION):
        cancellation.check()
        some = entries[start : start + _IN_A_TRANSACTION]
        with workspace.store.charting() as store:
            # Another process may have been faster.
            left, chart = queue.take(store, [entry.id for entry in some]), Chart(store)
            for entry in (entry for entry in some if entry.id in left):
                with apart(store, f"the lineage graph passes over a change of {entry.task_id}"):
                    carry_out(chart, entry, looks)
            chart.close()
    return len(entries) == _LOOKED_FOR


class Keeper:
    """A worker's: it keeps the queue short, so that questions need not wait."""

    def __init__(self, workspace: Workspace) -> None:
        self._workspace, self._complaints = workspace, Complaints()
        self._cancellation = Cancellation()

    def serve(self, stopping: threading.Event) -> None:
        views_at = time.monotonic() + _VIEW_SECONDS
        while not stopping.wait(_LOOK_SECONDS):
            with self._complaints.about("updating the lineage graph"):
                if time.monotonic() >= views_at:
                    views_at = time.monotonic() + _VIEW_SECONDS
                    self.queue_views(datetime.now(UTC))
                try:
                    self.take_in(datetime.now(UTC))
                except Cancelled:
                    return

    def stop(self) -> None:
        self._cancellation.cancel()

    def take_in(self, now: datetime) -> None:
        with self._workspace.store.reading() as store:
            waiting = queue.oldest_reaching(store)
        is_early = waiting and now - waiting[1] < _GATHERING
        catch_up(self._workspace, self._cancellation, waiting[0] - 1 if waiting and is_early else None)

    def queue_views(self, now: datetime) -> None:
        if not (minutes := self._workspace.settings.lineage_view_minutes):
            return
        with self._workspace.store.charting() as store:
            for connection_id in claims.take_due(store, now - timedelta(minutes=minutes), now):
                tell_of_views(store, connection_id)
