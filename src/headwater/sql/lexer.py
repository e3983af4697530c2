"""Tells code from strings, quoted names and comments: enough to split scripts and place parameters."""

import re
from collections.abc import Iterator
from enum import StrEnum
from functools import cache
from typing import NamedTuple

from headwater.spec import placeholders
from headwater.sql.dialects import Dialect


class Part(StrEnum):
    SPACE = "space"
    COMMENT = "comment"
    STRING = "string"
    ESCAPED_STRING = "escaped_string"
    """A string in which a backslash escapes."""
    DOLLAR_STRING = "dollar_string"
    CHOSEN_STRING = "chosen_string"
    """Oracle's q'[…]', in which nothing escapes."""
    QUOTED_NAME = "quoted_name"
    WORD = "word"
    """Letters, digits and placeholders with nothing between them."""
    SIGN = "sign"


class Token(NamedTuple):
    part: Part
    text: str
    start: int


def _enclosed(mark: str, escape: str = "") -> str:
    # An unclosed token runs to the end, and the database reports it.
    pair = r"|\\.?" if escape else ""
    return f"{mark}(?:[^{mark}{escape}]++|{mark}{mark}{pair})*+{mark}?"


@cache
def _pattern(dialect: Dialect) -> re.Pattern[str]:
    placeholder = re.sub(r"\(\?P<\w+>", "(?:", placeholders.PATTERN)
    line_comment = r"(?:--(?=\s|$)|\#)[^\n]*" if dialect.hash_comments else r"--[^\n]*"
    rules = [(Part.SPACE, r"\s+"), (Part.COMMENT, line_comment + r"|/\*.*?(?:\*/|\Z)")]
    if dialect.backslash_escapes:
        rules.append((Part.ESCAPED_STRING, _enclosed("'", r"\\") + "|" + _enclosed('"', r"\\")))
    if dialect.dollar_quotes:
        rules.append((Part.ESCAPED_STRING, "[eE]" + _enclosed("'", r"\\")))
        rules.append(
            (Part.DOLLAR_STRING, rf"(?!{placeholder})(?P<tag>\$(?:[^\W\d]\w*)?\$).*?(?:(?P=tag)|\Z)")
        )
    if dialect.chosen_quotes:
        bodies = r"\[.*?(?:\]'|\Z)|\(.*?(?:\)'|\Z)|\{.*?(?:\}'|\Z)|<.*?(?:>'|\Z)"
        rules.append((Part.CHOSEN_STRING, rf"[nN]?[qQ]'(?:{bodies}|(?P<mark>\S).*?(?:(?P=mark)'|\Z))"))
    names = [_enclosed('"')]
    if not dialect.dollar_quotes:
        names.append(_enclosed("`"))
    if dialect.bracket_names:
        names.append(r"\[(?:[^\]]++|\]\])*+\]?" if dialect.transact else r"\[[^\]]*\]?")
    rules += [
        (Part.STRING, _enclosed("'")),
        (Part.QUOTED_NAME, "|".join(names)),
        (Part.WORD, rf"(?:{placeholder}|\w)(?:{placeholder}|[\w$])*+"),
        (Part.SIGN, "."),
    ]
    return re.compile("|".join(f"(?P<{part}>{rule})" for part, rule in rules), re.DOTALL)


_COMMENT_MARK = re.compile(r"/\*|\*/")


def tokens(sql: str, dialect: Dialect, position: int = 0) -> Iterator[Token]:
    """Every character of `sql` from a position on, in tokens."""
    pattern = _pattern(dialect)
    while match := pattern.match(sql, position):
        end = match.end()
        if (dialect.dollar_quotes or dialect.transact) and sql.startswith("/*", position):
            end = _nested_comment_end(sql, position)
        yield Token(Part(str(match.lastgroup)), sql[position:end], position)
        position = end


def _nested_comment_end(sql: str, start: int) -> int:
    depth = 0
    for mark in _COMMENT_MARK.finditer(sql, start):
        depth += 1 if mark[0] == "/*" else -1
        if depth == 0:
            return mark.end()
    return len(sql)
