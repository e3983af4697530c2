"""The tables in the graph. Each is there as long as some plan mentions it."""

import json
from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import Any, NamedTuple, TypeAlias

from sqlalchemy import (
    ColumnElement,
    Connection,
    Select,
    Text,
    bindparam,
    delete,
    func,
    insert,
    select,
    true,
    update,
)

from headwater.lineage.graph.names import APIS, full_name, stem_of
from headwater.store.among import among
from headwater.store.graph.parts import WITH_TASKS
from headwater.store.graph.tasks import Sight
from headwater.store.tables import lineage_mentions as mentions
from headwater.store.tables import lineage_parts as parts
from headwater.store.tables import lineage_tables as tables
from headwater.store.tables import lineage_tasks as tasks

Columns: TypeAlias = Sequence[Sequence[str]]
"""Each a name and a type, which may be empty."""


class StoredTable(NamedTuple):
    id: str
    instance: str
    """Empty for one that only its own script knows."""
    name: str

    @property
    def full_name(self) -> str:
        return full_name(self.instance, self.name)


class Mention(NamedTuple):
    table: StoredTable
    writes: bool
    columns: Columns


_ROWS = select(*tables.c["id", "instance", "name"])


def _visible(sight: Sight) -> ColumnElement[bool]:
    if sight.is_all:
        return true()
    seen = select(mentions.c.part_id).select_from(WITH_TASKS.join(mentions, mentions.c.part_id == parts.c.id))
    # A grant shows nothing of its API.
    shows = (tasks.c.kind != "app") | (tables.c.instance != APIS)
    return seen.where(mentions.c.table_id == tables.c.id, shows, sight.condition()).exists()


def _fetch(connection: Connection, query: Select[*tuple[Any, ...]], sight: Sight) -> list[StoredTable]:
    return [StoredTable(*row) for row in connection.execute(query.where(_visible(sight))).all()]


def of(connection: Connection, ids: Collection[str], sight: Sight) -> dict[str, StoredTable]:
    return {own.id: own for own in _fetch(connection, _ROWS.where(among(tables.c.id, ids)), sight)}


def ending_like(connection: Connection, name: str, sight: Sight) -> list[StoredTable]:
    return _fetch(connection, _ROWS.where(tables.c.stem == stem_of(name)), sight)


def search(
    connection: Connection,
    sight: Sight,
    limit: int,
    *,
    in_name: Collection[str] = (),
    in_columns: Collection[str] = (),
) -> list[StoredTable]:
    """The shortest names first. Each column's name stands between line feeds."""
    query = _ROWS.where(
        *(tables.c.search_text.contains(word, autoescape=True) for word in in_name),
        *(tables.c.column_text.contains(word, autoescape=True) for word in in_columns),
    )
    order = func.length(tables.c.stem), func.length(tables.c.name), tables.c.id
    return _fetch(connection, query.order_by(*order).limit(limit), sight)


def busiest(connection: Connection, sight: Sight, limit: int) -> list[StoredTable]:
    """Those that most of the plans in sight mention."""
    seen = mentions if sight.is_all else WITH_TASKS.join(mentions, mentions.c.part_id == parts.c.id)
    query = (
        select(mentions.c.table_id).select_from(seen).where(sight.condition()).group_by(mentions.c.table_id)
    )
    ids = connection.scalars(query.order_by(func.count().desc(), mentions.c.table_id).limit(limit)).all()
    found = of(connection, ids, sight)
    return [found[table_id] for table_id in ids if table_id in found]


def count(connection: Connection, sight: Sight) -> int:
    return connection.scalar(select(func.count()).select_from(tables).where(_visible(sight))) or 0


def columns_of(connection: Connection, ids: Collection[str]) -> dict[str, Columns]:
    query = select(*tables.c["id", "columns"])
    return {row[0]: row[1] for row in connection.execute(query.where(among(tables.c.id, ids)))}


def mentioned_by(connection: Connection, part_ids: Collection[str]) -> list[tuple[str, bool]]:
    """Each table, and whether it is written."""
    query = select(*mentions.c["table_id", "writes"])
    rows = connection.execute(query.where(among(mentions.c.part_id, part_ids)))
    return [(table_id, writes) for table_id, writes in rows]


def parts_on(connection: Connection, instances: Collection[str]) -> set[str]:
    query = select(mentions.c.part_id).join(tables, tables.c.id == mentions.c.table_id)
    return set(connection.scalars(query.where(among(tables.c.instance, instances)))) if instances else set()


def writers_of(connection: Connection, table_id: str) -> set[str]:
    query = select(mentions.c.part_id).where(mentions.c.table_id == table_id, mentions.c.writes)
    return set(connection.scalars(query))


def mention(connection: Connection, part_id: str, listed: Sequence[Mention]) -> None:
    if rows := [
        {"part_id": part_id, "table_id": one.table.id, "writes": one.writes, "columns": one.columns}
        for one in listed
    ]:
        connection.execute(insert(mentions), rows)


def settle(connection: Connection, ids: Collection[str], named: Mapping[str, StoredTable]) -> None:
    """Bring some tables in line with their mentions. `named` has those that may be new."""
    told: dict[str, list[tuple[bool, Columns]]] = {}
    # The hundreds that read one table mostly say the same of it.
    query = select(mentions.c.table_id, mentions.c.writes, mentions.c["columns"].cast(Text)).distinct()
    for table_id, writes, columns in connection.execute(query.where(among(mentions.c.table_id, ids))):
        told.setdefault(table_id, []).append((writes, json.loads(columns)))
    before, now = columns_of(connection, ids), {table: _merged(own) for table, own in told.items()}
    if gone := before.keys() - now.keys():
        connection.execute(delete(tables).where(among(tables.c.id, gone)))
    if changed := [{"own": t, **_kept(now[t])} for t in now if now[t] != before.get(t, now[t])]:
        connection.execute(update(tables).where(tables.c.id == bindparam("own")), changed)
    if new := [
        _row(named[table]) | _kept(now[table]) for table in now.keys() - before.keys() if table in named
    ]:
        connection.execute(insert(tables), new)


def every_id(connection: Connection) -> list[str]:
    return list(connection.scalars(select(tables.c.id)))


def _merged(told: Iterable[tuple[bool, Columns]]) -> Columns:
    """The same in whatever order they came. A writer knows a table best, and then whoever knows most."""
    types: dict[str, str] = {}
    for _, columns in sorted(told, key=lambda own: (not own[0], -len(own[1]), own[1])):
        for name, kind in columns:
            types[name] = types.get(name) or kind
    return [[name, kind] for name, kind in types.items()]


def _row(table: StoredTable) -> dict[str, Any]:
    return table._asdict() | {"stem": stem_of(table.name), "search_text": table.full_name.casefold()}


def _kept(columns: Columns) -> dict[str, Any]:
    return {"columns": columns, "column_text": "".join(f"\n{name}" for name, _ in columns).casefold() + "\n"}
