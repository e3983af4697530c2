"""What a product says about itself, so that one reader and one writer can serve it."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Sequence
from contextlib import ExitStack
from typing import TYPE_CHECKING, Protocol

from headwater.connectors import queries, statements
from headwater.connectors.protocols import DatasetName, Load, ReadRequest
from headwater.connectors.rowwise.catalog import Located, Tables
from headwater.connectors.rowwise.client import Client, Fetch
from headwater.errors import HeadwaterError
from headwater.spec.connections import Connection
from headwater.sql.tables import Column, Table
from headwater.sql.types import Kind, LogicalType

if TYPE_CHECKING:
    from headwater.connectors.rowwise.sender import RowSender

_STRINGS = (Kind.TEXT, Kind.BINARY, Kind.JSON, Kind.NESTED)


class Query(Protocol):
    """A user's query, which has been found to change nothing."""

    @property
    def names(self) -> Sequence[str]: ...

    def describe(self) -> Table: ...

    def start(self) -> Fetch: ...


class Database(ABC):
    """An open database. It is also the `Session` of users' SQL."""

    client: Client
    catalog: Tables

    @abstractmethod
    def greeting(self) -> str:
        """What a test of the connection says."""

    @abstractmethod
    def selected(self, column: Column) -> str:
        """The expression by which the driver gets a column's values unchanged."""

    @abstractmethod
    def conditions(self, request: ReadRequest, columns: Sequence[Column]) -> list[str]:
        """What the server can do of the request's filter."""

    @abstractmethod
    def open_query(self, sql: str, cleanup: ExitStack) -> Query: ...

    @abstractmethod
    def native_type(self, column: Column, key_length: int | None) -> tuple[str, LogicalType]:
        """For a new column, its type and what that holds. A string in a key has at most `key_length`."""

    @abstractmethod
    def creation(self, located: Located, table: Table) -> list[str]:
        """The statement that makes a table, then those that comment on it."""

    @abstractmethod
    def addition(self, located: Located, column: Column) -> list[str]: ...

    @abstractmethod
    def sender(self, located: Located, load: Load) -> RowSender: ...

    @property
    @abstractmethod
    def key_characters(self) -> int:
        """How many the strings of one key may have together."""

    @abstractmethod
    def claim(self, located: Located) -> None:
        """Set the session up for a load, and wait for other writers of ours to the table."""

    def start_reading(self) -> None:  # noqa: B027
        """Set the session up for a source."""

    def _since(self, column: Column, least: str) -> str:
        name = self.client.dialect.quote(column.name)
        return f"({name} >= {least} OR {name} IS NULL)" if column.nullable else f"{name} >= {least}"

    def start(self, located: Located, load: Load) -> None:
        """Open the transaction of a load, or refuse one that could not be undone."""
        self.client.begin()

    def as_target(self, column: Column) -> Column:
        """The column with the type that values must fit, where that is not the one they are read as."""
        return column

    @property
    def creates_first(self) -> bool:
        """Whether a new table is made before the transaction of its load."""
        return self.client.commits_ddl

    def check_query(self, sql: str, spec: Connection) -> None:
        if spec.is_read_only:
            raise HeadwaterError(
                "what a query can reach in this database cannot be limited, so a query takes the right to "
                "write to the connection; name a table",
                path=("query",),
            )
        queries.check_query(sql, self.client.dialect)

    def check_name(self, name: str) -> None:
        statements.check_name(name, self.client.dialect)

    def design(self, source: Table) -> Table:
        room = self.key_characters
        wanted = {c.name: c.type.length or room for c in source.columns if c.type.kind in _STRINGS}
        lengths = statements.key_shares(source, wanted, room)
        table = statements.designed(
            source, self.client.dialect, lambda column: self.native_type(column, lengths.get(column.name))
        )
        for name in table.names:
            self.check_name(name)
        return table

    def execute(self, statement: str) -> int:
        return self.client.execute(statement)

    def find_table(self, name: Sequence[str]) -> tuple[DatasetName, Table | None]:
        located = self.catalog.locate(name)
        return located.dataset, located.table

    @property
    def in_transaction(self) -> bool:
        return self.client.in_transaction
