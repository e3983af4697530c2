"""Tables and relations of which not every column may be known.

A *rest* stands for those that are not. It has a name of its own and passes for one column, so the code that
matches, picks and joins a run's columns serves unchanged. In the end it is written `*`.
"""

from collections.abc import Iterable, Sequence
from itertools import count
from typing import NamedTuple

from headwater.lineage.model import STAR
from headwater.lineage.relations import UNKNOWN, Output, Project, Relation, Scan, Use, Value
from headwater.sql.tables import Column, Native, Table
from headwater.sql.types import TEXT

REST = "*…"


def is_rest(name: str) -> bool:
    return name.startswith(REST)


def is_whole(table: Table) -> bool:
    return not any(map(is_rest, table.names))


def starred(names: Iterable[str]) -> tuple[str, ...]:
    return tuple(STAR if is_rest(name) else name for name in names)


def untyped(name: str, native: str = "") -> Column:
    return Column(name, TEXT, Native("", native), untyped=True)


def as_written(column: Column, name: str) -> Column:
    """In a new table. Only its system could say which of its own types would stand for the logical one."""
    return untyped(name) if column.untyped else Column(name, column.type)


def table_of(names: Iterable[str], like: Table | None = None) -> Table:
    """Each `*` becomes a rest. Columns that are in `like` keep its types."""
    known, numbers = {column.name: column for column in like.columns} if like else {}, count()
    return Table(
        tuple(
            untyped(f"{REST}{next(numbers)}") if name == STAR else known.get(name) or untyped(name)
            for name in names
        )
    )


def union_of(tables: Iterable[Table]) -> Table:
    """The first to have a column gives its spelling and its type."""
    first, *others = tables
    had = {name.casefold() for name in first.names}
    added: dict[str, Column] = {}
    for column in (c for other in others for c in other.columns if c.name.casefold() not in had):
        added.setdefault(column.name.casefold(), column)
    return Table((*first.columns, *added.values()), first.primary_key, first.unique_keys)


def renamed(relation: Relation, names: Sequence[str]) -> Relation:
    return Project(
        (relation,), tuple(Output(name, Value((Use(relation, n),))) for n, name in enumerate(names))
    )


class Rows(NamedTuple):
    relation: Relation
    table: Table
    """It has the relation's columns."""

    @property
    def names(self) -> tuple[str, ...]:
        return self.table.names

    @property
    def rests(self) -> list[int]:
        return [position for position, name in enumerate(self.names) if is_rest(name)]

    def chosen(self, positions: Sequence[int]) -> "Rows":
        outputs = (Output(self.names[n], Value((Use(self.relation, n),))) for n in positions)
        columns = tuple(self.table.columns[n] for n in positions)
        return Rows(
            Project((self.relation,), tuple(outputs)),
            Table(columns, self.table.primary_key, self.table.unique_keys),
        )

    def with_column(self, name: str, use: Use | None = None) -> "Rows":
        """By default it is one of the rest, and has no known source unless there is just one rest."""
        rests = self.rests
        use = use or (Use(self.relation, rests[0]).member((name,)) if len(rests) == 1 else UNKNOWN)
        outputs = (Output(own, Value((Use(self.relation, n),))) for n, own in enumerate(self.names))
        return Rows(
            Project((self.relation,), (*outputs, Output(name, Value((use,))))),
            Table((*self.table.columns, untyped(name)), self.table.primary_key, self.table.unique_keys),
        )


def rows_of(relation: Relation, table: Table | None = None) -> Rows:
    """The relation may have `*`."""
    table = table or table_of(relation.columns)
    return Rows(renamed(relation, table.names), table)


def scanned(table_id: str, table: Table | None) -> Rows:
    return rows_of(Scan(table_id, starred(table.names) if table else (STAR,)), table)


def opaque(inputs: Iterable[Relation]) -> Rows:
    """Nothing is known of it but what it reads."""
    return rows_of(Project(tuple(inputs), (Output(STAR, Value((UNKNOWN,))),)))
