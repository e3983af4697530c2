"""Passwords that were written into SQL."""

import re
from collections.abc import Sequence

from headwater.sql.dialects import DUCKDB, Dialect
from headwater.sql.lexer import Part, Token, tokens

_KEY = r"password|secret|token|api.?key|access.key|jaas\.config"
_SECRET = re.compile(
    rf"'[^']*(?:{_KEY})[^']*'\s*=\s*'(?!true'|false')((?:[^']|'')+)'"
    r"|[?&;]password=([^&;']+)|://[^\s:/@']*:([^\s@']+)@",
    re.IGNORECASE,
)
_SIGN = re.compile(rf"{_KEY}|pwd|credentials|identified|://", re.IGNORECASE)
_BEFORE = re.compile(
    rf"(?:'[^']*(?:{_KEY})[^']*' =|\b\w*(?:password|secret|secret_access_key|credentials)(?: [=(])?"
    r"|\bidentified(?: with \S+)? by)(?: n)?$",
    re.IGNORECASE,
)
_INSIDE = re.compile(
    r"(\b(?:password|pwd)=)(?:''.*?''|[^\s&;'\"]+)|(://[^\s:/@']*:)[^\s@']+(?=@)", re.IGNORECASE
)
_DEEPEST = 8
"""Of comments within comments. What lies deeper is hidden whole."""
_STRINGS = (Part.STRING, Part.ESCAPED_STRING, Part.CHOSEN_STRING)


def secrets_in(sql: str) -> list[str]:
    """Those in the options of Flink's connectors."""
    return ["".join(found).replace("''", "'") for found in _SECRET.findall(sql)]


def without_secrets(sql: str, dialect: Dialect = DUCKDB, depth: int = 0) -> str:
    """Those in options, clauses, URLs and connection strings. It reads as before, and its lines stay."""
    if not _SIGN.search(sql):
        return sql
    if depth > _DEEPEST:
        return "***" + "\n" * sql.count("\n")
    pieces, code = [], list[str]()
    for token in tokens(sql, dialect):
        pieces.append(_hidden(token, code[-5:], dialect, depth))
        if token.part not in (Part.SPACE, Part.COMMENT):
            code.append(token.text[:200])
    return "".join(pieces)


def _hidden(token: Token, before: Sequence[str], dialect: Dialect, depth: int) -> str:
    text = token.text
    is_bare = token.part in (Part.WORD, Part.QUOTED_NAME) and " ".join(before[-2:]).upper() == "IDENTIFIED BY"
    if is_bare or (token.part in _STRINGS and _BEFORE.search(" ".join(before))):
        return "'***" + "\n" * text.count("\n") + "'"
    if token.part is Part.COMMENT or token.part is Part.DOLLAR_STRING:
        # Either may hold code.
        start = (
            text.index("$", 1) + 1
            if token.part is Part.DOLLAR_STRING
            else len(text) - len(text.lstrip("-#/* "))
        )
        text = text[:start] + without_secrets(text[start:], dialect, depth + 1)
    elif token.part not in _STRINGS:
        return text
    return _INSIDE.sub(lambda found: f"{found[1] or found[2]}***", text)
