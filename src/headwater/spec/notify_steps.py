"""The step that sends a message."""

from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from headwater.spec.base import Late, invalid
from headwater.spec.control import Recipients
from headwater.spec.endpoints import Source
from headwater.spec.steps import STEPS, Step


class Notify(Recipients, Step):
    """Send a message, and with it the rows of a source."""

    type: Literal["notify"] = "notify"
    title: str
    text: str = ""
    source: Source | None = None
    max_rows: Late[Annotated[int, Field(ge=1, le=10_000)]] = 100
    """The most rows to send. If the source has more, the message says so."""
    if_empty: Late[Literal["send", "skip"]] = "send"
    """Whether a message goes out when the source has no rows."""

    @model_validator(mode="after")
    def _check(self) -> Self:
        if not self.title.strip():
            raise invalid("title is empty", "title")
        if self.source is None and self.if_empty == "skip":
            raise invalid("if_empty: skip needs a source", "if_empty")
        return self


STEPS.add(Notify)
