"""The SQL console, and the last log of each saved script."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass, replace
from datetime import datetime
from tempfile import TemporaryFile
from typing import Annotated, BinaryIO

from pydantic import Field

from headwater.connectors.cancellation import Cancellation
from headwater.control.access.actors import Actor
from headwater.control.graph.feeding import tell_of_views
from headwater.control.lifecycle.editing import editing
from headwater.control.lifecycle.in_force import connection_in_force
from headwater.control.lifecycle.reading import Ref, reading
from headwater.control.paging import Number
from headwater.control.workspace import Workspace
from headwater.engine.databases import console
from headwater.engine.databases.isolation import isolated
from headwater.engine.databases.model import StatementResult
from headwater.errors import Conflict, NotFound
from headwater.sql.statements import may_change_views
from headwater.store import resources, script_logs
from headwater.store.resources import StoredResource
from headwater.store.versions import DRAFT

MAX_ROWS = 10_000
QueryId = Annotated[
    str, Field(pattern=r"^[A-Za-z0-9_-]{1,64}$", description="Of your choice, to cancel it by.")
]

_under_way: dict[tuple[str, str], Cancellation] = {}
_lock = threading.Lock()


@dataclass(frozen=True)
class Executed:
    statements: list[StatementResult]
    read_only: bool


@dataclass(frozen=True)
class ScriptLog:
    time: datetime
    actor: str
    statements: list[StatementResult]
    """Without their rows."""


def execute_sql(
    workspace: Workspace,
    actor: Actor,
    name: Ref,
    sql: str,
    max_rows: Annotated[int, Field(ge=1, le=MAX_ROWS, description="Of each result.")] = 1000,
    query_id: QueryId | None = None,
    script: Annotated[Ref | None, Field(description="The saved script whose last log this becomes.")] = None,
    *,
    cancellation: Cancellation,
) -> Executed:
    """Run statements one after another, up to the first that fails. Without the grant `run`, only queries."""
    with reading(workspace, actor) as read:
        connection = connection_in_force(read, stored := read.find(name, kind="connection"))
        read_only = "run" not in read.rights.on(stored)
        saved = read.find(script, kind="script") if script else None
    # First, so that nothing changes without a record; and without the text, which may hold a password.
    if not read_only:
        with editing(workspace, actor) as edit:
            edit.note_of("run sql", stored.id, "database", stored.name, saved.ref if saved else "")
    with _cancellable(actor, query_id, cancellation):
        results = isolated(
            console.execute, connection, cancellation, sql, read_only=read_only, max_rows=max_rows
        )
    if not read_only and may_change_views(sql):
        with workspace.store.writing() as store:
            tell_of_views(store, stored.id)
    if saved:
        _keep_log(workspace, actor, saved, stored.name, sql, results)
    return Executed(results, read_only)


def cancel_query(workspace: Workspace, actor: Actor, query_id: QueryId) -> None:
    """One of your own, on the server that runs it. Its request then answers with what was done so far."""
    if (cancellation := _under_way.get((actor.name, query_id))) is None:
        raise NotFound(f'you have no query "{query_id}" under way')
    cancellation.cancel()


def download_rows(
    workspace: Workspace,
    actor: Actor,
    name: Ref,
    sql: str,
    query_id: QueryId | None = None,
    statement: Annotated[Number | None, Field(description="Of several, the one to run, from 1.")] = None,
    *,
    cancellation: Cancellation,
) -> BinaryIO:
    """All rows of one query, as CSV. The file is whole before any of it is sent."""
    with reading(workspace, actor) as read:
        connection = connection_in_force(read, stored := read.find(name, kind="connection"))
    file = TemporaryFile(dir=workspace.settings.home)  # noqa: SIM115
    try:
        with _cancellable(actor, query_id, cancellation):
            rows = isolated(console.write_csv, connection, cancellation, sql, file, statement)
        with editing(workspace, actor) as edit:
            edit.note_of("download", stored.id, "database", stored.name, f"{rows:,} rows")
    except BaseException:
        file.close()
        raise
    file.seek(0)
    return file


def script_log(workspace: Workspace, actor: Actor, name: Ref) -> ScriptLog | None:
    """How a saved script last ran, if it has."""
    with reading(workspace, actor) as read:
        last = script_logs.last(read.store, read.find(name, kind="script").id)
    return last and ScriptLog(last[0], last[1], [StatementResult(**statement) for statement in last[2]])


def _keep_log(
    workspace: Workspace,
    actor: Actor,
    script: StoredResource,
    connection: str,
    sql: str,
    results: list[StatementResult],
) -> None:
    """All who view the script see its log, so only its own text on its own connection leaves one."""
    with editing(workspace, actor) as edit:
        now = resources.find(edit.store, "script", script.name)
        draft = edit.packed(now, DRAFT)["document"] if now and now.id == script.id else {}
        if draft.get("connection") == connection and sql.strip() in draft.get("sql", ""):
            statements = [asdict(replace(result, result=None)) for result in results]
            script_logs.keep(edit.store, script.id, edit.now, actor.name, statements)


@contextmanager
def _cancellable(actor: Actor, query_id: str | None, cancellation: Cancellation) -> Iterator[None]:
    if query_id is None:
        yield
        return
    with _lock:
        if _under_way.setdefault((actor.name, query_id), cancellation) is not cancellation:
            raise Conflict(f'you already have a query "{query_id}" under way')
    try:
        yield
    finally:
        del _under_way[actor.name, query_id]
