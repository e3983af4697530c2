"""Rate limits. The store has the count, and each process draws permits from it ahead of its calls."""

import asyncio
import math
import time
from collections.abc import Sequence
from concurrent.futures import Executor
from dataclasses import dataclass

from headwater.control.apis.calls import Refusal
from headwater.control.apis.policies import Limit, address_number
from headwater.control.apis.waiting import from_store, unheeded
from headwater.control.workspace import Workspace
from headwater.store.apis import counters
from headwater.store.database import clock

_MOST_KEPT = 50_000
_SHARE = 32
"""Ahead of its calls, a process takes at most this part of what is left, and no more than it has used."""


@dataclass(slots=True)
class _Allowance:
    permits: int = 0
    ends: float = 0
    left: int = 0
    """In the store, when this process last drew."""
    drawn: int = 0
    waiting: int = 0
    drawing: asyncio.Future[None] | None = None


class Limiter:
    """For the event loop's thread."""

    def __init__(self, workspace: Workspace, threads: Executor) -> None:
        self._workspace, self._threads = workspace, threads
        self._allowances: dict[str, _Allowance] = {}

    async def admit(self, limits: Sequence[Limit], address: str) -> None:
        """A call that any of them refuses counts against none, so one caller cannot starve the others."""
        keys = [f"{limit.key}{_caller(address)}" if limit.by_address else limit.key for limit in limits]
        while True:
            now, lacking, found = time.monotonic(), None, []
            for limit, key in zip(limits, keys, strict=True):
                found.append(own := self._allowances.get(key) or self._new(key))
                if own.ends <= now:
                    own.permits, own.left = 0, limit.calls
                if not (own.permits or own.left):
                    raise _refused(limit, own.ends - now)
                lacking = lacking or (None if own.permits else (limit, key, own))
            if lacking is None:
                for own in found:
                    own.permits -= 1
                return
            await self._wait(*lacking)

    def _new(self, key: str) -> _Allowance:
        if len(self._allowances) >= _MOST_KEPT:
            self._allowances = dict(list(self._allowances.items())[_MOST_KEPT // 2 :])
        return self._allowances.setdefault(key, _Allowance())

    async def _wait(self, limit: Limit, key: str, own: _Allowance) -> None:
        own.drawing = own.drawing or unheeded(asyncio.ensure_future(self._draw(limit, key, own)))
        own.waiting += 1
        try:
            await from_store(own.drawing)
        finally:
            own.waiting -= 1

    async def _draw(self, limit: Limit, key: str, own: _Allowance) -> None:
        wanted = max(own.waiting, min(own.drawn, own.left // _SHARE), 1)
        try:
            loop = asyncio.get_running_loop()
            before, seconds = await loop.run_in_executor(self._threads, self._count, limit, key, wanted)
        finally:
            own.drawing = None
        now = time.monotonic()
        own.permits, own.left = (
            max(0, min(wanted, limit.calls - before)),
            max(0, limit.calls - before - wanted),
        )
        own.drawn = own.permits + (own.drawn if now < own.ends else own.drawn // 2)
        # Long enough for those who wait to take them.
        own.ends = now + max(seconds, 0.01)

    def _count(self, limit: Limit, key: str, wanted: int) -> tuple[int, float]:
        with self._workspace.store.writing() as store:
            before, ends_at = counters.count(store, key, wanted, limit.window, now := clock(store))
        return before, (ends_at - now).total_seconds()


def _caller(address: str) -> int:
    """One IPv6 host has all the addresses of its /64."""
    return number if (number := address_number(address)) < 2**64 else number >> 64 << 64


def _refused(limit: Limit, seconds: float) -> Refusal:
    return Refusal(
        429,
        f"over the limit of {limit.calls:,} call{'s' * (limit.calls != 1)} in {limit.per}",
        cause=f'by the policy "{limit.policy}"',
        headers={"Retry-After": str(math.ceil(seconds))},
    )
