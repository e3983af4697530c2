"""Keeps the connections that calls write through, since signing in costs more than a few rows."""

import threading
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from typing import NamedTuple

from headwater.connectors.reuse import reusing
from headwater.errors import HeadwaterError
from headwater.spec.connections import Connection


class _Kept(NamedTuple):
    copy: Connection
    stack: ExitStack
    idle_since: float = 0


class Writing:
    def __init__(self, connection: Connection) -> None:
        self._connection, self._lock = connection, threading.Lock()
        self._idle: list[_Kept] = []
        self._is_retired = False

    @contextmanager
    def lent(self) -> Iterator[Connection]:
        """A copy whose connector takes up the client of an earlier call, if that was left sound."""
        with self._lock:
            kept = self._idle.pop() if self._idle else None
        if kept is None:
            stack = ExitStack()
            kept = _Kept(stack.enter_context(reusing({"": self._connection}))[""], stack)
        try:
            yield kept.copy
        finally:
            with self._lock:
                self._idle.append(kept._replace(idle_since=time.monotonic()))
            if self._is_retired:
                self.sweep(0)

    def sweep(self, idle_seconds: float) -> None:
        with self._lock:
            before = time.monotonic() - idle_seconds
            going = [kept for kept in self._idle if kept.idle_since <= before]
            self._idle = [kept for kept in self._idle if kept.idle_since > before]
        for kept in going:
            with suppress(HeadwaterError, OSError):
                kept.stack.close()

    def retire(self) -> None:
        self._is_retired = True
        self.sweep(0)
