"""The names of the tables in a statement that could not be bound, read from its tokens alone."""

from collections.abc import Sequence

from sqlglot import exp
from sqlglot.tokenizer_core import Token, TokenType

from headwater.lineage.sql.habits import Habits

Name = tuple[str, ...]

_NAMES = (TokenType.VAR, TokenType.IDENTIFIER)
_READERS = (TokenType.SELECT, TokenType.UPDATE, TokenType.MERGE, TokenType.DELETE)
_BEFORE_TARGET = {
    TokenType.INSERT: TokenType.INTO,
    TokenType.MERGE: TokenType.INTO,
    TokenType.UPDATE: TokenType.UPDATE,
    TokenType.DELETE: TokenType.FROM,
    TokenType.CREATE: TokenType.TABLE,
}


def salvage(tokens: Sequence[Token], habits: Habits) -> tuple[Name | None, list[Name]]:
    """The table that is written, if any, and those that are read."""
    kinds = [token.token_type for token in tokens] + [TokenType.SEMICOLON] * 2
    ctes = {
        habits.key(token.text)
        for i, token in enumerate(tokens)
        if kinds[i + 1 : i + 3] == [TokenType.ALIAS, TokenType.L_PAREN]
    }
    target: Name | None = None
    awaited: TokenType | None = None
    sources: list[Name] = []
    # For each open parenthesis, whether it holds a query: the FROM of EXTRACT names no table.
    queries = [False]
    for i, kind in enumerate(kinds):
        if kind is TokenType.L_PAREN:
            queries.append(False)
        elif kind is TokenType.R_PAREN and len(queries) > 1:
            queries.pop()
        elif kind in _READERS:
            queries[-1] = True
        if awaited is None and len(queries) == 1:
            awaited = _BEFORE_TARGET.get(kind)
        if kind is awaited and target is None:
            target = _name(tokens, kinds, i + 1, habits)
        elif kind in (TokenType.FROM, TokenType.JOIN, TokenType.USING) and queries[-1]:
            name = _name(tokens, kinds, i + 1, habits)
            if (
                not name
                or kinds[i - 1] is TokenType.DISTINCT
                or kinds[i + 2 * len(name)] is TokenType.L_PAREN
            ):
                continue
            if len(name) > 1 or habits.key(name[0]) not in ctes:
                sources.append(name)
    return target or None, sources


def _name(tokens: Sequence[Token], kinds: Sequence[TokenType], at: int, habits: Habits) -> Name:
    parts = []
    while kinds[at] in _NAMES and tokens[at].text.upper() != "IF":
        parts.append(
            habits.spell(exp.Identifier(this=tokens[at].text, quoted=kinds[at] is TokenType.IDENTIFIER))
        )
        if kinds[at + 1] is not TokenType.DOT:
            break
        at += 2
    return tuple(parts)
