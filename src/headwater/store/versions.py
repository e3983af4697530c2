"""Queries on published versions, and on which resources each version names."""

import json
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any

from sqlalchemy import ColumnElement, Connection, Text, bindparam, cast, delete, insert, select, update

from headwater.spec.kinds import family_of
from headwater.store import batching
from headwater.store.tables import resources, uses, versions

DRAFT = 0
"""The number under which the draft's uses are kept."""
_ADD, _ADD_USES = insert(versions), insert(uses)
_DEFINITION = select(versions.c.definition).where(
    versions.c.resource_id == bindparam("own_id"), versions.c.number == bindparam("own_number")
)
_FORGET_USES = delete(uses).where(
    uses.c.resource_id == bindparam("own_id"), uses.c.version == bindparam("own_number")
)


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
    batching.write(
        connection, _ADD, [{"resource_id": resource_id, "definition": definition, **vars(version)}]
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
    own = {"own_id": resource_id, "own_number": number}
    definition: Mapping[str, Any] = connection.scalars(_DEFINITION, own).one()
    return definition


_DEPLOYED = (
    select(resources.c.id, versions.c.definition)
    .join_from(
        resources,
        versions,
        (versions.c.resource_id == resources.c.id) & (versions.c.number == resources.c.deployed_version),
    )
    .where(resources.c.deleted_at.is_(None))
)


def _saying(column: ColumnElement[Any], text: str) -> ColumnElement[bool]:
    """True at least of every document that has this key or value."""
    return cast(column, Text).contains(json.dumps(text), autoescape=True)


def in_force(connection: Connection, kind: str, saying: str | None = None) -> dict[str, Mapping[str, Any]]:
    """The definitions of one kind, by their resources' ids. `saying` passes over most that lack that text."""
    query = _DEPLOYED.where(resources.c.kind == kind, ~resources.c.offline)
    query = query if saying is None else query.where(_saying(versions.c.definition, saying))
    return {row.id: row.definition for row in connection.execute(query)}


def deployed_saying(connection: Connection, text: str) -> list[str]:
    """The ids of those whose deployed version or control may have this key or value."""
    says = _saying(versions.c.definition, text) | _saying(resources.c.deployed_control, text)
    return list(connection.scalars(_DEPLOYED.with_only_columns(resources.c.id).where(says)))


def revise(connection: Connection, resource_id: str, number: int, definition: Mapping[str, Any]) -> None:
    """For a version that means the same, but has new names in it or stands on other lines of its file."""
    version = (versions.c.resource_id == resource_id) & (versions.c.number == number)
    connection.execute(update(versions).where(version), {"definition": definition})


def set_uses(connection: Connection, resource_id: str, number: int, used: Iterable[tuple[str, str]]) -> None:
    connection.execute(_FORGET_USES, {"own_id": resource_id, "own_number": number})
    add_uses(connection, resource_id, number, used)


def add_uses(connection: Connection, resource_id: str, number: int, used: Iterable[tuple[str, str]]) -> None:
    rows = [
        {"resource_id": resource_id, "version": number, "kind": kind, "name": name}
        for kind, name in set(used)
    ]
    batching.write(connection, _ADD_USES, rows)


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
