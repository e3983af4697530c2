"""The tags that people have put on columns."""

from collections.abc import Collection
from dataclasses import dataclass
from datetime import datetime

from sqlalchemy import Connection, delete, insert, select

from headwater.store.among import among
from headwater.store.tables import column_tags as tags


@dataclass(frozen=True)
class StoredTag:
    id: str
    tag: str
    instance: str
    table_name: str
    column_name: str
    tagged_by: str
    tagged_at: datetime


def every(connection: Connection, tag: str | None = None) -> list[StoredTag]:
    query = select(tags) if tag is None else select(tags).where(tags.c.tag == tag)
    return [StoredTag(*row) for row in connection.execute(query)]


def add(connection: Connection, tag: StoredTag) -> None:
    connection.execute(insert(tags), vars(tag))


def remove(connection: Connection, ids: Collection[str]) -> None:
    connection.execute(delete(tags).where(among(tags.c.id, ids)))
