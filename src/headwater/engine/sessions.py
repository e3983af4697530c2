"""The sessions of `sql` steps. A loop uses them again: signing in costs more than a small statement."""

import threading
from collections import defaultdict
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Protocol, runtime_checkable

from headwater.connectors.cancellation import Cancellation
from headwater.connectors.protocols import Executable, Session
from headwater.errors import HeadwaterError


@runtime_checkable
class Reusable(Protocol):
    def reset(self) -> None:
        """Make the session what a new one would be: no temporary table, variable or setting. Else raise."""


class Sessions:
    """Of one run."""

    def __init__(self, cancellation: Cancellation) -> None:
        self._cancellation = cancellation
        self._lock = threading.Lock()
        self._keepers = 0
        self._idle: defaultdict[str, list[tuple[Session, ExitStack]]] = defaultdict(list)

    @contextmanager
    def kept(self) -> Iterator[None]:
        with self._lock:
            self._keepers += 1
        try:
            yield
        finally:
            with self._lock:
                self._keepers -= 1
                done = [] if self._keepers else [self._idle.pop(name) for name in list(self._idle)]
            for _, stack in (idle for of_one in done for idle in of_one):
                stack.close()

    @contextmanager
    def session(self, name: str, database: Executable) -> Iterator[Session]:
        with ExitStack() as stack:
            session = self._idle_one(name, stack) or stack.enter_context(
                database.open_session(self._cancellation)
            )
            yield session
            if self._keepers and isinstance(session, Reusable) and _is_reset(session):
                with self._lock:
                    if self._keepers:
                        self._idle[name].append((session, stack.pop_all()))

    def _idle_one(self, name: str, stack: ExitStack) -> Session | None:
        while True:
            with self._lock:
                if not self._idle[name]:
                    return None
                session, own = self._idle[name].pop()
            # The server may have closed it meanwhile.
            if _answers(session):
                stack.enter_context(own)
                return session
            own.close()


def _is_reset(session: Reusable) -> bool:
    try:
        session.reset()
    except HeadwaterError:
        return False
    return True


def _answers(session: Session) -> bool:
    try:
        session.execute("SELECT 1")
    except HeadwaterError:
        return False
    return True
