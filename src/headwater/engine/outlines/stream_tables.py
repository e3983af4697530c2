"""The tables of a stream, as far as they are known with no cluster, broker or driver of Flink's."""

from dataclasses import replace

from headwater.engine.outlines.parts import Part
from headwater.engine.outlines.rows import as_written, is_rest, scanned, table_of
from headwater.engine.outlines.sightings import Sighting, holds, name_in, see_path, see_table
from headwater.engine.streams.tables import columns as choosing
from headwater.engine.streams.tables.declaring import Tables
from headwater.engine.streams.tables.definitions import dataset_of
from headwater.errors import FieldPath
from headwater.lineage.model import STAR
from headwater.spec.stream_tables import StreamEndpoint, StreamSource, StreamTarget
from headwater.sql.tables import Table, find_name, find_spelt


class OutlinedTables(Tables):
    """It declares nothing to Flink, and makes nothing outside."""

    def __init__(self, part: Part, *, is_batch: bool) -> None:
        super().__init__(part.context, "", is_batch, is_trial=True)
        self._part = part
        self.tables: dict[str, Table] = {}
        """By the names of Flink's tables."""
        self.ids: dict[str, str] = {}
        self.written: dict[str, Sighting] = {}
        """The targets, as they will be."""

    def _found(self, endpoint: StreamEndpoint, *, to_write: bool) -> Sighting:
        """A topic or a folder has the columns that the definition lists."""
        part, connection = self._part, endpoint.connection
        if endpoint.table is None:
            return see_path(part.systems, connection, endpoint.path or "")
        seen = see_table(
            part.systems, connection, name_in(part.systems, connection, endpoint.table), to_write=to_write
        )
        return (
            seen
            if holds(part.systems, connection) == "topics"
            else part.survey.completed(seen, to_write=to_write)
        )

    def _declare(self, name: str, connection: str, found: Sighting, table: Table) -> Table:
        self.ids[name], self.tables[name] = self._part.table(connection, found), table
        self.datasets[name] = dataset_of(found.dataset, found.table or Table(()))
        return table

    def source(self, name: str, source: StreamSource, path: FieldPath) -> Table:
        found, listed = self._found(source, to_write=False), choosing.listed(source)
        if listed and not found.table:
            found = replace(found, table=Table(tuple(listed)))
        watermark = [source.watermark.column] if source.watermark else []
        rows = self._part.having(scanned("", found.table), [*source.columns, *watermark, *source.key], name)
        columns = [replace(c, name=own) for c in listed if (own := find_name(c.name, rows.names))]
        columns = columns or list(rows.table.columns)
        time = find_name(watermark[0], rows.names) if watermark else None
        columns = [choosing.to_milliseconds(c) if c.name == time else c for c in columns]
        return self._declare(name, source.connection, found, Table(tuple(columns)))

    def target(self, name: str, target: StreamTarget, path: FieldPath, rows: Table | None = None) -> Table:
        part, found, listed = self._part, self._found(target, to_write=True), choosing.listed(target)
        spelt, held = part.spelt(target.connection), found.table
        given = list(rows.columns if rows else listed)
        if rows and listed and not held:
            # Rows take the types that a topic or a folder lists. A database converts them itself.
            types = {
                c.name: c.type
                for c in listed
                if target.path or holds(part.systems, target.connection) == "topics"
            }
            given = [replace(c, type=types.get(find_name(c.name, types) or "", c.type)) for c in given]
        names = held.names if held else [spelt(column.name) for column in listed]
        columns = []
        for column in given:
            own = find_spelt(column.name, names, spelt)
            if own is None and names and not any(map(is_rest, (*names, column.name))):
                part.note(f'no column "{column.name}" in {target.table or target.path}')
            columns.append(replace(column, name=own or spelt(column.name)))
        columns = columns or [column for column in (held or table_of([STAR])).columns if not column.generated]
        if held is None and (listed or rows):
            made = (as_written(column, spelt(column.name)) for column in listed or given)
            self.written[name] = found = replace(found, table=Table(tuple(made)))
        return self._declare(name, target.connection, found, Table(tuple(columns)))
