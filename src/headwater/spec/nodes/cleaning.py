"""The node that applies cleaning rules."""

from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from headwater.spec.base import Late, Model, Name, invalid
from headwater.spec.nodes.base import Columns, OneInput
from headwater.spec.quality.cleaning import CleaningSteps, HashText


class Cleaning(Model):
    """Some columns, and what is done to each."""

    columns: Late[Columns]
    """The columns to clean."""
    rule: Name | None = None
    """A `cleaning_rule`."""
    steps: CleaningSteps | None = None
    """In place of a rule. They take parameters in their texts, which a rule does not."""

    @model_validator(mode="after")
    def _check(self) -> Self:
        if (self.rule is None) == (self.steps is None):
            raise invalid("give either a rule or steps")
        for position, step in enumerate(self.steps or ()):
            if isinstance(step, HashText):
                raise invalid("a hash needs a key, which only a cleaning_rule can keep", "steps", position)
        return self


class Clean(OneInput):
    """Clean the text of columns, by shared rules or by steps of its own.

    A column of another type is cast to text first, and the result is always text: a target converts it to its
    own column's type, and a `cast` node to any other.
    """

    type: Literal["clean"] = "clean"
    rules: Annotated[list[Cleaning], Field(min_length=1)]
    """They are applied in this order, and a column may be in several."""
