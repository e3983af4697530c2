"""`headwater connections`."""

from typing import Annotated

import typer
from typer import Argument, Option

from headwater.cli.options import Json, has_command

app = typer.Typer(help="List the connections with their last tests, or test one.", rich_markup_mode=None)


@app.callback(invoke_without_command=True)
def list_connections(context: typer.Context, as_json: Json = False) -> None:
    if has_command(context):
        return
    from headwater.cli import desk, lifecycle
    from headwater.control import connections

    typer.echo(lifecycle.connections_text(desk.listed(None, connections.list_connections), as_json))


@app.command("test")
def check(
    name: Annotated[str, Argument(metavar="NAME|URL", help="A stored connection, or a URL.")],
    draft: Annotated[bool, Option("--draft", help="The draft, and not the deployed version.")] = False,
    as_json: Json = False,
) -> None:
    """Reach it and sign in, and say what was found or what to mend."""
    from headwater.cli import desk, lifecycle
    from headwater.connectors.cancellation import Cancellation
    from headwater.control import connections
    from headwater.control.lifecycle.submitting import submission_of
    from headwater.spec.connections import is_url
    from headwater.spec.definitions import Definition, defined_connection

    if is_url(name):
        given = submission_of(Definition(defined_connection("connection", url=name)))
        tested = desk.call(connections.check_unsaved_connection, given, cancellation=Cancellation())
    else:
        tested = desk.call(connections.check_connection, name, draft, cancellation=Cancellation())
    typer.echo(lifecycle.tested_text(tested, as_json))
    raise typer.Exit(not tested.passed)
