"""Queries on the last test of each connection."""

from collections.abc import Collection
from dataclasses import dataclass
from datetime import datetime

from sqlalchemy import Connection, delete, insert, select

from headwater.store.among import among
from headwater.store.tables import connection_tests


@dataclass(frozen=True)
class Tested:
    time: datetime
    actor: str
    passed: bool
    message: str


def forget(connection: Connection, resource_id: str) -> None:
    connection.execute(delete(connection_tests).where(connection_tests.c.resource_id == resource_id))


def keep(connection: Connection, resource_id: str, tested: Tested) -> None:
    forget(connection, resource_id)
    connection.execute(insert(connection_tests), {"resource_id": resource_id, **vars(tested)})


def of_resources(connection: Connection, ids: Collection[str]) -> dict[str, Tested]:
    rows = connection.execute(select(connection_tests).where(among(connection_tests.c.resource_id, ids)))
    return {row.resource_id: Tested(row.time, row.actor, row.passed, row.message) for row in rows}
