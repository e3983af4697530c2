"""Writes the rows of one call into a table: all of them, or none."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass

from headwater.connectors.cancellation import Cancellation
from headwater.connectors.protocols import BATCH_BYTES, Batch, DirtyRow, ReadRequest, Writer
from headwater.connectors.queues.columns import LOGICAL, array_of
from headwater.engine.apis.lookups import BadCall
from headwater.engine.context import StepContext
from headwater.engine.endpoints import OpenSource, open_target
from headwater.engine.transfer.mapping import map_columns
from headwater.errors import HeadwaterError
from headwater.spec.apis.receiving import Receive
from headwater.spec.connections import Connection
from headwater.spec.endpoints import Target
from headwater.spec.systems.queues import Fields
from headwater.sql.tables import Column, Table
from headwater.sql.types import LogicalType

WRITTEN_TYPES = ("postgresql", "mysql", "sqlite", "duckdb")
"""Those whose writers wait for each other, and commit rows and a checkpoint together."""
# A cause is in a database's words or ours, and may tell of its tables and rows. A caller gets these instead.
_WORDS = {
    r"too many for|too long|too big": "is too long to be stored",
    r"out of range": "is out of the range that can be stored",
    r"rounded|would lose": "cannot be stored exactly",
    r"foreign key|refers? to": "refers to something that is not there",
    r"duplicate|unique|has the same": "has the key of another row",
    r"\bcheck\b": "breaks a rule of the data",
    r"\bnull\b": "needs a value",
    r"constraint": "breaks a rule of the data",
}
_QUOTED = re.compile(r'"[^"]*"|\'[^\']*\'|`[^`]*`')
_BROKEN_AT_COMMIT = re.compile(r"violates .*constraint|constraint (failed|error)", re.IGNORECASE)


@dataclass(frozen=True)
class Rows:
    fields: Fields
    columns: Mapping[str, Sequence[str | None]]
    """As text, which keeps every digit."""
    count: int


class OpenTable:
    """Locked against other writers of ours, on every host."""

    def __init__(self, receive: Receive, target: Target, writer: Writer, context: StepContext) -> None:
        self._receive, self._target, self._writer, self._context = receive, target, writer, context

    def checkpoint(self, name: str) -> str | None:
        return self._writer.checkpoint(name)

    def commit(self, rows: Rows, checkpoints: Mapping[str, str]) -> None:
        # It brings Arrow, which a service that only answers queries does without.
        from headwater.engine.transfer.loading import Loader

        reader, cancellation = _Reader(self._receive, rows), self._context.cancellation
        source = OpenSource(reader, range(len(reader.names)), cancellation)
        mapping = map_columns(source, self._writer, self._target, self._context)
        self._writer.begin(mapping.load)
        columns = [mapping.source.columns[position] for position in mapping.read]
        refusals = _Refusals({column: reader.names[position] for position, column in mapping.pairs})
        loader, before = Loader(columns, mapping.load, self._writer, refusals), 0
        for batch in reader.streams(ReadRequest(mapping.read, rows.count))[0]:
            cancellation.check()
            loader.write(loader.prepare(batch, before))
            before += batch.rows.num_rows
        cancellation.check()
        try:
            self._writer.commit(checkpoints)
        except HeadwaterError as error:
            if _BROKEN_AT_COMMIT.search(error.message):
                raise BadCall(f"one of the rows {_in_our_words(error.message)}", error.message) from None
            raise


@contextmanager
def open_table(receive: Receive, connection: Connection, cancellation: Cancellation) -> Iterator[OpenTable]:
    own = receive.target
    target = Target.model_construct(connection=own.connection, table=own.table, mode=own.mode, key=own.key)
    context = StepContext.unobserved({own.connection: connection}, cancellation)
    with open_target(target, context) as writer:
        yield OpenTable(receive, target, writer, context)


def _in_our_words(cause: str) -> str:
    # Values and details could hold any word.
    bare = _QUOTED.sub("", cause).partition(". ")[0].lower()
    return next((words for sign, words in _WORDS.items() if re.search(sign, bare)), "cannot be stored")


class _Refusals:
    def __init__(self, fields: Mapping[str, str]) -> None:
        """By their columns."""
        self._fields = fields

    def set_aside(self, rows: Iterable[DirtyRow]) -> None:
        for row in rows:
            field = self._fields.get(row.column or "")
            blamed = f'{row.place}: field "{field}"' if field else row.place
            raise BadCall(f"{blamed} {_in_our_words(row.cause)}", row.cause)


class _Reader:
    dataset = None

    def __init__(self, receive: Receive, rows: Rows) -> None:
        self._fields, self._rows = receive.fields, rows
        self.names = list(receive.fields)

    def describe(self, expected: Mapping[int, LogicalType]) -> Table:
        return Table(
            tuple(
                Column(
                    name, LOGICAL[field.type], nullable=not field.required, comment=field.description or None
                )
                for name, field in self._fields.items()
            )
        )

    def streams(self, request: ReadRequest) -> Sequence[Iterator[Batch]]:
        import pyarrow as pa

        names = [self.names[position] for position in request.columns]
        arrays = [array_of(self._rows.columns[name], self._fields[name].type) for name in names]
        rows = pa.RecordBatch.from_arrays(arrays, names)
        step = max(rows.num_rows * BATCH_BYTES // max(rows.nbytes, 1), 1)
        return [(Batch(rows.slice(start, step)) for start in range(0, rows.num_rows, step))]
