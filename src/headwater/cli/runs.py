"""`headwater run` and `headwater runs`."""

import gc
from datetime import UTC, datetime
from typing import Annotated, cast, get_args

import typer

from headwater.cli.layout import json_text
from headwater.cli.options import (
    Events,
    Json,
    Limit,
    Parameters,
    Run,
    RunOrLatest,
    has_command,
    pairs,
    status_of,
)
from headwater.errors import DefinitionError, suggestion

history = typer.Typer(help="List past runs, or look into, stop or retry one.", rich_markup_mode=None)


def run(
    context: typer.Context,
    workflow: Annotated[
        str,
        typer.Argument(metavar="NAME|FILE", help="A deployed task, or a file or folder that holds one."),
    ],
    parameter: Parameters = None,
    draft: Annotated[bool, typer.Option("--draft", help="The draft, and not the deployed version.")] = False,
    step: Annotated[str | None, typer.Option(metavar="NAME", help="Only this step.")] = None,
    from_step: Annotated[
        str | None, typer.Option("--from", metavar="NAME", help="Only this step and all that follow it.")
    ] = None,
    events: Events = None,
    as_json: Json = False,
) -> None:
    """Run a workflow, a sync, a stream or a check."""
    from headwater.cli.reporting import run_and_report, run_summary
    from headwater.control.runs.requests import find_task
    from headwater.control.runs.task import RunRequest
    from headwater.control.settings import load_settings
    from headwater.control.workspace import open_workspace

    # What the imports have made lasts, and to search it for garbage takes a twentieth of a short run.
    gc.freeze()
    values, summary = pairs(parameter, "-p", "KEY=VALUE"), None if as_json else run_summary
    if (settings := load_settings()).server:
        from headwater.cli import remote_runs

        return remote_runs.run(workflow, values, events, summary, draft=draft, step=step, from_step=from_step)
    with open_workspace(settings) as workspace:
        request = RunRequest(
            *find_task(workspace, workflow, draft=draft), values, events, step=step, from_step=from_step
        )
        return run_and_report(context, workspace, request, summary)


@history.callback(invoke_without_command=True)
def list_runs(
    context: typer.Context,
    of: Annotated[str | None, typer.Option(metavar="NAME", help="Only of this task.")] = None,
    status: Annotated[
        str | None, typer.Option(metavar="S", help="Only with this status, such as ERROR.")
    ] = None,
    parent: Annotated[str | None, typer.Option(metavar="ID", help="Only those that this run called.")] = None,
    trigger: Annotated[
        str | None, typer.Option(metavar="T", help="Only those started so, such as schedule.")
    ] = None,
    since: Annotated[str | None, typer.Option(metavar="DURATION", help="Only of the last 12h, say.")] = None,
    unresolved: Annotated[
        bool, typer.Option("--unresolved", help="Only failures that no retry has followed.")
    ] = False,
    limit: Limit = 20,
    as_json: Json = False,
) -> None:
    if has_command(context):
        return
    from headwater.cli import desk
    from headwater.cli.reporting import runs_table
    from headwater.control.runs.history import list_runs
    from headwater.spec.clock import duration_of
    from headwater.store.records import Trigger

    if trigger and trigger not in get_args(Trigger):
        raise DefinitionError(f'unknown trigger "{trigger}".{suggestion(trigger, get_args(Trigger))}')
    try:
        start = datetime.now(UTC) - duration_of(since) if since else None
    except ValueError as error:
        raise DefinitionError(f"--since: {error}") from None
    found = desk.listed(
        limit,
        list_runs,
        of,
        status_of(status),
        parent,
        cast(Trigger | None, trigger),
        since=start,
        unresolved=unresolved,
    )
    is_narrowed = any((of, status, parent, trigger, since, unresolved))
    empty = "No run matches." if is_narrowed else "Nothing has run yet."
    typer.echo(json_text({"runs": found}) if as_json else runs_table(found) if found else empty)


@history.command()
def show(run_id: RunOrLatest = "latest", as_json: Json = False) -> None:
    """Show a run's steps and log; with --json, its lineage too."""
    from headwater.cli.desk import at_desk
    from headwater.cli.reporting import run_summary
    from headwater.control.runs.history import run_log, show_run

    with at_desk() as desk:
        record = desk.call(show_run, run_id)
        log = list((page := desk.call(run_log, record.run_id)).items)
        while page.items and page.next:
            log += (page := desk.call(run_log, record.run_id, page.next)).items
    if as_json:
        typer.echo(json_text(vars(record) | {"log": log}))
        return
    typer.echo(run_summary(record))
    for line in log:
        typer.echo(f"{line.time.astimezone():%H:%M:%S} {line.level} {line.step}: {line.message}")


@history.command()
def stop(run_id: Run) -> None:
    """Stop a run, wherever it is under way, or drop one that waits."""
    from headwater.cli import desk
    from headwater.control.runs.queueing import stop_run

    record = desk.call(stop_run, run_id)
    typer.echo(f"run {record.run_id[:8]}: {record.status if record.status.has_ended else 'asked to stop'}")


@history.command()
def retry(
    context: typer.Context,
    run_id: Run,
    from_failed: Annotated[
        bool, typer.Option("--from-failed", help="Keep what the steps before the failed one did.")
    ] = False,
    as_json: Json = False,
) -> None:
    """Run again with the same parameters and business time, as the task is deployed now."""
    from dataclasses import replace

    from headwater.cli.reporting import run_and_report, run_summary
    from headwater.control.access.actors import local_actor
    from headwater.control.runs import retrying
    from headwater.control.settings import load_settings
    from headwater.control.workspace import open_workspace

    summary = None if as_json else run_summary
    if (settings := load_settings()).server:
        from headwater.cli.remote_runs import follow

        return follow(lambda desk: desk.call(retrying.retry_run, run_id, from_failed), None, summary)
    with open_workspace(settings) as workspace:
        request = retrying.retry_request(workspace, local_actor(), run_id, from_failed_step=from_failed)
        return run_and_report(context, workspace, replace(request, has_worker=False), summary)


@history.command()
def prune(
    days: Annotated[
        int, typer.Option(min=0, max=99_999, metavar="N", help="Keep what ended within so many.")
    ],
) -> None:
    """Delete old runs and alerts now. The last run of each task stays."""
    from headwater.cli import desk
    from headwater.control.runs.retention import prune_runs

    count = desk.call(prune_runs, days).runs
    typer.echo(f"Deleted {count:,} run{'s' * (count != 1)}")
