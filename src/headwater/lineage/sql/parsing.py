"""From text to sqlglot's trees and back, and places in the text for issues."""

import logging
import re
from collections.abc import Sequence
from contextvars import ContextVar

from sqlglot import Dialect, ErrorLevel, exp
from sqlglot.errors import ParseError, SqlglotError
from sqlglot.tokenizer_core import Token, TokenType

from headwater.lineage.model import Issue

_NO_DATA_VERBS = (
    "ABORT|ANALYZE|ATTACH|BEGIN|CHECKPOINT|CLUSTER|COMMENT|COMMIT|DESC|DESCRIBE|DETACH|END|FLUSH|GRANT|LISTEN"
    "|LOCK|NOTIFY|OPTIMIZE|PRAGMA|REINDEX|RELEASE|RESET|REVOKE|ROLLBACK|SAVEPOINT|SET|SHOW|START|UNLOCK|USE"
    "|VACUUM"
)
_NO_DATA_OBJECTS = (
    "DATABASE|DOMAIN|EXTENSION|FUNCTION|INDEX|MACRO|POLICY|PROCEDURE|ROLE|SCHEMA|SEQUENCE|TRIGGER|TYPE|USER"
)
_NO_DATA = re.compile(
    rf"({_NO_DATA_VERBS}|(CREATE|ALTER|DROP)"
    rf"( OR REPLACE| UNIQUE| FULLTEXT| TEMP| TEMPORARY)* ({_NO_DATA_OBJECTS}))\b"
)
_CHANGES_NO_COLUMN = re.compile(
    r"^ALTER TABLE [^,]+ (OWNER TO|(EN|DIS)ABLE (TRIGGER|KEYS|ROW LEVEL)|REPLICA IDENTITY)\b[^,]*$"
)
_QUOTED = (TokenType.STRING, TokenType.IDENTIFIER)
# Clauses that sqlglot cannot always parse, and that have no bearing on lineage.
_IDLE_CLAUSES = {
    "ON": (["ON", "COMMIT", "DROP"],),
    "OVERRIDING": (["OVERRIDING", "SYSTEM", "VALUE"], ["OVERRIDING", "USER", "VALUE"]),
}

# sqlglot logs the text of a statement that it cannot read. That becomes an issue here, and the
# text may hold a secret.
_parsing: ContextVar[bool] = ContextVar("parsing", default=False)
logging.getLogger("sqlglot").addFilter(lambda _: not _parsing.get())


class BindError(Exception):
    """SQL that cannot be read at all. `sources` are the ids of the tables that it seems to read."""

    def __init__(self, issue: Issue, sources: tuple[str, ...] = ()) -> None:
        super().__init__(issue.message)
        self.issue = issue
        self.sources = sources


class SqlText:
    """An expression's SQL. Generating it costs more than binding it, and most is never shown."""

    __slots__ = ("_dialect", "_node", "_text")

    def __init__(self, node: exp.Expr, dialect: Dialect) -> None:
        self._node = node
        self._dialect = dialect
        self._text: str | None = None

    def __str__(self) -> str:
        if self._text is None:
            try:
                self._text = self._node.sql(
                    self._dialect, comments=False, unsupported_level=ErrorLevel.IGNORE
                )
            except Exception:  # The edge holds even where sqlglot cannot write its expression back.
                self._text = ""
        return self._text


def place(node: exp.Expr) -> tuple[int | None, int | None]:
    """The line and column of the first name or literal in a node, if it was parsed from text."""
    for part in (*node.parts, node) if isinstance(node, exp.Column | exp.Table) else node.dfs():
        meta = part.meta
        if meta.get("line") is not None:
            # sqlglot records the column at which a token ends.
            return meta["line"], max(1, meta["col"] - (meta["end"] - meta["start"]))
    return None, None


def issue_at(node: exp.Expr, message: str) -> Issue:
    return Issue(message, *place(node))


def tokenize(sql: str, dialect: Dialect, line: int = 1) -> list[Token]:
    """The tokens of some SQL that starts at a given line of its script."""
    try:
        tokens = dialect.tokenize(sql)
    except SqlglotError:
        raise BindError(Issue("cannot parse the SQL: a quote or a comment is not closed", line, 1)) from None
    if tokens and tokens[0].token_type is TokenType.REPLACE:
        # sqlglot leaves REPLACE INTO unparsed. Its edges are an INSERT's, and padding keeps the places.
        return tokenize(sql[: tokens[0].start] + "INSERT " + sql[tokens[0].end + 1 :], dialect, line)
    for token in tokens if line > 1 else ():
        token.line += line - 1
    return tokens


def moves_no_data(tokens: Sequence[Token]) -> bool:
    """Whether a statement's first words settle that. sqlglot cannot parse many such statements."""
    if any(token.token_type is TokenType.SEMICOLON for token in tokens[:-1]):
        # Only a definition with a body is still one statement after a semicolon.
        if tokens[0].token_type is not TokenType.CREATE:
            return False
        if not any(token.token_type is TokenType.BEGIN for token in tokens):
            return False
    if (
        tokens
        and tokens[0].token_type is TokenType.ALTER
        and _CHANGES_NO_COLUMN.search(" ".join(token.text for token in tokens).upper())
    ):
        return True
    return not tokens or bool(_NO_DATA.match(" ".join(token.text for token in tokens[:6]).upper()))


def _without_idle_clauses(tokens: list[Token]) -> list[Token]:
    words = ["" if token.token_type in _QUOTED else token.text.upper() for token in tokens]
    idle: set[int] = set()
    for i, word in enumerate(words):
        if words[i : i + 3] in _IDLE_CLAUSES.get(word, ()):
            idle.update((i, i + 1, i + 2))
        elif word == "WITH" and words[i + 1 : i + 3] in (["DATA"], ["DATA", ";"]):
            idle.update((i, i + 1))
    return [token for i, token in enumerate(tokens) if i not in idle] if idle else tokens


def parse(tokens: list[Token], sql: str, dialect: Dialect) -> list[exp.Expr]:
    reset = _parsing.set(True)
    try:
        return [
            tree for tree in dialect.parser().parse(_without_idle_clauses(tokens), sql) if tree is not None
        ]
    except ParseError as error:
        detail = error.errors[0] if error.errors else {}
        near = detail.get("highlight") or ""
        column = max(1, (detail.get("col") or 1) - len(near) + 1)
        message = f'cannot parse the SQL near "{near}"' if near else "cannot parse the SQL"
        raise BindError(Issue(message, detail.get("line") or 1, column)) from None
    finally:
        _parsing.reset(reset)
