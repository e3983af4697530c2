"""`headwater backfill`."""

from typing import TYPE_CHECKING, Annotated

import typer
from typer import Argument, Option

from headwater.cli.options import Json, Limit, Parameters, has_command, pairs

if TYPE_CHECKING:
    from headwater.control.scheduling.backfills import BackfillInfo

app = typer.Typer(help="List the backfills, or run a task for a range of past times.", rich_markup_mode=None)
Id = Annotated[str, Argument(metavar="ID", help="A backfill, as the list shows it.")]
Wait = Annotated[bool, Option("--wait", help="Until it has ended.")]


@app.command()
def start(
    workflow: Annotated[str, Argument(metavar="NAME", help="A deployed task.")],
    first: Annotated[
        str,
        Option(
            "--from", metavar="TIME", help="The first time: a date, or a date and a time, in the task's zone."
        ),
    ],
    last: Annotated[
        str,
        Option("--to", metavar="TIME", help="The last, which is included. There are at most 10,000 times."),
    ],
    every: Annotated[
        str | None, Option(metavar="DURATION", help="The step from the first; by default 1d.")
    ] = None,
    schedule: Annotated[
        str | None,
        Option(
            metavar="NAME",
            help="Take this one's times, zone, calendar and parameters. Its end does not count, and its "
            "start only for every.",
        ),
    ] = None,
    parameter: Parameters = None,
    parallel: Annotated[
        int, Option(min=1, max=100, metavar="N", help="How many at once. With 1, they run in order.")
    ] = 1,
    keep_going: Annotated[
        bool, Option("--keep-going", help="Go on after a run has failed for good.")
    ] = False,
    dry_run: Annotated[bool, Option("--dry-run", help="Only print the business times.")] = False,
    wait: Wait = False,
    as_json: Json = False,
) -> None:
    """Queue a run of a deployed workflow for each time. A server or a worker carries them out.

    With --wait, the exit status is 1 unless all of them succeed.
    """
    from headwater.cli import desk
    from headwater.cli.layout import json_text
    from headwater.control.scheduling import backfills

    if dry_run:
        found = desk.call(backfills.preview_backfill, workflow, first, last, every, schedule)
        typer.echo(json_text(found) if as_json else "\n".join(found.times))
        return
    values = pairs(parameter, "-p", "KEY=VALUE")
    made = desk.call(
        backfills.start_backfill, workflow, first, last, every, schedule, values, parallel, keep_going
    )
    _report(made, wait=wait, as_json=as_json)


@app.callback(invoke_without_command=True)
def list_backfills(context: typer.Context, limit: Limit = 20, as_json: Json = False) -> None:
    """List the latest, with how far each has come."""
    if has_command(context):
        return
    from headwater.cli import desk
    from headwater.cli.layout import json_text, text_table
    from headwater.control.scheduling import backfills

    found = desk.listed(limit, backfills.list_backfills)
    rows = [(b.id[:8], b.name, b.status, b.first_time, b.last_time, _progress(b), b.error) for b in found]
    header = ["id", "name", "status", "from", "to", "done", ""]
    typer.echo(json_text({"backfills": found}) if as_json else text_table(header, rows, "no backfills"))


@app.command()
def stop(backfill_id: Id, as_json: Json = False) -> None:
    """Start no more of its runs, and stop those that are under way."""
    from headwater.cli import desk
    from headwater.control.scheduling import backfills

    _report(desk.call(backfills.stop_backfill, backfill_id), wait=False, as_json=as_json)


@app.command()
def resume(backfill_id: Id, wait: Wait = False, as_json: Json = False) -> None:
    """Retry its runs that did not succeed, and go on."""
    from headwater.cli import desk
    from headwater.control.scheduling import backfills

    _report(desk.call(backfills.resume_backfill, backfill_id), wait=wait, as_json=as_json)


def _progress(backfill: "BackfillInfo") -> str:
    from headwater.store.records import SUCCESSES

    return f"{sum(backfill.runs.get(status, 0) for status in SUCCESSES):,} of {backfill.total:,}"


def _report(backfill: "BackfillInfo", *, wait: bool, as_json: bool) -> None:
    import time

    from headwater.cli.desk import at_desk
    from headwater.cli.layout import json_text
    from headwater.control.runs.waiting import show_queue
    from headwater.control.scheduling.backfills import show_backfill

    with at_desk() as desk:
        if not backfill.status.has_ended and not desk.call(show_queue, 1).slots:
            typer.echo("warning: no worker is running; start headwater serve or headwater worker", err=True)
        while wait and not backfill.status.has_ended:
            time.sleep(0.3)
            before, backfill = _progress(backfill), desk.call(show_backfill, backfill.id)
            if _progress(backfill) != before and not (backfill.status.has_ended or as_json):
                typer.echo(f"{_progress(backfill)} done", err=True)
    text = f"backfill {backfill.id[:8]} of {backfill.name}: {backfill.status}, {_progress(backfill)} done"
    typer.echo(json_text(backfill) if as_json else text)
    if wait and backfill.error:
        typer.echo(f"error: {backfill.error}", err=True)
        raise typer.Exit(1)
