"""What lineage reports: edges, issues and a status. Tables are opaque strings throughout."""

from collections.abc import Iterable, Mapping
from dataclasses import asdict, dataclass
from enum import StrEnum
from typing import Any, Self

STAR = "*"
"""Stands for any number of columns whose names are unknown."""


class Role(StrEnum):
    DIRECT = "DIRECT"
    INDIRECT = "INDIRECT"
    SYSTEM = "SYSTEM"


class Subtype(StrEnum):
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


class Status(StrEnum):
    COMPLETE = "COMPLETE"
    PARTIAL = "PARTIAL"
    UNAVAILABLE = "UNAVAILABLE"


@dataclass(frozen=True, slots=True)
class Edge:
    """How one source column bears on one target column. A SYSTEM edge has no source."""

    target_table: str
    target_column: str
    source_table: str | None
    source_column: str | None
    role: Role
    subtype: Subtype
    expression: str = ""


@dataclass(frozen=True, slots=True, order=True)
class TableEdge:
    source: str
    target: str


@dataclass(frozen=True, slots=True)
class Issue:
    """Something that lineage could not settle. Lines and columns count from 1."""

    message: str
    line: int | None = None
    column: int | None = None


@dataclass(frozen=True, slots=True)
class KnownTable:
    """A catalog's answer: the table's string in edges, and its columns unless they are unknown."""

    id: str
    columns: tuple[str, ...] | None


@dataclass(frozen=True, slots=True)
class Lineage:
    status: Status
    tables: tuple[TableEdge, ...] = ()
    columns: tuple[Edge, ...] = ()
    issues: tuple[Issue, ...] = ()
    targets: tuple[str, ...] = ()
    """Every table that is written, sorted. One that no table feeds appears in no table edge."""

    def __post_init__(self) -> None:
        targets = {*self.targets, *(e.target for e in self.tables), *(e.target_table for e in self.columns)}
        object.__setattr__(self, "targets", tuple(sorted(targets)))

    @property
    def sources(self) -> tuple[str, ...]:
        return tuple(sorted({edge.source for edge in self.tables}))

    @classmethod
    def unavailable(cls, message: str, tables: Iterable[TableEdge] = (), targets: Iterable[str] = ()) -> Self:
        return cls(Status.UNAVAILABLE, tuple(sorted(set(tables))), (), (Issue(message),), tuple(targets))

    def to_json(self) -> dict[str, Any]:
        return {
            "status": self.status.value,
            "tables": [asdict(edge) for edge in self.tables],
            "columns": [
                asdict(edge) | {"role": edge.role.value, "subtype": edge.subtype.value}
                for edge in self.columns
            ],
            "issues": [asdict(issue) for issue in self.issues],
            "targets": list(self.targets),
        }

    @classmethod
    def from_json(cls, data: Mapping[str, Any]) -> Self:
        return cls(
            Status(data["status"]),
            tuple(TableEdge(**edge) for edge in data["tables"]),
            tuple(
                Edge(**edge | {"role": Role(edge["role"]), "subtype": Subtype(edge["subtype"])})
                for edge in data["columns"]
            ),
            tuple(Issue(**issue) for issue in data["issues"]),
            tuple(data.get("targets", ())),
        )
