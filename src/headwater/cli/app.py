"""The tree of commands."""

from typing import Annotated

import typer

from headwater.cli import connections, copying, definitions, demo, folders, lineage, records, resources, runs
from headwater.version import __version__

# Plain help, since Rich's takes longer to import than all the rest.
app = typer.Typer(
    no_args_is_help=True, add_completion=False, rich_markup_mode=None, pretty_exceptions_enable=False
)


def _version(wanted: bool) -> None:
    if wanted:
        typer.echo(f"headwater {__version__}")
        raise typer.Exit


@app.callback()
def headwater(
    version: Annotated[
        bool, typer.Option("--version", callback=_version, is_eager=True, help="Show the version.")
    ] = False,
    debug: Annotated[bool, typer.Option("--debug", help="Show the traceback of an error.")] = False,
) -> None:
    """Copy and transform data, with column lineage on every run."""


app.command()(demo.demo)
app.command()(copying.copy)
app.command()(lineage.lineage)
app.command()(definitions.apply)
app.command()(runs.run)
app.add_typer(runs.history, name="runs")
app.add_typer(resources.app, name="resources")
app.add_typer(connections.app, name="connections")
app.add_typer(folders.app, name="folders")
app.add_typer(records.recycle_bin, name="bin")
app.command()(records.audit)
