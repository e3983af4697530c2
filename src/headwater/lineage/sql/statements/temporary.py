"""What a temporary table holds after a write, so that edges pass through it to lasting tables."""

from enum import Enum, auto

from headwater.lineage.model import STAR
from headwater.lineage.relations import Output, Project, Relation, Use, Value, Write
from headwater.lineage.sql.habits import Habits

# Each state is made from the parts of the one before, up to this many. A chain with a link for every
# INSERT would make the derivation copy all earlier sources at each link.
_FLAT_WRITES = 100


class Effect(Enum):
    ADD = auto()
    UPDATE = auto()
    OVERWRITE = auto()  # an UPDATE of every row
    REMOVE = auto()
    EMPTY = auto()
    REPLACE = auto()  # INSERT OVERWRITE of the whole table


class _State(Project):
    """A temporary table between two writes."""


def empty(columns: tuple[str, ...]) -> Relation:
    return Project((), tuple(Output(name, Value(())) for name in columns))


def after(table: Relation, change: Write, effect: Effect, habits: Habits) -> Relation:
    if effect is Effect.EMPTY:
        return empty(table.columns)
    if effect is Effect.REPLACE:
        table, effect = empty(table.columns), Effect.ADD
    names = list(table.columns)
    if isinstance(table, _State) and len(table.inputs) < _FLAT_WRITES and effect is Effect.ADD:
        rows, uses = table.inputs, [list(output.value.uses) for output in table.outputs]
    else:
        rows, uses = (table,), [[Use(table, i)] for i in range(len(names))]
    positions = {habits.key(name): i for i, name in enumerate(names)}
    written = Project((), change.outputs)
    for i, name in enumerate(() if effect is Effect.REMOVE else written.columns):
        key = habits.key(name)
        # Columns of unknown names may have gone into any column that has no name either.
        new = Use(written, i, path=(STAR,) if name == STAR and effect is Effect.ADD else ())
        if key not in positions:
            if name == STAR:
                for own in uses:
                    own.append(new)
                continue
            stars = [Use(table, at, path=(name,)) for at, old in enumerate(table.columns) if old == STAR]
            positions[key] = len(names)
            names.append(name)
            uses.append(stars)
        if effect is Effect.OVERWRITE:
            uses[positions[key]].clear()
        uses[positions[key]].append(new)
        if effect is Effect.UPDATE:
            # An UPDATE's condition bears on the columns that it sets, and removes no row.
            uses[positions[key]].append(Use(change.input, None))
    if effect in (Effect.ADD, Effect.REMOVE):
        rows = (*rows, change.input)
    return _State(rows, tuple(Output(name, Value(tuple(own))) for name, own in zip(names, uses, strict=True)))
