"""Reads a script for the lineage graph, where a view is a table and every table needs a place."""

from dataclasses import replace

from headwater.lineage.catalog import Catalog, KnownTable, Name
from headwater.lineage.datasets import datasets_of
from headwater.lineage.limits import MAX_SCRIPT_CHARACTERS
from headwater.lineage.model import NOWHERE, QUERY, Lineage, Place, TableDataset
from headwater.lineage.relations import Relation, Scan, Write, outputs_of
from headwater.lineage.renaming import renamed
from headwater.lineage.sql.binder import Binder
from headwater.lineage.sql.context import Context
from headwater.lineage.sql.habits import Habits, habits_for
from headwater.lineage.sql.memory import Key, Memory
from headwater.lineage.sql.statements.dispatch import Statements
from headwater.lineage.sql.tables import Table, Tables

BY_NAME = "name"
"""The connector of a table that nothing but its name places."""


class _Tables(Tables):
    def __init__(self, habits: Habits, catalog: Catalog | None, memory: Memory) -> None:
        super().__init__(habits, catalog, memory)
        self.keys: dict[str, Key] = {}
        self.files: set[str] = set()
        self.private: set[Key] = set()

    def lasting(self, name: Name, place: Place = NOWHERE, whole: Name = ()) -> Table:
        table = super().lasting(name, place, whole)
        self.keys[table.id] = table.key
        return table

    def find(self, name: Name, place: Place = NOWHERE) -> Table:
        if (table := super().find(name, place)).temporary or self.is_temporary(name):
            # One that is filled from the lasting table of its name must leave that its place.
            self.keys.setdefault(table.id, table.key)
            self.private.add(table.key)
        return table

    def file(self, path: str, place: Place) -> Table:
        self.files.add(path)
        return super().file(path, place)

    def define(
        self, table: Table, known: KnownTable, *, altered: bool = False, private: bool = False
    ) -> None:
        super().define(table, known, altered=altered, private=private)
        if private:
            self.private.add(table.key)


class _Context(Context):
    tables: _Tables

    def __init__(self, habits: Habits, catalog: Catalog | None) -> None:
        super().__init__(habits, catalog, running=False, has_lines=True)
        self.tables = _Tables(habits, catalog, self.memory)
        self.read_views: dict[str, Write] = {}
        """The script's own. It may have dropped them by its end."""

    def read(self, name: Name, place: Place = NOWHERE) -> Relation:
        rows, table = super().read(name, place), self.tables.find(name, place)
        if table.known.view is None or table.key in self.tables.private:
            return rows
        if table.key in self.tables.definitions:
            self.read_views[table.id] = Write(table.id, rows, outputs_of(rows), place=place)
        return Scan(table.id, rows.columns, place)


class PlacingBinder(Binder):
    """Its lineage has a dataset for each table, but those that are the script's alone."""

    _context: _Context

    def __init__(self, sql: str, dialect: str, catalog: Catalog, namespace: str, script_name: str) -> None:
        self._context = _Context(
            habits_for(dialect, sql if len(sql) <= MAX_SCRIPT_CHARACTERS else ""), catalog
        )
        self._statements = Statements(self._context)
        self.issues = self._context.issues
        self._namespace, self._script_name = namespace, script_name
        self.script(sql)

    def writes(self) -> list[Write]:
        tables, made = self._context.tables, self._statements.targets.views
        views = self._context.read_views | made
        lasting = [view for table, view in views.items() if tables.keys.get(table) not in tables.private]
        return [*(write for write in super().writes() if made.get(write.table) is not write), *lasting]

    def lineage(self) -> Lineage:
        found, tables = super().lineage(), self._context.tables
        live = {own.table: own for own in found.datasets}
        datasets: list[TableDataset] = []
        own_names: dict[str, list[str]] = {}
        for table in sorted({*found.sources, *found.targets} - {QUERY}):
            options = {"connector": "filesystem", "path": table} if table in tables.files else {}
            key, known = tables.keys.get(table), tables.named.get(table)
            if declared := datasets_of(table, known.options if known else options):
                datasets += declared
            elif key is None or key in tables.private:
                own_names[table] = [f"{table} ({self._script_name})"]
            else:
                datasets.append(
                    live.get(table) or TableDataset(table, BY_NAME, self._namespace, ".".join(key))
                )
        return renamed(replace(found, datasets=tuple(datasets)), own_names)
