"""The rules on a table as a whole, on how it stands to others, and in SQL."""

from typing import Annotated, Literal, Self, get_args

from pydantic import Field, model_validator

from headwater.spec.base import Count, Late, SqlText, invalid
from headwater.spec.clock import Duration
from headwater.spec.endpoints import Source
from headwater.spec.placeholders import names_in
from headwater.spec.quality.base import RULES, Number, Rule, check_bounds
from headwater.spec.quality.column_rules import KeyRule

Function = Literal["count", "distinct", "sum", "avg", "min", "max"]
COLUMN = "column"
"""In a rule's SQL, `${column}` is its column."""


class RowCount(Rule):
    """The table has so many rows."""

    type: Literal["row_count"] = "row_count"
    min: Late[Count | None] = None
    """The fewest."""
    max: Late[Count | None] = None
    """The most."""

    @model_validator(mode="after")
    def _check(self) -> Self:
        check_bounds(self.min, self.max)
        return self


class Freshness(Rule):
    """The latest date or timestamp of a column is recent.

    Its value is the seconds from then until now. It fails if there is no row, or all are NULL.
    """

    type: Literal["freshness"] = "freshness"
    column: str = ""
    """Of dates or timestamps."""
    max_age: Late[Duration]
    """Such as `90m` or `2d`."""

    @property
    def checked_columns(self) -> list[str]:
        return [self.column] if self.column else []

    @property
    def lacks(self) -> Literal["column"] | None:
        return None if self.column else "column"


class Schema(Rule):
    """The table has these columns, of these types. Its value is how many are missing, of another type, or one
    too many.
    """

    type: Literal["schema"] = "schema"
    types: Annotated[dict[str, str], Field(min_length=1)]
    """By column: a type such as `decimal(12,2)`; a family such as `integer`, `decimal`, `float`, `number`,
    `text` or `timestamp`; or `any`.
    """
    other_columns: Late[bool] = True
    """Whether it may have more."""

    @property
    def checked_columns(self) -> list[str]:
        return list(self.types)

    @property
    def default_label(self) -> str:
        return self.type


class Measured(Rule):
    """The value of such a rule is an aggregate.

    Of no values, `count`, `distinct` and `sum` are 0, and the others fail. A NaN fails all but the first two.
    Sums of integers and decimals are exact; those of doubles are rounded to 12 digits, and of reals to 7.
    """

    function: Late[Function] = "count"
    """`count` counts the rows, or with a column its values. All leave NULL out."""
    column: str = ""
    """The one to aggregate."""

    @property
    def checked_columns(self) -> list[str]:
        return [self.column] if self.column else []

    @property
    def lacks(self) -> Literal["column"] | None:
        return "column" if self.function in get_args(Function)[1:] and not self.column else None

    @property
    def default_label(self) -> str:
        return " ".join([self.type, self.function, *self.checked_columns])


class AggregateRule(Measured):
    """A count, sum, average, least or greatest value is within bounds, which are included."""

    type: Literal["aggregate"] = "aggregate"
    min: Late[Number | None] = None
    """The lower bound."""
    max: Late[Number | None] = None
    """The upper bound."""

    @model_validator(mode="after")
    def _check(self) -> Self:
        check_bounds(self.min, self.max)
        return self


class Change(Measured):
    """An aggregate is within the tolerance of its average in earlier runs. A first run has no bounds."""

    type: Literal["change"] = "change"
    runs: Late[Annotated[int, Field(ge=1, le=1000)]] = 1
    """How many of the latest runs make the average."""
    direction: Late[Literal["both", "up", "down"]] = "both"
    """The changes that can fail it."""


class References(KeyRule):
    """The values of each row are those of a row of another table. A row with a NULL among them passes."""

    type: Literal["references"] = "references"
    other: Source
    """That table. It may be on any connection."""
    other_columns: list[str] = Field(default_factory=list)
    """Its columns, in the same order. By default they have the same names."""

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.columns and self.other_columns and len(self.columns) != len(self.other_columns):
            raise invalid("give as many other_columns as columns", "other_columns")
        return self


class Reconcile(Measured):
    """An aggregate is within the tolerance of the same in another table.

    Its value is the difference, and a tolerance's share is of the other's. It passes if neither has a value.
    """

    type: Literal["reconcile"] = "reconcile"
    other: Source
    """That table."""
    other_where: Annotated[str | None, SqlText] = None
    """Only those of its rows for which this holds."""
    other_column: str = ""
    """Its column. By default it has the same name."""


class CustomSql(Rule):
    """A condition that each row meets, or a query that gives the rows that fail, or one number.

    It runs read-only, and compares text as its database does.
    """

    type: Literal["sql"] = "sql"
    condition: Annotated[str | None, SqlText] = None
    """A row fails if this is false for it, and passes if it is NULL."""
    query: Annotated[str | None, SqlText] = None
    """It sees the table's rows, within its filter, as `checked`. Each row that it gives fails. With `min` or
    `max` it gives one number, and NULL or no row fails.
    """
    column: str = ""
    """The one that it is about, which its SQL may call `${column}`."""
    min: Late[Number | None] = None
    """The lower bound of that number."""
    max: Late[Number | None] = None
    """The upper bound."""

    @model_validator(mode="after")
    def _check(self) -> Self:
        if bool((self.condition or "").strip()) == bool((self.query or "").strip()):
            raise invalid("give exactly one of condition, query")
        if self.condition and (self.min is not None or self.max is not None):
            raise invalid("min and max go with a query", "max" if self.min is None else "min")
        check_bounds(self.min, self.max, required=False)
        return self

    @property
    def checked_columns(self) -> list[str]:
        return [self.column] if self.column else []

    @property
    def lacks(self) -> Literal["column"] | None:
        is_used = COLUMN in names_in(self.condition or self.query or "")
        return "column" if is_used and not self.column else None


for _model in (RowCount, Freshness, Schema, AggregateRule, Change, References, Reconcile, CustomSql):
    RULES.add(_model)
