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
    """Of type `kafka`, `postgresql`, `mysql` or `files`."""
    table: str | None = None
    """`name` or `schema.name`; a topic."""
    path: str | None = None
    """A file or a folder below the connection's root."""
    format: Late[Literal["json", "csv", "debezium-json"] | None] = None
    """Of messages and files. By default `json`, one object to a message or a line. `debezium-json` is for
    messages only.
    """
    columns: dict[str, str] = Field(default_factory=dict)
    """Names with their types. For a database's table, all of its own by default. Topics and files need them,
    except as the target of a node.
    """
    key: Late[list[str]] = Field(default_factory=list)
    """The columns that identify a row. By default the table's primary key. A NULL in one fails the job."""
    options: dict[str, str] = Field(default_factory=dict)
    """Further options of Flink's connector, such as `lookup.cache`. Secrets, and those that say where the
    rows are or how they are spelt, are refused.
    """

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
    """A `timestamp` or `timestamptz`. It is cut to milliseconds, and cannot be NULL."""
    delay: Late[Delay] = "5s"
    """How late a row may come, and still count in its window."""
    idle: Late[Duration] = "30s"
    """After so long without a row, a partition no longer holds the others' time back."""


class StreamSource(StreamEndpoint):
    """A table, topic or folder that a stream reads."""

    watermark: Watermark | None = None
    """Makes one column the rows' time, for windows."""
    start: Late[Literal["earliest", "latest"]] = "earliest"
    """Where a topic is read from when there is no saved state."""
    changes_via: Name | None = None
    """Follow the table's changes: from its shared capture, through a topic on this Kafka connection."""


class StreamTarget(StreamEndpoint):
    """A table, topic or folder that a stream writes."""
