"""`headwater folders`."""

from typing import Annotated

import typer
from typer import Argument, Option

from headwater.cli.layout import json_text, text_table
from headwater.cli.options import Json, has_command

app = typer.Typer(help="List the folders, or make, move and delete one.", rich_markup_mode=None)
FolderPath = Annotated[str, Argument(metavar="PATH", help="Such as Sales/Nightly.")]


@app.callback(invoke_without_command=True)
def list_folders(context: typer.Context, as_json: Json = False) -> None:
    if has_command(context):
        return
    from headwater.cli import desk
    from headwater.control.lifecycle import organising

    found = [desk.call(organising.show_folder), *desk.listed(None, organising.list_folders, below=True)]
    listed = [{"path": folder.path, "description": folder.description} for folder in found]
    rows = [(folder.path, folder.description) for folder in found]
    typer.echo(json_text({"folders": listed}) if as_json else text_table(["folder", "description"], rows))


@app.command("set")
def set_folder(
    path: FolderPath,
    description: Annotated[str | None, Option(metavar="TEXT", help="What it is for.")] = None,
) -> None:
    """Make a folder, or describe one that exists."""
    from headwater.cli import desk
    from headwater.control.lifecycle import organising

    typer.echo(desk.call(organising.set_folder, path, description).path)


@app.command()
def move(
    path: FolderPath,
    new_path: Annotated[str, Argument(metavar="NEW", help="Its whole new path.")],
    position: Annotated[
        int | None, Option(min=1, max=10**9, metavar="N", help="Its place among its siblings.")
    ] = None,
) -> None:
    """Move or rename a folder, or change its place in the order."""
    from headwater.cli import desk
    from headwater.control.lifecycle import organising

    typer.echo(
        desk.call(organising.move_folder, path, new_path, None if position is None else position - 1).path
    )


@app.command()
def delete(
    path: FolderPath,
    recursive: Annotated[bool, Option("--recursive", help="Put what it holds in the recycle bin.")] = False,
    force: Annotated[bool, Option("--force", help="Even if resources elsewhere use that.")] = False,
) -> None:
    """Delete a folder."""
    from headwater.cli import desk, lifecycle
    from headwater.control.lifecycle import organising

    lifecycle.report_binned(desk.call(organising.delete_folder, path, recursive, force))
