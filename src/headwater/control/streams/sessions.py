"""One process's time with a stream whose lease it holds: it finds the job or submits one, and sees it end."""

import socket
import threading
import uuid
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path

from headwater.connectors.cancellation import Cancellation
from headwater.connectors.flink.planner import Planner
from headwater.connectors.flink.session import open_session
from headwater.control.access.actors import local_actor
from headwater.control.lifecycle import in_force
from headwater.control.runs.task import Task
from headwater.control.services.faults import as_fault
from headwater.control.services.holding import home_id, is_this_home
from headwater.control.streams.assignments import stream_in
from headwater.control.streams.following import Follower
from headwater.control.streams.holding import StreamLease, alone_in, local_folder
from headwater.control.streams.recording import Record
from headwater.control.streams.relays import relaying
from headwater.control.streams.work import Parting, Work
from headwater.engine.context import StepContext, Unobserved
from headwater.engine.sessions import Sessions
from headwater.engine.streams import jobs
from headwater.engine.streams.engines import cluster_at, cluster_named, open_engine
from headwater.engine.streams.payloads import payload_of
from headwater.engine.streams.programs import Prepared, prepare, secrets_of
from headwater.engine.streams.state import StateFolder
from headwater.engine.streams.tables.declaring import Tables
from headwater.errors import BuildError, Cancelled, ConnectionFailed, HeadwaterError, StoreFailed
from headwater.spec.connections import Connection
from headwater.spec.kinds import JOB
from headwater.spec.systems.flink import FlinkConnection
from headwater.store import stream_starts, streams
from headwater.store.stream_starts import How, StoredStart
from headwater.store.streams import StoredStream

_TICK_SECONDS = 0.5


def run_session(lease: StreamLease, work: Work) -> None:
    """Returns when the job has finished. Raises `Cancelled` if it was stopped, or left to run."""
    with work.context.cancellation.child() as cancellation:
        session = _Session(lease, work, cancellation)
        with session.ticking():
            session.run()


def stop_left_job(lease: StreamLease, task: Task, by: str, cancellation: Cancellation) -> None:
    """That of a stream which is not to run, or may not. Its connections only say which passwords to hide."""
    with lease.writing() as store:
        streams.change(store, lease.id, stopped_by=by)
    known: dict[str, Connection] = {}
    with suppress(HeadwaterError):
        known = in_force.equipped(lease.workspace, local_actor(), task)[1]
    context = StepContext(known, {}, Unobserved(), cancellation, "UTC", 0, Path(), "", Sessions(cancellation))
    try:
        with suppress(Cancelled):
            run_session(lease, Work(stream_in(task), context, by))
    finally:
        with lease.writing() as store:
            if (stored := streams.get(store, lease.id)) and stored.is_wanted:
                streams.change(store, lease.id, **streams.NOT_STOPPED)


class _Session:
    def __init__(self, lease: StreamLease, work: Work, cancellation: Cancellation) -> None:
        self._lease, self._work, self._workspace = lease, work, lease.workspace
        self._record = Record(lease, work.context.observer, work.stream.control.log_level)
        self._context = replace(work.context, observer=self._record, cancellation=cancellation)
        self._order: Parting | None = None
        self._has_begun = False
        """From then on, an order to start afresh is a new one."""
        self._is_batch = work.stream.mode == "batch"

    @contextmanager
    def ticking(self) -> Iterator[None]:
        over = threading.Event()

        def tick() -> None:
            while not over.wait(_TICK_SECONDS):
                has_begun = self._has_begun
                self._obey(self._record.tick(), has_begun=has_begun)

        (thread := threading.Thread(target=tick, daemon=True)).start()
        try:
            yield
        finally:
            over.set()
            thread.join()
            self._record.tick()

    def _obey(self, stored: StoredStream | None, *, has_begun: bool = False) -> None:
        if stored and (stored.stopped_by or (stored.is_afresh and has_begun)):
            self._order = Parting(stored.stopped_by or stored.actor_name, stored.skips_savepoint)
        if self._order and self._order.skips_savepoint:
            self._record.haste.cancel()
        if self._order or self._record.loss:
            self._context.cancellation.cancel()

    def _parting(self) -> Parting:
        return self._order or self._work.parting()

    def run(self) -> None:
        with self._lease.writing() as store:
            stored, last = streams.get(store, self._lease.id), stream_starts.last(store, self._lease.id)
        assert stored
        unsent = None
        if last and last.outcome is None:
            self._record.open(last)
            if self._find_again(stored, last):
                return
            unsent, last = (last.id if self._record.is_open else None), self._record.start
            with self._lease.writing() as store:
                # Its job may have come to its end while nobody watched.
                if stored.is_wanted and not ((now := streams.get(store, stored.id)) and now.is_wanted):
                    raise Cancelled
        self._obey(stored)
        self._context.cancellation.check()
        self._begin(stored, last, unsent)

    def _find_again(self, stored: StoredStream, last: StoredStart) -> bool:
        """Whether the job that an earlier process left was this one, and has now been seen to its end."""
        record, work = self._record, self._work
        if not (last.cluster_host and last.cluster_port):
            Follower(record, None, self._context, work).close(
                "lost", "its cluster ended with Headwater's process"
            )
            return False
        spec = cluster_at(last.cluster_host, last.cluster_port, self._context)
        with open_engine(spec, self._context, 1) as engine, ExitStack() as stack:
            follower = Follower(record, engine, self._context, work)
            try:
                state = engine.cluster.state(last.id)
            except ConnectionFailed as error:
                if not stored.skips_savepoint:
                    way_out = "its last job may still run there, and a stop with no savepoint gives that up"
                    raise ConnectionFailed(f"{error}; {way_out}") from None
                follower.close("lost", f"{error.message}; the job may still run there", stored.stopped_by)
                return False
            if state is None:
                # One that never arrived keeps its id, so that it runs once even if it is still on its way.
                if last.is_submitted or stored.stopped_by or follower.point():
                    follower.close("lost", f"{engine.cluster.label} no longer knows the job")
                return False
            engine.cluster.secrets = secrets_of(work.stream, self._context)
            record.change(is_submitted=True, worker=socket.gethostname())
            by = stored.stopped_by or last.stopped_by
            if by or stored.is_afresh or last.digest != work.digest:
                follower.part(Parting(by or work.started_by, stored.skips_savepoint))
                return False
            self._has_begun = True
            record.log("INFO", f"found its job {last.id} on {last.engine}")
            if any(getattr(part, "changes_via", None) for _, part in work.stream.endpoints()):
                follower.check = self._relay(self._prepare().tables, stack, afresh=False)
            follower.announce()
            self._follow(follower)
        return True

    def _how(self, stored: StoredStream, last: StoredStart | None, origin: str | None) -> How:
        if stored.is_afresh:
            return "afresh"
        if last and not self._is_batch and last.outcome == "lost":
            return "recover"
        if self._work.is_retry:
            return "retry"
        if last and origin and last.version != self._work.version:
            return "redeploy"
        return "resume" if origin else "start"

    def _begin(self, stored: StoredStream, last: StoredStart | None, unsent: str | None) -> None:
        work, record = self._work, self._record
        goes_on = last and not (
            stored.is_afresh or self._is_batch or last.is_batch or last.outcome == "finished"
        )
        origin = (last.point or last.origin) if last and goes_on else None
        start = StoredStart(
            id=unsent or uuid.uuid4().hex,
            stream_id=self._lease.id,
            started_at=datetime.now(UTC),
            started_by=work.started_by,
            how=last.how if last and unsent else self._how(stored, last, origin),
            version=work.version,
            digest=work.digest,
            is_batch=self._is_batch,
            run_id=work.run_id,
            worker=socket.gethostname(),
            home=last.home if last and origin else None,
            origin=origin,
        )
        with record.taking(start) as store:
            first = stored.first_started_at or start.started_at
            streams.change(store, self._lease.id, is_afresh=False, first_started_at=first)
        self._has_begun = True
        follower = Follower(record, None, self._context, work)
        with ExitStack() as stack:
            try:
                self._submit(follower, stack, is_changed=bool(last and last.digest != work.digest))
            except Exception as raised:
                self._give_up(follower, as_fault(raised))
                raise
            self._follow(follower)

    def _prepare(self, planner: Planner | None = None) -> Prepared:
        folder, allows = self._record.start.folder, self._work.stream.control.max_dirty
        state = StateFolder(folder) if folder and allows else None
        if allows and not (state and state.here):
            raise BuildError(
                "dirty rows are kept in the cluster's folder, which must be a path on this machine too",
                path=("control", "max_dirty"),
            )
        dirty = state.dirty if state else None
        tables = Tables(self._context, self._lease.id, self._is_batch, False, dirty)
        return prepare(self._work.stream, tables, planner=planner)

    def _place(self, cluster: FlinkConnection | None, stack: ExitStack) -> None:
        record = self._record
        if not is_this_home(self._workspace, record.start.home):
            raise BuildError("its state is in the home of another host; run it there, or start it afresh")
        if cluster is None:
            stack.enter_context(alone_in(folder := local_folder(self._workspace, self._lease.id)))
            record.change(folder=str(folder), home=home_id(self._workspace))
        elif cluster.folder:
            record.change(folder=f"{cluster.folder}/{self._lease.id}")
        elif not self._is_batch:
            raise BuildError(f'connection "{cluster.name}" needs a folder for checkpoints', path=("cluster",))

    def _relay(self, tables: Tables, stack: ExitStack, *, afresh: bool) -> Callable[[], None]:
        context = self._context
        return stack.enter_context(
            relaying(
                self._workspace,
                tables.relays,
                self._record.log,
                context.cancellation,
                afresh=afresh,
                identity=self._lease.id,
            )
        )

    def _submit(self, follower: Follower, stack: ExitStack, *, is_changed: bool) -> None:
        work, record, context = self._work, self._record, self._context
        self._place(cluster := cluster_named(work.stream.cluster, context), stack)
        start, namespace = record.start, self._workspace.settings.lineage_namespace
        with closing(Planner(context.scratch)) as planner:
            prepared = self._prepare(planner)
            engine = follower.engine = stack.enter_context(
                open_engine(cluster, context, prepared.parallelism)
            )
            follower.check = self._relay(prepared.tables, stack, afresh=start.origin is None)
            with open_session(planner, prepared.program, context.cancellation) as session:
                payload, plan = payload_of(session, prepared, namespace, f"{work.stream.name}.{JOB}")
                if start.folder and not self._is_batch:
                    session.set(StateFolder(start.folder).settings(start.origin))
                record.change(engine=engine.ready())
                if not engine.local:
                    record.change(cluster_host=engine.spec.host, cluster_port=engine.spec.port)
                follower.count_earlier_dirty_rows()
                if start.origin:
                    record.log("INFO", f"going on from {start.origin}")
                    if is_changed:
                        record.log("WARNING", "its definition, connections or parameters have since changed")
                record.run.committing()
                record.save()
                jobs.submit(session, engine, start.id, payload, plan)
        record.change(is_submitted=True)
        record.log("INFO", f"submitted job {start.id} to {record.start.engine}")
        follower.announce(payload)

    def _give_up(self, follower: Follower, error: HeadwaterError) -> None:
        """Unless the cluster may have the job after all. Its next holder then looks for it."""
        start = self._record.start
        if self._record.loss or (start.is_submitted and isinstance(error, StoreFailed)):
            return
        if start.cluster_host and follower.engine:
            try:
                if jobs.has_arrived(
                    follower.engine.cluster, start.id, may_be_late=isinstance(error, Cancelled)
                ):
                    self._record.change(is_submitted=True)
                    follower.part(
                        self._parting() if isinstance(error, Cancelled) else Parting(start.started_by)
                    )
                    return
            except HeadwaterError:
                return
        if isinstance(error, Cancelled):
            follower.close("stopped", by=self._parting().by)
        else:
            follower.close("not_started", error.message)

    def _follow(self, follower: Follower) -> None:
        try:
            follower.follow()
        except Cancelled:
            if self._record.loss:
                raise self._record.loss from None
            if self._record.is_open:
                follower.part(self._parting())
            raise
