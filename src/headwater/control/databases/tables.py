"""Browses, creates, alters and drops tables."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Annotated

from pydantic import Field

from headwater.connectors.cancellation import Cancellation
from headwater.control.access.actors import Actor
from headwater.control.graph.feeding import tell_of_views
from headwater.control.lifecycle.editing import editing
from headwater.control.lifecycle.in_force import connection_in_force, find_connection
from headwater.control.lifecycle.reading import Ref, reading
from headwater.control.paging import After, Limit, Number, Page, Word, key_in, page_of
from headwater.control.workspace import Workspace
from headwater.engine.databases import browsing, designing
from headwater.engine.databases.isolation import isolated
from headwater.engine.databases.model import Completions, Rows, Schema, TableDesign, TableInfo, TableSummary
from headwater.spec.connections import Connection
from headwater.store.audit import Deed

InSchema = Annotated[str | None, Field(description="By default the connection's own.")]
DryRun = Annotated[bool, Field(description="Only give the statements.")]


@dataclass(frozen=True)
class Statements:
    statements: list[str]


def list_database_schemas(
    workspace: Workspace, actor: Actor, name: Ref, *, cancellation: Cancellation
) -> list[Schema]:
    return isolated(browsing.schemas, find_connection(workspace, actor, name, "view"), cancellation)


def list_tables(
    workspace: Workspace,
    actor: Actor,
    name: Ref,
    schema_name: InSchema = None,
    search: Annotated[str, Field(description="What the name must hold.")] = "",
    after: After = None,
    limit: Limit = 1000,
    *,
    cancellation: Cancellation,
) -> Page[TableSummary]:
    """Views too. By name."""
    last = key_in(after, Word) or ""
    found = isolated(
        browsing.tables, find_connection(workspace, actor, name, "view"), cancellation, schema_name
    )
    found = [table for table in found if table.name > last and search.casefold() in table.name.casefold()]
    return page_of(
        sorted(found, key=lambda table: table.name), limit, lambda table: table.name, lambda table: table
    )


def describe_table(
    workspace: Workspace,
    actor: Actor,
    name: Ref,
    table: str,
    schema_name: InSchema = None,
    *,
    cancellation: Cancellation,
) -> TableInfo:
    """Its columns and keys."""
    return isolated(
        browsing.describe, find_connection(workspace, actor, name, "view"), cancellation, schema_name, table
    )


def table_rows(
    workspace: Workspace,
    actor: Actor,
    name: Ref,
    table: str,
    schema_name: InSchema = None,
    offset: Number = 0,
    limit: Limit = 100,
    order_by: str | None = None,
    descending: bool = False,
    *,
    cancellation: Cancellation,
) -> Rows:
    """Every cell is text, so no digit is lost."""
    connection = find_connection(workspace, actor, name, "view")
    return isolated(
        browsing.rows,
        connection,
        cancellation,
        schema_name,
        table,
        offset=offset,
        limit=limit,
        order_by=order_by,
        descending=descending,
    )


def list_completions(
    workspace: Workspace, actor: Actor, name: Ref, schema_name: InSchema = None, *, cancellation: Cancellation
) -> Completions:
    """The tables of a schema with their columns, for an editor."""
    return isolated(
        browsing.completions, find_connection(workspace, actor, name, "view"), cancellation, schema_name
    )


def create_table(
    workspace: Workspace,
    actor: Actor,
    name: Ref,
    design: TableDesign,
    schema_name: InSchema = None,
    dry_run: DryRun = False,
    *,
    cancellation: Cancellation,
) -> Statements:
    def change(connection: Connection) -> list[str]:
        return isolated(
            designing.create_table, connection, cancellation, schema_name, design, dry_run=dry_run
        )

    return _changed(workspace, actor, name, change, None if dry_run else "create", schema_name, design.name)


def alter_table(
    workspace: Workspace,
    actor: Actor,
    name: Ref,
    table: str,
    design: TableDesign,
    schema_name: InSchema = None,
    dry_run: DryRun = False,
    revision: Annotated[str | None, Field(description="Refuse unless the table still has this one.")] = None,
    *,
    cancellation: Cancellation,
) -> Statements:
    """Make a table as the design says. A column that no `was` names is dropped."""

    def change(connection: Connection) -> list[str]:
        return isolated(
            designing.alter_table,
            connection,
            cancellation,
            schema_name,
            table,
            design,
            dry_run=dry_run,
            revision=revision,
        )

    return _changed(workspace, actor, name, change, None if dry_run else "edit", schema_name, table)


def drop_table(
    workspace: Workspace,
    actor: Actor,
    name: Ref,
    table: str,
    schema_name: InSchema = None,
    dry_run: DryRun = False,
    *,
    cancellation: Cancellation,
) -> Statements:
    """Or a view. Nothing that depends on it goes with it."""

    def change(connection: Connection) -> list[str]:
        return isolated(designing.drop_table, connection, cancellation, schema_name, table, dry_run=dry_run)

    return _changed(workspace, actor, name, change, None if dry_run else "delete", schema_name, table)


def _changed(
    workspace: Workspace,
    actor: Actor,
    name: str,
    change: Callable[[Connection], list[str]],
    deed: Deed | None,
    *table: str | None,
) -> Statements:
    with reading(workspace, actor) as read:
        connection = connection_in_force(read, stored := read.find(name, "run", kind="connection"))
    statements = change(connection)
    if deed and statements:
        with editing(workspace, actor) as edit:
            edit.note_of(deed, stored.id, "database", stored.name, f"table {'.'.join(filter(None, table))}")
            if deed != "create":
                tell_of_views(edit.store, stored.id)
    return Statements(statements)
