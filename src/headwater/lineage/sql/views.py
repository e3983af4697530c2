"""Keeps views current. A view is a query and not its rows, so it follows later changes to what it reads."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from headwater.lineage.sql.memory import Key


class Views:
    def __init__(self) -> None:
        self._makers: dict[Key, Callable[[], None]] = {}
        self._readers: dict[Key, set[Key]] = {}
        self._stale: set[Key] = set()
        self._reading: list[set[Key]] = []

    @contextmanager
    def watching(self) -> Iterator[set[Key]]:
        """Gathers what a view's query reads."""
        read: set[Key] = set()
        self._reading.append(read)
        try:
            yield read
        finally:
            self._reading.pop()

    def made(self, key: Key, read: set[Key], again: Callable[[], None]) -> None:
        self.changed(key)
        self._stale.discard(key)
        self._makers.pop(key, None)
        # One that reads its own name means the view that it replaces, which is gone afterwards.
        if key not in read:
            self._makers[key] = again
            for other in read:
                self._readers.setdefault(other, set()).add(key)

    def dropped(self, key: Key) -> None:
        self._makers.pop(key, None)

    def changed(self, key: Key) -> None:
        pending = [key]
        while pending:
            readers = self._readers.pop(pending.pop(), set())
            self._stale |= readers
            pending += readers

    def refresh(self, key: Key) -> bool:
        """Note that something is read. If it is a view that is out of date, make it again and say so."""
        if self._reading:
            self._reading[-1].add(key)
        if key not in self._stale or not (again := self._makers.pop(key, None)):
            return False
        again()
        return True
