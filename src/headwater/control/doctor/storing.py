"""The store, its key and its clock."""

import os
import shlex
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from pathlib import Path

from headwater.control.backups.keys import key_standing
from headwater.control.doctor.findings import Finding, fault, ok, size_text, warning
from headwater.control.workspace import Workspace
from headwater.errors import HeadwaterError, StoreFailed
from headwater.store import audit
from headwater.store.database import clock
from headwater.store.health import health_of
from headwater.store.revisions import is_current

_FEW_CONNECTIONS = 10
_ADRIFT = timedelta(seconds=2)
_FAR_ADRIFT = timedelta(seconds=60)
_RESTORE = (
    "stop Headwater, move the home aside, copy its secret.key and headwater.toml into a new one, "
    "and run headwater restore with the latest backup"
)
_SET_CLOCK = "keep the clocks set by NTP, as with timedatectl set-ntp true"


def _is_closed(file: Path) -> bool:
    return os.access(file, os.F_OK) and not os.access(file, os.R_OK | os.W_OK)


def store(workspace: Workspace) -> tuple[list[Finding], bool]:
    """With whether it can be looked into as it is."""
    # Even to read it, SQLite would leave files of this user's beside it, which shut its owner out.
    if isinstance(place := workspace.store_place, Path) and _is_closed(place):
        mend = "run Headwater as its owner, or give it to this user with chown and chmod"
        return [fault("store", f"this user cannot read and write {place}", mend)], False
    try:
        found = health_of(place)
    except StoreFailed as error:
        mend = "start its server, or correct the setting store"
        if isinstance(place, Path):
            mend = f"let this user read and write it; if it is damaged, {_RESTORE}"
        return [fault("store", error.message, mend)], False
    except HeadwaterError as error:
        mend = "correct HEADWATER_HOME or the setting store, or run the release that wrote it"
        return [fault("store", error.message, mend)], False
    troubles = []
    if found.damage:
        return [fault("store", f"{found.name} is damaged: {found.damage}", _RESTORE)], False
    if found.is_read_only:
        mend = "name the primary server in the setting store"
        return [fault("store", f"{found.name} takes no writes", mend)], False
    if not found.is_durable:
        message = "a crash of its server can lose what was committed"
        troubles.append(warning("store", message, "turn on fsync and synchronous_commit there"))
    if found.free_connections is not None and found.free_connections < _FEW_CONNECTIONS:
        message = f"its server takes only {max(found.free_connections, 0)} more connections"
        troubles.append(warning("store", message, "raise max_connections there; each run needs one or two"))
    if found.revision is None:
        return [ok("store", f"{found.name} holds nothing yet"), *troubles], False
    if not is_current(found.revision):
        message = f"{found.name} is of an older release, so what it holds was not examined"
        mend = "stop all older processes; the next command backs it up and upgrades it"
        return [warning("store", message, mend), *troubles], False
    return [ok("store", f"{found.name}, {size_text(found.size)}"), *troubles], True


def key(workspace: Workspace) -> Iterator[Finding]:
    file, place = workspace.vault.key_file, workspace.vault.source
    mend = f"put the key that the store was used with in {file} or HEADWATER_SECRET_KEY"
    try:
        found = key_standing(workspace)
    except (HeadwaterError, OSError) as error:
        yield fault("key", str(error), mend)
        return
    total = found.current + found.older + found.unopenable
    if found.unopenable:
        message = f"{found.unopenable:,} of {total:,} secrets do not open with {place}"
        yield fault("key", message, f"{mend}; if it is lost, apply them again with --force")
    else:
        yield ok("key", f"{place} opens every secret" if total else "no secret is stored")
    if not workspace.settings.secret_key and file.exists() and file.stat().st_mode & 0o007:
        yield warning("key", f"every user may read {file}", f"chmod 600 {shlex.quote(str(file))}")


def clocks(workspace: Workspace) -> Iterator[Finding]:
    with workspace.store.reading() as connection:
        before, now, after = datetime.now(UTC), clock(connection), datetime.now(UTC)
        latest = [entry.time for _, entry in audit.latest(connection, None, None, None, 1)]
    # The store's reading was taken somewhere between ours.
    apart = max(before - now, now - after)
    if apart > _ADRIFT:
        message = f"this machine is {apart.total_seconds():,.0f} s {'ahead of' if before > now else 'behind'}"
        yield (fault if apart > _FAR_ADRIFT else warning)(
            "clock", f"{message} the store's server", _SET_CLOCK
        )
    elif latest and latest[0] - now > _FAR_ADRIFT:
        message = (
            f"it is {now:%Y-%m-%d %H:%M} UTC, but the last change was made at {latest[0]:%Y-%m-%d %H:%M}"
        )
        yield fault("clock", message, f"{_SET_CLOCK}; if it is right now, the next change ends this")
    else:
        yield ok("clock", f"{now:%Y-%m-%d %H:%M:%S} UTC")
