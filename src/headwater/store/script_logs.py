"""Queries on the last log of each saved script."""

from datetime import datetime
from typing import Any

from sqlalchemy import Connection, delete, insert, select

from headwater.store.formats import readable, versioned
from headwater.store.tables import script_logs


def keep(connection: Connection, resource_id: str, time: datetime, actor: str, statements: list[Any]) -> None:
    connection.execute(delete(script_logs).where(script_logs.c.resource_id == resource_id))
    log = versioned(statements=statements)
    connection.execute(
        insert(script_logs), {"resource_id": resource_id, "time": time, "actor": actor, "log": log}
    )


def last(connection: Connection, resource_id: str) -> tuple[datetime, str, list[Any]] | None:
    row = connection.execute(select(script_logs).where(script_logs.c.resource_id == resource_id)).first()
    return row and (row.time, row.actor, readable(row.log)["statements"])
