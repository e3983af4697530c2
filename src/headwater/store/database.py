"""Opens the store, in SQLite or PostgreSQL, and brings its schema up to date."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from datetime import UTC, datetime
from pathlib import Path

from sqlalchemy import Connection, exc

from headwater.errors import StoreFailed
from headwater.store.backends import Backend, backend_of
from headwater.store.revisions import build, is_current, migrate, revision_of

_EPOCH = "SELECT extract(epoch FROM clock_timestamp())"


class Store:
    def __init__(self, place: Path | str, before_migrating: Callable[[str], None] = lambda old: None) -> None:
        """`place` is a SQLite file, or the URL of a PostgreSQL database.

        `before_migrating` is given the old revision, while no other process can migrate. It may raise.
        """
        self._backend: Backend = backend_of(place)
        self.name, self.libpq = self._backend.name, self._backend.libpq
        try:
            with self.reading() as connection:
                current = revision_of(connection, self.name)
            if not is_current(current):
                self._upgrade(before_migrating)
        except BaseException:
            self.close()
            raise

    def close(self) -> None:
        self._backend.engine.dispose()

    def reading(self) -> AbstractContextManager[Connection]:
        """All of its queries see one state."""
        return self._transaction(self._backend.reading)

    def writing(self) -> AbstractContextManager[Connection]:
        """For rows that have one writer, such as a run's."""
        return self._transaction(self._backend.writing)

    def editing(self) -> AbstractContextManager[Connection]:
        """For definitions and folders. One runs at a time, so what it has read stays true until it ends."""
        return self._transaction(self._backend.editing)

    def dispatching(self) -> AbstractContextManager[Connection]:
        """For deciding which runs are made and may start. One runs at a time, on all hosts."""
        return self._transaction(self._backend.dispatching)

    def charting(self) -> AbstractContextManager[Connection]:
        """For changing the lineage graph. One runs at a time, on all hosts."""
        return self._transaction(self._backend.charting)

    def renaming(self) -> AbstractContextManager[Connection]:
        """An edit that no dispatcher overlaps, since that reads a name first and its bearer later."""
        return self._transaction(self._backend.editing, self._backend.renaming)

    @contextmanager
    def _transaction(self, *statements: str) -> Iterator[Connection]:
        with store_errors(self._backend), self._backend.engine.begin() as connection:
            for statement in filter(None, statements):
                connection.exec_driver_sql(statement)
            yield connection

    def _upgrade(self, before_migrating: Callable[[str], None]) -> None:
        with store_errors(self._backend), self._backend.migrating() as connection:
            current = revision_of(connection, self.name)
            if current is None:
                build(connection)
            elif not is_current(current):
                with self._backend.unhurried(connection):
                    before_migrating(current)
                migrate(connection)


@contextmanager
def store_errors(backend: Backend) -> Iterator[None]:
    try:
        yield
    except (exc.DBAPIError, backend.engine.dialect.loaded_dbapi.Error) as error:
        cause = str(getattr(error, "orig", error)).strip().partition("\n")[0]
        raise StoreFailed(f"cannot use the store {backend.name}: {cause}") from None


def clock(connection: Connection) -> datetime:
    """The store's time, so that hosts whose own clocks differ agree on what is due and what has lapsed."""
    if connection.dialect.name == "sqlite":
        return datetime.now(UTC)
    return datetime.fromtimestamp(float(connection.exec_driver_sql(_EPOCH).scalar_one()), UTC)
