"""Splits a script into statements."""

import re
from collections.abc import Iterator
from itertools import groupby
from typing import NamedTuple

from headwater.sql.dialects import Dialect
from headwater.sql.lexer import Part, Token, tokens

_ROUTINES = {"TRIGGER", "PROCEDURE", "FUNCTION", "EVENT"}
_NOT_ROUTINES = {"TABLE", "VIEW", "INDEX"}
# Their openers are not counted, because IF and REPEAT are also functions.
_UNCOUNTED_BLOCKS = {"IF", "LOOP", "WHILE", "REPEAT", "FOR"}
_PLSQL = re.compile(
    r"(BEGIN|DECLARE|< <|CREATE( OR REPLACE)?( (NON)?EDITIONABLE)? "
    r"(FUNCTION|PROCEDURE|PACKAGE|TRIGGER|TYPE)) "
)


class Statement(NamedTuple):
    sql: str
    line: int


def split_statements(script: str, dialect: Dialect) -> list[Statement]:
    """The statements without their semicolons. The BEGIN … END body of a routine stays whole.

    So does a batch of T-SQL, since its variables end with it. It and a block of PL/SQL keep their semicolons.
    """
    statements = []
    line, counted = 1, 0
    code = [token for token in tokens(script, dialect) if _is_code(token)]
    for group in _groups(code) if dialect.separator == ";" else _separated(code, script, dialect):
        start, end = group[0].start, group[-1].start + len(group[-1].text)
        line += script.count("\n", counted, start)
        counted = start
        statements.append(Statement(script[start:end], line))
    return statements


def _is_code(token: Token) -> bool:
    # MySQL runs what stands in /*! … */, and MariaDB also /*M! … */.
    return token.part not in (Part.SPACE, Part.COMMENT) or token.text.startswith(("/*!", "/*M!"))


def _separated(code: list[Token], script: str, dialect: Dialect) -> Iterator[list[Token]]:
    def separates(index: int) -> bool:
        """It must be the only code on its line."""
        token = code[index]
        if token.text.upper() != dialect.separator:
            return False
        previous_end = code[index - 1].start + len(code[index - 1].text)
        return (index == 0 or "\n" in script[previous_end : token.start]) and (
            index + 1 == len(code) or "\n" in script[token.start : code[index + 1].start]
        )

    for is_separator, indexes in groupby(range(len(code)), separates):
        batch = [code[index] for index in indexes]
        if not is_separator and any(token.text != ";" for token in batch):
            yield from [batch] if dialect.separator == "GO" else _until_plsql(batch)


def _until_plsql(code: list[Token]) -> Iterator[list[Token]]:
    start = 0
    for end in (index for index, token in enumerate(code) if token.text == ";"):
        if _PLSQL.match("".join(f"{token.text.upper()} " for token in code[start : start + 5])):
            break
        if end > start:
            yield code[start:end]
        start = end + 1
    if start < len(code):
        yield code[start:]


def _groups(code: list[Token]) -> Iterator[list[Token]]:
    words = [token.text.upper() if token.part in (Part.WORD, Part.SIGN) else "" for token in code]
    start = parentheses = blocks = 0
    routine: bool | None = None
    for index, word in enumerate(words):
        before = words[index - 1] if index > start else ""
        if word == ";" and parentheses <= 0 and blocks <= 0:
            if index > start:
                yield code[start:index]
            start, parentheses, blocks, routine = index + 1, 0, 0, None
        elif word in ("(", ")"):
            parentheses += 1 if word == "(" else -1
        elif routine is None and index == start and words[index : index + 3] == ["BEGIN", "NOT", "ATOMIC"]:
            routine, blocks = True, 1
        elif routine is None and words[start] == "CREATE" and word in _ROUTINES | _NOT_ROUTINES:
            routine = word in _ROUTINES
        elif routine and before != "." and parentheses == 0:
            if word in ("BEGIN", "CASE") and before != "END":
                blocks += 1
            elif word == "END" and not _UNCOUNTED_BLOCKS.intersection(words[index + 1 : index + 2]):
                blocks -= 1
    if start < len(code):
        yield code[start:]


def may_change_views(sql: str) -> bool:
    return bool(re.search(r"\b(create|alter|drop|rename)\b[^;]{0,200}?\bview\b", sql, re.IGNORECASE))
