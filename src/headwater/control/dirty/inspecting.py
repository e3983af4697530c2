"""Shows the dirty rows of a run, with what has become of each."""

from dataclasses import dataclass
from datetime import datetime

from headwater.control.access.actors import Actor
from headwater.control.dirty.judging import Judge, StepName
from headwater.control.lifecycle.reading import reading
from headwater.control.paging import After, Limit, Page, Serial, key_in, page_of
from headwater.control.runs.history import RunId
from headwater.control.runs.recovery import close_lost_runs
from headwater.control.workspace import Workspace
from headwater.store import dirty_rows
from headwater.store.dirty_rows import DirtyState, StoredRow


@dataclass(frozen=True)
class SetAside:
    """A dirty row."""

    id: int
    step: str
    table: str
    place: str
    column: str | None
    cause: str
    """With `column`, from the last time that it was refused."""
    values: dict[str, str | None]
    """As it was set aside. They never change."""
    state: DirtyState
    """`unknown` is after a replay that was lost while it committed."""
    first_cause: str
    columns: list[str]
    """Those that a correction can set. `values` has others if the row could not be split into them."""
    corrections: dict[str, str | None]
    changed_by: str | None
    """Who last corrected, dismissed, reopened or resolved it."""
    changed_at: datetime | None
    replay_run_id: str | None
    """Of the last replay that took it."""
    may_replay: bool
    why_not: str | None


@dataclass(frozen=True)
class DirtyCounts:
    open: int = 0
    replaying: int = 0
    replayed: int = 0
    dismissed: int = 0
    unknown: int = 0


@dataclass(frozen=True)
class DirtyPage(Page[SetAside]):
    # Said again, since pydantic does not bind the type variable of a base class.
    items: list[SetAside]
    run_id: str
    """Of the run that set them aside."""
    counts: DirtyCounts | None
    """On the first page: of the run or the step, in every state."""
    may_change: bool


def run_dirty_rows(
    workspace: Workspace,
    actor: Actor,
    run_id: RunId,
    after: After = None,
    limit: Limit = 100,
    step: StepName = None,
    state: DirtyState | None = None,
) -> DirtyPage:
    """They are data, so they take a grant on each of the run's connections."""
    recover(workspace, actor)
    with reading(workspace, actor) as read:
        judge = Judge(read, run_id)
        choice = judge.choice(None, step, state)
        found = dirty_rows.page(read.store, choice, key_in(after, Serial) or 0, limit + 1)
        page = page_of(found, limit, lambda row: row.id, lambda row: _shown(judge, row))
        counts = None if after else dirty_rows.counts(read.store, judge.choice(None, step, None))
        totals = None if counts is None else DirtyCounts(**{str(name): n for name, n in counts.items()})
        return DirtyPage(page.items, page.next, judge.run_id, totals, judge.may_change)


def recover(workspace: Workspace, actor: Actor) -> None:
    """A replay that was killed holds its rows until its run is closed. On a server, the worker does that."""
    if actor.is_local:
        close_lost_runs(workspace)


def fault_of(row: StoredRow) -> tuple[str | None, str]:
    return (row.column_name, row.cause) if row.replay_cause is None else (row.replay_column, row.replay_cause)


def _shown(judge: Judge, row: StoredRow) -> SetAside:
    refusal = judge.why_not(row)
    return SetAside(
        row.id,
        row.step,
        row.table_id,
        row.place,
        *fault_of(row),
        values=row.row_values,
        state=row.state,
        first_cause=row.cause,
        columns=judge.columns(row),
        corrections=row.corrections,
        changed_by=row.changed_by,
        changed_at=row.changed_at,
        replay_run_id=row.replay_run_id,
        may_replay=refusal is None,
        why_not=refusal.message if refusal else None,
    )
