"""The tree of relations that a front end builds and `derive` reads.

A value points straight at the relation that holds each column it uses, so correlated subqueries
and lateral joins need no node of their own. A window is a value with WINDOW uses. Relations are
shared and compare by identity: a CTE that is read twice is one object.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from enum import IntEnum
from typing import Literal, NamedTuple, Protocol, TypeAlias

from headwater.lineage.model import NOWHERE, STAR, Issue, Place, Subtype

IDENTITY, TRANSFORMATION, AGGREGATION = Subtype.IDENTITY, Subtype.TRANSFORMATION, Subtype.AGGREGATION
DIRECT_STRENGTH = {IDENTITY: 0, TRANSFORMATION: 1, AGGREGATION: 2}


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


class Site(NamedTuple):
    """Where the user wrote something, as far as that is known."""

    line: int | None = None
    node: str | None = None


NO_SITE = Site()


@dataclass(slots=True, eq=False)
class Placed:
    """A text with where it was written. That of a copied column is empty, and gives way to any other."""

    text: Text | None
    line: int | None
    node: str | None = None

    def __str__(self) -> str:
        return str(self.text or "")

    def __bool__(self) -> bool:
        return bool(self.text)


def placed(text: Text | None, site: Site) -> Placed:
    """A text inside a site. One that has been placed keeps its line, or its lack of one."""
    if not isinstance(text, Placed):
        return Placed(text, *site)
    return text if text.node or not site.node else Placed(text.text, text.line, site.node)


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
    field: str = ""
    """The field that this becomes, where the value is a struct that the query builds. In lower case."""

    def under(self, outer: Subtype) -> "Use":
        if outer is IDENTITY:
            return self
        return Use(self.relation, self.position, compose(outer, self.subtype), self.path)

    def member(self, path: tuple[str, ...]) -> "Use":
        if not path or self.subtype is not IDENTITY or self.path[-1:] == (STAR,):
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
    place: Place = NOWHERE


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
    line: int | None = None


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


@dataclass(frozen=True, eq=False, repr=False)
class Located:
    """The same columns and rows. Whatever in them has no place yet is at this site."""

    input: "Relation"
    site: Site

    @property
    def columns(self) -> tuple[str, ...]:
        return self.input.columns


@dataclass(eq=False, repr=False)
class Recursion:
    """A recursive CTE, as its own body sees it. The front end closes the loop by setting `body`."""

    columns: tuple[str, ...]
    body: "Relation"


class End(IntEnum):
    """What a path of uses ends in."""

    COLUMN = 1
    TABLE = 2  # read for its rows alone: a table edge and no column edge
    SYSTEM = 3
    OPERAND = 4  # a constant inside an expression, reported only if nothing else gives the value
    UNKNOWN = 5


class Trace(NamedTuple):
    """A whole path of uses, from where it ends."""

    end: End
    subtype: Subtype
    table: str = ""
    path: tuple[str, ...] = ()
    fields: tuple[str, ...] = ()
    """Where the path arrives inside a struct."""


@dataclass(frozen=True, eq=False)
class Traced:
    """A relation whose paths were followed beforehand. It is flat, so it can go to another process."""

    columns: tuple[str, ...]
    traces: dict[int | None, dict[Trace, Text | None]]


Relation: TypeAlias = (
    Scan | Origin | Project | SetOperation | Filter | Aggregate | Sort | Join | Located | Recursion | Traced
)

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
    place: Place = NOWHERE
    removes: bool = False
    """It deletes rows. Its outputs count only if nothing else writes columns of the table."""
    site: Site = NO_SITE
    """For the edges that have no place of their own."""


def outputs_of(relation: Relation) -> tuple[Output, ...]:
    """Every column of a relation, unchanged."""
    return tuple(Output(name, Value((Use(relation, i),))) for i, name in enumerate(relation.columns))


def struct(fields: Sequence[Output]) -> Use:
    """A value made of named fields. Reading one of them later leads to that field's uses alone."""
    parts = Project((), tuple(fields))
    uses = tuple(Use(parts, i, field=name.lower()) for i, name in enumerate(parts.columns))
    return Use(Project((), (Output("", Value(uses)),)), 0)


def locate(columns: Sequence[str], position: int) -> int | None:
    """A position of the real result as an index of `columns`, or None if a `*` hides that.

    Nothing after a `*` has a known position, even counting from the end: a column that is known
    by name to lie inside the `*`, such as one that REPLACE names, is listed after it.
    """
    known = columns.index(STAR) if STAR in columns else len(columns)
    return position if position < known else None


def write(
    relation: Relation, table: str, columns: Sequence[tuple[int, str]], place: Place = NOWHERE
) -> Write:
    """Send the outputs of a relation, by position in its real result, to named columns of a table."""
    have = relation.columns
    stars = [Use(relation, i) for i, name in enumerate(have) if name == STAR]
    # A result wider than the relation means that one expression gave several columns, and any could have.
    trusted = bool(stars) or all(position < len(have) for position, _ in columns)
    known = have.index(STAR) if stars else len(have)
    outputs, lost = [], []
    for position, name in columns:
        if position >= known or not trusted:
            lost.append(name)
            outputs.append(Output(name, Value((UNKNOWN,))))
        else:
            outputs.append(Output(name, Value((Use(relation, position),))))
    if not lost:
        return Write(table, relation, tuple(outputs), place=place)
    if stars:
        outputs.append(Output(STAR, Value(tuple(star.member((STAR,)) for star in stars))))
    listed = ", ".join(lost[:10]) + (", …" if len(lost) > 10 else "")
    issue = Issue(f"cannot tell which columns of the query go into {listed} of {table}", *place)
    return Write(table, relation, tuple(outputs), (issue,), place)
