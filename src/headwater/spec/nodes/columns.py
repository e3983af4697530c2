"""The nodes that change columns, and give one row for each that they take."""

from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from headwater.spec.base import Late, SqlText, invalid
from headwater.spec.nodes.base import Columns, Filled, OneInput


class Select(OneInput):
    """Keep, drop and rename columns."""

    type: Literal["select"] = "select"
    columns: Late[Columns | None] = None
    """The columns to keep, in this order; by default all."""
    drop: Late[list[str]] = Field(default_factory=list)
    """The columns to leave out."""
    rename: dict[str, Filled] = Field(default_factory=dict)
    """From a column's name in the input to its new name."""

    @model_validator(mode="after")
    def _check(self) -> Self:
        if not (self.columns or self.drop or self.rename or "drop" in self.model_fields_set):
            raise invalid("give columns, drop or rename")
        if self.columns and self.drop:
            raise invalid("give the columns to keep or those to drop, not both", "drop")
        return self


class Cast(OneInput):
    """Change the types of columns.

    It does not round a number to an integer or decimal, cut text, or drop a time of day. Blank text becomes
    NULL in any type but text.
    """

    type: Literal["cast"] = "cast"
    columns: Annotated[dict[str, str], Field(min_length=1)]
    """From a column to its new type, such as bigint, decimal(12,2) or date."""
    formats: dict[str, Filled] = Field(default_factory=dict)
    """From a column to the pattern of its dates or times, such as `%d/%m/%Y`. It is DuckDB's for `strptime`
    and `strftime`, and serves from text and to it.
    """
    unfit: Late[Literal["fail", "clear"]] = "fail"
    """What a value that does not fit does: fail the step, or become NULL."""


class Compute(OneInput):
    """Add columns, or replace those of the same name. Each expression sees the input's columns."""

    type: Literal["compute"] = "compute"
    columns: Annotated[dict[str, str], SqlText, Field(min_length=1)]
    """From a column to its expression."""


class MapValues(OneInput):
    """Replace a column's values by way of a list. NULL stays NULL."""

    type: Literal["map_values"] = "map_values"
    column: str
    """The column whose values are replaced."""
    values: Annotated[dict[str, str | None], Field(min_length=1)]
    """From a whole value to its replacement, which may be `null`."""
    others: Late[Literal["keep", "default", "fail"]] = "keep"
    """What becomes of a value that is not listed."""
    default: str | None = None
    """With `others: default`: the replacement of the values that are not listed; NULL if there is none."""
    result_type: str = "text"
    """The type of the replacements."""
    into: Filled | None = None
    """The column for the result; by default the same one."""

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.default is not None and self.others in ("keep", "fail"):
            raise invalid("a default goes with others: default", "default")
        return self


class FillNulls(OneInput):
    """Replace NULLs with a value, or with the last value above them."""

    type: Literal["fill_nulls"] = "fill_nulls"
    values: dict[str, str] = Field(default_factory=dict)
    """From a column to the value for the NULLs that `down` leaves. It must fit the column's type."""
    down: Late[list[str]] = Field(default_factory=list)
    """The columns whose NULLs take the last value above them."""
    by: Late[list[str]] = Field(default_factory=list)
    """Fill down only among the rows that are equal in these columns."""

    @model_validator(mode="after")
    def _check(self) -> Self:
        if not self.values and not self.down:
            raise invalid("give values, down or both")
        if self.by and not self.down:
            raise invalid("by goes with down", "by")
        return self


class SplitColumns(OneInput):
    """Cut a column's text into several columns."""

    type: Literal["split_columns"] = "split_columns"
    column: str
    """The column with the text."""
    separator: Filled = ","
    """Where it is cut."""
    into: Late[Columns]
    """The new columns. A missing part is NULL, and the last takes all the rest of the text."""
    trim: Late[bool] = False
    """Remove the spaces around each part."""


class MergeColumns(OneInput):
    """Add a column with the text of several others. NULLs are passed over, and it is NULL if all are."""

    type: Literal["merge_columns"] = "merge_columns"
    columns: Late[Columns]
    """The columns, in order."""
    separator: str = ""
    """What stands between them."""
    into: Filled
    """The new column."""
