"""What every worker does for streams: it keeps those running that were started."""

from collections.abc import Sequence

from sqlalchemy import Connection

from headwater.control.services.holding import is_this_home
from headwater.control.services.supervising import Supervisor
from headwater.control.streams.holding import StreamLease
from headwater.errors import HeadwaterError
from headwater.store import stream_starts, streams
from headwater.store.streams import StoredStream


class StreamSupervisor(Supervisor[StoredStream]):
    noun, module, lease = "stream", "headwater.control.streams.service", StreamLease

    def _wanted(self, store: Connection) -> Sequence[StoredStream]:
        return streams.to_attend(store)

    def _can_run_here(self, store: Connection, stored: StoredStream) -> bool:
        last = stream_starts.last(store, stored.id)
        is_free = last is None or stored.is_afresh or not stored.is_wanted or last.outcome == "finished"
        return is_free or is_this_home(self._workspace, last.home if last else None)

    def _record_fault(self, store: Connection, row_id: str, error: HeadwaterError) -> None:
        from headwater.control.streams.assignments import stream_in, task_of
        from headwater.control.streams.faults import record_fault

        record_fault(store, row_id, stream_in(task_of(store, row_id)), error)
