"""Where secrets stand in a text, and what is put in their place."""

import re
from collections.abc import Iterable, Iterator
from functools import cached_property

Span = tuple[int, int]
MASK = "***"


class Patterns:
    """In each, the group `it` is the secret. They are compiled when first used."""

    def __init__(self, *patterns: str) -> None:
        self._patterns = patterns

    @cached_property
    def _compiled(self) -> list[re.Pattern[str]]:
        return [re.compile(pattern, re.IGNORECASE | re.MULTILINE) for pattern in self._patterns]

    def spans(self, text: str, within: Span | None = None) -> Iterator[Span]:
        for pattern in self._compiled:
            yield from (found.span("it") for found in pattern.finditer(text, *within or ()))


def joined(spans: Iterable[Span]) -> list[Span]:
    """In their order, and with no overlap."""
    found: list[Span] = []
    for start, end in sorted(spans):
        if found and start < found[-1][1]:
            found[-1] = found[-1][0], max(end, found[-1][1])
        else:
            found.append((start, end))
    return found


def replaced(text: str, spans: Iterable[Span], values: Iterable[str]) -> str:
    parts, at = list[str](), 0
    for (start, end), value in zip(spans, values, strict=False):
        parts += text[at:start], value
        at = end
    return "".join([*parts, text[at:]])


def masked(text: str, spans: Iterable[Span]) -> str:
    """Its lines stay."""
    found = joined(spans)
    return replaced(text, found, (MASK + "\n" * text.count("\n", *span) for span in found))
