"""Where an API's rows come from, and how its reply shows them."""

from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from headwater.spec import placeholders
from headwater.spec.base import Model, Name, Note, SqlText, invalid

Operator = Literal["=", "!=", "<", "<=", ">", ">=", "in", "contains", "starts_with", "is_null", "not_null"]
_Length = Annotated[int, Field(ge=0, le=1000)]


class Filter(Model):
    column: str
    """The one to compare."""
    operator: Operator = "="
    """Text compares as its database does."""
    value: str | list[str] | None = None
    """A constant, or exactly `${name}`. Without a value for that parameter, the filter drops out."""

    @property
    def parameter(self) -> str | None:
        return placeholders.sole_name(self.value) if isinstance(self.value, str) else None

    @model_validator(mode="after")
    def _check(self) -> Self:
        if (self.value is None) != (self.operator in ("is_null", "not_null")):
            raise invalid(f"{self.operator} {'needs a' if self.value is None else 'takes no'} value", "value")
        if isinstance(self.value, list) and not (self.operator == "in" and self.value):
            raise invalid("a list goes with the operator in, and has at least one item", "value")
        texts = self.value if isinstance(self.value, list) else [self.value or ""]
        if not self.parameter and any(map(placeholders.names_in, texts)):
            raise invalid("a value is a constant, or one parameter and nothing else", "value")
        return self


class Order(Model):
    column: str
    """A column to sort by."""
    descending: bool = False
    """The greatest comes first."""


class ApiSource(Model):
    connection: Name
    """PostgreSQL, MySQL, MariaDB, SQLite, DuckDB or ClickHouse."""
    query: Annotated[str | None, SqlText] = None
    """One query in the connection's own dialect. `[[AND a = ${a}]]` drops out if `a` has no value."""
    key: list[str] = Field(default_factory=list)
    """Columns that tell rows apart, and so settle ties. By default a table's primary key, else all."""
    table: str | None = None
    """`name` or `schema.name`, in place of a query."""
    columns: Annotated[list[str], Field(min_length=1)] | None = None
    """Of a table; by default all."""
    filters: list[Filter] = Field(default_factory=list)
    """Of a table: the conditions that its rows must all meet."""
    order: list[Order] = Field(default_factory=list)
    """Of a table: the columns to sort by."""

    @model_validator(mode="after")
    def _check(self) -> Self:
        if (self.query is None) == (self.table is None) or not (self.query or self.table or "").strip():
            raise invalid("give exactly one of table, query")
        for name in ("columns", "filters", "order"):
            if self.query and getattr(self, name):
                raise invalid(f"{name} goes with a table; a query has its own", name)
        return self


class Mask(Model):
    """Hide all characters but the first and the last few. A value that has no others is hidden whole."""

    filterable: bool = False
    """Let callers filter by the column, though they can then find out its values by trying."""
    keep_first: _Length = 0
    """How many stay at the start."""
    keep_last: _Length = 0
    """How many stay at the end."""

    def of(self, text: str) -> str:
        if (hidden := len(text) - self.keep_first - self.keep_last) <= 0:
            return "*" * len(text)
        return text[: self.keep_first] + "*" * hidden + text[self.keep_first + hidden :]


class OutputField(Model):
    name: Annotated[str, Field(min_length=1, max_length=200)] | None = None
    """In the reply, in place of the column's own."""
    mask: Mask | None = None
    """Hides most of each value."""
    description: Note = ""
    """For its callers."""
