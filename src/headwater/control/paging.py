"""Lists come a page at a time. A cursor names the last item, so that no change makes a page skip one."""

import base64
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import cache
from typing import Annotated, Any, Generic, TypeVar

from pydantic import AwareDatetime, Field, TypeAdapter
from pydantic_core import to_json

from headwater.errors import DefinitionError

T = TypeVar("T")
S = TypeVar("S")
MAX_LIMIT = 1000

Limit = Annotated[int, Field(ge=1, le=MAX_LIMIT, description="The most items to give.")]
After = Annotated[str | None, Field(max_length=1000, description="The `next` of the page before.")]
Number = Annotated[int, Field(ge=0, le=2**31 - 1)]
Serial = Annotated[int, Field(ge=0, le=2**63 - 1)]
Moment = Annotated[
    AwareDatetime, Field(gt=datetime(1970, 1, 1, tzinfo=UTC), lt=datetime(9999, 1, 1, tzinfo=UTC))
]
Word = Annotated[str, Field(pattern=r"^[^\x00]*$")]


@dataclass(frozen=True)
class Page(Generic[T]):
    items: list[T]
    next: str | None
    """None on the last page."""


@dataclass(frozen=True)
class Listed(Generic[T]):
    """All of a list that is not paged."""

    items: list[T]


def page_of(found: Sequence[S], limit: int, key: Callable[[S], object], shown: Callable[[S], T]) -> Page[T]:
    """`found` was asked for one more than `limit`."""
    more = cursor_at(key(found[limit - 1])) if len(found) > limit else None
    return Page([shown(item) for item in found[:limit]], more)


def cursor_at(key: object) -> str:
    return base64.urlsafe_b64encode(to_json(key)).decode().rstrip("=")


def key_in(after: str | None, shape: Any) -> Any:
    """What `cursor_at` was given, if it has that shape."""
    try:
        return _adapter(shape).validate_json(base64.urlsafe_b64decode(after + "==")) if after else None
    except ValueError:
        raise DefinitionError("after must be the `next` of a page of the same list") from None


@cache
def _adapter(shape: Any) -> TypeAdapter[Any]:
    return TypeAdapter(shape)


def every(fetch: Callable[[str | None], Page[T]]) -> Iterator[T]:
    """The items of all pages. `fetch` is given each cursor."""
    page = fetch(None)
    yield from page.items
    while page.next:
        page = fetch(page.next)
        yield from page.items
