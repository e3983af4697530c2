"""`kind: replication`: many tables, kept equal to their source by its log."""

import re
from datetime import UTC, datetime
from typing import Annotated, Any, Literal, Self

from pydantic import Field, model_validator

from headwater.spec.base import Count, Model, Name, Positive, Reference, Resource, invalid
from headwater.spec.clock import Delay
from headwater.spec.control import LogLevel, Recipients
from headwater.spec.syncs import Filled, Naming, SyncSource
from headwater.spec.table_options import TableOptions

Policy = Literal["apply", "ignore", "stop"]
Deletes = Literal["delete", "mark"]
Occasion = Literal["failure", "dirty_rows", "table_change", "table_dropped", "retry", "recovery"]


class ReplicationSource(Model):
    connection: Name
    """PostgreSQL, MySQL, MariaDB, or Kafka with topics from Debezium."""


class ReplicationTarget(SyncSource):
    pass


class ReplicatedTable(Model):
    name: Filled
    """`name` or `schema.name`. A `*` stands for any letters, and is tried anew at each start."""
    to: Filled | None = None
    """In the target, in place of what `rename` makes. Several tables can go into one."""
    columns: Annotated[list[str], Field(min_length=1)] | None = None
    """The columns to take; by default all, and those that are added later."""
    rename: dict[str, str] = Field(default_factory=dict)
    """Source column to target column, where the names differ."""
    match: Literal["name", "position"] = "name"
    """How columns find those of a target table that exists."""
    key: list[str] = Field(default_factory=list)
    """The source's columns that identify a row. By default its primary key, or else the whole row."""
    deletes: Deletes | None = None
    """In place of the replication's. `mark` needs a key."""
    comment: str | None = None
    """Of the table, if it is created. By default the source's."""
    table_options: TableOptions | None = None
    """How it is laid out, if it is created. They hold over those for all tables."""

    @model_validator(mode="before")
    @classmethod
    def _by_name_alone(cls, data: Any) -> Any:
        return {"name": data} if isinstance(data, str) else data


class ReplicationAlert(Recipients):
    when: Annotated[list[Occasion], Field(min_length=1)] = Field(default=["failure"])
    """The occasions that raise it."""


class ReplicationControl(Model):
    max_dirty: Count = 0
    """How many open dirty rows each table may have before it stops."""
    retries: Annotated[int, Field(ge=0)] | None = None
    """How often in a row it starts again after a fault. By default, without end."""
    retry_delay: Delay = "5s"
    """How much later."""
    log_level: LogLevel = "INFO"
    """The least that is kept in its log. Table changes and faults are always kept."""
    alerts: list[ReplicationAlert] = Field(default_factory=list)
    """Who hears of what."""


class Replication(Resource):
    """Tables that are kept equal to their source, by its log."""

    kind: Literal["replication"] = "replication"
    source: ReplicationSource
    """The database whose log is read."""
    target: ReplicationTarget
    """Where the tables go. A missing one is created."""
    tables: Annotated[list[ReplicatedTable], Field(min_length=1, max_length=10_000)]
    """Those to follow. When one's mapping changes, it is loaded again. One that needs no other field can be
    given by its name alone.
    """
    exclude: list[Filled] = Field(default_factory=list)
    """Patterns of the tables that a `*` does not take."""
    rename: Naming = Field(default_factory=Naming)
    """How the target's names are made."""
    table_options: TableOptions | None = None
    """How the tables that it creates are laid out. In ClickHouse, only `properties`."""
    first_load: bool = True
    """Whether the rows that are there are copied before the changes."""
    start: Filled | None = None
    """With no first load, where to start; by default now. A position such as `16/B374D848` or
    `binlog.000012:4711`, or the GTIDs that come before. PostgreSQL gives only what its capture has read. On
    MySQL and MariaDB it may be a time, as in `2026-01-31T08:00+08:00`, in UTC if it has no offset: the first
    transaction of that second comes first. MariaDB dates a transaction by when its last statement began, so
    go back by as long as one may take. A table stops if the log does not go back so far.
    """
    existing_rows: Literal["stop", "replace", "keep"] = "stop"
    """If a first load finds rows in the target: stop, replace them, or keep them and write over them by
    key.
    """
    partial_topics: Literal["stop", "accept"] = "stop"
    """From Debezium: what a first load does about a topic that has lost its oldest messages."""
    chunk_rows: Positive = 500_000
    """A first load commits after so many rows, and goes on from there after a crash."""
    deletes: Deletes = "delete"
    """What becomes of a deleted row. With `mark` it stays, with `deleted_column` true."""
    deleted_column: Filled = "_deleted"
    """Where `deletes: mark` puts true or false."""
    update_time_column: Filled | None = None
    """A column to add to each table, with the time when a row was last written."""
    source_column: Filled = "_source"
    """Where several tables go into one: the column that names each row's table, and joins the key."""
    table_changes: Policy = "apply"
    """What to do when a source table's columns change, or it is truncated."""
    dropped_columns: Policy | None = None
    """For a dropped column, in place of `table_changes`."""
    truncation: Policy | None = None
    """For a truncated table or a dropped partition, in place of `table_changes`."""
    control: ReplicationControl = Field(default_factory=ReplicationControl)
    """Its limit of dirty rows, its retries and its alerts."""

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.start and self.first_load:
            raise invalid("a first load starts from now; set first_load to false", "start")
        try:
            self.start_time()
        except ValueError:
            raise invalid("expected a time such as 2026-01-31T08:00+08:00", "start") from None
        seen: set[str] = set()
        for field in ("deleted_column", "source_column", "update_time_column"):
            if (name := (getattr(self, field) or "").casefold()) in seen:
                raise invalid("another of the columns that are added has this name", field)
            seen.add(name)
        return self

    def start_time(self) -> datetime | None:
        """If `start` is one; in UTC unless it has an offset. A date alone could be MariaDB's GTID."""
        if not (self.start and re.match(r"\d{4}-\d\d-\d\d[T ]\d", self.start)):
            return None
        moment = datetime.fromisoformat(self.start)
        return moment if moment.tzinfo else moment.replace(tzinfo=UTC)

    def policy(self, kind: str) -> Policy:
        """For a table change of this kind."""
        own = {"dropped": self.dropped_columns, "truncated": self.truncation, "replaced": self.truncation}
        return own.get(kind) or self.table_changes

    def needs(self) -> list[Reference]:
        return [
            Reference("connection", self.source.connection, ("source", "connection"), only_reads=True),
            Reference("connection", self.target.connection, ("target", "connection")),
        ]

    def references(self) -> list[Reference]:
        alerts = enumerate(self.control.alerts)
        return [
            *self.needs(),
            *(used for n, alert in alerts for used in alert.references("control", "alerts", n)),
        ]
