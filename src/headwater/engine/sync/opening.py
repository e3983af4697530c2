"""Opens both ends of one table of a sync, and fits the target's columns to the source's."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace

from headwater.connectors.protocols import Extensible, Writer
from headwater.connectors.schemaless import may_have_rows
from headwater.engine.context import StepContext
from headwater.engine.endpoints import OpenSource, open_source, open_target
from headwater.engine.sync.choosing import Chosen
from headwater.engine.sync.planning import TablePlan, by_position, place_of, plan_of, source_of, target_of
from headwater.engine.sync.stamping import Stamp, stamp_names, stamped, stamps_of
from headwater.engine.transfer.mapping import Mapping, map_columns
from headwater.errors import BuildError, quoted
from headwater.spec.endpoints import Target
from headwater.sql.tables import Column, Table, find_spelt

Tell = Callable[[Sequence[str]], None]
"""Hears of the columns in which a table's source and target differ, if there are any."""


@dataclass(frozen=True)
class Ready:
    """Both ends are open, and fit each other."""

    plan: TablePlan
    source: OpenSource
    stamps: Sequence[Stamp]
    writer: Writer
    mapping: Mapping


@contextmanager
def opened(table: Chosen, context: StepContext, tell: Tell | None) -> Iterator[Ready | None]:
    """None for an empty collection or topic that was never copied. A run's first opening has a `tell`."""
    sync = table.sync
    origin, destination = (context.connections[end.connection] for end in (sync.source, sync.target))
    with open_source(source_of(table, origin), context) as source, ExitStack() as writing:
        if not source.names:
            with open_target(Target.model_validate(place_of(table, destination)), context) as writer:
                if may_have_rows(writer):
                    raise BuildError("the source is empty, so it has no columns; the target keeps its rows")
            yield None
            return
        described = source.reader.describe({})
        plan = plan_of(table, described, source.names, destination)
        target = target_of(table, plan, destination, source.names)
        stamps = stamps_of(sync, deleted=False if plan.deletes == "mark" else None)
        writer = writing.enter_context(open_target(target, context))
        if writer.existing is None and not sync.target.create and destination.holds == "tables":
            raise BuildError(f'the target has no table "{table.to}", and create is off')
        if writer.existing and table.own.match == "position":
            table = by_position(table, source.names, writer.existing, destination)
            target = target_of(table, plan, destination, source.names)
            writing.close()
            writer = writing.enter_context(open_target(target, context))

        def is_new(column: Column) -> bool:
            name = target.rename.get(column.name, column.name)
            return bool(writer.existing and not find_spelt(name, writer.existing.names, destination.spelt))

        new = [column for position in source.positions if is_new(column := described.columns[position])]
        listed = f"column{'s' * (len(new) > 1)} " + ", ".join(f'"{column.name}"' for column in new)
        fate = {"add": "is added", "ignore": "is left out", "stop": "stops the table"}[sync.new_columns]
        changes = [f"the source has a new column {quoted(column.name)}, which {fate}" for column in new]
        if writer.existing and origin.holds == destination.holds == "tables":
            changes += _dropped(table, described.names, target, writer.existing, destination.spelt)
        if tell and changes:
            tell(changes)
        if new and sync.new_columns == "stop":
            raise BuildError(f"the target lacks the source's {listed}, and new_columns is stop")
        if new and sync.new_columns == "ignore":
            if tell:
                context.observer.log("INFO", f"leaving out {listed}, which the target lacks")
            left_out, new = {column.name for column in new}, []
            source = replace(
                source, positions=[n for n in source.positions if described.names[n] not in left_out]
            )
            target = target.model_copy(
                update={"rename": {o: n for o, n in target.rename.items() if o not in left_out}}
            )
        source = stamped(source, stamps)
        if new := new + [stamp.column for stamp in stamps if is_new(stamp.column)]:
            writing.close()
            _add_columns(target, new, context)
            writer = writing.enter_context(open_target(target, context))
        mapping = map_columns(source, writer, target, context, lambda design: _mirror(design, table))
        yield Ready(plan, source, stamps, writer, mapping)


def _dropped(
    table: Chosen, names: Sequence[str], target: Target, existing: Table, spelt: Callable[[str], str]
) -> list[str]:
    fed = [*(target.rename.get(name, name) for name in names), *stamp_names(table.sync)]
    known = {find_spelt(name, existing.names, spelt) for name in fed}
    lacking = (c for c in existing.columns if c.name not in known and not (c.generated or c.has_default))
    return [f"the source has no column {quoted(column.name)}, which the target keeps" for column in lacking]


def _add_columns(target: Target, columns: Sequence[Column], context: StepContext) -> None:
    spelt = context.connections[target.connection].spelt
    named = [replace(column, name=spelt(target.rename.get(column.name, column.name))) for column in columns]
    listed = ", ".join(f'"{column.name}"' for column in named)
    database = context.connector(target.connection, Extensible, f"be given the new columns {listed}")
    context.observer.committing()
    database.add_columns(target, named, context.cancellation)
    context.observer.log("INFO", f"added to the target: {listed}")


def _mirror(design: Table, table: Chosen) -> Table:
    """The source's other rules would refuse a dropped column here, or two rows that trade values."""
    columns = tuple(
        replace(column, nullable=column.name not in design.primary_key) for column in design.columns
    )
    return replace(design, columns=columns, unique_keys=(), comment=table.own.comment or design.comment)
