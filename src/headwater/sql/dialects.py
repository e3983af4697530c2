"""How each SQL dialect spells names and values, as data."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, date, datetime
from decimal import Decimal
from typing import Literal

from headwater.errors import BuildError
from headwater.spec.parameters import Value, as_text

_TRANSACT_TYPES = {"DATE": "date", "TIMESTAMP": "datetime2", "TIMESTAMPTZ": "datetimeoffset"}


@dataclass(frozen=True)
class Dialect:
    name: str
    """As sqlglot names it."""
    identifier_quote: str = '"'
    backslash_escapes: bool = False
    """In every string; and a double-quoted word is then a string too."""
    dollar_quotes: bool = False
    """$tag$…$tag$ strings, E'…' strings, and comments that nest."""
    hash_comments: bool = False
    bracket_names: bool = False
    typed_literals: bool = True
    zoned_literals: bool = True
    name_bytes: int | None = None
    """Longer names are cut in silence."""
    name_characters: int | None = None
    case_sensitive_columns: bool = False
    transact: bool = False
    """N'…' strings in which a backslash joins lines, ]] in names, comments that nest, and dates by CAST."""
    chosen_quotes: bool = False
    """q'[…]' strings."""
    boolean_literals: bool = True
    zoned_keyword: str = "TIMESTAMPTZ"
    separator: Literal[";", "GO", "/"] = ";"
    """GO ends a batch, which runs as one. A / ends a block of PL/SQL, and a semicolon any other statement."""

    def quote(self, *parts: str) -> str:
        mark = self.identifier_quote
        end = "]" if mark == "[" else mark
        return ".".join(mark + part.replace(end, end * 2) + end for part in parts)

    def quote_all(self, names: Sequence[str], prefix: str = "") -> str:
        return ", ".join(prefix + self.quote(name) for name in names)

    def string(self, text: str) -> str:
        escaped = escape_text(text, "'", backslashes=self.backslash_escapes)
        return f"N'{keep_line_ends(escaped)}'" if self.transact else f"'{escaped}'"

    def literal(self, value: Value) -> str:
        match value:
            case None | []:
                return "NULL"
            case list():
                return ", ".join(map(self.literal, value))
            case bool():
                return str(value).upper() if self.boolean_literals else str(int(value))
            case int() | Decimal():
                # Without the parentheses, 5-${x} would start a comment.
                return f"({as_text(value)})" if as_text(value).startswith("-") else as_text(value)
            case datetime() if value.tzinfo and self.zoned_literals:
                return self._typed(self.zoned_keyword, value.astimezone(UTC))
            case datetime():
                wall_time = value.astimezone(UTC).replace(tzinfo=None) if value.tzinfo else value
                return self._typed("TIMESTAMP", wall_time)
            case date():
                return self._typed("DATE", value)
        return self.string(value)

    def _typed(self, keyword: str, value: date) -> str:
        if self.transact:
            return f"CAST('{value}' AS {_TRANSACT_TYPES[keyword]})"
        return f"{keyword} '{value}'" if self.typed_literals else f"'{value}'"


def escape_text(text: str, quote: str, *, backslashes: bool) -> str:
    """`text` as it must be spelt inside a string that `quote` encloses."""
    if "\0" in text:
        raise BuildError("a value in SQL cannot hold the NUL character")
    return (text.replace("\\", "\\\\") if backslashes else text).replace(quote, quote * 2)


def keep_line_ends(text: str) -> str:
    """T-SQL drops a backslash with the line end after it, so it is given such a pair to drop."""
    return re.sub(r"\\(\r?\n)", r"\\\\\1\1", text)


POSTGRES = Dialect("postgres", dollar_quotes=True, name_bytes=63, case_sensitive_columns=True)
MYSQL = Dialect(
    "mysql", "`", backslash_escapes=True, hash_comments=True, zoned_literals=False, name_characters=64
)
SQLITE = Dialect("sqlite", bracket_names=True, typed_literals=False)
DUCKDB = Dialect("duckdb", dollar_quotes=True)
FLINK = Dialect("flink", "`", zoned_literals=False)
TSQL = Dialect(
    "tsql",
    "[",
    bracket_names=True,
    name_characters=128,
    transact=True,
    boolean_literals=False,
    separator="GO",
)
ORACLE = Dialect(
    "oracle",
    name_bytes=128,
    case_sensitive_columns=True,
    chosen_quotes=True,
    boolean_literals=False,
    zoned_keyword="TIMESTAMP",
    separator="/",
)
