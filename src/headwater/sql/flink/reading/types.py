"""Data types and intervals."""

from sqlglot import exp
from sqlglot.tokenizer_core import TokenType

from headwater.sql.flink.reading.cursor import Cursor

DType = exp.DType

# Longer phrases come before their own first word.
_SIMPLE_TYPES = {
    "STRING": DType.TEXT, "INT": DType.INT, "INTEGER": DType.INT, "BIGINT": DType.BIGINT,
    "SMALLINT": DType.SMALLINT, "TINYINT": DType.TINYINT, "BOOLEAN": DType.BOOLEAN,
    "TIMESTAMP": DType.TIMESTAMP, "TIMESTAMP_LTZ": DType.TIMESTAMPLTZ, "DATE": DType.DATE, "TIME": DType.TIME,
    "DOUBLE PRECISION": DType.DOUBLE, "DOUBLE": DType.DOUBLE, "FLOAT": DType.FLOAT, "REAL": DType.FLOAT,
    "DECIMAL": DType.DECIMAL, "DEC": DType.DECIMAL, "NUMERIC": DType.DECIMAL,
    "VARCHAR": DType.VARCHAR, "CHAR VARYING": DType.VARCHAR, "CHARACTER VARYING": DType.VARCHAR,
    "CHAR": DType.CHAR, "CHARACTER": DType.CHAR,
    "BYTES": DType.VARBINARY, "VARBINARY": DType.VARBINARY, "BINARY VARYING": DType.VARBINARY,
    "BINARY": DType.BINARY, "VARIANT": DType.VARIANT, "NULL": DType.NULL,
}  # fmt: skip
_ZONES = {"WITH LOCAL TIME ZONE": DType.TIMESTAMPLTZ, "WITH TIME ZONE": DType.TIMESTAMPTZ}
_UNITS = (
    "MILLENNIUM", "CENTURY", "DECADE", "YEAR", "QUARTER", "MONTH", "WEEK", "DAY", "HOUR", "MINUTE", "SECOND",
    "MILLISECOND", "MICROSECOND", "NANOSECOND",
)  # fmt: skip
INTERVAL_UNITS = {unit + ending: unit for unit in _UNITS for ending in ("", "S")}


def _named(name: str, members: list[exp.Expr], *, nested: bool) -> exp.DataType:
    return exp.DataType(this=DType.USERDEFINED, kind=name, expressions=members, nested=nested)


def _collection(name: str, members: list[exp.Expr]) -> exp.DataType:
    if name == "MULTISET":
        return _named(name, members, nested=True)
    return exp.DataType(this=exp.DType[name], expressions=members, nested=True)


class TypeParser(Cursor):
    def _parse_types(
        self,
        check_func: bool = False,
        schema: bool = False,
        allow_identifiers: bool = True,
        with_collation: bool = False,
    ) -> exp.Expr | None:
        return self._type()

    def _type(self) -> exp.DataType:
        kind = self._base_type()
        while True:
            if self._accept("NOT NULL"):
                kind.set("nullable", False)
            elif self._word(1) != "ON":
                self._match(TokenType.NULL)
            if not (collection := self._accept_any(("ARRAY", "MULTISET"))):
                return kind
            kind = _collection(collection, [kind])

    def _base_type(self) -> exp.DataType:
        if name := self._accept_any(("ARRAY", "MULTISET", "MAP")):
            self._expect("<")
            members: list[exp.Expr] = [self._type()]
            if name == "MAP":
                self._expect(",")
                members.append(self._type())
            self._expect(">")
            return _collection(name, members)
        if self._accept("ROW"):
            marks = "()" if self._word() == "(" else "<>"
            fields = [] if self._accept("<>") else self._enclosed(self._field, marks)
            return exp.DataType(this=DType.STRUCT, expressions=fields, nested=True)
        if self._accept("RAW"):
            return _named("RAW", self._enclosed(self._text), nested=False)
        if self._accept("STRUCTURED"):
            parts = self._enclosed(lambda: self._field() if self._at_name() else self._text(), "<>")
            return _named("STRUCTURED", parts, nested=True)
        if self._accept("INTERVAL"):
            return exp.DataType(this=exp.Interval(unit=self._interval_unit()))
        return self._simple_type()

    def _simple_type(self) -> exp.DataType:
        name = self._accept_any(_SIMPLE_TYPES)
        if name is None and (not self._at_name() or self._curr.token_type not in self.IDENTIFIER_TOKENS):
            self._fail("a type")
        # A type that Flink's catalog or a vendor defines.
        kind = exp.DataType(this=_SIMPLE_TYPES[name]) if name else _named("", [], nested=False)
        if name is None:
            kind.set("kind", self._dotted_name())
        if self._word() == "(":
            kind.set("expressions", [exp.DataTypeParam(this=size) for size in self._enclosed(self._integer)])
        if name in ("TIME", "TIMESTAMP"):
            self._accept("WITHOUT TIME ZONE")
        if name == "TIMESTAMP" and (zone := self._accept_any(_ZONES)):
            kind.set("this", _ZONES[zone])
        return kind

    def _field(self) -> exp.Expr:
        name = self._name()
        self._match(TokenType.COLON)
        field = exp.ColumnDef(this=name, kind=self._type())
        if self._accept("COMMENT") or self._curr.token_type in self.STRING_PARSERS:
            comment = exp.CommentColumnConstraint(this=self._text())
            field.append("constraints", exp.ColumnConstraint(kind=comment))
        return field

    def _at_interval(self) -> bool:
        """Whether INTERVAL opens an interval here; it may also name a column."""
        if self._word() != "INTERVAL":
            return False
        value = self._peek(2 if self._word(1) in ("+", "-") else 1)
        if value is None:
            return False
        if value.token_type in (TokenType.STRING, TokenType.L_PAREN):
            return True
        distance = 3 if self._word(1) in ("+", "-") else 2
        while self._word(distance) == ".":
            distance += 2
        is_value = value.token_type == TokenType.NUMBER or value.token_type in self.IDENTIFIER_TOKENS
        return is_value and self._word(distance) in INTERVAL_UNITS

    def _interval(self) -> exp.Interval:
        self._expect("INTERVAL")
        negative = self._accept_any("+-") == "-"
        value: exp.Expr
        if self._match_set((TokenType.STRING, TokenType.NUMBER)):
            text, unit = self._prev.text, None
            amount, _, word = text.strip().partition(" ")
            if self._word() not in INTERVAL_UNITS and word.strip().upper() in INTERVAL_UNITS:
                text, unit = amount, exp.var(INTERVAL_UNITS[word.strip().upper()])
            if negative:
                text = text[1:] if text.startswith("-") else "-" + text.removeprefix("+")
            return self.expression(
                exp.Interval(this=exp.Literal.string(text), unit=unit or self._interval_unit())
            )
        value = self._need(self._parse_column(), "an interval's length")
        value = exp.Neg(this=value) if negative else value
        return self.expression(exp.Interval(this=value, unit=self._interval_unit()))

    def _interval_unit(self) -> exp.Expr:
        unit = self._interval_field()
        if self._word() == "TO" and self._word(1) in INTERVAL_UNITS:
            self._advance()
            return exp.IntervalSpan(this=unit, expression=self._interval_field())
        return unit

    def _interval_field(self) -> exp.Var:
        unit = INTERVAL_UNITS.get(self._word()) or self._fail("a unit of time")
        self._advance()
        if self._word() == "(":
            unit += f"({', '.join(digits.name for digits in self._enclosed(self._integer))})"
        return exp.var(unit)
