"""Copies a source into DuckDB, as a dataflow does, and gives its columns back the types that they lost."""

import uuid
from collections.abc import Iterable, Mapping
from dataclasses import replace

from headwater.connectors.duckdb.client import Client
from headwater.connectors.duckdb.reader import inspection
from headwater.connectors.duckdb.types import scalar_type
from headwater.connectors.protocols import DirtyRow
from headwater.connectors.values.screening import is_padded
from headwater.engine.bound_write import BoundWrite
from headwater.engine.context import StepContext, Unobserved
from headwater.engine.dataflow.staging import Stage
from headwater.engine.endpoints import OpenSource
from headwater.engine.quality.flavours import FLAVOURS, TEXTS, Field
from headwater.engine.quality.rows import Rows
from headwater.engine.transfer.dirty import DirtyRows
from headwater.errors import BuildError
from headwater.spec.endpoints import Source
from headwater.sql.dialects import DUCKDB
from headwater.sql.tables import Column, Table
from headwater.sql.types import Kind, LogicalType, decimal

_BATCH_ROWS = 65_536
_MOST_DIGITS = 38
_NUMBER = r"'[+-]?0*(\d*)(?:\.(\d*?)0*)?'"


class _Unreadable(DirtyRows):
    """Lines that are no rows. To leave them out in silence could pass a table that should fail."""

    def __init__(self, limit: int) -> None:
        super().__init__(limit, Unobserved())
        self.count = 0

    def set_aside(
        self, table: str, rows: Iterable[DirtyRow], write: BoundWrite | None = None
    ) -> list[DirtyRow]:
        for row in rows:
            self.count += 1
            if self.count > self._limit:
                raise BuildError(
                    f"{row.place} cannot be read as a row; {self._limit:,} may be left out (max_dirty)"
                )
        return []


def staged(
    client: Client,
    source: Source,
    opened: OpenSource,
    expected: Mapping[int, LogicalType],
    most_rows: int | None,
    context: StepContext,
) -> Rows:
    dataset = opened.reader.dataset
    if not opened.names:
        nothing = "(SELECT NULL AS nothing WHERE FALSE)"
        return Rows(source.connection, dataset, Table(()), {}, nothing, inspection(client, None), client)
    stage = Stage(client, f"source {uuid.uuid4().hex[:8]}", opened, expected)
    unreadable = _Unreadable(context.max_dirty)
    stage.fill(_BATCH_ROWS, unreadable, Unobserved(), most_rows)
    opened.tell_detected(context.observer)
    if unreadable.count:
        context.observer.log("WARNING", f"left out what cannot be read as rows: {unreadable.count:,}")
    relation, as_text = DUCKDB.quote(stage.name), stage.as_text()
    fields = {c.name: _retyped(client, relation, c) if c in as_text else _field(c) for c in stage.columns}
    table = replace(stage.described, columns=tuple(stage.columns))
    return Rows(source.connection, dataset, table, fields, relation, inspection(client, relation), client)


def _field(column: Column) -> Field:
    field = FLAVOURS["duckdb"].field(column)
    if column.type.kind is Kind.TEXT and is_padded(column):
        text = f"rtrim({field.raw}, ' ')"
        return replace(field, value=text, key=text, text=text)
    return field


def _retyped(client: Client, relation: str, column: Column) -> Field:
    """A column that is held as text: it is too wide, or some value does not fit its type."""
    field, logical = _field(column), column.type
    raw = field.raw
    if logical.kind in TEXTS:
        return field
    if logical.kind in (Kind.INTEGER, Kind.DECIMAL):
        is_number = f"regexp_full_match({raw}, {_NUMBER})"
        digits = ", ".join(
            f"max(length(regexp_extract({raw}, '^' || {_NUMBER} || '$', {n})))" for n in (1, 2)
        )
        ((whole, scale),) = client.query(f"SELECT {digits} FROM {relation} AS t WHERE {is_number}")
        logical = decimal((whole or 1) + (scale or 0), scale or 0)
        if (logical.precision or 0) > _MOST_DIGITS:
            return replace(field, is_exact=False)
        value = f"CASE WHEN {is_number} THEN TRY_CAST({raw} AS {logical}) END"
    else:
        value = f"TRY_CAST({raw} AS {scalar_type(logical)})"
        value = f"nullif({value}, 'NaN')" if logical.kind is Kind.FLOAT else value
    key, unfit = f"coalesce(CAST({value} AS VARCHAR), {raw})", f"({raw} IS NOT NULL AND {value} IS NULL)"
    return replace(field, type=logical, value=value, key=key, unfit=unfit)
