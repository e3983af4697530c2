"""Outlines a replication: a part for each table that it would take now."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from headwater.connectors.changes.model import Shape
from headwater.connectors.changes.reading_tables import matching
from headwater.connectors.changes.sources import Capturable, SourceTable
from headwater.connectors.registry import require
from headwater.engine.outlines.addresses import qualified
from headwater.engine.outlines.model import Outline
from headwater.engine.outlines.parameters import Assumed
from headwater.engine.outlines.parts import Part, failed, outline_part
from headwater.engine.outlines.rows import REST, as_written, is_rest, is_whole, scanned, table_of, union_of
from headwater.engine.outlines.sightings import Sighting, holds, name_in, see_table
from headwater.engine.outlines.survey import Survey
from headwater.engine.replication.binding import Binding, columns_for, key_of, stamps_of
from headwater.engine.replication.choosing import Chosen, choose_tables
from headwater.engine.replication.lineage import write_of
from headwater.errors import BuildError, Cancelled, HeadwaterError
from headwater.lineage.model import STAR
from headwater.spec.replications import Replication
from headwater.sql.dialects import POSTGRES
from headwater.sql.tables import Table, find_name, find_spelt


def outline_replication(spec: Replication, survey: Survey) -> Outline:
    finder = _Finder(spec.source.connection, survey)
    try:
        chosen = choose_tables(spec, finder)
    except BuildError as error:
        return {"": failed("; ".join(finder.notes) or error.message)}
    outline = {
        table.label: outline_part(
            survey, Assumed(), partial(_trace, table, finder.unlogged.get(table.source.id))
        )
        for table in chosen
    }
    return outline | ({"": failed("; ".join(finder.notes))} if finder.notes else {})


class _Finder:
    def __init__(self, connection: str, survey: Survey) -> None:
        self._connection, self._survey, self._systems = connection, survey, survey.systems
        self.notes: list[str] = []
        self.unlogged: dict[str, Sighting] = {}
        """By their ids, the tables that the source itself did not give."""

    def find(self, name: str) -> Sequence[SourceTable]:
        connection, systems, why = self._connection, self._systems, "topics are not read for them"
        found: Sequence[SourceTable] = ()
        is_kafka = holds(systems, connection) == "topics"
        # Kafka would read messages for their columns.
        if not is_kafka:
            try:
                found = systems.ask(
                    connection,
                    lambda spec, own: require(spec, Capturable, "give its changes").changes(own).find(name),
                    ("changes", name, None),
                )
                why = ""
            except Cancelled:
                raise
            except HeadwaterError as error:
                why = error.message
        if "*" not in name:
            return found or [self._known(name_in(systems, connection, name))]
        *schema, pattern = (name,) if is_kafka else name_in(systems, connection, name)
        beside = see_table(systems, connection, (*schema, "x"))
        had = {table.name.casefold() for table in found}
        names = matching(
            pattern, self._survey.names_beside(beside, with_schemas=bool(why), has_dots=is_kafka)
        )
        if why and (not names or connection in systems.faults):
            self.notes.append(f"the tables that {name} would take are unknown: {why}")
        return [*found, *(self._known((*schema, own)) for own in names if own.casefold() not in had)]

    def _known(self, name: tuple[str, ...]) -> SourceTable:
        seen = self._survey.completed(see_table(self._systems, self._connection, name))
        spec, table = self._systems.connections.get(self._connection), seen.table or table_of([STAR])
        own_id = POSTGRES.quote(*qualified(spec, name)[-2:])
        self.unlogged[own_id] = seen
        shape = Shape(table.columns, table.primary_key)
        return SourceTable(own_id, name[-1].rpartition(".")[2], seen.dataset, table, shape)


def _trace(chosen: Chosen, unlogged: Sighting | None, part: Part) -> None:
    spec, own, shape = chosen.spec, chosen.own, chosen.source.shape
    seen = unlogged or Sighting(chosen.source.dataset, (), Table(shape.columns))
    rows = scanned(part.table(spec.source.connection, seen), seen.table)
    rows = part.having(rows, [*(own.columns or ()), *own.key, *own.rename])
    shape = replace(shape, columns=rows.table.columns)
    chosen = _within(chosen, rows.names)
    key: list[str] = []
    if unlogged and not (own.key or shape.key):
        part.note("its key is unknown, and so is what decides which rows are changed")
    else:
        with part.noting():
            key = key_of(chosen, shape)
    connection, spelt = spec.target.connection, part.spelt(spec.target.connection)
    place = see_table(part.systems, connection, name_in(part.systems, connection, chosen.to), to_write=True)
    existing = (
        None
        if holds(part.systems, connection) == "topics"
        else part.survey.completed(place, to_write=True).table
    )
    columns = _columns(chosen, shape, key, existing, part)
    targets = {shape.names.index(name): as_written(shape.column(name), to) for name, to in columns.items()}
    had = existing.names if existing else ()
    stamped = [
        as_written(s.column, find_spelt(s.column.name, had, spelt) or spelt(s.column.name))
        for s in stamps_of(chosen)
    ]
    table = union_of([existing or Table(()), Table((*targets.values(), *stamped))])
    if existing is None or table.names != existing.names:
        part.survey.note(place.dataset, table)
    binding = Binding(chosen, shape, targets, [shape.names.index(name) for name in key], stamped)
    part.writes.append(write_of(binding, rows.relation, part.table(connection, replace(place, table=table))))


def _within(chosen: Chosen, names: Sequence[str]) -> Chosen:
    """Without what it says of columns that are not there, which has been told."""
    own = chosen.own
    fields = {
        "columns": own.columns and [name for name in own.columns if find_name(name, names)],
        "key": [name for name in own.key if find_name(name, names)],
        "rename": {old: new for old, new in own.rename.items() if find_name(old, names)},
    }
    return replace(chosen, own=own.model_copy(update=fields))


def _columns(
    chosen: Chosen, shape: Shape, key: Sequence[str], existing: Table | None, part: Part
) -> dict[str, str]:
    spelt, is_open = (
        part.spelt(chosen.spec.target.connection),
        any(map(is_rest, chosen.own.columns or shape.names)),
    )
    if existing and is_whole(existing) and not is_open:
        with part.noting():
            columns = columns_for(chosen, shape, key, existing, spelt)
            new = [to for to in columns.values() if to not in existing.names]
            if new and chosen.policy("added") == "stop":
                part.note(f'no column "{new[0]}" in the target, and table_changes is stop')
            return {
                name: to
                for name, to in columns.items()
                if to not in new or chosen.policy("added") != "ignore"
            }
    columns = columns_for(chosen, shape, (), None, spelt)
    if existing and chosen.own.match == "position":
        part.note("columns are matched by position, and not all of them are known")
        return dict.fromkeys(columns, REST)
    return columns
