"""`headwater backup`, `restore` and `key`."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Argument, Option

from headwater.cli.layout import json_text, table
from headwater.cli.options import Json, has_command
from headwater.errors import DefinitionError, printable

if TYPE_CHECKING:
    from headwater.control.backups.keys import KeyStanding
    from headwater.control.backups.taking import BackupInfo
    from headwater.control.settings import Settings

File = Annotated[Path, Argument(metavar="FILE", help="The backup, a zip.")]
key = typer.Typer(help="Show or rotate the key that encrypts secrets.", rich_markup_mode=None)


def _settings() -> "Settings":
    from headwater.control.settings import load_settings

    if (settings := load_settings()).server:
        raise DefinitionError("this works on a home, and not with the setting server")
    return settings


def _report(done: str, backup: "BackupInfo", as_json: bool, keyless: str = "without the key") -> None:
    for warning in backup.warnings:
        typer.echo(printable(f"warning: {warning}"), err=True)
    counts = ", ".join(f"{name}: {backup.rows.get(name, 0):,}" for name in ("resources", "runs"))
    size = f"{backup.size:,} bytes"
    line = (
        f"{done} {backup.file} ({size}, {'with the key' if backup.has_key else keyless}), "
        f"taken at {backup.taken_at.astimezone():%Y-%m-%d %H:%M:%S} by Headwater {backup.version}; {counts}"
    )
    typer.echo(json_text(backup) if as_json else printable(line))


def backup(
    file: File,
    with_key: Annotated[
        bool, Option("--with-key", help="Add the key. Whoever has the file can then read every secret.")
    ] = False,
    as_json: Json = False,
) -> None:
    """Write the store and the home's state to one file, while they are in use."""
    from headwater.control.backups.taking import take_backup
    from headwater.control.workspace import Workspace

    taken = take_backup(Workspace(_settings()), file, with_key=with_key)
    _report("wrote", taken, as_json, keyless="this home has no key" if with_key else "without the key")


def restore(
    file: File,
    verify: Annotated[bool, Option("--verify", help="Only read all of the file, and check it.")] = False,
    hold: Annotated[
        bool | None,
        Option(
            "--hold/--no-hold",
            help="Start no schedule, replication or stream until headwater resume: for a copy whose original "
            "may still run. A terminal asks; otherwise there is no hold.",
        ),
    ] = None,
    as_json: Json = False,
) -> None:
    """Fill an empty home and store from a backup."""
    from headwater.control.access.actors import local_actor
    from headwater.control.backups.restoring import restore_backup
    from headwater.control.backups.taking import verify_backup

    if verify:
        _report("verified", verify_backup(file), as_json)
        return
    settings = _settings()
    if hold is None and sys.stdin is not None and sys.stdin.isatty() and not as_json:
        hold = not typer.confirm(
            "Has the original stopped for good, so that this one may do its work?", err=True
        )
    _report("restored", restore_backup(settings, local_actor(), file, hold=bool(hold)), as_json)


def resume() -> None:
    """End the hold of restore --hold.

    Schedules, replications and streams go on from now.
    """
    from headwater.cli import desk
    from headwater.control.backups.holding import resume_installation

    desk.call(resume_installation)


def _show(found: "KeyStanding", as_json: bool) -> None:
    header = ["keys", "secrets under the first", "under an older one", "under none of them"]
    row = [found.keys, found.current, found.older, found.unopenable]
    typer.echo(json_text(found) if as_json else table(header, [row]))


@key.callback(invoke_without_command=True)
def show_key(context: typer.Context, as_json: Json = False) -> None:
    if has_command(context):
        return
    from headwater.control.backups.keys import key_standing
    from headwater.control.workspace import open_workspace

    with open_workspace(_settings()) as workspace:
        _show(key_standing(workspace), as_json)


@key.command()
def new() -> None:
    """Print a new random key, for the setting secret_key. It changes nothing."""
    from headwater.store.vault import new_key

    typer.echo(new_key())


@key.command()
def rotate(as_json: Json = False) -> None:
    """Encrypt every secret under a new key. The old keys are kept, for reading."""
    from headwater.control.access.actors import local_actor
    from headwater.control.backups.keys import rotate_key
    from headwater.control.workspace import open_workspace

    with open_workspace(_settings()) as workspace:
        _show(rotate_key(workspace, local_actor()), as_json)


@key.command()
def forget(as_json: Json = False) -> None:
    """Remove the old keys from secret.key. Earlier backups that have no key of their own need them."""
    from headwater.control.access.actors import local_actor
    from headwater.control.backups.keys import forget_old_keys
    from headwater.control.workspace import open_workspace

    with open_workspace(_settings()) as workspace:
        _show(forget_old_keys(workspace, local_actor()), as_json)
