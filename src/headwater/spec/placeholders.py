"""The `${name}` syntax. `$${name}` stands for the text `${name}`."""

import re
from collections.abc import Callable

# A letter must follow the brace, which leaves PostgreSQL's $${"a": 1}$$ and $${1,2}$$ alone.
PATTERN = r"(?P<escape>\$)?\$\{(?P<name>[^\W\d][^{}]*)\}"
PLACEHOLDER = re.compile(PATTERN)


def names_in(text: str) -> list[str]:
    return [match["name"] for match in PLACEHOLDER.finditer(text) if not match["escape"]]


def sole_name(text: str) -> str | None:
    """The name, if the text is exactly one placeholder."""
    match = PLACEHOLDER.fullmatch(text)
    return match["name"] if match and not match["escape"] else None


def expand(text: str, value_of: Callable[[str], str]) -> str:
    """Replace each placeholder once; what `value_of` returns is not read again."""
    return PLACEHOLDER.sub(lambda match: match[0][1:] if match["escape"] else value_of(match["name"]), text)


def escape(text: str) -> str:
    """Text that expands to `text`."""
    return PLACEHOLDER.sub(lambda match: "$" + match[0], text)


def renamed(text: str, old: str, new: str) -> str:
    start = re.compile(rf"^\$\{{{re.escape(old)}(?=[\s.|+}}-])")
    return PLACEHOLDER.sub(lambda match: start.sub(lambda _: "${" + new, match[0]), text)
