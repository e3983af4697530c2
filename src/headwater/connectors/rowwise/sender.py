"""Gets the rows of one load into its table, by statements that every database takes.

A MERGE would let the table's collation take 'SKU' for 'sku'. So keys are looked up first, and then
the rows are updated or inserted.
"""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from typing import Any

import pyarrow as pa

from headwater.connectors import statements
from headwater.connectors.protocols import Load, Refused
from headwater.connectors.rowwise.client import Rows
from headwater.connectors.values.screening import is_padded
from headwater.errors import quoted
from headwater.spec.endpoints import KEYED_MODES
from headwater.sql.tables import Column
from headwater.sql.types import Kind

Row = dict[str, Any]
"""By the names of its columns."""
_PROBES_AT_A_TIME = 100


class RowSender(ABC):
    """`screen` must not use the connection."""

    rows_at_a_time = 2000

    def __init__(self, relation: str, load: Load) -> None:
        self._relation = relation
        self._load = load
        self._updated = [column for column in load.columns if column.name in statements.updated_names(load)]
        self._texts = [column for column in load.key_columns if column.type.kind is Kind.TEXT]

    @abstractmethod
    def screen(self, values: pa.Array, column: Column) -> Mapping[int, str]: ...

    @abstractmethod
    def _objects(self, array: pa.Array, column: Column) -> Sequence[Any]: ...

    @abstractmethod
    def _matches(self, rows: Sequence[Row]) -> Rows:
        """For each row of the table that has one of these keys: the key's position, then its `_texts`."""

    @abstractmethod
    def _insert(self, rows: Sequence[Row]) -> None: ...

    @abstractmethod
    def _update(self, rows: Sequence[Row]) -> None: ...

    @abstractmethod
    def _delete(self, rows: Sequence[Row]) -> int: ...

    def _rows(self, batch: pa.RecordBatch, start: int, columns: Sequence[Column]) -> list[Row]:
        values = map(self._objects, batch.slice(start, self.rows_at_a_time).columns, columns)
        names = [column.name for column in columns]
        return [dict(zip(names, row, strict=True)) for row in zip(*values, strict=True)]

    def write(self, batch: pa.RecordBatch) -> int:
        written = 0
        for start in range(0, batch.num_rows, self.rows_at_a_time):
            rows = self._rows(batch, start, self._load.columns)
            there = self._present(rows) if self._load.mode in KEYED_MODES else set()
            if there and self._updated:
                self._update([rows[position] for position in sorted(there)])
                written += len(there)
            if new := [row for position, row in enumerate(rows) if position not in there]:
                self._insert(new)
                written += len(new)
        return written

    def delete(self, keys: pa.RecordBatch) -> int:
        deleted = 0
        for start in range(0, keys.num_rows, self.rows_at_a_time):
            rows = self._rows(keys, start, self._load.key_columns)
            if there := self._present(rows):
                deleted += self._delete([rows[position] for position in sorted(there)])
        return deleted

    def _present(self, rows: Sequence[Row]) -> set[int]:
        """The positions of the rows whose keys the table has. Only the database can compare them."""
        found = set()
        for position, *stored in self._matches(rows):
            for column, text in zip(self._texts, stored, strict=True):
                _check_same(rows[int(position)][column.name], text, column)
            found.add(int(position))
        return found


def _check_same(given: str, stored: Any, column: Column) -> None:
    """Where the collation takes 'sku' for 'SKU', the second is refused and not merged."""
    padding = " " * is_padded(column)
    if isinstance(stored, str) and stored.rstrip(padding) != given.rstrip(padding):
        raise Refused(f"the target takes the key {quoted(given)} for its {quoted(stored)}", column.name)


class BindingSender(RowSender):
    """For a driver that binds values. The marks of a statement are numbered in the order that they stand."""

    insert_option = ""

    @abstractmethod
    def _quote(self, name: str) -> str: ...

    def _mark(self, column: Column, number: int) -> str:
        return f":p{number}"

    @abstractmethod
    def _change(self, sql: str, columns: Sequence[Column], rows: Rows) -> int:
        """Run it once for each row, and count what changed. `columns` are those of its marks."""

    @abstractmethod
    def _ask(self, sql: str, columns: Sequence[Column], values: Sequence[Any]) -> Rows: ...

    def _in_order(self, columns: Sequence[Column]) -> list[Column]:
        return list(columns)

    def _equal(self, columns: Sequence[Column], between: str, first: int = 0) -> str:
        return between.join(
            f"{self._quote(c.name)} = {self._mark(c, n)}" for n, c in enumerate(columns, first)
        )

    def _for_each(self, sql: str, columns: Sequence[Column], rows: Sequence[Row]) -> int:
        return self._change(sql, columns, [[row[column.name] for column in columns] for row in rows])

    def _matches(self, rows: Sequence[Row]) -> Rows:
        key = self._load.key_columns
        shown = "".join(f", {self._quote(column.name)}" for column in self._texts)
        step = max(_PROBES_AT_A_TIME // len(key), 1)
        found: list[Sequence[Any]] = []
        for start in range(0, len(rows), step):
            chunk = rows[start : start + step]
            sql = " UNION ALL ".join(
                f"SELECT {n}{shown} FROM {self._relation} WHERE {self._equal(key, ' AND ', n * len(key))}"
                for n in range(len(chunk))
            )
            matches = self._ask(sql, key * len(chunk), [row[c.name] for row in chunk for c in key])
            found += [(start + int(n), *stored) for n, *stored in matches]
        return found

    def _insert(self, rows: Sequence[Row]) -> None:
        columns = self._in_order(self._load.columns)
        names = ", ".join(self._quote(column.name) for column in columns)
        marks = ", ".join(self._mark(column, n) for n, column in enumerate(columns))
        sql = f"INSERT INTO {self._relation} ({names}){self.insert_option} VALUES ({marks})"
        self._for_each(sql, columns, rows)

    def _update(self, rows: Sequence[Row]) -> None:
        updated, key = self._in_order(self._updated), self._load.key_columns
        assignments, match = self._equal(updated, ", "), self._equal(key, " AND ", len(updated))
        self._for_each(f"UPDATE {self._relation} SET {assignments} WHERE {match}", updated + key, rows)

    def _delete(self, rows: Sequence[Row]) -> int:
        key = self._load.key_columns
        return self._for_each(f"DELETE FROM {self._relation} WHERE {self._equal(key, ' AND ')}", key, rows)
