"""Hides the secrets that `spec.passwords` finds, and those that only the syntax of SQL shows."""

import re
from collections.abc import Callable, Iterator
from typing import NamedTuple

from headwater.spec.passwords import sure
from headwater.spec.passwords.spans import Patterns, Span, joined, masked
from headwater.spec.passwords.suspect import IN_OPTIONS, IN_PROGRAMS, IN_REMARKS, IN_STRINGS
from headwater.spec.passwords.words import CALLS, IDENTIFIED, SUSPECT, SUSPECT_IN_OPTIONS, may_hold_secrets
from headwater.sql.dialects import Dialect
from headwater.sql.lexer import Part, tokens

_CODE = rf"(?P<call>{CALLS}\()|(?P<sign>[();])"
# Dialects disagree on backslashes. A quote after one is taken to end its string where a string could end.
_STRING = r"'(?:[^'\\]++|''|\\'(?![\s,);|]|\Z)|\\[^']|\\)*+'"
_ANY_DIALECT = (
    rf"(?P<comment>--[^\n]*|^[ \t]*\#[ \t][^\n]*|/\*.*?(?:\*/|\Z))|(?P<string>{_STRING})"
    # Without this, each escaped quote in a string that never ends would be read to the end again.
    r"|(?P<unclosed>'.*)"
    rf'|(?P<string_or_name>"[^"\n]*+")|(?P<name>`[^`\n]*+`)|{_CODE}'
)
_FLAGS = re.IGNORECASE | re.DOTALL | re.MULTILINE
_AFTER_SECRET = rf"""(?:{SUSPECT}['"`]?\s*(?:=>|:=|=|\()?|{IDENTIFIED})\s*\Z"""
_AFTER_PROPERTY = rf"""[(,]\s*"?[\w.-]*?{SUSPECT}"?\s*=?\s*\Z"""
_ENDS_PROPERTY = re.compile(r"\s*(?:[,);]|\Z)")
_BARE = r"(\bIDENTIFIED\s++BY\s++)(?!PASSWORD\b|VALUES\b|[NE]')[\w$#]+"
# They hold even where a missing quote has turned the strings inside out.
_ANYWHERE = Patterns(
    rf"(?:{SUSPECT}|{SUSPECT_IN_OPTIONS})'\s*+=\s*+'(?P<it>(?:[^'\n]|'')*+)",
    rf'{IDENTIFIED}\s++(?P<mark>["`])(?P<it>(?:(?!(?P=mark)).)*+)',
)
# With no dialect, it is not known whether comments nest.
_COMMENT = re.compile(r"/\*.*\*/|--[^\n]*\n", re.DOTALL)
_LOOK_BACK = 120


class _Piece(NamedTuple):
    kind: str
    """A group of `_ANY_DIALECT`."""
    start: int
    end: int


def secrets_in(sql: str) -> list[str]:
    """The values of the sure ones, and of those that Flink's connectors take."""
    spans = joined([*sure.secrets_in(sql, "text"), *IN_OPTIONS.spans(sql)])
    return [sql[start:end].replace("''", "'") for start, end in spans]


def without_secrets(sql: str, dialect: Dialect | None = None) -> str:
    """It has the same lines and the same lineage."""
    if not (may_hold_secrets(sql) or re.search(rf"{CALLS}\(", sql, _FLAGS)):
        return sql
    sql = re.sub(_BARE, r"\1hidden", sql, flags=_FLAGS)
    pieces = _pieces(sql, dialect) if dialect else _matches(_ANY_DIALECT, sql, 0, len(sql))
    return masked(sql, [*sure.secrets_in(sql, "sql"), *_ANYWHERE.spans(sql), *_suspects(sql, pieces)])


def text_without_secrets(text: str) -> str:
    """Of a program or a note, or of a text that may be either."""
    suspects = (span for own in (IN_STRINGS, IN_REMARKS, IN_PROGRAMS) for span in own.spans(text))
    return masked(text, [*sure.secrets_in(text, "code"), *suspects])


def with_options(sql: str, change: Callable[[str, str], str]) -> str:
    """With each `'key' = 'value'` given the value that `change` makes of the two."""

    def changed(found: re.Match[str]) -> str:
        option = found["string"] and re.search(r"'([\w.-]+)'\s*=\s*\Z", _before(sql, found.start()))
        return f"'{change(option[1], found[0][1:-1])}'" if option else found[0]

    return re.sub(_ANY_DIALECT, changed, sql, flags=_FLAGS) if re.search(r"'\s*+=\s*+'", sql) else sql


def _before(sql: str, position: int) -> str:
    return sql[max(position - _LOOK_BACK, 0) : position]


def _lead(sql: str, position: int, code: str, code_end: int) -> str:
    return (code + sql[max(code_end, position - _LOOK_BACK) : position])[-_LOOK_BACK:]


def _matches(pattern: str, sql: str, start: int, end: int) -> Iterator[_Piece]:
    for found in re.compile(pattern, _FLAGS).finditer(sql, start, end):
        yield _Piece(str(found.lastgroup), *found.span())


def _pieces(sql: str, dialect: Dialect) -> Iterator[_Piece]:
    code_from = 0
    for part, text, start in tokens(sql, dialect):
        if part in (Part.SPACE, Part.WORD, Part.SIGN):
            continue
        yield from _matches(_CODE, sql, code_from, start)
        code_from = end = start + len(text)
        if part is Part.DOLLAR_STRING:
            # It may hold code.
            mark = text.index("$", 1) + 1
            yield from _matches(_ANY_DIALECT, sql, start + mark, end - mark)
            if not _is_code(text):
                yield from (
                    _Piece("secret", *own) for own in IN_STRINGS.spans(sql, (start + mark, end - mark))
                )
        elif part is Part.COMMENT:
            yield _Piece("comment", start, end)
        elif part is not Part.QUOTED_NAME:
            opening, mark = re.split("['\"]", text, maxsplit=1)[0], int(part is Part.CHOSEN_STRING)
            is_closed = len(text) > len(opening) + 1 and text[-1] == text[len(opening)]
            yield _Piece("string" if is_closed else "unclosed", start + len(opening) + mark, end - mark)
    yield from _matches(_CODE, sql, code_from, len(sql))


def _is_code(text: str) -> bool:
    return bool(re.search(r"\b(?:select|insert|update|delete|merge|begin)\b", text, _FLAGS))


def _suspects(sql: str, pieces: Iterator[_Piece]) -> Iterator[Span]:
    depth, secret_from = 0, None
    # The code before the last comment, without any comment, and where that one ends.
    code, code_end = "", 0
    for kind, start, end in pieces:
        if kind == "comment":
            code, code_end = _lead(sql, start, code, code_end).rstrip() + " ", end
        if kind == "call" or (kind == "sign" and sql[start] == "("):
            secret_from = depth if kind == "call" and secret_from is None else secret_from
            depth += 1
        elif kind == "sign":
            depth = depth - 1 if sql[start] == ")" else 0
            secret_from = None if secret_from is None or depth <= secret_from else secret_from
        elif kind == "secret":
            yield start, end
        elif kind in ("comment", "unclosed"):
            yield from (span for own in (IN_STRINGS, IN_REMARKS) for span in own.spans(sql, (start, end)))
        elif kind != "name":
            before, body = _before(sql, start), (start + 1, end - 1)
            if kind == "string":
                before, lead = (
                    re.sub(r"(?<=\W)(?:[NE]|N?Q')\Z", "", own, flags=_FLAGS)
                    for own in (before, _lead(sql, start, code, code_end))
                )
                # The first argument of s3 is an address, which lineage needs.
                is_argument = secret_from is not None and not re.search(r"\bs3\s*\(\s*\Z", before, _FLAGS)
                leads = {before, _COMMENT.sub(" ", before), lead}
                is_secret = is_argument or any(re.search(_AFTER_SECRET, own, _FLAGS) for own in leads)
            else:
                is_secret = bool(
                    _ENDS_PROPERTY.match(sql, end) and re.search(_AFTER_PROPERTY, before, _FLAGS)
                )
            yield from [body] if is_secret else IN_STRINGS.spans(sql, body)
