"""Queries on encrypted secrets."""

import hashlib
from collections.abc import Mapping
from typing import NamedTuple

from sqlalchemy import ColumnElement, Connection, delete, insert, select

from headwater.store.tables import secrets


class Secret(NamedTuple):
    sealed: bytes
    edited: bool


def digest(audience: str) -> str:
    return hashlib.sha256(audience.encode()).hexdigest()


def _for(resource_id: str, audience: str) -> ColumnElement[bool]:
    return (secrets.c.resource_id == resource_id) & (secrets.c.audience == digest(audience))


def kept_for(connection: Connection, resource_id: str, audience: str) -> dict[str, Secret]:
    rows = connection.execute(select(secrets).where(_for(resource_id, audience)))
    return {row.field: Secret(row.sealed, row.edited) for row in rows}


def replace(connection: Connection, resource_id: str, audience: str, kept: Mapping[str, Secret]) -> None:
    connection.execute(delete(secrets).where(_for(resource_id, audience)))
    owner = {"resource_id": resource_id, "audience": digest(audience)}
    for field, secret in kept.items():
        connection.execute(insert(secrets), {**owner, "field": field, **secret._asdict()})


def listed(connection: Connection, limit: int | None = None) -> list[tuple[str, str, bytes]]:
    """The resource's id, the field and the sealed value of each."""
    return [
        (row.resource_id, row.field, row.sealed) for row in connection.execute(select(secrets).limit(limit))
    ]
