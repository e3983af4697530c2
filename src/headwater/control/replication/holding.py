"""Who holds a replication or a capture, and where a capture can run."""

from headwater.control.services.holding import ServiceLease, is_this_home
from headwater.control.workspace import Workspace
from headwater.store import tables
from headwater.store.captures import StoredCapture


class Lease(ServiceLease):
    """Its capture, if that runs here, has the same holder."""

    table = tables.replications


def is_here(workspace: Workspace, capture: StoredCapture) -> bool:
    """Whether its change log can be reached from this home."""
    return is_this_home(workspace, capture.home)
