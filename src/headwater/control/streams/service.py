"""The process of a stream that was started. It ends with its job, and its worker decides what follows."""

import shutil
import threading
import time
from contextlib import suppress
from dataclasses import replace

from headwater.connectors.cancellation import Cancellation
from headwater.control.access.actors import Actor
from headwater.control.lifecycle import in_force
from headwater.control.runs.queueing import check_active
from headwater.control.runs.task import RunRequest, Task
from headwater.control.services.faults import as_fault
from headwater.control.services.holding import is_held
from headwater.control.services.processes import serve_as_child
from headwater.control.streams import faults
from headwater.control.streams.assignments import context_of, request_for, stream_in, task_of
from headwater.control.streams.holding import StreamLease
from headwater.control.streams.recording import Record
from headwater.control.streams.sessions import run_session, stop_left_job
from headwater.control.streams.work import Parting, Work, logic_of
from headwater.control.workspace import Workspace
from headwater.errors import Cancelled, HeadwaterError, LeaseLost, StoreFailed
from headwater.store import audit, resources, streams
from headwater.store.database import clock
from headwater.store.streams import StoredStream

_LOOK_SECONDS = 0.5
_DIRTY_SECONDS = 600
_CHANGED = "a change of its definition or its grants"


class _Service:
    def __init__(self, lease: StreamLease, stop: Cancellation) -> None:
        self._lease, self._workspace, self._stop = lease, lease.workspace, stop
        self._parting, self._dirty_at = Parting(), 0.0
        with self._workspace.store.reading() as store:
            stored = streams.get(store, lease.id)
            assert stored
            self._stored: StoredStream = stored
            self._task = task_of(store, lease.id)
        self._stream = stream_in(self._task)

    def _request(self) -> RunRequest:
        """With its starter's grants as they are now."""
        actor = Actor(self._stored.actor_name, self._stored.actor_id)
        with self._workspace.store.reading() as store:
            check_active(store, actor)
            name = resources.get(store, self._lease.id).name
        task: Task = in_force.stored_task(self._workspace, actor, name)
        if stream_in(task).mode == "batch":
            raise Cancelled("its mode is now batch")
        return request_for(self._workspace, actor, task, self._stored.parameters)

    def serve(self) -> None:
        scratch = self._workspace.scratch(self._lease.holder)
        try:
            try:
                request = self._request() if self._stored.is_wanted else None
            except StoreFailed:
                raise
            except HeadwaterError as refusal:
                # Its job must not go on with what it may no longer have.
                stop_left_job(self._lease, self._task, _CHANGED, self._stop)
                if not isinstance(refusal, Cancelled):
                    raise
                with self._lease.writing() as store:
                    streams.change(store, self._lease.id, is_wanted=False)
                return
            if request is None:
                stop_left_job(self._lease, self._task, self._stored.stopped_by or _CHANGED, self._stop)
                return
            threading.Thread(target=self._watch, args=[request], daemon=True).start()
            self._task, self._stream = request.task, stream_in(request.task)
            run_session(self._lease, self._work(request))
        except (Cancelled, LeaseLost, StoreFailed):
            pass
        except Exception as raised:
            error = as_fault(raised)
            if error.path:
                error.message = self._task.definition.explain(error.path, error.message)
            with suppress(HeadwaterError), self._lease.writing() as store:
                faults.record_fault(store, self._lease.id, self._stream, error)
        finally:
            shutil.rmtree(scratch, ignore_errors=True)

    def _work(self, request: RunRequest) -> Work:
        return Work(
            self._stream,
            context_of(self._workspace, request, self._workspace.scratch(self._lease.holder), self._stop),
            self._stored.actor_name,
            request.task.version,
            is_retry=self._stored.faults > 0,
            parting=lambda: self._parting,
            on_steady=self._on_steady,
            on_dirty=self._on_dirty,
        )

    def _on_steady(self, record: Record) -> None:
        with record.writing() as store:
            faults.record_steady(store, self._lease.id, self._stream)

    def _on_dirty(self, record: Record, count: int) -> None:
        if time.monotonic() >= self._dirty_at:
            self._dirty_at = time.monotonic() + _DIRTY_SECONDS
            with record.writing() as store:
                what = f"set {count:,} dirty row{'s' * (count != 1)} aside"
                faults.alert(store, self._lease.id, self._stream, "dirty_rows", what, "")

    def _watch(self, request: RunRequest) -> None:
        """Each change of a definition, a secret, a user or a grant has an entry in the audit log."""
        seen = None
        while not self._stop.requested:
            try:
                with self._workspace.store.reading() as store:
                    last, stored = audit.last(store), streams.get(store, self._lease.id)
                if last != seen and stored and stored.is_wanted:
                    self._stored = replace(stored, faults=self._stored.faults)
                    if _job_of(now := self._request()) != _job_of(request):
                        break
                    self._stream = stream_in(now.task)
                seen = last
            except StoreFailed:
                pass
            except HeadwaterError:
                break
            time.sleep(_LOOK_SECONDS)
        else:
            return
        self._parting = Parting(_CHANGED)
        self._stop.cancel()


def _job_of(request: RunRequest) -> object:
    task = request.task
    return logic_of(stream_in(task)), request.connections, request.parameters, task.global_parameters


def stop_unwatched(workspace: Workspace, stream_id: str) -> None:
    """Carries out the order to stop a job that no process follows. There may be no worker to do that."""
    lease = StreamLease(workspace, stream_id)
    with workspace.store.writing() as store:
        stored = streams.get(store, stream_id)
        if (
            stored is None
            or stored.is_wanted
            or is_held(stored, clock(store))
            or not lease.take(store, stored)
        ):
            return
    try:
        _Service(lease, Cancellation()).serve()
    finally:
        with workspace.store.writing() as store:
            lease.give_up(store)


if __name__ == "__main__":
    serve_as_child(StreamLease, lambda lease, stop: _Service(lease, stop).serve())
