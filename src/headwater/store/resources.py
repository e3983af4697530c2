"""Queries on resources: one draft, numbered versions, and the one that is deployed."""

import uuid
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any

from sqlalchemy import Connection, delete, func, insert, select, update

from headwater.store.tables import resources, secrets, versions


@dataclass(frozen=True)
class StoredResource:
    """Its definitions are as `formats.pack_definition` gives them."""

    id: str
    draft: Mapping[str, Any]
    deployed_version: int | None
    deployed: Mapping[str, Any] | None


def find(connection: Connection, kind: str, name: str) -> StoredResource | None:
    is_deployed = (versions.c.resource_id == resources.c.id) & (
        versions.c.number == resources.c.deployed_version
    )
    row = connection.execute(
        select(resources.c.id, resources.c.draft, resources.c.deployed_version, versions.c.definition)
        .select_from(resources.outerjoin(versions, is_deployed))
        .where(resources.c.kind == kind, resources.c.name == name)
    ).first()
    return StoredResource(*row) if row else None


def names(connection: Connection, kind: str) -> list[str]:
    return list(connection.scalars(select(resources.c.name).where(resources.c.kind == kind).order_by("name")))


def save_draft(connection: Connection, kind: str, name: str, draft: Mapping[str, Any]) -> str:
    """Gives the resource's id."""
    fields = {"draft": draft, "updated_at": datetime.now(UTC)}
    if existing := find(connection, kind, name):
        connection.execute(update(resources).where(resources.c.id == existing.id), fields)
        return existing.id
    resource_id = str(uuid.uuid4())
    connection.execute(insert(resources), {"id": resource_id, "kind": kind, "name": name, **fields})
    return resource_id


def publish(connection: Connection, resource_id: str, definition: Mapping[str, Any]) -> int:
    last = connection.scalar(select(func.max(versions.c.number)).where(versions.c.resource_id == resource_id))
    number = int(last or 0) + 1
    fields = {"resource_id": resource_id, "number": number, "definition": definition}
    connection.execute(insert(versions), {**fields, "published_at": datetime.now(UTC)})
    return number


def revise_origin(
    connection: Connection, resource_id: str, number: int, definition: Mapping[str, Any]
) -> None:
    """For a version whose document is the same, but stands on other lines now."""
    version = (versions.c.resource_id == resource_id) & (versions.c.number == number)
    connection.execute(update(versions).where(version), {"definition": definition})


def deploy(connection: Connection, resource_id: str, number: int) -> None:
    connection.execute(update(resources).where(resources.c.id == resource_id), {"deployed_version": number})


def sealed_secrets(connection: Connection, resource_id: str) -> dict[str, bytes]:
    rows = connection.execute(
        select(secrets.c.field, secrets.c.sealed).where(secrets.c.resource_id == resource_id)
    )
    return {row.field: row.sealed for row in rows}


def replace_secrets(connection: Connection, resource_id: str, sealed: Mapping[str, bytes]) -> None:
    connection.execute(delete(secrets).where(secrets.c.resource_id == resource_id))
    for field, value in sealed.items():
        connection.execute(insert(secrets), {"resource_id": resource_id, "field": field, "sealed": value})
