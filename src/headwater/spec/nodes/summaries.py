"""The nodes that compute over groups of rows."""

from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from headwater.spec.base import Late, Sql, SqlText, invalid
from headwater.spec.nodes.base import Columns, Filled, OneInput
from headwater.spec.nodes.rows import SortKey


class Aggregate(OneInput):
    """Give one row for each group, or one row in all."""

    type: Literal["aggregate"] = "aggregate"
    by: Late[list[str]] = Field(default_factory=list)
    """The columns that make a group."""
    columns: Annotated[dict[str, str], SqlText] = Field(default_factory=dict)
    """From a new column to its aggregate, such as `sum(amount)`."""

    @model_validator(mode="after")
    def _not_empty(self) -> Self:
        if not self.by and not self.columns:
            raise invalid("give by, columns or both")
        return self


class Window(OneInput):
    """Add columns computed over each row's group: ranks, running totals, the value in the row before."""

    type: Literal["window"] = "window"
    by: Late[list[str]] = Field(default_factory=list)
    """The columns that make a group."""
    order: list[SortKey] = Field(default_factory=list)
    """The order within a group, which a rank needs. By default that of the input."""
    columns: Annotated[dict[str, str], SqlText, Field(min_length=1)]
    """From a new column to its expression, with no `OVER`: `rank()`, `lag(price)`, `amount / sum(amount)`."""
    frame: Late[Literal["group", "running", "moving"] | None] = None
    """What an aggregate sees: the whole group; the rows up to this one, of which ties are added one at a
    time; or the last `rows`. By default `running` if there is an order, and else `group`.
    """
    rows: Late[Annotated[int, Field(ge=1, le=10**15)] | None] = None
    """How many rows a moving frame has, counting the row itself."""

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.frame == "moving" and self.rows is None:
            raise invalid("a moving frame needs rows", "frame")
        if self.frame in (None, "group", "running") and self.rows is not None:
            raise invalid("rows goes with frame: moving", "rows")
        return self


class Pivot(OneInput):
    """Give one row for each group, with a column for each listed value of another column."""

    type: Literal["pivot"] = "pivot"
    by: Late[list[str]] = Field(default_factory=list)
    """The columns that make a group."""
    column: str
    """The column whose values become columns."""
    values: Late[Columns]
    """The values that get a column each. Columns are known before any row is read, so they are listed, or
    come from a list parameter.
    """
    aggregate: Sql
    """What each cell holds, such as sum(amount)."""
    prefix: str = ""
    """Put before each value to name its column."""
    other_column: Filled | None = None
    """A column for all other values and NULL. Without one, they count in no column."""
