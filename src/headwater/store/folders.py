"""Queries on folders."""

from dataclasses import dataclass
from typing import Any

from sqlalchemy import Connection, delete, insert, select, update

from headwater.store.tables import folders


@dataclass(frozen=True)
class Folder:
    id: str
    parent_id: str | None
    name: str
    description: str
    position: int


def listed(connection: Connection) -> list[Folder]:
    return [
        Folder(**row._asdict()) for row in connection.execute(select(folders).order_by(folders.c.position))
    ]


def add(connection: Connection, folder: Folder) -> None:
    connection.execute(insert(folders), vars(folder))


def change(connection: Connection, folder_id: str, **values: Any) -> None:
    connection.execute(update(folders).where(folders.c.id == folder_id), values)


def remove(connection: Connection, folder_id: str) -> None:
    connection.execute(delete(folders).where(folders.c.id == folder_id))
