"""`headwater folders`."""

import json
from typing import Annotated

import typer
from typer import Argument, Option

from headwater.cli.options import Json

app = typer.Typer(help="List the folders, or make, move and delete one.", rich_markup_mode=None)
FolderPath = Annotated[str, Argument(metavar="PATH", help="Such as Sales/Nightly.")]


@app.callback(invoke_without_command=True)
def list_folders(context: typer.Context, as_json: Json = False) -> None:
    if context.invoked_subcommand:
        return
    from headwater.cli import lifecycle
    from headwater.control.lifecycle import browsing

    with lifecycle.at_desk() as (workspace, _):
        found = browsing.list_folders(workspace)
    listed = [{"path": path, "description": description} for path, description in found]
    typer.echo(
        json.dumps({"folders": listed}) if as_json else lifecycle.text_table(["folder", "description"], found)
    )


@app.command("set")
def set_folder(path: FolderPath, description: Annotated[str | None, Option(metavar="TEXT")] = None) -> None:
    """Make a folder, or describe one that exists."""
    from headwater.cli import lifecycle
    from headwater.control.lifecycle import organising

    with lifecycle.at_desk() as (workspace, actor):
        typer.echo(organising.set_folder(workspace, actor, path, description))


@app.command()
def move(
    path: FolderPath,
    new_path: Annotated[str, Argument(metavar="NEW", help="Its whole new path.")],
    position: Annotated[
        int | None, Option(min=1, max=10**9, metavar="N", help="Its place among its siblings.")
    ] = None,
) -> None:
    """Move or rename a folder, or change its place in the order."""
    from headwater.cli import lifecycle
    from headwater.control.lifecycle import organising

    with lifecycle.at_desk() as (workspace, actor):
        typer.echo(
            organising.move_folder(
                workspace, actor, path, new_path, None if position is None else position - 1
            )
        )


@app.command()
def delete(
    path: FolderPath,
    recursive: Annotated[bool, Option("--recursive", help="Put what it holds in the recycle bin.")] = False,
    force: Annotated[bool, Option("--force", help="Even if resources elsewhere use that.")] = False,
) -> None:
    """Delete a folder."""
    from headwater.cli import lifecycle
    from headwater.control.lifecycle import organising

    with lifecycle.at_desk() as (workspace, actor):
        lifecycle.report_binned(
            organising.delete_folder(workspace, actor, path, recursive=recursive, force=force)
        )
