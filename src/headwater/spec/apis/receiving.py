"""What a receiving API takes, and where it puts that."""

from typing import Annotated, Literal

from pydantic import Field

from headwater.spec.apis.values import ValueType
from headwater.spec.base import Model, Name, Note


class ReceivedField(Model):
    type: ValueType
    required: bool = False
    """Each row must have it, and not as null."""
    description: Note = ""


class ReceivingTarget(Model):
    connection: Name
    table: str
    """`name` or `schema.name`; or the name of a queue."""
    mode: Literal["append", "upsert", "ignore"] = "append"
    key: list[str] = Field(default_factory=list)
    """Fields that identify a row. By default the table's primary key."""


class Receive(Model):
    fields: Annotated[dict[str, ReceivedField], Field(min_length=1, max_length=1000)]
    target: ReceivingTarget
    max_rows: Annotated[int, Field(ge=1, le=100_000)] = 10_000
    """In one call."""
