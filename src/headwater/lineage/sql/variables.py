"""A script's variables. Each holds the uses of what was assigned to it, so edges pass through it."""

from collections.abc import Sequence

from headwater.lineage.model import STAR
from headwater.lineage.relations import TRANSFORMATION, Output, Project, Relation, Use, Value, outputs_of
from headwater.lineage.sql.memory import VARIABLE, Memory, either


class Variables:
    def __init__(self, memory: Memory) -> None:
        self._memory = memory
        self._fields: dict[str, tuple[str, ...]] = {}
        self.texts: dict[str, tuple[str, bool]] = {}
        """The SQL that a variable may hold, and whether that is certain and whole."""

    def __contains__(self, name: str) -> bool:
        return (VARIABLE, name.lower()) in self._memory

    def read(self, name: str, path: tuple[str, ...] = ()) -> tuple[Use, ...] | None:
        name = name.lower()
        if path and (field := self._memory.get((VARIABLE, name, path[0].lower()))):
            return (Use(field, 0, path=path[1:]),)
        if path and (rest := self._memory.get((VARIABLE, name, STAR))):
            return (Use(rest, 0, path=path),)
        whole = self._memory.get((VARIABLE, name))
        return (Use(whole, 0, path=path),) if whole else None

    def fields(self, name: str) -> list[Output]:
        """The fields of a record, in order. A plain variable has none."""
        names = self._fields.get(name.lower(), ()) if name in self else ()
        return [Output(f, Value(self.read(name, () if f == STAR else (f,)) or ())) for f in names]

    def assign(self, name: str, value: Value, path: Sequence[str] = (), *, adds: bool = False) -> None:
        """With `adds`, it keeps what it held too, as a collection does when one element is set."""
        name = name.lower()
        key = (VARIABLE, name, *(part.lower() for part in path[:1]))
        held: Relation = Project((), (Output("", value),))
        if adds and (old := self._memory.get(key)):
            held = either(old, held)
        self._memory.set(key, held)
        self.texts.pop(name, None)
        if path and name not in self:
            self._memory.set((VARIABLE, name), held)

    def assign_row(self, name: str, relation: Relation, *, shaped: bool = True) -> None:
        """Make a record of a relation's row. If `shaped`, its fields also bear what picked the row."""
        rows = (Use(relation, None),) if shaped else ()
        outputs = outputs_of(relation)
        for old in self._fields.get(name.lower(), ()):
            self._memory.set((VARIABLE, name.lower(), old.lower()), None)
        for field, value in outputs:
            self.assign(name, Value(value.uses + rows), (field,))
        uses = [use for output in outputs for use in output.value.uses]
        whole = uses if len(uses) == 1 else [use.under(TRANSFORMATION) for use in uses]
        self.assign(name, Value((*whole, *rows)))
        self._fields[name.lower()] = relation.columns
