"""`headwater replications`."""

import shlex
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Argument, Option

from headwater.cli.layout import json_text, lag_text, starts_text, text_table
from headwater.cli.options import Json, Limit, has_command
from headwater.errors import BuildError, NotFound, printable

if TYPE_CHECKING:
    from headwater.control.replication.ordering import Ordered
    from headwater.control.replication.releasing import Released
    from headwater.engine.diffing.model import TableDiff

app = typer.Typer(help="Watch and steer replications.", rich_markup_mode=None)
_FULL = "its change log is full"
_PAUSED = "its capture is paused"
Name = Annotated[str, Argument(metavar="NAME", help="The replication.")]
Tables = Annotated[list[str] | None, Option("--table", metavar="T", help="May repeat. By default all.")]
Table = Annotated[str | None, Option(metavar="T", help="Only of this table.")]
Rows = Annotated[
    list[int] | None, Option("--row", metavar="ID", help="May repeat. By default all open ones.")
]


@app.callback(invoke_without_command=True)
def list_replications(context: typer.Context, as_json: Json = False) -> None:
    """List those that are stored, and those of headwater replicate."""
    if has_command(context):
        return
    from headwater.cli import desk
    from headwater.control.replication import showing

    found = desk.listed(None, showing.list_replications)
    rows = [
        (
            r.name,
            r.state,
            [f"{n:,} {phase}" for phase, n in r.phases.items()],
            lag_text(r.lag),
            r.open_dirty,
            r.error or (_PAUSED if r.is_capture_paused else _FULL if r.is_log_full else None),
        )
        for r in found
    ]
    header = ["name", "state", "tables", "lag", "dirty", ""]
    typer.echo(json_text({"replications": found}) if as_json else text_table(header, rows, "no replications"))


@app.command()
def show(name: Name, as_json: Json = False) -> None:
    """Show each table's state, counts and lag."""
    from headwater.cli import desk
    from headwater.control.replication import showing
    from headwater.control.replication.causes import by_cause, some_of

    shown = desk.call(showing.show_replication, name)
    if as_json:
        return typer.echo(json_text(shown))
    kinds = ["read", "waiting", "loaded", "inserted", "updated", "deleted"]
    rows = [
        (
            t.name,
            t.phase,
            *(getattr(t, kind).rows for kind in kinds),
            t.read.bytes,
            t.open_dirty,
            lag_text(t.lag),
            t.read_changed_at,
            t.changed_at,
        )
        for t in shown.tables
    ]
    heading = f"{shown.name}: {shown.state}" + (f" on {shown.host}" if shown.state == "running" else "")
    notes = [
        starts_text(shown.first_started_at, shown.started_at),
        shown.error,
        shown.is_log_full and _FULL,
        shown.is_capture_paused and _PAUSED,
    ]
    causes = by_cause((table.name, table.note) for table in shown.tables if table.note)
    notes += [f"{some_of(tables)}: {cause}" for cause, tables in causes.items()]
    if any(table.phase == "stopped" and not table.needs_copy for table in shown.tables):
        notes.append(f"once that is mended: headwater replications resume {shlex.quote(shown.name)}")
    if shown.state == "waiting":
        notes.append("it waits for a server or a worker: headwater serve")
    lines = [
        printable(heading),
        text_table(
            ["table", "state", *kinds, "bytes", "dirty", "lag", "read up to", "written up to"],
            rows,
            "no tables yet",
        ),
    ]
    return typer.echo("\n".join([*lines, *(printable(note) for note in notes if note)]))


@app.command()
def check(name: Name, as_json: Json = False) -> None:
    """Check the servers' settings and grants for a stored replication's draft."""
    from headwater.cli import desk
    from headwater.cli.replicating import report_check
    from headwater.connectors.cancellation import Cancellation
    from headwater.control.replication import checking

    report_check(desk.call(checking.check_replication, name, cancellation=Cancellation()), as_json)


def _tell(ordered: "Ordered", what: str, as_json: bool) -> None:
    typer.echo(
        json_text(ordered) if as_json else printable(f"{what}: {', '.join(ordered.tables) or 'no tables'}")
    )


@app.command()
def pause(name: Name, tables: Tables = None, as_json: Json = False) -> None:
    """Let the changes of tables wait in the change log."""
    from headwater.cli import desk
    from headwater.control.replication import ordering

    _tell(desk.call(ordering.pause_tables, name, tables or None), "paused", as_json)


@app.command()
def resume(name: Name, tables: Tables = None, as_json: Json = False) -> None:
    """Go on with tables that are paused or have stopped, and with a replication that has failed."""
    from headwater.cli import desk
    from headwater.control.replication import ordering

    _tell(desk.call(ordering.resume_tables, name, tables or None), "resumed", as_json)


@app.command()
def afresh(name: Name, tables: Tables = None, as_json: Json = False) -> None:
    """Delete or mark the rows of tables in the target, and load them again."""
    from headwater.cli import desk
    from headwater.control.replication import ordering

    _tell(desk.call(ordering.copy_afresh, name, tables or None), "to be copied afresh", as_json)


@app.command()
def compare(
    name: Name,
    table: Annotated[
        str | None, Option(metavar="T", help="The source's table. By default each, with a line for it.")
    ] = None,
    repair: Annotated[bool, Option("--repair", help="Make the target's table equal.")] = False,
    as_json: Json = False,
) -> int:
    """Compare tables with their source, as a stored replication maps them. Not for Kafka.

    The exit status is 1 unless all are equal.
    """
    from headwater.cli import desk
    from headwater.cli.diffing import report_diff
    from headwater.connectors.cancellation import Cancellation
    from headwater.control.replication import comparing, showing

    def compared(table: str) -> "TableDiff":
        return desk.call(comparing.compare_replicated, name, table, repair, cancellation=Cancellation())

    if table is not None:
        return report_diff(compared(table), as_json)
    found: dict[str, TableDiff] = {}
    errors = {}
    for own in desk.call(showing.show_replication, name).tables:
        try:
            found[own.name] = compared(own.name)
        except (BuildError, NotFound) as error:
            errors[own.name] = error.message
    equal = bool(found) and not errors and all(own.equal for own in found.values())
    rows = [(n, d.source_rows, d.target_rows, d.missing, d.extra, d.different) for n, d in found.items()]
    lines = [
        text_table(["table", "source", "target", "missing", "extra", "different"], rows, "no tables yet"),
        *(printable(f"{own} was not compared: {error}") for own, error in errors.items()),
    ]
    typer.echo(
        json_text({"equal": equal, "tables": found, "errors": errors}) if as_json else "\n".join(lines)
    )
    return 0 if equal else 1


@app.command("dirty")
def list_dirty(
    name: Name,
    table: Table = None,
    closed: Annotated[bool, Option("--closed", help="Also those that are no longer open.")] = False,
    limit: Limit = 100,
    as_json: Json = False,
) -> None:
    """List the changes that the target refused."""
    from headwater.cli import desk
    from headwater.control.replication import dirty

    found = desk.listed(limit, dirty.list_dirty_changes, name, table, closed)
    rows = [
        (
            r.id,
            r.table,
            r.operation,
            [f"{k} = {v}" for k, v in r.key.items()],
            r.position,
            r.state,
            r.column,
            r.cause,
        )
        for r in found
    ]
    header = ["id", "table", "operation", "key", "position", "state", "column", "cause"]
    typer.echo(json_text({"rows": found}) if as_json else text_table(header, rows, "no dirty rows"))


@app.command()
def replay(name: Name, rows: Rows = None, table: Table = None, as_json: Json = False) -> None:
    """Have the replication write dirty rows again. A table that has stopped is tried again."""
    from headwater.cli import desk
    from headwater.control.replication import dirty

    changed = desk.call(dirty.replay_dirty_changes, name, rows or None, table)
    typer.echo(json_text(changed) if as_json else f"dirty rows to be replayed: {changed.count:,}")


@app.command()
def dismiss(name: Name, rows: Rows = None, table: Table = None, as_json: Json = False) -> None:
    """Close dirty rows without writing them. A table that has stopped is tried again."""
    from headwater.cli import desk
    from headwater.control.replication import dirty

    changed = desk.call(dirty.dismiss_dirty_changes, name, rows or None, table)
    typer.echo(json_text(changed) if as_json else f"dirty rows dismissed: {changed.count:,}")


@app.command()
def log(
    name: Name,
    table: Table = None,
    changes: Annotated[bool, Option("--changes", help="Only the table changes.")] = False,
    limit: Limit = 50,
    as_json: Json = False,
) -> None:
    """Show the latest lines of its log."""
    from headwater.cli import desk
    from headwater.control.replication import showing

    found = desk.listed(limit, showing.replication_log, name, table, changes)[::-1]
    rows = [(line.time, line.level, line.table_name, line.outcome, line.message) for line in found]
    header = ["time", "level", "table", "change", ""]
    typer.echo(json_text({"lines": found}) if as_json else text_table(header, rows, "no lines"))


@app.command("catch-ups")
def catch_ups(name: Name, limit: Limit = 50, as_json: Json = False) -> None:
    """List what it has read from the source's own log, since the change log lacked it."""
    from headwater.cli import desk
    from headwater.control.replication import showing

    found = desk.listed(limit, showing.list_catch_ups, name)
    rows = [
        (one.started_at, one.finished_at, one.status, one.start_position, one.end_position, table, count)
        for one in found
        for table, count in one.counts.items()
    ]
    header = ["started", "finished", "status", "from", "to", "table", "changes"]
    typer.echo(json_text({"catch_ups": found}) if as_json else text_table(header, rows, "no catch-ups"))


@app.command()
def delete(name: Name, as_json: Json = False) -> None:
    """Forget a replication that is not running, or is offline.

    The target and a resource stay. With the last one of a source go its slot and change log.
    """
    from headwater.cli import desk
    from headwater.connectors.cancellation import Cancellation
    from headwater.control.replication import releasing

    released = desk.call(releasing.delete_replication, name, cancellation=Cancellation())
    if not as_json:
        typer.echo(printable(f"deleted {name}"))
    report_release(released, as_json)


def report_release(released: "Released", as_json: bool) -> None:
    if as_json:
        typer.echo(json_text(released))
    elif released.capture and not released.error:
        typer.echo(f"removed capture {released.capture}")
    if released.error:
        again = f"Try again with: headwater captures drop {released.capture}"
        typer.echo(
            printable(f"error: capture {released.capture} is still there: {released.error}. {again}"),
            err=True,
        )
        raise typer.Exit(1)
