"""`headwater captures`."""

from typing import TYPE_CHECKING, Annotated

import typer
from typer import Argument, Option

from headwater.cli.layout import json_text, lag_text, text_table
from headwater.cli.options import Json, has_command
from headwater.errors import HeadwaterError, printable

if TYPE_CHECKING:
    from headwater.cli.desk import Desk
    from headwater.control.replication.captures import CaptureInfo

app = typer.Typer(help="List the readers of sources' logs, which replications share.", rich_markup_mode=None)
Name = Annotated[str, Argument(metavar="CAPTURE", help="As the list shows it.")]


@app.callback(invoke_without_command=True)
def list_captures(context: typer.Context, as_json: Json = False) -> None:
    if has_command(context):
        return
    from headwater.cli.desk import at_desk
    from headwater.control.replication import captures

    with at_desk() as desk:
        found = [_measured(desk, capture) for capture in desk.call(captures.list_captures).captures]
    header = [
        "capture",
        "source",
        "state",
        "tables",
        "consumers",
        "lag",
        "log bytes",
        "held on the source",
        "",
    ]
    rows = [
        (
            c.name,
            c.source,
            c.state,
            len(c.tables),
            [one.name for one in c.consumers],
            lag_text(c.lag),
            c.log_bytes,
            c.held_bytes,
            c.error,
        )
        for c in found
    ]
    typer.echo(json_text({"captures": found}) if as_json else text_table(header, rows, "no captures"))


def _measured(desk: "Desk", capture: "CaptureInfo") -> "CaptureInfo":
    from headwater.connectors.cancellation import Cancellation
    from headwater.control.replication import captures

    try:
        if capture.state in ("idle", "paused") or (capture.state == "running" and not capture.measured_at):
            return desk.call(captures.measure_capture, capture.name, cancellation=Cancellation())
    except HeadwaterError as error:
        typer.echo(printable(f"warning: {capture.name}: {error}"), err=True)
    return capture


@app.command()
def pause(name: Name, as_json: Json = False) -> None:
    """Stop reading a source's log, for all its replications.

    They apply what the change log has, finish their first loads, and wait; one with --until-caught-up fails.
    The source keeps its log meanwhile, MySQL only until it expires.
    """
    from headwater.cli import desk
    from headwater.control.replication import captures

    capture = desk.call(captures.pause_capture, name)
    typer.echo(json_text(capture) if as_json else f"{name} is paused; its source keeps its log meanwhile")


@app.command()
def resume(name: Name, as_json: Json = False) -> None:
    """Go on reading from where it was paused."""
    from headwater.cli import desk
    from headwater.control.replication import captures

    capture = desk.call(captures.resume_capture, name)
    typer.echo(json_text(capture) if as_json else f"{name} goes on while one of its consumers runs")


@app.command()
def drop(
    name: Name,
    force: Annotated[bool, Option("--force", help="Forget it even if its source is gone.")] = False,
    as_json: Json = False,
) -> None:
    """Remove the slot and the change log of a capture that has no consumers.

    They go with the last consumer by themselves. If the source cannot be reached then, the capture stays
    listed, and workers try each minute. This tries now.
    """
    from dataclasses import replace

    from headwater.cli import desk
    from headwater.cli.replications import report_release
    from headwater.connectors.cancellation import Cancellation
    from headwater.control.replication import captures

    released = desk.call(captures.drop_capture, name, force, cancellation=Cancellation())
    if force and released.error:
        typer.echo(printable(f"warning: a slot or log called {name} may be left: {released.error}"), err=True)
    report_release(replace(released, error=None) if force else released, as_json)


@app.command()
def unpin(name: Name, as_json: Json = False) -> None:
    """Give up a change log whose host is gone, so that its replications can run elsewhere.

    It is for a shared store. Tables from PostgreSQL must then be copied afresh.
    """
    from headwater.cli import desk
    from headwater.control.replication import captures

    capture = desk.call(captures.unpin_capture, name)
    typer.echo(
        json_text(capture) if as_json else f"{capture.name} begins a new change log where it runs next"
    )
