"""The tree that Flink's planner makes of a statement before it optimises, as plain data.

Views are expanded in it, and a column is a position among those of a node's inputs, side by side.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal, NamedTuple, TypeAlias

Name: TypeAlias = tuple[str, ...]
"""A catalog, a database and a table."""


@dataclass(frozen=True)
class Column:
    position: int
    variable: str = ""
    """Of a pattern, in MATCH_RECOGNIZE."""


@dataclass(frozen=True)
class OuterColumn:
    """Of a row that a subquery or the right side of a lateral join is worked out for."""

    variable: str
    position: int
    among: tuple[str, ...]
    """The names of that row's columns."""


@dataclass(frozen=True)
class Constant:
    sql: str


@dataclass(frozen=True)
class Keyword:
    """Syntax that Calcite holds as an operand, such as the unit of EXTRACT."""

    sql: str


@dataclass(frozen=True)
class Field:
    row: "Expression"
    name: str


@dataclass(frozen=True)
class Call:
    name: str
    operands: tuple["Expression", ...] = ()
    type: str = ""
    """Of a cast."""


@dataclass(frozen=True)
class Key:
    value: "Expression"
    is_descending: bool = False


@dataclass(frozen=True)
class Aggregation:
    name: str
    operands: tuple["Expression", ...] = ()
    is_distinct: bool = False
    condition: "Expression | None" = None
    order: tuple[Key, ...] = ()


@dataclass(frozen=True)
class Over:
    function: Aggregation
    partition: tuple["Expression", ...]
    order: tuple[Key, ...]
    frame: str


@dataclass(frozen=True)
class Subquery:
    name: str
    """Such as IN or EXISTS."""
    operands: tuple["Expression", ...]
    query: "Node"
    variables: tuple[str, ...]
    """By which it reads the row that it is worked out for."""


@dataclass(frozen=True)
class TableArgument:
    input: int
    partition: tuple[int, ...]
    order: tuple[int, ...]


@dataclass(frozen=True)
class UnknownExpression:
    kind: str


Expression: TypeAlias = (
    Column
    | OuterColumn
    | Constant
    | Keyword
    | Field
    | Call
    | Aggregation
    | Over
    | Subquery
    | TableArgument
    | UnknownExpression
)


@dataclass(frozen=True, eq=False)
class Table:
    name: Name
    types: Mapping[str, str]
    """Of all its columns, in order."""
    physical: tuple[str, ...]
    """The columns that are neither computed nor metadata."""
    written: tuple[str, ...]
    """The columns that an insert gives values for."""
    computed: Mapping[str, Expression]
    """Over the columns that are not computed."""
    options: Mapping[str, str] = field(repr=False)
    """With those of hints. They hold passwords."""


class Scan(NamedTuple):
    table: Table
    names: tuple[str, ...]


class Values(NamedTuple):
    names: tuple[str, ...]
    first_row: tuple[Expression, ...]


class Project(NamedTuple):
    input: "Node"
    names: tuple[str, ...]
    values: tuple[Expression, ...]


class Filter(NamedTuple):
    input: "Node"
    condition: Expression


class Join(NamedTuple):
    left: "Node"
    right: "Node"
    condition: Expression


class Lateral(NamedTuple):
    """A join whose right side reads the left as `variable`."""

    left: "Node"
    right: "Node"
    variable: str


class Snapshot(NamedTuple):
    input: "Node"
    time: Expression


class Aggregate(NamedTuple):
    input: "Node"
    keys: tuple[int, ...]
    calls: tuple[Aggregation, ...]


class SetOperation(NamedTuple):
    kind: Literal["union all", "union", "intersect", "except"]
    inputs: tuple["Node", ...]


class Sort(NamedTuple):
    input: "Node"
    keys: tuple[Key, ...]


class Unnest(NamedTuple):
    """The elements of each of its input's columns."""

    input: "Node"
    names: tuple[str, ...]


class TableFunction(NamedTuple):
    inputs: tuple["Node", ...]
    names: tuple[str, ...]
    call: Expression


class Match(NamedTuple):
    input: "Node"
    names: tuple[str, ...]
    values: tuple[Expression, ...]
    partition: tuple[int, ...]
    order: tuple[Key, ...]
    definitions: tuple[Expression, ...]


class UnknownNode(NamedTuple):
    kind: str
    inputs: tuple["Node", ...]
    names: tuple[str, ...]


Node: TypeAlias = (
    Scan
    | Values
    | Project
    | Filter
    | Join
    | Lateral
    | Snapshot
    | Aggregate
    | SetOperation
    | Sort
    | Unnest
    | TableFunction
    | Match
    | UnknownNode
)


class Insert(NamedTuple):
    """Or a query that writes nowhere, with no `sink`."""

    sink: Table | None
    query: Node
    columns: tuple[str | None, ...]
    """Where each of the query's goes. None for one that only fills a gap in the statement's list."""
