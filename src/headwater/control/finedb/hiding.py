"""Keeps out of finedb the passwords that people have pasted into definitions, and the values of their rows.

Secrets proper are in tables of the store that the projection never reads.
"""

import re
from collections.abc import Iterable
from typing import Any

from headwater.lineage.redaction import redacted
from headwater.spec.passwords.spans import MASK
from headwater.spec.passwords.words import IN_QUERIES, may_name_a_secret
from headwater.sql.passwords import text_without_secrets

_WORD = re.compile(r"[\w.-]*")
_FLAG = re.compile(r"--?[\w.-]+")
# From the first mark to the last, since a value may hold marks itself.
_QUOTED = re.compile(r"""(?:["“‘(\[{]|(?<![A-Za-z])')(?:.*["'”’)\]}]|.*)""", re.DOTALL)
_PLAIN_HEADERS = ("accept", "content-type")


def hidden(value: Any, within: str = "") -> Any:
    """`within` is the name of the field that holds it."""
    if isinstance(value, dict):
        return {
            key: _masked(own) if _is_secret(key, within) else hidden(own, key) for key, own in value.items()
        }
    if isinstance(value, list):
        pairs = zip([None, *value], value, strict=False)
        return [_masked(own) if _asks_for_secret(before, own) else hidden(own) for before, own in pairs]
    return (
        text_without_secrets(redacted(value))
        if isinstance(value, str) and not _WORD.fullmatch(value)
        else value
    )


def _is_secret(name: str, within: str) -> bool:
    """Services call the headers that carry their keys by all manner of names."""
    if within == "headers":
        return name.lower() not in _PLAIN_HEADERS
    return may_name_a_secret(name) or (within == "query" and name.lower() in IN_QUERIES)


def _asks_for_secret(flag: Any, argument: Any) -> bool:
    if flag in ("-u", "--user"):
        return ":" in str(argument)
    return isinstance(flag, str) and bool(_FLAG.fullmatch(flag)) and may_name_a_secret(flag)


def _masked(value: Any) -> Any:
    return value if isinstance(value, bool) else value and MASK


def value_of(name: str, value: Any) -> Any:
    """Of a parameter."""
    return _masked(value) if may_name_a_secret(name) else value


def without_values(error: str | None, values: Iterable[str | None] = ()) -> str | None:
    """An error may quote the row that it is about. `values` are those of that row, if they are known."""
    if error is None:
        return None
    for value in sorted(filter(None, values), key=len, reverse=True):
        if value in error:
            error = re.sub(rf"(?<![A-Za-z0-9]){re.escape(value)}(?![A-Za-z0-9])", MASK, error)
    return _QUOTED.sub(MASK, error)
