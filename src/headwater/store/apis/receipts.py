"""What was answered to calls that had an idempotency key."""

from datetime import datetime
from typing import NamedTuple

from sqlalchemy import Connection, delete, select

from headwater.store.tables import api_receipts
from headwater.store.upserts import insert_into

_PRUNED_AT_ONCE = 10_000


class Receipt(NamedTuple):
    key: str
    """A digest of the app, the API and the caller's key."""
    body: str
    """A digest."""
    row_count: int
    until: datetime


def find(connection: Connection, key: str, now: datetime) -> Receipt | None:
    query = select(api_receipts).where(api_receipts.c.key == key, api_receipts.c.until > now)
    row = connection.execute(query).first()
    return Receipt(*row) if row else None


def keep(connection: Connection, receipt: Receipt, now: datetime) -> Receipt | None:
    """Unless its key has one already, which is given. It waits for any that is yet to be committed."""
    values = receipt._asdict()
    statement = insert_into(connection, api_receipts).values(values)
    statement = statement.on_conflict_do_update(
        index_elements=["key"], set_=values, where=api_receipts.c.until <= now
    )
    is_new = connection.execute(statement.returning(api_receipts.c.key)).first()
    return None if is_new else find(connection, receipt.key, now)


def prune(connection: Connection, now: datetime) -> bool:
    """Says whether there may be more to do."""
    has_ended = api_receipts.c.until <= now
    some = select(api_receipts.c.key).where(has_ended).limit(_PRUNED_AT_ONCE)
    # Asked again of each row, since a call may have renewed it meanwhile.
    deleted = connection.execute(delete(api_receipts).where(api_receipts.c.key.in_(some), has_ended))
    return deleted.rowcount == _PRUNED_AT_ONCE
