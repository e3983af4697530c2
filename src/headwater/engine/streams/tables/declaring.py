"""Gathers the tables of one job."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

from headwater.connectors.flink.programs import Statement
from headwater.engine.context import StepContext
from headwater.engine.streams.tables import columns as choosing
from headwater.engine.streams.tables.changes import Relay, carrier_of, changes_source
from headwater.engine.streams.tables.databases import Database, database_source, database_target, read_table
from headwater.engine.streams.tables.definitions import (
    Definition,
    Dirt,
    Request,
    check_writable,
    column_lines,
    create_table,
)
from headwater.engine.streams.tables.dirty import setting_aside
from headwater.engine.streams.tables.folders import files_source, files_target
from headwater.engine.streams.tables.jdbc_access import check_reachable
from headwater.engine.streams.tables.topics import topic_source, topic_target
from headwater.errors import BuildError, FieldPath, within
from headwater.lineage.openlineage import Dataset
from headwater.spec.clock import duration_of
from headwater.spec.connections import Connection, FilesConnection
from headwater.spec.stream_tables import StreamSource, StreamTarget, Watermark
from headwater.spec.systems.kafka import KafkaConnection
from headwater.sql.dialects import FLINK
from headwater.sql.tables import Column, Table

PROCESSING_TIME = "headwater_proctime"
"""Each source's last column, for `FOR SYSTEM_TIME AS OF`. It is not in the `Table` that is given."""


@dataclass
class Tables:
    """Each is declared under the name that the SQL knows it by. Errors have the path that is given."""

    context: StepContext
    identity: str
    """Of the stream. It names what the stream keeps outside, such as its topics and transactions."""
    is_batch: bool
    is_trial: bool
    """Nothing outside is made or changed."""
    dirty_folder: str | None = None
    """As the cluster reaches it. With one, rows that cannot be read go there and do not fail the job."""
    has_processing_time: bool = True
    """A `SELECT *` would give that column too, so SQL that does not name it goes without."""
    checkpoint_seconds: float = 0
    statements: list[Statement] = field(default_factory=list)
    """They come before the job's own."""
    inserts: list[Statement] = field(default_factory=list)
    """Of dirty rows. They come after the job's own."""
    systems: set[str] = field(default_factory=set)
    """Keys of `JARS`."""
    secrets: list[str] = field(default_factory=list, repr=False)
    datasets: dict[str, Dataset] = field(default_factory=dict)
    """By the names of Flink's tables."""
    unlisted: set[str] = field(default_factory=set)
    """The tables of dirty rows, which lineage leaves out."""
    relays: list[Relay] = field(default_factory=list)

    def source(self, name: str, source: StreamSource, path: FieldPath) -> Table:
        with within(*path):
            definition = self._source(self._request(name), source)
            table, more = definition.table, [f"`{PROCESSING_TIME}` AS PROCTIME()"] * self.has_processing_time
            if PROCESSING_TIME in table.names:
                raise BuildError(f'no column can be called "{PROCESSING_TIME}"', path=("columns",))
            if source.watermark and (time := choosing.time_column(source, table)):
                table = self._timed(name, table, time)
                more.append(_watermark(time.name, source.watermark))
        self._add(name, replace(definition, table=table), more, source.options, path)
        if self.dirty_folder and definition.dirty:
            tables, insert = setting_aside(name, definition.dirty, source.options, self.dirty_folder)
            self.statements += [Statement(sql, path) for sql in tables.values()]
            self.inserts.append(Statement(insert, path))
            self.unlisted |= tables.keys()
        return table

    def target(self, name: str, target: StreamTarget, path: FieldPath, rows: Table | None = None) -> Table:
        """`rows` are what a node will write. The table that is given has just those columns, in order."""
        with within(*path):
            definition = self._target(self._request(name), target, rows)
        self._add(name, definition, (), target.options, path)
        return definition.table

    def _request(self, name: str) -> Request:
        dirt: Dirt = "skip" if self.dirty_folder else "fail"
        return Request(
            name, self.context, self.identity, self.is_batch, self.is_trial, dirt, self.checkpoint_seconds
        )

    def _source(self, request: Request, source: StreamSource) -> Definition:
        spec = self.context.connections[source.connection]
        if isinstance(spec, KafkaConnection):
            return topic_source(request, spec, source)
        if isinstance(spec, FilesConnection):
            return files_source(request, spec, source)
        if not isinstance(spec, Database):
            raise _unsupported(spec)
        is_relayed = bool(source.changes_via) and not (self.is_batch or self.is_trial)
        if not is_relayed:
            with within("connection"):
                check_reachable(spec)
        found, table = read_table(request, spec, source)
        kafka = carrier_of(request, source, table) if source.changes_via else None
        if not (kafka and is_relayed):
            # The options of changes are those of Kafka's connector.
            return replace(database_source(request, spec, source, found, table), takes_options=kafka is None)
        definition, relay = changes_source(request, spec, kafka, source, found, table)
        self.relays.append(relay)
        return definition

    def _target(self, request: Request, target: StreamTarget, rows: Table | None) -> Definition:
        check_writable(spec := self.context.connections[target.connection], "connection")
        if isinstance(spec, KafkaConnection):
            return topic_target(request, spec, target, rows)
        if isinstance(spec, FilesConnection):
            return files_target(request, spec, target, rows)
        if not isinstance(spec, Database):
            raise _unsupported(spec)
        return database_target(request, spec, target, rows)

    def _timed(self, name: str, table: Table, time: Column) -> Table:
        if (cut := choosing.to_milliseconds(time)) != time:
            message = f"{name}: {time.name} is cut to milliseconds, as the column of a watermark must be"
            self.context.observer.log("INFO", message)
        return replace(table, columns=tuple(cut if column == time else column for column in table.columns))

    def _add(
        self, name: str, definition: Definition, more: Sequence[str], own: Mapping[str, str], path: FieldPath
    ) -> None:
        table, options = definition.table, {**definition.options, **(own if definition.takes_options else {})}
        settings = [f"SET {FLINK.string(key)} = {FLINK.string(value)}" for key, value in definition.settings]
        sql = create_table(name, [*column_lines(table), *more], table.primary_key, options)
        self.statements += [Statement(text, path) for text in (*settings, sql)]
        self.systems.update(filter(None, [definition.system]))
        self.secrets += definition.secrets
        self.datasets[name] = definition.dataset


def _watermark(column: str, watermark: Watermark) -> str:
    delay = duration_of(watermark.delay)
    if delay.days > 99:
        raise BuildError("a row can be late by at most 99 days", path=("watermark", "delay"))
    clock = f"{delay.seconds // 3600:02}:{delay.seconds // 60 % 60:02}:{delay.seconds % 60:02}"
    name = FLINK.quote(column)
    return f"WATERMARK FOR {name} AS {name} - INTERVAL '{delay.days} {clock}' DAY TO SECOND"


def _unsupported(spec: Connection) -> BuildError:
    return BuildError(
        f'connection "{spec.name}" is of type {spec.type}; a stream takes kafka, postgresql, mysql and files',
        path=("connection",),
    )
