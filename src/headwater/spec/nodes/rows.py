"""The nodes that choose, order and multiply rows."""

from typing import Annotated, Literal

from pydantic import Field

from headwater.spec.base import Late, Model, Sql
from headwater.spec.nodes.base import Columns, Filled, OneInput

RowCount = Annotated[int, Field(ge=0, le=10**15)]


class Filter(OneInput):
    """Keep the rows for which a condition holds."""

    type: Literal["filter"] = "filter"
    where: Sql
    """The condition."""


class SortKey(Model):
    column: str
    """A column to sort by. Text sorts by code point."""
    descending: Late[bool] = False
    """The greatest comes first."""
    nulls: Late[Literal["last", "first"]] = "last"
    """Where NULLs come, in either direction."""


class Sort(OneInput):
    """Put rows in an order, which the later nodes keep."""

    type: Literal["sort"] = "sort"
    order: Annotated[list[SortKey], Field(min_length=1)]
    """The columns to sort by, the chief one first."""


class Limit(OneInput):
    """Keep the first rows."""

    type: Literal["limit"] = "limit"
    rows: Late[RowCount]
    """How many."""
    skip: Late[RowCount] = 0
    """How many rows to pass over first."""


class Distinct(OneInput):
    """Keep the first of the rows that are alike. NULL equals NULL."""

    type: Literal["distinct"] = "distinct"
    by: Late[list[str]] = Field(default_factory=list)
    """The columns that make rows alike; by default all."""


class SplitRows(OneInput):
    """Cut a column's text into parts, and give a row for each. NULL and empty text give one row."""

    type: Literal["split_rows"] = "split_rows"
    column: str
    """The column with the text."""
    separator: Filled = ","
    """Where it is cut."""
    into: Filled | None = None
    """The column for the result; by default the same one."""
    trim: Late[bool] = False
    """Remove the spaces around each part."""


class Unpivot(OneInput):
    """Turn columns into rows, each with a column's name and its value."""

    type: Literal["unpivot"] = "unpivot"
    columns: Late[Columns]
    """Those that give a row each."""
    name_column: Filled = "name"
    """The new column with their names."""
    value_column: Filled = "value"
    """The new column with their values."""
    drop_nulls: Late[bool] = False
    """Give no row for a NULL."""
