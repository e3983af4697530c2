"""Cuts a script at its separators, and takes out what only a client or a template engine reads.

It knows quotes and comments but no grammar, so a piece may be part of a routine's body.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from typing import NamedTuple

from sqlglot import Dialect

from headwater.lineage.sql.text.script import Script, UnreadableError, mask


@dataclass(frozen=True)
class Lexis:
    """How a dialect spells what can hide a semicolon."""

    strings: tuple[str, ...] = ("'",)
    names: tuple[tuple[str, str], ...] = (('"', '"'),)
    line_comments: tuple[str, ...] = ("--",)
    """As patterns."""
    nested_comments: bool = False
    backslashes: bool = False
    dollar_quotes: bool = False
    standard_quotes: bool = False
    r"""`\'` is handed on as `''`, for a tokenizer that knows no backslashes."""

    @classmethod
    def of(cls, dialect: Dialect) -> "Lexis":
        rules = dialect.tokenizer_class
        names = tuple((mark, mark) if isinstance(mark, str) else mark for mark in rules.IDENTIFIERS)
        return cls(
            strings=tuple(q for q in rules.QUOTES if isinstance(q, str) and (q, q) not in names),
            names=names,
            line_comments=tuple(re.escape(mark) for mark in rules.COMMENTS if isinstance(mark, str)),
            nested_comments=rules.NESTED_COMMENTS,
            backslashes="\\" in rules.STRING_ESCAPES,
            dollar_quotes=bool(rules.HEREDOC_STRINGS) or "$$" in rules.RAW_STRINGS,
        )


class Piece(NamedTuple):
    text: str
    """With comments blanked and placeholders masked, so that it is as long as it was."""
    start: int
    ends_batch: bool = False
    fault: UnreadableError | None = None


_PLACEHOLDER = (
    r"\$\{(?:[^{}\n;]|\$\{[^{}\n]{0,200}\}){0,200}+\}|\#\{[^{}\n]{1,200}\}|\$\[[^\]\n]{1,200}\]|\$\(\w+\)"
    r"|\{\{\s*[A-Za-z_](?s:.{0,1000}?)\}\}|\{%(?s:.{0,1000}?)%\}"
    # Those of psql, of PostgreSQL's extensions, of SQL*Plus, and Oracle's numbered ones.
    r"|(?<![\w:'\"\]) ]):'\w+'|(?<=[=,(<>] ):'\w+'|(?<![\w@'`])@\w+@(?![\w'`])"
    r"|(?:(?<=[=,(<>.])|(?<=[=,(<>] )|(?<=(?i:from|into|join) )|(?<=(?i:table) ))"
    r"&&?[A-Za-z_]\w*\.?(?<!\.(?![\w.]))"
    r"|(?:(?<=[=,(<>])|(?<=[=,(<>] )):\d++(?![\]:])"
)
_BATCH_END = r"(?:(?i:GO)(?:[ \t]+\d+)?;?[ \t]*(?:--[^\n]*)?|/[ \t]*)$"
_DELIMITER = r"(?i:DELIMITER)[ \t]+(?P<delimiter>[^\s=:]\S{0,9})[^\n]*"
# Lines for psql, sqlite3, BTEQ, Beeline, SQL*Plus, sqlcmd and notebooks.
_CLIENT_LINE = re.compile(
    rf"""\s*(?:(?P<batch>{_BATCH_END})|{_DELIMITER}
    |(?:[\\.!%][A-Za-z!]|@@?[\w./]++(?![ \t]*:?=)|:(?i:setvar|r|connect|on[ ]error)[ \t]
    |(?i:PROMPT|REM|REMARK|SPOOL|WHENEVER|DEFINE|UNDEFINE|SOURCE|SHOW[ \t]+ERR\w*
    |SET[ \t]+(?:DEFINE|ECHO|FEEDBACK|HEADING|LINESIZE|PAGESIZE|SERVEROUT\w*|TERMOUT|TIMING|VERIFY))
    (?=[ \t;]|$)
    (?![ \t]*(?::=|[\w.%]+(?:\([\d, ]+\))?(?:[ \t]*:=.*)?;)))[^\n]*
    |(?i:EXIT|QUIT)[ \t]*(?=\n\s*\Z))""",
    re.VERBOSE | re.MULTILINE,
)
_NEXT_STATEMENT = re.compile(
    r";[ \t]*(?:--.*)?\n\s*(?:--.*\n\s*)*(?i:INSERT|CREATE|SELECT|WITH|UPDATE|DELETE|MERGE)\b"
)
_LINE_END = re.compile(r";[ \t]*\n")
_COMMENT_MARK = re.compile(r"/\*|\*/")
_FROM_STDIN = re.compile(r"\s*COPY\b[^;]*?\bFROM\s+STDIN\b", re.IGNORECASE)
_DATA_END = re.compile(r"^\\\.$", re.MULTILINE)
_NOT_SPACE = re.compile(r"\S")
_GLUED = re.compile(r"\w")


def _enclosed(opener: str, closer: str, *, backslashes: bool = False) -> str:
    start, end = re.escape(opener), re.escape(closer)
    escape = r"|\\(?s:.)" if backslashes else ""
    other = rf"[^{re.escape(closer[0])}\\]" if backslashes else f"[^{re.escape(closer[0])}]"
    inner = f"{end}{end}" if len(closer) == 1 else f"(?!{end}){re.escape(closer[0])}"
    return f"{start}(?:{other}++|{inner}{escape})*+{end}"


@cache
def _pattern(lexis: Lexis, delimiter: str) -> re.Pattern[str]:
    quotes = sorted(lexis.strings, key=len, reverse=True)
    strings = [
        r"(?<=\b[qQ])'(?:\[(?s:.*?)\]|\{(?s:.*?)\}|\((?s:.*?)\)|<(?s:.*?)>|(?P<q>[!#|~^])(?s:.*?)(?P=q))'",
        r"(?<=\b[rR])(?:'[^']*'|" + '"[^"]*")',
        r"(?<=\b[eE])" + _enclosed("'", "'", backslashes=True),
        *(_enclosed(quote, quote, backslashes=lexis.backslashes) for quote in quotes),
    ]
    openers = [*quotes, *(opener for opener, _ in lexis.names)]
    rules = {
        "custom": re.escape(delimiter) if delimiter != ";" else "",
        "placeholder": _PLACEHOLDER,
        "comment": "|".join(f"{mark}[^\n]*" for mark in lexis.line_comments) + r"|\{\#(?s:.{0,1000}?)\#\}",
        "executable": r"/\*M?!\d*",
        "block": r"/\*",
        "closer": r"\*/(?!\*)",
        "string": "|".join(strings),
        "name": "|".join(_enclosed(*marks) for marks in lexis.names),
        "dollar": r"(?<![\w$])\$(?:[^\W\d]\w*)?\$" if lexis.dollar_quotes else "",
        "unclosed": "|".join(map(re.escape, openers)),
        "semicolon": ";",
        "line": rf"\n[ \t]*+(?:{_BATCH_END}|(?={_DELIMITER}))",
        "typographic": "[，；‘’“”]",
    }
    first = re.escape("".join({*"$#{&@:-/*';\n，；‘’“”\"", delimiter[0], *(mark[0] for mark in openers)}))
    either = "|".join(f"(?P<{kind}>{rule})" for kind, rule in rules.items() if rule)
    return re.compile(f"(?=[{first}])(?:{either})", re.MULTILINE)


def pieces(script: Script, lexis: Lexis) -> Iterator[Piece]:
    cutter = _Cutter(script.text, lexis)
    while cutter.at < len(script.text):
        yield cutter.piece()


class _Cutter:
    def __init__(self, text: str, lexis: Lexis) -> None:
        self.at = 0
        self._text, self._lexis, self._delimiter = text, lexis, ";"
        self._start = 0
        self._edits: list[tuple[int, str]] = []
        self._in_executable_comment = False

    def piece(self) -> Piece:
        text = self._text
        self._start, self._edits = self.at, []
        blank = True
        fault: UnreadableError | None = None
        swallowing: tuple[int, int] | None = None
        while True:
            while blank and (line := _CLIENT_LINE.match(text, self.at)):
                self.at = self._start = line.end()
                self._edits, self._delimiter = [], line["delimiter"] or self._delimiter
                if line["batch"]:
                    return Piece("", self.at, ends_batch=True)
            match = _pattern(self._lexis, self._delimiter).search(text, self.at)
            if not match:
                return self._cut(len(text), len(text), fault=fault)
            kind, (begin, end) = match.lastgroup, match.span()
            blank = blank and not _NOT_SPACE.search(text, self.at, begin)
            self.at = end
            if kind in ("semicolon", "custom", "line"):
                if kind == "line" and self._goes_on(match):
                    continue
                return self._cut(begin, end, ends_batch=kind != "semicolon", fault=fault)
            if kind in ("comment", "block", "executable", "closer"):
                if not self._skip_comment(kind, begin):
                    return self._cut(begin, len(text), fault=self._fault("this comment is not closed", begin))
                continue
            blank = False
            if kind == "placeholder":
                self._edits.append((begin, mask(match[0])))
            elif kind == "typographic":
                message = f"{match[0]} is not SQL: type it in ASCII, or quote the name that holds it"
                fault = fault or self._fault(message, begin)
            elif kind == "dollar" and (close := text.find(match[0], end)) >= 0:
                self.at = close + len(match[0])
            elif kind in ("dollar", "unclosed"):
                ending = _LINE_END.search(text, begin)
                return self._unclosed(*swallowing or (begin, ending.start() if ending else len(text)))
            else:
                if not swallowing and (inside := _NEXT_STATEMENT.search(text, begin, end)):
                    swallowing = begin, inside.start()
                # After a missing quote, what the author meant as text lies outside the quotes.
                if swallowing and _GLUED.match(text, end):
                    return self._unclosed(*swallowing)
                if kind == "string" and self._lexis.standard_quotes and "\\" in match[0]:
                    self._edits.append((begin, _with_doubled_quotes(match[0])))

    def _goes_on(self, line: re.Match[str]) -> bool:
        """Whether a line is part of the statement after all: a `/` that divides, or a column called `go`."""
        following = _NOT_SPACE.search(self._text, line.end())
        if line[0].strip() == "/":
            return bool(following and not _AFTER_SLASH.match(self._text, following.start()))
        return self._text[max(line.start() - 80, 0) : line.start()].rstrip().endswith(",") and bool(
            line[0].strip()
        )

    def _skip_comment(self, kind: str, begin: int) -> bool:
        """Blank a comment, and say whether it ends. MySQL runs what is inside `/*! … */`."""
        if kind == "executable":
            self._in_executable_comment = True
        elif kind == "closer":
            if not self._in_executable_comment:
                return True
            self._in_executable_comment = False
        elif kind == "block":
            close = _nested_end(self._text, begin) if self._lexis.nested_comments else None
            self.at = close or self._text.find("*/", self.at) + 2
            if self.at < 2:
                return False
        self._edits.append((begin, _NOT_SPACE.sub(" ", self._text[begin : self.at])))
        return True

    def _fault(self, message: str, at: int) -> UnreadableError:
        return UnreadableError(message, at - self._start)

    def _unclosed(self, quote: int, end: int) -> Piece:
        return self._cut(quote, end + 1, fault=self._fault("this quote is not closed", quote))

    def _cut(
        self, end: int, resume: int, *, ends_batch: bool = False, fault: UnreadableError | None
    ) -> Piece:
        parts: list[str] = []
        at = self._start
        for start, replacement in self._edits:
            if start < end:
                parts += (self._text[at:start], replacement)
                at = start + len(replacement)
        text = "".join((*parts, self._text[at:end]))
        self.at = resume
        if _FROM_STDIN.match(text) and (rows := _DATA_END.search(self._text, resume)):
            self.at = rows.end()
        return Piece(text, self._start, ends_batch, fault)


_AFTER_SLASH = re.compile(
    r"(?i:INSERT|CREATE|SELECT|WITH|UPDATE|DELETE|MERGE|BEGIN|DECLARE|DROP|ALTER|TRUNCATE|COMMIT|GRANT|EXEC"
    r"|EXECUTE|CALL|SET|SHOW|PROMPT|EXIT|COMMENT)\b|--|/\*"
)


def _nested_end(text: str, start: int) -> int | None:
    """None if the comment never closes when read as nesting: one may well mention a path such as `a/*`."""
    depth = 0
    for mark in _COMMENT_MARK.finditer(text, start, start + 100_000):
        depth += 1 if mark[0] == "/*" else -1
        if depth == 0:
            return mark.end()
        if depth > 8:
            break
    return None


def _with_doubled_quotes(string: str) -> str:
    quote = string[0]
    body = re.sub(r"(?s)\\(.)", lambda match: quote * 2 if match[1] == quote else match[0], string[1:-1])
    return quote + body + quote
