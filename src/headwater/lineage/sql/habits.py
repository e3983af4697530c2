"""How dialects differ once their SQL is parsed: letter case, scoping, and the order and names of columns."""

from dataclasses import dataclass
from typing import Literal

from sqlglot import Dialect, exp
from sqlglot.dialects.dialect import NormalizationStrategy


@dataclass(frozen=True)
class Habits:
    dialect: Dialect
    exact_columns: bool = False
    """Two columns may differ in letter case alone."""
    exact_tables: bool = False
    using_columns: Literal["listed", "leading", "in place"] = "listed"
    """Where `*` puts USING columns: first as listed, first in the leading table's order, or unmoved."""
    dotted_fields: bool = True
    """`a.b` may be a field of the column `a`, and `a.f()` a call on it."""
    numbers_duplicates: bool = False
    """A subquery's second column named `a` can be read as `a_1`."""
    alias_names_column: bool = False
    """In `unnest(x) AS a`, the one column is called `a` too."""
    always_lateral: bool = False
    """A subquery in FROM sees the tables before it without LATERAL."""
    always_recursive: bool = False
    """A CTE can read itself without RECURSIVE."""
    intersect_first: bool = True
    """INTERSECT binds tighter than UNION and EXCEPT."""
    rename_keeps_schema: bool = True
    """`ALTER TABLE s.a RENAME TO b` makes `s.b`, and does not move the table to the current schema."""
    qualified_assignments: bool = True
    temporary_schema: str | None = None
    values_columns: tuple[str, int] = ("column", 1)
    """The prefix and first number of the names that VALUES gives its columns."""

    def values_column(self, position: int) -> str:
        prefix, first = self.values_columns
        return f"{prefix}{first + position}"

    def spell(self, name: exp.Expr) -> str:
        """A name as the database would store it."""
        if isinstance(name, exp.Identifier) and not name.quoted:
            if self.dialect.normalization_strategy is NormalizationStrategy.LOWERCASE:
                return name.name.lower()
            if self.dialect.normalization_strategy is NormalizationStrategy.UPPERCASE:
                return name.name.upper()
        return name.name

    def parts(self, name: exp.Table | exp.Column) -> tuple[str, ...]:
        return tuple(self.spell(part) for part in name.parts)

    def key(self, name: str) -> str:
        """What two names of a column or an alias share if they are the same name."""
        return name if self.exact_columns else name.lower()

    def table_key(self, name: str) -> str:
        return name if self.exact_tables else name.lower()


def habits_of(name: str) -> Habits:
    dialect = Dialect.get_or_raise(name)
    match name:
        case "postgres":
            return Habits(
                dialect,
                exact_columns=True,
                exact_tables=True,
                dotted_fields=False,
                alias_names_column=True,
                qualified_assignments=False,
                temporary_schema="pg_temp",
            )
        case "mysql":
            return Habits(
                dialect,
                exact_tables=True,
                using_columns="leading",
                dotted_fields=False,
                rename_keeps_schema=False,
                values_columns=("column_", 0),
            )
        case "sqlite":
            return Habits(
                dialect,
                using_columns="in place",
                dotted_fields=False,
                always_recursive=True,
                intersect_first=False,
                temporary_schema="temp",
            )
        case "duckdb":
            return Habits(
                dialect,
                using_columns="in place",
                numbers_duplicates=True,
                always_lateral=True,
                temporary_schema="temp",
                values_columns=("col", 0),
            )
    return Habits(dialect)
