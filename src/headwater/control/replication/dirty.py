"""The dirty rows of a replication."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Annotated, Literal

from pydantic import Field

from headwater.control.access.actors import Actor
from headwater.control.lifecycle.editing import editing
from headwater.control.lifecycle.reading import Reading, reading
from headwater.control.paging import After, Limit, Page, Serial, key_in, page_of
from headwater.control.replication.finding import Found, ReplicationName, find, need_data
from headwater.control.replication.ordering import order_tables, tables_named
from headwater.control.workspace import Workspace
from headwater.errors import Conflict
from headwater.store import dirty_changes, replications
from headwater.store.dirty_changes import ChangeState, StoredChange

TableName = Annotated[str | None, Field(max_length=1000, description="Only of this table.")]
ChangeIds = Annotated[
    Sequence[Serial] | None,
    Field(min_length=1, max_length=10_000, description="By default all that are open."),
]


@dataclass(frozen=True)
class RefusedChange:
    """A dirty row."""

    id: int
    table: str
    time: datetime
    state: ChangeState
    """It is `superseded` once a later change of its row has been written, or its table copied afresh."""
    operation: Literal["insert", "update", "delete"]
    key: dict[str, str | None]
    values: dict[str, str | None]
    position: str
    column: str | None
    cause: str


@dataclass(frozen=True)
class ChangedRows:
    count: int


def label_of(read: Reading, found: Found, table: str | None) -> str | None:
    return None if table is None else tables_named(read.store, found.id, [table])[0].name


def _shown(row: StoredChange) -> RefusedChange:
    own = (row.change[name] for name in ("operation", "key", "values", "position", "column", "cause"))
    return RefusedChange(row.number, row.table, row.time, row.state, *own)


def list_dirty_changes(
    workspace: Workspace,
    actor: Actor,
    name: ReplicationName,
    table: TableName = None,
    closed: Annotated[bool, Field(description="Also those that are no longer open.")] = False,
    after: After = None,
    limit: Limit = 100,
) -> Page[RefusedChange]:
    """Oldest first."""
    with reading(workspace, actor) as read:
        need_data(read, found := find(read, name), writes=False)
        states, label = () if closed else dirty_changes.OPEN, label_of(read, found, table)
        rows = dirty_changes.listed(
            read.store, found.id, states, label, key_in(after, Serial) or 0, limit + 1
        )
        return page_of(rows, limit, lambda row: row.number, _shown)


def replay_dirty_changes(
    workspace: Workspace,
    actor: Actor,
    name: ReplicationName,
    row_ids: ChangeIds = None,
    table: TableName = None,
) -> ChangedRows:
    """Have the replication write them again, as soon as their tables follow changes."""
    return _order(workspace, actor, name, row_ids, table, "replaying")


def dismiss_dirty_changes(
    workspace: Workspace,
    actor: Actor,
    name: ReplicationName,
    row_ids: ChangeIds = None,
    table: TableName = None,
) -> ChangedRows:
    """They no longer count against `max_dirty`, and the target stays without them."""
    return _order(workspace, actor, name, row_ids, table, "dismissed")


def _order(
    workspace: Workspace,
    actor: Actor,
    name: str,
    row_ids: Sequence[int] | None,
    table: str | None,
    state: Literal["replaying", "dismissed"],
) -> ChangedRows:
    with editing(workspace, actor) as edit:
        need_data(edit, found := find(edit, name, "run"), writes=True)
        replications.note_order(edit.store, found.started().id)
        changed = dirty_changes.order(
            edit.store, found.id, label_of(edit, found, table), row_ids, state, edit.now
        )
        for missing in sorted(set(row_ids or ()) - changed.keys()):
            raise Conflict(f'replication "{found.name}" has no open dirty row {missing}')
        taken = {own.name for own in tables_named(edit.store, found.id, None)}
        order_tables(edit.store, found.id, taken & set(changed.values()))
        found.note(edit, "replay" if state == "replaying" else "dismiss", f"dirty rows: {len(changed):,}")
        return ChangedRows(len(changed))
