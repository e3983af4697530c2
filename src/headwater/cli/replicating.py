"""`headwater replicate`."""

import sys
from typing import TYPE_CHECKING, Annotated, Any

import typer
from typer import Argument, Option

from headwater.cli import INTERRUPTED
from headwater.cli.layout import json_text, text_table
from headwater.cli.options import Events, Json, fields_of
from headwater.errors import DefinitionError, printable

if TYPE_CHECKING:
    from headwater.control.replication.checking import PreCheck
    from headwater.control.replication.foreground import ReplicationOutcome
    from headwater.store.replication_logs import ReplicationLine


def replicate(
    source: Annotated[
        str, Argument(metavar="SRC", help="A URL such as postgresql://…, or a connection's name.")
    ],
    target: Annotated[str, Argument(metavar="DST", help="Likewise.")],
    name: Annotated[str, Option(metavar="NAME", help="Under the same name, it goes on where it stopped.")],
    table: Annotated[list[str], Option(metavar="T", help="A table, or a pattern with *; may repeat.")],
    until_caught_up: Annotated[
        bool,
        Option("--until-caught-up", help="End once the target has all that the source had at the start."),
    ] = False,
    to: Annotated[str | None, Option(metavar="T", help="The one target table that they all go into.")] = None,
    schema: Annotated[str | None, Option(metavar="NAME", help="In the target.")] = None,
    key: Annotated[
        list[str] | None,
        Option(metavar="COL", help="A column of the key; may repeat. By default the primary key."),
    ] = None,
    column: Annotated[
        list[str] | None, Option(metavar="COL", help="Take only this column; may repeat.")
    ] = None,
    deletes: Annotated[
        str | None, Option(metavar="delete|mark", help="What becomes of a deleted row.")
    ] = None,
    existing_rows: Annotated[
        str | None, Option(metavar="stop|replace|keep", help="If a first load finds rows in the target.")
    ] = None,
    first_load: Annotated[bool, Option(help="Whether the rows that are there are copied first.")] = True,
    start: Annotated[
        str | None,
        Option(metavar="POSITION", help="With --no-first-load: a time, or a position in the source's log."),
    ] = None,
    table_changes: Annotated[
        str | None, Option(metavar="apply|ignore|stop", help="When a source table's columns change.")
    ] = None,
    max_dirty: Annotated[int, Option(metavar="N", help="How many open dirty rows a table may have.")] = 0,
    option: Annotated[
        list[str] | None,
        Option(metavar="NAME=VALUE", help="Any other field, such as control.retry_delay=1s; may repeat."),
    ] = None,
    afresh: Annotated[
        bool, Option("--afresh", help="Empty the target's tables, and load them again.")
    ] = False,
    afresh_table: Annotated[
        list[str] | None, Option(metavar="T", help="The same for one; may repeat.")
    ] = None,
    check: Annotated[bool, Option("--check", help="Only check the servers' settings and grants.")] = False,
    events: Events = None,
    as_json: Json = False,
) -> None:
    """Keep tables equal to their source, by its log. Ctrl-C stops it.

    The exit status is 0 once it has caught up or, without --until-caught-up, is stopped by a signal; and 130
    if it is stopped before it has caught up. It is 1 if it fails or a table has stopped. The other tables go
    on, and the command ends early only if all have stopped.
    """
    from headwater.connectors.cancellation import Cancellation
    from headwater.control.interrupts import stoppable
    from headwater.control.replication import foreground
    from headwater.control.settings import load_settings
    from headwater.control.workspace import open_workspace

    if (settings := load_settings()).server:
        raise DefinitionError("replicate runs on this machine; for a server, deploy a replication")
    given = {
        "deletes": deletes,
        "existing_rows": existing_rows,
        "start": start,
        "table_changes": table_changes,
    }
    fields: dict[str, Any] = {**given, "schema": schema, "first_load": first_load}
    fields |= fields_of([f"control.max_dirty={max_dirty}", *(option or ())], "--option")
    tables = [{"name": own, "to": to, "key": key, "columns": column} for own in table]
    cancellation = Cancellation()
    with open_workspace(settings) as workspace:
        work = foreground.given_assignment(workspace, source, target, name, tables, fields)
        if check:
            from headwater.control.replication import checking

            return report_check(checking.check(workspace, work, cancellation, here=True), as_json)
        wishes = foreground.Wishes(until_caught_up, None if afresh else afresh_table or (), events, _tell)
        outcome = stoppable(
            lambda: foreground.replicate(workspace, work, wishes, cancellation=cancellation),
            cancellation,
            reraises=False,
        )
    return _report(outcome, as_json, until_caught_up)


def _tell(line: "ReplicationLine") -> None:
    level = {"WARNING": "warning", "ERROR": "error"}.get(line.level)
    message = line.message + (f" ({line.outcome})" if line.outcome else "")
    sys.stderr.write(printable(": ".join(filter(None, [level, line.table_name, message]))) + "\n")


def _report(outcome: "ReplicationOutcome", as_json: bool, until_caught_up: bool) -> None:
    header = ["table", "state", "loaded", "inserted", "updated", "deleted", "dirty"]
    rows = [
        (t.name, t.phase, t.loaded, t.inserted, t.updated, t.deleted, t.open_dirty) for t in outcome.tables
    ]
    typer.echo(json_text(outcome) if as_json else text_table(header, rows, "no table has started"))
    for table in outcome.tables:
        if table.phase == "stopped":
            advice = f", with --afresh-table {table.name}" if table.needs_copy else ""
            typer.echo(printable(f"error: {table.name} has stopped: {table.note}{advice}"), err=True)
    if outcome.status == "ERROR":
        raise typer.Exit(1)
    if outcome.status == "INTERRUPT" and until_caught_up:
        raise typer.Exit(INTERRUPTED)


def report_check(checked: "PreCheck", as_json: bool) -> None:
    lines = [
        text_table(["table", "target", "key"], [(t.name, t.to, t.key) for t in checked.tables], "no tables")
    ]
    for finding in checked.findings:
        lines.append(printable(f"{'warning' if finding.is_warning else 'error'}: {finding.problem}"))
        lines += [f"  {printable(finding.fix)}"] * bool(finding.fix)
    typer.echo(
        json_text(checked) if as_json else "\n".join([*lines, "ready" if checked.passed else "not ready"])
    )
    raise typer.Exit(not checked.passed)
