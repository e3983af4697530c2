"""Where writes go: to the script's result if the table lasts, and into memory if it is temporary."""

from collections.abc import Sequence
from dataclasses import replace

from headwater.lineage.catalog import KnownTable, Name
from headwater.lineage.model import QUERY, STAR, Issue, Place
from headwater.lineage.relations import (
    Filter,
    Output,
    Project,
    Relation,
    Use,
    Value,
    Write,
    outputs_of,
    write,
)
from headwater.lineage.sql.columns import distinct_names, renamed
from headwater.lineage.sql.context import Context
from headwater.lineage.sql.statements.temporary import Effect, after, empty
from headwater.lineage.sql.tables import Table


class Targets:
    def __init__(self, context: Context) -> None:
        self._context, self._habits = context, context.habits
        self.writes: list[Write] = []
        self.results: list[Write] = []
        """Of queries that write nowhere."""
        self.views: dict[str, Write] = {}
        self.loops: list[Relation] = []
        """The queries over whose rows the loops around this place turn."""

    def record(self, table: Table, change: Write, effect: Effect) -> None:
        context = self._context
        change = replace(change, input=self._as_run(change.input)) if change.outputs else change
        if not table.temporary:
            self.writes.append(replace(change, place=table.place, removes=effect is Effect.REMOVE))
            return
        context.issues += change.issues
        if (current := context.memory.get(table.key)) is not None:
            self._hold(table.name, after(current, change, effect, self._habits), table.place, effect)

    def create(self, name: Name, relation: Relation, place: Place, *, temporary: bool) -> None:
        """A new table that holds the rows of a query."""
        tables = self._context.tables
        relation = Project(
            (self._as_run(relation),), tuple(distinct_names(outputs_of(relation), self._habits))
        )
        if temporary or tables.is_temporary(name):
            self._hold(name, relation, place, Effect.ADD)
            return
        table = tables.lasting(name, place)
        tables.define(table, KnownTable(columns=relation.columns))
        self.writes.append(Write(table.id, relation, outputs_of(relation), place=place))

    def declare(self, name: Name, known: KnownTable) -> None:
        """A temporary table with no rows yet."""
        table = self._context.tables.temporary(name, empty(known.columns or (STAR,)), known=known)
        self._context.unwritten.add(table.key)
        self._context.unread.pop(table.key, None)

    def view(self, name: Name, relation: Relation, place: Place, *, temporary: bool, issues: int) -> Table:
        """`issues` is how many the script had before the view's query was bound."""
        context = self._context
        relation = Project((relation,), tuple(distinct_names(outputs_of(relation), self._habits)))
        if temporary and (context.running or not self._habits.connectors):
            table = context.tables.temporary(name, relation, place)
        else:
            table = context.tables.lasting(name, place)
            doubt = (
                f"the lineage of the view {table.id} is incomplete" if len(context.issues) > issues else None
            )
            context.tables.define(table, KnownTable(view=relation, doubt=doubt), private=temporary)
        if not (temporary and context.running):
            self.views[table.id] = Write(table.id, relation, outputs_of(relation), place=place)
        return table

    def function(self, name: Name, relation: Relation, columns: Sequence[str]) -> None:
        """A table function is a view that takes arguments."""
        if columns and STAR not in relation.columns:
            relation = Project((relation,), tuple(renamed(outputs_of(relation), columns)))
        self.view(name, relation, self._context.place_of(), temporary=False, issues=len(self._context.issues))

    def result(self, relation: Relation) -> None:
        outputs = tuple(distinct_names(outputs_of(relation), self._habits))
        self.results.append(Write(QUERY, relation, outputs, place=self._context.place_of()))

    def _as_run(self, rows: Relation) -> Relation:
        """The loops and branches around a statement shape its rows too."""
        conditions = self._context.variables.conditions
        return (
            Filter(Project((rows, *self.loops), ()), tuple(conditions)) if self.loops or conditions else rows
        )

    def _hold(self, name: Name, relation: Relation, place: Place, effect: Effect) -> None:
        table = self._context.tables.temporary(name, relation, place)
        self._context.unwritten.discard(table.key)
        self._context.views.changed(table.key)
        if effect not in (Effect.EMPTY, Effect.REMOVE) and not name[-1].startswith("@"):
            self._context.unread[table.key] = table

    def column(self, table: Table, name: str) -> str:
        """A column of a target, spelt as the table spells it."""
        if table.columns is None and not table.temporary:
            self._context.seen.add((table.id, name.lower()))
        found = self._context.columns_of(table.relation).named(name)
        return found[0].name if found else name

    def fill(
        self, table: Table, relation: Relation, listed: Sequence[str] = (), *, skipping: Sequence[str] = ()
    ) -> Write:
        """A query's columns, sent to those listed, or else to the table's own in order, less `skipping`."""
        have = relation.columns
        if listed:
            names = [self.column(table, name) for name in listed]
        elif table.columns is None:
            return self.fill_by_name(table, relation)
        else:
            skipped = set(map(self._habits.key, skipping))
            names = [name for name in table.columns if self._habits.key(name) not in skipped]
            if len(names) != len(have):
                names = [name for name in names if name not in table.known.unlisted]
            # PostgreSQL fills the remaining columns with their defaults.
            names = names if STAR in have else names[: len(have)]
        filled = write(relation, table.id, list(enumerate(names)), table.place)
        if STAR not in have and len(have) > len(names):
            message = f"the query has {len(have)} columns for {len(names)} of {table.id}"
            return replace(filled, issues=(*filled.issues, Issue(message, *table.place)))
        return filled

    def fill_by_name(self, table: Table, relation: Relation) -> Write:
        outputs = distinct_names(outputs_of(relation), self._habits)
        if table.columns and STAR in relation.columns and relation.columns.count(STAR) == 1:
            # The unknown columns have the names of the target's.
            star = Use(relation, relation.columns.index(STAR))
            given = set(map(self._habits.key, relation.columns))
            hidden = [name for name in table.columns if self._habits.key(name) not in given]
            outputs = [output for output in outputs if output.name != STAR]
            outputs += [Output(name, Value((star.member((name,)),))) for name in hidden]
        columns = self._context.columns_of(table.relation)
        named = (
            Output(found[0].name if (found := columns.named(name)) else name, value)
            for name, value in outputs
        )
        return Write(table.id, relation, tuple(named))
