"""The tree of relations that a front end builds and `derive` reads.

A value points straight at the relation that holds each column it uses, so correlated subqueries
and lateral joins need no node of their own. A window is a value with WINDOW uses. Relations are
shared and compare by identity: a CTE that is read twice is one object.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal, NamedTuple, Protocol, TypeAlias

from headwater.lineage.model import STAR, Issue, Subtype

DIRECT_STRENGTH = {Subtype.IDENTITY: 0, Subtype.TRANSFORMATION: 1, Subtype.AGGREGATION: 2}


def compose(outer: Subtype, inner: Subtype) -> Subtype:
    """The subtype of two hops in a row, of which `outer` is nearer the target."""
    if outer not in DIRECT_STRENGTH:
        return outer
    if inner not in DIRECT_STRENGTH:
        return inner
    return outer if DIRECT_STRENGTH[outer] > DIRECT_STRENGTH[inner] else inner


class Text(Protocol):
    """An expression's text, or something that renders it only if an edge comes to need it."""

    def __str__(self) -> str: ...


class Use(NamedTuple):
    """One hop, from a column of a relation to the value that reads it."""

    relation: "Relation"
    position: int | None
    """None reads whatever shapes the relation's rows, as a subquery in an expression does."""
    subtype: Subtype = Subtype.IDENTITY
    path: tuple[str, ...] = ()
    """Names inside the column: a field of a struct, or one column of a `*`.

    A path that ends in `*` is some member whose name is unknown, and cannot be narrowed further.
    """

    def under(self, outer: Subtype) -> "Use":
        if outer is Subtype.IDENTITY:
            return self
        return Use(self.relation, self.position, compose(outer, self.subtype), self.path)

    def member(self, path: tuple[str, ...]) -> "Use":
        if not path or self.subtype is not Subtype.IDENTITY or self.path[-1:] == (STAR,):
            return self
        return Use(self.relation, self.position, self.subtype, self.path + path)


class Value(NamedTuple):
    uses: tuple[Use, ...]
    text: Text | None = None


class Output(NamedTuple):
    name: str
    value: Value


@dataclass(frozen=True, eq=False)
class Scan:
    """A stored table. Its columns are `("*",)` where the schema is unknown."""

    table: str
    columns: tuple[str, ...]
    place: tuple[int | None, int | None] = (None, None)


@dataclass(frozen=True, eq=False)
class Origin:
    """Where a value comes from when no column supplies it. With no subtype, nobody knows."""

    subtype: Subtype | None
    columns: tuple[str, ...] = ("",)


# The generated repr would print a shared relation once for each path to it, so these have none.
@dataclass(frozen=True, eq=False, repr=False)
class _Computed:
    inputs: "tuple[Relation, ...]"
    outputs: tuple[Output, ...]
    columns: tuple[str, ...] = field(init=False)

    def __post_init__(self) -> None:
        object.__setattr__(self, "columns", tuple(output.name for output in self.outputs))


class Project(_Computed):
    """New columns over the rows of its inputs. With none, it is VALUES or a table function."""


@dataclass(frozen=True, eq=False, repr=False)
class SetOperation(_Computed):
    """Branches, lined up by the front end: each output uses its column of every branch."""

    kind: Literal["union all", "union", "intersect", "except"]


@dataclass(frozen=True, eq=False, repr=False)
class _Shaped:
    input: "Relation"
    by: tuple[Value, ...]

    @property
    def columns(self) -> tuple[str, ...]:
        return self.input.columns


class Filter(_Shaped):
    """The rows of the input for which some conditions hold."""


class Aggregate(_Shaped):
    """One row for each value of some keys. The aggregates are values of the Project above."""


class Sort(_Shaped):
    """The rows of the input, in the order of some keys."""


@dataclass(frozen=True, eq=False, repr=False)
class Join:
    left: "Relation"
    right: "Relation"
    by: tuple[Value, ...] = ()

    @property
    def columns(self) -> tuple[str, ...]:
        return self.left.columns + self.right.columns


@dataclass(eq=False, repr=False)
class Recursion:
    """A recursive CTE, as its own body sees it. The front end closes the loop by setting `body`."""

    columns: tuple[str, ...]
    body: "Relation"


Relation: TypeAlias = Scan | Origin | Project | SetOperation | Filter | Aggregate | Sort | Join | Recursion

CONSTANT = Use(Origin(Subtype.CONSTANT), 0)
GENERATED = Use(Origin(Subtype.GENERATED), 0)
ROW_COUNT = Use(Origin(Subtype.AGGREGATION), 0)
UNKNOWN = Use(Origin(None), 0)
NO_TABLE = Project((), ())


@dataclass(frozen=True, eq=False, repr=False)
class Write:
    """Values that go into the columns of a table, for the rows of `input`."""

    table: str
    input: Relation
    outputs: tuple[Output, ...] = ()
    issues: tuple[Issue, ...] = ()


def outputs_of(relation: Relation) -> tuple[Output, ...]:
    """Every column of a relation, unchanged."""
    return tuple(Output(name, Value((Use(relation, i),))) for i, name in enumerate(relation.columns))


def locate(columns: Sequence[str], position: int) -> int | None:
    """A position of the real result as an index of `columns`, or None if a `*` hides that.

    Nothing after a `*` has a known position, even counting from the end: a column that is known
    by name to lie inside the `*`, such as one that REPLACE names, is listed after it.
    """
    known = columns.index(STAR) if STAR in columns else len(columns)
    return position if position < known else None


def write(relation: Relation, table: str, columns: Sequence[tuple[int, str]]) -> Write:
    """Send the outputs of a relation, by position in its real result, to named columns of a table."""
    have = relation.columns
    stars = [Use(relation, i) for i, name in enumerate(have) if name == STAR]
    # A result wider than the relation means that one expression gave several columns, and any could have.
    trusted = bool(stars) or all(position < len(have) for position, _ in columns)
    outputs, lost = [], []
    for position, name in columns:
        found = locate(have, position) if stars else position
        if found is None or not trusted:
            lost.append(name)
            outputs.append(Output(name, Value((UNKNOWN,))))
        else:
            outputs.append(Output(name, Value((Use(relation, found),))))
    if not lost:
        return Write(table, relation, tuple(outputs))
    if stars:
        outputs.append(Output(STAR, Value(tuple(star.member((STAR,)) for star in stars))))
    issue = Issue(f"cannot tell which columns of the query go into {', '.join(lost)} of {table}")
    return Write(table, relation, tuple(outputs), (issue,))
