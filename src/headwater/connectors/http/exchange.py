"""One request and its reply, within the limits on hosts, time and size."""

import socket
import ssl
import time
import zlib
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import nullcontext, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import httpx

from headwater.connectors import network, reaching, web_calls
from headwater.connectors.cancellation import Cancellation
from headwater.connectors.http.requests import Request, origin_of
from headwater.connectors.reaching import Refused, Unavailable
from headwater.errors import ConnectionFailed, HeadwaterError
from headwater.spec.hosts import is_inward
from headwater.spec.systems.http import HttpConnection
from headwater.version import __version__

MEGABYTE = 1 << 20
_HEADERS = {
    "User-Agent": f"Headwater/{__version__}",
    "Accept": "application/json, */*;q=0.8",
    "Accept-Encoding": "gzip",
}


@dataclass(frozen=True)
class Reply:
    request: Request
    head: httpx.Response
    start: bytes
    """The first megabyte of its body."""
    is_repeat: bool = False
    """The request had been sent before."""

    @property
    def status(self) -> int:
        return self.head.status_code


class Interrupted(ConnectionFailed):
    """The network failed, and may not next time."""


def inflated(chunks: Iterable[bytes]) -> Iterator[bytes]:
    """gzip or zlib, in pieces, so that a small input never takes much memory. Raises `zlib.error`."""
    stream = None
    for chunk in chunks:
        is_full = False
        while chunk or is_full:
            if stream is None or stream.eof:
                stream = zlib.decompressobj(zlib.MAX_WBITS | 32)
            yield (piece := stream.decompress(chunk, MEGABYTE))
            chunk = stream.unused_data if stream.eof else stream.unconsumed_tail
            is_full = len(piece) == MEGABYTE and not stream.eof
    if stream and not stream.eof:
        raise zlib.error("it is cut short")


def limited(chunks: Iterable[bytes], spec: HttpConnection, peer: str) -> Iterator[bytes]:
    size = 0
    for chunk in chunks:
        if (size := size + len(chunk)) > spec.max_reply_mb * MEGABYTE:
            raise HeadwaterError(f"a reply of {peer} has over {spec.max_reply_mb:,} MB (max_reply_mb)")
        yield chunk


class Line:
    """Keeps one connection open, to the host that was called last. It sends no cookies."""

    def __init__(self, spec: HttpConnection, cancellation: Cancellation) -> None:
        self._spec, self._cancellation = spec, cancellation
        self._client: httpx.Client | None = None
        self._origin = ""
        self._socket: socket.socket | None = None
        self.has_sent = False
        """Some of the last request has left."""
        # Whoever stored such an address had the permission to reach this machine.
        self._may_turn_inward = not spec.is_shared or bool(spec.inward_fields())

    def close(self) -> None:
        for part in (self._client, self._socket):
            if part:
                part.close()
        self._client = self._socket = None

    def exchange(self, request: Request, into: Path | None = None) -> Reply:
        """The whole body of a reply that succeeds goes `into` a file."""
        peer, self.has_sent = origin_of(request.url), False
        if not web_calls.is_allowed(request.url, self._spec.hosts):
            raise ConnectionFailed(f"the setting http_hosts does not allow calls to {peer}")
        deadline = time.monotonic() + self._spec.timeout
        try:
            with (
                web_calls.unlogged(),
                reaching.bounded(peer, self._cancellation, self._spec.timeout) as watch,
            ):
                client = self._client_for(request.url)
                if self._socket:
                    watch(self._socket)
                try:
                    head = client.send(self._built(request, watch), stream=True)
                    try:
                        start = self._read(head, peer, into)
                    finally:
                        head.close()
                    # A reply that runs until its connection closes looks whole when we shut that.
                    if self._cancellation.requested or time.monotonic() >= deadline:
                        raise Unavailable(f"{peer} did not answer in time")
                    return Reply(request, head, start)
                except httpx.ProxyError:
                    self.has_sent = False
                    raise Unavailable(f"cannot connect to {peer}: the proxy refused") from None
                except httpx.HTTPError as error:
                    raise reaching.network_fault(peer, error) from None
        except Unavailable as error:
            self.close()
            raise Interrupted(error.message) from None
        except Refused as error:
            raise ConnectionFailed(error.message) from None

    def _client_for(self, url: httpx.URL) -> httpx.Client:
        if self._client is None or origin_of(url) != self._origin:
            self.close()
            # Loading this machine's authorities takes longer than most requests.
            is_plain = url.scheme == "http"
            tls = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT) if is_plain else network.trusting(self._spec.tls_ca)
            try:
                # To a proxy, this machine's own addresses would mean the proxy's.
                self._client = httpx.Client(verify=tls, trust_env=not is_inward(url.host))
            except (ValueError, ImportError, httpx.InvalidURL):
                raise Refused(
                    "HTTP_PROXY, HTTPS_PROXY or ALL_PROXY is not the URL of an HTTP proxy"
                ) from None
            self._origin = origin_of(url)
        return self._client

    def _built(self, request: Request, watch: Callable[[socket.socket], None]) -> httpx.Request:
        is_direct = True

        def trace(event: str, details: Mapping[str, Any]) -> None:
            nonlocal is_direct
            if event.endswith("send_request_headers.started"):
                self.has_sent = True
            elif event.endswith("connect_tcp.started"):
                is_direct = details["host"] == request.url.raw_host.decode()
            elif event.endswith("connect_tcp.complete"):
                end = details["return_value"].get_extra_info("socket")
                watch(end)
                if self._socket:
                    self._socket.close()
                self._socket = end.dup()
                # Judged by the socket, since any name can be made to resolve to any address.
                with suppress(OSError):
                    if is_direct and not self._may_turn_inward and is_inward(end.getpeername()[0]):
                        end.close()
                        raise Refused(
                            f"{origin_of(request.url)} is the machine that Headwater runs on, or its link; "
                            "a stored connection reaches those only if its base_url names one by address"
                        )

        headers = httpx.Headers(_HEADERS, encoding="utf-8")
        if request.body is not None:
            headers["Content-Type"] = "application/json"
        for name, value in request.headers.items():
            headers[name] = value.strip()
        timeout = httpx.Timeout(None, connect=min(reaching.CONNECT_SECONDS, self._spec.timeout))
        extensions = {"trace": trace, "timeout": timeout.as_dict()}
        return httpx.Request(
            request.method, request.url, headers=headers, content=request.body, extensions=extensions
        )

    def _read(self, head: httpx.Response, peer: str, into: Path | None) -> bytes:
        chunks: Iterable[bytes] = head.iter_raw()
        coding = head.headers.get("Content-Encoding", "").lower()
        if coding in ("gzip", "x-gzip", "deflate"):
            chunks = inflated(chunks)
        elif coding in ("br", "zstd", "compress") or "," in coding:
            raise HeadwaterError(f"{peer} compressed its reply otherwise than by gzip, which was asked for")
        start, is_kept = bytearray(), into is not None and head.is_success
        try:
            with into.open("wb") if into and is_kept else nullcontext() as file:
                for chunk in limited(chunks, self._spec, peer):
                    start += chunk[: MEGABYTE - len(start)]
                    if file:
                        file.write(chunk)
                    elif len(start) == MEGABYTE:
                        break
        except zlib.error:
            raise Unavailable(f"the compressed reply of {peer} is damaged or cut short") from None
        except OSError as error:
            raise HeadwaterError(f"cannot keep the reply of {peer} on disk: {error.strerror}") from None
        return bytes(start)
