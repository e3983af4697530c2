"""The nodes that choose, order and multiply rows."""

from typing import Annotated, Literal

from pydantic import Field

from headwater.spec.base import Late, Model, Name, Sql
from headwater.spec.nodes.base import Columns, Filled, Node

RowCount = Annotated[int, Field(ge=0, le=10**15)]


class Filter(Node):
    """Keep the rows for which a condition holds."""

    type: Literal["filter"] = "filter"
    input: Name
    where: Sql


class SortKey(Model):
    column: str
    descending: Late[bool] = False
    nulls: Late[Literal["last", "first"]] = "last"


class Sort(Node):
    """Put rows in an order, which the later nodes keep."""

    type: Literal["sort"] = "sort"
    input: Name
    order: Annotated[list[SortKey], Field(min_length=1)]


class Limit(Node):
    """Keep the first rows."""

    type: Literal["limit"] = "limit"
    input: Name
    rows: Late[RowCount]
    skip: Late[RowCount] = 0
    """How many rows to pass over first."""


class Distinct(Node):
    """Keep the first of the rows that are alike."""

    type: Literal["distinct"] = "distinct"
    input: Name
    by: Late[list[str]] = Field(default_factory=list)
    """The columns that make rows alike; by default all."""


class SplitRows(Node):
    """Cut a column's text into parts, and give a row for each."""

    type: Literal["split_rows"] = "split_rows"
    input: Name
    column: str
    separator: Filled = ","
    into: Filled | None = None
    """The column for the result; by default the same one."""
    trim: Late[bool] = False
    """Remove the spaces around each part."""


class Unpivot(Node):
    """Turn columns into rows, each with a column's name and its value."""

    type: Literal["unpivot"] = "unpivot"
    input: Name
    columns: Late[Columns]
    name_column: Filled = "name"
    value_column: Filled = "value"
    drop_nulls: Late[bool] = False
    """Give no row for a NULL."""
