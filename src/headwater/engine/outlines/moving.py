"""The two ends of a load: the rows that a source would give, and where a target would put them."""

from collections.abc import Callable, Sequence
from dataclasses import replace

from headwater.engine.outlines.parameters import bound
from headwater.engine.outlines.parts import Part
from headwater.engine.outlines.rows import (
    REST,
    Rows,
    as_written,
    is_rest,
    is_whole,
    scanned,
    table_of,
    union_of,
)
from headwater.engine.outlines.sightings import Sighting, extends, holds, see_source, see_target
from headwater.engine.transfer.lineage import rows_written, written_around
from headwater.engine.transfer.mapping import marker_in, target_names
from headwater.engine.transfer.target_sql import sql_in
from headwater.lineage.model import STAR
from headwater.spec.endpoints import Marker, Source, Target
from headwater.sql.tables import Table, find_name, find_spelt


def read(part: Part, written: Source) -> Rows:
    source = bound(written, part.values, part.note)
    if source.query is not None:
        # It brings sqlglot, which a check of a table does without.
        from headwater.engine.outlines.scripts import Script

        return part.chosen(Script(part, source.connection, source.query).rows(), source.columns, "the query")
    found = found_source(part, source)
    table_id, label = part.table(source.connection, found), source.table or source.path or ""
    if source.columns:
        # They are all that it needs.
        part.doubts.pop(table_id, None)
    rows = scanned(table_id, found.table)
    return part.chosen(
        part.having(rows, [source.split.column] if source.split else (), label), source.columns, label
    )


def found_source(part: Part, source: Source) -> Sighting:
    seen, kind = see_source(part.systems, source), holds(part.systems, source.connection)
    if source.mongodb and source.mongodb.pipeline:
        return replace(seen, why="its pipeline is not run for them")
    added = list(source.kafka.added_columns.values()) if source.kafka else []
    if source.kafka and source.kafka.payload != "json":
        return replace(seen, table=table_of(["value", *added]))
    # What is sent to a web service need not be what it gives.
    found = part.survey.completed(replace(seen, part="given") if kind == "http" else seen)
    if kind == "documents" and found.table:
        has_id = not source.mongodb or source.mongodb.with_id
        names = ["_id"] * bool(has_id) + [name for name in found.table.names if name != "_id"]
        return replace(found, table=table_of(names, found.table))
    return (
        replace(found, table=union_of([found.table or table_of([STAR]), table_of(added)])) if added else found
    )


def found_target(part: Part, target: Target) -> Sighting:
    seen = see_target(part.systems, target)
    if extends(part.systems, target):
        return part.survey.completed(seen, to_write=True)
    return replace(seen, is_missing=True)


def write(
    part: Part, rows: Rows, target: Target, node: str | None = None, found: Sighting | None = None
) -> None:
    """The target has its parameters in place. `found` is the table as the write will find it."""
    found, spelt = found or found_target(part, target), part.spelt(target.connection)
    rows = _with_named(part, rows, target)
    marker = None
    with part.noting():
        marker = marker_in(rows.names, range(len(rows.names)), target)
    positions = [position for position in range(len(rows.names)) if not marker or position != marker[0]]
    names = _names_in_target(part, [rows.names[position] for position in positions], target, found, spelt)
    pairs = [(position, name) for position, name in zip(positions, names, strict=True) if name]
    loaded = [name for _, name in pairs]
    for name in target.key if all(not is_rest(name) for name in loaded) else ():
        if not find_spelt(name, loaded, spelt):
            part.note(f'no column "{name}" in the rows to write, so it cannot be their key')
    table = found.table or _new_table(rows, pairs, target)
    if found.table is None or not found.is_live or not is_whole(table):
        part.survey.note(found.dataset, table, found.part)
    table_id = part.table(target.connection, replace(found, table=table))
    part.writes.append(rows_written(rows.relation, table_id, pairs, marker))
    if target.where or target.before or target.after:
        from headwater.engine.outlines.scripts import Script

        script = Script(
            part, target.connection, f"{target.before or ''};{target.after or ''}", has_lines=False
        )
        part.writes += written_around(
            sql_in(target, part.dialect(target.connection), part.values), script.binder, node
        )
        script.close()


def _with_named(part: Part, rows: Rows, target: Target) -> Rows:
    """A column that the target names is there, even if only among the rest."""
    if is_whole(rows.table):
        return rows
    new = {name.casefold() for name in target.rename.values()}
    marker = [(target.marker or Marker()).column] * (target.mode == "merge")
    return part.having(
        rows, [*target.rename, *marker, *(name for name in target.key if name.casefold() not in new)]
    )


def _names_in_target(
    part: Part, names: Sequence[str], target: Target, found: Sighting, spelt: Callable[[str], str]
) -> Sequence[str | None]:
    existing = found.table
    is_open = any(map(is_rest, names)) or not (is_whole(existing) if existing else found.is_missing)
    if target.match == "position" and not found.is_missing:
        if not is_open:
            with part.noting():
                return target_names(names, target, existing, spelt)
        else:
            part.note("columns are matched by position, and not all of them are known")
        return [REST] * len(names)
    if not (is_open and existing):
        with part.noting():
            return target_names(names, target, existing, spelt)
    # Each column that can be placed still is.
    known = {column.name: column for column in existing.columns} if existing else {}
    new = {find_name(old, names): name for old, name in target.rename.items()}
    part.having(scanned("", table_of(names)), target.rename)
    placed: list[str | None] = []
    for name in (new.get(name, name) for name in names):
        own = find_spelt(name, list(known), spelt)
        if own is None and existing and is_whole(existing) and not is_rest(name):
            part.note(f'no column "{name}" in {target.table or target.path}')
        placed.append(None if own and known[own].generated else own or spelt(name))
    return placed


def _new_table(rows: Rows, pairs: Sequence[tuple[int, str]], target: Target) -> Table:
    columns = {name: as_written(rows.table.columns[position], name) for position, name in pairs}
    new = {rows.names[position]: name for position, name in pairs}
    key = [find_name(name, columns) for name in target.key] or [
        new.get(name) for name in rows.table.primary_key
    ]
    return Table(tuple(columns.values()), tuple(filter(None, key)) if all(key) else ())
