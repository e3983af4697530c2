"""What every worker does for replications: it runs the deployed ones, and drops captures that are left."""

import threading
import time
from collections.abc import Sequence
from contextlib import suppress

from sqlalchemy import Connection

from headwater.control.lifecycle.deployed import resource_in_force
from headwater.control.replication import faults, releasing
from headwater.control.replication.assignments import deployed_assignment
from headwater.control.replication.holding import Lease, is_here
from headwater.control.services.holding import is_held
from headwater.control.services.supervising import Supervisor
from headwater.control.workspace import Workspace
from headwater.errors import Cancelled, HeadwaterError
from headwater.spec.replications import Replication
from headwater.store import captures, replications, resources
from headwater.store.database import clock
from headwater.store.replications import StoredReplication

_RELEASE_SECONDS = 60


class ReplicationSupervisor(Supervisor[StoredReplication]):
    noun, module, lease = "replication", "headwater.control.replication.service", Lease

    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace)
        self._released_at: dict[str, float] = {}
        self._releasing: threading.Thread | None = None

    def _wanted(self, store: Connection) -> Sequence[StoredReplication]:
        return replications.in_force(store)

    def _can_run_here(self, store: Connection, stored: StoredReplication) -> bool:
        capture = captures.get(store, stored.capture_id or "")
        return capture is None or is_here(self._workspace, capture)

    def _check(self, row_id: str) -> None:
        deployed_assignment(self._workspace, row_id)

    def _record_fault(self, store: Connection, row_id: str, error: HeadwaterError) -> None:
        if isinstance(spec := resource_in_force(store, resources.get(store, row_id)), Replication):
            faults.record_fault(store, row_id, spec, error)

    def _look(self) -> None:
        super()._look()
        with self._workspace.store.reading() as store:
            left = [capture for capture in captures.left(store) if not is_held(capture, clock(store))]
        self._release(left)

    def _release(self, left: list[captures.StoredCapture]) -> None:
        """In a thread, since a source that is down answers slowly."""
        now = time.monotonic()
        self._released_at = {c.id: self._released_at[c.id] for c in left if c.id in self._released_at}
        due = [
            c
            for c in left
            if c.id not in self._released_at or now > self._released_at[c.id] + _RELEASE_SECONDS
        ]
        if not due or (self._releasing and self._releasing.is_alive()):
            return

        def release() -> None:
            with self._complaints.about(f"releasing {due[0].id}"), suppress(Cancelled):
                releasing.release(self._workspace, due[0], self._cancellation, here=False)

        self._released_at[due[0].id] = now
        self._releasing = threading.Thread(target=release, daemon=True)
        self._releasing.start()
