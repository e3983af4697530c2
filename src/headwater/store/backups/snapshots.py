"""Reads a whole store as it is at one moment, at whatever revision it has. No writer waits for it."""

from collections.abc import Generator, Iterator
from contextlib import contextmanager
from datetime import datetime
from pathlib import Path

from sqlalchemy import Connection

from headwater.errors import HeadwaterError
from headwater.store.backends import backend_of
from headwater.store.backups.movers import Row, mover_of
from headwater.store.backups.schemas import schema_at
from headwater.store.database import clock, store_errors
from headwater.store.revisions import revision_of


class Snapshot:
    def __init__(self, connection: Connection, revision: str) -> None:
        self.connection, self.revision, self.schema = connection, revision, schema_at(revision)
        self.system = connection.dialect.name
        self.time: datetime = clock(connection)
        self._mover = mover_of(connection)

    def rows(self, table: str) -> Generator[Row, None, None]:
        return self._mover.rows(table, self.schema[table])

    def counters(self) -> dict[str, int]:
        return self._mover.counters(list(self.schema))


@contextmanager
def open_snapshot(place: Path | str) -> Iterator[Snapshot]:
    """It neither makes a store nor migrates one."""
    backend = backend_of(place)
    missing = HeadwaterError(
        f"there is no store at {backend.name}; is HEADWATER_HOME or HEADWATER_STORE right?"
    )
    if isinstance(place, Path) and not place.exists():
        raise missing
    try:
        with store_errors(backend), backend.engine.begin() as connection:
            connection.exec_driver_sql(backend.reading)
            if (revision := revision_of(connection, backend.name)) is None:
                raise missing
            with backend.unhurried(connection):
                yield Snapshot(connection, revision)
    finally:
        backend.engine.dispose()
