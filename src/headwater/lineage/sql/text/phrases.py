"""A run of tokens, with the few questions that can be answered without a grammar."""

import re
from collections.abc import Collection, Iterator, Sequence
from functools import cached_property
from itertools import pairwise

from sqlglot import exp
from sqlglot.tokenizer_core import Token, TokenType

from headwater.lineage.model import Issue
from headwater.lineage.sql.text.script import Script

STRINGS = frozenset(kind for kind in TokenType if kind.name.endswith("STRING"))
_QUOTED = STRINGS | {TokenType.IDENTIFIER}
OPENERS, CLOSERS = frozenset({"(", "[", "{", "CASE"}), frozenset({")", "]", "}", "END"})
_NAME_PART = re.compile(r"[\w.$-]+")
SIGILS = frozenset({"@", "@@", "#", ":", "$"})


class Phrase:
    """Tokens of one piece. Their offsets count from the piece's start."""

    def __init__(self, script: Script, start: int, text: str, tokens: Sequence[Token]) -> None:
        self.script, self.start, self.text, self.tokens = script, start, text, tokens

    def __len__(self) -> int:
        return len(self.tokens)

    def __getitem__(self, part: slice) -> "Phrase":
        return self.with_tokens(self.tokens[part])

    def with_tokens(self, tokens: Sequence[Token]) -> "Phrase":
        return Phrase(self.script, self.start, self.text, tokens)

    def without(self, start: int, stop: int) -> "Phrase":
        return self.with_tokens([*self.tokens[:start], *self.tokens[stop:]])

    @cached_property
    def words(self) -> list[str]:
        """Each token in upper case, or an empty string for one that is quoted."""
        return ["" if token.token_type in _QUOTED else token.text.upper() for token in self.tokens]

    def word(self, at: int) -> str:
        if not 0 <= at < len(self.tokens):
            return ""
        token = self.tokens[at]
        return "" if token.token_type in _QUOTED else token.text.upper()

    def has(self, at: int, *words: str) -> bool:
        return all(self.word(at + i) == word for i, word in enumerate(words))

    def after(self, at: int, *words: str) -> int:
        """The position after some words if they stand at `at`, and otherwise `at`."""
        return at + len(words) if self.has(at, *words) else at

    def string(self, at: int) -> str | None:
        return (
            self.tokens[at].text if at < len(self.tokens) and self.tokens[at].token_type in STRINGS else None
        )

    def is_name(self, at: int) -> bool:
        if not 0 <= at < len(self.tokens) or (token := self.tokens[at]).token_type in STRINGS:
            return False
        first = token.text[:1] if token.text != "#" else ""
        return (
            token.token_type is TokenType.IDENTIFIER
            or first.isalpha()
            or first in ("_", "#")
            or not first.isascii()
        )

    def is_keyword(self, at: int) -> bool:
        """Whether a word stands by itself, and is not the `end` of `t.end` or `@end`."""
        return self.word(at - 1) != "." and self.word(at - 1) not in ("@", "@@", "#")

    def outer(self, start: int = 0) -> Iterator[int]:
        """The positions outside parentheses and CASE. An opening mark counts as outside."""
        depth, words = 0, self.words
        for at in range(start, len(words)):
            word = words[at]
            if depth == 0:
                yield at
            if word in OPENERS:
                depth += self.is_keyword(at) if word == "CASE" else 1
            elif depth and word in CLOSERS:
                depth -= self.is_keyword(at) if word == "END" else 1

    def find(self, words: Collection[str], start: int = 0) -> int:
        """The first of some words outside parentheses, or else the length of the phrase."""
        found = (at for at in self.outer(start) if self.words[at] in words and self.is_keyword(at))
        return next(found, len(self))

    def past(self, at: int) -> int:
        """The position after a token, or after all that it opens."""
        return next((position for position in self.outer(at) if position > at), len(self))

    def inside(self, at: int) -> "Phrase":
        return self[at + 1 : self.past(at) - 1]

    def items(self) -> list["Phrase"]:
        """The parts between commas."""
        cuts = [-1, *(at for at in self.outer() if self.words[at] == ","), len(self)]
        return [self[start + 1 : stop] for start, stop in pairwise(cuts) if stop > start + 1]

    def name(self, at: int = 0) -> tuple[list[exp.Identifier], int]:
        """The parts of a dotted name, the first with any `@` or `#` before it, and the position after it."""
        parts: list[exp.Identifier] = []
        end, prefix = at, ""
        while self.word(at) in SIGILS:
            prefix, at = prefix + self.word(at), at + 1
        while self.is_name(at) or self._starts_with_digit(at):
            token, end = self.tokens[at], at + 1
            if token.token_type is TokenType.IDENTIFIER:
                parts.append(exp.Identifier(this=prefix + token.text, quoted=True))
            else:
                # A tokenizer cuts up names such as `my-project.2020_sales`.
                while self._joined(end) and _NAME_PART.fullmatch(self.word(end)) and self._goes_on(end):
                    end += 1
                written = prefix + self.text[token.start : self.tokens[end - 1].end + 1]
                parts += [exp.Identifier(this=part, quoted=False) for part in written.split(".") if part]
            if self.word(end) != ".":
                break
            at, prefix = self.after(end + 1, "."), ""
        return parts, end

    def _starts_with_digit(self, at: int) -> bool:
        word = self.word(at)
        lettered = not word.replace(".", "").isdigit() or (self._joined(at + 1) and self.is_name(at + 1))
        return word[:1].isdigit() and lettered

    def _goes_on(self, at: int) -> bool:
        """A dot or a hyphen belongs to an unquoted name only if more of one follows it."""
        return self.word(at) not in (".", "-") or (self._joined(at + 1) and self.word(at + 1)[:1].isalnum())

    def _joined(self, at: int) -> bool:
        return at < len(self.tokens) and self.tokens[at].start == self.tokens[at - 1].end + 1

    def starts_line(self, at: int) -> bool:
        return (
            0 < at < len(self.tokens) and "\n" in self.text[self.tokens[at - 1].end : self.tokens[at].start]
        )

    def token(self, kind: TokenType, text: str, at: int) -> Token:
        """A token that was not written, in the place of one that was."""
        near = self.tokens[min(at, len(self.tokens) - 1)]
        return Token(kind, text, start=near.start, end=near.end)

    def script_in(self, at: int) -> Script:
        """A string, as a script inside this one."""
        token = self.tokens[at]
        inside = self.text.find(token.text, token.start, token.end + 1)
        return Script(token.text, self.script, self.start + max(inside, token.start), verbatim=inside >= 0)

    def offset(self, at: int = 0) -> int:
        return self.tokens[min(at, len(self.tokens) - 1)].start if self.tokens else 0

    def issue(self, message: str, offset: int | None = None) -> Issue:
        return self.script.issue(self.start + (self.offset() if offset is None else offset), message)
