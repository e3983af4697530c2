"""Secrets that stand where nothing encrypts them, as in a header or in SQL. A bundle has a blank for each."""

import json
import re
from bisect import bisect
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from headwater.errors import FieldPath
from headwater.spec.passwords.spans import replaced
from headwater.spec.passwords.sure import BLANK, Language, is_literal, remarks_in, secrets_in
from headwater.spec.passwords.words import may_hold_secrets, names_a_secret

_MAPS = ("headers", "query", "token_fields", "options", "settings", "environment", "properties", "parameters")
_LANGUAGES: dict[str | int, Language] = {
    **dict.fromkeys(("script", "code", "body", "arguments"), "code"),
    **dict.fromkeys(("description", "notes", "comment"), "prose"),
    **dict.fromkeys(("sql", "query"), "sql"),
}
_WHERE = r"(?:host(?:name)?s?|port|url|uri|servers?|nodes|endpoint|user(?:name)?)"
_ADDRESS_NAME = re.compile(rf"{_WHERE}$", re.IGNORECASE)
_ADDRESS = re.compile(
    rf"""://[^\s/?;'"]+|>@[^\s/?;'"]+|{_WHERE}['"]?\s*[=:]\s*['"]?[^\s?&;,)'"]+| -h ?\S+""", re.IGNORECASE
)
_STATEMENT_END = re.compile(r";(?=[ \t]*\n|\s*create\b)", re.IGNORECASE)
_LABEL = re.compile(r"(\w+(?:[.-]\w+)*)\W*$")


@dataclass(frozen=True)
class PlainSecret:
    path: FieldPath
    place: str
    """Such as `steps.fetch.source.http.headers.X-Token`, which holds while steps come and go."""
    value: str
    audience: tuple[str | None, ...]
    """The connection that it is sent to, and the addresses and users that are named beside it."""
    language: Language | None = None
    """Of the text that it is a part of. None if it is all of its field."""
    is_remark: bool = False
    """It is in a comment or a description, so all works without it."""
    number: int = 0
    """Among those with the same place and audience."""

    @property
    def identity(self) -> object:
        return self.place, self.audience, self.is_remark, self.number


def plain_secrets(document: Mapping[str, Any]) -> list[PlainSecret]:
    if not may_hold_secrets(json.dumps(document, ensure_ascii=False)):
        return []
    found, counts = [], Counter[object]()
    for secret in _found(document, (), (), (None,), is_secret=False):
        found.append(replace(secret, number=counts[secret.identity]))
        counts[secret.identity] += 1
    return found


def writing(secrets: Sequence[PlainSecret], values: Sequence[str]) -> dict[FieldPath, Callable[[str], str]]:
    """The changes that put a value in the place of each of a document's secrets."""
    by_field: dict[tuple[FieldPath, Language | None], list[str]] = {}
    for secret, value in zip(secrets, values, strict=True):
        by_field.setdefault((secret.path, secret.language), []).append(value)
    return {path: partial(_written, language, own) for (path, language), own in by_field.items()}


def blanking(document: Mapping[str, Any]) -> dict[FieldPath, Callable[[str], str]]:
    return writing(secrets := plain_secrets(document), [BLANK] * len(secrets))


def _written(language: Language | None, values: Sequence[str], text: str) -> str:
    if language is None:
        return values[0]
    return replaced(text, secrets_in(text, language), values)


def _found(
    part: Any, path: FieldPath, place: tuple[str, ...], audience: tuple[str | None, ...], *, is_secret: bool
) -> Iterator[PlainSecret]:
    if isinstance(part, str):
        if is_secret and is_literal(part):
            yield PlainSecret(path, ".".join(place), part, audience)
        else:
            yield from _in_text(part, path, ".".join(place), audience)
    elif isinstance(part, list):
        for at, item in enumerate(part):
            label = str(item.get("name", at)) if isinstance(item, dict) else None
            flag = (
                part[at - 1]
                if at and path[-1] == "arguments" and _asks_for_secret(part[at - 1], item)
                else None
            )
            own = (*place, *filter(None, [label or flag]))
            yield from _found(item, (*path, at), own, audience, is_secret=is_secret or bool(flag))
    elif isinstance(part, dict):
        if path and path[-1] in _MAPS:
            audience += tuple(f"{key}={part[key]}" for key in sorted(part) if _is_address(key, part[key]))
        elif isinstance(connection := part.get("connection"), str):
            audience = (connection,)
        for key, value in part.items():
            is_own = _holds_secret(part, path, key)
            yield from _found(value, (*path, key), (*place, key), audience, is_secret=is_own)


def _holds_secret(part: Mapping[str, Any], path: FieldPath, key: str) -> bool:
    if path and path[-1] in _MAPS:
        return names_a_secret(key)
    if part.get("type", "text") != "text":
        return False
    if path[-2:-1] == ("parameters",):
        return key == "default" and names_a_secret(str(path[-1]))
    is_global = not path and part["kind"] == "parameter"
    return is_global and key in ("value", "preview_value") and names_a_secret(part["name"])


def _asks_for_secret(flag: Any, item: Any) -> bool:
    is_flag = bool(re.fullmatch(r"--?(?!-?no-)[\w.-]+", str(flag)))
    return is_flag and names_a_secret(flag) and not str(item).startswith("--")


def _is_address(key: str, value: Any) -> bool:
    """One that has a secret in it differs from its blanked self."""
    return bool(_ADDRESS_NAME.search(key)) and isinstance(value, str) and not secrets_in(value, "text")


def _language(path: FieldPath, text: str) -> Language:
    if path[0] == "files":
        return "sql" if str(path[-1]).lower().endswith(".sql") else "code"
    field = next(key for key in reversed(path) if isinstance(key, str))
    is_note = path[0] == "notes"
    return "prose" if is_note else _LANGUAGES.get(field, "sql" if "\n" in text else "text")


def _in_text(
    text: str, path: FieldPath, place: str, audience: tuple[str | None, ...]
) -> Iterator[PlainSecret]:
    if not (spans := secrets_in(text, language := _language(path, text))):
        return
    # All else is told from the blanked text, which is the same on both sides.
    blank = replaced(text, spans, [BLANK] * len(spans))
    ends = [found.end() for found in _STATEMENT_END.finditer(blank)] if language == "sql" else []
    bounds = zip([0, *ends], [*ends, len(blank)], strict=True)
    addresses = ["\n".join(sorted(set(_ADDRESS.findall(blank, *own)))) for own in bounds]
    edges, shift = [edge for own in remarks_in(blank, language) for edge in own], 0
    for start, end in spans:
        at = start + shift
        shift += len(BLANK) - (end - start)
        label = _LABEL.search(blank[max(at - 60, 0) : at].rpartition(BLANK)[2])
        is_in_address = blank.startswith("@", at + len(BLANK))
        yield PlainSecret(
            path,
            f"{place}.{'url_password' if is_in_address else label[1] if label else 'secret'}",
            text[start:end],
            (*audience, addresses[bisect(ends, at)]),
            language,
            is_remark=bool(bisect(edges, at) % 2),
        )
