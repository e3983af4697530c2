"""The way of a call: its app, its address, its credential, its grant, its limits, and then its API."""

import asyncio
import logging
import time
import unicodedata
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

from headwater.control.apis import cors
from headwater.control.apis.authenticating import Signatures, check_code
from headwater.control.apis.calls import Call, Refusal, Reply, unavailable
from headwater.control.apis.catalog import Route, ServedApp, segments_in
from headwater.control.apis.following import Follower
from headwater.control.apis.limiting import Limiter
from headwater.control.apis.openapi import Described, openapi_of
from headwater.control.apis.querying import QueryEndpoint
from headwater.control.apis.recording import Ended, Recorder, detail_of
from headwater.control.workspace import Workspace
from headwater.engine.apis.lookups import BadCall, Found
from headwater.engine.apis.shaping import encode
from headwater.errors import ConnectionFailed, HeadwaterError, StoreFailed
from headwater.spec.apis.paths import DESCRIPTION
from headwater.store.apis.calls import StoredCall

log = logging.getLogger("headwater.service")
_FAILED = "this API failed; its owner can see why in its calls"
_DESCRIBING_SECONDS = 10


@dataclass(slots=True)
class _Progress:
    """How far a call has come."""

    app: ServedApp | None = None
    route: Route | None = None


class Gateway:
    """For the event loop's thread."""

    def __init__(self, workspace: Workspace) -> None:
        self._settings, threads = workspace.settings, ThreadPoolExecutor(4, "permits")
        self._follower, self._recorder = Follower(workspace), Recorder(workspace)
        self._limiter, self._signatures = Limiter(workspace, threads), Signatures(workspace, threads)

    def start(self) -> None:
        self._follower.start()
        self._recorder.start()

    def stop(self) -> None:
        self._follower.close()
        self._recorder.stop()

    async def answer(self, call: Call, started: float) -> Reply:
        """`started` is by `time.perf_counter`."""
        progress, refusal, rows = _Progress(), None, 0
        try:
            if isinstance(found := await self._pass(call, progress), Reply):
                return found
            reply, rows = Reply(200, found.body), found.rows
        except (Exception, asyncio.CancelledError) as error:
            refusal = _refusal(error)
            body = encode({"code": refusal.status, "message": refusal.message})
            reply = Reply(refusal.status, body, list(refusal.headers.items()))
        self._record(call, progress, refusal, rows, time.perf_counter() - started)
        if progress.app and progress.app.spec.cors_origins:
            return reply._replace(headers=[*reply.headers, *cors.headers_for(progress.app.spec, call)])
        return reply

    async def _pass(self, call: Call, progress: _Progress) -> Found | Reply:
        catalog = self._follower.at_hand() or await self._follower.current()
        name, *segments = segments_in(call.target)
        if (app := catalog.apps.get(name) or catalog.apps.get(unicodedata.normalize("NFC", name))) is None:
            raise Refusal(404, "there is no such app")
        progress.app, call.app_id, missing = app, app.id, None
        try:
            progress.route, call.in_path = app.find(call.method, segments)
        except Refusal as refusal:
            # Told only to those who have the credential.
            missing = refusal
        if app.guards.has_lists:
            app.guards.check_address(call.address)
        if call.method == "OPTIONS" and b"access-control-request-method" in call.headers:
            return cors.preflight(app.spec, call)
        await self._authenticate(call, app, route := progress.route)
        if route is None:
            if segments == [DESCRIPTION] and call.method == "GET":
                return await self._describe(call, app)
            raise missing or AssertionError
        if time.time() >= route.ends:
            raise Refusal(403, "this app's grant of this API has expired")
        if route.guards.has_lists:
            route.guards.check_address(call.address)
        if route.guards.limits:
            await self._limiter.admit(route.guards.limits, call.address)
        if isinstance(endpoint := route.api.endpoint, str):
            raise unavailable(endpoint)
        return await endpoint.answer(call)

    async def _authenticate(self, call: Call, app: ServedApp, route: Route | None) -> None:
        if app.spec.auth.type == "none":
            return
        if isinstance(app.credentials, str):
            raise unavailable(app.credentials)
        if app.spec.auth.type == "app_code":
            check_code(call, app.credentials)
        else:
            endpoint = route.api.endpoint if route else ""
            most_bytes = (QueryEndpoint if isinstance(endpoint, str) else endpoint).most_bytes
            await self._signatures.check(call, app.credentials, most_bytes)

    async def _describe(self, call: Call, app: ServedApp) -> Reply:
        async def described(route: Route) -> Described:
            try:
                if isinstance(endpoint := route.api.endpoint, QueryEndpoint):
                    async with asyncio.timeout(_DESCRIBING_SECONDS):
                        return Described(route.api.spec, await endpoint.fields(call))
            except (HeadwaterError, Refusal, TimeoutError):
                pass
            return Described(route.api.spec, None)

        routes = [route for own in app.routes.values() for route in own.values() if time.time() < route.ends]
        document = openapi_of(app.spec, await asyncio.gather(*map(described, routes)), ".")
        return Reply(200, encode(document), cors.headers_for(app.spec, call))

    def _record(
        self, call: Call, progress: _Progress, refusal: Refusal | None, rows: int, took: float
    ) -> None:
        api = progress.route.api if progress.route else None
        level = (api and api.spec.records) or self._settings.call_records
        is_kept = level != "none" and (refusal is not None or level != "failures")
        given, detail = call.given if level == "parameters" else None, None
        if is_kept and (refusal or given):
            detail = detail_of(
                message=refusal and refusal.message,
                cause=refusal and refusal.cause,
                parameters=given,
                path=None if api else f"{call.method} {call.target[:200]}",
            )
        stored = StoredCall(
            int((time.time() - took) * 1000),
            call.app_id,
            api.id if api else "",
            api.version if api else None,
            call.address,
            refusal.status if refusal else 200,
            int(took * 1e6),
            rows,
            detail,
        )
        guarded = progress.route or progress.app
        self._recorder.add(Ended(stored, is_kept, guarded.guards.watches if guarded else ()))


def _refusal(error: BaseException) -> Refusal:
    match error:
        case Refusal():
            return error
        case asyncio.CancelledError():
            return unavailable("the service was stopped")
        case BadCall():
            return Refusal(400, error.message, cause=error.cause)
        case ConnectionFailed() | StoreFailed():
            return unavailable(error.message)
        case HeadwaterError():
            return Refusal(500, _FAILED, cause=error.message)
    log.error("a call of the data service crashed", exc_info=error)
    return Refusal(500, _FAILED, cause="Headwater has a fault; the server's log has more")
