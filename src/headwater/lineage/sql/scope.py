"""Which column a name means, at one place in a query."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from sqlglot import exp

from headwater.lineage.model import STAR
from headwater.lineage.paths import hops_of
from headwater.lineage.relations import (
    GENERATED,
    IDENTITY,
    NO_TABLE,
    Recursion,
    Relation,
    Scan,
    Traced,
    Use,
    Value,
)
from headwater.lineage.sql.columns import Columns, Frame, Source
from headwater.lineage.sql.context import Context

_SEQUENCE_VALUES = ("nextval", "currval")


class UnboundError(Exception):
    """A name that means no column, or more than one."""


class Cte(NamedTuple):
    relation: Relation
    body: exp.Expr


@dataclass(slots=True)
class Scope:
    context: Context
    frame: Frame
    outer: "Scope | None" = None
    node: exp.Expr | None = None
    """The query or statement, whose qualified names show which table has which column."""
    ctes: Mapping[str, Cte] = field(default_factory=dict)
    windows: Mapping[str, exp.Window] = field(default_factory=dict)
    aliases: Mapping[str, Value] = field(default_factory=dict)
    """Select aliases. A column of the same name wins, even one that is only assumed."""
    after_select: bool = False
    """In GROUP BY and later clauses, an alias is likelier than a column that is only assumed."""
    preferred: Mapping[str, Value] = field(default_factory=dict)
    """Names that win over any column, except in the arguments of an aggregate."""
    macros: Mapping[str, exp.Expr] = field(default_factory=dict)
    """ClickHouse's `WITH expression AS name`."""
    is_subquery: bool = False
    """It is a query inside an expression."""
    parameters: frozenset[str] = frozenset()
    """Of the lambdas around this place."""

    @classmethod
    def empty(cls, context: Context, outer: "Scope | None" = None) -> "Scope":
        return cls(context, Frame(NO_TABLE, (), Columns((), context.habits)), outer)

    def over(self, frame: Frame, node: exp.Expr | None = None) -> "Scope":
        """A scope inside this one."""
        return Scope(self.context, frame, self, node)

    def outwards(self) -> Iterator["Scope"]:
        scope: Scope | None = self
        while scope:
            yield scope
            scope = scope.outer

    def cte(self, name: str) -> Cte | None:
        key = self.context.habits.key(name)
        return next((scope.ctes[key] for scope in self.outwards() if key in scope.ctes), None)

    def source(self, qualifier: Sequence[str]) -> Source | None:
        wanted = tuple(map(self.context.habits.key, qualifier))
        for scope in self.outwards():
            sources = scope.frame.sources
            for source in sources:
                if source.name[-len(wanted) :] == wanted:
                    return source
            # `public.t.a` may qualify further than `FROM t` did.
            for source in sources:
                if source.name and not source.aliased and wanted[-len(source.name) :] == source.name:
                    return source
        # Not every database lets a table's name through its alias, but it can mean nothing else.
        behind = [
            s for scope in self.outwards() for s in scope.frame.sources if s.hidden[-len(wanted) :] == wanted
        ]
        is_column = len(wanted) == 1 and behind and self.frame.columns.named(qualifier[0])
        return behind[0] if len(behind) == 1 and not is_column else None

    def resolve(self, parts: tuple[str, ...], *, assuming: bool = True) -> tuple[Use, ...]:
        """What a dotted name reads: some qualifiers, a column, then any fields of it.

        Without `assuming`, an unqualified name is not looked for in a table of unknown schema.
        """
        context = self.context
        if self.parameters and context.habits.key(parts[0]) in self.parameters:
            return ()
        if context.habits.variables_first and len(parts) == 1 and (held := context.variables.read(parts[0])):
            return held
        # Most names are those of known columns of the query's own tables.
        if len(parts) == 1 and not self.preferred and (found := _known(self.frame.columns, parts[0])):
            return found
        qualified = False
        for split in range(1, len(parts)):
            if source := self.source(parts[:split]):
                qualified = True
                if (found := self.column(source.columns, parts[split], certain=True)) is not None:
                    return members(found, parts[split + 1 :])
                if source.element:
                    return source.columns.outputs[0].value.uses
        if len(parts) > 1 and parts[-1].lower() in _SEQUENCE_VALUES:
            return (GENERATED,)
        if len(parts) > 1 and not qualified and context.variables.lacks(parts[0], parts[1]):
            raise UnboundError(f'cannot tell which column the field "{".".join(parts[:2])}" was given')
        # `routine.parameter` and `label.variable`.
        named = context.variables.read(parts[0], parts[1:]) or (
            None if qualified or len(parts) != 2 else context.variables.read(parts[1])
        )
        if named is None and len(parts) == 1 and parts[0].lower() in context.habits.pseudo_columns:
            named = (GENERATED,)
        assuming &= named is None and (len(parts) == 1 or (context.habits.dotted_fields and not qualified))
        for scope in self.outwards():
            if (found := scope._unqualified(parts[0], assuming, len(parts) == 1)) is not None:
                return members(found, parts[1:])
        if named is not None:
            return named
        if len(parts) > 1 and not qualified:
            raise UnboundError(f'no table or column "{parts[0]}" for "{".".join(parts)}"')
        raise UnboundError(f'no column "{".".join(parts)}"')

    def has(self, name: str) -> bool:
        """Whether this query's own tables are known to have a column."""
        return bool(self.frame.columns.named(name)) or self._shown(self.frame.columns.named(STAR), name)

    def assumes(self, name: str) -> bool:
        """Whether a name could only be assumed to be a column of this query's own tables."""
        given = name in self.context.variables or name.lower() in self.context.habits.pseudo_columns
        columns = self.frame.columns
        return bool(columns.named(STAR)) and not (given or columns.named(name) or "$" in name)

    def column(self, columns: Columns, name: str, *, certain: bool = False) -> tuple[Use, ...] | None:
        """The column of this name, or else the one in the only `*` that can have it."""
        found = _known(columns, name)
        return self._assume(columns, name, certain) if found is None else found

    def _unqualified(self, name: str, assuming: bool, alone: bool) -> tuple[Use, ...] | None:
        habits = self.context.habits
        key = habits.key(name)
        if key in self.preferred:
            return self.preferred[key].uses
        columns = self.frame.columns
        if (found := _known(columns, name)) is not None:
            return found
        stars = columns.named(STAR)
        if key in self.aliases and (not stars or (self.after_select and not self._shown(stars, name))):
            return self.aliases[key].uses
        for source in self.frame.sources if alone else ():
            if source.name[-1:] == (key,) and (not stars or source.is_value):
                return source.columns.whole_row()
        if stars:
            # With no table further out, the query would fail unless this one has the column.
            alone_in_sight = not any(scope.frame.sources for scope in self.outwards() if scope is not self)
            return (
                self._assume(columns, name, alone_in_sight and key not in self.aliases) if assuming else None
            )
        elements = [source for source in self.frame.sources if source.element]
        return elements[-1].columns.outputs[0].value.uses if elements and assuming else None

    def _assume(self, columns: Columns, name: str, certain: bool) -> tuple[Use, ...] | None:
        stars = [star.value.uses for star in columns.named(STAR)]
        if len(set(stars)) > 1:
            self._note_qualified_names()
            stars = [uses for uses in stars if self._has(uses, name)]
            if len(set(stars)) != 1:
                raise UnboundError(f'cannot tell which table has the column "{name}" without their schemas')
        elif stars and certain:
            self._note(stars[0], name)
        return members(stars[0], (name,)) if stars else None

    def _shown(self, stars: Iterable[tuple[str, Value]], name: str) -> bool:
        return any(self._has(value.uses, name) for _, value in stars)

    def _has(self, star: tuple[Use, ...], name: str) -> bool:
        return (_table_of(star), name.lower()) in self.context.seen

    def _note(self, star: tuple[Use, ...], name: str) -> None:
        if table := _table_of(star):
            self.context.seen.add((table, name.lower()))

    def _note_qualified_names(self) -> None:
        """Learn from the names that this query qualifies further on, once."""
        node, self.node = self.node, None
        habits = self.context.habits
        for part in node.walk(prune=lambda p: p is not node and isinstance(p, exp.Query)) if node else ():
            if isinstance(part, exp.Column) and len(names := habits.parts(part)) > 1:
                source = self.source(names[:-1])
                if (
                    source
                    and len(stars := source.columns.named(STAR)) == 1
                    and not source.columns.named(names[-1])
                ):
                    self._note(stars[0].value.uses, names[-1])


def members(uses: tuple[Use, ...], path: tuple[str, ...]) -> tuple[Use, ...]:
    return tuple([use.member(path) for use in uses]) if path else uses


def _known(columns: Columns, name: str) -> tuple[Use, ...] | None:
    found = columns.named(name)
    if len(found) > 1 and any(other.value.uses != found[0].value.uses for other in found):
        raise UnboundError(f'column "{name}" is ambiguous')
    return found[0].value.uses if found else None


def _table_of(star: tuple[Use, ...]) -> str | None:
    """The one table whose unknown columns a `*` passes on."""
    for _ in range(50):
        if len(star) != 1 or star[0].subtype is not IDENTITY or star[0].path:
            break
        relation = star[0].relation
        if isinstance(relation, Scan):
            return relation.table
        if isinstance(relation, Recursion | Traced):
            break
        star = tuple(use for use, _ in hops_of(relation, star[0].position))
    return None
