"""What a table's name means at one point of a script: the catalog, and the script's own changes."""

from dataclasses import dataclass, replace

from headwater.lineage.catalog import Catalog, Definition, KnownTable, Name, identity
from headwater.lineage.model import NOWHERE, STAR, Place
from headwater.lineage.relations import Relation, Scan
from headwater.lineage.sql.habits import Habits, stored
from headwater.lineage.sql.memory import TABLE, Key, Memory

UNKNOWN_TABLE = KnownTable()


@dataclass(frozen=True)
class Table:
    name: Name
    id: str
    key: Key
    relation: Relation
    known: KnownTable = UNKNOWN_TABLE
    temporary: bool = False
    place: Place = NOWHERE

    @property
    def columns(self) -> tuple[str, ...] | None:
        """The columns, if all are known."""
        return None if STAR in self.relation.columns else self.relation.columns


class Tables:
    def __init__(self, habits: Habits, catalog: Catalog | None, memory: Memory) -> None:
        self._habits, self._catalog, self._memory = habits, catalog, memory
        self.current: Name = ()
        """The qualifiers of a name that has none."""
        self._others: list[str] = []
        self._ids: dict[tuple[Key, Name], str] = {}
        self._owners: dict[str, Key] = {}
        self._dropped: set[Key] = set()
        self._layouts: dict[Key, KnownTable] = {}
        self.definitions: dict[Key, Definition] = {}
        self.named: dict[str, KnownTable] = {}
        """Each lasting table that the script names, as it last was."""

    def use(self, name: Name, *, outer: bool = False) -> None:
        """Make a schema the current one, or with `outer` the catalog or database that holds schemas."""
        if outer and len(name) == 1:
            self.current = (*name, self._habits.default_schema or "default")
        else:
            self.current = (*self.current[: max(len(self.current) - len(name), 0)], *name)

    def search(self, schemas: list[str]) -> None:
        """PostgreSQL's search path: a table is in the first schema that has it, and is made in the first."""
        self.current, self._others = tuple(schemas[:1]), schemas[1:]

    def find(self, name: Name, place: Place = NOWHERE) -> Table:
        key = self._temporary_key(name)
        if (held := self._memory.get(key)) is not None:
            return Table(
                name, self._id(key, name), key, held, self._layouts.get(key, UNKNOWN_TABLE), True, place
            )
        table = self.lasting(name, place)
        for schema in self._others if len(name) == 1 and table.relation.columns == (STAR,) else ():
            if (other := self.lasting(name, place, (schema, *name))).relation.columns != (STAR,):
                return other
        return table

    def lasting(self, name: Name, place: Place = NOWHERE, whole: Name = ()) -> Table:
        whole = whole or self._whole(name)
        key: Key = identity(whole)
        known = None
        if self._catalog and (not self._habits.as_written or key not in self.definitions):
            known = self._catalog(tuple(map(stored, whole)))
        if known and known.id:
            # A table that does not exist yet has no spelling of its own, so the first stands for the rest.
            key = (known.id if known.columns else self._habits.table_key(known.id),)
            table = self._ids.setdefault((key, ()), known.id)
        else:
            # Of the places that a name is looked for in, only the one that has it may claim the name.
            searching = self._others and not (key in self.definitions or (known and known.columns))
            table = ".".join(name) if searching else self._id(key, name, whole)
        if key in self._dropped:
            known = None
        elif key in self.definitions:
            known = self.definitions[key].known
        known = known or UNKNOWN_TABLE
        if known is not UNKNOWN_TABLE:
            self.named[table] = known
        return Table(
            name, table, key, known.view or Scan(table, known.columns or (STAR,), place), known, place=place
        )

    def file(self, path: str, place: Place) -> Table:
        return Table((path,), path, ("", path), Scan(path, (STAR,), place), place=place)

    def defines(self, name: Name) -> bool:
        """Whether a name is that of a view or a table function."""
        return self.lasting(name).known.view is not None

    def temporary(
        self, name: Name, relation: Relation, place: Place = NOWHERE, known: KnownTable | None = None
    ) -> Table:
        """Make a name stand for a relation, hiding any lasting table, until it is dropped."""
        if known:
            self._layouts[self._temporary_key(name)] = known
        self._memory.set(self._temporary_key(name), relation)
        return self.find(name, place)

    def define(
        self, table: Table, known: KnownTable, *, altered: bool = False, private: bool = False
    ) -> None:
        known = replace(known, location=table.known.location)
        if altered and (made := self.definitions.get(table.key)):
            self.definitions[table.key] = replace(made, known=known)
        else:
            self.definitions[table.key] = Definition(self._whole(table.name), known, altered, private)
        self._dropped.discard(table.key)
        self.named[table.id] = known

    def define_procedure(self, name: Name, *, returns: bool) -> None:
        """Let other scripts of a project know of it, unless its callers would need what it returns."""
        if not returns:
            key = self._procedure_name(name)
            self.definitions[identity(key)] = Definition(key, KnownTable(is_procedure=True))

    def has_procedure(self, name: Name) -> bool:
        known = self._catalog(self._procedure_name(name)) if self._catalog else None
        return bool(known and known.is_procedure)

    def _procedure_name(self, name: Name) -> Name:
        return self._whole((*name[:-1], f"{name[-1]}()"))

    def drop(self, table: Table) -> None:
        if table.temporary:
            self._memory.set(table.key, None)
            self._layouts.pop(table.key, None)
        elif self.definitions.pop(table.key, None) or not self._habits.as_written:
            # A schema that was handed in may describe the table as the script is about to make it again.
            self._dropped.add(table.key)

    def is_temporary(self, name: Name) -> bool:
        """Whether a name by itself makes a table temporary."""
        return name[-1].startswith(("#", "@")) or self._in_temporary_schema(name)

    def _in_temporary_schema(self, name: Name) -> bool:
        return len(name) > 1 and self._habits.table_key(name[0]) == self._habits.temporary_schema

    def _temporary_key(self, name: Name) -> Key:
        return (TABLE, *map(self._habits.table_key, name[-1:] if self.is_temporary(name) else name))

    def _whole(self, name: Name) -> Name:
        return (*self.current[: max(len(self.current) - len(name) + 1, 0)], *name)

    def _id(self, key: Key, name: Name, whole: Name = ()) -> str:
        """The name as first written, and in full if another table was written the same."""
        spelling = (key, tuple(part.lower() for part in name))
        if spelling not in self._ids:
            written = ".".join(name)
            taken = bool(whole) and self._owners.setdefault(written.lower(), key) != key
            self._ids[spelling] = ".".join(whole) if taken else written
        return self._ids[spelling]
