"""The rules that each value of a column meets or fails. Only the first two fail a NULL."""

from typing import Annotated, ClassVar, Literal, Self

from pydantic import AfterValidator, Field, ValidationInfo, model_validator

from headwater.spec.base import Count, Late, invalid
from headwater.spec.quality.base import RULES, Rule, Spelt, check_bounds, is_final
from headwater.spec.quality.formats import FormatName
from headwater.spec.quality.patterns import parse_pattern


def _pattern(text: str, info: ValidationInfo) -> str:
    if is_final(text, info):
        try:
            parse_pattern(text)
        except ValueError as error:
            raise invalid(f"pattern: {error}") from None
    return text


class ColumnRule(Rule):
    applies_to: ClassVar[Literal["column", "table"]] = "column"
    counts_rows: ClassVar[bool] = True

    column: str = ""
    """The one to check."""

    @property
    def checked_columns(self) -> list[str]:
        return [self.column] if self.column else []

    @property
    def lacks(self) -> Literal["column"] | None:
        return None if self.column else "column"


class KeyRule(Rule):
    """One on the values of some columns together."""

    applies_to: ClassVar[Literal["column", "table"]] = "column"
    counts_rows: ClassVar[bool] = True

    columns: Annotated[list[str], Field(max_length=32)] = Field(default_factory=list)
    """Those to check together."""

    @property
    def checked_columns(self) -> list[str]:
        return list(self.columns)

    @property
    def lacks(self) -> Literal["columns"] | None:
        return None if self.columns else "columns"


class NotNull(ColumnRule):
    """No value is NULL."""

    type: Literal["not_null"] = "not_null"


class NotBlank(ColumnRule):
    """No value is NULL, empty or only Unicode white space."""

    type: Literal["not_blank"] = "not_blank"


class Unique(KeyRule):
    """No two rows have the same values; if they do, both fail. A row with a NULL among them passes."""

    type: Literal["unique"] = "unique"


class OneOf(ColumnRule):
    """Each value is one of a list. NULL passes."""

    type: Literal["one_of"] = "one_of"
    values: Late[Annotated[list[Spelt], Field(min_length=1, max_length=10_000)]]
    """They are read as the column's type."""


class Range(ColumnRule):
    """Each number, date or time is within bounds, which are included. NULL passes.

    Bounds are read as the column's type. A date is its midnight; wall times, and bounds with no offset, are
    in the task's `timezone`. NaN is in no range, nor is a value in SQLite that does not fit its column's
    type.
    """

    type: Literal["range"] = "range"
    min: Spelt | None = None
    """The least value."""
    max: Spelt | None = None
    """The greatest."""

    @model_validator(mode="after")
    def _check(self) -> Self:
        check_bounds(self.min, self.max)
        return self


class Length(ColumnRule):
    """Each value has so many characters. NULL passes."""

    type: Literal["length"] = "length"
    min: Late[Count | None] = None
    """The fewest."""
    max: Late[Count | None] = None
    """The most."""

    @model_validator(mode="after")
    def _check(self) -> Self:
        check_bounds(self.min, self.max)
        return self


class Matches(ColumnRule):
    """The whole of each value matches a regular expression. NULL passes."""

    type: Literal["pattern"] = "pattern"
    pattern: Annotated[str, Field(min_length=1), AfterValidator(_pattern)]
    """In the plain syntax that every database reads alike."""


class Formatted(ColumnRule):
    """Each value has a well-known format. NULL passes."""

    type: Literal["format"] = "format"
    format: Late[FormatName]
    """Which one."""


for _model in (NotNull, NotBlank, Unique, OneOf, Range, Length, Matches, Formatted):
    RULES.add(_model)
