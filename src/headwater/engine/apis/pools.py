"""The connections that one process keeps to one database, and the threads that use them."""

import threading
import time
from collections.abc import Callable
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from typing import TypeVar

from headwater.connectors.answering import Answerer, Hurrying
from headwater.connectors.cancellation import Cancellation
from headwater.engine.apis.keeping import Writing
from headwater.engine.apis.lookups import BadCall, answering
from headwater.engine.apis.threads import Threads
from headwater.errors import ConnectionFailed, HeadwaterError
from headwater.spec.connections import Connection

T = TypeVar("T")
HURRIED_SECONDS = 0.002
_IDLE_SECONDS = 60


@dataclass
class _Link:
    answerer: Answerer
    stack: ExitStack
    cancellation: Cancellation
    """For its whole life. Once cancelled it is closed, so that a late cancel can hit no other call."""
    until: float
    idle_since: float = 0

    def close(self) -> None:
        with suppress(HeadwaterError, OSError):
            self.stack.close()


class Pool:
    def __init__(self, connection: Connection, size: int) -> None:
        self.connection = connection
        self.threads = Threads(size)
        """Each uses one connection at a time, so their queue is the wait for a connection."""
        self.writing = Writing(connection)
        self._lock = threading.Lock()
        self._idle: list[_Link] = []
        self._hurried: _Link | None = None
        self._is_retired = False

    def use(self, work: Callable[[Answerer], T], cancellation: Cancellation) -> T:
        """In one of its `threads`. The work only reads, so it is done again if a kept connection is dead."""
        with self._lock:
            link = self._idle.pop() if self._idle else None
        if link:
            with suppress(ConnectionFailed):
                return self._use(link, work, cancellation)
            self.sweep(0)
        return self._use(self._open(cancellation), work, cancellation)

    def _open(self, cancellation: Cancellation) -> _Link:
        connector, own, stack = answering(self.connection), Cancellation(), ExitStack()
        with cancellation.interrupting(own.cancel):
            answerer = stack.enter_context(connector.open_answerer(own))
        return _Link(answerer, stack, own, time.monotonic() + connector.keep_seconds)

    def _use(self, link: _Link, work: Callable[[Answerer], T], cancellation: Cancellation) -> T:
        is_sound = False
        try:
            with cancellation.interrupting(link.cancellation.cancel):
                found = work(link.answerer)
            is_sound = True
            return found
        except BadCall as error:
            # The database has refused a value, and is ready for the next.
            is_sound = bool(error.cause)
            raise
        finally:
            link.idle_since = time.monotonic()
            with self._lock:
                is_kept = is_sound and link.idle_since < link.until
                if is_kept := is_kept and not (self._is_retired or link.cancellation.requested):
                    self._idle.append(link)
            if not is_kept:
                link.close()

    def hurried(self) -> Answerer | None:
        """For the event loop's own thread, of a database that is `Hurrying`. None once it is retired."""
        if self._hurried and time.monotonic() < self._hurried.until:
            return self._hurried.answerer
        self.rest()
        if self._is_retired or not isinstance(connector := answering(self.connection), Hurrying):
            return None
        stack = ExitStack()
        answerer = stack.enter_context(connector.open_hurried(HURRIED_SECONDS))
        self._hurried = _Link(answerer, stack, Cancellation(), time.monotonic() + connector.keep_seconds)
        return answerer

    def rest(self) -> None:
        """On the event loop's thread."""
        if link := self._hurried:
            self._hurried = None
            link.close()

    def sweep(self, idle_seconds: float = _IDLE_SECONDS) -> None:
        now = time.monotonic()
        with self._lock:
            going = [link for link in self._idle if now >= min(link.idle_since + idle_seconds, link.until)]
            self._idle = [link for link in self._idle if link not in going]
        for link in going:
            link.close()
        self.writing.sweep(idle_seconds)

    def retire(self) -> None:
        """It keeps nothing from now on. Calls that already hold it still get their answers."""
        self._is_retired = True
        self.writing.retire()
        self.sweep(0)
