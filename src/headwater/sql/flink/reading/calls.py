"""Function calls, and the functions that have a grammar of their own."""

from collections.abc import Callable
from typing import Any

from sqlglot import exp
from sqlglot.tokenizer_core import TokenType

from headwater.sql.flink import nodes
from headwater.sql.flink.functions import OTHER_AGGREGATES, SIGNATURES
from headwater.sql.flink.reading.types import TypeParser

_BEHAVIOURS = ("NULL", "ERROR", "TRUE", "FALSE", "UNKNOWN", "EMPTY ARRAY", "EMPTY OBJECT")
_NULL_HANDLING = ("NULL ON NULL", "ABSENT ON NULL")
_WRAPPERS = tuple(
    f"{opening} {array}WRAPPER"
    for opening in ("WITHOUT", "WITH", "WITH CONDITIONAL", "WITH UNCONDITIONAL")
    for array in ("ARRAY ", "")
)
_QUANTIFIERS = {"EXISTS": exp.Exists, "ANY": exp.Any, "SOME": exp.Any, "ALL": exp.All}

_GRAMMARS: dict[str, Callable[["CallParser"], exp.Expr]] = {
    "CAST": lambda self: self._cast(exp.Cast),
    "TRY_CAST": lambda self: self._cast(exp.TryCast),
    "CEIL": lambda self: self._rounding(exp.Ceil),
    "CEILING": lambda self: self._rounding(exp.Ceil),
    "FLOOR": lambda self: self._rounding(exp.Floor),
    "DESCRIPTOR": lambda self: nodes.Descriptor(
        expressions=[] if self._word() == ")" else self._list(lambda: self._path()[-1])
    ),
    "EXTRACT": lambda self: self._extract(),
    "JSON_ARRAY": lambda self: self._json_array(),
    "JSON_ARRAYAGG": lambda self: self._json_array_aggregate(),
    "JSON_EXISTS": lambda self: self._json_exists(),
    "JSON_OBJECT": lambda self: self._json_object(exp.JSONObject),
    "JSON_OBJECTAGG": lambda self: self._json_object(exp.JSONObjectAgg),
    "JSON_QUERY": lambda self: self._json_query(),
    "JSON_VALUE": lambda self: self._json_value(),
    "OVERLAY": lambda self: self._parse_overlay(),
    "POSITION": lambda self: self._position(),
    "SUBSTRING": lambda self: self._parse_substring(),
    "TIMESTAMPADD": lambda self: self._timestamp_arithmetic(exp.TimestampAdd),
    "TIMESTAMPDIFF": lambda self: self._timestamp_arithmetic(exp.TimestampDiff),
    "TRIM": lambda self: self._trim(),
}


class CallParser(TypeParser):
    NO_PAREN_FUNCTION_PARSERS = {}
    NO_PAREN_FUNCTIONS = {
        TokenType.CURRENT_DATE: exp.CurrentDate,
        TokenType.CURRENT_TIME: exp.CurrentTime,
        TokenType.CURRENT_TIMESTAMP: exp.CurrentTimestamp,
        TokenType.LOCALTIME: exp.Localtime,
        TokenType.LOCALTIMESTAMP: exp.Localtimestamp,
    }
    FUNC_TOKENS = TypeParser.FUNC_TOKENS - {TokenType.TABLE, TokenType.INSERT, TokenType.WINDOW}

    def _parse_function_call(
        self,
        functions: dict[str, Callable[..., Any]] | None = None,
        anonymous: bool = False,
        optional_parens: bool = True,
        any_token: bool = False,
    ) -> exp.Expr | None:
        token, word = self._curr, self._word()
        qualified = self._prev.token_type == TokenType.DOT
        if self._next.token_type != TokenType.L_PAREN:
            if qualified or not optional_parens or not self._match_set(self.NO_PAREN_FUNCTIONS):
                return None
            niladic: exp.Expr = self.NO_PAREN_FUNCTIONS[token.token_type]()
            return self.expression(niladic, token)
        if not (self._at_name() if qualified else token.token_type in self.FUNC_TOKENS):
            return None

        self._advance(2)
        name = token.text if word else exp.Identifier(this=token.text, quoted=True)
        call: exp.Expr
        if qualified or anonymous:
            call = exp.Anonymous(this=name, expressions=self._arguments())
        elif word in _GRAMMARS:
            call = _GRAMMARS[word](self)
            call.meta[nodes.SPELLING] = word
        elif word in _QUANTIFIERS:
            call = self._quantified(word)
        else:
            call = self._plain_call(name, self._arguments())
        self._expect(")")
        call = self.expression(call, token)
        call.add_comments(token.comments)
        return self._parse_window(call)

    def _plain_call(self, name: str | exp.Identifier, arguments: list[exp.Expr]) -> exp.Expr:
        upper = (name if isinstance(name, str) else name.name).upper()
        if upper in SIGNATURES and (call := SIGNATURES[upper].build(arguments)):
            call.meta[nodes.SPELLING] = upper
            return call
        node = exp.AnonymousAggFunc if upper in OTHER_AGGREGATES else exp.Anonymous
        return node(this=name, expressions=arguments)

    def _arguments(self) -> list[exp.Expr]:
        return [] if self._word() == ")" else self._list(self._argument)

    def _argument(self) -> exp.Expr:
        if self._next.token_type == TokenType.FARROW:
            name = self._name()
            self._advance()
            return self.expression(exp.Kwarg(this=exp.Var(this=name.name), expression=self._argument()))
        if self._word() == "DEFAULT" and self._word(1) in (",", ")"):
            self._advance()
            return exp.var("DEFAULT")
        return self._argument_value()

    def _argument_value(self) -> exp.Expr:
        value: exp.Expr | None
        if self._match(TokenType.DISTINCT):
            value = exp.Distinct(expressions=[self._scalar()])
        else:
            if self._word(1) not in (",", ")"):
                self._match(TokenType.ALL)
            value = self._need(self._parse_select_or_expression(), "an argument")
        value = self._parse_order(self._parse_respect_or_ignore_nulls(value))
        return self._need(value, "an argument")

    def _quantified(self, word: str) -> exp.Expr:
        values = self._list(lambda: self._need(self._parse_select_or_expression(), "a query"))
        is_query = len(values) == 1 and isinstance(values[0], exp.Query | exp.Values)
        if not is_query:
            return _QUANTIFIERS[word](this=exp.Tuple(expressions=values))
        query = self._parse_query_modifiers(values[0])
        return _QUANTIFIERS[word](this=exp.Subquery(this=query) if word in ("ANY", "SOME") else query)

    def _unit(self) -> exp.Var:
        return exp.Var(this=self._name().name.upper().removeprefix("SQL_TSI_"))

    def _cast(self, node: type[exp.Cast]) -> exp.Expr:
        value = self._scalar()
        self._expect("AS")
        return node(this=value, to=self._type(), safe=node is exp.TryCast or None)

    def _rounding(self, node: type[exp.Ceil | exp.Floor]) -> exp.Expr:
        value = self._scalar()
        if self._accept("TO"):
            return node(this=value, to=self._unit())
        return node(this=value, decimals=self._scalar() if self._accept(",") else None)

    def _extract(self) -> exp.Expr:
        unit = self._unit()
        self._expect_any(("FROM", ","))
        return exp.Extract(this=unit, expression=self._scalar())

    def _timestamp_arithmetic(self, node: type[exp.TimestampAdd | exp.TimestampDiff]) -> exp.Expr:
        unit = self._unit()
        self._expect(",")
        first = self._scalar()
        self._expect(",")
        return node(this=self._scalar(), expression=first, unit=unit)

    def _position(self) -> exp.Expr:
        needle = self._operand()
        self._expect_any(("IN", ","))
        text = self._operand()
        start = self._operand() if self._accept_any(("FROM", ",")) else None
        return exp.StrPosition(this=text, substr=needle, position=start)

    def _trim(self) -> exp.Expr:
        side = None if self._word(1) in (",", ")", ".") else self._accept_any(("BOTH", "LEADING", "TRAILING"))
        first = None if self._word() == "FROM" else self._scalar()
        if self._accept("FROM"):
            return exp.Trim(this=self._scalar(), expression=first, position=side)
        return exp.Trim(this=first, expression=self._scalar() if self._accept(",") else None, position=side)

    def _json_input(self) -> exp.Expr:
        value = self._scalar()
        return exp.FormatJson(this=value) if self._accept("FORMAT JSON") else value

    def _json_and_path(self) -> tuple[exp.Expr, exp.Expr]:
        # The path stays text: sqlglot's JSONPath has no "lax" and "strict".
        document = self._json_input()
        self._expect(",")
        return document, self._scalar()

    def _returning(self) -> exp.DataType | None:
        return self._type() if self._accept("RETURNING") else None

    def _json_behaviours(self) -> exp.OnCondition | None:
        found: dict[str, str | exp.Expr] = {}
        while behaviour := self._accept_any((*_BEHAVIOURS, "DEFAULT")):
            default = self._scalar() if behaviour == "DEFAULT" else None
            self._expect("ON")
            event = self._expect_any(("EMPTY", "ERROR"))
            found[event.lower()] = default or f"{behaviour} ON {event}"
        return exp.OnCondition(**found) if found else None

    def _json_exists(self) -> exp.Expr:
        document, path = self._json_and_path()
        return exp.JSONExists(this=document, path=path, on_condition=self._json_behaviours())

    def _json_value(self) -> exp.Expr:
        document, path = self._json_and_path()
        return exp.JSONValue(
            this=document, path=path, returning=self._returning(), on_condition=self._json_behaviours()
        )

    def _json_query(self) -> exp.Expr:
        document, path = self._json_and_path()
        returning = self._returning()
        wrapper = self._accept_any(_WRAPPERS)
        return nodes.JsonQuery(
            this=document,
            path=path,
            returning=returning,
            wrapper=exp.var(wrapper) if wrapper else None,
            on_condition=self._json_behaviours(),
        )

    def _at_json_members(self) -> bool:
        return self._word() != ")" and not (self._word() in ("NULL", "ABSENT") and self._word(1) == "ON")

    def _json_member(self) -> exp.Expr:
        # KEY is a column in JSON_OBJECT(key VALUE v), but not in JSON_OBJECT(KEY value VALUE v).
        ends_soon = self._word(3) in (",", ")") or self._word(4) == "ON"
        before_value = self._word(1) == "VALUE" and (self._word(2) != "VALUE" or ends_soon)
        if not before_value and self._word(1) not in (":", ",", ".", "||"):
            self._accept("KEY")
        key = self._scalar()
        self._expect_any(("VALUE", ":", ","))
        return exp.JSONKeyValue(this=key, expression=self._json_input())

    def _json_object(self, node: type[exp.JSONObject | exp.JSONObjectAgg]) -> exp.Expr:
        members = self._list(self._json_member) if self._at_json_members() else []
        return node(expressions=members, null_handling=self._accept_any(_NULL_HANDLING))

    def _json_array(self) -> exp.Expr:
        members = self._list(self._json_input) if self._at_json_members() else []
        return exp.JSONArray(expressions=members, null_handling=self._accept_any(_NULL_HANDLING))

    def _json_array_aggregate(self) -> exp.Expr:
        return exp.JSONArrayAgg(
            this=self._json_input(), order=self._parse_order(), null_handling=self._accept_any(_NULL_HANDLING)
        )
