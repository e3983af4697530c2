"""Looks at the store's database without changing it, so an older one is not upgraded."""

from dataclasses import dataclass
from pathlib import Path

from sqlalchemy import Connection

from headwater.store.backends import backend_of
from headwater.store.database import store_errors
from headwater.store.revisions import revision_of

_SERVER = """
SELECT pg_database_size(current_database()), current_setting('transaction_read_only') = 'on',
  current_setting('fsync') = 'on' AND current_setting('synchronous_commit') <> 'off',
  current_setting('max_connections')::int - current_setting('superuser_reserved_connections')::int
    - (SELECT sum(numbackends)::int FROM pg_stat_database)
"""


@dataclass(frozen=True)
class Health:
    name: str
    revision: str | None = None
    """None if nothing has been stored yet."""
    size: int = 0
    is_read_only: bool = False
    is_durable: bool = True
    free_connections: int | None = None
    damage: str | None = None


def health_of(place: Path | str) -> Health:
    backend = backend_of(place)
    if isinstance(place, Path) and not place.exists():
        return Health(backend.name)
    try:
        with store_errors(backend), backend.engine.connect() as connection:
            revision = revision_of(connection, backend.name)
            if isinstance(place, Path):
                return Health(backend.name, revision, place.stat().st_size, damage=_damage(connection))
            return Health(backend.name, revision, *connection.exec_driver_sql(_SERVER).one())
    finally:
        backend.engine.dispose()


def _damage(connection: Connection) -> str | None:
    found: str = connection.exec_driver_sql("PRAGMA quick_check(1)").scalar_one()
    return None if found == "ok" else found.splitlines()[-1]
