"""The process of a deployed replication. It ends when that changes, and its worker then starts another."""

import gc
import threading
from contextlib import suppress

from headwater.connectors.cancellation import Cancellation
from headwater.control.replication import faults
from headwater.control.replication.assignments import Assignment, deployed_assignment
from headwater.control.replication.holding import Lease
from headwater.control.replication.sessions import Elsewhere, Manner, run_session
from headwater.control.services.faults import as_fault
from headwater.control.services.processes import serve_as_child
from headwater.errors import HeadwaterError, LeaseLost, StoreFailed
from headwater.store import audit, replications

_LOOK_SECONDS = 0.25
_UNDO_SECONDS = 20


def _serve(lease: Lease, work: Assignment, stop: Cancellation) -> None:
    try:
        run_session(lease, work, Manner(), stop)
    except (Elsewhere, LeaseLost, StoreFailed):
        pass
    except Exception as error:
        with suppress(HeadwaterError), lease.writing() as store:
            if not (stored := replications.get(store, lease.id)) or not stored.has_given_up:
                faults.record_fault(store, lease.id, work.spec, as_fault(error))


def _watch(lease: Lease, work: Assignment, working: threading.Thread, stop: Cancellation) -> None:
    """Each change of a definition, a secret, a user or a grant has an entry in the audit log."""
    seen = None
    while working.is_alive() and not stop.requested:
        try:
            with lease.workspace.store.reading() as store:
                last = audit.last(store)
            if last != seen and deployed_assignment(lease.workspace, lease.id) != work:
                return
            seen = last
        except StoreFailed:
            pass
        except HeadwaterError:
            return
        working.join(_LOOK_SECONDS)


def _attend(lease: Lease, stop: Cancellation) -> None:
    if work := deployed_assignment(lease.workspace, lease.id):
        gc.freeze()
        (working := threading.Thread(target=_serve, args=(lease, work, stop), daemon=True)).start()
        _watch(lease, work, working, stop)
        stop.cancel()
        working.join(_UNDO_SECONDS)


if __name__ == "__main__":
    serve_as_child(Lease, _attend)
