"""`headwater calendar`."""

from pathlib import Path
from typing import Annotated, Literal

import typer
from typer import Argument, Option

from headwater.errors import DefinitionError

app = typer.Typer(help="Fill calendars with dates.", no_args_is_help=True, rich_markup_mode=None)


@app.command("import")
def import_dates(
    name: Annotated[str, Argument(metavar="NAME", help="The calendar.")],
    file: Annotated[Path, Argument(metavar="FILE", help="CSV, text or Excel.")],
    deploy: Annotated[bool, Option("--deploy", help="Also publish the draft, and put it in force.")] = False,
    order: Annotated[
        Literal["day-first", "month-first", "year-first"] | None, Option(help="Of dates such as 05/01/2026.")
    ] = None,
    column: Annotated[
        str | None, Option(metavar="COL", help="Its header, letter or number; * for all that hold dates.")
    ] = None,
    sheet: Annotated[str | None, Option(metavar="NAME", help="Its name; * for all that hold dates.")] = None,
    encoding: Annotated[str | None, Option(metavar="NAME", help="Of a text file.")] = None,
    folder: Annotated[str, Option(metavar="PATH", help="Where a new calendar goes.")] = "",
) -> None:
    """Make a calendar from the dates in a file, or replace the dates of one."""
    from headwater.cli import desk
    from headwater.control.scheduling import calendars
    from headwater.control.scheduling.date_files import MOST_BYTES, DateOptions, dates_in

    try:
        with file.open("rb") as opened:
            content = opened.read(MOST_BYTES + 1)
    except OSError as error:
        raise DefinitionError(f"cannot read {file}: {error.strerror}") from None
    dates = dates_in(str(file), content, DateOptions(order, column, sheet, encoding))
    saved = desk.call(calendars.set_dates, name, dates, deploy, folder, file.name)
    is_deployed = saved.in_force and saved.in_force == saved.latest_version and not saved.has_changes
    state = f"version {saved.in_force} is deployed" if is_deployed else "saved as a draft"
    span = f"{len(dates):,} dates from {dates[0]} to {dates[-1]}" if len(dates) > 1 else f"1 date, {dates[0]}"
    typer.echo(f"{saved.ref}: {span}; {state}")
