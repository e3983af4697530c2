"""The credentials that others have replaced, and that still work for a time."""

from datetime import datetime
from typing import NamedTuple

from sqlalchemy import Connection, delete, insert, select

from headwater.store.tables import retired_credentials as retired


class Retired(NamedTuple):
    app_id: str
    field: str
    sealed: bytes
    until: datetime


def retire(connection: Connection, credential: Retired) -> None:
    """In place of any that its app had."""
    revoke(connection, credential.app_id)
    connection.execute(insert(retired), credential._asdict())


def revoke(connection: Connection, app_id: str) -> bool:
    return connection.execute(delete(retired).where(retired.c.app_id == app_id)).rowcount > 0


def valid_at(connection: Connection, now: datetime) -> dict[str, Retired]:
    """By the id of the app."""
    return {
        row.app_id: Retired(*row) for row in connection.execute(select(retired).where(retired.c.until > now))
    }
