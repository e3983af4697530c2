"""The commands of `headwater runs` for dirty rows."""

import json
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, cast, get_args

import typer

from headwater.cli.options import Events, Json, Run, RunOrLatest, pairs, save
from headwater.errors import DefinitionError, suggestion

if TYPE_CHECKING:
    from headwater.cli.reporting import Run as Ended

Rows = Annotated[
    list[int] | None,
    typer.Argument(metavar="[ROW]...", min=0, max=2**63 - 1, help="Ids that `runs dirty` prints."),
]
Step = Annotated[str | None, typer.Option(metavar="NAME", help="Only the rows of this step.")]


def dirty(
    run_id: RunOrLatest = "latest",
    step: Step = None,
    state: Annotated[str | None, typer.Option(metavar="S", help="Only in this state, such as open.")] = None,
    counts: Annotated[bool, typer.Option("--counts", help="Print how many are in each state.")] = False,
    output: Annotated[Path | None, typer.Option(metavar="FILE", help="Write them to FILE as CSV.")] = None,
) -> None:
    """Print the rows that a run set aside, as JSON lines."""
    from headwater.cli.desk import at_desk
    from headwater.connectors.cancellation import Cancellation
    from headwater.control.dirty.downloading import download_dirty_rows
    from headwater.control.dirty.inspecting import run_dirty_rows
    from headwater.store.dirty_rows import DirtyState

    if state is not None and state not in get_args(DirtyState):
        raise DefinitionError(f'unknown state "{state}".{suggestion(state, get_args(DirtyState))}')
    if counts and (output or state):
        raise DefinitionError("--counts takes neither --output nor --state")
    wanted = cast(DirtyState | None, state)
    with at_desk() as desk:
        first = desk.call(run_dirty_rows, run_id, limit=1, step=step)
        if counts:
            typer.echo(json.dumps(vars(first.counts)))
        elif output:
            with desk.call(
                download_dirty_rows, first.run_id, step, wanted, cancellation=Cancellation()
            ) as rows:
                save(rows, output)
        else:
            for row in desk.items(None, run_dirty_rows, first.run_id, step=step, state=wanted):
                typer.echo(json.dumps(vars(row), ensure_ascii=False, default=lambda time: time.isoformat()))


def correct(
    run_id: Run,
    rows: Rows = None,
    values: Annotated[
        list[str] | None, typer.Option("--set", metavar="COLUMN=VALUE", help="A new value; may repeat.")
    ] = None,
    nulls: Annotated[
        list[str] | None, typer.Option("--null", metavar="COLUMN", help="Make it NULL; may repeat.")
    ] = None,
    undo: Annotated[bool, typer.Option("--undo", help="Drop the rows' corrections.")] = False,
) -> None:
    """Set values of dirty rows, for a replay. Their originals are kept."""
    from headwater.cli import desk
    from headwater.control.dirty.correcting import correct_dirty_rows, revert_dirty_rows

    given: dict[str, str | None] = {**pairs(values, "--set", "COLUMN=VALUE")}
    for name in (name for name in nulls or () if name in given):
        raise DefinitionError(f'column "{name}" has both --set and --null')
    given |= dict.fromkeys(nulls or ())
    if not rows:
        raise DefinitionError("name the rows to correct, by the ids that `headwater runs dirty` prints")
    if undo == bool(given):
        raise DefinitionError("give either --set and --null, or --undo")
    if undo:
        _tell("Restored", desk.call(revert_dirty_rows, run_id, rows).rows)
    else:
        _tell("Corrected", desk.call(correct_dirty_rows, run_id, rows, given).rows)


def dismiss(
    run_id: Run,
    rows: Rows = None,
    step: Step = None,
    undo: Annotated[bool, typer.Option("--undo", help="Open dismissed rows again.")] = False,
) -> None:
    """Mark dirty rows as not to be replayed. By default all that are open."""
    from headwater.cli import desk
    from headwater.control.dirty.correcting import dismiss_dirty_rows, reopen_dirty_rows

    changed = desk.call(reopen_dirty_rows if undo else dismiss_dirty_rows, run_id, rows or None, step)
    _tell("Reopened" if undo else "Dismissed", changed.rows)


def replay(
    context: typer.Context,
    run_id: Run,
    rows: Rows = None,
    step: Step = None,
    events: Events = None,
    as_json: Json = False,
) -> None:
    """Write dirty rows, with their corrections, to their targets. By default all open ones that can be."""
    from dataclasses import replace

    from headwater.cli.reporting import run_and_report
    from headwater.control.access.actors import local_actor
    from headwater.control.dirty import replaying
    from headwater.control.runs.events import EventFile
    from headwater.control.settings import load_settings
    from headwater.control.workspace import open_workspace

    summary, chosen = None if as_json else _summary, rows or None
    if (settings := load_settings()).server:
        from headwater.cli.remote_runs import follow

        return follow(
            lambda desk: desk.call(replaying.replay_dirty_rows, run_id, chosen, step, bool(events)),
            events,
            summary,
        )
    if events:
        # A file that cannot be written is refused before any row is taken.
        EventFile(events)
    with open_workspace(settings) as workspace:
        request = replaying.replay_request(workspace, local_actor(), run_id, chosen, step)
        return run_and_report(context, workspace, replace(request, events=events), summary)


def resolve(
    run_id: Run,
    rows: Rows = None,
    step: Step = None,
    written: Annotated[
        bool | None, typer.Option("--written/--not-written", help="Whether the target has the rows.")
    ] = None,
) -> None:
    """Say what became of dirty rows whose replay was lost while it committed. By default of all such."""
    from headwater.cli import desk
    from headwater.control.dirty.correcting import resolve_dirty_rows

    if written is None:
        raise DefinitionError("look for the rows in their target, and give --written or --not-written")
    _tell("Resolved", desk.call(resolve_dirty_rows, run_id, written, rows or None, step).rows)


def _summary(record: "Ended") -> str:
    from headwater.cli import desk
    from headwater.cli.reporting import run_summary
    from headwater.control.dirty.inspecting import run_dirty_rows

    page = desk.call(run_dirty_rows, record.run_id, limit=1)
    states = ", ".join(f"{count:,} {state}" for state, count in vars(page.counts).items() if count)
    return f"{run_summary(record)}\nDirty rows of run {page.run_id[:8]}: {states}"


def _tell(deed: str, count: int) -> None:
    typer.echo(f"{deed} {count:,} row{'s' * (count != 1)}")
