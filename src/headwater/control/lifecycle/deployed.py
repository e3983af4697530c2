"""What is in force, for work that nobody asked for just now: it checks no grant, and reads little."""

import json
from collections.abc import Mapping
from functools import lru_cache
from typing import TYPE_CHECKING, Any, cast

from sqlalchemy import Connection

from headwater.control.runs.task import Task
from headwater.errors import DefinitionError, NotFound
from headwater.spec.base import Resource
from headwater.spec.definitions import Definition, Origin, define
from headwater.store import resources, versions
from headwater.store.formats import connection_ids_in, document_in
from headwater.store.resources import StoredResource

if TYPE_CHECKING:
    from headwater.spec.calendars import Calendar
    from headwater.spec.times import Times


def resource_in_force(store: Connection, stored: StoredResource) -> Resource:
    """As it is deployed; or its draft, if it never was. Without its secrets."""
    return _definition(store, stored).resource


def task_in_force(store: Connection, stored: StoredResource) -> Task:
    definition = _definition(store, stored)
    names = {used.name for used in definition.resource.references() if used.kind == "connection"}
    return Task(definition, stored.id, stored.deployed_version, resources.ids_of(store, "connection", names))


def task_of_run(packed: Mapping[str, Any], resource_id: str | None, version: int | None) -> Task:
    """As a run has recorded it."""
    return Task(_unpacked(packed, {}), resource_id, version, connection_ids_in(packed) or {})


def calendar_of(store: Connection, times: "Times") -> "Calendar | None":
    """As it is deployed; or its draft, if it never was."""
    if (name := times.calendar) is None:
        return None
    if (stored := resources.find(store, "calendar", name)) is None:
        if any(binned.kind == "calendar" for binned in resources.binned(store, name)):
            raise NotFound(f'the calendar "{name}" is in the recycle bin')
        raise NotFound(f'no calendar "{name}"')
    if stored.offline:
        raise DefinitionError(f'calendar "{stored.name}" is offline')
    return cast("Calendar", resource_in_force(store, stored))


def why_not_in_force(stored: StoredResource | None, kind: str, name: str) -> str | None:
    if stored is None or stored.deleted_at:
        return f'{kind} "{name}" was deleted'
    if stored.in_force:
        return None
    return f'{stored.kind} "{stored.name}" is {"offline" if stored.offline else "not deployed"}'


def _definition(store: Connection, stored: StoredResource) -> Definition:
    if not stored.deployed_version:
        return _unpacked(resources.draft_of(store, stored.id), {})
    return _unpacked(
        versions.definition_of(store, stored.id, stored.deployed_version), stored.deployed_control
    )


def _unpacked(packed: Mapping[str, Any], control: Mapping[str, Any] | None) -> Definition:
    document = document_in(packed, control)
    return Definition(_validated(json.dumps(document)), Origin(packed["file"], packed["lines"]))


@lru_cache(maxsize=512)
def _validated(document: str) -> Resource:
    return define(json.loads(document)).resource
