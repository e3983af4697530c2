"""The part of a `Replica` that SQL databases share. Rows go by the bulk path into a stage, and on by SQL."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from typing import Any, ClassVar

import numpy as np
import pyarrow as pa

from headwater.connectors import statements
from headwater.connectors.changes.replicas import Overtaken, Place, Reshaping, Rows, Stored
from headwater.connectors.protocols import Load, Refused
from headwater.errors import BuildError, HeadwaterError
from headwater.sql.dialects import Dialect
from headwater.sql.tables import Column, Native, Table
from headwater.sql.types import BIGINT

COUNT = Column("_headwater_count", BIGINT, Native("", "bigint"))
NUMBER = Column("_headwater_number", BIGINT, Native("", "bigint"))


class SqlReplica(ABC):
    dialect: ClassVar[Dialect]
    is_exclusive = False
    is_transactional = True
    _begin = "BEGIN"
    _row_id: ClassVar[str] = "rowid"
    _insert_option: ClassVar[str] = ""

    @abstractmethod
    def _run(self, sql: str) -> int:
        """Faults of rows are `Refused`."""

    @abstractmethod
    def _query(self, sql: str) -> Sequence[Sequence[Any]]: ...

    @abstractmethod
    def _send(self, place: Place, rows: Rows) -> None:
        """Into the table itself."""

    @abstractmethod
    def _stage(self, place: Place, rows: Rows) -> str:
        """A relation that holds the rows in the table's types, until the next is asked for."""

    @abstractmethod
    def _has_state(self, place: Place) -> bool: ...

    @abstractmethod
    def _make_state(self, place: Place) -> None:
        """If it is missing."""

    @abstractmethod
    def _identical(self, columns: Sequence[Column]) -> str:
        """The condition that the rows `t` and `s` have exactly the same values."""

    @abstractmethod
    def _retype(self, place: Place, table: Table, columns: Sequence[Column]) -> None:
        """`table` is as it is now."""

    @contextmanager
    def transaction(self) -> Iterator[None]:
        self._run(self._begin)
        try:
            yield
            self._run("COMMIT")
        except BaseException as error:
            with suppress(HeadwaterError):
                self._run("ROLLBACK")
            if isinstance(error, Refused):
                raise statements.as_failure(error, "the target refused a change") from None
            raise

    @contextmanager
    def _attempt(self) -> Iterator[None]:
        self._run("SAVEPOINT batch")
        try:
            yield
        except Refused:
            self._run("ROLLBACK TO SAVEPOINT batch")
            self._run("RELEASE SAVEPOINT batch")
            raise
        self._run("RELEASE SAVEPOINT batch")

    def _checkpoint_row(self, place: Place, name: str) -> str:
        return f"target = {self.dialect.string(place.name)} AND name = {self.dialect.string(name)}"

    def checkpoint(self, place: Place, name: str) -> Stored | None:
        self._make_state(place)
        found = self._query(
            f"SELECT epoch, state FROM {place.state_relation} WHERE {self._checkpoint_row(place, name)}"
        )
        return Stored(*found[0]) if found and place.table else None

    def claim(self, place: Place, name: str, epoch: int | None) -> int:
        state, row = place.state_relation, self._checkpoint_row(place, name)
        if epoch is None:
            key = ", ".join(map(self.dialect.string, (place.name, name)))
            with suppress(Refused):
                if not self._query(f"SELECT 1 FROM {state} WHERE {row}"):
                    self._run(f"INSERT INTO {state} VALUES ({key}, 1, '')")
                    return 1
        elif self._run(f"UPDATE {state} SET epoch = epoch + 1 WHERE {row} AND epoch = {epoch}"):
            return epoch + 1
        raise Overtaken(f"something else has moved the checkpoint of {place.dataset.name}")

    def hold(self, place: Place) -> Mapping[str, str]:
        if not self._has_state(place):
            return {}
        own = f"{place.state_relation} WHERE target = {self.dialect.string(place.name)}"
        lock = "" if self.is_exclusive else " FOR UPDATE"
        return {row[0]: row[1] for row in self._query(f"SELECT name, state FROM {own}{lock}")}

    def store(self, place: Place, name: str, state: str) -> None:
        row = self._checkpoint_row(place, name)
        self._run(f"UPDATE {place.state_relation} SET state = {self.dialect.string(state)} WHERE {row}")

    def create(self, place: Place, design: Table) -> None:
        self._make_state(place)
        with self.transaction():
            self._run(f"DELETE FROM {place.state_relation} WHERE target = {self.dialect.string(place.name)}")
            for statement in self._creation(place.relation, design):
                self._run(statement)

    def _creation(self, relation: str, design: Table) -> list[str]:
        create = statements.create_table(relation, design, self.dialect)
        return [create, *statements.comments(relation, design, self.dialect)]

    def reshape(self, place: Place, change: Reshaping) -> None:
        assert place.table is not None
        quote, alter = self.dialect.quote, f"ALTER TABLE {place.relation}"
        kept = (column for column in place.table.columns if column.name not in change.dropped)
        table = replace(
            place.table,
            columns=tuple(replace(c, name=change.renamed.get(c.name, c.name)) for c in kept),
            primary_key=tuple(change.renamed.get(name, name) for name in place.table.primary_key),
        )
        with self.transaction():
            for name in change.dropped:
                self._run(f"{alter} DROP COLUMN {quote(name)}")
            # By way of other names, since two may be exchanged.
            for n, old in enumerate(change.renamed):
                self._run(f"{alter} RENAME COLUMN {quote(old)} TO _headwater_{n}")
            for n, new in enumerate(change.renamed.values()):
                self._run(f"{alter} RENAME COLUMN _headwater_{n} TO {quote(new)}")
            if change.retyped:
                self._retype(place, table, change.retyped)
            for column in change.added:
                self._run(f"{alter} ADD COLUMN {quote(column.name)} {statements.native_name(column)}")

    def _rebuild(self, place: Place, table: Table, columns: Sequence[Column], *, is_plain: bool) -> None:
        """For a database that cannot change these columns' types in place."""
        if not is_plain or table.unique_keys or any(c.has_default or c.generated for c in table.columns):
            wanted = ", ".join(f"{column.name} to {statements.native_name(column)}" for column in columns)
            raise BuildError(
                f"changing {wanted} means building {place.relation} anew, which would lose its indexes, "
                "constraints or defaults; make that change yourself"
            )
        new = {column.name: column.native for column in columns}
        design = replace(
            table, columns=tuple(replace(c, native=new.get(c.name, c.native)) for c in table.columns)
        )
        self._run(f"CREATE TEMP TABLE _headwater_kept AS SELECT * FROM {place.relation}")
        self._run(f"DROP TABLE {place.relation}")
        for statement in self._creation(place.relation, design):
            self._run(statement)
        self._run(f"INSERT INTO {place.relation} SELECT * FROM _headwater_kept")
        self._run("DROP TABLE _headwater_kept")

    def _same_key(self, columns: Sequence[Column]) -> str:
        return statements.same_key([column.name for column in columns], self.dialect) or "1 = 1"

    def has_rows(self, place: Place, only: Rows | None) -> bool:
        join = f" JOIN {self._stage(place, only)} AS s ON {self._same_key(only.columns)}" if only else ""
        return bool(self._query(f"SELECT 1 FROM {place.relation} AS t{join} LIMIT 1"))

    def insert(self, place: Place, rows: Rows) -> None:
        with self._attempt():
            self._send(place, rows)

    def upsert(self, place: Place, rows: Rows, key: Sequence[str]) -> None:
        assert place.table is not None
        with self._attempt():
            stage = self._stage(place, rows)
            self._test(place, stage, rows, key)
            matched = self._update(place, stage, rows, key) if len(rows.columns) > len(key) else 0
            if matched < len(rows.values) or not place.table.is_unique(key):
                load, match = Load(rows.columns, "append"), self._same_key(rows.select(key).columns)
                statement = statements.insert_from(
                    place.relation, stage, load, self.dialect, match, self._insert_option
                )
                self._joining(place, key, statement)

    def rewrite(self, place: Place, rows: Rows, key: Sequence[str]) -> None:
        with self._attempt():
            self._delete(place, rows.select(key))
            self._send(place, rows)

    def update(self, place: Place, rows: Rows, key: Sequence[str]) -> int:
        with self._attempt():
            stage = self._stage(place, rows)
            self._test(place, stage, rows, key)
            return self._update(place, stage, rows, key)

    def _test(self, place: Place, stage: str, rows: Rows, key: Sequence[str]) -> None:  # noqa: B027
        """For a database that cannot undo a statement."""

    def _update(self, place: Place, stage: str, rows: Rows, key: Sequence[str]) -> int:
        names = [self.dialect.quote(name) for name in rows.names if name not in key]
        assignments = ", ".join(f"{name} = s.{name}" for name in names)
        match = self._same_key(rows.select(key).columns)
        statement = f"UPDATE {place.relation} AS t SET {assignments} FROM {stage} AS s WHERE {match}"
        return self._joining(place, key, statement)

    def _joining(self, place: Place, key: Sequence[str], statement: str) -> int:
        """Runs one that joins the stage to the table by these columns."""
        return self._run(statement)

    def delete(self, place: Place, only: Rows | None) -> None:
        with self._attempt():
            if only is None:
                self._run(f"DELETE FROM {place.relation}")
            else:
                self._delete(place, only)

    def _delete(self, place: Place, keys: Rows) -> None:
        stage = self._stage(place, keys)
        statement = (
            f"DELETE FROM {place.relation} AS t USING {stage} AS s WHERE {self._same_key(keys.columns)}"
        )
        self._joining(place, keys.names, statement)

    def remove(self, place: Place, rows: Rows, counts: Any, indexed: Sequence[str]) -> None:
        values = rows.values.append_column(COUNT.name, pa.array(counts, pa.int64()))
        values = values.append_column(NUMBER.name, pa.array(np.arange(len(counts))))
        with self._attempt():
            stage = self._stage(place, Rows([*rows.columns, COUNT, NUMBER], values))
            match = f"{self._same_key(rows.select(indexed).columns)} AND {self._identical(rows.columns)}"
            self._remove(place, stage, match)

    def _remove(self, place: Place, stage: str, match: str) -> None:
        own = ", ".join(f"t.{name} AS {name}" for name in self._row_id.split(", "))
        ranked = (
            f"SELECT {own}, s.{COUNT.name} AS wanted, row_number() OVER (PARTITION BY s.{NUMBER.name}) AS n "
            f"FROM {place.relation} AS t JOIN {stage} AS s ON {match}"
        )
        self._run(
            f"DELETE FROM {place.relation} WHERE ({self._row_id}) IN "
            f"(SELECT {self._row_id} FROM ({ranked}) AS ranked WHERE n <= wanted)"
        )

    def _selection(self, rows: Rows) -> str:
        """For a query that makes an empty stage from the table."""
        return ", ".join(
            f"2147483648 AS {column.name}" if column in (COUNT, NUMBER) else self.dialect.quote(column.name)
            for column in rows.columns
        )


def refuse_foreign_keys(relation: str, product: str) -> BuildError:
    return BuildError(
        f"{relation} has a foreign key or is referred to by one. Changes are written a table at a time, "
        f"and {product} would refuse those that come before the rows they refer to; drop the foreign key"
    )
