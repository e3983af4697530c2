"""The endpoint of an API that gives rows."""

import time
import uuid
from collections.abc import Callable
from functools import partial
from typing import TypeVar

from headwater.connectors.answering import Answerer, Hurrying
from headwater.connectors.cancellation import Cancellation
from headwater.control.apis.asking import MAX_BODY_BYTES, asked_of, given_in
from headwater.control.apis.caching import Cache
from headwater.control.apis.calls import Call
from headwater.control.apis.waiting import in_thread
from headwater.engine.apis.lookups import Asked, BadCall, Found, Lookup, Plan, answering
from headwater.engine.apis.pools import HURRIED_SECONDS, Pool
from headwater.engine.apis.shaping import ReplyField, reply_fields
from headwater.errors import Cancelled, ConnectionFailed, HeadwaterError
from headwater.spec.apis.apis import Api
from headwater.spec.clock import duration_of

T = TypeVar("T")
_SHARE_WASTED = 0.02
"""Of the event loop's time, what one API may spend on queries that could not be hurried."""


class QueryEndpoint:
    most_bytes = MAX_BODY_BYTES

    def __init__(self, api: Api, pool: Pool, cache: Cache) -> None:
        self._api, self._pool, self._cache = api, pool, cache
        self._lookup = Lookup(api, pool.connection)
        self._timeout = duration_of(api.timeout).total_seconds()
        self._cache_seconds = duration_of(api.cache).total_seconds() if api.cache else 0
        self._cache_name = uuid.uuid4().hex
        self._hurry_at = 0.0 if isinstance(answering(pool.connection), Hurrying) else float("inf")

    async def answer(self, call: Call) -> Found:
        body = await call.line.body(MAX_BODY_BYTES) if call.method == "POST" else b""
        given = given_in(call.in_path, call.query, body, call.headers.get(b"content-type", b""))
        asked = asked_of(self._api, given)
        call.given = asked.values
        key = f"{self._cache_name}{asked}" if self._cache_seconds else ""
        if key and (found := self._cache.get(key)):
            return found
        started = time.monotonic()
        if not (started >= self._hurry_at and (found := self._hurried(asked, started))):
            work = partial(self._with_plan, partial(self._lookup.find, asked=asked))
            found = await in_thread(self._pool.threads, work, call.line, self._timeout)
        if key:
            self._cache.put(key, found, started + self._cache_seconds)
        return found

    async def fields(self, call: Call) -> list[ReplyField]:
        # No rate limit holds for a description, so it must not take the connections that calls need.
        if plan := self._lookup.fresh_plan:
            return reply_fields(self._api, plan.outputs)
        work = partial(self._with_plan, lambda _, plan: reply_fields(self._api, plan.outputs))
        return await in_thread(self._pool.threads, work, call.line, self._timeout)

    def _hurried(self, asked: Asked, started: float) -> Found | None:
        worked = time.thread_time()
        try:
            if not ((plan := self._lookup.fresh_plan) and (answerer := self._pool.hurried())):
                return None
            found: Found | None = self._lookup.find(answerer, plan, asked)
            # Turning a long page into JSON takes time too. Waiting for a core is not the query's fault.
            is_quick = time.monotonic() - started < HURRIED_SECONDS
            wasted = 0 if is_quick else time.thread_time() - worked - HURRIED_SECONDS
        except HeadwaterError:
            found, wasted = None, time.monotonic() - started
        if wasted > 0:
            self._hurry_at = max(self._hurry_at, started - 1) + wasted / _SHARE_WASTED
        return found

    def _with_plan(self, work: Callable[[Answerer, Plan], T], cancellation: Cancellation) -> T:
        def planned(answerer: Answerer) -> T:
            return work(answerer, self._lookup.plan(answerer, cancellation))

        had_plan = self._lookup.fresh_plan is not None
        try:
            return self._pool.use(planned, cancellation)
        except (BadCall, Cancelled, ConnectionFailed):
            raise
        except HeadwaterError:
            self._lookup.forget_plan()
            if not had_plan:
                raise
        return self._pool.use(planned, cancellation)
