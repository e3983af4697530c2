"""`headwater run` and `headwater runs`."""

import json
from typing import Annotated

import typer

from headwater.cli.options import Events, Json, pairs

history = typer.Typer(help="List past runs, or look into one.", rich_markup_mode=None)
RunId = Annotated[
    str | None, typer.Argument(metavar="[ID]", help="A run's id, or its start. By default the latest.")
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
    events: Events = None,
    as_json: Json = False,
) -> None:
    """Run a workflow."""
    from headwater.cli.reporting import run_and_report, run_summary
    from headwater.control.runs.requests import find_task
    from headwater.control.runs.running import RunRequest
    from headwater.control.workspace import open_workspace

    with open_workspace() as workspace:
        request = RunRequest(*find_task(workspace, workflow), pairs(parameter, "-p", "KEY=VALUE"), events)
        run_and_report(context, workspace, request, None if as_json else run_summary)


@history.callback(invoke_without_command=True)
def list_runs(
    context: typer.Context,
    limit: Annotated[
        int, typer.Option(min=1, max=100_000, metavar="N", help="How many of the latest to list.")
    ] = 20,
    as_json: Json = False,
) -> None:
    if context.invoked_subcommand:
        return
    from headwater.cli.reporting import runs_table
    from headwater.control.runs.history import latest_runs
    from headwater.control.workspace import open_workspace

    with open_workspace() as workspace:
        records = latest_runs(workspace, limit)
    typer.echo(
        json.dumps({"runs": [record.to_json() for record in records]}) if as_json else runs_table(records)
    )


@history.command()
def show(run_id: RunId = None, as_json: Json = False) -> None:
    """Show a run's steps and log; with --json, its lineage too."""
    from headwater.cli.reporting import run_summary
    from headwater.control.runs.history import find_run, log_of
    from headwater.control.workspace import open_workspace

    with open_workspace() as workspace:
        record = find_run(workspace, run_id)
        log = log_of(workspace, record)
    if as_json:
        typer.echo(
            json.dumps(
                record.to_json() | {"log": [vars(line) | {"time": line.time.isoformat()} for line in log]}
            )
        )
        return
    typer.echo(run_summary(record))
    for line in log:
        typer.echo(f"{line.time.astimezone():%H:%M:%S} {line.level} {line.step}: {line.message}")


@history.command()
def dirty(run_id: RunId = None) -> None:
    """Print the rows that a run set aside, as JSON lines."""
    from headwater.control.runs.history import dirty_rows_of, find_run
    from headwater.control.workspace import open_workspace

    with open_workspace() as workspace:
        for row in dirty_rows_of(workspace, find_run(workspace, run_id).run_id):
            typer.echo(json.dumps(row, ensure_ascii=False))
