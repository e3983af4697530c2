"""Adds files of SQL to the graph, as one task."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated

from pydantic import Field, SecretStr

from headwater.connectors.cancellation import Cancellation
from headwater.control.access.actors import Actor
from headwater.control.exchange.folders import Folder, plans_of
from headwater.control.exchange.sql_files import SqlFile
from headwater.control.graph import feeding
from headwater.control.graph.views import LineageIssue
from headwater.control.lifecycle.editing import editing
from headwater.control.lifecycle.in_force import find_connection, given_connection
from headwater.control.lifecycle.reading import reading
from headwater.control.workspace import Workspace
from headwater.engine.databases.isolation import in_child
from headwater.errors import DefinitionError, quoted
from headwater.lineage.redaction import redacted_name
from headwater.spec.connections import Connection, is_url
from headwater.spec.definitions import defined_connection
from headwater.store.graph.parts import Completeness
from headwater.store.graph.tasks import Author

Label = Annotated[str, Field(min_length=1, max_length=200)]


@dataclass(frozen=True)
class PushedFile:
    name: str
    status: Completeness
    issues: list[LineageIssue]


@dataclass(frozen=True)
class PushedSql:
    task_id: str
    name: str
    files: list[PushedFile]


def push_sql(
    workspace: Workspace,
    actor: Actor,
    name: Label,
    files: list[SqlFile],
    namespace: Annotated[
        Label | None, Field(description="Of the tables that only their names place.")
    ] = None,
    dialect: Annotated[str | None, Field(max_length=40)] = None,
    schemas: Annotated[Sequence[SqlFile], Field(description="Tables' columns, as JSON or as DDL.")] = (),
    connection: Annotated[SecretStr | None, Field(description="The name or URL of their database.")] = None,
    *,
    cancellation: Cancellation,
) -> PushedSql:
    """Each file is a part, and sees what the others make. They replace all that this name had."""
    with reading(workspace, actor) as read:
        read.rights.need_permission("lineage")
    if not (name.strip() and files):
        raise DefinitionError("give a name and at least one file")
    for twice in (own for own, count in Counter(file.name for file in files).items() if count > 1):
        raise DefinitionError(f"two of the files are called {quoted(twice)}")
    for schema in (schema for schema in schemas if schema.issue and not schema.text):
        raise DefinitionError(f"{schema.name}: {schema.issue}")
    database = _database(workspace, actor, connection.get_secret_value()) if connection else None
    work = Folder(
        files, schemas, dialect, database, redacted_name(namespace or workspace.settings.lineage_namespace)
    )
    if actor.is_local:
        plans = plans_of(work, cancellation, None)
    else:
        plans = in_child(plans_of, work, cancellation, 1, crashed="the SQL could not be read")
    author = Author(feeding.unstored_id("sql", name), "sql", name)
    with editing(workspace, actor) as edit:
        edit.rights.need_permission("lineage")
        for part, plan in plans.items():
            feeding.tell_of_plan(edit.store, author, part, plan, feeding.Provenance("definition", edit.now))
        feeding.tell_of_parts(edit.store, author.id, plans)
        edit.note_of("edit", author.id, "lineage", name, "sql")
    pushed = [
        PushedFile(part, plan.lineage.status.value, [LineageIssue(*issue) for issue in plan.lineage.issues])
        for part, plan in plans.items()
    ]
    return PushedSql(author.id, name, pushed)


def _database(workspace: Workspace, actor: Actor, place: str) -> Connection:
    if is_url(place):
        return given_connection(workspace, actor, defined_connection("connection", url=place))
    if set(place) & set("@=/"):
        # Not shown, since it may hold a password.
        raise DefinitionError("the connection is not a URL such as postgresql://user:password@host/database")
    return find_connection(workspace, actor, place, "view")
