"""Records calls, in a thread of its own, a second's worth at a time."""

import threading
import time
from bisect import bisect_left
from collections import deque
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import msgspec

from headwater.control.apis.alerting import raise_alerts
from headwater.control.apis.policies import Watch
from headwater.control.apis.queues import prune_queues
from headwater.control.runs.duties import Complaints, log
from headwater.control.workspace import Workspace
from headwater.store.apis import calls, counters, receipts, tallies
from headwater.store.apis.calls import StoredCall
from headwater.store.database import clock
from headwater.store.formats import versioned

MOST_WAITING = 100_000
_MOST_CHARACTERS = 1000
_MOST_ITEMS = 20
_DAY = 86_400_000
_MINUTES_KEPT_DAYS = 2
_PRUNE_SECONDS = 60
_BOUNDS = [bound * 1000 for bound in tallies.BOUNDS[:-1]]


class Ended(NamedTuple):
    call: StoredCall
    is_kept: bool
    """If not, it is only counted."""
    watches: Sequence[Watch]


def detail_of(**parts: object) -> str:
    given = {name: _cut(part) for name, part in parts.items() if part}
    return msgspec.json.encode(versioned(**given)).decode()


def _cut(part: object, most: int = _MOST_CHARACTERS) -> object:
    if isinstance(part, Mapping):
        return {name: _cut(value) for name, value in part.items() if value is not None}
    if isinstance(part, list):
        items = [_cut(item, most // _MOST_ITEMS) for item in part[:_MOST_ITEMS]]
        return items + ["…"] * (len(part) > _MOST_ITEMS)
    if isinstance(part, str):
        return part[:most].encode(errors="replace").decode() + "…" * (len(part) > most)
    # As text, which no page rounds.
    return part if isinstance(part, bool) else str(part)


class Recorder:
    def __init__(self, workspace: Workspace) -> None:
        self._workspace, self._complaints = workspace, Complaints()
        self._waiting: deque[Ended] = deque()
        self._dropped = 0
        self._stopping = threading.Event()
        self._thread = threading.Thread(target=self._serve, name="recorder", daemon=True)

    def add(self, ended: Ended) -> None:
        """It never waits. While the store is away, those past `MOST_WAITING` are lost."""
        if len(self._waiting) < MOST_WAITING:
            self._waiting.append(ended)
        else:
            self._dropped += 1

    def start(self) -> None:
        self._thread.start()

    def stop(self) -> None:
        self._stopping.set()
        self._thread.join(10)

    def _serve(self) -> None:
        prune_at, is_last = time.monotonic() + 5, False
        while not is_last:
            is_last = self._stopping.wait(1)
            with self._complaints.about("recording calls"):
                self.flush()
                if time.monotonic() > prune_at and not is_last:
                    prune_at = time.monotonic() + (0 if prune(self._workspace) else _PRUNE_SECONDS)

    def flush(self) -> None:
        if not (batch := [self._waiting.popleft() for _ in range(len(self._waiting))]):
            return
        sums = _summed(batch)
        try:
            with self._workspace.store.writing() as store:
                calls.add(store, [ended.call for ended in batch if ended.is_kept])
                tallies.add(store, sums)
                raise_alerts(store, [(ended.call, ended.watches) for ended in batch if ended.watches])
        except BaseException:
            self._waiting.extendleft(reversed(batch[: MOST_WAITING - len(self._waiting)]))
            raise
        if dropped := self._dropped:
            self._dropped -= dropped
            log.warning("%d calls were not recorded, since the store did not keep up", dropped)


def _summed(batch: Sequence[Ended]) -> dict[tallies.Key, list[int]]:
    sums: dict[tuple[int, str, str, int, int], list[int]] = {}
    for (moment, app_id, api_id, _, _, status, micros, rows, _), _, _ in batch:
        key = moment - moment % 60_000, app_id, api_id, status, tallies.BOUNDS[bisect_left(_BOUNDS, micros)]
        own = sums.get(key) or sums.setdefault(key, [0, 0, 0])
        own[0] += 1
        own[1] += micros
        own[2] += rows
    return {tallies.Key(*key): own for key, own in sums.items()}


def prune(workspace: Workspace) -> bool:
    """Says whether there may be more to do."""
    settings, has_more = workspace.settings, prune_queues(workspace)
    with workspace.store.writing() as store:
        now = int((moment := clock(store)).timestamp() * 1000)
        counters.prune(store, moment)
        has_more |= receipts.prune(store, moment)
        tallies.prune(store, tallies.MINUTE, now - _MINUTES_KEPT_DAYS * _DAY)
        tallies.prune(store, tallies.HOUR, settings.keep_days and now - settings.keep_days * _DAY)
        before = settings.call_days and now - settings.call_days * _DAY
        return calls.prune(store, before, settings.call_millions * 10**6) or has_more
