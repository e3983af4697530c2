"""What every worker does for streams: it keeps those running that were started."""

from collections.abc import Sequence

from sqlalchemy import Connection

from headwater.control.lifecycle.deployed import resource_in_force
from headwater.control.services.holding import is_this_home
from headwater.control.services.supervising import Supervisor
from headwater.control.streams.holding import StreamLease
from headwater.errors import HeadwaterError
from headwater.spec.streams import Stream
from headwater.store import resources, stream_starts, streams
from headwater.store.streams import StoredStream


class StreamSupervisor(Supervisor[StoredStream]):
    noun, module, lease = "stream", "headwater.control.streams.service", StreamLease

    def _wanted(self, store: Connection) -> Sequence[StoredStream]:
        return [stored for stored in streams.to_attend(store) if stored.name is None]

    def _can_run_here(self, store: Connection, stored: StoredStream) -> bool:
        last = stream_starts.last(store, stored.id)
        is_free = last is None or stored.is_afresh or not stored.is_wanted or last.outcome == "finished"
        return is_free or is_this_home(self._workspace, last.home if last else None)

    def _record_fault(self, store: Connection, row_id: str, error: HeadwaterError) -> None:
        from headwater.control.streams.faults import record_fault

        if isinstance(stream := resource_in_force(store, resources.get(store, row_id)), Stream):
            record_fault(store, row_id, stream, error)
