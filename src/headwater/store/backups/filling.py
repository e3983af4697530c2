"""Fills an empty store with the rows of a backup, in one transaction."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path

from sqlalchemy import Connection

from headwater.errors import Conflict
from headwater.store.backends import backend_of
from headwater.store.backups.movers import Row, mover_of, quote
from headwater.store.backups.schemas import Field, rows_when_new
from headwater.store.database import store_errors
from headwater.store.revisions import build, is_current, migrate, revision_of

_TELLING = ("workers", "resources", "runs", "replications", "users")


class Filling:
    def __init__(self, connection: Connection, name: str) -> None:
        self.connection, self.name, self._mover = connection, name, mover_of(connection)

    def clear(self) -> None:
        """Raises unless it has no more than a new store has."""
        if (revision := revision_of(self.connection, self.name)) is None:
            return
        counts = rows_when_new(revision)
        # Before it is locked as well, so that a store in use is not held up.
        self._check_empty(counts)
        self._mover.lock(list(counts))
        self._check_empty(counts)
        self._mover.drop([*counts, "alembic_version"])

    def _check_empty(self, counts: Mapping[str, int]) -> None:
        for table in sorted(counts, key=lambda name: (*_TELLING, name).index(name)):
            query = f"SELECT 1 FROM {quote(table)} LIMIT 1 OFFSET {counts[table]}"
            if self.connection.exec_driver_sql(query).first():
                raise Conflict(
                    f"the store {self.name} is in use: it has {table if table in _TELLING else 'data'}. "
                    "Restore into a new home, or on PostgreSQL a new database"
                )

    def fill(
        self,
        revision: str,
        tables: Mapping[str, Sequence[Field]],
        rows: Callable[[str], Iterable[Row]],
        counters: Mapping[str, int],
    ) -> list[str]:
        """It ends at this release's revision. Gives the columns in which values were changed to fit."""
        build(self.connection, revision)
        with self._mover.loading(list(tables)):
            for table, fields in tables.items():
                self._mover.load(table, fields, rows(table))
        self._mover.set_counters(list(tables), counters)
        if not is_current(revision):
            migrate(self.connection)
        return sorted(self._mover.altered)


@contextmanager
def open_filling(place: Path | str) -> Iterator[Filling]:
    """Whoever opens the store meanwhile waits, as for a migration."""
    backend = backend_of(place)
    try:
        with store_errors(backend), backend.migrating() as connection, backend.unhurried(connection):
            yield Filling(connection, backend.name)
    finally:
        backend.engine.dispose()
