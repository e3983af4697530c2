"""`headwater schedule`."""

from typing import Annotated

import typer
from typer import Argument, Option

app = typer.Typer(help="See when tasks run.", no_args_is_help=True, rich_markup_mode=None)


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
