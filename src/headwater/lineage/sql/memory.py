"""What variables and temporary tables hold at one point of a script, whichever way its branches went."""

from dataclasses import dataclass, field
from typing import TypeAlias

from headwater.lineage.relations import Output, Project, Recursion, Relation, Use, Value

Key: TypeAlias = tuple[str, ...]
VARIABLE, CURSOR, TABLE = "variable", "cursor", "table"


@dataclass
class _Branch:
    loops: bool
    before: dict[Key, Relation | None] = field(default_factory=dict)
    assigned: set[Key] = field(default_factory=set)
    """For certain, if the branch is taken."""
    carried: dict[Key, Recursion] = field(default_factory=dict)
    """What a loop read before it set it, and so may get from its previous turn."""


class Memory:
    def __init__(self) -> None:
        self._held: dict[Key, Relation] = {}
        self._branches: list[_Branch] = []

    def __contains__(self, key: Key) -> bool:
        return key in self._held

    def get(self, key: Key) -> Relation | None:
        if (held := self._held.get(key)) is None:
            return None
        for branch in reversed(self._branches):
            if key in branch.assigned:
                break
            if branch.loops and key not in branch.carried:
                held = self._held[key] = branch.carried[key] = Recursion(held.columns, held)
        return held

    def set(self, key: Key, relation: Relation | None) -> None:
        if self._branches:
            self._branches[-1].assigned.add(key)
        self._change(key, relation)

    def enter(self, *, loops: bool = False) -> None:
        """Start statements that may not run, or with `loops` may run many times."""
        self._branches.append(_Branch(loops))

    def leave(self, *, routine: bool = False) -> None:
        """End them. Each thing then holds what it did before or what they made of it."""
        branch = self._branches.pop()
        for key, loop in branch.carried.items():
            last = self._held.get(key)
            if last is not None and last is not loop and last.columns == loop.columns:
                loop.body = either(loop.body, last)
        for key, old in branch.before.items():
            new = self._held.pop(key, None)
            if old is not None:
                self._held[key] = old
            if routine and key[0] != TABLE:
                continue
            self._change(key, new if old is None or new is None or routine else either(old, new))

    def _change(self, key: Key, relation: Relation | None) -> None:
        if self._branches:
            self._branches[-1].before.setdefault(key, self._held.get(key))
        if relation is None:
            self._held.pop(key, None)
        else:
            self._held[key] = relation


def either(first: Relation, second: Relation) -> Relation:
    columns: dict[str, tuple[str, list[Use]]] = {}
    for relation in (second, first):
        for i, name in enumerate(relation.columns):
            columns.setdefault(name.lower(), (name, []))[1].append(Use(relation, i))
    return Project(
        (first, second), tuple(Output(name, Value(tuple(uses))) for name, uses in columns.values())
    )
