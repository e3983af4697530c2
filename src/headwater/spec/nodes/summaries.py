"""The nodes that compute over groups of rows."""

from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from headwater.spec.base import Late, Name, Sql, SqlText, invalid
from headwater.spec.nodes.base import Columns, Filled, Node
from headwater.spec.nodes.rows import SortKey


class Aggregate(Node):
    """Give one row for each group, or one row in all."""

    type: Literal["aggregate"] = "aggregate"
    input: Name
    by: Late[list[str]] = Field(default_factory=list)
    columns: Annotated[dict[str, str], SqlText] = Field(default_factory=dict)

    @model_validator(mode="after")
    def _not_empty(self) -> Self:
        if not self.by and not self.columns:
            raise invalid("give by, columns or both")
        return self


class Window(Node):
    """Add columns computed over each row's group: ranks, running totals, the value in the row before."""

    type: Literal["window"] = "window"
    input: Name
    by: Late[list[str]] = Field(default_factory=list)
    order: list[SortKey] = Field(default_factory=list)
    """The order within a group; by default that of the input."""
    columns: Annotated[dict[str, str], SqlText, Field(min_length=1)]
    """Each has a name and an expression with no OVER, such as rank() or amount / sum(amount)."""
    frame: Late[Literal["group", "running", "moving"] | None] = None
    """The rows that an aggregate sees. By default running if there is an order, and else the group."""
    rows: Late[Annotated[int, Field(ge=1, le=10**15)] | None] = None
    """How many rows a moving frame has, counting the row itself."""

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.frame == "moving" and self.rows is None:
            raise invalid("a moving frame needs rows", "frame")
        if self.frame in (None, "group", "running") and self.rows is not None:
            raise invalid("rows goes with frame: moving", "rows")
        return self


class Pivot(Node):
    """Give one row for each group, with a column for each listed value of another column."""

    type: Literal["pivot"] = "pivot"
    input: Name
    by: Late[list[str]] = Field(default_factory=list)
    column: str
    """The column whose values become columns."""
    values: Late[Columns]
    """The values that get a column each."""
    aggregate: Sql
    """What each cell holds, such as sum(amount)."""
    prefix: str = ""
    """Put before each value to name its column."""
    other_column: Filled | None = None
    """A column for all other values and NULL. Without one, they count in no column."""
