"""What a receiving API takes, and where it puts that."""

from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from headwater.errors import quoted, suggestion
from headwater.spec.apis.values import ValueType
from headwater.spec.base import Model, Name, Note, invalid

MAX_FIELDS = 1000


class ReceivedField(Model):
    type: ValueType
    """What its values are read as."""
    required: bool = False
    """Each row must have it, and not as null."""
    description: Note = ""
    """For its callers."""


class ReceivingTarget(Model):
    connection: Name
    """PostgreSQL, MySQL, MariaDB, SQLite, DuckDB or a `queue`. Publishing takes `run` on it."""
    table: str
    """`name` or `schema.name`; or the name of a queue."""
    mode: Literal["append", "upsert", "ignore"] = "append"
    """Of rows with one key in a call, `upsert` keeps the last and `ignore` the first."""
    key: list[str] = Field(default_factory=list)
    """Fields that identify a row. By default the table's primary key."""


class Receive(Model):
    fields: Annotated[dict[str, ReceivedField], Field(min_length=1, max_length=MAX_FIELDS)]
    """By name: what a row may have."""
    target: ReceivingTarget
    """Where the rows go."""
    max_rows: Annotated[int, Field(ge=1, le=100_000)] = 10_000
    """In one call. A body has at most 10 MB."""

    @property
    def types(self) -> dict[str, ValueType]:
        return {name: field.type for name, field in self.fields.items()}

    @model_validator(mode="after")
    def _check(self) -> Self:
        first: dict[str, str] = {}
        for name in self.fields:
            if not (0 < len(name) <= 128 and name.isprintable() and name == name.strip()):
                message = "a field's name has 1 to 128 printable characters, and no space at either end"
                raise invalid(message, "fields", name)
            if (other := first.setdefault(name.casefold(), name)) != name:
                raise invalid(f'"{other}" and "{name}" differ only in case', "fields", name)
        for name in self.target.key:
            if name not in self.fields:
                raise invalid(f"no field {quoted(name)}.{suggestion(name, self.fields)}", "target", "key")
        if not self.target.table.strip():
            raise invalid("table is empty", "target", "table")
        return self
