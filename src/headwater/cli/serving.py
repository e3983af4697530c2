"""`headwater serve`, `headwater service`, `headwater worker` and `headwater demo`."""

import shlex
import sys
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Option

from headwater.errors import DefinitionError

if TYPE_CHECKING:
    from headwater.control.workspace import Workspace

Host = Annotated[str, Option(metavar="ADDRESS", help="Where to listen. 0.0.0.0 lets other machines in.")]
Port = Annotated[int, Option(min=0, max=65535, metavar="N", help="0 takes a free one.")]


def serve(
    host: Host = "127.0.0.1",
    port: Port = 8420,
    path_prefix: Annotated[
        str | None, Option(metavar="PATH", help="Where a proxy shows it, such as /headwater.")
    ] = None,
) -> None:
    """Serve the web app and the API, fire schedules, and carry out runs."""
    from dataclasses import replace

    from headwater.control.settings import load_settings
    from headwater.control.workspace import open_workspace

    settings = load_settings()
    with open_workspace(replace(settings, path_prefix=path_prefix or settings.path_prefix)) as workspace:
        # What is not a terminal is a log.
        _serve(workspace, host, port, show_password=sys.stdout.isatty())


def service(
    host: Host = "127.0.0.1",
    port: Port = 8421,
    processes: Annotated[int, Option(min=1, max=64, metavar="N", help="They share the port.")] = 1,
) -> None:
    """Serve only the APIs of apps: no web app, no management API and no runs."""
    from headwater.control.settings import load_settings
    from headwater.server.service.processes import serve_alone

    _run_for_long()
    _end_start_up()
    serve_alone(load_settings(), host, port, processes, lambda at: typer.echo(f"The data service is at {at}"))


def worker() -> None:
    """Fire schedules and carry out runs, beside a server's own worker or in its place."""
    import signal

    from headwater.control.runs.worker import Worker
    from headwater.control.workspace import open_workspace

    _run_for_long()
    _end_start_up()
    with open_workspace() as workspace:
        if not workspace.settings.parallel_runs:
            raise DefinitionError(
                "parallel_runs is 0, so this worker would run nothing; set HEADWATER_PARALLEL_RUNS for it"
            )
        store, working = workspace.store.name, Worker(workspace)
        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, lambda *_: working.stop())
        working.start()
        typer.echo(f"Waiting for runs from {store}")
        working.join()


def demo(
    no_serve: Annotated[
        bool, Option("--no-serve", help="Print the orders example's result and lineage, and exit.")
    ] = False,
    host: Host = "127.0.0.1",
    port: Port = 8420,
) -> None:
    """Serve a workspace that has connections, data and runs to look at.

    It has a home of its own, the folder demo in Headwater's. Remove that to start afresh.
    """
    from headwater.cli.reporting import demo_text
    from headwater.control.demo import app_code, demo_workspace, summarise_orders

    with demo_workspace() as workspace:
        if no_serve:
            typer.echo(demo_text(summarise_orders(workspace)) + "\n")
        home = shlex.quote(str(workspace.settings.home))
        typer.echo(
            f"The demo has a home of its own. To look into it:\n  HEADWATER_HOME={home} headwater runs show"
        )
        if not no_serve:
            _serve(workspace, host, port, show_password=True, app_code=app_code(workspace))


def _serve(
    workspace: "Workspace", host: str, port: int, *, show_password: bool, app_code: str | None = None
) -> None:
    from headwater.control.access.users import FIRST_USER, first_password_file
    from headwater.server import serving

    def ready(address: str) -> None:
        _end_start_up()
        lines = [f"Headwater is at {address}"]
        if workspace.settings.password_sign_in and (file := first_password_file(workspace)).exists():
            password = file.read_text().strip() if show_password else f"that is in {file}"
            lines.append(f"Sign in as {FIRST_USER}, with the password {password}")
        if app_code:
            call = f"{address.rstrip('/')}/service/reports/orders/by-tier?tier=gold"
            lines.append(f"Call its API:\n  curl -H 'Authorization: AppCode {app_code}' '{call}'")
        typer.echo("\n".join(lines))

    _run_for_long()
    serving.serve(workspace, host, port, ready)


def _run_for_long() -> None:
    import logging

    from headwater.control.settings import withhold_from_children

    withhold_from_children()
    logging.basicConfig(format="%(asctime)s %(levelname)s %(message)s")
    logging.getLogger("headwater").setLevel(logging.INFO)


def _end_start_up() -> None:
    """What was made so far lasts, and need never be searched for garbage."""
    import gc

    gc.freeze()
    gc.set_threshold(10_000)
