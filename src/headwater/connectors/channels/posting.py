"""One POST to a channel's address, which no log and no error may show."""

import json
import ssl
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime
from typing import Any

import httpx

from headwater.connectors import network, reaching
from headwater.connectors.cancellation import Cancellation
from headwater.connectors.reaching import Refused, Unavailable
from headwater.connectors.web_calls import seconds_to_wait, unlogged
from headwater.spec.channels import HttpChannel
from headwater.version import __version__

_MOST_REPLY_BYTES = 65_536
_HEADERS = {
    "Content-Type": "application/json; charset=utf-8",
    "User-Agent": f"Headwater/{__version__}",
    "Accept-Encoding": "identity",
}


@dataclass(frozen=True)
class Reply:
    peer: str
    status: int
    body: bytes
    wait: float
    """What it asks for, in seconds."""

    def fields(self) -> dict[str, Any]:
        try:
            found = json.loads(self.body)
        except (ValueError, RecursionError):
            return {}
        return found if isinstance(found, dict) else {}

    @property
    def is_transient(self) -> bool:
        return self.status in (408, 425, 429) or self.status >= 500

    def check(self, detail: str = "") -> None:
        """The body is not repeated: a page of error may quote the address, or be meant for nobody here."""
        said = f"{self.peer} answered HTTP {self.status}" + (f": {detail}" if detail else "")
        if self.is_transient:
            raise Unavailable(said, self.wait or 60 * (self.status == 429))
        if 300 <= self.status < 400:
            raise Refused(f"{said}, and no redirect is followed; give the final address as url")
        if not 200 <= self.status < 300:
            raise Refused(said)


def encoded(body: Mapping[str, Any]) -> bytes:
    return json.dumps(body, ensure_ascii=False, separators=(",", ":")).encode()


def post(
    peer: str,
    channel: HttpChannel,
    body: bytes,
    now: datetime,
    cancellation: Cancellation,
    *,
    headers: Mapping[str, str] = {},
    query: Mapping[str, str] = {},
    tls_ca: str | None = None,
) -> Reply:
    assert channel.url
    with unlogged(), reaching.bounded(peer, cancellation) as watch:

        def trace(event: str, details: Mapping[str, Any]) -> None:
            if event.endswith("connect_tcp.complete"):
                watch(details["return_value"].get_extra_info("socket"))

        try:
            url = httpx.URL(channel.url.get_secret_value())
            # Loading this machine's authorities takes longer than most requests.
            tls = (
                network.trusting(tls_ca) if url.scheme == "https" else ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
            )
            timeout = httpx.Timeout(None, connect=reaching.CONNECT_SECONDS)
            with (
                httpx.Client(verify=tls, timeout=timeout, headers={**_HEADERS, **headers}) as client,
                client.stream(
                    "POST",
                    url.copy_merge_params(query) if query else url,
                    content=body,
                    extensions={"trace": trace},
                ) as reply,
            ):
                wait = seconds_to_wait(reply.headers, now) or 0
                return Reply(peer, reply.status_code, _start_of(reply), wait)
        except (httpx.InvalidURL, UnicodeError):
            raise Refused("its url is not a valid address") from None
        except httpx.ProxyError:
            raise Unavailable(f"cannot connect to {peer}: the proxy refused") from None
        except httpx.HTTPError as error:
            raise reaching.network_fault(peer, error) from None


def _start_of(reply: httpx.Response) -> bytes:
    body = b""
    for chunk in reply.iter_raw():
        if len(body := body + chunk) >= _MOST_REPLY_BYTES:
            break
    return body[:_MOST_REPLY_BYTES]
