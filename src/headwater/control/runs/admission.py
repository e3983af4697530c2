"""Decides which waiting runs may start, and why the others may not."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime
from functools import cache
from typing import Literal, NamedTuple

from sqlalchemy import Connection

from headwater.control.lifecycle.deployed import resource_in_force
from headwater.errors import HeadwaterError
from headwater.spec import connections
from headwater.store import resources, run_queue, workers
from headwater.store.run_queue import Active

Reason = Literal["starting", "retry_delay", "overlap", "connection", "max_runs", "workers_busy", "no_worker"]


class Verdict(NamedTuple):
    run: Active
    reason: Reason
    about: str | None = None
    """The id of the run, or of the connection, that it waits for."""


@dataclass(frozen=True)
class Capacity:
    slots: dict[str, int]
    """Of each worker that takes runs."""
    max_runs: int | None
    connection_limit: Callable[[str], int | None]


def capacity_of(store: Connection, now: datetime) -> Capacity:
    @cache
    def connection_limit(connection_id: str) -> int | None:
        stored = resources.get_if_any(store, connection_id)
        try:
            found = stored and resource_in_force(store, stored)
        except HeadwaterError:
            # Its own runs will say why, and the others must not wait for that.
            return None
        return found.max_runs if isinstance(found, connections.Connection) else None

    live = [worker for worker in workers.every(store) if worker.lease_until > now]
    slots = {worker.id: worker.slots for worker in live if worker.slots and not worker.draining}
    # The least that any host is set to, so that all come to the same decision.
    return Capacity(slots, min((w.max_runs for w in live if w.max_runs), default=None), connection_limit)


def choose(store: Connection, now: datetime) -> list[str]:
    """The waiting runs that may start."""
    capacity = capacity_of(store, now)
    if (free := _free_slots(run_queue.every(store, "admitted", "running"), capacity)) <= 0:
        return []
    chosen = []
    # A run never passes one that is like it, so the rest of a long line need not be read.
    for run, reason, _ in judge(run_queue.front(store, now, free), capacity, now):
        if reason == "starting" and run.state == "waiting":
            chosen.append(run.run_id)
        elif reason in ("max_runs", "workers_busy"):
            break
    # A run may have ended between the queries, and the one that is next for its slot may not have been read.
    return chosen[:free]


def _free_slots(busy: Sequence[Active], capacity: Capacity) -> int:
    return sum(capacity.slots.values()) - sum(
        r.state == "admitted" or r.worker_id in capacity.slots for r in busy
    )


def judge(active: Sequence[Active], capacity: Capacity, now: datetime) -> Iterator[Verdict]:
    """The runs that have not started, in the order that they would. `active` is in the line's order."""
    busy = [run for run in active if run.state in ("admitted", "running")]
    admitted = [run for run in busy if run.state == "admitted"]
    yield from (Verdict(run, "starting") for run in admitted)
    free = _free_slots(busy, capacity)
    under_way = len(admitted) + sum(run.worker_id is not None for run in busy)
    using = Counter(used for run in busy for used in run.connection_ids.split())
    ahead = _ahead_of_each(active)

    def is_full(connection_id: str) -> bool:
        return (limit := capacity.connection_limit(connection_id)) is not None and using[
            connection_id
        ] >= limit

    for run in sorted((run for run in active if run.state == "waiting"), key=lambda run: -run.priority):
        if run.not_before and run.not_before > now:
            yield Verdict(run, "retry_delay")
        elif run.run_id in ahead:
            yield Verdict(run, "overlap", ahead[run.run_id])
        elif full := next(filter(is_full, run.connection_ids.split()), None):
            yield Verdict(run, "connection", full)
        elif capacity.max_runs and under_way >= capacity.max_runs:
            yield Verdict(run, "max_runs")
        elif free <= 0:
            yield Verdict(run, "workers_busy" if capacity.slots else "no_worker")
        else:
            free, under_way = free - 1, under_way + 1
            using.update(run.connection_ids.split())
            yield Verdict(run, "starting")


def _ahead_of_each(active: Sequence[Active]) -> dict[str, str]:
    """For each waiting run that must let another of its task go first, that one.

    One that has ended holds its place until it is settled, since a retry may take that.
    """
    # Two from different backfills are enough to find one for any later run.
    firsts: dict[str, list[Active]] = defaultdict(list)
    ahead = {}
    for run in sorted(active, key=lambda run: run.state == "waiting"):
        if run.resource_id is None:
            continue
        earlier = firsts[run.resource_id]
        others = [
            other for other in earlier if not (run.backfill_id and other.backfill_id == run.backfill_id)
        ]
        if others and run.state == "waiting" and run.overlap != "allow":
            ahead[run.run_id] = others[0].run_id
        if len(earlier) < 2 and len(others) == len(earlier):
            earlier.append(run)
    return ahead
