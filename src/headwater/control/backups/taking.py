"""Takes a backup of a home that may be running, and verifies one."""

import logging
import os
from contextlib import ExitStack, closing
from dataclasses import dataclass, field
from datetime import datetime
from itertools import chain
from pathlib import Path

from headwater.control.backups import archives, home_files
from headwater.control.backups.archives import FileEntry, Manifest
from headwater.control.services.holding import home_id_if_any
from headwater.control.workspace import Workspace
from headwater.errors import Conflict, HeadwaterError, StoreFailed
from headwater.store import captures
from headwater.store.backups.snapshots import Snapshot, open_snapshot
from headwater.store.revisions import is_current
from headwater.store.vault import replacing, text_of
from headwater.version import __version__


@dataclass(frozen=True)
class BackupInfo:
    file: str
    size: int
    taken_at: datetime
    version: str
    """Of the Headwater that took it."""
    revision: str
    has_key: bool
    rows: dict[str, int]
    """By table."""
    files: int
    warnings: list[str] = field(default_factory=list)


def info_of(path: Path, manifest: Manifest, warnings: list[str]) -> BackupInfo:
    rows = {name: table.rows for name, table in manifest.tables.items()}
    versions = manifest.version, manifest.revision
    size, files = path.stat().st_size, len(manifest.files)
    return BackupInfo(str(path), size, manifest.taken_at, *versions, manifest.has_key, rows, files, warnings)


def take_backup(workspace: Workspace, path: Path, *, with_key: bool = False) -> BackupInfo:
    """It replaces an earlier backup of that name, and no other file. The store is not migrated."""
    try:
        if path.exists() and not (path.is_file() and (not path.stat().st_size or archives.is_backup(path))):
            raise Conflict(f"{path} exists, and is not a backup; give another name")
        with replacing(path.resolve()) as file, archives.writing(file) as writer:
            manifest, warnings = _write(workspace, writer, with_key)
    except OSError as error:
        other = error.filename and Path(error.filename).parent != path.resolve().parent
        cause = f"{error.filename}: {error.strerror}" if other else error.strerror
        raise HeadwaterError(f"cannot write the backup {path}: {cause}") from None
    return info_of(path, manifest, warnings)


def _write(workspace: Workspace, writer: archives.Writer, with_key: bool) -> tuple[Manifest, list[str]]:
    home, tables, files = workspace.settings.home, {}, {}
    with ExitStack() as stack:
        # The files are no older than the rows, so they have all that those speak of.
        with open_snapshot(workspace.store_place) as snapshot:
            keys = workspace.vault.keys() if with_key else None
            states = stack.enter_context(home_files.stream_states(home))
            for name, fields in snapshot.schema.items():
                with closing(snapshot.rows(name)) as rows:
                    tables[name] = writer.add_table(name, fields, rows)
            counters, warnings = snapshot.counters(), _warnings(workspace, snapshot, keys)
        for path, file, size in chain(states, home_files.change_logs(home)):
            files[path] = FileEntry(writer.add_file(path, file, size), os.fstat(file.fileno()).st_mtime_ns)
    manifest = Manifest(
        archives.FORMAT,
        __version__,
        snapshot.revision,
        snapshot.time,
        snapshot.system,
        home_id_if_any(workspace),
        bool(keys),
        tables,
        counters,
        files,
    )
    writer.finish(manifest, text_of(keys or ()))
    return manifest, warnings


def _warnings(workspace: Workspace, snapshot: Snapshot, keys: list[bytes] | None) -> list[str]:
    from headwater.control.backups.keys import standing

    if not is_current(snapshot.revision):
        return []
    found = [
        f"the change log of {capture.id} is in a home on {capture.home_host}, and so is not in this backup"
        for capture in captures.every(snapshot.connection)
        if workspace.settings.store and capture.home not in (None, home_id_if_any(workspace))
    ]
    if keys is not None and (count := standing(snapshot.connection, keys).unopenable):
        found.append(
            f"the key in {workspace.vault.source} is missing, or does not open {count:,} of the secrets"
        )
    return found


def verify_backup(path: Path) -> BackupInfo:
    with archives.open_backup(path) as backup:
        backup.verify()
        return info_of(path, backup.manifest, [])


def back_up_before_upgrade(workspace: Workspace, revision: str) -> None:
    """Under the lock of the migration, so one process does it."""
    path = workspace.settings.home / "backups" / f"before-upgrade-from-{revision}.zip"
    logging.getLogger("headwater.store").warning("backing the store up to %s before it is migrated", path)
    try:
        path.parent.mkdir(mode=0o700, exist_ok=True)
        for left in path.parent.glob(f"{path.name}.*.partial"):
            left.unlink()
        take_backup(workspace, path)
    except (HeadwaterError, OSError) as error:
        raise StoreFailed(
            f"the store was not migrated, since it could not be backed up first: {error}. Make room; or take "
            "a backup elsewhere with headwater backup, and set HEADWATER_UPGRADE_BACKUP=false"
        ) from None
