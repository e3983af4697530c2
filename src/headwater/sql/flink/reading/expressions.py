"""Operators, literals and constructors."""

from sqlglot import exp
from sqlglot.parser import IsPredicatePrecedence
from sqlglot.tokenizer_core import TokenType

from headwater.sql.flink import nodes
from headwater.sql.flink.reading.calls import CallParser

_LITERAL_TYPES = ("DATE", "TIME", "TIMESTAMP")
_RANGE_TOKENS = (
    TokenType.BETWEEN, TokenType.IN, TokenType.IS, TokenType.LIKE, TokenType.OVERLAPS, TokenType.SIMILAR_TO,
)  # fmt: skip
_NEVER_NAMES = {TokenType.CASE, TokenType.IN, TokenType.IS, TokenType.NULL, TokenType.TABLE}


class ExpressionParser(CallParser):
    IS_PREDICATE_PRECEDENCE = IsPredicatePrecedence.LOW
    ID_VAR_TOKENS = CallParser.ID_VAR_TOKENS - _NEVER_NAMES
    ALIAS_TOKENS = ID_VAR_TOKENS
    ARRAY_CONSTRUCTORS = {}
    BITWISE = {}
    BRACKETS = frozenset({TokenType.L_BRACKET})
    COLUMN_OPERATORS = {TokenType.DOT: None}
    COLUMN_POSTFIX_TOKENS = frozenset({TokenType.L_PAREN, TokenType.L_BRACKET})
    EQUALITY = {**CallParser.EQUALITY, TokenType.LT_EQ_GT: exp.NullSafeEQ}
    FACTOR = {**CallParser.FACTOR, TokenType.DPIPE: exp.DPipe}
    PLACEHOLDER_PARSERS = {TokenType.PLACEHOLDER: lambda self: self.expression(exp.Placeholder())}
    RANGE_PARSERS = {token: CallParser.RANGE_PARSERS[token] for token in _RANGE_TOKENS}
    UNARY_PARSERS = {
        token: CallParser.UNARY_PARSERS[token] for token in (TokenType.PLUS, TokenType.DASH, TokenType.NOT)
    }

    def _parse_type(
        self, parse_interval: bool = True, fallback_to_identifier: bool = False
    ) -> exp.Expr | None:
        """One operand. sqlglot names this step for the typed literals that it tries first."""
        word = self._word()
        is_zoned = word == "TIMESTAMP" and (self._word(1), self._word(2)) == ("WITH", "LOCAL")
        if is_zoned or (word in _LITERAL_TYPES and self._next.token_type == TokenType.STRING):
            literal = exp.Cast(to=self._type(), this=self._text())
            literal.meta[nodes.SPELLING] = word
            return literal
        if self._at_interval():
            return self._interval()
        if word == "CASE" and self._word(1) != ".":
            return self._case()
        if word in ("ARRAY", "MAP", "MULTISET") and self._word(1) == "[":
            return self._parse_column_ops(self._collection())
        if word == "PI" and self._word(1) not in ("(", ".", "["):
            self._advance()
            return exp.Pi()
        if word.startswith("_") and self._next.token_type == TokenType.STRING:
            self._advance()
            return exp.Introducer(this=word, expression=self._text())
        if self._at_match_scope():
            self._advance()
            return exp.MatchRecognizeMeasure(window_frame=word, this=self._parse_column())
        return self._parse_atom() or self._parse_column()

    def _at_match_scope(self) -> bool:
        is_call = self._next.token_type in (TokenType.VAR, TokenType.FIRST, TokenType.NEXT)
        return self._word() in ("RUNNING", "FINAL") and is_call and self._word(2) == "("

    def _collection(self) -> exp.Expr:
        kind = self._expect_any(("ARRAY", "MAP", "MULTISET"))
        members = self._enclosed(self._scalar, "[]")
        if kind != "MAP":
            return self.expression((exp.Array if kind == "ARRAY" else nodes.Multiset)(expressions=members))
        if len(members) % 2:
            self._retreat(self._index - 1)
            self._fail("a value for the map's last key")
        keys, values = exp.Array(expressions=members[::2]), exp.Array(expressions=members[1::2])
        return self.expression(exp.VarMap(keys=keys, values=values))

    def _parse_bracket(self, this: exp.Expr | None = None) -> exp.Expr | None:
        while this is not None and self._match(TokenType.L_BRACKET):
            this = exp.Bracket(this=this, expressions=[self._scalar()], source_offset=1)
            self._expect("]")
        return this

    def _case(self) -> exp.Expr:
        self._expect("CASE")
        subject = None if self._word() == "WHEN" else self._scalar()
        branches = []
        self._expect("WHEN")
        while True:
            values = self._list(self._scalar)
            self._expect("THEN")
            condition = values[0] if len(values) == 1 else nodes.CommaList(expressions=values)
            branches.append(exp.If(this=condition, true=self._scalar()))
            if not self._accept("WHEN"):
                break
        default = self._scalar() if self._accept("ELSE") else None
        self._expect("END")
        return self.expression(exp.Case(this=subject, ifs=branches, default=default))

    def _parse_is(self, this: exp.Expr | None) -> exp.Expr | None:
        negated = self._accept("NOT")
        if self._accept("DISTINCT FROM"):
            node = exp.NullSafeEQ if negated else exp.NullSafeNEQ
            return self._build_predicate(node, this, self._operand())
        word = self._expect_any(("NULL", "TRUE", "FALSE", "UNKNOWN", "JSON", "EMPTY"))
        tested: exp.Expr
        if word == "JSON":
            tested = exp.JSON(this=self._accept_any(("VALUE", "SCALAR", "ARRAY", "OBJECT")))
        elif word == "EMPTY":
            tested = exp.var(word)
        else:
            tested = exp.Boolean(this=word == "TRUE") if word in ("TRUE", "FALSE") else exp.Null()
        test = self.expression(exp.Is(this=this, expression=tested))
        test.meta[nodes.SPELLING] = word
        return self._negate_range(test) if negated else test

    def _negate_range(self, this: exp.Expr | None = None) -> exp.Expr | None:
        negation = super()._negate_range(this)
        if negation is not None:
            negation.meta[nodes.SPELLING] = "INFIX"
        return negation

    def _parse_in(self, this: exp.Expr | None, alias: bool = False) -> exp.In:
        if self._word() != "(":
            self._expect("(")
        return super()._parse_in(this, alias)

    def _parse_star_ops(self) -> exp.Expr | None:
        if self._word() == "EXCEPT" and self._word(1) == "(" and self._word(2) not in ("SELECT", "("):
            return super()._parse_star_ops()
        return self.expression(exp.Star(), self._prev)
