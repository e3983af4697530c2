"""The log of who did what. Entries are added in the transaction of their change, and never altered."""

from collections.abc import Collection
from dataclasses import dataclass
from datetime import datetime

from sqlalchemy import Connection, insert, select

from headwater.errors import printable
from headwater.store.tables import audit


@dataclass(frozen=True)
class Entry:
    time: datetime
    actor: str
    action: str
    subject_id: str
    kind: str
    name: str
    """As it was then."""
    detail: str


def add(connection: Connection, entry: Entry) -> int:
    """Gives its number, which no other entry has had."""
    return int(connection.scalars(insert(audit).returning(audit.c.id), vars(entry)).one())


def last_bearer(connection: Connection, kinds: Collection[str], name: str) -> str | None:
    """The id of what had this name last."""
    query = select(audit.c.subject_id).where(audit.c.kind.in_(kinds), audit.c.name == name)
    found: str | None = connection.scalar(query.order_by(audit.c.id.desc()).limit(1))
    return found


def latest(connection: Connection, limit: int, subject_id: str | None, actor: str | None) -> list[Entry]:
    """Newest first."""
    query = select(*(column for column in audit.c if not column.primary_key))
    if subject_id is not None:
        query = query.where(audit.c.subject_id == subject_id)
    if actor is not None:
        query = query.where(audit.c.actor == printable(actor))
    return [Entry(*row) for row in connection.execute(query.order_by(audit.c.id.desc()).limit(limit))]
