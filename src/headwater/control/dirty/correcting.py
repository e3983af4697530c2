"""Changes dirty rows by hand. The audit log gets the names of columns, and never a value."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Annotated

from pydantic import Field

from headwater.control.access.actors import Actor
from headwater.control.dirty.inspecting import recover
from headwater.control.dirty.judging import Judge, RowIds, StepName
from headwater.control.lifecycle.editing import Editing
from headwater.control.runs.history import RunId
from headwater.control.workspace import Workspace
from headwater.errors import BuildError, Conflict, DefinitionError
from headwater.sql.tables import column_position
from headwater.store import dirty_rows
from headwater.store.audit import Deed
from headwater.store.dirty_rows import DirtyState, StoredRow, Values

_MOST_CHARACTERS = 100_000_000


@dataclass(frozen=True)
class ChangedRows:
    rows: int


def correct_dirty_rows(
    workspace: Workspace,
    actor: Actor,
    run_id: RunId,
    row_ids: RowIds,
    values: Annotated[Mapping[str, str | None], Field(min_length=1, description="By column, as text.")],
) -> ChangedRows:
    """Set values of open rows, beside their originals. The target judges them when they are replayed."""
    if not values:
        raise DefinitionError("give a value for at least one column")
    if len(row_ids) * sum(len(value or "") for value in values.values()) > _MOST_CHARACTERS:
        raise DefinitionError(
            f"one correction sets at most {_MOST_CHARACTERS:,} characters; choose fewer rows"
        )
    for name, value in values.items():
        if value and value.encode(errors="ignore").decode() != value:
            raise DefinitionError(f'the value of column "{name}" is not valid text')
    with _changing(workspace, actor, run_id) as (edit, judge):
        judge.check_may_change(judge.choice(row_ids, None, None))
        corrections = {row.id: _corrected(judge, row, values) for row in judge.rows(row_ids, "open")}
        dirty_rows.correct(edit.store, corrections, actor.name, edit.now)
        return _noted(edit, judge, "correct", len(corrections), f": {', '.join(values)}")


def revert_dirty_rows(workspace: Workspace, actor: Actor, run_id: RunId, row_ids: RowIds) -> ChangedRows:
    """Drop the corrections of open rows."""
    with _changing(workspace, actor, run_id) as (edit, judge):
        judge.check_may_change(judge.choice(row_ids, None, None))
        corrected = [row.id for row in judge.rows(row_ids, "open") if row.corrections]
        if corrected:
            dirty_rows.correct(edit.store, {row_id: {} for row_id in corrected}, actor.name, edit.now)
        return _noted(edit, judge, "correct", len(corrected), ": back to their originals")


def dismiss_dirty_rows(
    workspace: Workspace, actor: Actor, run_id: RunId, row_ids: RowIds | None = None, step: StepName = None
) -> ChangedRows:
    """Mark rows as not to be replayed: those chosen, or else all that are open."""
    return _move(workspace, actor, run_id, row_ids, step, "open", "dismissed", "dismiss")


def reopen_dirty_rows(
    workspace: Workspace, actor: Actor, run_id: RunId, row_ids: RowIds | None = None, step: StepName = None
) -> ChangedRows:
    """Those chosen, or else all that are dismissed."""
    return _move(workspace, actor, run_id, row_ids, step, "dismissed", "open", "reopen")


def resolve_dirty_rows(
    workspace: Workspace,
    actor: Actor,
    run_id: RunId,
    written: Annotated[bool, Field(description="Whether the target has them.")],
    row_ids: RowIds | None = None,
    step: StepName = None,
) -> ChangedRows:
    """Say what became of rows whose replay was lost while it committed: those chosen, or else all such."""
    state: DirtyState = "replayed" if written else "open"
    return _move(workspace, actor, run_id, row_ids, step, "unknown", state, "resolve", f": {state}")


def _move(
    workspace: Workspace,
    actor: Actor,
    run_id: str,
    row_ids: Sequence[int] | None,
    step: str | None,
    was: DirtyState,
    state: DirtyState,
    deed: Deed,
    detail: str = "",
) -> ChangedRows:
    with _changing(workspace, actor, run_id) as (edit, judge):
        judge.check_may_change(choice := judge.choice(row_ids, step, was))
        if row_ids is not None:
            judge.rows(row_ids, was, step)
        return _noted(
            edit, judge, deed, dirty_rows.move(edit.store, choice, state, actor.name, edit.now), detail
        )


@contextmanager
def _changing(workspace: Workspace, actor: Actor, run_id: str) -> Iterator[tuple[Editing, Judge]]:
    recover(workspace, actor)
    with workspace.store.writing() as store:
        judge = Judge(edit := Editing(workspace, store, actor), run_id)
        dirty_rows.lock(store, judge.run_id)
        yield edit, judge


def _noted(edit: Editing, judge: Judge, deed: Deed, count: int, detail: str) -> ChangedRows:
    if count:
        rows = f"{count:,} dirty row{'s' * (count != 1)} of run {judge.short}{detail}"
        edit.note_of(deed, judge.run_id, "run", judge.run.record.name, rows)
    return ChangedRows(count)


def _corrected(judge: Judge, row: StoredRow, values: Mapping[str, str | None]) -> Values:
    if row.write_id is None or row.hindrance == "read_again":
        raise Conflict(f"row {row.id} cannot be replayed, so it takes no correction: {judge.why_not(row)}")
    columns = judge.columns(row)
    try:
        given = {columns[column_position(name, columns, f"row {row.id}")]: v for name, v in values.items()}
    except BuildError as error:
        raise DefinitionError(error.message) from None
    merged = row.corrections | given
    if row.hindrance is None:
        return {
            name: merged[name] for name in columns if name in merged and merged[name] != row.row_values[name]
        }
    if missing := [name for name in columns if name not in merged]:
        raise DefinitionError(
            f"row {row.id} could not be split into columns, so it needs a value or NULL for each; "
            f"give {', '.join(missing)} too"
        )
    return {name: merged[name] for name in columns}
