"""Answers HTTP on a socket, until a signal."""

import asyncio
import logging
import signal
import socket
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from types import FrameType

import uvicorn
from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

from headwater.control.settings import Settings
from headwater.errors import HeadwaterError
from headwater.server.front import checked_prefix
from headwater.server.service.app import Service

_REQUEST_SECONDS = 10
"""How long requests that are under way may hold up a shutdown."""
_IDLE_SECONDS = 75
"""Longer than proxies and clients keep a connection, or a request can cross its closing. uvicorn's is 5."""
MAX_HEAD_BYTES = 64 << 10
HEAD_SECONDS = 60


class _Protocol(HttpToolsProtocol):
    """The library's own keeps headers for as long as they come, and waits for them for ever."""

    _head_bytes: int | None = None
    _deadline: asyncio.TimerHandle | None = None

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        self._await_head()

    def connection_lost(self, exc: Exception | None) -> None:
        self._stop_waiting()
        super().connection_lost(exc)

    def _await_head(self) -> None:
        self._deadline = self._deadline or self.loop.call_later(HEAD_SECONDS, self.transport.close)

    def _stop_waiting(self) -> None:
        if self._deadline:
            self._deadline.cancel()
            self._deadline = None

    def on_message_begin(self) -> None:
        self._head_bytes = 0
        super().on_message_begin()

    def on_headers_complete(self) -> None:
        self._head_bytes = None
        self._stop_waiting()
        super().on_headers_complete()

    def data_received(self, data: bytes) -> None:
        # A piece in which a head begins may be mostly the request before it.
        is_within = self._head_bytes is not None
        super().data_received(data)
        if self._head_bytes is not None and not self.transport.is_closing():
            self._await_head()
            self._head_bytes += len(data) * is_within
            if self._head_bytes > MAX_HEAD_BYTES:
                self.send_400_response("The request's path and headers are too long.")


class Listening(uvicorn.Server):
    def __init__(self, service: Service, ready: Callable[[], None]) -> None:
        config = uvicorn.Config(
            service,
            interface="asgi3",
            http=_Protocol,
            # No access log: a proxy keeps a better one, and the audit log has every change.
            access_log=False,
            log_config=None,
            log_level=logging.WARNING,
            server_header=False,
            lifespan="off",
            ws="none",
            proxy_headers=False,
            timeout_keep_alive=_IDLE_SECONDS,
            timeout_graceful_shutdown=_REQUEST_SECONDS,
        )
        super().__init__(config)
        self._gateway, self._ready = service.gateway, ready

    @contextmanager
    def capture_signals(self) -> Iterator[None]:
        # The library's own would die of the signal at the end, before all has wound down.
        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, self.handle_exit)
        yield

    def handle_exit(self, sig: int, frame: FrameType | None) -> None:
        self.should_exit = True

    async def startup(self, sockets: list[socket.socket] | None = None) -> None:
        await super().startup(sockets)
        self._gateway.start()
        self._ready()

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        await super().shutdown(sockets)
        # Those that it has cancelled have yet to answer, and to be recorded.
        if late := self.server_state.tasks:
            await asyncio.wait(set(late), timeout=1)
        self._gateway.stop()


def listen(host: str, port: int) -> socket.socket:
    try:
        family, *_, address = socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)[0]
        listener = socket.create_server(address, family=family)
    except (OSError, UnicodeError) as error:
        cause = (getattr(error, "strerror", None) or str(error)).partition(" (while")[0]
        raise HeadwaterError(
            f"cannot listen on {host}:{port}: {cause}; choose another --host or --port"
        ) from None
    # A reply is written as its head and then its body, which would otherwise wait 40 ms for each other.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def address_of(listener: socket.socket, host: str, settings: Settings) -> str:
    shown = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(host, host)
    place = f"{f'[{shown}]' if ':' in shown else shown}:{listener.getsockname()[1]}"
    return f"http://{place}{checked_prefix(settings.path_prefix)}"
