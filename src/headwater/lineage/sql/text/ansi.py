"""The lenient default dialect, and what a script's own text tells of where it comes from."""

import re
from typing import ClassVar, Literal, NamedTuple

from sqlglot import Dialect, exp, tokens
from sqlglot.parsers.base import BaseParser
from sqlglot.tokenizer_core import TokenType


class Ansi(Dialect):
    """Whatever Hive, Spark, MySQL and PostgreSQL do not read in contrary ways."""

    SUPPORTS_COLUMN_JOIN_MARKS = True
    IDENTIFIERS_CAN_START_WITH_DIGIT = True

    class Tokenizer(tokens.Tokenizer):
        IDENTIFIERS: ClassVar = ['"', "`"]
        BYTE_STRINGS: ClassVar = [("e'", "'"), ("E'", "'")]
        BYTE_STRING_ESCAPES: ClassVar = ["'", "\\"]
        HEX_STRINGS: ClassVar = [("x'", "'"), ("X'", "'"), ("0x", "")]
        BIT_STRINGS: ClassVar = [("b'", "'"), ("B'", "'")]
        NUMERIC_LITERALS: ClassVar = {
            "L": "BIGINT",
            "S": "SMALLINT",
            "Y": "TINYINT",
            "BD": "DECIMAL",
            "D": "DOUBLE",
            "F": "FLOAT",
        }
        HEREDOC_STRINGS: ClassVar = ["$"]
        HEREDOC_TAG_IS_IDENTIFIER = True
        HEREDOC_STRING_ALTERNATIVE = TokenType.PARAMETER
        SINGLE_TOKENS: ClassVar = {**tokens.Tokenizer.SINGLE_TOKENS, "$": TokenType.HEREDOC_STRING}
        VAR_SINGLE_TOKENS: ClassVar = {"$"}
        KEYWORDS: ClassVar = {
            **tokens.Tokenizer.KEYWORDS,
            "(+)": TokenType.JOIN_MARKER,
            "@@": TokenType.SESSION_PARAMETER,
            "DISTINCTROW": TokenType.DISTINCT,
            "IGNORE": TokenType.IGNORE,
            "MINUS": TokenType.EXCEPT,
        }

    class Parser(BaseParser):
        STRING_ALIASES = True

        def _parse_convert(self, strict: bool, safe: bool | None = None) -> exp.Expr | None:
            # SQL Server puts the type first, and the value would be taken for a type's name.
            if self._curr.text.upper() not in _CONVERTED_TYPES or self._next.token_type not in _AFTER_TYPE:
                return super()._parse_convert(strict, safe)
            to = self._parse_types(allow_identifiers=True)
            self._match(TokenType.COMMA)
            values = self._parse_csv(self._parse_disjunction)
            return self.expression(exp.Cast(this=values[0] if values else None, to=to))


_AFTER_TYPE = (TokenType.COMMA, TokenType.L_PAREN)
_CONVERTED_TYPES = frozenset(
    """
    BIGINT BINARY BIT CHAR DATE DATETIME DATETIME2 DATETIMEOFFSET DECIMAL FLOAT INT INTEGER MONEY NCHAR
    NUMERIC NVARCHAR REAL SMALLDATETIME SMALLINT SMALLMONEY TIME TINYINT UNIQUEIDENTIFIER
    VARBINARY VARCHAR XML
    """.split()
)


class Accent(NamedTuple):
    dialect: Literal["tsql", "flink"] | None
    """A dialect that scripts cannot be cut or bound without."""
    backslashes: bool
    double_quotes: Literal["names", "strings", "either"]
    hive: bool


_COMMENTS = r"--[^\n]*|/\*(?s:.*?)(?:\*/|\Z)"
_STANDARD = re.compile(rf"""(?=[-/'"])(?:{_COMMENTS}|(?P<text>'(?:[^']++|'')*+(?:'|\Z)|"[^"]*+(?:"|\Z)))""")
_BACKSLASHED = re.compile(
    rf"""{_COMMENTS}|(?P<text>'(?:[^'\\]++|''|\\(?s:.?))*+(?:'|\Z)|"(?:[^"\\]++|\\(?s:.?))*+(?:"|\Z))"""
)
# Each pattern starts with a fixed word, which is searched for many times faster than a choice of words.
_TSQL = (
    r"\n[ \t]*+go[ \t]*+(?:\n|\Z)",
    r"declare\s++@",
    r"pivot\s*+\([^;]{0,300}?\bin\s*+\(\s*+\[",
    r"nocount\b",
    r"print\s++n?'",
    r"object_id\s*+\(",
    *(rf"{word}\s++(?:\[|##?[a-z])" for word in ("from", "into", "join", "table", "update")),
    r"create\s++(?:or\s++alter\b|proc\s|procedure\s++[\w.\[\]]++\s*+(?:\(\s*+)?(?:@|as\s(?!\s*+[$'])))",
    *(rf"{word}\s++(?:(?:insert|update|delete)[\s,]++)++as\s" for word in ("after", "instead of")),
)
_FLINK = (
    r"watermark\s++for\b",
    r"statement\s++set\b",
    r"descriptor\s*+\(",
    r"lateral\s++table\b",
    r"proctime\s*+\(\s*+\)",
    r"with\s*+\(\s*+'",
)
_HIVE = (r"insert\s++overwrite\b", r"lateral\s++view\b", r"stored\s++as\b", r"distribute\s++by\b")
_QUOTED_NAME = re.compile(r'(?:from|join|into|table|update|view|where|on|by)\s++"|\."|"\.')


def accent_of(sql: str) -> Accent:
    backslashes = ("\\'" in sql or '\\"' in sql) and _oddities(_BACKSLASHED, sql) <= _oddities(_STANDARD, sql)
    strings = _BACKSLASHED if backslashes else _STANDARD
    code = strings.sub(lambda match: match["text"][0] * 2 if match["text"] else " ", sql).lower()

    def shows(signs: tuple[str, ...]) -> bool:
        return any(re.search(sign, code) for sign in signs)

    hive = shows(_HIVE)
    backticks = "`" in code
    dialect: Literal["tsql", "flink"] | None = None
    if shows(_FLINK):
        dialect = "flink"
    elif not (hive or backticks) and shows(_TSQL):
        dialect = "tsql"
    if '"' in code and _QUOTED_NAME.search(code):
        return Accent(dialect, backslashes, "names", hive)
    return Accent(dialect, backslashes, "strings" if hive or backticks else "either", hive or backticks)


def _oddities(strings: re.Pattern[str], sql: str) -> int:
    """How many strings, read one way, look as if they ended in the wrong place."""
    return sum(
        "\n" in text or text[-1] != text[0] or len(text) == 1 or sql[match.end() : match.end() + 1].isalnum()
        for match in strings.finditer(sql)
        if (text := match["text"])
    )
