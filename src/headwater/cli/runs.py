"""`headwater run` and `headwater runs`."""

import json
from typing import Annotated

import typer

from headwater.cli.layout import json_text
from headwater.cli.options import Events, Json, Limit, pairs
from headwater.errors import DefinitionError, suggestion

history = typer.Typer(help="List past runs, or look into or stop one.", rich_markup_mode=None)
RunId = Annotated[
    str, typer.Argument(metavar="[ID]", help="A run's id, or its start. By default the latest.")
]


def run(
    context: typer.Context,
    workflow: Annotated[
        str,
        typer.Argument(metavar="NAME|FILE", help="A deployed workflow, or a file or folder that holds one."),
    ],
    parameter: Annotated[
        list[str] | None,
        typer.Option("-p", "--parameter", metavar="KEY=VALUE", help="A parameter; may repeat."),
    ] = None,
    draft: Annotated[bool, typer.Option("--draft", help="The draft, and not the deployed version.")] = False,
    step: Annotated[str | None, typer.Option(metavar="NAME", help="Only this step.")] = None,
    from_step: Annotated[
        str | None, typer.Option("--from", metavar="NAME", help="Only this step and all that follow it.")
    ] = None,
    events: Events = None,
    as_json: Json = False,
) -> None:
    """Run a workflow."""
    from headwater.cli.reporting import run_and_report, run_summary
    from headwater.control.runs.requests import find_task
    from headwater.control.runs.task import RunRequest
    from headwater.control.settings import load_settings
    from headwater.control.workspace import open_workspace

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
    of: Annotated[str | None, typer.Option(metavar="NAME", help="Only of this workflow.")] = None,
    status: Annotated[
        str | None, typer.Option(metavar="S", help="Only with this status, such as ERROR.")
    ] = None,
    parent: Annotated[str | None, typer.Option(metavar="ID", help="Only those that this run called.")] = None,
    limit: Limit = 20,
    as_json: Json = False,
) -> None:
    if context.invoked_subcommand:
        return
    from headwater.cli import desk
    from headwater.cli.reporting import runs_table
    from headwater.control.runs.history import list_runs
    from headwater.store.records import Status

    if status and status.upper() not in Status.__members__:
        raise DefinitionError(f'unknown status "{status}".{suggestion(status, Status)}')
    found = desk.listed(limit, list_runs, of, Status(status.upper()) if status else None, parent)
    typer.echo(json_text({"runs": found}) if as_json else runs_table(found))


@history.command()
def show(run_id: RunId = "latest", as_json: Json = False) -> None:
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
def dirty(run_id: RunId = "latest") -> None:
    """Print the rows that a run set aside, as JSON lines."""
    from headwater.cli.desk import at_desk
    from headwater.control.runs.history import run_dirty_rows, show_run

    with at_desk() as desk:
        for row in desk.items(None, run_dirty_rows, desk.call(show_run, run_id).run_id):
            typer.echo(json.dumps(vars(row), ensure_ascii=False))


@history.command()
def stop(run_id: Annotated[str, typer.Argument(metavar="ID")]) -> None:
    """Stop a run, wherever it is under way, or drop one that waits."""
    from headwater.cli import desk
    from headwater.control.runs.queueing import stop_run

    record = desk.call(stop_run, run_id)
    typer.echo(f"run {record.run_id[:8]}: {record.status if record.status.has_ended else 'asked to stop'}")
