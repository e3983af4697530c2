"""Has a thread do a call's work, and stops that when its time is up or its caller has gone."""

import asyncio
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import suppress
from typing import TypeVar

from headwater.connectors.cancellation import Cancellation
from headwater.control.apis.calls import LEFT, Line, Refusal, unavailable
from headwater.engine.apis.threads import Threads
from headwater.errors import HeadwaterError

T = TypeVar("T")
WAIT_SECONDS = 5.0
"""For a connection, and for the store."""
_UNWATCHED_SECONDS = 0.05


async def in_thread(threads: Threads, work: Callable[[Cancellation], T], line: Line, timeout: float) -> T:
    cancellation, loop = Cancellation(), asyncio.get_running_loop()
    job = threads.submit(work, cancellation)
    outcome: asyncio.Future[Refusal | None] = loop.create_future()
    watching: list[asyncio.Handle | asyncio.Future[None]] = []

    def settle(refusal: Refusal | None = None) -> None:
        if not outcome.done():
            outcome.set_result(refusal)

    def give_up_waiting() -> None:
        if threads.withdraw(job):
            settle(unavailable("all of its connections were busy (service_connections)"))

    def watch() -> None:
        # Most calls have ended by now, and are spared all this.
        gone = asyncio.ensure_future(line.hung_up())
        gone.add_done_callback(lambda _: settle(Refusal(LEFT, "the caller hung up")))
        late = Refusal(504, f"this API took longer than {timeout:g} s")
        watching.extend([gone, loop.call_later(timeout - _UNWATCHED_SECONDS, settle, late)])
        watching.append(loop.call_later(WAIT_SECONDS, give_up_waiting))

    def tell(_: Future[T]) -> None:
        # The loop may have closed.
        with suppress(RuntimeError):
            loop.call_soon_threadsafe(settle)

    watching.append(loop.call_later(_UNWATCHED_SECONDS, watch))
    job.add_done_callback(tell)
    try:
        refusal = await outcome
        if refusal and not job.done():
            raise refusal
        return job.result()
    finally:
        for watcher in watching:
            watcher.cancel()
        if not (job.done() or threads.withdraw(job)):
            cancellation.cancel()


async def from_store(answer: asyncio.Future[T]) -> T:
    """Many calls may wait for one answer."""
    try:
        async with asyncio.timeout(WAIT_SECONDS):
            return await asyncio.shield(answer)
    except TimeoutError:
        raise unavailable("the store did not answer") from None
    except HeadwaterError as error:
        raise unavailable(error.message) from None


def unheeded(answer: asyncio.Future[T]) -> asyncio.Future[T]:
    """Its failure needs no complaint, even if all who waited for it have gone."""
    answer.add_done_callback(lambda done: done.cancelled() or done.exception())
    return answer
