"""What every worker does for a kind of service: it starts those that are wanted and that nobody runs."""

import json
import subprocess
import sys
import threading
import time
from abc import ABC, abstractmethod
from collections.abc import Sequence
from contextlib import suppress
from datetime import datetime
from typing import ClassVar, Generic, NamedTuple, TypeVar

from sqlalchemy import Connection

from headwater.connectors.cancellation import Cancellation
from headwater.control.backups import holding
from headwater.control.runs.duties import Complaints, log
from headwater.control.runs.runners import how_it_ended
from headwater.control.services.faults import ProcessLost, as_fault
from headwater.control.services.holding import ServiceLease, is_held, remove_scratch
from headwater.control.settings import settings_for_child
from headwater.control.workspace import Workspace
from headwater.errors import HeadwaterError, LeaseLost, StoreFailed
from headwater.store.database import clock
from headwater.store.leases import Served

S = TypeVar("S", bound=Served)
_LOOK_SECONDS = 0.25
_GRACE_SECONDS = 2
"""While the store was away, no lease could be renewed. A holder that is alive does so within this."""
_PARTING_SECONDS = 25


class _Child(NamedTuple):
    lease: ServiceLease
    process: subprocess.Popen[str]


class Supervisor(ABC, Generic[S]):
    noun: ClassVar[str]
    module: ClassVar[str]
    """That of its processes."""
    lease: ClassVar[type[ServiceLease]]

    def __init__(self, workspace: Workspace) -> None:
        self._workspace, self._complaints = workspace, Complaints()
        self._children: dict[str, _Child] = {}
        self._lapsed: dict[str, float] = {}
        self._ousted: dict[str, float] = {}
        self._cancellation = Cancellation()

    @abstractmethod
    def _wanted(self, store: Connection) -> Sequence[S]:
        """A process of any other is ended."""

    @abstractmethod
    def _can_run_here(self, store: Connection, stored: S) -> bool: ...

    @abstractmethod
    def _record_fault(self, store: Connection, row_id: str, error: HeadwaterError) -> None: ...

    def _check(self, row_id: str) -> None:
        """What would fail in its process at once is not worth one."""

    def serve(self, stopping: threading.Event) -> None:
        waits = True
        while not stopping.is_set():
            with self._complaints.about(f"supervising {self.noun}s"):
                if not (waits := waits and self._is_on_hold()):
                    self._look()
            stopping.wait(_LOOK_SECONDS)
        self._cancellation.cancel()
        self._dismiss_all()

    def _is_on_hold(self) -> bool:
        with self._workspace.store.reading() as store:
            return holding.is_on_hold(store)

    def _look(self) -> None:
        for child in [child for child in self._children.values() if child.process.poll() is not None]:
            self._bury(child)
        with self._workspace.store.reading() as store:
            now, wanted = clock(store), self._wanted(store)
            free = [stored for stored in wanted if self._may_start(store, stored, now)]
        self._end_ousted([stored for stored in wanted if not self._is_silent(stored, now)])
        self._lapsed = {s.id: self._lapsed.get(s.id, time.monotonic()) for s in free if _has_lapsed(s, now)}
        # One at a time, so that the workers share them. The one that has waited longest goes first.
        ready = [
            s for s in free if time.monotonic() - self._lapsed.get(s.id, -_GRACE_SECONDS) >= _GRACE_SECONDS
        ]
        if ready:
            self._start(
                min(ready, key=lambda stored: (stored.not_before is not None, stored.not_before or now))
            )

    def _is_silent(self, stored: S, now: datetime) -> bool:
        """With no other worker, nobody would take its place."""
        return stored.id in self._children and _has_lapsed(stored, now)

    def _may_start(self, store: Connection, stored: S, now: datetime) -> bool:
        if stored.id in self._children or stored.has_given_up or (stored.not_before or now) > now:
            return False
        if is_held(stored, now) or not self._workspace.settings.parallel_runs:
            return False
        return self._can_run_here(store, stored)

    def _start(self, stored: S) -> None:
        lease = self.lease(self._workspace, stored.id)
        with self._workspace.store.writing() as store:
            if not lease.take(store, stored):
                return
        try:
            self._check(stored.id)
            # In a session of its own, so that Ctrl-C reaches only the worker.
            process = subprocess.Popen(
                [sys.executable, "-P", "-m", self.module],
                stdin=subprocess.PIPE,
                stdout=subprocess.DEVNULL,
                text=True,
                start_new_session=True,
            )
        except (HeadwaterError, OSError) as error:
            self._close(lease, as_fault(error))
            return
        self._children[stored.id] = _Child(lease, process)
        given = {"settings": settings_for_child(self._workspace.settings), "holder": lease.holder}
        with suppress(OSError):
            print(json.dumps(given | {"id": stored.id}), file=process.stdin, flush=True)
        log.info("%s %s: started", self.noun, stored.id[:8])

    def _bury(self, child: _Child) -> None:
        code = child.process.returncode
        self._close(child.lease, ProcessLost(f"its process {how_it_ended(code)}") if code else None)
        _hang_up(self._children.pop(child.lease.id))

    def _close(self, lease: ServiceLease, error: HeadwaterError | None) -> None:
        remove_scratch(self._workspace, lease.holder)
        with suppress(LeaseLost), lease.writing() as store:
            if error:
                self._record_fault(store, lease.id, error)
            lease.give_up(store)

    def _end_ousted(self, wanted: Sequence[S]) -> None:
        """A process that is stuck or paused cannot learn by itself that it is no longer wanted."""
        holders, now = {stored.holder for stored in wanted}, time.monotonic()
        over = [child for child in self._children.values() if child.lease.holder not in holders]
        self._ousted = {child.lease.holder: self._ousted.get(child.lease.holder, now) for child in over}
        for child in over:
            if now > self._ousted[child.lease.holder] + _PARTING_SECONDS:
                child.process.kill()

    def _dismiss_all(self) -> None:
        deadline = time.monotonic() + _PARTING_SECONDS
        for child in self._children.values():
            _hang_up(child)
        for child in self._children.values():
            with suppress(subprocess.TimeoutExpired):
                child.process.wait(max(deadline - time.monotonic(), 0))
            child.process.kill()
            child.process.wait()
            with suppress(StoreFailed):
                self._close(child.lease, None)


def _has_lapsed(stored: Served, now: datetime) -> bool:
    return stored.lease_until is not None and stored.lease_until < now


def _hang_up(child: _Child) -> None:
    assert child.process.stdin
    with suppress(OSError):
        child.process.stdin.close()
