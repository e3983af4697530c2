"""Brings a source into a table of the dataflow's database, once, unless it can be read in place."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial

import pyarrow as pa

from headwater.connectors import statements
from headwater.connectors.duckdb.client import Client
from headwater.connectors.duckdb.types import first_unfit, incoming, native_type, respelt
from headwater.connectors.protocols import ReadRequest
from headwater.connectors.values.convert import convert
from headwater.connectors.values.text import to_text
from headwater.engine.context import Observer
from headwater.engine.dataflow.in_place import InPlace
from headwater.engine.endpoints import OpenSource
from headwater.engine.pipeline import ahead
from headwater.engine.tracing import table_id
from headwater.engine.transfer.dirty import DirtyRows, unparsed
from headwater.errors import BuildError
from headwater.sql.dialects import DUCKDB
from headwater.sql.tables import Column, Native, Table
from headwater.sql.types import TEXT, LogicalType

_BATCH = "_headwater_batch"


def refuse_alike(names: Sequence[str]) -> None:
    """DuckDB ignores case, and would give the first column for both."""
    seen: dict[str, str] = {}
    for name in names:
        if name.casefold() in seen:
            first = seen[name.casefold()]
            both = (
                f'two columns are named "{name}"'
                if first == name
                else f'columns "{first}" and "{name}" differ only in case'
            )
            raise BuildError(f"{both}; leave one out or give it another name")
        seen[name.casefold()] = name


class Stage:
    def __init__(
        self, client: Client, name: str, source: OpenSource, expected: Mapping[int, LogicalType] = {}
    ) -> None:
        self._client = client
        self._source = source
        self.name = name
        refuse_alike(source.names)
        if not source.names:
            raise BuildError("the source is empty, so it has no columns")
        self.described = source.reader.describe(expected)
        self.columns = [self.described.columns[position] for position in source.positions]
        designed = statements.designed(
            Table(tuple(replace(column, nullable=True) for column in self.columns)),
            DUCKDB,
            partial(native_type, client),
        )
        self._held = list(designed.columns)
        self.in_place = InPlace.view(client, name, source, self._held)
        if not self.in_place:
            client.execute(statements.create_table(DUCKDB.quote(name), designed, DUCKDB))

    def as_text(self) -> list[Column]:
        """The columns that DuckDB holds as text though they are not."""
        pairs = zip(self.columns, self._held, strict=True)
        return [column for column, held in pairs if held.type == TEXT and column.type.kind is not TEXT.kind]

    def fill(self, batch_rows: int, dirty: DirtyRows, observer: Observer, enough: int | None = None) -> None:
        """Read all rows, or stop at the first batch that makes them `enough`."""
        source, client = self._source, self._client
        table = table_id(source.reader.dataset) if source.reader.dataset else self.name
        observer.expect(self.described.estimated_rows)
        if self.in_place:
            observer.read(self.described.estimated_rows or 0, self.in_place.size)
            return
        request = ReadRequest(source.positions, batch_rows, split=source.split)
        count = 0
        with ahead(source.reader.streams(request), source.cancellation.cancel) as batches:
            for batch in batches:
                observer.read(batch.rows.num_rows + len(batch.unreadable), batch.rows.nbytes)
                dirty.set_aside(table, unparsed(batch.unreadable))
                arrays = [self._held_form(n, array, observer) for n, array in enumerate(batch.rows.columns)]
                names = [f"c{n}" for n in range(len(arrays))]
                client.show(_BATCH, pa.table(arrays, names))
                values = map(incoming, names, arrays, map(statements.native_name, self._held))
                count += client.execute(
                    f"INSERT INTO {DUCKDB.quote(self.name)} SELECT {', '.join(values)} FROM {_BATCH}"
                )
                if enough is not None and count >= enough:
                    break

    def _held_form(self, position: int, array: pa.Array, observer: Observer) -> pa.Array:
        """At the first value that DuckDB's type cannot hold, the whole column becomes text."""
        column, held = self.columns[position], self._held[position]
        if held.type != TEXT:
            values, unfit = convert(array, column.type, held.type)
            values = respelt(values, held.type)
            if not unfit and first_unfit(self._client, values, statements.native_name(held)) is None:
                return values
            observer.log(
                "WARNING", f'column "{column.name}" holds a value that DuckDB cannot, so it travels as text'
            )
            self._client.execute(
                f"ALTER TABLE {DUCKDB.quote(self.name)} ALTER {DUCKDB.quote(held.name)} TYPE VARCHAR"
            )
            self._held[position] = replace(held, type=TEXT, native=Native("duckdb", "VARCHAR"))
        return to_text(array, column.type)
