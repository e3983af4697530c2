"""Which script's definition of a table another script sees, and the order in which to read them."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from headwater.control.lineage.scripts import natural_order
from headwater.lineage.catalog import Definition, KnownTable, Name, Names, identity
from headwater.lineage.model import STAR
from headwater.lineage.relations import Traced


class Project:
    """Scripts go by their numbers. Those that alter one table do so in the order of their names."""

    def __init__(self, names: Sequence[str], made: Sequence[Sequence[Definition]]) -> None:
        self._names = names
        self._made = [self._by_name(own) for own in made]
        self._makers: dict[Name, list[int]] = {}
        self._order = sorted(range(len(names)), key=lambda script: natural_order(names[script]))
        self._ranks = {script: rank for rank, script in enumerate(self._order)}
        for script in self._order:
            for key in self._made[script]:
                self._makers.setdefault(key, []).append(script)
        self._keys = Names(((key, key) for key in self._makers), bare_fits_all=False)

    def update(self, script: int, made: Sequence[Definition]) -> None:
        """Take a script's definitions again, now that it knew more."""
        self._made[script] |= {
            key: own for key, own in self._by_name(made).items() if key in self._made[script]
        }

    def seen_by(self, script: int, wanted: Collection[Name]) -> dict[Name, KnownTable]:
        found = {name: self._known(*self._providers(script, name)) for name in wanted}
        return {name: known for name, known in found.items() if known}

    def outcome(self) -> Iterator[tuple[str, Definition]]:
        """Each table as the last script to change it leaves it, with that script's name."""
        for key, makers in self._makers.items():
            altering = [script for script in makers if self._made[script][key].altered][-1:]
            if (known := self._known(key, altering or makers)) and not known.is_procedure:
                yield self._names[(altering or makers)[0]], Definition(key, known, bool(altering))

    def in_order(self, wanted: Sequence[Collection[Name]]) -> Iterator[list[int]]:
        """Groups of scripts, each after those that it takes definitions from, unless they take from it."""
        needs = [
            sorted({other for name in own for other in self._providers(script, name)[1]})
            for script, own in enumerate(wanted)
        ]
        levels: dict[int, int] = {}
        for root in self._order:
            stack = [] if root in levels else [(root, iter(needs[root]))]
            levels.setdefault(root, 0)
            while stack:
                script, others = stack[-1]
                if (other := next((o for o in others if o not in levels), None)) is None:
                    stack.pop()
                    levels[script] = 1 + max((levels[o] for o in needs[script]), default=0)
                else:
                    levels[other] = 0
                    stack.append((other, iter(needs[other])))
        groups: dict[int, list[int]] = {}
        for script, level in levels.items():
            groups.setdefault(level, []).append(script)
        return (groups[level] for level in sorted(groups))

    def _providers(self, script: int, name: Name) -> tuple[Name, list[int]]:
        key = self._keys.find(name) or ()
        makers = self._makers.get(key, [])
        own = self._made[script].get(key)
        if own and not own.altered:
            return key, []
        altering = [other for other in makers if self._made[other][key].altered]
        # Among migrations, which share a folder, a script comes before the changes that are named after it.
        folder, rank = Path(self._names[script]).parent, self._ranks[script]
        later = (
            o for o in altering if self._ranks[o] >= rank and (own or Path(self._names[o]).parent == folder)
        )
        is_migration = own or any(self._ranks[other] < rank for other in makers)
        before = (
            altering[: altering.index(first)]
            if is_migration and (first := next(later, None)) is not None
            else altering
        )
        return key, before[-1:] or [other for other in makers if not self._made[other][key].altered]

    def _known(self, key: Name, providers: list[int]) -> KnownTable | None:
        options = [(script, self._made[script][key].known) for script in providers]
        options = [option for option in options if is_whole(option[1])] or options
        for script, known in options[1:]:
            if _outline(known) != _outline(options[0][1]):
                files = f"{self._names[options[0][0]]} and {self._names[script]}"
                return KnownTable(doubt=f"{files} define {'.'.join(key)} differently, so neither is used")
        return options[0][1] if options else None

    @staticmethod
    def _by_name(made: Sequence[Definition]) -> dict[Name, Definition]:
        return {identity(own.name): own for own in made}


def is_whole(known: KnownTable) -> bool:
    return (
        known.is_procedure
        or known.view is not None
        or (known.columns is not None and STAR not in known.columns)
    )


def same(first: dict[Name, KnownTable], second: dict[Name, KnownTable]) -> bool:
    """Whether a script would get the same answers."""

    def content(known: KnownTable) -> object:
        return replace(known, view=None), _outline(known)

    return first.keys() == second.keys() and all(content(first[n]) == content(second[n]) for n in first)


def _outline(known: KnownTable) -> object:
    if isinstance(known.view, Traced):
        return known.view.columns, {at: set(traces) for at, traces in known.view.traces.items()}
    return [name.lower() for name in known.columns or ()]
