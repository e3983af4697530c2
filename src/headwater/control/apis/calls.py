"""One call of the data service, as the server hands it over, and what it may end in."""

from collections.abc import Awaitable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple, Protocol

from headwater.engine.apis.lookups import Found

LEFT = 499
"""The status of a call whose caller hung up."""


class Refusal(Exception):
    """The caller gets its message. Its `cause` may hold SQL or a driver's text, and is only recorded."""

    def __init__(
        self, status: int, message: str, *, cause: str = "", headers: Mapping[str, str] = {}
    ) -> None:
        super().__init__(message)
        self.status, self.message, self.cause, self.headers = status, message, cause, headers


def unavailable(cause: str) -> Refusal:
    return Refusal(
        503, "this API cannot answer now; try again later", cause=cause, headers={"Retry-After": "1"}
    )


class Line(Protocol):
    """To the caller."""

    def body(self, most_bytes: int) -> Awaitable[bytes]:
        """Refuses one that is larger. It may be asked for again."""

    def hung_up(self) -> Awaitable[None]:
        """Ends when the caller has. The body must have been read, or be of no use."""


@dataclass(slots=True)
class Call:
    method: str
    target: str
    """`APP/PATH`, with its escapes."""
    query: str
    headers: Mapping[bytes, bytes] = field(repr=False)
    address: str
    line: Line
    app_id: str = ""
    in_path: Mapping[str, str] | None = None
    given: Mapping[str, object] | None = None
    """The values of its parameters, for its record."""


class Reply(NamedTuple):
    status: int
    body: bytes
    headers: Sequence[tuple[str, str]] = ()


class Endpoint(Protocol):
    """One version of an API, at work on one connection."""

    @property
    def most_bytes(self) -> int:
        """Of a call's body."""

    async def answer(self, call: Call) -> Found:
        """Or raises a `Refusal`."""
