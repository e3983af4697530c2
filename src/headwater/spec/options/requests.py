"""The `http` block of sources and targets."""

import re
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from headwater.spec.base import Count, Late, Model, Positive, invalid
from headwater.spec.json_paths import JsonPath, steps_of
from headwater.spec.json_text import JsonText, json_text
from headwater.spec.options.documents import OneOrMany

_CREDENTIALS = ("authorization", "proxy-authorization", "cookie")
_FRAMING = ("host", "content-length", "transfer-encoding", "connection", "accept-encoding")


def _header_name(name: str) -> str:
    if not re.fullmatch(r"[\w!#$%&'*+.^`|~-]+", name, re.ASCII):
        raise invalid("this name has only ASCII letters, digits and signs such as - and _")
    if name.lower() in _FRAMING:
        raise invalid(f"the header {name} is set by Headwater")
    return name


def _headers(headers: dict[str, str]) -> dict[str, str]:
    for name, value in headers.items():
        if _header_name(name).lower() in _CREDENTIALS:
            raise invalid(f"headers are stored unencrypted; for {name}, give the connection an auth", name)
        if not value.isprintable():
            raise invalid(f"the header {name} cannot hold a line break or a control character", name)
    return headers


def _as_text(given: Any) -> Any:
    """Python's callers give numbers and booleans as such."""
    if isinstance(given, dict):
        return {name: _as_text(value) for name, value in given.items()}
    if isinstance(given, list):
        return list(map(_as_text, given))
    return str(given).lower() if isinstance(given, int | float) else given


def _place(name: str) -> str:
    if is_in_body(name):
        try:
            steps = steps_of(name)
        except ValueError as error:
            raise invalid(str(error)) from None
        if not all(isinstance(step, str) for step in steps):
            raise invalid("a place in the body is a path of keys, such as $.page.number")
    return name


def is_in_body(parameter: str) -> bool:
    return parameter.startswith(("$.", "$["))


Texts = BeforeValidator(_as_text)
HeaderName = Annotated[str, AfterValidator(_header_name)]
Headers = Annotated[dict[str, str], Texts, AfterValidator(_headers)]
Parameter = Annotated[str, Field(min_length=1), AfterValidator(_place)]
"""A query parameter's name, or a path in the body."""


class Success(Model):
    """For services that report failure inside a reply with status 200."""

    path: JsonPath
    """Where a reply says how it went, such as `$.code`."""
    equals: Late[Annotated[list[str], OneOrMany, Texts]] = Field(default_factory=list)
    """The values that mean success. With none, the path must be absent, null, false or empty."""
    message: JsonPath | None = None
    """Where a reply says what went wrong."""


class Paging(Model):
    by: Late[Literal["page", "offset", "cursor", "link", "none"]]
    """What the next request has. `page` is the next number and `offset` the number of rows so far; both end
    at an empty page, or at the `total`. `cursor` and `link` are what the last reply gave, and end at a reply
    with none. `none` takes the first page alone.
    """
    parameter: Parameter | None = None
    """Carries the page, offset or cursor, and is by default called so. `$.a.b` is a place in the body. Give
    the page size in `query` or `body`.
    """
    start: Late[Count | None] = None
    """The first page, by default 1; or the first offset, by default 0."""
    next: JsonPath | None = None
    """Where a reply has the next cursor or link, such as `$.next_cursor` or `$.data[-1].id`. Without it, a
    link is taken from the `Link` header.
    """
    more: JsonPath | None = None
    """Where a reply has a flag such as `has_more`. Paging ends where that is false."""
    total: JsonPath | None = None
    """Where a reply has the number of all rows. Getting fewer is an error."""
    on_repeat: Late[Literal["fail", "end"]] = "fail"
    """Paging stops when a cursor, a link or a whole page's rows come again. With `fail` nothing is loaded;
    with `end`, the earlier pages are.
    """
    max_pages: Late[Positive] = 100_000
    """Needing more pages than these is an error."""

    @model_validator(mode="after")
    def _check(self) -> Self:
        ways = {"parameter": "page offset cursor", "start": "page offset", "next": "cursor link"}
        for name, takers in ways.items():
            if getattr(self, name) is not None and self.by not in takers.split() and "${" not in self.by:
                raise invalid(f"paging by {self.by} takes no {name}", name)
        if self.by == "cursor" and self.next is None:
            raise invalid("paging by cursor needs next, the path of the next cursor in a reply", "by")
        return self


class Since(Model):
    """Ask only for the rows at or past where the last load ended."""

    field: JsonPath
    """The path, in each row, of a number or a year-first time that grows. A time with no zone counts as
    UTC.
    """
    parameter: Parameter
    """Carries the greatest value that was loaded. `$.a.b` is a place in the body. The service should give
    rows at or past it; if only those past it, set a `lookback`.
    """
    start: Annotated[str | None, Texts] = None
    """What the first load sends; by default nothing."""
    lookback: Annotated[str | None, Texts] = None
    """How far before that value to ask again, for rows that show up late: `15m`, or a number."""
    spelling: str | None = None
    """How to send a time: `seconds`, `milliseconds`, or a pattern like `%Y-%m-%d`. By default as it came."""
    template: str = "{}"
    """The parameter's text, with `{}` for the value, as in `Modified ge {}`."""
    key: Late[Annotated[list[JsonPath], OneOrMany]] = Field(default_factory=list)
    """The fields by which a row that comes again is known; by default all."""
    name: Annotated[str | None, Field(max_length=100)] = None
    """Names the position. Without it, the load starts afresh when the path, `query`, `headers` or `body`
    change, as they do if they hold the date; or the connection's name, `headers` or `secret_query`, unless it
    has a `namespace`.
    """

    @model_validator(mode="after")
    def _check(self) -> Self:
        if "{}" not in self.template and "${" not in self.template:
            raise invalid("template needs {} where the value goes", "template")
        return self


class _Request(Model):
    query: Annotated[dict[str, str | list[str] | None], Texts] = Field(default_factory=dict)
    """Query parameters. A list repeats its name, and one with no value is left out."""
    headers: Headers = Field(default_factory=dict)
    """Further headers, with their values."""
    body: Annotated[str | None, BeforeValidator(json_text), JsonText] = None
    """JSON, as text: `'{"shop": "${shop}", "least": ${least}}'`. A parameter inside a string is escaped text;
    standing alone, it is a value of its type.
    """
    success: Success | None = None
    """How a reply with status 200 tells of failure."""


class HttpSource(_Request):
    method: Late[Literal["GET", "POST"]] = "GET"
    """A `POST` is taken to change nothing, and is retried. It takes the grant `run` on the connection."""
    paging: Paging | None = None
    """How to get further pages. By default, by the `Link` header."""
    since: Since | None = None
    """How to ask only for what is new."""

    @model_validator(mode="after")
    def _check(self) -> Self:
        places = [part.parameter or "" for part in (self.paging, self.since) if part]
        if self.method == "GET" and (self.body is not None or any(map(is_in_body, places))):
            raise invalid("only method POST has a body", "body" if self.body else "method")
        return self


class HttpTarget(_Request):
    method: Late[Literal["POST", "PUT", "PATCH"]] = "POST"
    """Of each request."""
    batch: Late[Annotated[int, Field(ge=1, le=100_000)] | None] = None
    """Send lists of up to so many rows. By default each row has its own request, and `path` may name columns,
    as in `items/{sku}`.
    """
    rows: JsonPath | None = None
    """Where the rows go in `body`, such as `$.records`. By default they are the whole body."""
    idempotency_header: HeaderName | None = None
    """The header by which the service knows a repeated request, such as `Idempotency-Key`."""
    idempotency_key: Late[Literal["random", "content"]] = "random"
    """A `random` one is the same in a request's retries. One of its `content` is also the same in later runs,
    and for equal requests.
    """
    name: Annotated[str | None, Field(max_length=100)] = None
    """Names the target in checkpoints, which otherwise start afresh when the request changes."""

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.body is not None and self.rows is None:
            raise invalid("body needs rows, the place of the rows in it", "body")
        if self.idempotency_key == "content" and not self.idempotency_header:
            raise invalid("idempotency_key goes with idempotency_header", "idempotency_key")
        return self
