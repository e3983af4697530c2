"""Queries on the gates by which all processes take turns at a channel."""

from collections.abc import Sequence
from contextlib import suppress
from datetime import datetime
from typing import NamedTuple

from sqlalchemy import Connection, exc, insert, select, update

from headwater.store.formats import readable, versioned
from headwater.store.tables import channel_gates as gates


class Gate(NamedTuple):
    closed_until: datetime
    holder: str | None
    recent: list[datetime]
    """When the latest attempts ended, the oldest first."""


def find(connection: Connection, channel_id: str) -> Gate | None:
    row = connection.execute(select(gates).where(gates.c.channel_id == channel_id)).first()
    if row is None:
        return None
    return Gate(
        row.closed_until, row.holder, list(map(datetime.fromisoformat, readable(row.recent)["times"]))
    )


def take(connection: Connection, channel_id: str, holder: str, now: datetime, until: datetime) -> Gate | None:
    """None if it is closed."""
    if find(connection, channel_id) is None:
        # Another process may be making it too.
        with suppress(exc.IntegrityError), connection.begin_nested():
            first = {"channel_id": channel_id, "closed_until": now, "recent": versioned(times=[])}
            connection.execute(insert(gates), first)
    is_open = (gates.c.channel_id == channel_id) & (gates.c.closed_until <= now)
    taken = connection.execute(update(gates).where(is_open), {"closed_until": until, "holder": holder})
    return find(connection, channel_id) if taken.rowcount else None


def release(
    connection: Connection, channel_id: str, holder: str, closed_until: datetime, recent: Sequence[datetime]
) -> bool:
    """False if its lease ran out, and another has taken it since."""
    held = (gates.c.channel_id == channel_id) & (gates.c.holder == holder)
    times = versioned(times=[time.isoformat() for time in recent])
    values = {"closed_until": closed_until, "holder": None, "recent": times}
    return bool(connection.execute(update(gates).where(held), values).rowcount)
