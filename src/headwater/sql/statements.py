"""Splits a script into statements."""

from collections.abc import Iterator
from typing import NamedTuple

from headwater.sql.dialects import Dialect
from headwater.sql.lexer import Part, Token, tokens

_ROUTINES = {"TRIGGER", "PROCEDURE", "FUNCTION", "EVENT"}
_NOT_ROUTINES = {"TABLE", "VIEW", "INDEX"}
# Their openers are not counted, because IF and REPEAT are also functions.
_UNCOUNTED_BLOCKS = {"IF", "LOOP", "WHILE", "REPEAT", "FOR"}


class Statement(NamedTuple):
    sql: str
    line: int


def split_statements(script: str, dialect: Dialect) -> list[Statement]:
    """The statements without their semicolons. The BEGIN … END body of a routine stays whole."""
    statements = []
    line, counted = 1, 0
    for group in _groups([token for token in tokens(script, dialect) if _is_code(token)]):
        start, end = group[0].start, group[-1].start + len(group[-1].text)
        line += script.count("\n", counted, start)
        counted = start
        statements.append(Statement(script[start:end], line))
    return statements


def _is_code(token: Token) -> bool:
    # MySQL runs what stands in /*! … */, and MariaDB also /*M! … */.
    return token.part not in (Part.SPACE, Part.COMMENT) or token.text.startswith(("/*!", "/*M!"))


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
