"""Profiles a table, and makes a check of the rules that it suggests."""

import shutil
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Annotated, Any

from pydantic import Field

from headwater.connectors.cancellation import Cancellation
from headwater.control.access.actors import Actor
from headwater.control.copying import CopyOptions, Place, connection_at
from headwater.control.lifecycle.editing import editing
from headwater.control.lifecycle.in_force import find_connection
from headwater.control.lifecycle.reading import FolderPath, Ref, ResourceInfo
from headwater.control.workspace import Workspace
from headwater.engine.databases.isolation import in_child
from headwater.engine.quality.profile_jobs import ProfileJob, carry_out
from headwater.engine.quality.results import Profile
from headwater.errors import DefinitionError
from headwater.spec import placeholders
from headwater.spec.connections import Connection, is_url
from headwater.spec.definitions import define, validated
from headwater.spec.endpoints import Source
from headwater.spec.parameters import texts_in

MOST_ROWS = 1_000_000
SourceFields = Annotated[
    dict[str, Any], Field(description="Its `table`, `query` or `path`, and any other fields of a source.")
]
MostRows = Annotated[
    int, Field(ge=1, le=10**12, description="Of a larger table, only so many are looked at.")
]


def profile_table(
    workspace: Workspace,
    actor: Actor,
    name: Ref,
    source: SourceFields,
    rows: MostRows = MOST_ROWS,
    *,
    cancellation: Cancellation,
) -> Profile:
    """What each column of a table, a query or a file holds, and some rules that it meets."""
    if is_url(name):
        raise DefinitionError("on a server, a profile takes the name of a connection, and not a URL")
    with _job(workspace, find_connection(workspace, actor, name, "view"), source, rows) as job:
        found: Profile = in_child(carry_out, job, cancellation, crashed="the profile's process crashed")
    return found


def profile_here(
    workspace: Workspace,
    actor: Actor,
    place: Place,
    source: dict[str, Any],
    rows: int = MOST_ROWS,
    *,
    cancellation: Cancellation,
) -> Profile:
    """In this process, of any place that `copy` takes."""
    connection, file = connection_at(workspace, place, "source", CopyOptions(format=source.get("format")))
    if file and source.keys() & {"table", "query", "path"}:
        raise DefinitionError("the source is a file, so it takes no table, query or path")
    with _job(
        workspace, connection, source | ({"path": placeholders.escape(file)} if file else {}), rows
    ) as job:
        return carry_out(job, cancellation)


@contextmanager
def _job(
    workspace: Workspace, connection: Connection, fields: dict[str, Any], rows: int
) -> Iterator[ProfileJob]:
    source = validated(Source, fields | {"connection": connection.name})
    if any(placeholders.names_in(text) for _, text in texts_in(source)):
        raise DefinitionError("a profile has no parameters, so write their values in")
    scratch = workspace.scratch(str(uuid.uuid4()))
    try:
        yield ProfileJob(connection.read_only(), source, rows, scratch, workspace.settings.memory_limit)
    finally:
        shutil.rmtree(scratch, ignore_errors=True)


def create_check(
    workspace: Workspace,
    actor: Actor,
    name: Annotated[str, Field(max_length=200)],
    connection: Ref,
    source: SourceFields,
    rules: Annotated[list[dict[str, Any]], Field(description="Such as those that a profile suggests.")],
    folder: FolderPath = "",
    deploy: bool = False,
) -> ResourceInfo:
    """A new check of one table."""
    with editing(workspace, actor) as edit:
        read = {"connection": edit.find(connection, kind="connection").name}
        table = {"source": read | source | read, "rules": rules}
        definition = define({"kind": "check", "name": name, "tables": [table]})
        resource = edit.create(definition, edit.folder(folder), edited=True)
        if deploy:
            resource = edit.publish(resource, "")
            resource = edit.deploy(resource, resource.latest_version or 1)
        return edit.info(resource)
