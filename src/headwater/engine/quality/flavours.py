"""How each database is made to compare, match and add exactly."""

from dataclasses import dataclass, replace

from headwater.connectors.inspection import Product
from headwater.connectors.sqlite import functions
from headwater.connectors.statements import native_name
from headwater.engine.quality import regexes
from headwater.errors import BuildError
from headwater.spec.quality.patterns import Pattern
from headwater.sql.dialects import DUCKDB, MYSQL, POSTGRES, SQLITE, Dialect
from headwater.sql.tables import Column
from headwater.sql.types import NUMBERS, TIMESTAMPS, Kind, LogicalType

TEXTS = (Kind.TEXT, Kind.UUID, Kind.JSON, Kind.NESTED, Kind.INTERVAL)
"""These are compared as their text."""
MOMENTS = (Kind.DATE, *TIMESTAMPS)
ORDERED = (*NUMBERS, *MOMENTS, Kind.TIME)
# The values that are spelt canonically already. A modifier makes SQLite carry February 31 into March.
_SQLITE_CANONICAL = {
    Kind.BOOLEAN: "{0} IN (0, 1)",
    Kind.DATE: "date({0}, '+0 days') = {0}",
    Kind.TIME: "time({0}, '+0 days') = {0}",
    **dict.fromkeys(TIMESTAMPS, "datetime({0}, '+0 days') = {0}"),
}


class NeedsCopy(BuildError):
    """Its database cannot do this exactly. On a copy in DuckDB, it is an error like any other."""


@dataclass(frozen=True)
class Field:
    """A column, as expressions on the rows `t`."""

    name: str
    type: LogicalType
    raw: str
    """As it is stored."""
    value: str
    """It compares and sorts exactly."""
    key: str
    """Equal just where the values are, and fit to group and join by."""
    text: str
    unfit: str | None = None
    """Holds for a value that is not NULL, yet none of its type: NaN, or whatever SQLite was given."""
    is_exact: bool = True
    """If not, only `raw` and `text` are of use."""


@dataclass(frozen=True)
class Flavour:
    dialect: Dialect
    text: str
    """A value's characters, under a collation that ignores nothing."""
    match: str | None
    syntax: regexes.Syntax
    backtracks: bool = False
    has_windows: bool = True
    exact_text: str = "{}"
    long_key: str = "{}"
    length: str = "length({})"
    size: str | None = None
    """Of a text in bytes, where that is known without reading it."""
    code: str = "ascii({})"
    double: str = "CAST({} AS DOUBLE PRECISION)"
    exact_sum: str = "sum({})"
    count_if: str = "count(*) FILTER (WHERE {})"
    first_bytes: str = "substr({}, 1, {})"

    def field(self, column: Column) -> Field:
        raw, kind = f"t.{self.dialect.quote(column.name)}", column.type.kind
        text = self.text.format(raw)
        value, unfit, is_exact = raw, None, True
        if kind in TEXTS:
            value = self.exact_text.format(text)
        elif self.dialect is SQLITE:
            if kind in _SQLITE_CANONICAL:
                own = _SQLITE_CANONICAL[kind].format(raw)
                value = f"CASE WHEN {own} THEN {raw} ELSE {functions.CANONICAL}({raw}, '{kind}') END"
                unfit = f"({raw} IS NOT NULL AND {value} IS NULL)"
                return Field(column.name, column.type, raw, value, f"coalesce({value}, {raw})", text, unfit)
            unfit = f"typeof({raw}) IN ('text', 'blob')" if kind in NUMBERS else None
            is_exact = "TEXT" not in native_name(column).upper()
        elif self.dialect is MYSQL:
            value = f"({raw} + 0)" if native_name(column).startswith("bit") else raw
        elif kind is Kind.FLOAT or (kind is Kind.DECIMAL and self.dialect is POSTGRES):
            unfit = f"{raw} = 'NaN'"
        key = self.long_key.format(value) if kind in (*TEXTS, Kind.BINARY) else value
        return Field(column.name, column.type, raw, value, key, text, unfit, is_exact)

    def text_key(self, field: Field) -> str:
        return self.long_key.format(self.exact_text.format(field.text))

    def matches(self, field: Field, pattern: Pattern) -> str:
        if self.match is None:
            raise NeedsCopy("the server has no patterns for Unicode")
        if self.backtracks and regexes.may_backtrack(pattern):
            raise NeedsCopy("the pattern could take too long")
        return self.match.format(field.text, self.dialect.string(regexes.spelt(pattern, self.syntax)))


FLAVOURS: dict[Product, Flavour] = {
    # The cast also undoes citext, and drops the padding of char(n).
    "postgres": Flavour(
        POSTGRES, '(CAST({} AS text) COLLATE "C")', "{} ~ {}", regexes.SPENCER, size="octet_length({})"
    ),
    "mysql": Flavour(
        MYSQL,
        "(CONVERT({} USING utf8mb4) COLLATE utf8mb4_bin)",
        "{} REGEXP {}",
        regexes.PERL,
        backtracks=True,
        # Even utf8mb4_bin ignores trailing spaces, and the two servers share no collation that does not.
        exact_text="CAST({} AS BINARY)",
        # A sort sees only `max_sort_length` bytes, and MariaDB joins by long text in nested loops.
        long_key="UNHEX(SHA2({}, 256))",
        length="char_length({})",
        double="({} + 0e0)",
        count_if="count(CASE WHEN {} THEN 1 END)",
    ),
    "sqlite": Flavour(
        SQLITE,
        "(CAST({} AS TEXT) COLLATE BINARY)",
        f"{functions.MATCHES}({{}}, {{}})",
        regexes.PYTHON,
        backtracks=True,
        code="unicode({})",
        exact_sum=f"{functions.SUM}({{}})",
    ),
    "duckdb": Flavour(
        DUCKDB,
        '(CAST({} AS VARCHAR) COLLATE "binary")',
        "regexp_matches({}, {})",
        regexes.PERL,
        first_bytes="{}[1:{}]",
    ),
}
# Its REGEXP matches bytes.
FLAVOURS["mysql 5"] = replace(FLAVOURS["mysql"], match=None, has_windows=False)
