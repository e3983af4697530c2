"""sqlglot's tokens for a statement, made by one pattern where the text is plain.

sqlglot's tokenizer goes a character at a time, and takes a third of the time of parsing.
"""

import re
from functools import cache
from itertools import pairwise

from sqlglot import Dialect
from sqlglot.errors import TokenError
from sqlglot.tokenizer_core import Token, TokenType

# sqlglot makes one token of these, but statements are told apart word by word.
_STATEMENT_PHRASES = re.compile(r"(ADD|BEGIN|BULK|DEALLOCATE|DESCRIBE|FILE|LOCK|MSCK|RESET|UNLOCK|UPDATE) ")
_WORD_ENDS = r"(?![^\s(),.=<>+*/|-])"


class Tokenizer:
    def __init__(self, dialect: Dialect) -> None:
        own = dialect.tokenizer_class
        self._keywords = {
            text: kind for text, kind in own.KEYWORDS.items() if not _STATEMENT_PHRASES.match(text)
        }
        # After the first word of a command, such as FETCH or CALL, sqlglot would make one string of the rest.
        self._class = type(f"Lineage{own.__name__}", (own,), {"COMMANDS": set(), "KEYWORDS": self._keywords})
        self._dialect = dialect
        self._signs: dict[str, TokenType | None] = {}
        # Keywords that are more than one word, such as GROUP BY and NOT=.
        longer = {text: match[0] for text in self._keywords if (match := re.match(r"[A-Z_]+(?=\W)", text))}
        self._firsts = frozenset(longer.values())
        either = "|".join(r"\s+".join(map(re.escape, text.split())) for text in sorted(longer, reverse=True))
        self._phrases = re.compile(rf"(?:{either})(?!(?<=\w)\w)", re.IGNORECASE)

    def tokenize(self, text: str) -> list[Token]:
        """Raises sqlglot's TokenError. Tokens have offsets, but need not have lines."""
        return self.plain(text) or self.general(text)

    def general(self, text: str) -> list[Token]:
        tokens: list[Token] = self._class(dialect=self._dialect).tokenize(text)
        for sigil, token in pairwise(tokens if "#" in text else ()):
            # T-SQL's `#values` is a name, whatever the word.
            if sigil.token_type is TokenType.HASH and token.start == sigil.end + 1 and token.text.isalpha():
                token.token_type = TokenType.VAR
        return tokens

    def plain(self, text: str) -> list[Token] | None:
        """None if the text has anything that dialects read in different ways."""
        tokens = []
        keywords, firsts, name = self._keywords, self._firsts, TokenType.VAR
        at = resume = 0
        for space, word, number, quoted, sign in _ATOMS.findall(text):
            start = at + len(space)
            at = start + len(word or sign or number or quoted)
            if start < resume and at > start:
                continue
            if word:
                upper = word.upper()
                if upper in firsts and (phrase := self._phrases.match(text, start)):
                    if " " not in (spelt := " ".join(phrase[0].upper().split())):
                        return None
                    word, resume = spelt, phrase.end()
                    tokens.append(Token(keywords[word], word, 1, 1, start, resume - 1))
                else:
                    tokens.append(Token(keywords.get(upper, name), word, 1, 1, start, at - 1))
            elif number:
                tokens.append(Token(TokenType.NUMBER, number, 1, 1, start, at - 1))
            elif kind := self._kind(f"{quoted[0]}a{quoted[0]}" if quoted else sign):
                tokens.append(Token(kind, sign or quoted[1:-1], 1, 1, start, at - 1))
            else:
                return None
        return tokens

    def _kind(self, sign: str) -> TokenType | None:
        if sign not in self._signs:
            try:
                tokens = self.general(f"a {sign} a") if sign else []
            except TokenError:
                tokens = []
            self._signs[sign] = tokens[1].token_type if len(tokens) == 3 else None
        return self._signs[sign]


# The last alternative has no group, so that anything else is a match with none.
_ATOMS = re.compile(
    rf"""(\s*+)(?:([A-Za-z_]\w*+){_WORD_ENDS}
    |(?<!\.)(\d++(?:\.\d++)?)(?![^\s),=<>+*/|-])
    |('[^'\\]*+'|"[^"\\]++"|`[^`\\.]++`)(?!\s*+['"`])
    |(\((?!\+\))|[),]|\.(?![.\d:])|::(?=[A-Za-z])|[-+*/=<>!|]{{1,3}}+(?![-+*/=<>!|&@#?~^:%]))
    |\S)""",
    re.VERBOSE | re.ASCII,
)


@cache
def tokenizer_of(dialect: Dialect) -> Tokenizer:
    return Tokenizer(dialect)
