"""Stops work in other threads, queries on servers included."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

from headwater.errors import Cancelled

_REPEAT_SECONDS = 0.25


class Cancellation:
    def __init__(self) -> None:
        self._event = threading.Event()
        self._lock = threading.Lock()
        self._interrupts: list[Callable[[], object]] = []

    @property
    def requested(self) -> bool:
        return self._event.is_set()

    def check(self) -> None:
        if self.requested:
            raise Cancelled

    def sleep(self, seconds: float) -> None:
        self._event.wait(seconds)
        self.check()

    def cancel(self) -> None:
        """Ask the work to stop, and return at once."""
        if not self.requested:
            self._event.set()
            threading.Thread(target=self._interrupt_until_done, daemon=True).start()

    def _interrupt_until_done(self) -> None:
        # A server ignores a cancel that comes between two statements, so it is sent until the work ends.
        while True:
            with self._lock:
                if not self._interrupts:
                    return
                for interrupt in self._interrupts:
                    with suppress(Exception):
                        interrupt()
            threading.Event().wait(_REPEAT_SECONDS)

    @contextmanager
    def interrupting(self, interrupt: Callable[[], object]) -> Iterator[None]:
        """Have `interrupt` called, from another thread, if the block is cancelled; never after it."""
        with self._lock:
            self.check()
            self._interrupts.append(interrupt)
        try:
            yield
        finally:
            with self._lock:
                self._interrupts.remove(interrupt)

    @contextmanager
    def child(self) -> Iterator["Cancellation"]:
        """A cancellation that follows this one, and can also be cancelled by itself."""
        child = Cancellation()
        with self.interrupting(child.cancel):
            yield child
