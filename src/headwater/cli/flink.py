"""`headwater flink`."""

import json
from contextlib import suppress
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from headwater.errors import printable

app = typer.Typer(
    help="Run or watch a Flink cluster, or fetch its jars.", rich_markup_mode=None, no_args_is_help=True
)


def _tell(message: str) -> None:
    typer.echo(printable(message), err=True)


@app.command()
def cluster(
    port: Annotated[
        int, Option(min=1, max=65535, metavar="N", help="Of its REST API and its own pages.")
    ] = 8081,
    task_managers: Annotated[int, Option(min=1, max=64, metavar="N", help="How many to start.")] = 1,
    slots: Annotated[int, Option(min=1, max=256, metavar="N", help="Of each TaskManager.")] = 4,
) -> None:
    """Run a session cluster on this machine's loopback, for streams to share. Ctrl-C stops it."""
    from headwater.control.settings import load_settings
    from headwater.control.streams.clusters import keep_cluster

    with suppress(KeyboardInterrupt):
        keep_cluster(
            load_settings(), port, task_managers, slots, lambda url: typer.echo(f"ready: {url}"), _tell
        )


@app.command()
def jars(folder: Annotated[Path, Argument(metavar="FOLDER", help="Where they go.")]) -> None:
    """Fetch the jars of all connectors, for the setting flink_jars at a site with no network."""
    from headwater.control.settings import load_settings
    from headwater.control.streams.clusters import gather_jars

    typer.echo("\n".join(printable(str(path)) for path in gather_jars(load_settings(), folder, _tell)))


@app.command()
def watch(
    place: Annotated[str, Argument(metavar="CLUSTER", help="A connection's name, or flink://host:port.")],
    events: Annotated[
        Path | None, Option(metavar="FILE", help="Append them to FILE, and print none.")
    ] = None,
    once: Annotated[bool, Option("--once", help="End after those that there are now.")] = False,
) -> None:
    """Print the OpenLineage events of each job that carries its lineage. Ctrl-C stops it."""
    from headwater.connectors.cancellation import Cancellation
    from headwater.control.runs.events import EventFile
    from headwater.control.streams.watching import watch_cluster
    from headwater.control.workspace import open_workspace

    emit = EventFile(events).emit if events else lambda event: typer.echo(json.dumps(event))
    with open_workspace() as workspace, suppress(KeyboardInterrupt):
        for event in watch_cluster(workspace, place, Cancellation(), _tell, once=once):
            emit(event)
