"""Which column a name means, at one place in a query."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

from sqlglot import exp

from headwater.lineage.model import STAR, Subtype
from headwater.lineage.relations import NO_TABLE, Output, Relation, Use, Value
from headwater.lineage.sql.habits import Habits


class UnboundError(Exception):
    """A name that means no column, or more than one."""


class Columns:
    """Columns in the order in which `*` gives them."""

    def __init__(self, outputs: Iterable[Output], habits: Habits) -> None:
        self.outputs = tuple(outputs)
        self._habits = habits

    @cached_property
    def _index(self) -> dict[str, list[Output]]:
        index: dict[str, list[Output]] = {}
        for output in self.outputs:
            index.setdefault(self._habits.key(output.name), []).append(output)
        return index

    def named(self, name: str) -> Sequence[Output]:
        return self._index.get(self._habits.key(name), ())

    def find(self, name: str) -> tuple[Use, ...] | None:
        """The column that is known to have this name."""
        found = self.named(name)
        if len(found) > 1 and any(other.value.uses != found[0].value.uses for other in found):
            raise UnboundError(f'column "{name}" is ambiguous')
        return found[0].value.uses if found else None

    def assume(self, name: str) -> tuple[Use, ...] | None:
        """The column of this name in the only `*` that can have it."""
        stars = self.named(STAR)
        if len(stars) > 1:
            raise UnboundError(f'cannot tell which table has the column "{name}" without their schemas')
        return members(stars[0].value.uses, (name,)) if stars else None

    def get(self, name: str) -> tuple[Use, ...] | None:
        found = self.find(name)
        return self.assume(name) if found is None else found


class Source(NamedTuple):
    """One item of a FROM clause, under its alias or else the parts of its name."""

    name: tuple[str, ...]
    columns: Columns
    aliased: bool = False


class Frame(NamedTuple):
    """A FROM clause: its rows, its items, and the columns that need no qualifier."""

    relation: Relation
    sources: tuple[Source, ...]
    columns: Columns


def members(uses: Iterable[Use], path: tuple[str, ...]) -> tuple[Use, ...]:
    return tuple(use.member(path) for use in uses)


def whole_row(columns: Columns) -> tuple[Use, ...]:
    return tuple(use.under(Subtype.TRANSFORMATION) for output in columns.outputs for use in output.value.uses)


@dataclass
class Scope:
    habits: Habits
    frame: Frame
    outer: "Scope | None" = None
    ctes: Mapping[str, Relation] = field(default_factory=dict)
    windows: Mapping[str, exp.Window] = field(default_factory=dict)
    aliases: Mapping[str, Value] = field(default_factory=dict)
    """Select aliases. A column of the same name wins, even one that is only assumed."""
    after_select: bool = False
    """In GROUP BY and later clauses, an alias is likelier than a column that is only assumed."""
    preferred: Mapping[str, Value] = field(default_factory=dict)
    """Aliases that win over any column, except in the arguments of an aggregate."""
    variables: frozenset[str] = frozenset()
    """The parameters of the lambdas around this place."""

    @classmethod
    def empty(cls, habits: Habits, outer: "Scope | None" = None) -> "Scope":
        return cls(habits, Frame(NO_TABLE, (), Columns((), habits)), outer)

    def over(self, frame: Frame) -> "Scope":
        """A scope inside this one."""
        return Scope(self.habits, frame, self)

    def _outwards(self) -> Iterator["Scope"]:
        scope: Scope | None = self
        while scope:
            yield scope
            scope = scope.outer

    def cte(self, name: str) -> Relation | None:
        key = self.habits.key(name)
        return next((scope.ctes[key] for scope in self._outwards() if key in scope.ctes), None)

    def source(self, qualifier: Sequence[str]) -> Source | None:
        wanted = tuple(map(self.habits.key, qualifier))
        for scope in self._outwards():
            sources = scope.frame.sources
            for source in sources:
                if source.name[-len(wanted) :] == wanted:
                    return source
            # `public.t.a` may qualify further than `FROM t` did.
            for source in sources:
                if source.name and not source.aliased and wanted[-len(source.name) :] == source.name:
                    return source
        return None

    def resolve(self, parts: tuple[str, ...]) -> tuple[Use, ...]:
        """What a dotted name reads: some qualifiers, a column, then any fields of it."""
        if self.habits.key(parts[0]) in self.variables:
            return ()
        for split in range(1, len(parts)):
            source = self.source(parts[:split])
            if source and (found := source.columns.get(parts[split])) is not None:
                return members(found, parts[split + 1 :])
        if len(parts) == 1 or self.habits.dotted_fields:
            for scope in self._outwards():
                if (found := scope._unqualified(parts[0])) is not None:
                    return members(found, parts[1:])
        raise UnboundError(f'no column "{".".join(parts)}"')

    def _unqualified(self, name: str) -> tuple[Use, ...] | None:
        key = self.habits.key(name)
        if key in self.preferred:
            return self.preferred[key].uses
        columns = self.frame.columns
        if (found := columns.find(name)) is not None:
            return found
        certain = not columns.named(STAR)
        if key in self.aliases and (certain or self.after_select):
            return self.aliases[key].uses
        for source in self.frame.sources:
            if source.name[-1:] == (key,) and (
                certain or (source.aliased and self.habits.alias_names_column)
            ):
                return whole_row(source.columns)
        return columns.assume(name)
