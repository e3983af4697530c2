"""The nodes that make one table of several."""

from collections.abc import Set
from typing import Annotated, Literal, Self

from pydantic import Field, ValidationInfo, model_validator

from headwater.spec.base import Late, Name, invalid
from headwater.spec.nodes.base import Columns, Filled, Node

Pair = Annotated[list[Name], Field(min_length=2, max_length=2)]


def check_right_keys(keys: object, right_keys: object) -> None:
    """Either may still be a parameter."""
    if isinstance(keys, list) and isinstance(right_keys, list) and len(keys) != len(right_keys):
        raise invalid(f"give one for each of the {len(keys)} keys", "right_keys")


class Join(Node):
    """Put the rows of two inputs side by side where their keys are equal."""

    type: Literal["join"] = "join"
    inputs: Pair
    """The left rows, then the right."""
    how: Late[Literal["inner", "left", "right", "full", "semi", "anti"]] = "inner"
    """`semi` gives each left row that has a match, and `anti` each that has none."""
    keys: Late[Columns]
    """The columns that must be equal. A key of one name comes once."""
    right_keys: Late[Columns | None] = None
    """The keys' names in the second input, in the same order, if they differ."""
    suffix: str = ""
    """Added to the name of a column of the second input that the first has too. Without it, that is an
    error.
    """
    match_nulls: Late[bool] = False
    """A NULL key matches a NULL key, and not nothing."""

    @model_validator(mode="after")
    def _check(self) -> Self:
        check_right_keys(self.keys, self.right_keys)
        return self


class Union(Node):
    """Put the rows of several inputs one after another. Repeated rows stay."""

    type: Literal["union"] = "union"
    inputs: Annotated[list[Name], Field(min_length=1)]
    """Two or more nodes."""
    match: Late[Literal["name", "position"]] = "name"
    """How the inputs' columns are lined up. By position, they get the first input's names."""
    allow_missing: Late[bool] = False
    """An input may lack a column, which is then NULL in its rows. Otherwise that is an error."""
    origin_column: Filled | None = None
    """A column to add, with the name of the input that each row came from."""

    @model_validator(mode="after")
    def _check(self, info: ValidationInfo) -> Self:
        # By the time that its parameters are bound, it may have lost inputs that are disabled.
        if len(self.inputs) < 2 and not (info.context and info.context.bound):
            raise invalid("a union needs at least two inputs", "inputs")
        if self.allow_missing is True and self.match == "position":
            raise invalid("allow_missing goes with match: name", "allow_missing")
        return self

    def without(self, left_out: Set[str]) -> Self | None:
        inputs = [name for name in self.inputs if name not in left_out]
        return self.model_copy(update={"inputs": inputs}) if inputs else None


class Compare(Node):
    """Mark each row as added, changed, removed or the same, from an old input to a new one.

    It gives a row for each key, with the new input's columns; a removed row has its old values. NULL equals
    NULL, in keys too, and a key that is repeated in either input fails the step.
    """

    type: Literal["compare"] = "compare"
    inputs: Pair
    """The old rows, then the new."""
    keys: Late[Columns]
    """The columns that identify a row in both inputs."""
    columns: Late[Columns | None] = None
    """The columns to compare; by default all those of the new input."""
    marker: Filled = "change"
    """The column to add, which holds added, changed, removed or same."""
