"""The columns that a FROM clause, or one item of it, offers."""

from collections.abc import Iterable, Sequence
from functools import lru_cache
from typing import NamedTuple

from headwater.lineage.model import STAR
from headwater.lineage.relations import TRANSFORMATION, UNKNOWN, Output, Relation, Use, Value, locate
from headwater.lineage.sql.habits import Habits, stored


class Columns:
    """Columns in the order in which `*` gives them. They are made on demand: most are never read."""

    __slots__ = ("_exact", "_parts")

    def __init__(self, parts: tuple["_Part", ...], habits: Habits) -> None:
        self._parts = parts
        self._exact = habits.exact_columns

    @classmethod
    def of(cls, relation: Relation, habits: Habits) -> "Columns":
        names = relation.columns
        return cls((_Part(names, _positions(names, habits.exact_columns), {}, relation),), habits)

    @classmethod
    def listed(cls, outputs: Iterable[Output], habits: Habits) -> "Columns":
        made = dict(enumerate(outputs))
        names = tuple(output.name for output in made.values())
        return cls((_Part(names, _positions(names, habits.exact_columns), made, None),), habits)

    def beside(self, other: "Columns", habits: Habits) -> "Columns":
        return Columns(self._parts + other._parts, habits)

    @property
    def outputs(self) -> tuple[Output, ...]:
        return tuple(part.output(i) for part in self._parts for i in range(len(part.names)))

    def named(self, name: str) -> list[Output]:
        key = name if self._exact else name.lower()
        found = [part.output(i) for part in self._parts if key in part.positions for i in part.positions[key]]
        if len(found) > 1:
            # Among names that differ only in case, the database's own rule picks.
            return (
                [output for output in found if stored(output.name) == stored(name)]
                if _differ(found)
                else found
            )
        return found

    def whole_row(self) -> tuple[Use, ...]:
        return tuple(use.under(TRANSFORMATION) for output in self.outputs for use in output.value.uses)


class _Part(NamedTuple):
    names: tuple[str, ...]
    positions: dict[str, list[int]]
    made: dict[int, Output]
    relation: Relation | None

    def output(self, position: int) -> Output:
        if position not in self.made and self.relation is not None:
            self.made[position] = Output(self.names[position], Value((Use(self.relation, position),)))
        return self.made[position]


@lru_cache(maxsize=256)
def _positions(names: tuple[str, ...], exact: bool) -> dict[str, list[int]]:
    positions: dict[str, list[int]] = {}
    for i, name in enumerate(names):
        positions.setdefault(name if exact else name.lower(), []).append(i)
    return positions


def _differ(outputs: Sequence[Output]) -> bool:
    """Whether some columns are of one table and differ in case, so that the case must be meant."""
    relations = {use.relation for output in outputs for use in output.value.uses}
    return len(relations) == 1 and len({stored(output.name) for output in outputs}) == len(outputs)


class Source(NamedTuple):
    """One item of a FROM clause, under its alias or else the parts of its name."""

    name: tuple[str, ...]
    columns: Columns
    aliased: bool = False
    element: bool = False
    """Its first column is an element of an array, whose fields need no qualifier."""
    hidden: tuple[str, ...] = ()
    """The table's own name, behind an alias."""
    is_value: bool = False
    """Its name by itself means its value, as that of `unnest(x) AS a` does."""


class Frame(NamedTuple):
    """A FROM clause: its rows, its items, and the columns that need no qualifier."""

    relation: Relation
    sources: tuple[Source, ...]
    columns: Columns


def frame_of(
    relation: Relation,
    name: Sequence[str],
    habits: Habits,
    outputs: Iterable[Output] | None = None,
    *,
    aliased: bool = False,
    hidden: Sequence[str] = (),
) -> Frame:
    columns = Columns.of(relation, habits) if outputs is None else Columns.listed(outputs, habits)
    return Frame(
        relation,
        (Source(tuple(map(habits.key, name)), columns, aliased, False, tuple(map(habits.key, hidden))),),
        columns,
    )


def renamed(outputs: Sequence[Output], names: Sequence[str]) -> list[Output]:
    """Columns under a list of new names, which may be shorter. Names that fall on a `*` lose their source."""
    have = [output.name for output in outputs]
    known = (
        len(names) if locate(have, len(names) - 1) is not None else min((*have, STAR).index(STAR), len(names))
    )
    result = [
        Output(name, outputs[i].value if i < known else Value((UNKNOWN,))) for i, name in enumerate(names)
    ]
    rest = outputs[known:]
    if known < len(names) and rest:
        # Any of the remaining columns may have taken one of the names.
        stars = tuple(use.member((STAR,)) for name, value in rest if name == STAR for use in value.uses)
        return [*result, Output(STAR, Value(stars))]
    return [*result, *rest]


def distinct_names(outputs: Iterable[Output], habits: Habits) -> list[Output]:
    """Columns with a number after a name that is already taken."""
    taken: dict[str, int] = {}
    result = []
    for output in outputs:
        name, key = output.name, habits.key(output.name)
        while name != STAR and habits.key(name) in taken:
            taken[key] += 1
            pattern = habits.duplicate_names or "{name}_{number}"
            name = pattern.format(name=output.name, number=taken[key], index=taken[key] - 1)
        taken[habits.key(name)] = 0
        result.append(Output(name, output.value))
    return result
