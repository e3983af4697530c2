"""What lineage changes in the parser of every dialect."""

import logging
import re
from collections.abc import Collection
from contextvars import ContextVar
from functools import cache
from typing import Any

from sqlglot import Dialect, exp
from sqlglot.errors import ParseError
from sqlglot.parser import Parser
from sqlglot.tokenizer_core import Token, TokenType

from headwater.lineage.limits import MAX_NESTING
from headwater.lineage.sql.text.script import UnreadableError

# Every other call stays as it was written, a name with arguments. sqlglot's own nodes for functions are
# made for translating them: they reorder, copy and drop arguments, and refuse counts they do not know.
_BUILT_FUNCTIONS = frozenset({"ARRAY", "COLUMNS", "STRUCT", "TABLE", "UNNEST"})
# These have parsers of their own, but no syntax of their own.
_PLAIN_CALLS = re.compile(
    r"(ARG_?)?M(AX|IN)(_BY|_NULL)?|REGR_\w+|APPROX_\w+|PERCENTILE(_APPROX)?|QUANTILE_\w+"
)
_ATOMS = frozenset({TokenType.VAR, TokenType.NUMBER, TokenType.STRING})
_EXPRESSION_ENDS = frozenset(
    TokenType[name] for name in "ALIAS COMMA DESC ELSE END FROM GROUP_BY ORDER_BY R_PAREN THEN WHEN".split()
)
_OPERAND_ENDS = _EXPRESSION_ENDS | {TokenType[name] for name in "AND EQ GT GTE LT LTE NEQ OR".split()}
_STEPS_PER_TOKEN = 25

# sqlglot logs the text that it cannot read. That becomes an issue here, and the text may hold a secret.
_parsing: ContextVar[bool] = ContextVar("parsing", default=False)
logging.getLogger("sqlglot").addFilter(lambda _: not _parsing.get())


class LineageParser(Parser):
    """Notes where each expression was written, and bounds the backtracking."""

    stopped_at = 0
    """The offset of the last error."""
    _steps: int
    _not_types: set[tuple[Any, ...]]
    _joins: dict[int, tuple[exp.Join | None, int]]

    def read(self, tokens: list[Token], sql: str, *, expression: bool = False) -> exp.Expr | None:
        self._steps = _STEPS_PER_TOKEN * len(tokens) + min(len(tokens), 3 * MAX_NESTING) ** 2 // 4
        self._joins, self._not_types = {}, set()
        method = type(self)._parse_expression if expression else type(self)._parse_statement
        quiet = _parsing.set(True)
        try:
            trees = self._parse(method, tokens, sql)
        finally:
            _parsing.reset(quiet)
        return trees[0] if trees else None

    def _make_error(self, message: str, token: Token | None = None) -> ParseError:
        # sqlglot raises and catches errors as it tries alternatives, and its own message is costly to make.
        at = token or self._curr
        self.stopped_at = at.start if at else len(self.sql)
        return ParseError(message)

    def _step(self) -> None:
        self._steps -= 1
        if self._steps < 0:
            raise UnreadableError("this statement can be read in too many ways", self._curr.start)

    def _parse_disjunction(self) -> exp.Expr | None:
        start = self._curr.start
        node = self._lone_operand(_EXPRESSION_ENDS) or super()._parse_disjunction()
        if node is not None:
            node.meta["span"] = (start, self._prev.end + 1)
        return node

    def _parse_range(self, this: exp.Expr | None = None, parse_is: bool = False) -> exp.Expr | None:
        return (this is None and self._lone_operand(_OPERAND_ENDS)) or super()._parse_range(this, parse_is)

    def _lone_operand(self, ends: frozenset[TokenType]) -> exp.Expr | None:
        """A name or a literal with no operator after it needs no descent through every kind of operator."""
        kind, following = self._curr.token_type, self._next.token_type
        if kind not in _ATOMS:
            return None
        if kind is TokenType.VAR and following is TokenType.DOT and self._index + 3 < self._tokens_size:
            name, after = self._tokens[self._index + 2 : self._index + 4]
            following = after.token_type if name.token_type is TokenType.VAR else following
        if following not in ends:
            return None
        return self._parse_column() if kind is TokenType.VAR else self._parse_atom()

    def _parse_equality(self, *args: Any, **kwargs: Any) -> exp.Expr | None:
        self._step()
        start = self._curr.start
        node = super()._parse_equality(*args, **kwargs)
        if node is not None:
            node.meta["span"] = (start, self._prev.end + 1)
        return node

    def _parse_types(self, *args: Any, **kwargs: Any) -> exp.Expr | None:
        self._step()
        # `date(…)` is read as a type before it is read as a call, so n of them nested take 2ⁿ steps.
        attempt = (self._index, *args, *kwargs.items())
        if attempt in self._not_types:
            return None
        node = super()._parse_types(*args, **kwargs)
        if node is None and self._index == attempt[0]:
            self._not_types.add(attempt)
        return node

    def _parse_id_var(self, *args: Any, **kwargs: Any) -> exp.Expr | None:
        self._step()
        return super()._parse_id_var(*args, **kwargs)

    def _parse_join(
        self,
        skip_join_token: bool = False,
        parse_bracket: bool = False,
        alias_tokens: Collection[TokenType] | None = None,
    ) -> exp.Join | None:
        # After a JOIN with no ON, sqlglot reads all later joins and goes back, so n of them take 2ⁿ steps.
        start = self._index
        if start in self._joins and not skip_join_token:
            join, end = self._joins[start]
            self._retreat(end)
            return join
        join = super()._parse_join(skip_join_token, parse_bracket, alias_tokens)
        if join:
            self._joins[start] = join, self._index
        return join

    def parse_set_operation(self, *args: Any, **kwargs: Any) -> exp.SetOperation | None:
        start = self._curr.start
        node = super().parse_set_operation(*args, **kwargs)
        if node is not None:
            node.meta["operator"] = start
        return node

    def _parse_table_alias(self, *args: Any, **kwargs: Any) -> exp.TableAlias | None:
        # The SET after a subquery or a joined table in UPDATE would be taken for its alias.
        return None if self._curr.token_type is TokenType.SET else super()._parse_table_alias(*args, **kwargs)

    def _parse_returning(self) -> exp.Returning | None:
        # T-SQL's OUTPUT … INTO takes any table and a list of its columns, and may precede a second OUTPUT.
        if not self._match(TokenType.RETURNING):
            return None
        expressions = self._parse_csv(self._parse_expression)
        into = self._match(TokenType.INTO) and self._parse_table(schema=True)
        if into:
            self._parse_returning()
        return self.expression(exp.Returning(expressions=expressions, into=into))


@cache
def parser_class(dialect: type[Dialect]) -> type[LineageParser]:
    own = dialect.parser_class
    functions = {name: build for name, build in own.FUNCTIONS.items() if name in _BUILT_FUNCTIONS}
    parsers = {
        name: parse for name, parse in own.FUNCTION_PARSERS.items() if not _PLAIN_CALLS.fullmatch(name)
    }
    tables = {"FUNCTIONS": functions, "FUNCTION_PARSERS": parsers}
    return type(f"Lineage{own.__name__}", (LineageParser, own), tables)
