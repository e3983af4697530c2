"""Keeps a server at hand, and waits for it in a way that a stop can end."""

import time
from collections.abc import Callable
from concurrent.futures import wait
from contextlib import AbstractContextManager, ExitStack, suppress
from typing import TypeVar

from headwater.connectors.background import started
from headwater.connectors.cancellation import Cancellation
from headwater.connectors.storage.servers import Overtaken, Refusal, Server, said
from headwater.errors import Cancelled, Conflict, ConnectionFailed, HeadwaterError

T = TypeVar("T")
_IDLE_SECONDS = 10
_SECONDS_TO_TIDY_UP = 2


class Line:
    def __init__(
        self, opener: Callable[[], AbstractContextManager[Server]], cancellation: Cancellation
    ) -> None:
        self._opener = opener
        self._cancellation = cancellation
        self._stack = ExitStack()
        self._is_closed = False
        self._last_used = time.monotonic()
        self.server = self._wait_for(self._connect)

    def close(self) -> None:
        self._is_closed = True
        self._stack.close()

    def ask(self, action: str, work: Callable[[Server], T]) -> T:
        """`action` ends the words "cannot …"."""
        try:
            return self._wait_for(lambda: work(self._awake()))
        except Overtaken:
            raise Conflict(
                f"cannot {action}: another writer changed it meanwhile. Nothing was written; run this again"
            ) from None
        except (ConnectionError, TimeoutError) as error:
            raise ConnectionFailed(f"cannot {action}: the connection was lost ({said(error)})") from None
        except (Refusal, OSError) as error:
            raise HeadwaterError(
                f"cannot {action}: {said(getattr(error, 'strerror', '') or error)}"
            ) from None
        finally:
            self._last_used = time.monotonic()

    def _connect(self) -> Server:
        server = self._stack.enter_context(self._opener())
        if self._is_closed:
            self._stack.close()
        return server

    def _awake(self) -> Server:
        """Servers hang up on an idle client, and a load may take hours between two requests."""
        if time.monotonic() - self._last_used > _IDLE_SECONDS:
            try:
                with suppress(Refusal):
                    self.server.status(self.server.root)
            except OSError:
                self._stack.close()
                self.server = self._connect()
        return self.server

    def _wait_for(self, work: Callable[[], T]) -> T:
        """A stop leaves the work a moment to notice it and tidy up. If it hangs, it is left behind."""
        self._cancellation.check()
        result = started(work, "storage")
        while not wait([result], 0.1).done:
            if self._cancellation.requested and not wait([result], _SECONDS_TO_TIDY_UP).done:
                self.close()
                raise Cancelled
        return result.result()
