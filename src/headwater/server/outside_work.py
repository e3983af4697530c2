"""Work that waits on other systems. It has threads of its own, so that it never holds up other requests."""

import asyncio
from collections import Counter
from collections.abc import Callable
from typing import TypeVar

import anyio
from fastapi import Request

from headwater.connectors.cancellation import Cancellation
from headwater.errors import TooMany

T = TypeVar("T")
MAX_AT_ONCE = 64
MAX_FOR_A_USER = 16


class OutsideWork:
    """It is used only from the event loop."""

    def __init__(self) -> None:
        self._threads = anyio.CapacityLimiter(MAX_AT_ONCE)
        self._under_way: dict[Cancellation, str] = {}

    def __len__(self) -> int:
        return len(self._under_way)

    async def run(self, request: Request, work: Callable[[Cancellation], T]) -> T:
        """It is cancelled if the caller hangs up."""
        name, cancellation = request.state.actor.name, Cancellation()
        if len(self) >= MAX_AT_ONCE or Counter(self._under_way.values())[name] >= MAX_FOR_A_USER:
            raise TooMany(
                f"too many queries are under way: at most {MAX_FOR_A_USER} of yours, and {MAX_AT_ONCE} in all"
            )

        async def watch() -> None:
            while (await request.receive())["type"] != "http.disconnect":
                pass
            cancellation.cancel()

        self._under_way[cancellation] = name
        watching = asyncio.create_task(watch())
        try:
            return await anyio.to_thread.run_sync(work, cancellation, limiter=self._threads)
        finally:
            watching.cancel()
            del self._under_way[cancellation]

    def cancel_all(self) -> None:
        for cancellation in self._under_way:
            cancellation.cancel()
