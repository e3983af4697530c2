"""`headwater connections`."""

from typing import Annotated

import typer
from typer import Argument, Option

from headwater.cli.options import Json

app = typer.Typer(help="List the connections with their last tests, or test one.", rich_markup_mode=None)


@app.callback(invoke_without_command=True)
def list_connections(context: typer.Context, as_json: Json = False) -> None:
    if context.invoked_subcommand:
        return
    from headwater.cli import lifecycle
    from headwater.control import connections

    with lifecycle.at_desk() as (workspace, _):
        typer.echo(lifecycle.connections_text(connections.list_connections(workspace), as_json))


@app.command("test")
def check(
    name: Annotated[str, Argument(metavar="NAME|URL")],
    draft: Annotated[bool, Option("--draft", help="The draft, and not the deployed version.")] = False,
    as_json: Json = False,
) -> None:
    """Reach it and sign in, and say what was found or what to mend."""
    from headwater.cli import lifecycle
    from headwater.control import connections

    with lifecycle.at_desk() as (workspace, actor):
        tested = connections.check(workspace, actor, name, draft=draft)
    typer.echo(lifecycle.tested_text(tested, as_json))
    raise typer.Exit(not tested.passed)
