"""Calls a service: signs in, follows redirects, and tries again where that is safe."""

import random
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path

import httpx
from msgspec import Raw

from headwater.connectors.cancellation import Cancellation
from headwater.connectors.channels.layout import one_line
from headwater.connectors.files.json_values import text_of, value_at
from headwater.connectors.http.exchange import Interrupted, Line, Reply
from headwater.connectors.http.requests import Request, origin_of, parsed
from headwater.connectors.http.signing import Credentials
from headwater.connectors.web_calls import seconds_to_wait
from headwater.errors import ConnectionFailed, HeadwaterError
from headwater.spec.json_paths import steps_of
from headwater.spec.options.requests import Success
from headwater.spec.systems.http import HttpConnection

FIRST_WAIT_SECONDS = 1.0
MOST_WAIT_SECONDS = 600
_MOST_BACKOFF_SECONDS = 60
_MOST_REDIRECTS = 10
_MOST_SAID = 300
_REDIRECTS = (301, 302, 303, 307, 308)
_NOT_TAKEN = (408, 425, 429)
_PASSING = (*_NOT_TAKEN, 500, 502, 503, 504, *range(520, 525))


def _wait_of(reply: Reply) -> float | None:
    return seconds_to_wait(reply.head.headers, datetime.now(UTC))


def _is_put_off(reply: Reply) -> bool:
    """GitHub answers 403 at its rate limit. Any reply may tell of that limit, also one to a call that ran."""
    is_refusal = reply.status == 403 or (reply.status == 503 and "Retry-After" in reply.head.headers)
    return is_refusal and _wait_of(reply) is not None


class Service:
    def __init__(self, spec: HttpConnection, cancellation: Cancellation) -> None:
        self._spec, self._cancellation = spec, cancellation
        self._home = parsed(spec.base_url)
        self._line = Line(spec, cancellation)
        self._credentials = Credentials(spec, lambda request: self._tried(replace(request, is_ours=False)))
        self.may_have_changed = False
        """Some request of `write` may have been carried out."""

    def close(self) -> None:
        self._line.close()

    def read(self, request: Request, into: Path | None = None) -> Reply:
        """For a request that changes nothing, whatever its method."""
        for _ in range(_MOST_REDIRECTS + 1):
            reply = self._tried(request, into)
            if reply.status not in _REDIRECTS or "Location" not in reply.head.headers:
                return reply
            if reply.status == 303:
                request = replace(request, method="GET", body=None)
            elif reply.status < 303 and request.method != "GET":
                return reply
            request = self.led(request, reply.head.headers["Location"], "a redirect")
        raise HeadwaterError(f"{self.shown(request)} redirects more than {_MOST_REDIRECTS} times")

    def write(self, request: Request, *, may_repeat: bool) -> Reply:
        """It follows no redirect: one may as well mean that the rows were taken as that they were not."""
        return self._tried(request, writes=True, may_repeat=may_repeat)

    def led(self, request: Request, reference: str, by: str) -> Request:
        """The request, to where its reply points."""
        try:
            url = request.url.join(reference).copy_with(userinfo=b"", fragment=None)
            is_whole = url.scheme in ("http", "https") and bool(url.host)
        except (httpx.InvalidURL, ValueError):
            is_whole = False
        if not is_whole:
            raise HeadwaterError(f"{by} of {self.shown(request)} is not an HTTP address")
        if url.scheme == "http" and request.url.scheme == "https":
            if url.netloc != request.url.netloc:
                raise HeadwaterError(f"{by} of {self.shown(request)} leads from https to http")
            # A service behind a proxy often does not know that it is reached by TLS.
            url = url.copy_with(scheme="https")
        is_secured = url.scheme == "https" and url.netloc == self._home.netloc
        if request.is_ours and (is_secured or origin_of(url) == origin_of(self._home)):
            return replace(request, url=url)
        if request.body is not None or (bare := self._credentials.stripped(url)) is None:
            raise HeadwaterError(
                f"{by} of {self.shown(request)} would take its body or its credentials to another host"
            )
        return Request(request.method, bare, is_ours=False)

    def shown(self, request: Request) -> str:
        """Without its query, and on another host without its path: either may be a key."""
        path = self._credentials.told(request.url.path) if request.is_ours else ""
        return one_line(origin_of(request.url) + path, _MOST_SAID)

    def told(self, reply: Reply, text: str) -> str:
        return one_line(self._credentials.told(text, reply.request), _MOST_SAID)

    def answer(self, reply: Reply) -> str:
        """Its status, and the cause that it gives, unless that is a web page or may tell of credentials."""
        text = reply.start.decode(errors="replace").strip()
        is_shown = (
            text and not text.startswith("<") and reply.status not in (401, 407) and reply.status >= 400
        )
        return f"HTTP {reply.status}" + (f": {self.told(reply, text)}" if is_shown else "")

    def failure(self, reply: Reply, hint: str = "") -> HeadwaterError:
        said = f"{self.shown(reply.request)} answered {self.answer(reply)}".rstrip(".")
        if reply.status in (401, 403) and not _is_put_off(reply):
            hint = (
                " Check the connection's auth."
                if reply.request.is_ours
                else " Another host gets no credentials."
            )
        elif reply.status in _REDIRECTS:
            hint = " This redirect is not followed; give the final address."
        is_ours = reply.status < 500 and reply.status not in (401, *_PASSING) and not _is_put_off(reply)
        return (HeadwaterError if is_ours else ConnectionFailed)(f"{said}.{hint}")

    def unsuccessful(self, reply: Reply, document: Raw, success: Success) -> str | None:
        """How a reply with a good status says that it failed."""
        found = value_at(document, steps_of(success.path))
        text = None if found is None else text_of(found)
        if text in (success.equals or (None, "null", "", "[]", "{}", "false")):
            return None
        message = value_at(document, steps_of(success.message)) if success.message else None
        said = "absent" if text is None else text + ("" if message is None else f": {text_of(message)}")
        return f"{success.path} is {self.told(reply, said)}"

    def _tried(
        self, request: Request, into: Path | None = None, *, writes: bool = False, may_repeat: bool = True
    ) -> Reply:
        retries, is_renewed = 0, False
        while True:
            self._cancellation.check()
            is_last, asked = retries == self._spec.retries, 0.0
            signed = self._credentials.signed(request) if request.is_ours else request
            try:
                reply = replace(self._line.exchange(signed, into), request=request, is_repeat=retries > 0)
            except Interrupted as error:
                self.may_have_changed |= writes and self._line.has_sent
                if is_last or (self._line.has_sent and not may_repeat):
                    doubt = "; it may have taken the last request" if writes and self._line.has_sent else ""
                    raise ConnectionFailed(self._credentials.told(error.message) + doubt) from None
            except HeadwaterError:
                # It was stopped, or its reply cannot be read.
                self.may_have_changed |= writes and self._line.has_sent
                raise
            else:
                is_stale = reply.status == 401 and request.is_ours and not is_renewed
                if is_stale and (is_renewed := self._credentials.forget_token()):
                    continue
                is_untouched = reply.status in _NOT_TAKEN or _is_put_off(reply)
                self.may_have_changed |= writes and not (is_untouched or reply.head.is_client_error)
                if is_last or not (is_untouched or (may_repeat and reply.status in _PASSING)):
                    return reply
                if (asked := _wait_of(reply) or 0) > MOST_WAIT_SECONDS:
                    hint = f" It asks for a wait of {asked:,.0f} seconds; the limit is {MOST_WAIT_SECONDS}."
                    raise self.failure(reply, hint)
            backoff = min(FIRST_WAIT_SECONDS * 2**retries, _MOST_BACKOFF_SECONDS) * random.uniform(0.5, 1)
            self._cancellation.sleep(max(asked, backoff))
            # A token may run out during the wait.
            retries, is_renewed = retries + 1, False
