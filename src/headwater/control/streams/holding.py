"""Who holds a stream."""

import fcntl
import shutil
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from sqlalchemy import Connection

from headwater.control.services.holding import ServiceLease, is_held
from headwater.control.workspace import Workspace
from headwater.errors import ConnectionFailed
from headwater.store import stream_starts, tables
from headwater.store.database import clock
from headwater.store.streams import StoredStream

_NAMES = uuid.UUID("0b6f3c52-7d0e-4f7b-8f0c-52a1d3c9e7a4")


class StreamLease(ServiceLease):
    table = tables.streams


def id_by_name(name: str) -> str:
    """Of a stream that is not stored."""
    return str(uuid.uuid5(_NAMES, name))


def has_job(store: Connection, stored: StoredStream) -> bool:
    """Or may have, on a cluster that nobody watches."""
    last = stream_starts.last(store, stored.id)
    return is_held(stored, clock(store)) or bool(last and last.outcome is None and last.cluster_host)


def local_folder(workspace: Workspace, stream_id: str) -> Path:
    """Of its state, when it runs on a local cluster."""
    return workspace.settings.home / "streams" / stream_id


def remove_state(workspace: Workspace, stream_id: str) -> None:
    shutil.rmtree(local_folder(workspace, stream_id), ignore_errors=True)


@contextmanager
def alone_in(folder: Path) -> Iterator[None]:
    """A process that is paused loses its lease, while its cluster goes on with the job."""
    folder.mkdir(parents=True, exist_ok=True)
    with (folder / "lock").open("w") as lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise ConnectionFailed("a process that has lost its lease still runs its cluster") from None
        yield
