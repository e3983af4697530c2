"""What the callers of web services have in common: allowed hosts, quiet logs, and rate limits."""

import logging
import re
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime

import httpx

from headwater.connectors.reaching import Refused
from headwater.spec.hosts import allows

_SECONDS = re.compile(r"[0-9]+(\.[0-9]+)?")
_LIMIT_HEADERS = ("X-RateLimit", "X-Rate-Limit", "RateLimit")
_SINCE_1970 = 1e9
"""A reset is a time at some services and a wait at others. No wait is this long."""
_is_quiet = ContextVar("is_quiet", default=False)
# They log the address of each request.
for _name in ("httpx", "httpcore.connection", "httpcore.http11", "httpcore.proxy"):
    logging.getLogger(_name).addFilter(lambda _: not _is_quiet.get())


def is_allowed(url: httpx.URL | str, hosts: str) -> bool:
    """The URL is read by the parser that will call it, since parsers differ on odd ones."""
    try:
        url = httpx.URL(url)
    except (httpx.InvalidURL, UnicodeError):
        raise Refused("its url is not a valid address") from None
    return allows(hosts, url.raw_host.decode(), url.port or (443 if url.scheme == "https" else 80))


@contextmanager
def unlogged() -> Iterator[None]:
    """Keeps httpx from logging the addresses that the block calls."""
    token = _is_quiet.set(True)
    try:
        yield
    finally:
        _is_quiet.reset(token)


def seconds_to_wait(headers: httpx.Headers, now: datetime) -> float | None:
    """None if the reply asks for no wait."""
    if retry_after := headers.get("Retry-After"):
        return _retry_after(retry_after, now)
    # At their main limits, GitHub and Okta say only when the allowance is renewed.
    for name in _LIMIT_HEADERS:
        if headers.get(f"{name}-Remaining") == "0" and _SECONDS.fullmatch(headers.get(f"{name}-Reset", "")):
            reset = float(headers[f"{name}-Reset"])
            if reset > _SINCE_1970 * 1000:
                reset /= 1000
            return max(reset - now.timestamp(), 0) if reset > _SINCE_1970 else reset
    return None


def _retry_after(text: str, now: datetime) -> float:
    # Shopify's have a fraction.
    if _SECONDS.fullmatch(text):
        return float(text)
    try:
        then = parsedate_to_datetime(text)
    except (ValueError, TypeError, OverflowError):
        return 0
    return max((then.replace(tzinfo=then.tzinfo or UTC) - now).total_seconds(), 0)
