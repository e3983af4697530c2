"""The graph as callers see it."""

from dataclasses import dataclass, field
from datetime import datetime
from typing import Annotated, Literal

from pydantic import Field

from headwater.engine.quality.results import Verdict
from headwater.lineage.model import Role, Subtype
from headwater.store.graph.parts import Completeness, Origin

TableRef = Annotated[
    str, Field(min_length=1, max_length=2000, description="Its id, its full name, or an end of that.")
]
ColumnName = Annotated[str, Field(min_length=1, max_length=1000)]
TaskRef = Annotated[str, Field(min_length=1, max_length=2000, description="Its id, or `[KIND:]NAME`.")]
Bearing = Literal["DIRECT", "INDIRECT"]


@dataclass(frozen=True)
class LineageTable:
    id: str
    instance: str
    """Empty for one that only its own script knows; `headwater://api` for an API, and likewise an app."""
    name: str


@dataclass(frozen=True)
class LineageColumn:
    name: str
    """`*` stands for those whose names are unknown."""
    type: str
    """Empty if it is unknown."""


@dataclass(frozen=True)
class LineageTask:
    id: str
    kind: str
    """That of a resource; `connection` for its views; or `job`, `replay` or `sql` from other tools."""
    name: str
    is_stored: bool
    """It is a resource."""
    status: str | None = None
    """Of its last run; of a replication or a stream that streams, its state. An API or an app has none."""
    last_run_at: datetime | None = None
    last_run_id: str | None = None


@dataclass(frozen=True)
class LineagePart:
    """One plan of a task: a step, a table of a sync or a replication, a job, a view, a file or a grant."""

    id: str
    task_id: str
    name: str
    origin: Origin
    version: int | None
    run_id: str | None
    time: datetime
    status: Completeness


@dataclass(frozen=True)
class LineageIssue:
    message: str
    line: int | None
    column: int | None


@dataclass(frozen=True)
class LineageEdge:
    source: str | None
    """A table's id. None, as is its column, for a value that comes from no column."""
    source_column: str | None
    target: str | None
    """None where the rows are only read."""
    target_column: str | None
    """None where it shapes the rows."""
    role: Role
    subtype: Subtype
    expression: str
    line: int | None
    node: str | None
    masking: bool = False
    """The value arrives with some or all of it hidden."""
    under: list[str] | None = None
    """Of one that shapes rows, the columns that those are written with."""


@dataclass(frozen=True)
class PartDetails:
    task: LineageTask
    part: LineagePart
    issues: list[LineageIssue]
    sql: str | None
    """As it is written, if it is one text. The lines of edges and issues count in it."""
    tables: list[LineageTable]
    edges: list[LineageEdge]


@dataclass(frozen=True)
class TableVerdict:
    """What one check last found of a table."""

    check: str
    table: str
    """As its results call it."""
    verdict: Verdict
    run_id: str
    checked_at: datetime


@dataclass(frozen=True)
class DrawnTable(LineageTable):
    columns: list[LineageColumn]
    has_more_upstream: bool
    has_more_downstream: bool
    """It has links that lie past the depth."""
    verdict: TableVerdict | None = None
    """The gravest, of the checks that the caller may view."""


@dataclass(frozen=True)
class DrawnEdge:
    source_column: str
    target_column: str | None
    """None where it shapes the rows."""
    subtype: Subtype


@dataclass(frozen=True)
class DrawnLink:
    part_id: str | None
    """None, with no edges, for one of a task that the caller may not view."""
    source: str
    target: str | None
    """None where the rows are only read."""
    edges: list[DrawnEdge]
    """With none, only rows pass along it, or its columns are untraced."""


@dataclass(frozen=True)
class Picture:
    table_id: str | None = None
    column: str | None = None
    task_id: str | None = None
    """These three say what it is of."""
    tables: list[DrawnTable] = field(default_factory=list)
    links: list[DrawnLink] = field(default_factory=list)
    parts: list[LineagePart] = field(default_factory=list)
    tasks: list[LineageTask] = field(default_factory=list)
    hidden_tables: int = 0
    """How many neighbours the caller may not view. What lies beyond them is not drawn."""
    is_cut: bool = False
    """There are more tables within its depth than one picture holds."""


# Not frozen, which would triple the time to make the hundred thousand of a wide impact.
@dataclass(slots=True)
class AffectedColumn:
    table: str
    """Its name; its full name if another here has the same."""
    column: str
    role: Bearing
    """`DIRECT` where some path carries the value all the way."""
    subtypes: tuple[Subtype, ...]
    """Of all paths. None is known of one through untraced columns."""


@dataclass(frozen=True)
class AffectedTable(LineageTable):
    label: str
    """As the columns call it."""
    depth: int
    role: Bearing
    column_count: int


@dataclass(frozen=True)
class AffectedTask:
    id: str
    kind: str
    name: str
    is_stored: bool
    role: Bearing


@dataclass(frozen=True)
class Impact:
    """The nearest tables come first."""

    tables: list[AffectedTable] = field(default_factory=list)
    columns: list[AffectedColumn] = field(default_factory=list)
    """Up to the limit; the tables have their counts."""
    resources: list[AffectedTask] = field(default_factory=list)
    uncertain: list[LineageTask] = field(default_factory=list)
    """Those on the way whose lineage is incomplete, so that more may be reached through them."""
    hidden_tables: int = 0
    hidden_resources: int = 0
    """How many more there are that the caller may not view."""
