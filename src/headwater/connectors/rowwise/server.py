"""What SQL Server and Oracle have in common, beyond what all row-wise databases do."""

from abc import abstractmethod
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import groupby
from typing import Any

from headwater.connectors.protocols import DatasetName
from headwater.connectors.rowwise.client import Fetch
from headwater.connectors.rowwise.database import Database
from headwater.connectors.structure import Key, reference
from headwater.spec.connections import ServerConnection
from headwater.sql import types
from headwater.sql.tables import Column, Table


@dataclass(frozen=True)
class DescribedQuery:
    """A query whose columns the server tells without running it."""

    table: Table
    start: Callable[[], Fetch]

    @property
    def names(self) -> Sequence[str]:
        return self.table.names

    def describe(self) -> Table:
        return self.table


class ServerDatabase(Database):
    @abstractmethod
    def _keeps(self, key: Sequence[Column]) -> bool:
        """Whether a unique constraint would admit what it does in standard SQL, where NULL equals nothing."""

    def design(self, source: Table) -> Table:
        known = {column.name: column for column in source.columns}
        keys = tuple(key for key in source.unique_keys if self._keeps([known[name] for name in key]))
        return super().design(replace(source, unique_keys=keys))

    def as_target(self, column: Column) -> Column:
        # No carrier has both the last digits and all the years of such a column; the sender checks its text.
        return replace(column, type=types.TEXT) if is_fine(column.type) else column


def is_fine(logical: types.LogicalType) -> bool:
    return logical.kind in types.TIMESTAMPS and (logical.precision or 0) > 6


def dataset(spec: ServerConnection, *name: str) -> DatasetName:
    return DatasetName(spec.lineage_namespace, ".".join(name))


def keys(rows: Iterable[Sequence[Any]]) -> list[Key]:
    """From a row for each column: kind, name, column, and the schema, table and column it refers to."""
    found = []
    for (kind, name), group in groupby(rows, lambda row: (row[0], row[1])):
        _, _, columns, schemas, tables, referred = zip(*group, strict=True)
        parent = reference(schemas[0], tables[0], referred) if tables[0] else None
        found.append(Key(kind, name, list(columns), parent))
    return found
