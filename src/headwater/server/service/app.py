"""The data service as an ASGI application. It uses no framework, since that would cost more than a call."""

import re
import time

from starlette.types import ASGIApp, Receive, Scope, Send

from headwater.control.apis.calls import Call, Reply
from headwater.control.apis.gateway import Gateway
from headwater.control.workspace import Workspace
from headwater.server.front import checked_prefix
from headwater.server.service.lines import AsgiLine, Room, address_of, trusted
from headwater.server.service.page import ASSETS, CallerPage
from headwater.server.service.turns import Turns
from headwater.spec.apis.paths import FINEDATALINK

ROOT = "/service/"
_ROOT = re.compile(f"(/webroot)?{ROOT}{FINEDATALINK}/|{ROOT}")
_HEADERS = [
    (b"content-type", b"application/json"),
    (b"x-content-type-options", b"nosniff"),
    (b"cache-control", b"no-store"),
]
_ELSEWHERE = Reply(404, b'{"code":404,"message":"APIs are at /service/APP/PATH"}')
_HEALTHY = Reply(200, b'{"status":"ok"}')


class Service:
    """All that is not the service's goes to `others`, if there are any."""

    def __init__(self, workspace: Workspace, others: ASGIApp | None = None) -> None:
        self.gateway, self._others = Gateway(workspace), others
        self._prefix = checked_prefix(workspace.settings.path_prefix)
        self._proxies = trusted(workspace.settings.trusted_proxies)
        self._page, self._turns, self._room = CallerPage(self._prefix + ROOT), Turns(), Room()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        started, path = time.perf_counter(), scope["raw_path"].decode("latin-1")
        # One proxy takes the prefix off, and another leaves it on.
        if self._prefix and path.startswith(f"{self._prefix}/"):
            path = path.removeprefix(self._prefix)
        if (root := _ROOT.match(path)) is None:
            if self._others:
                return await self._others(scope, receive, send)
            return await _send(send, _HEALTHY if path == "/healthz" else _ELSEWHERE)
        target = path[root.end() :]
        if scope["method"] == "GET" and (target.startswith(ASSETS) or "/" not in target.removesuffix("/")):
            return await self._page(target, scope, receive, send)
        if turn := self._turns.wait():
            await turn
        headers = dict(scope["headers"])
        line = AsgiLine(receive, headers.get(b"content-length"), self._room)
        query = scope["query_string"].decode("latin-1")
        call = Call(scope["method"], target, query, headers, address_of(scope, self._proxies), line)
        try:
            reply = await self.gateway.answer(call, started)
        finally:
            self._room.taken -= line.taken
        return await _send(send, reply)


async def _send(send: Send, reply: Reply) -> None:
    headers = [*_HEADERS, (b"content-length", b"%d" % len(reply.body))] if reply.body else []
    for name, value in reply.headers:
        headers.append((name.encode(), value.encode("latin-1")))
    await send({"type": "http.response.start", "status": reply.status, "headers": headers})
    await send({"type": "http.response.body", "body": reply.body})
