"""A job as the planner takes it. It is plain data, and holds passwords."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from headwater.errors import BuildError, FieldPath, HeadwaterError, Problem
from headwater.sql.dialects import FLINK
from headwater.sql.lexer import Part, Token, tokens

_OPENING = re.compile(r"(EXECUTE )?STATEMENT SET BEGIN |(BEGIN STATEMENT SET|END) $|EXECUTE (?=INSERT)")


class Statement(NamedTuple):
    sql: str
    path: FieldPath = ()
    """To the part of the definition that it comes from."""
    line: int | None = None
    """Where it starts in a text that the user wrote. None if it was made for them."""
    column: int = 1
    file: str | None = None

    def __repr__(self) -> str:
        return f"Statement({self.path})"

    def error(self, cause: str, line: int | None = None, column: int | None = None) -> HeadwaterError:
        """The line and column are within the statement."""
        if self.line is None:
            return BuildError(cause, path=self.path)
        at = self.line + (line or 1) - 1
        place = f"line {at}" + (f", column {column + (self.column - 1) * (line == 1)}" if column else "")
        message = f"{self.file}, {place}: {cause}" if self.file else f"{place} of the SQL: {cause}"
        return BuildError(message, path=self.path, problems=[Problem(self.path, at, cause)])


@dataclass(frozen=True)
class Program:
    name: str
    statements: Sequence[Statement]
    is_batch: bool = False
    settings: Mapping[str, str] = field(default_factory=dict, repr=False)
    jars: Sequence[Path] = ()
    modules: Mapping[str, str] = field(default_factory=dict)
    """Python files, by their names."""
    python: Path | None = None
    """Here, with `apache-flink`. Only for a job that has Python functions."""
    secrets: Sequence[str] = field(default=(), repr=False)
    """Texts that nothing which Flink says may show."""


def statements_in(sql: str, path: FieldPath = (), file: str | None = None) -> Iterator[Statement]:
    """The inserts of a statement set come one by one, since all of a script's are one job."""
    line, counted = 1, 0
    for code in _groups(sql):
        words = "".join(f"{token.text.upper()} " for token in code[:5])
        if code := code[len(opening[0].split()) if (opening := _OPENING.match(words)) else 0 :]:
            start, end = code[0].start, code[-1].start + len(code[-1].text)
            line, counted = line + sql.count("\n", counted, start), start
            yield Statement(sql[start:end], path, line, start - sql.rfind("\n", 0, start), file)


def _groups(sql: str) -> Iterator[list[Token]]:
    code: list[Token] = []
    for token in tokens(sql, FLINK):
        if token.text == ";" and not _is_inside_a_set(code):
            yield code
            code = []
        # A hint may come last, and is no comment.
        elif token.part not in (Part.SPACE, Part.COMMENT) or (code and token.text.startswith("/*+")):
            code.append(token)
    yield code


def _is_inside_a_set(code: Sequence[Token]) -> bool:
    """One that is explained or compiled. Its inserts are no statements of the script."""
    if not code or code[0].text.upper() not in ("EXPLAIN", "COMPILE"):
        return False
    words = " ".join(token.text.upper() for token in code if token.part in (Part.WORD, Part.SIGN))
    return "STATEMENT SET BEGIN" in words and not words.endswith("; END")
