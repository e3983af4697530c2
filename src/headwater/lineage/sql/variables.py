"""A script's variables. Each holds the uses of what was assigned to it, so edges pass through it."""

from collections.abc import Sequence

from headwater.lineage.model import STAR, Subtype
from headwater.lineage.relations import IDENTITY, TRANSFORMATION, Output, Project, Relation, Use, Value
from headwater.lineage.sql.memory import VARIABLE, Memory, either


class Variables:
    def __init__(self, memory: Memory) -> None:
        self._memory = memory
        self._declared: dict[str, tuple[str, ...]] = {}
        self._fields: dict[str, tuple[str, ...]] = {}
        self.texts: dict[str, tuple[str, bool]] = {}
        """The SQL that a variable may hold, and whether that is certain and whole."""
        self.conditions: list[Value] = []
        """Those of the branches around this place."""

    def __contains__(self, name: str) -> bool:
        return (VARIABLE, name.lower()) in self._memory

    def declare(self, name: str, fields: tuple[str, ...] = ()) -> None:
        """`fields` are those of a record's type, which is a `*` if it is that of an unknown table."""
        self._clear_fields(name.lower())
        self._declared[name.lower()] = self._fields[name.lower()] = fields
        for field in fields:
            self.assign(name, Value(()), (field,))

    def forget(self, name: str) -> None:
        self._memory.set((VARIABLE, name.lower()), None)

    def read(self, name: str, path: tuple[str, ...] = ()) -> tuple[Use, ...] | None:
        name = name.lower()
        if path and (field := self._memory.get((VARIABLE, name, path[0].lower()))):
            return (Use(field, 0, path=path[1:]),)
        if path and (rest := self._memory.get((VARIABLE, name, STAR))):
            return (Use(rest, 0, path=path),)
        whole = self._memory.get((VARIABLE, name))
        return (Use(whole, 0, path=path),) if whole else None

    def lacks(self, name: str, field: str) -> bool:
        """Whether a record was filled from a row that has no such column."""
        fields = [own.lower() for own in self._fields.get(name.lower(), ())]
        held = (VARIABLE, name.lower(), field.lower()) in self._memory
        return len(fields) > 1 and STAR not in fields and not held

    def fields(self, name: str) -> list[Output]:
        """The fields of a record, in order. A plain variable has none."""
        names = self._fields.get(name.lower(), ()) if name in self else ()
        return [Output(field, Value(self.read(name, (field,)) or ())) for field in names]

    def assign(self, name: str, value: Value, path: Sequence[str] = (), *, adds: bool = False) -> None:
        """With `adds`, it keeps what it held too, as a collection does when one element is set."""
        name = name.lower()
        key = (VARIABLE, name, *(part.lower() for part in path[:1]))
        held: Relation = Project((), (Output("", value),))
        if self.conditions:
            picks = (
                Output("", Value(tuple(u.under(Subtype.CONDITIONAL) for u in c.uses), c.text))
                for c in self.conditions
            )
            parts = Project((), (Output("", value), *picks))
            held = Project((), (Output("", Value(tuple(Use(parts, i) for i in range(len(parts.columns))))),))
        if adds and (old := self._memory.get(key)):
            held = either(old, held)
        self._memory.set(key, held)
        self.texts.pop(name, None)
        if path and name not in self:
            self._memory.set((VARIABLE, name), held)

    def assign_row(self, name: str, relation: Relation) -> None:
        """Make a record of a relation's row. Its fields also bear what picked the row."""
        name, names = name.lower(), relation.columns
        declared = self._declared.get(name, ())
        if len(declared) == len(names) and STAR not in (*declared, *names):
            names = declared
        rows = Use(relation, None)
        self._clear_fields(name)
        for i, field in enumerate(names):
            self.assign(name, Value((Use(relation, i), rows)), (field,))
        whole = [Use(relation, i, TRANSFORMATION if len(names) > 1 else IDENTITY) for i in range(len(names))]
        self.assign(name, Value((*whole, rows)))
        self._fields[name] = names

    def _clear_fields(self, name: str) -> None:
        for field in self._fields.get(name, ()):
            self._memory.set((VARIABLE, name, field.lower()), None)
