"""What every request passes first: the path prefix, the headers that keep pages safe, metrics and crashes."""

import re
import time

from starlette.datastructures import MutableHeaders
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from headwater.errors import DefinitionError
from headwater.server.monitoring import Metrics
from headwater.server.replies import crash

SAFE_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'self'; style-src 'self' 'unsafe-inline'; img-src 'self' data:; "
        "object-src 'none'; base-uri 'self'; form-action 'self'; frame-ancestors 'none'"
    ),
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
    "Cache-Control": "no-store",
}


def checked_prefix(text: str) -> str:
    names = [name for name in text.split("/") if name]
    if not all(re.fullmatch(r"[A-Za-z0-9_~-][A-Za-z0-9._~-]*", name) for name in names):
        raise DefinitionError("a path prefix is such as /headwater, in letters, digits and - . _ ~")
    if names[:1] in (["api"], ["assets"], ["healthz"], ["metrics"], ["service"]):
        raise DefinitionError(
            f"a path prefix cannot start with /{names[0]}, which is one of Headwater's own paths"
        )
    return "".join(f"/{name}" for name in names)


class Front:
    def __init__(self, app: ASGIApp, prefix: str, metrics: Metrics) -> None:
        self._app, self._prefix, self._metrics = app, prefix, metrics

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            await self._app(scope, receive, send)
            return
        # One proxy takes the prefix off, and another leaves it on.
        if not f"{scope['path']}/".startswith(f"{self._prefix}/"):
            scope["path"] = self._prefix + scope["path"]
        if scope["path"] == self._prefix:
            scope["path"] += "/"
        scope["root_path"], started, status = self._prefix, time.perf_counter(), None

        async def sending(message: Message) -> None:
            nonlocal status
            if message["type"] == "http.response.start":
                status, headers = message["status"], MutableHeaders(scope=message)
                for name, value in SAFE_HEADERS.items():
                    headers.setdefault(name, value)
            await send(message)

        try:
            await self._app(scope, receive, sending)
        except Exception as error:
            reply = crash(error, scope.get("route_name", "an unknown route"))
            if status is None:
                await reply(scope, receive, sending)
        # Strangers choose the method and path of a request that no route takes.
        method, route = (scope["method"], scope["route_name"]) if "route_name" in scope else ("", "")
        self._metrics.observe(method, route, status or 500, time.perf_counter() - started)
