"""The line to one caller: who is at its other end, and what it sends."""

import asyncio
import re
from collections.abc import Iterable
from dataclasses import dataclass

from starlette.types import Receive, Scope

from headwater.control.apis.calls import LEFT, Refusal, unavailable
from headwater.control.apis.policies import Addresses, address_number
from headwater.spec.apis.policies import Span, span_of

BODY_SECONDS = 60
ROOM_BYTES = 128 << 20
_SMALL_BYTES = 64 << 10
"""Such a body always has room, so that large ones cannot shut out the others."""
_WITH_PORT = re.compile(r"\[(.*)\](?::\d+)?|([\d.]+):\d+")


def trusted(proxies: str | None) -> Addresses | None:
    entries = [entry.strip() for entry in (proxies or "").split(",") if entry.strip()]
    return Addresses(Span(0, 2**128) if own == "*" else span_of(own) for own in entries) if entries else None


def address_of(scope: Scope, proxies: Addresses | None) -> str:
    """The nearest that is no proxy of ours. All that stands before it, a caller could have written."""
    address: str = scope["client"][0] if scope.get("client") else "unknown"
    if proxies is None:
        return address
    for hop in _hops(scope["headers"]):
        if address_number(address) not in proxies:
            break
        address = hop if address_number(hop) >= 0 else "unknown"
    return address


def _hops(headers: Iterable[tuple[bytes, bytes]]) -> Iterable[str]:
    forwarded = b",".join(value for name, value in headers if name == b"x-forwarded-for")
    for hop in reversed(forwarded.decode("latin-1").split(",") if forwarded else []):
        found = _WITH_PORT.fullmatch(hop := hop.strip().partition("%")[0])
        yield (found[1] or found[2] or "") if found else hop


@dataclass
class Room:
    """For the bodies of all calls that are under way in one process."""

    taken: int = 0


class AsgiLine:
    __slots__ = ("_body", "_length", "_receive", "_room", "taken")

    def __init__(self, receive: Receive, length: bytes | None, room: Room) -> None:
        self._receive, self._length, self._room = receive, length, room
        self._body: bytes | None = None
        self.taken = 0
        """Of the room. Its call gives that back at its end."""

    async def body(self, most_bytes: int) -> bytes:
        if self._body is None:
            try:
                async with asyncio.timeout(BODY_SECONDS):
                    self._body = await self._read(most_bytes)
            except TimeoutError:
                raise Refusal(408, f"the body did not arrive within {BODY_SECONDS} s") from None
        return self._body

    async def _read(self, most_bytes: int) -> bytes:
        body, has_more = bytearray(), True
        while max(len(body), int(self._length or 0)) <= most_bytes:
            if not has_more:
                return bytes(body)
            if (message := await self._receive())["type"] == "http.disconnect":
                raise Refusal(LEFT, "the caller hung up")
            body += message.get("body", b"")
            self._room.taken, self.taken = self._room.taken + len(body) - self.taken, len(body)
            if self._room.taken > ROOM_BYTES and len(body) > _SMALL_BYTES:
                raise unavailable("too many large bodies were under way")
            has_more = message.get("more_body", False)
        raise Refusal(413, f"the body of this call may have at most {most_bytes:,} bytes")

    async def hung_up(self) -> None:
        while (await self._receive())["type"] != "http.disconnect":
            pass
