"""What a table's name means at one point of a script: the catalog, and the script's own changes."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeAlias

from headwater.lineage.model import STAR, KnownTable
from headwater.lineage.relations import Relation, Scan
from headwater.lineage.sql.habits import Habits

Name: TypeAlias = tuple[str, ...]
Catalog: TypeAlias = Callable[[Name], KnownTable | None]


@dataclass(frozen=True)
class Table:
    name: Name
    id: str
    relation: Relation
    temporary: bool = False

    @property
    def columns(self) -> tuple[str, ...] | None:
        """The columns, if all are known."""
        return None if STAR in self.relation.columns else self.relation.columns


class Tables:
    def __init__(self, habits: Habits, catalog: Catalog | None) -> None:
        self._habits = habits
        self._catalog = catalog
        self._ids: dict[str, str] = {}
        self._columns: dict[str, tuple[str, ...] | None] = {}
        self._temporary: dict[Name, Relation] = {}
        self.views: dict[str, Relation] = {}

    def find(self, name: Name, place: tuple[int | None, int | None] = (None, None)) -> Table:
        if (held := self._temporary.get(self._temporary_key(name))) is not None:
            return Table(name, ".".join(name), held, temporary=True)
        return self.lasting(name, place)

    def lasting(self, name: Name, place: tuple[int | None, int | None] = (None, None)) -> Table:
        known = (self._catalog(name) if self._catalog else None) or KnownTable(".".join(name), None)
        table = known.id
        if known.columns is None:
            # No catalog spells this table, so its first spelling in the script stands for the rest.
            table = self._ids.setdefault(self._habits.table_key(table), table)
        if table in self.views:
            return Table(name, table, self.views[table])
        return Table(name, table, Scan(table, self._columns.get(table, known.columns) or (STAR,), place))

    def hold(self, name: Name, relation: Relation) -> None:
        """Make a name stand for a relation, hiding any lasting table, until it is dropped."""
        self._temporary[self._temporary_key(name)] = relation

    def declare(self, table: Table, columns: tuple[str, ...]) -> None:
        self.views.pop(table.id, None)
        self._columns[table.id] = columns

    def drop(self, table: Table) -> None:
        if table.temporary:
            del self._temporary[self._temporary_key(table.name)]
        else:
            self.views.pop(table.id, None)
            self._columns[table.id] = None

    def in_temporary_schema(self, name: Name) -> bool:
        return len(name) > 1 and self._habits.table_key(name[0]) == self._habits.temporary_schema

    def _temporary_key(self, name: Name) -> Name:
        return tuple(map(self._habits.table_key, name[-1:] if self.in_temporary_schema(name) else name))
