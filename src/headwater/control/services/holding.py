"""Who holds a service."""

import shutil
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime, timedelta
from typing import ClassVar

from sqlalchemy import Connection, Table

from headwater.control.runs.recovery import is_alive, this_process
from headwater.control.workspace import Workspace
from headwater.errors import LeaseLost
from headwater.store import leases
from headwater.store.database import clock
from headwater.store.leases import Leased
from headwater.store.vault import create_once

_HOME_ID = "home.id"
_STARTING_SECONDS = 30
"""The least that a process has to start, before it first renews its lease."""


def is_held(leased: Leased, now: datetime) -> bool:
    """A process on this machine that has died loses its leases at once."""
    if leased.lease_until is None or leased.lease_until < now:
        return False
    return not _has_died(leased)


def _has_died(leased: Leased) -> bool:
    return leased.machine == this_process().machine and not is_alive(leased.pid or 0)


class ServiceLease:
    """This process's claim on one row of a table."""

    table: ClassVar[Table]

    def __init__(self, workspace: Workspace, row_id: str, holder: str | None = None) -> None:
        self.workspace, self.id, self.holder = workspace, row_id, holder or str(uuid.uuid4())

    def on(self, store: Connection, row_id: str, least_seconds: int = 0) -> Leased:
        """From now."""
        own, length = (
            this_process(),
            timedelta(seconds=max(self.workspace.settings.lease_seconds, least_seconds)),
        )
        place = {"host": own.host, "machine": own.machine}
        return Leased(id=row_id, holder=self.holder, pid=own.pid, lease_until=clock(store) + length, **place)

    def take(self, store: Connection, before: Leased) -> bool:
        is_taken = leases.take(store, self.table, before, self.on(store, self.id, _STARTING_SECONDS))
        if is_taken and before.holder and _has_died(before):
            remove_scratch(self.workspace, before.holder)
        return is_taken

    @contextmanager
    def writing(self, *, edits: bool = False) -> Iterator[Connection]:
        """A transaction that renews the lease, or raises."""
        with self.workspace.store.editing() if edits else self.workspace.store.writing() as store:
            if not leases.renew(store, self.table, self.on(store, self.id)):
                raise LeaseLost("it was taken over or deleted while its process was paused or cut off")
            yield store

    def give_up(self, store: Connection) -> bool:
        return leases.give_up(store, self.table, self.id, self.holder)


def remove_scratch(workspace: Workspace, holder: str) -> None:
    """Of a process that has ended. One that is killed again and again would otherwise fill the disk."""
    shutil.rmtree(workspace.scratch(holder), ignore_errors=True)


def home_id(workspace: Workspace) -> str:
    """A host's name will not do: a container's changes, and one host can have several homes."""
    if home_id_if_any(workspace) is None:
        create_once(workspace.settings.home / _HOME_ID, str(uuid.uuid4()).encode())
    return home_id_if_any(workspace) or ""


def home_id_if_any(workspace: Workspace) -> str | None:
    file = workspace.settings.home / _HOME_ID
    return file.read_text().strip() if file.exists() else None


def is_this_home(workspace: Workspace, home: str | None) -> bool:
    """None is any."""
    return not workspace.settings.store or home in (None, home_id_if_any(workspace))
