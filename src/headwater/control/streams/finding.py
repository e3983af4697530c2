"""Finds a stream for an actor: a resource, or one that was run from a file."""

from dataclasses import dataclass
from typing import Annotated

from pydantic import Field

from headwater.control.lifecycle.reading import Reading
from headwater.errors import NotFound
from headwater.store import streams
from headwater.store.grants import Action
from headwater.store.resources import StoredResource
from headwater.store.streams import StoredStream

StreamName = Annotated[str, Field(max_length=200)]


@dataclass(frozen=True)
class FoundStream:
    id: str
    name: str
    resource: StoredResource | None
    stored: StoredStream | None


def find(read: Reading, name: str, action: Action = "view") -> FoundStream:
    """Those from files are for administrators."""
    try:
        resource = read.find(name, action, kind="stream")
    except NotFound:
        if not (read.rights.is_admin and (stored := streams.named(read.store, name))):
            raise
        return FoundStream(stored.id, name, None, stored)
    return FoundStream(resource.id, resource.name, resource, streams.get(read.store, resource.id))
