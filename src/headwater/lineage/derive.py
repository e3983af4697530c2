"""The one derivation: from writes over a tree of relations to edges with roles."""

from collections.abc import Iterator, Sequence
from typing import TypeAlias

from headwater.lineage.limits import MAX_EDGES
from headwater.lineage.model import NOWHERE, STAR, Edge, Issue, Lineage, Role, Status, Subtype, TableEdge
from headwater.lineage.paths import Paths, Traces
from headwater.lineage.relations import (
    AGGREGATION,
    DIRECT_STRENGTH,
    TRANSFORMATION,
    End,
    Text,
    Trace,
    Write,
    placed,
)

# An expression, with its line and its node.
_Shown: TypeAlias = tuple[str, int | None, str | None]
# The source half of some edges: their table, column, role and subtype, each with its expression.
_Sources: TypeAlias = dict[tuple[str, str, Role, Subtype], _Shown]

_COLUMN, _TABLE, _SYSTEM, _OPERAND, _UNKNOWN = End


def derive(writes: Sequence[Write], issues: Sequence[Issue] = (), *, exact_names: bool = True) -> Lineage:
    """The lineage of some writes. `issues` are those that the front end met while building them.

    Without `exact_names`, columns of one table that differ only in case are one, under its first spelling.
    """
    found = _Derivation(issues, exact_names)
    for write in sorted(writes, key=lambda write: write.removes):
        found.add(write)
    edges = tuple(found.edges())
    status = Status.COMPLETE if not found.issues else Status.PARTIAL if edges else Status.UNAVAILABLE
    ordered = sorted(found.issues, key=lambda issue: (issue.line or 0, issue.column or 0))
    return Lineage(status, tuple(sorted(found.tables)), edges, tuple(ordered), tuple(found.targets))


class _Derivation:
    def __init__(self, issues: Sequence[Issue], exact_names: bool) -> None:
        self.issues = dict.fromkeys(issues)
        self.tables: set[TableEdge] = set()
        self.targets: dict[str, dict[str, _Sources]] = {}
        self._paths = Paths()
        self._spellings: dict[tuple[str, str], str] | None = None if exact_names else {}
        self._count = 0

    def edges(self) -> Iterator[Edge]:
        """Tables and their columns come in the order of writing, and a column's value before its rows."""
        for table, columns in self.targets.items():
            for column, sources in columns.items():
                for (source, name, role, subtype), shown in sources.items():
                    yield Edge(table, column, source or None, name or None, role, subtype, *shown)

    def add(self, write: Write) -> None:
        self.issues.update(dict.fromkeys(write.issues))
        columns = self.targets.setdefault(write.table, {})
        read: set[str] = set()
        if write.removes and columns:
            own: list[tuple[str, _Sources]] = [(name, {}) for name in columns]
        else:
            own = [(name, self._column(write, name, self._paths.value(v), read)) for name, v in write.outputs]
        shaping = self._sources(self._paths.rows(write.input), write, read)
        if self._count + len(own) * len(shaping) > MAX_EDGES:
            shaping = {}
            self._refuse(write, "those that shape the rows of")
        for name, sources in own:
            if not (sources or shaping):
                continue
            listed = columns.setdefault(self._spelt(write.table, name), {})
            before = len(listed)
            for key, shown in (*sources.items(), *shaping.items()):
                listed.setdefault(key, shown)
            self._count += len(listed) - before
        self.tables.update(TableEdge(source, write.table) for source in read)

    def _column(self, write: Write, name: str, traces: Traces, read: set[str]) -> _Sources:
        if self._count > MAX_EDGES:
            self._refuse(write, "those into")
            return {}
        sources = {
            ("", "", Role.SYSTEM, subtype): _shown(text, "", write) for subtype, text in _system(traces)
        }
        sources |= self._sources(traces, write, read)
        if name == STAR and not any(key[1] == STAR for key in sources):
            message = f"the names of some columns written to {write.table} are unknown"
            self.issues[Issue(message, *write.place)] = None
        return sources

    def _sources(self, traces: Traces, write: Write, read: set[str]) -> _Sources:
        """The columns that some traces end in. Their tables are added to `read`."""
        sources: _Sources = {}
        for (end, subtype, table, path, _), text in traces.items():
            # UPDATE and MERGE pick rows of their target, which feeds itself only if a value comes from it.
            if end is _TABLE and table != write.table:
                read.add(table)
            elif end is _COLUMN:
                if table != write.table or (subtype in DIRECT_STRENGTH and not write.removes):
                    read.add(table)
                column = self._spelt(table, ".".join(path) or STAR)
                if column == STAR:
                    message = f"the columns of {table} are unknown, so * stands for them"
                    place = self._paths.places.get(table, NOWHERE)
                    self.issues[Issue(message, *(write.place if place == NOWHERE else place))] = None
                role = Role.DIRECT if subtype in DIRECT_STRENGTH else Role.INDIRECT
                sources[table, column, role, subtype] = _shown(text, column, write)
        return dict(sorted(sources.items(), key=lambda item: item[0][2]))

    def _spelt(self, table: str, column: str) -> str:
        if self._spellings is None or table in self._paths.cased:
            return str(column)
        return self._spellings.setdefault((table, column.lower()), str(column))

    def _refuse(self, write: Write, which: str) -> None:
        message = f"there would be more than {MAX_EDGES:,} edges, so {which} {write.table} are left out"
        self.issues[Issue(message, *write.place)] = None


def _shown(text: Text | None, otherwise: str, write: Write) -> _Shown:
    own = placed(text, write.site)
    return str(own.text or otherwise), own.line, own.node


def _system(own: Traces) -> list[tuple[Subtype, Text | None]]:
    """A column's SYSTEM edges, of which it has at least one unless something else gives its value."""
    stated = [(trace.subtype, text) for trace, text in own.items() if trace.end is _SYSTEM]
    if stated or any(t.end in (_COLUMN, _UNKNOWN) and t.subtype in DIRECT_STRENGTH for t in own):
        return stated
    aggregated = Trace(_OPERAND, AGGREGATION)
    if aggregated in own:
        return [(AGGREGATION, own[aggregated])]
    return [(Subtype.CONSTANT, own.get(Trace(_OPERAND, TRANSFORMATION)))]
