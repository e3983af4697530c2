"""`headwater streams`."""

import io
import time
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer
from typer import Argument, Option

from headwater.cli.layout import json_text, lag_text, starts_text, text_table
from headwater.cli.options import Json, Limit, Parameters, has_command, pairs, save
from headwater.errors import DefinitionError, HeadwaterError, printable

if TYPE_CHECKING:
    from headwater.control.streams.showing import StreamInfo
    from headwater.control.streams.trying import StreamFault

app = typer.Typer(help="Try, start, stop and watch streams.", rich_markup_mode=None)
Name = Annotated[str, Argument(metavar="NAME", help="The stream.")]
Wanted = Annotated[
    str, Argument(metavar="NAME|FILE", help="A stream's draft, or a file or folder that holds one.")
]
Wait = Annotated[bool, Option("--wait", help="Until a worker has done it.")]


@app.callback(invoke_without_command=True)
def list_streams(context: typer.Context, as_json: Json = False) -> None:
    """List those that are stored, and those that were run from files."""
    if has_command(context):
        return
    from headwater.cli import desk
    from headwater.control.streams import showing

    found = desk.listed(None, showing.list_streams)
    rows = [(s.name, s.mode, s.state, s.last and s.last.engine, lag_text(s.lag), s.error) for s in found]
    header = ["name", "mode", "state", "engine", "lag", ""]
    typer.echo(json_text({"streams": found}) if as_json else text_table(header, rows, "no streams"))


@app.command()
def show(name: Name, as_json: Json = False) -> None:
    """Show its state, counts, lag and checkpoints."""
    from headwater.cli import desk
    from headwater.control.streams import showing

    shown = desk.call(showing.show_stream, name)
    typer.echo(json_text(shown) if as_json else "\n".join(map(printable, _described(shown))))


def _described(shown: "StreamInfo") -> list[str]:
    last, progress = shown.last, shown.progress
    lines = [f"{shown.name}: {shown.state}", shown.error]
    if last and progress and last.engine:
        counts = {
            "read": progress.rows_read,
            "written": progress.rows_written,
            "waiting": progress.waiting,
            "late": progress.late_rows,
            "dirty": progress.dirty_rows,
        }
        lines += [
            f"job {last.id} on {last.engine}",
            starts_text(shown.first_started_at, last.started_at),
            "rows: " + ", ".join(f"{count:,} {what}" for what, count in counts.items() if count is not None),
            (shown.lag is not None and f"lag: {lag_text(shown.lag)}") or None,
            f"checkpoints: {progress.checkpoints_done:,} done, {progress.checkpoints_failed:,} failed",
            f"it goes on from {last.point or last.origin}" if shown.can_resume else None,
        ]
    return [line for line in lines if line]


def _given(wanted: str, parameters: list[str] | None) -> dict[str, Any]:
    from headwater.control.lifecycle.submitting import submission_of
    from headwater.control.runs.requests import is_yaml_file
    from headwater.spec.yaml_files import load

    values = pairs(parameters, "-p", "KEY=VALUE")
    if not (is_yaml_file(wanted) or "/" in wanted.removeprefix("stream/") or wanted == "."):
        return {"ref": wanted, "parameters": values}
    return {"definitions": [submission_of(one) for one in load([Path(wanted)])], "parameters": values}


def _refuse(problems: Sequence["StreamFault"]) -> None:
    if problems:
        raise DefinitionError("\n".join(problem.message for problem in problems))


@app.command()
def validate(
    wanted: Wanted,
    parameter: Parameters = None,
    explain: Annotated[bool, Option("--explain", help="Print Flink's plan.")] = False,
    as_json: Json = False,
) -> None:
    """Have Flink plan it, without running it."""
    from headwater.cli import desk
    from headwater.connectors.cancellation import Cancellation
    from headwater.control.streams import trying

    found = desk.call(trying.validate_stream, **_given(wanted, parameter), cancellation=Cancellation())
    if as_json:
        typer.echo(json_text(found))
    _refuse(found.problems)
    if not as_json and found.lineage:
        edges = f"{len(found.lineage.columns):,} column edges, {found.lineage.status}"
        typer.echo(
            found.plan
            if explain
            else printable(f"valid: it writes {', '.join(found.lineage.targets)}; {edges}")
        )


@app.command()
def preview(
    wanted: Wanted,
    parameter: Parameters = None,
    node: Annotated[str | None, Option(metavar="NAME", help="The rows of this node.")] = None,
    target: Annotated[str | None, Option(metavar="T", help="The rows for this table of its SQL.")] = None,
    rows: Annotated[int, Option(min=1, max=1000, metavar="N", help="The most to show.")] = 20,
    seconds: Annotated[float, Option(min=0.1, max=120, metavar="N", help="How long to wait for them.")] = 10,
    as_json: Json = False,
) -> None:
    """Show its first rows, and write nothing.

    It runs the last bare query, or what one insert or node gives, until it has so many rows or has had its
    time. No position of a source moves.
    """
    from headwater.cli import desk
    from headwater.connectors.cancellation import Cancellation
    from headwater.control.streams import trying

    options = _given(wanted, parameter)
    options.update(node=node, target=target, rows=rows, seconds=seconds)
    found = desk.call(trying.preview_stream, **options, cancellation=Cancellation())
    if as_json:
        typer.echo(json_text(found))
    _refuse(found.problems)
    if not as_json:
        cells = [["NULL" if cell is None else cell for cell in row] for row in found.rows]
        typer.echo(text_table([column.name for column in found.columns], cells))
        if found.ending != "end":
            typer.echo(
                "there are more" if found.ending == "rows" else f"no more came within {seconds:g} s", err=True
            )


@app.command("compile")
def compile_plan(
    wanted: Wanted,
    output: Annotated[Path, Option("--output", "-o", metavar="FILE", help="For a stream's plan_file.")],
    parameter: Parameters = None,
) -> None:
    """Save Flink's plan with its lineage, to run it later as it is. It creates missing target tables."""
    from headwater.cli import desk
    from headwater.connectors.cancellation import Cancellation
    from headwater.control.streams import trying

    plan = desk.call(trying.compile_stream, **_given(wanted, parameter), cancellation=Cancellation())
    save(io.BytesIO(plan.text.encode()), output)
    typer.echo(printable(f"saved {output}"))


def _await(shown: "StreamInfo", passing: Sequence[str], as_json: bool, *, old_job: str | None = None) -> None:
    from headwater.cli.desk import at_desk
    from headwater.control.streams import showing

    with at_desk() as desk:
        while not shown.error and (
            shown.state in passing or (shown.state == "running" and shown.last and shown.last.id == old_job)
        ):
            time.sleep(0.25)
            shown = desk.call(showing.show_stream, shown.name)
    typer.echo(json_text(shown) if as_json else printable(f"{shown.name}: {shown.state}"))
    if shown.state == "waiting" and not as_json:
        typer.echo("a server or a worker takes it up: headwater serve", err=True)
    if shown.error:
        raise HeadwaterError(shown.error)


@app.command()
def start(
    name: Name,
    parameter: Parameters = None,
    afresh: Annotated[bool, Option("--afresh", help="Without its saved state.")] = False,
    wait: Wait = False,
    as_json: Json = False,
) -> None:
    """Have a worker keep it running, from where it stopped.

    It goes on from its last savepoint or checkpoint, by default with its last parameters. With --afresh, its
    job is stopped and starts with no state; the targets keep their rows.
    """
    from headwater.cli import desk
    from headwater.control.streams import steering

    shown = desk.call(steering.start_stream, name, pairs(parameter, "-p", "KEY=VALUE") or None, afresh)
    old_job = shown.last.id if wait and afresh and shown.last else None
    _await(shown, ("waiting", "starting") * wait, as_json, old_job=old_job)


@app.command()
def stop(
    name: Name,
    savepoint: Annotated[
        bool, Option(help="Without a savepoint, its next start is from its last checkpoint.")
    ] = True,
    wait: Wait = False,
    as_json: Json = False,
) -> None:
    """Stop its job, with a savepoint.

    Without one it is cancelled, even while one is being taken, or given up if its cluster is out of reach.
    """
    from headwater.cli import desk
    from headwater.control.streams import steering

    _await(desk.call(steering.stop_stream, name, savepoint), ("stopping",) * wait, as_json)


@app.command()
def starts(name: Name, limit: Limit = 20, as_json: Json = False) -> None:
    """List who started it, how, on what, and how that ended."""
    from headwater.cli import desk
    from headwater.control.streams import showing

    found = desk.listed(limit, showing.list_stream_starts, name)
    rows = [
        (s.started_at, s.started_by, s.how, s.version, s.engine, s.ended_at, s.outcome, s.stopped_by, s.error)
        for s in found
    ]
    header = ["started", "by", "how", "version", "engine", "ended", "outcome", "by", ""]
    typer.echo(json_text({"starts": found}) if as_json else text_table(header, rows, "no starts"))


@app.command()
def log(name: Name, limit: Limit = 50, as_json: Json = False) -> None:
    """Show the latest lines of its log.

    That has what the TaskManager of a local cluster warns of and prints. It keeps what control.log_level said
    when its process began.
    """
    from headwater.cli import desk
    from headwater.control.streams import showing

    found = desk.listed(limit, showing.stream_log, name)[::-1]
    rows = [(line.time, line.level, line.message) for line in found]
    typer.echo(
        json_text({"lines": found}) if as_json else text_table(["time", "level", ""], rows, "no lines")
    )


@app.command()
def dirty(name: Name, as_json: Json = False) -> None:
    """List up to 100 messages that it could not read."""
    from headwater.cli import desk
    from headwater.control.streams import showing

    found = desk.call(showing.stream_dirty_rows, name)
    rows = [(row.place, row.column, row.cause, (row.values.get("text") or "")[:100]) for row in found]
    header = ["place", "column", "cause", "text"]
    typer.echo(json_text({"rows": found}) if as_json else text_table(header, rows, "no dirty rows"))


@app.command()
def forget(name: Name) -> None:
    """Delete the saved state, starts and log of one that is stopped.

    State in the folder of a shared cluster stays.
    """
    from headwater.cli import desk
    from headwater.control.streams import steering

    desk.call(steering.forget_stream, name)
    typer.echo(printable(f"forgot the state of {name}"))
