"""Where the rows of a stream come from, and where they go."""

import re
from typing import Literal, Self

from pydantic import Field, field_validator, model_validator

from headwater.spec.base import Late, Model, Name, invalid
from headwater.spec.clock import Delay, Duration

# Where the rows are, how to sign in there, and how they are spelt.
_OWN_OPTIONS = re.compile(
    r"connector|url|driver|username|table-name|compatible-mode|path|topic(-pattern)?|format"
    r"|(key|value|headwater(-file)?)\..*|properties\.(bootstrap\.servers|isolation\.level|(security|sasl|ssl)\..*)",
    re.IGNORECASE,
)


class StreamEndpoint(Model):
    connection: Name
    table: str | None = None
    """`name` or `schema.name`; a topic."""
    path: str | None = None
    """A file or a folder below the connection's root."""
    format: Late[Literal["json", "csv", "debezium-json"] | None] = None
    """Of messages and files. By default `json`, one object to a message or a line."""
    columns: dict[str, str] = Field(default_factory=dict)
    """Names with their types. For a database's table, all of its own by default."""
    key: Late[list[str]] = Field(default_factory=list)
    """The columns that identify a row. By default the table's primary key."""
    options: dict[str, str] = Field(default_factory=dict)
    """Further options of Flink's connector."""

    @model_validator(mode="after")
    def _one_place(self) -> Self:
        if (self.table is None) == (self.path is None):
            raise invalid("give exactly one of table, path", *["path"] * (self.path is not None))
        return self

    @field_validator("options")
    @classmethod
    def _plain(cls, options: dict[str, str]) -> dict[str, str]:
        for name in options:
            if re.search("passw(or)?d|secret|jaas", name, re.IGNORECASE):
                raise invalid(f'options are stored unencrypted, so "{name}" cannot be one', name)
            if _OWN_OPTIONS.fullmatch(name):
                raise invalid(f'Headwater sets "{name}" itself', name)
        return options


class Watermark(Model):
    """How far time has come, by the rows' own times."""

    column: str
    delay: Late[Delay] = "5s"
    """How late a row may come, and still count in its window."""
    idle: Late[Duration] = "30s"
    """After so long without a row, a partition no longer holds the others' time back."""


class StreamSource(StreamEndpoint):
    watermark: Watermark | None = None
    start: Late[Literal["earliest", "latest"]] = "earliest"
    """Where a topic is read from when there is no savepoint."""
    changes_via: Name | None = None
    """Follow the table's changes: from its shared capture, through a topic on this Kafka connection."""


class StreamTarget(StreamEndpoint):
    pass
