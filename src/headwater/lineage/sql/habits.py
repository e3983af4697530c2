"""How dialects differ beyond their grammar: letter case, scoping, and the order and names of columns."""

from dataclasses import dataclass, replace
from functools import cache, cached_property
from typing import Any, Literal

from sqlglot import Dialect, exp
from sqlglot.dialects import DIALECT_MODULE_NAMES

from headwater.lineage.sql.text.ansi import Accent, accent_of
from headwater.lineage.sql.text.pieces import Lexis
from headwater.lineage.sql.text.reading import dialect_named
from headwater.lineage.sql.text.script import unmask

DIALECTS = ("ansi", *sorted({*DIALECT_MODULE_NAMES, "flink"}))


class Unquoted(str):
    """A name as it was written, that the database would store in another case."""

    __slots__ = ("stored",)
    stored: str


def stored(name: str) -> str:
    return name.stored if isinstance(name, Unquoted) else name


@dataclass(frozen=True)
class Habits:
    grammars: tuple[str, ...]
    """The dialects that try to parse a statement, in turn."""
    folds: Literal["lower", "upper"] | None = None
    """What becomes of a name without quotes."""
    as_written: bool = True
    """Names keep their spelling and match in any case. Otherwise they are what the database makes of them."""
    exact_columns: bool = False
    """Two columns may differ in letter case alone."""
    exact_tables: bool = False
    double_quotes: Literal["names", "strings", "either"] = "names"
    """What a word in double quotes is likelier to be, where no schema says."""
    using_columns: Literal["listed", "leading", "in place"] = "listed"
    """Where `*` puts USING columns: first as listed, first in the leading table's order, or unmoved."""
    dotted_fields: bool = True
    """Where no table is called `a`, `a.b` is taken for a field of the column `a` even with no schema."""
    dotted_calls: bool = False
    """Likewise, `a.f()` for a call on it."""
    duplicate_names: str | None = None
    """How a subquery's second column named `a` can be read, as a format of the name and its number."""
    alias_names_column: bool = False
    """In `unnest(x) AS a`, the one column is called `a` too."""
    calls_name_columns: bool = False
    """The column `sum(x)` is called `sum`."""
    unnamed_columns: str = "_col"
    values_columns: tuple[str, int] = ("column", 1)
    """The prefix and first number of the names that VALUES gives its columns."""
    pseudo_columns: frozenset[str] = frozenset()
    unit_last: bool = False
    """`date_trunc(day, month)` truncates the column `day`."""
    always_lateral: bool = False
    """A subquery in FROM sees the tables before it without LATERAL."""
    variables_first: bool = False
    """A variable hides a column of its name."""
    always_recursive: bool = False
    """A CTE can read itself without RECURSIVE."""
    intersect_first: bool = True
    """INTERSECT binds tighter than UNION and EXCEPT."""
    rename_keeps_schema: bool = True
    """`ALTER TABLE s.a RENAME TO b` makes `s.b`, and does not move the table to the current schema."""
    qualified_assignments: bool = True
    partition_columns: bool = False
    """The names in `INSERT … PARTITION (a)` are columns, and not partitions."""
    temporary_schema: str | None = None
    connectors: bool = False
    """Every table stands for something outside, even a temporary one, and no function reads a table."""
    default_schema: str | None = None
    """Set where USE names a database that has schemas inside it."""
    transact: bool = False
    """T-SQL's own: no semicolons, no THEN, and `SELECT @v = …`."""
    declare_sections: bool = False
    """One DECLARE covers all up to BEGIN."""
    strict_grouping: bool = False
    """A grouped query can use other columns than its keys in aggregates alone."""
    sets_variables: bool = False
    """`SET a = 1` makes a variable, with no declaration."""
    declares_by_name: bool = False
    """In `CREATE TABLE t (a INT) AS SELECT b`, `a` is one more column and not a new name for `b`."""
    column_patterns: bool = False
    """`COLUMNS('^a')` chooses columns."""
    nested_tables: bool = False
    """`FROM t, t.items` unnests a column."""
    lenient_lexis: Lexis | None = None

    @property
    def dialect(self) -> Dialect:
        return dialect_named(self.grammars[0])

    @cached_property
    def lexis(self) -> Lexis:
        return self.lenient_lexis or Lexis.of(self.dialect)

    def spell(self, name: exp.Expr) -> str:
        text = name.args.get("this")
        if not isinstance(text, str):
            return ("@" if isinstance(name, exp.Parameter) else "") + unmask(name.name)
        if self.transact and (name.args.get("temporary") or name.args.get("global_")):
            return ("#" if name.args.get("temporary") else "##") + unmask(text)
        if not self.folds or name.args.get("quoted"):
            return unmask(text)
        folded = unmask(text.lower() if self.folds == "lower" else text.upper())
        if not self.as_written or folded == text:
            return folded
        written = Unquoted(unmask(text))
        written.stored = folded
        return written

    def parts(self, name: exp.Table | exp.Column) -> tuple[str, ...]:
        return tuple([self.spell(part) for part in name.parts])

    def key(self, name: str) -> str:
        """What two names of a column or an alias share if they are the same name."""
        return name if self.exact_columns else name.lower()

    def table_key(self, name: str) -> str:
        return name if self.exact_tables else name.lower()


_NILADIC = frozenset({"current_role", "current_schema", "current_user", "session_user", "system_user"})
_ORACLE = frozenset({"rownum", "sqlcode", "sqlerrm", "sysdate", "systimestamp"})
_HIVE: dict[str, Any] = {
    "partition_columns": True,
    "unnamed_columns": "_c",
    "strict_grouping": True,
    "values_columns": ("col", 1),
    "pseudo_columns": frozenset({"grouping__id", "input__file__name"}),
}
_MYSQL: dict[str, Any] = {
    "exact_tables": True,
    "using_columns": "leading",
    "variables_first": True,
    "dotted_fields": False,
    "rename_keeps_schema": False,
    "values_columns": ("column_", 0),
    "declares_by_name": True,
}
_POSTGRES: dict[str, Any] = {
    "folds": "lower",
    "exact_columns": True,
    "exact_tables": True,
    "dotted_fields": False,
    "alias_names_column": True,
    "calls_name_columns": True,
    "qualified_assignments": False,
    "temporary_schema": "pg_temp",
    "declare_sections": True,
    "pseudo_columns": frozenset({"sqlerrm", "sqlstate", "sysdate", "tg_op", "user"}),
}
_TSQL: dict[str, Any] = {
    "dotted_fields": False,
    "always_recursive": True,
    "default_schema": "dbo",
    "transact": True,
    "pseudo_columns": frozenset({"$action", "user"}),
}
_PRESTO: dict[str, Any] = {"values_columns": ("_col", 0)}
_HABITS: dict[str, dict[str, Any]] = {
    "ansi": {
        "always_lateral": True,
        "pseudo_columns": _ORACLE | _HIVE["pseudo_columns"],
        "always_recursive": True,
        "nested_tables": True,
        "declares_by_name": True,
    },
    "athena": _PRESTO,
    "bigquery": {
        "unit_last": True,
        "always_lateral": True,
        "unnamed_columns": "f",
        "temporary_schema": "_session",
        "nested_tables": True,
    },
    "clickhouse": {"column_patterns": True, "declares_by_name": True},
    "databricks": _HIVE,
    "doris": _MYSQL,
    "duckdb": {
        "using_columns": "in place",
        "dotted_calls": True,
        "always_lateral": True,
        "column_patterns": True,
        "duplicate_names": "{name}_{number}",
        "temporary_schema": "temp",
        "values_columns": ("col", 0),
    },
    "exasol": {"folds": "upper", "dotted_fields": False, "pseudo_columns": _ORACLE},
    "fabric": _TSQL,
    "flink": {
        "duplicate_names": "{name}{index}",
        "unnamed_columns": "EXPR$",
        "values_columns": ("EXPR$", 0),
        "partition_columns": True,
        "connectors": True,
        "strict_grouping": True,
        "declares_by_name": True,
    },
    "hive": _HIVE,
    "materialize": _POSTGRES,
    "mysql": _MYSQL,
    "oracle": {
        "folds": "upper",
        "dotted_fields": False,
        "always_recursive": True,
        "intersect_first": False,
        "declare_sections": True,
        "pseudo_columns": _ORACLE | {"user"},
    },
    "postgres": _POSTGRES,
    "presto": _PRESTO,
    "redshift": _POSTGRES | {"nested_tables": True, "dotted_fields": True, "exact_columns": False},
    "risingwave": _POSTGRES,
    "singlestore": _MYSQL,
    "snowflake": {
        "folds": "upper",
        "dotted_fields": False,
        "always_recursive": True,
        "default_schema": "public",
        "sets_variables": True,
        "always_lateral": True,
        "declare_sections": True,
    },
    "spark": _HIVE,
    "spark2": _HIVE,
    "sqlite": {
        "using_columns": "in place",
        "dotted_fields": False,
        "always_recursive": True,
        "intersect_first": False,
        "temporary_schema": "temp",
    },
    "starrocks": _MYSQL,
    "teradata": {"dotted_fields": False, "pseudo_columns": frozenset({"date", "time", "user"})},
    "trino": _PRESTO,
    "tsql": _TSQL,
}
# Close relatives, which quote alike and often know a clause that the dialect's own grammar lacks.
_GRAMMARS = {
    "athena": ("ansi", "trino", "hive"),
    "databricks": ("databricks", "hive"),
    "doris": ("doris", "starrocks", "spark"),
    "hive": ("hive", "databricks"),
    "mysql": ("mysql", "singlestore"),
    "oracle": ("oracle", "ansi"),
    "postgres": ("postgres", "ansi"),
    "presto": ("presto", "trino"),
    "redshift": ("redshift", "postgres", "ansi"),
    "spark": ("spark", "databricks", "hive"),
    "spark2": ("spark2", "databricks", "hive"),
    "starrocks": ("starrocks", "doris", "spark"),
    "teradata": ("teradata", "ansi"),
}
_QUOTING_NAMES = ("postgres", "oracle", "snowflake", "trino", "tsql", "duckdb", "teradata")
_QUOTING_STRINGS = ("databricks", "mysql", "bigquery")


@cache
def habits_of(dialect: str, *, as_written: bool) -> Habits:
    habits = Habits(_GRAMMARS.get(dialect, (dialect,)), as_written=as_written, **_HABITS.get(dialect, {}))
    habits = replace(habits, pseudo_columns=habits.pseudo_columns | _NILADIC)
    return replace(habits, exact_columns=False, exact_tables=False) if as_written else habits


def habits_for(dialect: str, sql: str) -> Habits:
    """The habits for a script that is only read. Those of `ansi` depend on what the script shows."""
    if dialect != "ansi":
        return habits_of(dialect, as_written=True)
    return _lenient(accent_of(sql))


@cache
def _lenient(accent: Accent) -> Habits:
    habits = habits_of(accent.dialect or "ansi", as_written=True)
    others = (_QUOTING_NAMES + _QUOTING_STRINGS, _QUOTING_STRINGS + _QUOTING_NAMES)[accent.hive]
    grammars = tuple(dict.fromkeys((*habits.grammars, "ansi", *others, "flink", "clickhouse")))
    if accent.dialect:
        return replace(habits, grammars=grammars)
    lexis = Lexis(
        strings=("'", '"'),
        names=(("`", "`"),),
        # MySQL's comments, but not PostgreSQL's operators, nor the end of a name. Then Snowflake's.
        line_comments=("--", r"(?<!\w)\#(?![>{-]|\s*\d+\s*[=<>)])", r"(?<![^\s;,])//(?![\d(])"),
        nested_comments=True,
        backslashes=accent.backslashes,
        dollar_quotes=True,
        standard_quotes=accent.backslashes,
    )
    return replace(
        habits,
        grammars=grammars,
        lenient_lexis=lexis,
        double_quotes=accent.double_quotes,
        dotted_fields=accent.hive,
        partition_columns=accent.hive,
        unnamed_columns="_c" if accent.hive else "_col",
    )
