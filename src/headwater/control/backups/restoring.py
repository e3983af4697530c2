"""Restores a backup into an empty home and store, wholly or not at all."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from pathlib import Path

from sqlalchemy import Connection

from headwater.control.access.actors import Actor
from headwater.control.backups import placing
from headwater.control.backups.archives import Backup, open_backup
from headwater.control.backups.holding import set_held
from headwater.control.backups.keys import standing
from headwater.control.backups.settling import settle
from headwater.control.backups.taking import BackupInfo, info_of
from headwater.control.lifecycle.editing import Editing
from headwater.control.runs.recovery import this_process
from headwater.control.services.holding import home_id
from headwater.control.settings import Settings
from headwater.control.workspace import Workspace, open_workspace
from headwater.errors import Conflict, HeadwaterError
from headwater.store import captures
from headwater.store.backups import leftovers
from headwater.store.backups.filling import Filling, open_filling
from headwater.store.vault import keys_in


def restore_backup(settings: Settings, actor: Actor, path: Path, *, hold: bool = False) -> BackupInfo:
    with open_backup(path) as backup:
        # Before the home is so much as made.
        backup.verify()
        with open_workspace(settings) as workspace, placing.alone_in(settings.home):
            try:
                return info_of(path, backup.manifest, _restore(workspace, actor, backup, hold))
            except OSError as error:
                raise HeadwaterError(f"cannot restore into {settings.home}: {error.strerror}") from None


def _restore(workspace: Workspace, actor: Actor, backup: Backup, hold: bool) -> list[str]:
    home, vault = workspace.settings.home, workspace.vault
    with open_filling(workspace.store_place) as filling, ExitStack() as undoing:
        filling.clear()
        placing.check_room(home, filling.name)
        keys = _keys(workspace, backup)
        # Not after a commit that fails, since that may yet have happened.
        undoing.callback(placing.remove, home)
        placing.place(home, filling.name, backup)
        warnings = _fill(workspace, actor, backup, filling, hold)
        warnings += _of_secrets(workspace, filling.connection, keys)
        if keys and not vault.keys():
            vault.keep(keys)
        undoing.pop_all()
    placing.keep(home)
    return warnings


def _keys(workspace: Workspace, backup: Backup) -> list[bytes]:
    """Those that the home will have. One that it has is never replaced, since it may be another store's."""
    own, text = workspace.vault.keys(), backup.key()
    given = keys_in(text, f"the key in {backup.path}") if text else []
    if own and given and given[0] not in own:
        raise Conflict(
            f"{workspace.vault.source} has another key than the backup; take it away to use the backup's"
        )
    return own or given


def _fill(workspace: Workspace, actor: Actor, backup: Backup, filling: Filling, hold: bool) -> list[str]:
    manifest, store = backup.manifest, filling.connection
    altered = filling.fill(manifest.revision, backup.tables, backup.rows, manifest.counters)
    warnings = [f"values of {column} were changed to fit PostgreSQL" for column in altered]
    warnings += _adopt(workspace, store, backup)
    detail = f"taken at {manifest.taken_at:%Y-%m-%d %H:%M:%S} UTC by Headwater {manifest.version}"
    edit = Editing(workspace, store, actor)
    edit.note_of("restore", "backup", "backup", backup.path.name, detail)
    set_held(edit, hold)
    return warnings + settle(store)


def _adopt(workspace: Workspace, store: Connection, backup: Backup) -> Iterator[str]:
    """This home takes the place of the one whose files the backup has."""
    manifest, own = backup.manifest, home_id(workspace)
    # A store in SQLite has only one home, whatever ids that has had.
    if (is_only := manifest.system == "sqlite") or manifest.home:
        leftovers.repin(store, None if is_only else manifest.home, own, this_process().host)
    leftovers.move_streams(store, own, workspace.settings.home / "streams")
    for capture in captures.every(store):
        if capture.home not in (None, own):
            yield f"the change log of {capture.id} is in a home on {capture.home_host}, not in the backup"


def _of_secrets(workspace: Workspace, store: Connection, keys: Sequence[bytes]) -> Iterator[str]:
    if not (count := standing(store, keys).unopenable):
        return
    vault = workspace.vault
    cause = (
        f"the key in {vault.source} is not the one that they were encrypted with"
        if vault.keys()
        else "they were not encrypted with the backup's key"
        if keys
        else "the backup has no key"
    )
    yield (
        f"{count:,} of its secrets, such as the passwords of connections, will not open: {cause}. "
        f"Add the lines of the original's secret.key, as it was then, to {vault.key_file}; "
        "or if the key is a setting, add them to HEADWATER_SECRET_KEY"
    )
