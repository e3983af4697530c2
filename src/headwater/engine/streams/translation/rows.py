"""A node's view on Flink, and the query that makes it.

Flink keeps no order from one operator to the next. So where a later node needs one, it travels as further
columns of the view, which no user sees.
"""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from headwater.engine.streams.translation.values import Value, cast, equal_by, from_equal
from headwater.sql.dialects import FLINK
from headwater.sql.tables import Column, Table, find_name

_NUMBER = "`_headwater_number`"


class Key(NamedTuple):
    sql: str
    direction: str = "ASC NULLS LAST"
    is_count: bool = False
    """It is a `bigint` that rises with the order."""


def order_column(number: int) -> str:
    return f"_headwater_order_{number}"


def order_by(keys: Iterable[Key]) -> str:
    listed = ", ".join(f"{key.sql} {key.direction}" for key in keys)
    return f"ORDER BY {listed}" if listed else ""


def over(by: Sequence[Value], order: Iterable[Key], frame: str = "") -> str:
    partition = f"PARTITION BY {', '.join(key.sql for key in by)}" if by else ""
    return f"OVER ({' '.join(filter(None, [partition, order_by(order), frame]))})"


@dataclass(frozen=True)
class Rows:
    source: str
    """What FROM reads them by."""
    table: Table
    order: Sequence[Key] = ()
    """Each is a column of the source. There are none if the order is arbitrary, or nothing needs it."""
    is_sorted: bool = False
    """The order was asked for, and is not just that of a source."""
    time: str | None = None
    """The column that the watermark goes by."""

    def columns(self, prefix: str = "") -> dict[str, Value]:
        return {
            c.name: Value(prefix + FLINK.quote(c.name), c.type, is_time=c.name == self.time)
            for c in self.table.columns
        }

    def column(self, name: str, prefix: str = "") -> Value:
        """By a name that DuckDB has found."""
        return self.columns(prefix)[find_name(name, self.table.names) or name]

    def all(self) -> "Query":
        return Query(self.columns(), self.source, self.order, self.is_sorted)

    def extended(self, added: Mapping[str, Value]) -> "Query":
        """A column that has a name already takes that column's place."""
        columns = self.columns()
        columns |= {find_name(name, self.table.names) or name: value for name, value in added.items()}
        return replace(self.all(), columns=columns)

    def groups(self, names: Iterable[str]) -> "Query":
        """A row for each value of these columns."""
        keys = {name: equal_by(self.column(name)) for name in names}
        columns = {name: from_equal(key, self.column(name).type) for name, key in keys.items()}
        clause = f" GROUP BY {', '.join(key.sql for key in keys.values())}" if keys else ""
        return Query(columns, self.source + clause)

    def select(self, *more: str) -> str:
        """A query for its columns, those of its order, and some more."""
        listed = [FLINK.quote_all(self.table.names), *(key.sql for key in self.order), *more]
        return f"SELECT {', '.join(listed)} FROM {self.source}"

    def beside(self, *more: str) -> "Rows":
        """Its source has these too, each of which is an expression with its name."""
        return replace(self, source=f"({self.select(*more)})")

    def numbered(self) -> "Rows":
        """With its order as one rising number."""
        if not self.order or (len(self.order) == 1 and self.order[0].is_count):
            return self
        numbered = self.beside(f"ROW_NUMBER() {over((), self.order)} AS {_NUMBER}")
        return replace(numbered, order=[Key(_NUMBER, is_count=True)])


@dataclass(frozen=True)
class Query:
    columns: Mapping[str, Value]
    source: str
    """All that follows FROM."""
    order: Sequence[Key] = ()
    is_sorted: bool = False
    refusals: Mapping[str, Rows] = field(default_factory=dict)
    """By the input that is at fault: keys that it has more than once."""

    @property
    def time(self) -> str | None:
        return next((name for name, value in self.columns.items() if value.is_time), None)

    def sql(self) -> str:
        time, items = self.time, []
        for name, value in self.columns.items():
            # Flink writes no rows that have two such columns.
            own = cast(value.sql, value.type).sql if value.is_time and name != time else value.sql
            items.append(own if own == FLINK.quote(name) else f"{own} AS {FLINK.quote(name)}")
        items += (f"{key.sql} AS {FLINK.quote(order_column(n))}" for n, key in enumerate(self.order))
        return f"SELECT {', '.join(items)} FROM {self.source}"

    def rows(self, view: str | None = None) -> Rows:
        """In a view of this name, or else as a subquery."""
        table = Table(tuple(Column(name, value.type) for name, value in self.columns.items()))
        order = [key._replace(sql=FLINK.quote(order_column(n))) for n, key in enumerate(self.order)]
        source = FLINK.quote(view) if view else f"({self.sql()})"
        return Rows(source, table, order, self.is_sorted, self.time)
