"""The step that sends a message."""

from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from headwater.spec.base import Late, invalid
from headwater.spec.control import Recipients
from headwater.spec.endpoints import Source
from headwater.spec.steps import Step


class Notify(Recipients, Step):
    """Send a message, and with it the rows of a source.

    A user or a role may be a parameter, and that may hold a list. The step tries at once, after waiting up to
    ten seconds for a busy channel, and fails if a delivery fails. If one will be tried again, the step logs a
    warning and succeeds; that takes a running server or worker.
    """

    type: Literal["notify"] = "notify"
    title: str
    """It is cut at 200 characters."""
    text: str = ""
    """It is cut at 100 KB."""
    source: Source | None = None
    """The rows to send. A message shows up to 100 as a table, with cells cut at 100 characters. Mail also has
    them all in `rows.csv`, in which no cell can be a formula, and a webhook gets them as JSON.
    """
    max_rows: Late[Annotated[int, Field(ge=1, le=10_000)]] = 100
    """The most rows to send, within 5 MB. If the source has more, the message says so."""
    if_empty: Late[Literal["send", "skip"]] = "send"
    """Whether a message goes out when the source has no rows."""

    @model_validator(mode="after")
    def _check(self) -> Self:
        if not self.title.strip():
            raise invalid("title is empty", "title")
        if self.source is None and self.if_empty == "skip":
            raise invalid("if_empty: skip needs a source", "if_empty")
        return self
