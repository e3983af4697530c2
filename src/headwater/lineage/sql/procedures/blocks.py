"""The blocks, branches, loops and routines that are open at one point of a script."""

from dataclasses import dataclass, field, replace
from enum import Enum, auto
from typing import ClassVar

from headwater.lineage.catalog import Name
from headwater.lineage.limits import MAX_NESTING
from headwater.lineage.relations import Recursion, Relation, Value
from headwater.lineage.sql.context import Context
from headwater.lineage.sql.memory import VARIABLE
from headwater.lineage.sql.statements.targets import Targets
from headwater.lineage.sql.tables import Table
from headwater.lineage.sql.text.script import UnreadableError


class Kind(Enum):
    BLOCK = auto()
    BRANCH = auto()
    LOOP = auto()
    ROUTINE = auto()


@dataclass
class Parameter:
    name: str
    given: Recursion
    """What callers pass. It is a constant, and whatever the calls in the script add to that."""
    is_output: bool
    returned: Relation | None = None


@dataclass
class Routine:
    name: Name
    returns_rows: bool = False
    """It is a table function, and its result is a view under its name."""
    columns: tuple[str, ...] = ()
    result_table: Name | None = None
    """T-SQL's `RETURNS @t TABLE`."""
    result: Relation | None = None
    is_procedure: bool = True
    is_package: bool = False
    parameters: list[Parameter] = field(default_factory=list)
    table: Table | None = None
    """Of a trigger."""
    transition_tables: ClassVar = ("inserted", "deleted")


@dataclass
class Block:
    kind: Kind
    single: bool = False
    """It ends with its one statement, as T-SQL's IF does."""
    routine: Routine | None = None
    awaits_begin: bool = False
    """Its own BEGIN is still to come, and the END of that is its end."""
    explained: bool = False
    """Its statements are only explained, and never run."""
    handles: bool = False
    """It is the EXCEPTION part of a block, and ends with that."""
    conditions: tuple[Value, ...] = ()
    """What decides whether its statements run."""
    rows: Relation | None = None
    """What a loop turns over."""


class Blocks:
    def __init__(self, context: Context, targets: Targets) -> None:
        self._context, self._targets = context, targets
        self.open: list[Block] = []
        self.declaring = False
        """What comes next may be declarations."""
        self.ended: Block | None = None
        """The last to end, to which T-SQL's ELSE belongs."""
        self.floor = 0
        """How many belong to the script around this one, which cannot end them."""

    @property
    def top(self) -> Block | None:
        return self.open[-1] if len(self.open) > self.floor else None

    @property
    def routine(self) -> Routine | None:
        return next((block.routine for block in reversed(self.open) if block.routine), None)

    @property
    def is_dormant(self) -> bool:
        """Whether this is the body of a routine that running the script only stores, or is only explained."""
        running = self._context.running
        return any(block.explained or (running and block.routine) for block in self.open)

    def push(self, block: Block) -> None:
        if len(self.open) >= MAX_NESTING:
            raise UnreadableError(f"blocks are nested more than {MAX_NESTING} deep")
        self.open.append(block)
        if block.kind is not Kind.BLOCK:
            self._context.memory.enter(loops=block.kind is Kind.LOOP)
        if block.rows:
            self._targets.loops.append(block.rows)
        self._note_branching()

    def pop(self) -> None:
        if not (block := self.top):
            return
        if block.routine:
            self._end_routine(block.routine)
        self.ended = self.open.pop()
        if block.kind is not Kind.BLOCK:
            self._context.memory.leave(routine=bool(block.routine and not block.routine.is_package))
        if block.rows:
            self._targets.loops.pop()
        self._note_branching()

    def end(self, kind: Kind | None = None) -> None:
        """End the nearest block of a kind, and any that were left open inside it."""
        if kind is None and self.top and self.top.handles:
            self.pop()
        kinds = [block.kind for block in self.open[self.floor :]]
        if kind is None or kind in kinds:
            while kind and self.open[-1].kind is not kind:
                self.pop()
            self.pop()
        self.statement_done()

    def next_branch(self, condition: tuple[Value, ...]) -> None:
        if (block := self.top) and block.kind is Kind.BRANCH:
            self.pop()
            self.push(replace(block, conditions=block.conditions + condition))

    def statement_done(self) -> None:
        """End the blocks that held only that statement. An ELSE that follows belongs to the innermost."""
        innermost = self.top if self.top and self.top.single else None
        while self.top and self.top.single:
            self.pop()
        self.ended = innermost or self.ended

    def end_all(self) -> None:
        self.declaring = False
        while self.top:
            self.pop()

    def _note_branching(self) -> None:
        self._context.variables.conditions = [value for block in self.open for value in block.conditions]
        self._context.in_branch = any(block.kind in (Kind.BRANCH, Kind.LOOP) for block in self.open)

    def _end_routine(self, routine: Routine) -> None:
        context = self._context
        rows = (
            context.read(routine.result_table, context.place_of()) if routine.result_table else routine.result
        )
        for parameter in routine.parameters:
            parameter.returned = (
                context.memory.get((VARIABLE, parameter.name)) if parameter.is_output else None
            )
        for name in routine.transition_tables if routine.table and context.habits.transact else ():
            context.tables.drop(context.tables.find((name,)))
        if rows is not None and not context.running:
            self._targets.function(routine.name, rows, routine.columns)
