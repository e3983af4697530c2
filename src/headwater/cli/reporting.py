"""Shows a run: progress and errors on standard error, the result on standard output."""

from __future__ import annotations

import sys
import traceback
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import TYPE_CHECKING, TypeAlias

import typer

from headwater.cli import INTERRUPTED
from headwater.cli.layout import json_text, table
from headwater.control.runs.running import run_task
from headwater.control.runs.task import CHECKED_TABLE, RunRequest, Watcher
from headwater.control.workspace import Workspace
from headwater.engine.context import DETECTED
from headwater.errors import HeadwaterError
from headwater.store.records import LogLine, RunRecord, Status, StepRecord

if TYPE_CHECKING:
    from headwater.control.demo import Summary as DemoSummary
    from headwater.control.runs.views import RunInfo, RunSummary, StepInfo

Run: TypeAlias = "RunRecord | RunInfo"
Summary = Callable[[Run], str]


def run_and_report(
    context: typer.Context, workspace: Workspace, request: RunRequest, summary: Summary | None
) -> None:
    with watching() as watcher:
        outcome = run_task(workspace, replace(request, watcher=watcher))
    if context.obj["debug"]:
        for error in outcome.errors:
            traceback.print_exception(error)
    report_end(outcome.record, summary)


def report_end(record: Run, summary: Summary | None) -> None:
    """With no `summary`, the record is printed as JSON."""
    if (
        text := summary(record)
        if summary
        else json_text(record.to_json() if isinstance(record, RunRecord) else record)
    ):
        typer.echo(text)
    if record.error:
        typer.echo(
            f"{'not passed' if record.status is Status.NOT_PASS else 'error'}: {record.error}", err=True
        )
    if not record.status.has_succeeded:
        raise typer.Exit(INTERRUPTED if record.status in (Status.INTERRUPT, Status.INVALID) else 1)


def _tell(line: LogLine) -> None:
    if line.level == "WARNING":
        sys.stderr.write(f"warning: {line.step}: {line.message}\n")
    elif line.message.startswith(DETECTED):
        sys.stderr.write(f"{line.step}: {line.message}\n")
    elif line.level == "OUTPUT":
        sys.stderr.write(f"{line.step} | {line.message}\n")


@contextmanager
def watching() -> Iterator[Watcher]:
    if not sys.stderr.isatty():
        yield Watcher(on_log=_tell)
        return
    from rich import console, progress

    columns = (
        progress.TextColumn("{task.description}", markup=False),
        progress.BarColumn(),
        progress.TextColumn("{task.completed:,.0f} rows"),
        progress.TimeElapsedColumn(),
    )
    with progress.Progress(*columns, console=console.Console(stderr=True), transient=True) as bars:
        shown: dict[str, progress.TaskID] = {}

        def show(step: StepRecord | StepInfo) -> None:
            if step.name not in shown:
                shown[step.name] = bars.add_task(step.name, total=None)
            # The expected number is an estimate, and a full bar would stop the clock.
            total = step.rows_expected and max(step.rows_expected, step.rows_read + 1)
            bars.update(
                shown[step.name], completed=step.rows_read, total=total, visible=step.status is Status.RUNNING
            )

        yield Watcher(show, _tell)


def _seconds(record: RunRecord | RunSummary | StepRecord | StepInfo) -> str:
    if record.started_at is None or record.finished_at is None:
        return ""
    return f"{(record.finished_at - record.started_at).total_seconds():.1f} s"


def _rows(count: int, adjective: str = "") -> str:
    return f"{count:,} {adjective}row{'' if count == 1 else 's'}"


def _dirty(record: Run) -> str:
    hint = f"; {_rows(record.dirty_rows, 'dirty ')}: headwater runs dirty {record.run_id[:8]}"
    return hint if record.dirty_rows else ""


def copy_summary(record: Run) -> str:
    done = [step.name for step in record.steps if step.status is Status.SUCCESS]
    if not done:
        return ""
    return f"Copied {_rows(record.rows_written)} to {', '.join(done)} in {_seconds(record)}{_dirty(record)}"


def run_summary(record: Run) -> str:
    steps = [
        (
            ("  " if step.loop else "") + step.name + ("" if step.turns is None else f" ×{step.turns:,}"),
            step.status,
            step.rows_read,
            step.rows_written,
            step.dirty_rows,
            step.bytes_read,
            _seconds(step),
        )
        for step in record.steps
    ]
    time = _seconds(record) and f" in {_seconds(record)}"
    parent = f", called by {record.parent_run_id[:8]}" if record.parent_run_id else ""
    parent += f", a retry of {record.retry_of[:8]}" if record.retry_of else ""
    parent += f", a replay of {str(record.trigger_id)[:8]}" if record.trigger == "replay" else ""
    ending = f"{record.name}: {record.status}{time} (run {record.run_id[:8]}{parent}){_dirty(record)}"
    if record.steps and record.steps[0].type == CHECKED_TABLE:
        return _check_summary(record, ending)
    return f"{table(('step', 'status', 'read', 'written', 'dirty', 'bytes', 'time'), steps)}\n{ending}"


def _check_summary(record: Run, ending: str) -> str:
    from headwater.cli import check_text, desk
    from headwater.control.quality.results import show_results

    try:
        results = desk.call(show_results, record.run_id)
    except HeadwaterError as error:
        # The verdict stands, and with it the exit status.
        typer.echo(f"warning: its results cannot be read: {error}", err=True)
        return ending
    return f"{check_text.rules_text(results)}\n{ending}{check_text.failed_tables(results)}"


def runs_table(records: Sequence[RunSummary]) -> str:
    rows = [
        (
            r.run_id[:8],
            r.name,
            r.status,
            f"{r.started_at.astimezone():%Y-%m-%d %H:%M:%S}",
            _seconds(r),
            r.rows_written,
            r.dirty_rows,
            r.trigger + (f", attempt {r.attempt}" if r.attempt > 1 else ""),
        )
        for r in records
    ]
    return table(("run", "name", "status", "started", "time", "written", "dirty", "trigger"), rows)


def demo_text(result: DemoSummary) -> str:
    edges = [
        (f"{str(edge.source_table).rpartition('/')[2]}.{edge.source_column}", edge.role, edge.subtype)
        for edge in result.edges
    ]
    sections = [
        run_summary(result.run),
        f"tier_summary\n\n{table(result.columns, result.rows)}",
        f"Where tier_summary.total_amount comes from\n\n{table(('source', 'role', 'subtype'), edges)}",
    ]
    return "\n\n".join(sections)
