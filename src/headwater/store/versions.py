"""Queries on published versions, and on which resources each version names."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any

from sqlalchemy import Connection, delete, insert, select, update

from headwater.spec.kinds import family_of
from headwater.store.tables import uses, versions

DRAFT = 0
"""The number under which the draft's uses are kept."""


@dataclass(frozen=True)
class Version:
    number: int
    published_at: datetime
    published_by: str
    message: str


def add(
    connection: Connection,
    resource_id: str,
    number: int,
    definition: Mapping[str, Any],
    actor: str,
    message: str,
) -> None:
    version = Version(number, datetime.now(UTC), actor, message)
    connection.execute(
        insert(versions), {"resource_id": resource_id, "definition": definition, **vars(version)}
    )


def listed(connection: Connection, resource_id: str, before: int, limit: int) -> list[Version]:
    """Newest first."""
    query = select(*versions.c["number", "published_at", "published_by", "message"])
    rows = connection.execute(
        query.where(versions.c.resource_id == resource_id, versions.c.number < before)
        .order_by(versions.c.number.desc())
        .limit(limit)
    )
    return [Version(*row) for row in rows]


def definition_of(connection: Connection, resource_id: str, number: int) -> Mapping[str, Any]:
    query = select(versions.c.definition).where(
        versions.c.resource_id == resource_id, versions.c.number == number
    )
    definition: Mapping[str, Any] = connection.scalars(query).one()
    return definition


def revise(connection: Connection, resource_id: str, number: int, definition: Mapping[str, Any]) -> None:
    """For a version that means the same, but has new names in it or stands on other lines of its file."""
    version = (versions.c.resource_id == resource_id) & (versions.c.number == number)
    connection.execute(update(versions).where(version), {"definition": definition})


def set_uses(connection: Connection, resource_id: str, number: int, used: Iterable[tuple[str, str]]) -> None:
    connection.execute(delete(uses).where(uses.c.resource_id == resource_id, uses.c.version == number))
    rows = [
        {"resource_id": resource_id, "version": number, "kind": kind, "name": name}
        for kind, name in set(used)
    ]
    if rows:
        connection.execute(insert(uses), rows)


def used(connection: Connection, resource_id: str, number: int, kind: str) -> list[str]:
    own = uses.c.resource_id == resource_id, uses.c.version == number, uses.c.kind == kind
    return sorted(connection.scalars(select(uses.c.name).where(*own)))


def naming(connection: Connection, kind: str, name: str) -> dict[str, list[int]]:
    """For each resource that names another, in the recycle bin too, the versions that do."""
    found: dict[str, list[int]] = {}
    query = select(uses.c.resource_id, uses.c.version).where(
        uses.c.kind == family_of(kind), uses.c.name == name
    )
    for resource_id, number in connection.execute(query.order_by(uses.c.version)):
        found.setdefault(resource_id, []).append(number)
    return found
