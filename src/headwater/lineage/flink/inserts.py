"""Binds the planner's trees to their sinks, and derives their lineage together."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

from headwater.lineage.datasets import datasets_of, locating
from headwater.lineage.derive import derive
from headwater.lineage.flink.nodes import Nodes
from headwater.lineage.flink.rows import Scope
from headwater.lineage.model import NOWHERE, QUERY, Edge, Issue, Lineage, Place
from headwater.lineage.relations import NO_TABLE, Output, Site, Value, Write
from headwater.sql import flink_trees as tree

_USING = re.compile(r"\bUSING\s*\(|\bNATURAL\b", re.IGNORECASE)
_COUNT = re.compile(r"\bCOUNT\s*\(\s*+(?!\*|\d+\s*\)|DISTINCT\b)", re.IGNORECASE)
_DEFAULTS = ("default_catalog", "default_database")


def short_name(name: Sequence[str]) -> str:
    """Without the catalog and the database that a session starts in."""
    for default in _DEFAULTS:
        if len(name) > 1 and name[0] == default:
            name = name[1:]
    return ".".join(name)


class Inserts:
    def __init__(self, sql: str, hidden: Callable[[str], str]) -> None:
        """`sql` is the whole script, and `hidden` takes the passwords out of a literal."""
        self._sql, self._hidden = sql, hidden
        self._has_using, self._has_row_count = bool(_USING.search(sql)), False
        self._writes: list[Write] = []
        self._names: dict[object, str] = {}
        self.tables: dict[str, tree.Table] = {}
        """By their names in the lineage."""

    def add(self, insert: tree.Insert, place: Place = NOWHERE, *, target: str = QUERY) -> None:
        """`target` is for one with no sink. Raises ValueError if its columns do not fit."""
        nodes = Nodes(self._name_of, self._hidden, has_using=self._has_using)
        rows = nodes.rows(insert.query, Scope())
        self._has_row_count |= nodes.values.has_row_count
        if len(rows.cells) != len(insert.columns):
            raise ValueError(f"the query has {len(rows.cells)} columns for {len(insert.columns)}")
        pairs = zip(insert.columns, rows.cells, strict=True)
        outputs = tuple(Output(name, Value((cell.use,))) for name, cell in pairs if name is not None)
        issues = tuple(Issue(f"{what} is unknown", *place) for what in nodes.values.unknown)
        table = self._name_of(insert.sink) if insert.sink else target
        self._writes.append(Write(table, rows.relation, outputs, issues, place, site=Site(place[0])))

    def lineage(self, issues: Sequence[Issue] = ()) -> Lineage:
        tables = list(self.tables.items())
        return replace(
            derive(self._writes, issues),
            computed=tuple(edge for name, table in tables for edge in self._computed(name, table)),
            datasets=tuple(
                found
                for name, table in tables
                for found in datasets_of(name, locating(table.options.items()))
            ),
        )

    def maybe_counted(self) -> set[tuple[str, str]]:
        """The columns whose COUNT the planner may have made COUNT(*), leaving no trace, as none is NULL."""
        if not (self._has_row_count and _COUNT.search(self._sql)):
            return set()
        return {
            (name, column)
            for name, table in self.tables.items()
            for column, kind in table.types.items()
            if kind.endswith(" NOT NULL") and table.computed.get(column) != tree.Call("PROCTIME")
        }

    def _name_of(self, table: tree.Table) -> str:
        """A hint can point one table at two places, and it then has two names."""
        key = table.name, frozenset(locating(table.options.items()).items())
        if key not in self._names:
            name = short_name(table.name)
            self._names[key] = f"{name} ({len(self._names)})" if name in self.tables else name
            self.tables[self._names[key]] = table
        return self._names[key]

    def _computed(self, name: str, table: tree.Table) -> Iterator[Edge]:
        if table.computed:
            nodes = Nodes(self._name_of, self._hidden)
            stored = tuple(column for column in table.types if column not in table.computed)
            scope = Scope(nodes.rows(tree.Scan(table, stored), Scope()).cells)
            outputs = (
                Output(column, nodes.values.value(own, scope)) for column, own in table.computed.items()
            )
            yield from derive([Write(name, NO_TABLE, tuple(outputs))]).columns
