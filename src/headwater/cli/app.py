"""The tree of commands."""

import copy
import os
from typing import Annotated

import typer
from typer.main import get_command_name

from headwater.cli import (
    alerts,
    apis,
    backfills,
    backups,
    bundles,
    calendars,
    captures,
    checks,
    cleaning,
    connections,
    copying,
    databases,
    definitions,
    diffing,
    dirty,
    doctor,
    files,
    flink,
    folders,
    grants,
    graph,
    impact,
    lineage,
    operations,
    records,
    replicating,
    replications,
    resources,
    runs,
    schedules,
    serving,
    streams,
    transports,
    users,
)
from headwater.version import __version__

# Plain help, since Rich's takes longer to import than all the rest.
app = typer.Typer(
    no_args_is_help=True, add_completion=False, rich_markup_mode=None, pretty_exceptions_enable=False
)
_ONLY_HERE = ("demo", "serve", "service", "worker", "replicate", "flink", "backup", "restore", "key")


def _version(wanted: bool) -> None:
    if wanted:
        typer.echo(f"headwater {__version__}")
        raise typer.Exit


@app.callback()
def headwater(
    context: typer.Context,
    version: Annotated[
        bool, typer.Option("--version", callback=_version, is_eager=True, help="Show the version.")
    ] = False,
    debug: Annotated[bool, typer.Option("--debug", help="Show the traceback of an error.")] = False,
    server: Annotated[
        str | None, typer.Option(metavar="URL", help="Work on this server, and not in this machine's home.")
    ] = None,
    token: Annotated[
        str | None,
        typer.Option(
            metavar="TOKEN",
            help="For --server. Other users of this machine cannot see HEADWATER_TOKEN, so prefer that.",
        ),
    ] = None,
) -> None:
    """Copy and transform data, with column lineage on every run."""
    if server is not None and context.invoked_subcommand in _ONLY_HERE:
        raise typer.BadParameter(f"{context.invoked_subcommand} works on this machine, and takes no --server")
    for name, value in (("server", server), ("token", token)):
        if value is not None:
            # An empty variable in a script must not send the command to the wrong place.
            if not value.strip():
                raise typer.BadParameter(f"--{name} is empty")
            os.environ[f"HEADWATER_{name.upper()}"] = value
    if context.invoked_subcommand not in ("demo", "serve"):
        from headwater.control.settings import withhold_from_children

        withhold_from_children()


def app_for(word: str | None) -> typer.Typer:
    """With only the command of this name, if there is one: Typer builds all that it has before it parses."""
    commands = [
        info
        for info in app.registered_commands
        if info.callback and word == (info.name or get_command_name(info.callback.__name__))
    ]
    groups = [info for info in app.registered_groups if info.name == word]
    if not (commands or groups):
        return app
    narrow = copy.copy(app)
    narrow.registered_commands, narrow.registered_groups = commands, groups
    return narrow


app.command()(serving.demo)
app.command()(serving.serve)
app.command()(serving.service)
app.command()(serving.worker)
app.command()(copying.copy)
app.command()(diffing.diff)
app.command()(lineage.lineage)
app.command()(impact.impact)
app.add_typer(graph.app, name="graph")
app.add_typer(graph.tags, name="tags")
app.add_typer(transports.app, name="transports")
app.command()(replicating.replicate)
app.command()(definitions.apply)
app.command()(bundles.export)
app.command("import")(bundles.import_)
app.command()(runs.run)
for command in (dirty.dirty, dirty.correct, dirty.dismiss, dirty.replay, dirty.resolve):
    runs.history.command()(command)
app.add_typer(runs.history, name="runs")
app.add_typer(checks.app, name="checks")
app.command()(checks.profile)
app.add_typer(replications.app, name="replications")
app.add_typer(captures.app, name="captures")
app.add_typer(streams.app, name="streams")
app.add_typer(flink.app, name="flink")
app.add_typer(apis.apis, name="apis")
app.add_typer(apis.apps, name="apps")
app.add_typer(schedules.app, name="schedule")
app.add_typer(backfills.app, name="backfill")
app.command()(operations.queue)
app.command()(operations.workers)
app.command()(doctor.doctor)
app.add_typer(calendars.app, name="calendar")
app.add_typer(cleaning.app, name="cleaning")
app.add_typer(alerts.app, name="alerts")
app.add_typer(resources.app, name="resources")
app.add_typer(connections.app, name="connections")
app.command()(databases.tables)
app.command()(databases.sql)
app.add_typer(files.app, name="files")
app.add_typer(folders.app, name="folders")
app.add_typer(records.recycle_bin, name="bin")
app.command()(records.audit)
app.command()(backups.backup)
app.command()(backups.restore)
app.command()(backups.resume)
app.add_typer(backups.key, name="key")
app.add_typer(users.app, name="users")
app.add_typer(grants.roles_app, name="roles")
app.add_typer(grants.app, name="grants")
app.add_typer(users.token, name="token")

# A group that lists when it stands alone does the same with `list`.
for group in (info.typer_instance for info in app.registered_groups if info.name not in ("graph", "key")):
    if group and (alone := group.registered_callback) and alone.callback:
        group.command("list", help="The same as with no command.")(alone.callback)
