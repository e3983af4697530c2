"""Runs the server and its worker, until a signal."""

import asyncio
import logging
import signal
import socket
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from types import FrameType

import uvicorn

from headwater.control.access.users import ensure_administrator
from headwater.control.runs.worker import Worker
from headwater.control.workspace import Workspace
from headwater.errors import HeadwaterError
from headwater.server.app import create_app
from headwater.server.front import checked_prefix
from headwater.server.outside_work import OutsideWork

_REQUEST_SECONDS = 10
"""How long requests that are under way may hold up a shutdown."""


class _Server(uvicorn.Server):
    def __init__(
        self, config: uvicorn.Config, worker: Worker, outside: OutsideWork, ready: Callable[[], None]
    ) -> None:
        super().__init__(config)
        self._worker, self._outside, self._ready = worker, outside, ready

    @contextmanager
    def capture_signals(self) -> Iterator[None]:
        # The library's own would die of the signal at the end, before the worker has wound down.
        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, self.handle_exit)
        yield

    def handle_exit(self, sig: int, frame: FrameType | None) -> None:
        self.should_exit = True
        self._worker.stop()

    async def startup(self, sockets: list[socket.socket] | None = None) -> None:
        await super().startup(sockets)
        self._worker.start()
        self._ready()

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        self._outside.cancel_all()
        await super().shutdown(sockets)
        await asyncio.to_thread(self._worker.join)


def serve(workspace: Workspace, host: str, port: int, ready: Callable[[str], None]) -> None:
    """`ready` is told the address, once requests are answered."""
    settings, worker = workspace.settings, Worker(workspace)
    app = create_app(workspace, worker)
    with closing(_listen(host, port)) as listener:
        ensure_administrator(workspace)
        shown = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(host, host)
        address = f"http://{f'[{shown}]' if ':' in shown else shown}:{listener.getsockname()[1]}"
        config = uvicorn.Config(
            app,
            # No access log: a proxy keeps a better one, and the audit log has every change.
            access_log=False,
            log_config=None,
            log_level=logging.WARNING,
            server_header=False,
            lifespan="off",
            ws="none",
            forwarded_allow_ips=settings.trusted_proxies,
            timeout_graceful_shutdown=_REQUEST_SECONDS,
        )
        address += f"{checked_prefix(settings.path_prefix)}/"
        _Server(config, worker, app.state.outside, lambda: ready(address)).run([listener])


def _listen(host: str, port: int) -> socket.socket:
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
