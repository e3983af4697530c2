"""A table as it is asked for, and as Flink is told of it."""

import hashlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

from headwater.connectors.protocols import DatasetName
from headwater.connectors.statements import native_name
from headwater.engine.context import StepContext
from headwater.errors import BuildError, Forbidden
from headwater.lineage.openlineage import Dataset
from headwater.spec.connections import Connection
from headwater.spec.stream_tables import StreamEndpoint
from headwater.sql.dialects import FLINK
from headwater.sql.flink.types import flink_type
from headwater.sql.tables import Table

Dirt = Literal["fail", "skip", "give"]
"""What a format does about a record that does not fit. With `give`, those are its only rows."""


@dataclass(frozen=True)
class Request:
    name: str
    """Of Flink's table."""
    context: StepContext
    identity: str
    is_batch: bool
    is_trial: bool
    dirt: Dirt
    checkpoint_seconds: float

    def tag(self, *more: str) -> str:
        """Tells what this table keeps outside from what other tables and streams keep."""
        return f"{stream_tag(self.identity)}-{_digest(self.name, *more)}"


def stream_tag(identity: str) -> str:
    return _digest(identity)


def _digest(*parts: str) -> str:
    return hashlib.sha256("\0".join(parts).encode()).hexdigest()[:12]


class DirtySide(NamedTuple):
    """The same source once more, for just the records that do not fit."""

    options: Mapping[str, str]
    place: str = "`place`"
    """An expression."""
    metadata: Sequence[str] = ()
    """The columns that it needs."""


@dataclass(frozen=True, repr=False)
class Definition:
    """Its options hold passwords."""

    table: Table
    options: Mapping[str, str]
    dataset: Dataset
    system: str | None = None
    secrets: Sequence[str] = ()
    dirty: DirtySide | None = None
    settings: Sequence[tuple[str, str]] = ()
    """Of the whole job, for what the connector has no option for."""
    takes_options: bool = True
    """The user's own."""


def dataset_of(name: DatasetName, table: Table) -> Dataset:
    return Dataset(*name, tuple((column.name, native_name(column)) for column in table.columns))


def column_lines(table: Table) -> list[str]:
    return [f"{FLINK.quote(column.name)} {flink_type(column.type)}" for column in table.columns]


def create_table(name: str, lines: Sequence[str], key: Sequence[str], options: Mapping[str, str]) -> str:
    """It is not temporary, so a saved plan has its columns but not its options."""
    lines = [*lines, *[f"PRIMARY KEY ({FLINK.quote_all(key)}) NOT ENFORCED"] * bool(key)]
    pairs = [f"{FLINK.string(option)} = {FLINK.string(value)}" for option, value in options.items()]
    body, tail = (",\n  ".join(parts) for parts in (lines, pairs))
    return f"CREATE TABLE {FLINK.quote(name)} (\n  {body}\n) WITH (\n  {tail}\n)"


def refuse_fields(endpoint: StreamEndpoint, connection: Connection, *names: str) -> None:
    """Those that mean nothing for this type of connection."""
    fields = type(endpoint).model_fields
    for name in names:
        if name in fields and getattr(endpoint, name) != fields[name].get_default(call_default_factory=True):
            hint = {"table": "; give a path", "path": "; give a table"}.get(name, "")
            raise BuildError(
                f'connection "{connection.name}" is of type {connection.type}, which takes no {name}{hint}',
                path=(name,),
            )


def check_writable(connection: Connection, *path: str) -> None:
    if connection.is_read_only:
        raise Forbidden(f'connection "{connection.name}" may only be read', path=path)
