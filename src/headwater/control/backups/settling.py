"""Ends what was under way when a backup was taken. The original may have finished it."""

from collections.abc import Iterator
from datetime import datetime

from sqlalchemy import Connection

from headwater.control.backups.holding import HELD, WAY_OUT, is_on_hold, skip_times
from headwater.control.exchange.outgoing.posting import post_ends
from headwater.store import backfills, replications, run_queue, runs, streams
from headwater.store.backups import leftovers
from headwater.store.database import clock
from headwater.store.records import Status


def settle(store: Connection) -> list[str]:
    """Gives what its user should know."""
    now = clock(store)
    leftovers.forget_processes(store)
    leftovers.end_sessions(store)
    leftovers.branch_queues(store)
    counts = {
        "runs that were under way or queued, and are not started again": _end_runs(store),
        "backfills that are stopped, and can be resumed": _stop_backfills(store, now),
        "alerts that were waiting, and can be sent again": leftovers.fail_deliveries(
            store, now, "it was waiting when the backup was taken that this store was restored from"
        ),
        "schedules whose times since the backup are not made up for": skip_times(store, now),
    }
    return [*(f"{what}: {count:,}" for what, count in counts.items() if count), *_going_on(store)]


def _end_runs(store: Connection) -> int:
    """With no retry, alert or event schedule to follow."""
    count, when = 0, "when the backup was taken that this store was restored from"
    for run in run_queue.every(store):
        if run_queue.abandon(store, run.run_id, Status.INTERRUPT, reason := f"it was under way {when}"):
            post_ends(store, run.run_id, "ABORT", reason)
        run_queue.abandon(store, run.run_id, Status.INVALID, f"it was queued {when}", queued=True)
        runs.change(store, run.run_id, deadline=None)
        run_queue.release(store, run.run_id, had_request=True)
        count += run.state != "ended"
    return count


def _stop_backfills(store: Connection, now: datetime) -> int:
    for backfill in (found := backfills.under_way(store)):
        backfills.change(
            store, backfill.id, status=Status.INTERRUPT, finished_at=now, error="stopped by a restore"
        )
    return len(found)


def _going_on(store: Connection) -> Iterator[str]:
    if is_on_hold(store):
        yield f"{HELD}; {WAY_OUT}"
    elif leftovers.has_timers(store) or replications.every(store) or streams.to_attend(store):
        yield (
            "its schedules, replications and streams work on the same systems as the original's, "
            "so stop the original before you start this one"
        )
