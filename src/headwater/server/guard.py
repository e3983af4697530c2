"""Every route is closed unless it is declared `OPEN`. The same declaration goes into OpenAPI."""

from base64 import b64decode
from collections.abc import Callable, Coroutine
from contextlib import suppress
from typing import Any

from fastapi import Request, Response
from fastapi.routing import APIRoute
from starlette.concurrency import run_in_threadpool

from headwater.control.access import tokens
from headwater.control.access.actors import Actor
from headwater.control.files import browsing
from headwater.control.workspace import Workspace
from headwater.errors import Forbidden, NotSignedIn
from headwater.server.bodies import MAX_BYTES, MAX_OPEN_BYTES, CheckedRequest
from headwater.server.uploads import BYTES

OPEN: dict[str, Any] = {"security": []}
"""For a route's `openapi_extra`."""
FOR_OTHER_TOOLS: dict[str, Any] = {"security": [{"token": []}, {"dinky": []}, {"basic": []}, {"session": []}]}
"""Likewise, for one whose callers have their own ways to send a token."""
DINKY_TOKEN = "dinky-token"
COOKIE = "headwater_session"
OWN_PAGE = "X-Requested-With"


class GuardedRoute(APIRoute):
    @property
    def is_open(self) -> bool:
        return (self.openapi_extra or {}).get("security") == []

    @property
    def takes_file(self) -> bool:
        return BYTES in (self.openapi_extra or {}).get("requestBody", {}).get("content", {})

    def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
        handle = super().get_route_handler()

        async def guarded(request: Request) -> Response:
            request.scope["route_name"] = self.path
            if (self.openapi_extra or {}).get("security") == FOR_OTHER_TOOLS["security"]:
                request.scope["other_token"] = request.headers.get(DINKY_TOKEN) or _basic_token(request)
            if not self.is_open:
                if (actor := await run_in_threadpool(caller, request)) is None:
                    raise NotSignedIn("sign in, or send a valid token as Authorization: Bearer")
                request.state.actor = actor
            _refuse_other_sites(request, is_open=self.is_open)
            checked = CheckedRequest(request.scope, request.receive)
            if self.takes_file:
                checked.leave_unread(browsing.MAX_UPLOAD_BYTES)
            else:
                await checked.load(MAX_OPEN_BYTES if self.is_open else MAX_BYTES)
            return await handle(checked)

        return guarded


def workspace_of(request: Request) -> Workspace:
    workspace: Workspace = request.app.state.workspace
    return workspace


def caller(request: Request) -> Actor | None:
    if (token := _bearer(request)) is not None:
        return tokens.identify(workspace_of(request), "token", token)
    return tokens.identify(workspace_of(request), "session", request.cookies.get(COOKIE, ""))


def _bearer(request: Request) -> str | None:
    # A proxy in front may have a Basic sign-in of its own.
    scheme, _, token = request.headers.get("authorization", "").partition(" ")
    return token.strip() if scheme.lower() == "bearer" else request.scope.get("other_token")


def _basic_token(request: Request) -> str | None:
    """The collector's listener can send only a user and a password."""
    scheme, _, pair = request.headers.get("authorization", "").partition(" ")
    with suppress(ValueError):
        if scheme.lower() == "basic":
            return b64decode(pair).decode().partition(":")[2] or None
    return None


def _refuse_other_sites(request: Request, *, is_open: bool) -> None:
    """A browser sends the cookie for any page, but lets only our own add a header."""
    if request.method in ("GET", "HEAD") or (_bearer(request) is not None and not is_open):
        return
    if (
        OWN_PAGE not in request.headers
        or request.headers.get("sec-fetch-site", "same-origin") != "same-origin"
    ):
        raise Forbidden(
            f"without a token, a change must come from Headwater's own pages, with the header {OWN_PAGE}"
        )
