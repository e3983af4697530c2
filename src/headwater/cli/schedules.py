"""`headwater schedule`."""

from datetime import datetime
from typing import Annotated

import typer
from typer import Argument, Option

from headwater.cli.options import Json, Limit, Ref, has_command

app = typer.Typer(help="List the schedules, or see when one fires.", rich_markup_mode=None)


@app.command()
def preview(
    name: Annotated[str | None, Argument(metavar="[NAME]", help="A stored schedule.")] = None,
    cron: Annotated[str | None, Option(metavar="EXPR", help="Five fields, or Quartz's six or seven.")] = None,
    timezone: Annotated[str | None, Option(metavar="TZ", help="By default UTC, or the schedule's.")] = None,
    calendar: Annotated[str | None, Option(metavar="NAME", help="Only the days of this calendar.")] = None,
    after: Annotated[
        str | None, Option(metavar="ISO_TIME", help="By default, now. Without an offset, it is in TZ.")
    ] = None,
    count: Annotated[int, Option(min=1, max=10_000, metavar="N", help="How many to print.")] = 10,
) -> None:
    """Print the next firings of a schedule, or of a cron expression."""
    if (name is None) == (cron is None):
        raise typer.BadParameter("give either the NAME of a schedule or --cron")
    from headwater.cli import desk
    from headwater.control.scheduling import previewing
    from headwater.spec.definitions import validated
    from headwater.spec.times import Times

    given = {"cron": cron, "timezone": timezone, "calendar": calendar}
    times = {field: value for field, value in given.items() if value is not None}
    if name is None and calendar is None:
        found = previewing.next_firings(validated(Times, times), after, count)
    else:
        found = desk.call(previewing.preview_schedule, times, name, after, count)
    for firing in found.firings:
        typer.echo(firing)
    if len(found.firings) < count:
        last = f" Its calendar ends on {found.calendar_last_day}." if found.calendar_last_day else ""
        typer.echo(f"It does not fire after {'that' if found.firings else after or 'now'}.{last}", err=True)


@app.callback(invoke_without_command=True)
def list_schedules(
    context: typer.Context,
    of: Annotated[str | None, Option(metavar="NAME", help="Only those that name this task.")] = None,
    limit: Limit = 1000,
    as_json: Json = False,
) -> None:
    """List schedules and event schedules, with their next times and their problems."""
    if has_command(context):
        return
    from headwater.cli import desk
    from headwater.cli.layout import json_text, text_table
    from headwater.control.scheduling import status

    found = desk.listed(limit, status.list_schedules, task=of)
    rows = [
        (
            s.resource.ref,
            s.state,
            _in_zone(s.next_at, s.times.get("timezone")),
            s.last_run and s.last_run.status,
            s.tasks,
            s.problems + s.warnings,
        )
        for s in found
    ]
    header = ["schedule", "state", "next", "last run", "tasks", ""]
    typer.echo(json_text({"schedules": found}) if as_json else text_table(header, rows, "no schedules"))


@app.command()
def show(ref: Ref, as_json: Json = False) -> None:
    """Show how one stands, and what each group of an event schedule waits for."""
    from headwater.cli import desk
    from headwater.cli.layout import json_text, text_table
    from headwater.control.scheduling import groups, status

    found = desk.call(status.show_schedule, ref)
    if as_json:
        typer.echo(json_text(found))
        return
    coming = f", next at {_in_zone(found.next_at, found.times.get('timezone'))}" if found.next_at else ""
    typer.echo("\n".join([f"{found.resource.ref}: {found.state}{coming}", *found.problems, *found.warnings]))
    rows = [
        (
            g.name,
            g.state,
            [t.name for t in g.tasks],
            [f"{u.task} {groups.WORDS[u.standing]}" for u in g.upstream],
        )
        for g in found.groups
    ]
    if rows:
        typer.echo(text_table(["group", "state", "tasks", "upstream"], rows))


def _in_zone(moment: datetime | None, zone: object) -> str | None:
    """On the clock that a schedule's times are written by, which this machine's need not be."""
    from headwater.spec.clock import zone_of

    name = str(zone or "UTC")
    return f"{moment.astimezone(zone_of(name)):%Y-%m-%d %H:%M:%S} {name}" if moment else None
