"""The fields of received rows as columns."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING

from headwater.spec.apis.values import ValueType
from headwater.spec.systems.queues import Fields, QueueConnection
from headwater.sql import types
from headwater.sql.tables import Column, Table
from headwater.sql.types import LogicalType

if TYPE_CHECKING:
    import pyarrow as pa

LOGICAL: dict[ValueType, LogicalType] = {
    "text": types.TEXT,
    "integer": types.BIGINT,
    "number": types.decimal(),
    "boolean": types.BOOLEAN,
    "date": types.DATE,
    "timestamp": types.TIMESTAMPTZ,
}
_WIDER: dict[frozenset[str], ValueType] = {
    frozenset({"integer", "number"}): "number",
    frozenset({"date", "timestamp"}): "timestamp",
}


def united(versions: Iterable[Fields]) -> dict[str, ValueType]:
    """Every field, in a type that holds its values in all versions."""
    found: dict[str, ValueType] = {}
    for fields in versions:
        for name, kind in fields.items():
            other = found.setdefault(name, kind)
            found[name] = kind if other == kind else _WIDER.get(frozenset({other, kind}), "text")
    return found


def table_of_queue(spec: QueueConnection, name: str) -> Table | None:
    """With the fields of the rows that it keeps, and of those that may come."""
    extent = spec.queues.extent(name, 0) if spec.queues else None
    fields = united([*extent.fields, *extent.declared]) if extent else {}
    return Table(tuple(Column(own, LOGICAL[kind]) for own, kind in fields.items())) if fields else None


def array_of(texts: Sequence[str | None], kind: ValueType) -> pa.Array:
    """Of values that were checked when they were received."""
    import pyarrow as pa

    from headwater.connectors.values.convert import convert

    values, unfit = convert(pa.array(texts, pa.string()), types.TEXT, LOGICAL[kind])
    assert not unfit, unfit
    return values
