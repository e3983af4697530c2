"""Counts and nonces that hold for all processes and hosts."""

from collections.abc import Collection
from datetime import datetime, timedelta

from sqlalchemy import Connection, case, delete

from headwater.store.tables import api_counters, api_nonces
from headwater.store.upserts import insert_into


def count(
    connection: Connection, key: str, more: int, window: timedelta, now: datetime
) -> tuple[int, datetime]:
    """Gives the count before these, and the end of its window. A window starts with its first count."""
    new = insert_into(connection, api_counters).values(key=key, count=more, ends_at=now + window)
    has_ended = api_counters.c.ends_at <= now
    changes = {
        "count": case((has_ended, 0), else_=api_counters.c["count"]) + more,
        "ends_at": case((has_ended, new.excluded.ends_at), else_=api_counters.c.ends_at),
    }
    statement = new.on_conflict_do_update(index_elements=["key"], set_=changes)
    total, ends_at = connection.execute(statement.returning(*api_counters.c["count", "ends_at"])).one()
    return total - more, ends_at


def spend_nonces(
    connection: Connection, nonces: Collection[tuple[str, str]], until: datetime
) -> set[tuple[str, str]]:
    """Each with its app's id. Gives those that nobody had spent."""
    # In one order, so that two processes cannot wait for each other.
    rows = [{"app_id": app_id, "nonce": nonce, "until": until} for app_id, nonce in sorted(nonces)]
    statement = insert_into(connection, api_nonces).on_conflict_do_nothing()
    spent = connection.execute(statement.returning(*api_nonces.c["app_id", "nonce"]), rows)
    return {(row.app_id, row.nonce) for row in spent}


def prune(connection: Connection, now: datetime) -> None:
    connection.execute(delete(api_counters).where(api_counters.c.ends_at < now))
    connection.execute(delete(api_nonces).where(api_nonces.c.until < now))
