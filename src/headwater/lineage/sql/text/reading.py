"""Tokenizes and parses one statement, by the first of some dialects that can."""

import sys
from collections.abc import Iterator, Sequence
from functools import cache

from sqlglot import Dialect, exp
from sqlglot.errors import ParseError, TokenError

from headwater.lineage.limits import MAX_NESTING, MAX_STATEMENT_CHARACTERS
from headwater.lineage.sql.text.ansi import Ansi
from headwater.lineage.sql.text.parser import LineageParser, parser_class
from headwater.lineage.sql.text.phrases import CLOSERS, OPENERS, Phrase
from headwater.lineage.sql.text.pieces import Piece
from headwater.lineage.sql.text.repairs import repaired, without_placeholder
from headwater.lineage.sql.text.script import Script, UnreadableError, unmask
from headwater.lineage.sql.text.tokens import Tokenizer, tokenizer_of

QUERIES = (exp.Query, exp.Values, exp.Pivot, exp.Table)
CHANGES = (exp.Insert, exp.Update, exp.Delete, exp.Merge, exp.MultitableInserts)
TOO_DEEP = f"this statement is nested more than {MAX_NESTING} deep"
# sqlglot's parser takes up to some forty calls for each level of nesting. Python keeps them off the C stack.
_CALL_DEPTH = 1_000 + 40 * MAX_NESTING
_MAX_DROPPED_PLACEHOLDERS = 20


@cache
def dialect_named(name: str) -> Dialect:
    if name == "flink":
        from headwater.sql.flink import Flink

        return Flink()
    return Ansi() if name == "ansi" else Dialect.get_or_raise(name)


class Reader:
    def __init__(self, dialects: Sequence[str]) -> None:
        self._dialects = dialects
        self._tools: dict[str, tuple[Tokenizer, LineageParser]] = {}
        sys.setrecursionlimit(max(sys.getrecursionlimit(), _CALL_DEPTH))

    def phrase(self, script: Script, piece: Piece) -> Phrase:
        if len(piece.text) > MAX_STATEMENT_CHARACTERS:
            raise UnreadableError(f"this statement is longer than {MAX_STATEMENT_CHARACTERS:,} characters")
        for name in self._dialects:
            try:
                return Phrase(script, piece.start, piece.text, self._of(name)[0].tokenize(piece.text))
            except TokenError:
                continue
        raise UnreadableError("cannot parse the SQL: a quote is not closed, or a literal is malformed")

    def parse(self, phrase: Phrase, *, expression: bool = False) -> tuple[exp.Expr, list[tuple[int, str]]]:
        """A query, a change or an expression, with the placeholders that had to be left out to read it."""
        if not phrase:
            raise UnreadableError("cannot parse the SQL: something is missing here")
        _check_nesting(phrase)
        dropped: list[tuple[int, str]] = []
        while True:
            try:
                return self._by_any(phrase, expression), dropped
            except UnreadableError as error:
                shorter = without_placeholder(phrase, error.offset)
                if not shorter or len(dropped) == _MAX_DROPPED_PLACEHOLDERS:
                    raise
                phrase, token = shorter
                dropped.append((token.start, token.text))

    def _by_any(self, phrase: Phrase, expression: bool) -> exp.Expr:
        furthest = -1
        for name, attempt in self._attempts(phrase):
            parser = self._of(name)[1]
            try:
                tree = parser.read(list(attempt.tokens), attempt.text, expression=expression)
            except UnreadableError:
                raise
            except Exception as error:  # On odd input sqlglot raises more than its own errors.
                if isinstance(error, RecursionError) or isinstance(error.__cause__, RecursionError):
                    raise UnreadableError(TOO_DEEP) from None
                furthest = max(furthest, parser.stopped_at if isinstance(error, ParseError) else -1)
                continue
            if tree is not None and (expression or isinstance(tree.unnest(), QUERIES + CHANGES)):
                return tree
        at = next((i for i, token in enumerate(phrase.tokens) if token.end >= furthest), None)
        if at is None:
            raise UnreadableError("cannot parse the SQL: it ends too soon", phrase.offset(len(phrase)))
        # A string may be a secret.
        near = "a string" if phrase.string(at) is not None else f'"{unmask(phrase.tokens[at].text)[:60]}"'
        raise UnreadableError(f"cannot parse the SQL near {near}", phrase.offset(at))

    def _attempts(self, phrase: Phrase) -> Iterator[tuple[str, Phrase]]:
        for name in self._dialects:
            own = phrase if name == self._dialects[0] else self._again(phrase, name)
            if own:
                yield name, own
                if mended := repaired(own):
                    yield name, mended

    def _again(self, phrase: Phrase, name: str) -> Phrase | None:
        """The same text in another dialect's tokens, without any that were left out."""
        start = at = phrase.offset()
        parts: list[str] = []
        for token in phrase.tokens:
            if token.start >= at:
                parts += (" " * (token.start - at), phrase.text[token.start : token.end + 1])
                at = token.end + 1
        try:
            tokens = self._of(name)[0].tokenize("".join(parts))
        except TokenError:
            return None
        for token in tokens:
            token.start += start
            token.end += start
        return phrase.with_tokens(tokens)

    def _of(self, name: str) -> tuple[Tokenizer, LineageParser]:
        if name not in self._tools:
            dialect = dialect_named(name)
            self._tools[name] = tokenizer_of(dialect), parser_class(type(dialect))(dialect=dialect)
        return self._tools[name]


def _check_nesting(phrase: Phrase) -> None:
    depth = 0
    for at, word in enumerate(phrase.words if len(phrase) > MAX_NESTING else ()):
        if word in OPENERS:
            depth += 1
            if depth > MAX_NESTING:
                raise UnreadableError(TOO_DEEP, phrase.offset(at))
        elif word in CLOSERS:
            depth -= 1
