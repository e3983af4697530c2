"""Binds a connection's SQL against what a task knows, and keeps what it would make."""

import re
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import replace
from functools import partial

from headwater.engine.outlines.parts import LENIENT, Part
from headwater.engine.outlines.rows import Rows, opaque, rows_of, starred, table_of
from headwater.engine.outlines.sightings import Sighting, see_query, see_table
from headwater.lineage.catalog import KnownTable, Name
from headwater.lineage.model import STAR
from headwater.lineage.relations import Project, Relation, Scan, write
from headwater.lineage.sql import Binder, BindError
from headwater.lineage.sql.habits import habits_for, stored
from headwater.sql.passwords import without_secrets
from headwater.sql.substitution import keeps_lines, substitute
from headwater.sql.tables import Table

_DROPS = re.compile(r"\b(drop|rename)\b", re.IGNORECASE)


class Script:
    def __init__(
        self,
        part: Part,
        connection: str,
        written: str,
        *,
        has_lines: bool = True,
        views: Mapping[str, Relation] = {},
    ) -> None:
        """`views` are names that the SQL may read, and that its database does not have."""
        self._part, self._connection, self._views = part, connection, views
        self._dialect = dialect = part.dialect(connection)
        self._bound = substitute(written, part.values, dialect)
        # Before it is read, since an expression that is cut short may no longer show what a text is.
        self.sql = without_secrets(self._bound, dialect)
        self._met: dict[Name, tuple[Sighting, KnownTable]] = {}
        habits = (
            replace(habits_for("ansi", self.sql), as_written=False) if dialect is LENIENT else dialect.name
        )
        self.binder = Binder(habits, self._find, has_lines=has_lines and keeps_lines(written, self.sql))
        part.uses(connection)

    def _find(self, name: Name) -> KnownTable:
        if len(name) == 1 and (view := self._views.get(name[0].casefold())):
            return KnownTable(view=view)
        if name not in self._met:
            part = self._part
            found = part.survey.completed(see_table(part.systems, self._connection, name))
            columns = starred(found.table.names) if found.table else None
            self._met[name] = found, KnownTable(part.table(self._connection, found), columns)
        return self._met[name][1]

    def rows(self, describe: Callable[[], Table | None] | None = None) -> Rows:
        """Of a query. `describe` asks its database for its columns, in place of the usual way."""
        part = self._part
        try:
            relation = self.binder.query(self.sql)
        except BindError as error:
            part.tracer.issues.append(error.issue)
            return opaque(Scan(table, (STAR,)) for table in error.sources)
        part.tracer.issues += self.binder.issues
        is_live = all(found.table and found.is_live for found, _ in self._met.values())
        describe = describe or partial(see_query, part.systems, self._connection, self._bound)
        if not (table := describe() if is_live else None):
            return rows_of(relation)
        # Under the names that its database chooses.
        named = write(relation, "", list(enumerate(table.names)))
        part.tracer.issues += named.issues
        return Rows(Project((relation,), named.outputs[: len(table.names)]), table)

    def close(self) -> None:
        """After its statements were bound."""
        part = self._part
        part.tracer.issues += self.binder.issues
        for name, (found, known) in list(self._met.items()) if _DROPS.search(self.sql) else ():
            with suppress(BindError):
                now = self.binder.query(f"SELECT * FROM {self._dialect.quote(*name)}").columns
                if known.columns and now == (STAR,):
                    part.survey.note(found.dataset, None)
        for made in self.binder.definitions():
            if made.known.is_procedure:
                continue
            table_id = self._find(name := tuple(map(stored, made.name))).id
            found, columns = self._met[name][0], (made.known.view or made.known).columns
            table = table_of(columns or [STAR], found.table if made.altered else None)
            if made.altered and found.table:
                table = replace(found.table, columns=table.columns)
            if columns:
                part.survey.note(found.dataset, table, is_declared=True)
                part.doubts.pop(table_id or "", None)
