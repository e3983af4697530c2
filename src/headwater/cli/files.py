"""`headwater files`."""

import shutil
from pathlib import Path, PurePosixPath
from typing import Annotated

import typer
from typer import Argument, Option

from headwater.cli.layout import json_text, text_table
from headwater.cli.options import Json, fields_of
from headwater.errors import Conflict, DefinitionError, HeadwaterError, printable

app = typer.Typer(no_args_is_help=True, help="List, preview, upload and download the files of a connection.")
Connection = Annotated[str, Argument(metavar="CONNECTION", help="A folder, server or bucket.")]
FilePath = Annotated[str, Argument(metavar="PATH", help="Below the connection's root.")]
Overwrite = Annotated[bool, Option("--overwrite", help="Replace a file that is there.")]


@app.command("list")
def list_(
    connection: Connection,
    folder: Annotated[str, Argument(metavar="[FOLDER]", help="By default the root.")] = "",
    as_json: Json = False,
) -> None:
    """List what is in a folder, without Headwater's own hidden files."""
    from headwater.cli import desk
    from headwater.connectors.cancellation import Cancellation
    from headwater.control.files import browsing

    found = desk.listed(None, browsing.list_files, connection, folder, cancellation=Cancellation())
    width = max((len(f"{file.size or 0:,}") for file in found), default=0)
    rows = [
        (
            file.name + "/" * file.is_folder,
            "" if file.size is None else f"{file.size:>{width},}",
            file.modified,
        )
        for file in found
    ]
    typer.echo(
        json_text({"files": found})
        if as_json
        else text_table(["name", "bytes", "modified"], rows, "no files")
    )


@app.command()
def preview(
    connection: Connection,
    path: Annotated[str, Argument(metavar="PATH", help="A file or a pattern.")],
    option: Annotated[
        list[str] | None,
        Option(metavar="NAME=VALUE", help="A field of a source, such as sheet=Sales; may repeat."),
    ] = None,
    rows: Annotated[int, Option(metavar="N", min=1, max=1000, help="How many to show.")] = 20,
    as_json: Json = False,
) -> None:
    """Show the first rows as a load would read them, their types, and what was detected."""
    from headwater.cli import desk
    from headwater.connectors.cancellation import Cancellation
    from headwater.control.files.previewing import preview_file

    options = fields_of(option, "--option")
    found = desk.call(preview_file, connection, path, options, rows, cancellation=Cancellation())
    if found.problem:
        raise HeadwaterError(found.problem)
    if as_json:
        return typer.echo(json_text(found))
    cells = [["NULL" if cell is None else cell for cell in row] for row in found.rows]
    lines = [
        *["… more rows follow"] * found.more,
        "types: " + ", ".join(f"{column.name} {column.type}" for column in found.columns),
        *["detected: " + "; ".join(found.detected)] * bool(found.detected),
        *(f"dirty: {row}" for row in found.dirty),
    ]
    typer.echo(text_table([column.name for column in found.columns], cells, "no rows"))
    return typer.echo("\n".join(map(printable, lines)))


@app.command()
def upload(
    connection: Connection,
    files: Annotated[list[Path], Argument(metavar="FILE...", help="Each has at most 4 GB.")],
    to: Annotated[
        str, Option(metavar="PATH", help="A folder, ending in /, or one file's path. By default the root.")
    ] = "",
    overwrite: Overwrite = False,
) -> None:
    """Put files of this machine into a connection."""
    from headwater.cli import desk
    from headwater.connectors.cancellation import Cancellation
    from headwater.control.files import browsing

    paths = [to + file.name if not to or to.endswith("/") else to for file in files]
    if len(set(paths)) < len(paths):
        raise DefinitionError("two files would get one name; for a folder, end --to in /")
    for file in files:
        if not file.is_file():
            raise DefinitionError(f"no file {file}")
        browsing.check_size(file.stat().st_size)
    with desk.at_desk() as at:
        for file, path in zip(files, paths, strict=True):
            with file.open("rb") as content:
                put = at.call(
                    browsing.upload_file, connection, path, content, overwrite, cancellation=Cancellation()
                )
            typer.echo(f"uploaded {printable(put.path)}")


@app.command()
def download(
    connection: Connection,
    path: FilePath,
    output: Annotated[
        Path, Option(metavar="FILE", help="A file or a folder. By default the current folder.")
    ] = Path(),
    overwrite: Overwrite = False,
) -> None:
    """Save a file of a connection on this machine."""
    from headwater.cli import desk
    from headwater.connectors.cancellation import Cancellation
    from headwater.connectors.storage.local import file_errors
    from headwater.connectors.storage.publishing import draft_of
    from headwater.control.files import browsing

    saved = output / PurePosixPath(path).name if output.is_dir() else output
    if saved.exists() and not (overwrite and saved.is_file()):
        raise Conflict(f"{saved} is already there" + "; replace it with --overwrite" * saved.is_file())
    with (
        desk.call(browsing.download_file, connection, path, cancellation=Cancellation()) as content,
        file_errors("write", saved),
        draft_of(saved, Cancellation()) as draft,
    ):
        shutil.copyfileobj(content, draft.file)
        draft.publish({}, replaces=True)
    typer.echo(f"saved {printable(str(saved))}")


@app.command()
def delete(connection: Connection, path: FilePath) -> None:
    """Delete a file for good."""
    from headwater.cli import desk
    from headwater.connectors.cancellation import Cancellation
    from headwater.control.files import browsing

    desk.call(browsing.delete_file, connection, path, cancellation=Cancellation())
    typer.echo(f"deleted {printable(path)}")
