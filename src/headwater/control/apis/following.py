"""Keeps a process's catalog in step with the store."""

import asyncio
import time
from concurrent.futures import ThreadPoolExecutor

from headwater.control.apis.caching import Cache
from headwater.control.apis.calls import unavailable
from headwater.control.apis.catalog import Catalog, next_catalog
from headwater.control.runs.duties import Complaints
from headwater.control.workspace import Workspace

FRESH_SECONDS = 0.05
"""A call sees each change that is older than this."""
IDLE_SECONDS = 1
_PATIENCE_SECONDS = 2
_SWEEP_SECONDS = 5


class Follower:
    """For the event loop's thread. It outlasts the store's absence, with what it saw last."""

    def __init__(self, workspace: Workspace) -> None:
        self._workspace, self._cache, self._complaints = workspace, Cache(), Complaints()
        self._threads = ThreadPoolExecutor(1, "catalog")
        self._catalog = Catalog()
        self._looked_at = self._began_at = float("-inf")
        self._is_failing = False
        self._looking: asyncio.Task[None] | None = None
        self._duties: list[asyncio.Task[None]] = []

    def start(self) -> None:
        self._duties = [asyncio.create_task(duty()) for duty in (self._keep_up, self._sweep)]

    def at_hand(self) -> Catalog | None:
        """None if the call must wait for `current`."""
        if (age := time.monotonic() - self._looked_at) > FRESH_SECONDS / 2:
            self._start_looking()
        return self._catalog if age < FRESH_SECONDS and self._catalog.mark else None

    async def current(self) -> Catalog:
        wanted = time.monotonic() - FRESH_SECONDS
        while self._looked_at < wanted and not (self._is_failing and self._catalog.mark):
            looking = self._start_looking()
            patience = (
                self._began_at + _PATIENCE_SECONDS * (1 if self._catalog.mark else 10) - time.monotonic()
            )
            if (
                not (patience > 0 and (await asyncio.wait([looking], timeout=patience))[0])
                or self._is_failing
            ):
                break
        if not self._catalog.mark:
            raise unavailable("the store cannot be read")
        return self._catalog

    def _start_looking(self) -> asyncio.Task[None]:
        if self._looking is None:
            self._began_at, self._looking = time.monotonic(), asyncio.create_task(self._look())
        return self._looking

    async def _look(self) -> None:
        loop, old, is_failing = asyncio.get_running_loop(), self._catalog, True
        with self._complaints.about("reading the data service's definitions"):
            self._catalog = await loop.run_in_executor(
                self._threads, next_catalog, self._workspace, old, self._cache
            )
            self._looked_at, is_failing = self._began_at, False
        self._is_failing = is_failing
        for pool in set(old.pools.values()) - set(self._catalog.pools.values()):
            pool.rest()
            pool.threads.submit(pool.retire)
        if is_failing and self._catalog.mark:
            await asyncio.sleep(0.5)
        self._looking = None

    async def _keep_up(self) -> None:
        """Also with no calls. Else the store's absence would bring back a credential revoked long ago."""
        while True:
            self._start_looking()
            await asyncio.sleep(IDLE_SECONDS)

    async def _sweep(self) -> None:
        while True:
            await asyncio.sleep(_SWEEP_SECONDS)
            for pool in self._catalog.pools.values():
                pool.rest()
                await asyncio.to_thread(pool.sweep)

    def close(self) -> None:
        for task in filter(None, (self._looking, *self._duties)):
            task.cancel()
        for pool in self._catalog.pools.values():
            pool.rest()
            pool.retire()
