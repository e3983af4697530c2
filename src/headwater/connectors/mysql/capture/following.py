"""Follows tables by their names, through the statements in the log that alter, rename and drop them."""

import time
from collections.abc import Collection, Iterator
from dataclasses import replace
from typing import NamedTuple

from headwater.connectors.changes.following import Following
from headwater.connectors.changes.model import Described, Entry, Note, Position, Shape
from headwater.connectors.changes.sources import StreamState, gone
from headwater.connectors.mysql import catalog
from headwater.connectors.mysql.capture import positions
from headwater.connectors.mysql.capture.statements import Effects, Name
from headwater.connectors.mysql.client import Client
from headwater.errors import BuildError, HeadwaterError
from headwater.sql.dialects import MYSQL
from headwater.sql.tables import split_table_name

_KEY = """
SELECT column_name FROM information_schema.columns
WHERE table_schema = %s AND table_name = %s AND column_key = 'PRI'
"""
_PROGRAMS = """
SELECT event_object_table, action_statement FROM information_schema.triggers
UNION ALL SELECT table_name, view_definition FROM information_schema.views WHERE table_schema <> 'sys'
UNION ALL SELECT routine_name, routine_definition FROM information_schema.routines
          WHERE routine_schema <> 'sys'
"""
_NO_TABLE, _LOCK_WAIT = (1146, 1049), 1205
_MOST_SHADOWS = 50


class Look(NamedTuple):
    ended: Position
    shapes: dict[str, Shape]
    refusals: dict[str, str]
    wanted: frozenset[str]


def shape_of(client: Client, located: catalog.Located) -> Shape:
    """With no primary key, the server takes a unique one whose columns are required."""
    assert located.table is not None
    key = [name for (name,) in client.query(_KEY, (located.database, located.name))]
    return Shape.of(located.table.columns, key)


def current_shape(client: Client, table: str) -> Shape | None:
    """In a transaction. It waits for a statement that is in the log and has not finished."""
    try:
        client.query(f"SELECT 1 FROM {table} LIMIT 0")
    except HeadwaterError as error:
        if error.code in _NO_TABLE:
            return None
        raise
    located = catalog.locate(client, split_table_name(table))
    return shape_of(client, located) if located.table else None


class MySqlFollowing(Following):
    def __init__(self, client: Client, state: StreamState) -> None:
        super().__init__(state)
        self._client = client
        self._ignores_case = client.server.lower_case_table_names != 0
        self._ids: dict[Name, str] = {}
        self.want(state.tables)
        self.look: Look | None = None

    def _folded(self, name: Name) -> Name:
        return (name[0].lower(), name[1].lower()) if self._ignores_case else name

    def want(self, tables: Collection[str]) -> None:
        self.wanted = frozenset(tables)
        for table in tables:
            database, name = split_table_name(table)
            self._ids[self._folded((database, name))] = table

    def followed(self, name: Name) -> str | None:
        table = self._ids.get(self._folded(name))
        return table if table in self.state.tables else None

    @property
    def is_settled(self) -> bool:
        is_looking = self.look is not None or self.is_hurried
        return not is_looking and all(followed.is_settled for followed in self.state.tables.values())

    def catalog_shape(self, table: str) -> Shape | None:
        try:
            located = catalog.locate(self._client, split_table_name(table))
        except BuildError:
            return None
        return shape_of(self._client, located) if located.table else None

    def start_looking(self) -> None:
        started, shapes, refusals = time.monotonic(), {}, {}
        known = self.state.tables
        unsure = [table for table in self.wanted if table not in known or not known[table].is_settled]
        for table in unsure:
            self._client.execute("BEGIN")
            try:
                if shape := current_shape(self._client, table):
                    shapes[table] = shape
                else:
                    refusals[table] = gone(table)
            except HeadwaterError as error:
                if error.code is None:
                    raise
                refusals |= {} if error.code == _LOCK_WAIT else {table: error.message}
            self._client.execute("COMMIT")
        if unsure or known.keys() - self.wanted or self.state.refusals:
            self.look = Look(positions.now(self._client), shapes, refusals, self.wanted)
        self.has_looked(started)

    def finish_looking(self, position: Position) -> list[Entry]:
        look, self.look = self.look, None
        assert look is not None
        self.keep_only(look.wanted, {t: why for t, why in look.refusals.items() if t not in self.touched})
        entries: list[Entry] = []
        for table in look.shapes.keys() - self.touched:
            if table not in self.state.tables:
                self.join(table, position, look.shapes[table])
            elif not self.state.tables[table].is_settled:
                self.reshape(table, look.shapes[table])
                entries.append(Described(table, look.shapes[table]))
        return entries

    def _unsettle(self, name: Name, notes: list[Note]) -> list[Note]:
        if table := self._ids.get(self._folded(name)):
            self.touched.add(table)
            self.hurry()
        if table is None or table not in self.state.tables:
            return []
        self.reshape(table, self.state.tables[table].shape, is_settled=False)
        return [note._replace(table=table) for note in notes]

    def notes(self, effects: Effects, database: str) -> Iterator[Note]:
        if effects.words is not None:
            why = "a connection logged a statement in place of its rows (binlog_format)"
            yield from (Note(table, "fault", value=why) for table in self._reached(effects, database))
            return
        yield from (Note(t, "truncated") for name in effects.truncated if (t := self.followed(name)))
        # A tool that alters a table online does so to a copy, which then takes the table's name.
        shadows = dict(self.state.own)
        for name, notes in effects.altered.items():
            yield from self._unsettle(name, notes)
            if notes and not self.followed(name):
                key = MYSQL.quote(*name)
                shadows[key] = [*shadows.pop(key, []), *notes]
        for (schema, table), how in effects.replaced.items():
            shadows.pop(MYSQL.quote(schema, table), None)
            whole = [name for name in self._ids if name[0] == self._folded((schema, ""))[0]]
            for name in [(schema, table)] if table else whole:
                yield from self._unsettle(name, [Note("", "replaced", value=how)])
        origins: dict[Name, Name] = {}
        for old, new in effects.renamed:
            origins[new] = origins.pop(old, old)
        for name in {name for pair in effects.renamed for name in pair if origins.get(name) != name}:
            notes = [Note("", "replaced", value="it was renamed, or another table took its name")]
            if name in origins and name in origins.values() and not self.followed(origins[name]):
                altered = shadows.pop(MYSQL.quote(*origins[name]), [])
                notes = [Note("", "swapped", value=origins[name][1]), *(Note(*note) for note in altered)]
            yield from self._unsettle(name, notes)
        if shadows != self.state.own:
            self.state = replace(self.state, own=dict(list(shadows.items())[-_MOST_SHADOWS:]))

    def _reached(self, effects: Effects, database: str) -> list[str]:
        """The tables that a statement may change: by name, or through triggers, views and routines."""
        words = set(effects.words or ())
        texts = [(name.lower(), (text or "").lower()) for name, text in self._client.query(_PROGRAMS)]
        reach, unseen = "", texts
        while found := [text for name, text in unseen if name in words or name in reach]:
            unseen = [(name, text) for name, text in unseen if text not in found]
            reach += " ".join(found)
        return [
            table
            for (schema, name), table in self._ids.items()
            if table in self.state.tables
            and (schema.lower() in (*words, database.lower()) or schema.lower() in reach)
            and (effects.calls or name.lower() in words or name.lower() in reach)
        ]
