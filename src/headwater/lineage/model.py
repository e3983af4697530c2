"""What lineage reports: edges, issues and a status. Tables are opaque strings throughout."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from enum import StrEnum
from functools import cache
from typing import Any, NamedTuple, Self, TypeAlias

STAR = "*"
"""Stands for any number of columns whose names are unknown."""
QUERY = "<query>"
"""The target of a query that writes nowhere."""

Place: TypeAlias = tuple[int | None, int | None]
NOWHERE: Place = (None, None)


class Role(StrEnum):
    """Whether a source gives a column its value, only bears on it, or is not there."""

    DIRECT = "DIRECT"
    INDIRECT = "INDIRECT"
    SYSTEM = "SYSTEM"


class Subtype(StrEnum):
    """How it does so."""

    IDENTITY = "IDENTITY"
    TRANSFORMATION = "TRANSFORMATION"
    AGGREGATION = "AGGREGATION"
    FILTER = "FILTER"
    JOIN = "JOIN"
    GROUP_BY = "GROUP_BY"
    SORT = "SORT"
    WINDOW = "WINDOW"
    CONDITIONAL = "CONDITIONAL"
    CONSTANT = "CONSTANT"
    GENERATED = "GENERATED"


ROW_SHAPING = frozenset({Subtype.FILTER, Subtype.JOIN, Subtype.GROUP_BY, Subtype.SORT})


class Status(StrEnum):
    COMPLETE = "COMPLETE"
    PARTIAL = "PARTIAL"
    UNAVAILABLE = "UNAVAILABLE"


class Edge(NamedTuple):
    """How one source column bears on one target column. A SYSTEM edge has no source."""

    target_table: str
    """The table that is written."""
    target_column: str
    """Its column."""
    source_table: str | None
    """The table that is read."""
    source_column: str | None
    """Its column."""
    role: Role
    """Whether the value is carried over."""
    subtype: Subtype
    """How it bears on the target."""
    expression: str = ""
    """What gave it that subtype, as it was written."""
    line: int | None = None
    """Of the expression, in its SQL."""
    node: str | None = None
    """In a graph of nodes, the one that has the expression."""
    masking: bool = False
    """The value arrives with some or all of it hidden."""


class TableEdge(NamedTuple):
    source: str
    target: str


class Issue(NamedTuple):
    """Something that lineage could not settle. Lines and columns count from 1."""

    message: str
    """What is missing, and why."""
    line: int | None = None
    """Where in the SQL, if that is known."""
    column: int | None = None
    """Where in that line."""


class TableDataset(NamedTuple):
    """The topic, database table or path behind a table that is declared with a connector."""

    table: str
    connector: str
    namespace: str
    name: str


@dataclass(frozen=True, slots=True)
class Lineage:
    """What a script or a step reads and writes."""

    status: Status
    """`COMPLETE`, `PARTIAL` or `UNAVAILABLE`."""
    tables: tuple[TableEdge, ...] = ()
    """Which table feeds which."""
    columns: tuple[Edge, ...] = ()
    """The edges between their columns."""
    issues: tuple[Issue, ...] = ()
    """What could not be traced."""
    targets: tuple[str, ...] = ()
    """Every table that is written, sorted. One that no table feeds appears in no table edge."""
    computed: tuple[Edge, ...] = ()
    """What the computed columns of tables are computed from."""
    datasets: tuple[TableDataset, ...] = ()
    """The topic, database table or path behind each table that has one."""

    def __post_init__(self) -> None:
        targets = {*self.targets, *(e.target for e in self.tables), *(e.target_table for e in self.columns)}
        object.__setattr__(self, "targets", tuple(sorted(targets)))

    @property
    def sources(self) -> tuple[str, ...]:
        read = {edge.source_table for edge in self.columns if edge.source_table}
        return tuple(sorted(read | {edge.source for edge in self.tables}))

    @classmethod
    def unavailable(cls, message: str, tables: Iterable[TableEdge] = (), targets: Iterable[str] = ()) -> Self:
        return cls(Status.UNAVAILABLE, tuple(sorted(set(tables))), (), (Issue(message),), tuple(targets))

    def of_column(self, name: str) -> Self:
        """Only the edges into `column` or `table.column`, or those out of it if it is not written here."""
        wanted = "." + name.casefold()

        def meant(table: str | None, column: str | None) -> bool:
            # A column takes in its fields.
            whole, parts = f".{table}.{column}".casefold(), (column or "").count(".")
            return table is not None and any(
                whole.rsplit(".", cut)[0].endswith(wanted) for cut in range(parts + 1)
            )

        edges = [edge for edge in self.columns if meant(edge.target_table, edge.target_column)]
        edges = edges or [edge for edge in self.columns if meant(edge.source_table, edge.source_column)]
        pairs = {(edge.source_table, edge.target_table) for edge in edges}
        read = {(edge.source_table, edge.source_column) for edge in edges}
        return replace(
            self,
            tables=tuple(edge for edge in self.tables if edge in pairs),
            columns=tuple(edges),
            targets=(),
            computed=tuple(
                edge
                for edge in self.computed
                if (edge.target_table, edge.target_column) in read
                or meant(edge.target_table, edge.target_column)
                or meant(edge.source_table, edge.source_column)
            ),
            datasets=tuple(found for found in self.datasets if any(found.table in pair for pair in pairs)),
        )

    def to_json(self) -> dict[str, Any]:
        return {
            "status": self.status.value,
            "tables": [edge._asdict() for edge in self.tables],
            "columns": [_edge_json(edge) for edge in self.columns],
            "issues": [issue._asdict() for issue in self.issues],
            "targets": list(self.targets),
            "computed": [_edge_json(edge) for edge in self.computed],
            "datasets": [dataset._asdict() for dataset in self.datasets],
        }

    @classmethod
    def from_json(cls, data: Mapping[str, Any]) -> Self:
        return cls(
            Status(data["status"]),
            tuple(TableEdge(**edge) for edge in data["tables"]),
            tuple(map(_edge, data["columns"])),
            tuple(Issue(**issue) for issue in data["issues"]),
            tuple(data.get("targets", ())),
            tuple(map(_edge, data.get("computed", ()))),
            tuple(TableDataset(**dataset) for dataset in data.get("datasets", ())),
        )


# An enum takes longer to find a member than all the rest of an edge takes to read.
_role: Any = cache(Role)
_subtype: Any = cache(Subtype)


def _edge_json(edge: Edge) -> dict[str, Any]:
    fields = dict(zip(Edge._fields, edge, strict=True), role=str(edge.role), subtype=str(edge.subtype))
    if not edge.masking:
        del fields["masking"]
    return fields


def _edge(data: dict[str, Any]) -> Edge:
    return Edge(**data | {"role": _role(data["role"]), "subtype": _subtype(data["subtype"])})
