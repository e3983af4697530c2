"""Orders to a replication's tables. They wait in the store for its process, which need not be running."""

import uuid
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Annotated, Any

from pydantic import Field
from sqlalchemy import Connection

from headwater.control.access.actors import Actor
from headwater.control.lifecycle.editing import editing
from headwater.control.replication.finding import ReplicationName, find, need_data
from headwater.control.workspace import Workspace
from headwater.errors import DefinitionError, NotFound, quoted, suggestion
from headwater.store import replicated_tables, replications
from headwater.store.replicated_tables import StoredTable

TableNames = Annotated[
    Sequence[str] | None,
    Field(min_length=1, max_length=10_000, description="With or without their schemas. By default all."),
]


@dataclass(frozen=True)
class Ordered:
    tables: list[str]


def tables_named(store: Connection, replication_id: str, names: Collection[str] | None) -> list[StoredTable]:
    taken = {table.name: table for table in replicated_tables.of(store, replication_id) if table.is_taken}
    return list(taken.values()) if names is None else [taken[_label(name, taken)] for name in names]


def _label(name: str, labels: Collection[str]) -> str:
    if name in labels:
        return name
    found = [label for label in labels if label.endswith(f".{name}")]
    found = found or [x for x in labels if name.casefold() in (x.casefold(), x.casefold().partition(".")[2])]
    if len(found) > 1:
        raise DefinitionError(f"{quoted(name)} is several tables; say {' or '.join(found[:5])}")
    if not found:
        raise NotFound(f"the replication has no table {quoted(name)}.{suggestion(name, labels)}")
    return found[0]


def order_tables(
    store: Connection, replication_id: str, names: Collection[str] | None, **orders: Any
) -> list[str]:
    """Any order also has a table that has stopped tried again."""
    replications.note_order(store, replication_id)
    changes = {
        t.name: {"attempt": t.attempt + 1, **orders} for t in tables_named(store, replication_id, names)
    }
    replicated_tables.change(store, replication_id, changes)
    return list(changes)


def _listed(tables: Sequence[str] | None) -> str:
    return "all tables" if tables is None else ", ".join(tables)[:1000]


def pause_tables(
    workspace: Workspace, actor: Actor, name: ReplicationName, tables: TableNames = None
) -> Ordered:
    """Their changes wait in the change log."""
    with editing(workspace, actor) as edit:
        (found := find(edit, name, "run")).note(edit, "pause", _listed(tables))
        return Ordered(order_tables(edit.store, found.started().id, tables, is_paused=True))


def resume_tables(
    workspace: Workspace, actor: Actor, name: ReplicationName, tables: TableNames = None
) -> Ordered:
    """Those that are paused or have stopped. A replication that has used up its retries starts again."""
    with editing(workspace, actor) as edit:
        (found := find(edit, name, "run")).note(edit, "resume", _listed(tables))
        if found.resource and found.started().has_given_up:
            replications.change(edit.store, found.id, **replications.WITHOUT_FAULT)
        return Ordered(order_tables(edit.store, found.started().id, tables, is_paused=False))


def copy_afresh(
    workspace: Workspace, actor: Actor, name: ReplicationName, tables: TableNames = None
) -> Ordered:
    """Empty them in the target, and load them again."""
    with editing(workspace, actor) as edit:
        need_data(edit, found := find(edit, name, "run"), writes=True)
        found.note(edit, "copy afresh", _listed(tables))
        return Ordered(
            order_tables(edit.store, found.started().id, tables, afresh=str(uuid.uuid4()), is_paused=False)
        )
