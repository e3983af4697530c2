"""Steps through tokens that either succeed or raise, and the names and options made of them."""

from collections.abc import Callable, Iterable
from typing import NoReturn, TypeVar

from sqlglot import exp
from sqlglot.parser import Parser
from sqlglot.tokenizer_core import Token, TokenType

T = TypeVar("T")


class Cursor(Parser):
    def _fail(self, expected: str) -> NoReturn:
        # Raised at every error level: nothing here could go on without what is missing.
        found = f'"{self._find_sql(self._curr, self._curr) or self._curr.text}"' if self._curr else "the end"
        raise self._make_error(f"Expected {expected}, found {found}")

    def _need(self, parsed: T | None, expected: str) -> T:
        if parsed is None:
            self._fail(expected)
        return parsed

    def _peek(self, distance: int) -> Token | None:
        index = self._index + distance
        return self._tokens[index] if index < self._tokens_size else None

    def _word(self, distance: int = 0) -> str:
        """The text of a token ahead in upper case, or nothing if it is quoted."""
        token = self._peek(distance)
        return token.text.upper() if token and token.token_type not in self.TEXT_MATCH_EXCLUDED_TOKENS else ""

    def _accept(self, phrase: str) -> bool:
        return self._match_text_seq(*phrase.split())

    def _expect(self, phrase: str) -> None:
        if not self._accept(phrase):
            self._fail(phrase if phrase[0].isalpha() else f'"{phrase}"')

    def _accept_any(self, phrases: Iterable[str]) -> str | None:
        return next((phrase for phrase in phrases if self._accept(phrase)), None)

    def _expect_any(self, phrases: Iterable[str]) -> str:
        return self._accept_any(phrases) or self._fail("one of " + ", ".join(phrases))

    def _list(self, item: Callable[[], T]) -> list[T]:
        items = [item()]
        while self._match(TokenType.COMMA):
            last = items[-1]
            self._add_comments(last if isinstance(last, exp.Expr) else None)
            if self._word() == ")":
                break
            items.append(item())
        return items

    def _enclosed(self, item: Callable[[], T], marks: str = "()") -> list[T]:
        self._expect(marks[0])
        items = [] if self._word() == marks[1] else self._list(item)
        self._expect(marks[1])
        return items

    def _one_or_enclosed(self, item: Callable[[], T]) -> list[T]:
        return self._enclosed(item) if self._word() == "(" else [item()]

    def _at_name(self, distance: int = 0) -> bool:
        token = self._peek(distance)
        if token is None:
            return False
        return token.token_type in self.IDENTIFIER_TOKENS or self._word(distance).isidentifier()

    def _name(self) -> exp.Identifier:
        """Any word at all, for places where only a name can stand."""
        token = self._curr
        if not self._at_name() and token.token_type != TokenType.STRING:
            self._fail("a name")
        quoted = not self._word()
        self._advance()
        return self.expression(exp.Identifier(this=token.text, quoted=quoted), token)

    def _path(self) -> list[exp.Identifier]:
        parts = [self._name()]
        while self._match(TokenType.DOT):
            parts.append(self._name())
        return parts

    def _dotted_name(self) -> exp.Expr:
        parts = self._path()
        return exp.Dot.build(parts) if len(parts) > 1 else parts[0]

    def _object_name(self) -> exp.Table:
        parts = self._path()
        comments = [comment for part in parts for comment in part.pop_comments()]
        if len(parts) > 3:
            table = exp.Table(catalog=parts[0], db=parts[1], this=exp.Dot.build(parts[2:]))
        else:
            table = exp.Table(**dict(zip(("this", "db", "catalog"), reversed(parts), strict=False)))
        return self.expression(table, comments=comments)

    def _text(self) -> exp.Expr:
        if self._curr.token_type not in self.STRING_PARSERS:
            self._fail("a string")
        text = self._need(self._parse_string(), "a string")
        # Strings on consecutive lines are one string.
        while self._match(TokenType.STRING):
            text.set("this", text.name + self._prev.text)
        return text

    def _integer(self) -> exp.Literal:
        if self._curr.token_type != TokenType.NUMBER or not self._curr.text.isdigit():
            self._fail("a whole number")
        self._advance()
        return self.expression(exp.Literal(this=self._prev.text, is_string=False), self._prev)

    def _scalar(self) -> exp.Expr:
        return self._need(self._parse_disjunction(), "an expression")

    def _operand(self) -> exp.Expr:
        return self._need(self._parse_bitwise(), "an expression")

    def _unquoted_text(self, *ends: str) -> exp.Literal:
        """The source up to one of `ends`, as options and settings were written before Flink 1.13."""
        first, index = self._curr, self._index
        while self._curr and self._word() not in ends:
            self._advance()
        if self._index == index:
            self._fail("a string")
        return self.expression(exp.Literal.string(self._find_sql(first, self._prev)), first)

    def _option_text(self, *ends: str) -> exp.Expr:
        return self._text() if self._curr.token_type in self.STRING_PARSERS else self._unquoted_text(*ends)

    def _option(self) -> exp.Property:
        key = self._option_text("=", ",", ")")
        self._expect("=")
        return self.expression(exp.Property(this=key, value=self._option_text("=", ",", ")")))

    def _options(self) -> list[exp.Property]:
        return self._enclosed(self._option)
