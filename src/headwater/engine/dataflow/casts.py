"""Casts that refuse to round. DuckDB's own makes 5 of '4.6'."""

import re

from sqlglot import exp

_INTEGER = re.compile(r"U?(TINYINT|SMALLINT|INT|INTEGER|BIGINT|HUGEINT|INT128)")
_DECIMAL = re.compile(r"DECIMAL(?:\((\d+)(?:, ?(\d+))?\))?")
_DEFAULT_SCALE = 3
# Macros, so that the plan and its lineage show one function of the value and not a CASE over it.
_MACRO = r"""
CREATE OR REPLACE MACRO {name}(x) AS CASE
  WHEN typeof(x) LIKE '%INT%' THEN {cast}(x AS {type})
  WHEN CASE WHEN regexp_matches(x::VARCHAR, '[\d.][eE]')
       THEN TRY_CAST(x::VARCHAR AS DOUBLE) <> TRY_CAST(x AS {type})::DOUBLE
       ELSE regexp_matches(x::VARCHAR, '\.\d{{{scale}}}\d*[1-9]') END THEN {refusal}
  ELSE {cast}(x AS {type}) END
"""
# As in a copy: an offset moves a time to UTC, and a date has no time of day to lose.
_TIMESTAMP_OF = r"""
CREATE OR REPLACE MACRO timestamp_of(x) AS CASE
  WHEN regexp_matches(x, ':\d\d(\.\d+)? ?[+-]\d') THEN timezone('UTC', x::TIMESTAMPTZ) ELSE x::TIMESTAMP END;
CREATE OR REPLACE MACRO date_of(x) AS CASE
  WHEN timestamp_of(x) <> timestamp_of(x)::DATE THEN error('"' || x || '" would lose its time of day in date')
  ELSE timestamp_of(x)::DATE END
"""


class Casts:
    """Hands out checked casts, and keeps the macros that they need."""

    def __init__(self) -> None:
        self.macros: dict[str, str] = {}

    def checked(self, value: exp.Expr, to: str, *, or_null: bool = False) -> exp.Expr:
        """`value` as the DuckDB type `to`; a value that would be rounded is an error, or NULL."""
        size = _DECIMAL.fullmatch(to)
        if not size and not _INTEGER.fullmatch(to):
            return (exp.TryCast if or_null else exp.Cast)(
                this=value, to=exp.DataType.build(to, dialect="duckdb")
            )
        name = "_".join(["try" if or_null else "checked", *re.findall(r"\w+", to.lower())])
        self.macros[name] = _MACRO.format(
            name=name,
            type=to,
            cast="TRY_CAST" if or_null else "CAST",
            scale=0 if not size else int(size[2] or 0) if size[1] else _DEFAULT_SCALE,
            refusal="NULL"
            if or_null
            else f"error('\"' || x::VARCHAR || '\" would be rounded in {to}; use round()')",
        )
        return exp.Anonymous(this=name, expressions=[value])

    def from_text(self, text: exp.Expr, to: str) -> exp.Expr:
        """A document's text for a value, as the DuckDB type `to`."""
        if to in ("TIMESTAMP", "DATE"):
            self.macros["timestamp_of"] = _TIMESTAMP_OF
            return exp.Anonymous(this=f"{to.lower()}_of", expressions=[text])
        return text if to == "VARCHAR" else self.checked(text, to)

    def checked_in(self, tree: exp.Expr) -> exp.Expr:
        root = exp.Paren(this=tree)
        # Innermost first, since each replacement takes its argument along.
        for cast in reversed(list(root.find_all(exp.Cast, bfs=False))):
            to = cast.to.sql("duckdb")
            if _DECIMAL.fullmatch(to) or _INTEGER.fullmatch(to):
                cast.replace(self.checked(cast.this, to, or_null=isinstance(cast, exp.TryCast)))
        result: exp.Expr = root.this.pop()
        return result
