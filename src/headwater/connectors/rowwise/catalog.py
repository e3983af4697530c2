"""Finds tables and describes them, from the few lists that each product gives."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from headwater.connectors.protocols import DatasetName
from headwater.connectors.rowwise.client import Client
from headwater.connectors.statements import native_name
from headwater.connectors.structure import ColumnInfo, Key, TableInfo, TableSummary
from headwater.errors import BuildError, NotFound, suggestion
from headwater.spec.connections import Connection
from headwater.sql.tables import Column, Table, find_name, find_spelt


@dataclass(frozen=True)
class Located:
    """Where a name leads, and what is there, if anything."""

    schema: str
    name: str
    relation: str
    dataset: DatasetName
    table: Table | None


class Child(NamedTuple):
    """A table with a foreign key to another."""

    schema: str
    name: str
    cascades: bool


class Tables(ABC):
    """A `Catalog`, and what readers and writers need of one."""

    types: Sequence[str]

    def __init__(self, client: Client, spec: Connection) -> None:
        self._dialect = client.dialect
        self._spelt = spec.spelt

    @abstractmethod
    def default_schema(self) -> str | None: ...

    @abstractmethod
    def schemas(self) -> Sequence[str]: ...

    @abstractmethod
    def tables(self, schema: str, only: str | None = None) -> Sequence[TableSummary]: ...

    @abstractmethod
    def column_names(self, schema: str, limit: int) -> Sequence[tuple[str, str]]: ...

    @abstractmethod
    def columns(self, schema: str, table: str) -> Sequence[tuple[Column, str | None]]:
        """Each with the expression of its default."""

    @abstractmethod
    def keys(self, schema: str, table: str) -> list[Key]:
        """One that is unique only among some rows is an `index`."""

    @abstractmethod
    def children(self, schema: str, table: str) -> Sequence[Child]: ...

    @abstractmethod
    def dataset(self, schema: str, table: str) -> DatasetName: ...

    def table_names(self, schema: str) -> Sequence[str]:
        return [table.name for table in self.tables(schema)]

    def all_schemas(self) -> Sequence[str]:
        """With the system's own."""
        return self.schemas()

    def relation(self, schema: str, table: str) -> str:
        return self._dialect.quote(schema, table)

    def _summary(self, schema: str, table: str) -> TableSummary:
        for summary in self.tables(schema, table):
            return summary
        raise NotFound(f'table "{table}" has just been dropped')

    def describe(self, schema: str, table: str) -> TableInfo:
        summary = self._summary(schema, table)
        columns = [
            ColumnInfo(column.name, native_name(column), column.nullable, default, column.comment)
            for column, default in self.columns(schema, table)
        ]
        about = (summary.kind, summary.comment, summary.estimated_rows)
        return TableInfo(
            schema, table, *about, columns, self.keys(schema, table), self.relation(schema, table)
        )

    def locate(self, name: Sequence[str], *, to_write: bool = False) -> Located:
        schema = self._schema(name[-2] if len(name) > 1 else None)
        match = find_spelt(name[-1], self.table_names(schema), self._spelt)
        table = match or self._new_name(self._spelt(name[-1]) if to_write else name[-1])
        found = self._table(schema, table) if match else None
        return Located(schema, table, self.relation(schema, table), self.dataset(schema, table), found)

    def _new_name(self, table: str) -> str:
        """As the database will store it."""
        return table

    def _schema(self, name: str | None) -> str:
        default = self.default_schema()
        if name is None or name == default:
            if default is None:
                raise BuildError("the connection has no default schema; write the table as schema.table")
            return default
        known = self.all_schemas()
        found = find_name(name, known)
        if found is None:
            raise BuildError(f'no schema "{name}".{suggestion(name, known)}')
        return found

    def _table(self, schema: str, table: str) -> Table:
        summary, keys = self._summary(schema, table), self.keys(schema, table)
        columns = tuple(column for column, _ in self.columns(schema, table))
        names = {column.name for column in columns}
        primary = next((tuple(key.columns) for key in keys if key.kind == "primary"), ())
        unique = (tuple(key.columns) for key in keys if key.kind == "unique" and names >= set(key.columns))
        others = tuple(dict.fromkeys(key for key in unique if key != primary))
        return Table(columns, primary, others, summary.comment, summary.estimated_rows)
