"""Runs iterators ahead of their consumer, in threads, through a bounded queue."""

import queue
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import Any, TypeVar

T = TypeVar("T")
_DEPTH = 2


@contextmanager
def ahead(streams: Sequence[Iterator[T]], abort: Callable[[], None]) -> Iterator[Iterator[T]]:
    """The items of all streams, as they come; a stream's error is raised in their place.

    If the block ends before the streams do, `abort` must make those that are blocked return.
    """
    channel: queue.Queue[tuple[str, Any]] = queue.Queue(_DEPTH)
    abandoned = threading.Event()
    running = len(streams)

    def produce(stream: Iterator[T]) -> None:
        try:
            for item in stream:
                channel.put(("item", item))
                if abandoned.is_set():
                    return
            channel.put(("end", None))
        except BaseException as error:
            channel.put(("error", error))

    def consume() -> Iterator[T]:
        nonlocal running
        while running:
            try:
                what, value = channel.get(timeout=0.1)
            except queue.Empty:
                if abandoned.is_set():
                    return
                continue
            if what == "error":
                raise value
            if what == "end":
                running -= 1
            else:
                yield value

    threads = [threading.Thread(target=produce, args=(stream,), daemon=True) for stream in streams]
    for thread in threads:
        thread.start()
    try:
        yield consume()
    finally:
        if running:
            abandoned.set()
            abort()
        for thread in threads:
            while running and thread.is_alive():
                with suppress(queue.Empty):
                    channel.get(timeout=0.01)
            thread.join()
