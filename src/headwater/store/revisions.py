"""Which revision a store has, and how it is made or brought to this release's."""

from pathlib import Path

from sqlalchemy import Connection, insert, text

from headwater.errors import HeadwaterError
from headwater.store import roles, tables
from headwater.store.tables import ROOT, folders, metadata

FIRST = "0020"
"""That of the first release. No migration leads from an earlier one."""
_MIGRATIONS = Path(__file__).with_name("migrations")


def is_current(revision: str | None) -> bool:
    return revision == tables.REVISION


def is_newer(revision: str) -> bool:
    return revision > tables.REVISION


def revision_of(connection: Connection, name: str) -> str | None:
    """None if there is no store yet. It raises for one that this release cannot open."""
    if not connection.dialect.has_table(connection, "alembic_version"):
        return None
    revision: str | None = connection.scalar(text("SELECT version_num FROM alembic_version"))
    if revision is None or not (len(revision) == len(FIRST) and revision.isdigit()):
        raise HeadwaterError(f"{name} belongs to another program; give the store its own")
    if is_newer(revision):
        raise HeadwaterError(f"the store {name} was written by a newer Headwater; upgrade to open it")
    if revision < FIRST:
        raise HeadwaterError(
            f"the store {name} is from before Headwater's first release, and cannot be upgraded; "
            "use a new home, or on PostgreSQL a new database, and apply your definitions there"
        )
    return revision


def build(connection: Connection, revision: str | None = None) -> None:
    """A new store, as the release of that revision made it: by default this one."""
    if revision and not is_current(revision):
        migrate(connection, revision)
        return
    # A test holds this equal to what the migrations build, and it spares a first run their import.
    metadata.create_all(connection, checkfirst=False)
    connection.execute(insert(folders), {"id": ROOT, "name": "", "description": "", "position": 0})
    roles.add_first(connection)
    connection.execute(text("CREATE TABLE alembic_version (version_num VARCHAR(32) NOT NULL PRIMARY KEY)"))
    connection.execute(text("INSERT INTO alembic_version VALUES (:own)"), {"own": tables.REVISION})


def migrate(connection: Connection, revision: str = "head") -> None:
    from alembic import command, config

    settings = config.Config(attributes={"connection": connection})
    settings.set_main_option("script_location", str(_MIGRATIONS).replace("%", "%%"))
    command.upgrade(settings, revision)
