"""Procrastinate's tables in a PostgreSQL store, and the jobs that carry admitted runs to workers.

A job holds nothing but a run's id, and one that is lost or comes twice does no harm. So these tables are no
part of the store's revision or of its data.
"""

from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import Any

import procrastinate
import psycopg
from procrastinate.schema import SchemaManager
from psycopg import sql
from sqlalchemy import Connection

from headwater.errors import StoreFailed

TASK = "headwater.run"
QUEUE = "runs"
_INSTALLED = "SELECT obj_description(to_regclass('procrastinate_jobs'), 'pg_class')"


def install(connection: Connection) -> None:
    """Make or migrate the tables. A comment on one names the last of the library's migrations."""
    migrations = sorted(Path(SchemaManager.get_migrations_path()).glob("*.sql"))
    last = connection.exec_driver_sql(_INSTALLED).scalar()
    scripts = (
        [file.read_text() for file in migrations if file.name > last]
        if last
        else [SchemaManager.get_schema()]
    )
    if not scripts:
        return
    driver = _driver(connection)
    try:
        for script in scripts:
            driver.execute(script.encode())
        driver.execute(sql.SQL("COMMENT ON TABLE procrastinate_jobs IS {}").format(migrations[-1].name))
    except psycopg.Error as error:
        raise StoreFailed(f"cannot make Procrastinate's tables in the store: {error}") from None


def defer(connection: Connection, run_ids: Sequence[str]) -> None:
    """In the transaction that admits them."""
    deferrer = _app().configure_task(TASK, queue=QUEUE, connection=_driver(connection))
    arguments: list[dict[str, Any]] = [{"run_id": run_id} for run_id in run_ids]
    try:
        deferrer.batch_defer(*arguments)
    except procrastinate.exceptions.ConnectorException as error:
        raise StoreFailed(f"cannot hand runs to the workers: {error.__cause__}") from None


@cache
def _app() -> procrastinate.App:
    """It is never opened, since each job goes through the store's own connection."""
    return procrastinate.App(connector=procrastinate.SyncPsycopgConnector())


def _driver(connection: Connection) -> psycopg.Connection[Any]:
    driver = connection.connection.driver_connection
    assert isinstance(driver, psycopg.Connection)
    return driver
