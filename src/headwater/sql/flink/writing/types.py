"""Names, data types and intervals."""

import re
from collections.abc import Iterable

from sqlglot import exp
from sqlglot.generator import Generator

from headwater.sql.flink.keywords import quote_if_needed

DType = exp.DType

_SPELLINGS = {
    "STRING": "TEXT TINYTEXT MEDIUMTEXT LONGTEXT JSON JSONB UUID XML INET NAME ENUM",
    "VARCHAR": "VARCHAR NVARCHAR",
    "CHAR": "CHAR NCHAR BPCHAR",
    "VARBINARY": "VARBINARY BLOB TINYBLOB MEDIUMBLOB LONGBLOB",
    "SMALLINT": "SMALLINT UTINYINT SMALLSERIAL",
    "INT": "INT MEDIUMINT USMALLINT UMEDIUMINT SERIAL",
    "BIGINT": "BIGINT UINT BIGSERIAL",
    "DECIMAL(20, 0)": "UBIGINT",
    "DECIMAL(38, 0)": "INT128",
    "TIMESTAMP": "TIMESTAMP TIMESTAMPNTZ DATETIME DATETIME2",
    "TIMESTAMP(0)": "TIMESTAMP_S",
    "TIMESTAMP(3)": "TIMESTAMP_MS",
    "TIMESTAMP(9)": "TIMESTAMP_NS",
    "TIMESTAMP_LTZ": "TIMESTAMPLTZ TIMESTAMPTZ",
    "ROW": "STRUCT",
    "ARRAY": "ARRAY LIST",
    **{name: name for name in ("BOOLEAN", "TINYINT", "FLOAT", "DOUBLE", "DECIMAL", "DATE", "TIME")},
    **{name: name for name in ("BINARY", "MAP", "VARIANT", "NULL")},
}
_TYPE_NAMES = {exp.DType[name]: spelling for spelling, names in _SPELLINGS.items() for name in names.split()}
_SIZED = ("CHAR", "VARCHAR", "BINARY", "VARBINARY", "DECIMAL", "TIME", "TIMESTAMP", "TIMESTAMP_LTZ")
_FRACTIONS = {"MILLISECOND": 3, "MICROSECOND": 6}
_ONE_AMOUNT = re.compile(r"(-?\d+(?:\.\d+)?)\s*([a-zA-Z]+)")


class TypeGenerator(Generator):
    def _phrase(self, *parts: str | exp.Expr | bool | None) -> str:
        """The parts that are present, with spaces between."""
        return " ".join(text for part in parts if not isinstance(part, bool) and (text := self.sql(part)))

    def _commas(self, items: Iterable[exp.Expr]) -> str:
        return ", ".join(self.sql(item) for item in items)

    def identifier_sql(self, expression: exp.Identifier) -> str:
        always = expression.quoted or self.dialect.can_quote(expression, self.identify)
        return self._replace_line_breaks(quote_if_needed(expression.name, always=always))

    def datatype_sql(self, expression: exp.DataType) -> str:
        return self._bare_type(expression) + (" NOT NULL" if expression.args.get("nullable") is False else "")

    def _bare_type(self, kind: exp.DataType) -> str:
        if not isinstance(kind.this, DType):
            return self.sql(kind, "this")
        members = self._commas(kind.expressions)
        name = self.sql(kind, "kind") if kind.this == DType.USERDEFINED else _TYPE_NAMES.get(kind.this)
        if not name:
            self.unsupported(f"Flink has no type {kind.this.value}")
            name = kind.this.value
        if kind.args.get("nested") or name in ("ROW", "ARRAY", "MAP"):
            return f"{name}<{members}>"
        if members and members.upper() != "MAX" and (name in _SIZED or kind.this == DType.USERDEFINED):
            return f"{name}({members})"
        return "BYTES" if name == "VARBINARY" else name

    def interval_sql(self, expression: exp.Interval) -> str:
        amount, unit = expression.this, expression.args.get("unit")
        if amount is None:
            return f"INTERVAL {self.sql(unit)}"
        if unit is None:
            parts = _ONE_AMOUNT.findall(amount.name) if amount.is_string else []
            if not parts or _ONE_AMOUNT.sub("", amount.name).strip():
                self.unsupported("An interval in Flink needs a unit")
                return f"INTERVAL {self.sql(amount)}"
            terms = [self._interval_literal(number, self._unit_name(word)) for number, word in parts]
            return terms[0] if len(terms) == 1 else f"({' + '.join(terms)})"
        name = self._unit_name(self.sql(unit))
        if isinstance(amount, exp.Literal):
            return self._interval_literal(amount.name, name)
        simple = isinstance(amount.this if isinstance(amount, exp.Neg) else amount, exp.Column | exp.Paren)
        return f"INTERVAL {self.sql(amount if simple else exp.paren(amount))} {name}"

    def _unit_name(self, unit: str) -> str:
        name = unit.upper()
        return self.TIME_PART_SINGULARS.get(name) or self.dialect.DATE_PART_MAPPING.get(name, name)

    def _interval_literal(self, amount: str, unit: str) -> str:
        if unit in _FRACTIONS and amount.removeprefix("-").isdigit():
            places = _FRACTIONS[unit]
            digits = amount.removeprefix("-").zfill(places + 1)
            amount, unit = f"{'-' * amount.startswith('-')}{digits[:-places]}.{digits[-places:]}", "SECOND"
        # Flink allows a leading field two digits unless it is told of more.
        leading = re.match(r"[-+]?0*(\d{3,})", amount)
        first, to, last = unit.partition(" TO ")
        if leading and "(" not in first:
            unit = f"{first}({len(leading[1])}){to}{last}"
        return f"INTERVAL {self.sql(exp.Literal.string(amount))} {unit}"
