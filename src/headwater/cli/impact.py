"""`headwater impact`."""

from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from headwater.cli.options import Json


def impact(
    place: Annotated[
        str | None, Argument(metavar="TABLE.COLUMN", help="Or a table alone. An end of its name is enough.")
    ] = None,
    upstream: Annotated[bool, Option("--upstream", help="Show what bears on it instead.")] = False,
    connection: Annotated[
        str | None, Option(metavar="NAME", help="Of several tables of that name, the one on this.")
    ] = None,
    draft: Annotated[
        str | None, Option(metavar="[KIND/]NAME", help="Show what deploying this task's draft would break.")
    ] = None,
    base: Annotated[
        Path | None, Option(metavar="DIR", help="A folder of definitions or SQL, as it was.")
    ] = None,
    head: Annotated[Path | None, Option(metavar="DIR", help="The same folder, as it would be.")] = None,
    dialect: Annotated[str | None, Option(metavar="D", help="Of the SQL files in those folders.")] = None,
    schema: Annotated[
        list[str] | None, Option(metavar="FILE", help="Tables' columns for them, as JSON or DDL; may repeat.")
    ] = None,
    markdown: Annotated[bool, Option("--markdown", help="Print a comparison as Markdown.")] = False,
    as_json: Json = False,
) -> int:
    """Show the columns and tasks that a column bears on, and whether on their values or their rows.

    With --draft, or --base and --head, the exit status is 1 if a change would break what uses a column.
    """
    from headwater.cli import desk, impact_text
    from headwater.connectors.cancellation import Cancellation

    if (base is None) != (head is None) or [place, draft, base].count(None) != 2:
        raise typer.BadParameter("give one of TABLE.COLUMN, --draft, or --base with --head")
    allowed = {"--upstream": (upstream, place), "--connection": (connection, place)}
    given = allowed | {
        "--dialect": (dialect, base),
        "--schema": (schema, base),
        "--markdown": (markdown, not place),
    }
    for flag in (flag for flag, (value, goes_with) in given.items() if value and not goes_with):
        raise typer.BadParameter(f"{flag} has no effect here")
    if markdown and as_json:
        raise typer.BadParameter("give --markdown or --json, not both")
    if place is not None:
        from headwater.control.graph.impact import show_impact

        found = desk.call(show_impact, place, None, connection, upstream, cancellation=Cancellation())
        typer.echo(impact_text.impact_json(found) if as_json else impact_text.impact_text(found, upstream))
        return 0
    if base and head:
        from headwater.control.graph.guarding import compare_folders

        result = compare_folders(base, head, dialect, schema or ())
    else:
        from headwater.control.graph.foreseeing import foresee_deploy

        result = desk.call(foresee_deploy, str(draft), cancellation=Cancellation())
    write = impact_text.consequences_markdown if markdown else impact_text.consequences_text
    typer.echo(impact_text.consequences_json(result) if as_json else write(result))
    return int(result.would_break)
