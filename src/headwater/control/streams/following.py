"""Follows a start's job into its record, stops it, and records how it ended."""

import re
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import asdict, replace
from datetime import UTC, datetime

from headwater.connectors.flink import faults
from headwater.connectors.flink.local_cluster import ClusterLost
from headwater.connectors.flink.rest import ENDED
from headwater.connectors.protocols import DirtyRow
from headwater.control.graph.feeding import Provenance, tell_of_plan
from headwater.control.streams.events import post_end, post_start
from headwater.control.streams.recording import Record
from headwater.control.streams.work import Parting, Work
from headwater.engine.context import PlanLineage, StepContext
from headwater.engine.streams import jobs
from headwater.engine.streams.engines import Engine
from headwater.engine.streams.progress import latest_point, measured, was_stopped
from headwater.engine.streams.state import StateFolder
from headwater.engine.streams.tables.dirty import dirty_rows
from headwater.errors import (
    BuildError,
    Cancelled,
    ConnectionFailed,
    DirtyLimitExceeded,
    HeadwaterError,
    StoreFailed,
)
from headwater.lineage.payload import Payload, packed
from headwater.spec.kinds import JOB
from headwater.store import stream_starts, streams
from headwater.store.graph.tasks import Author
from headwater.store.stream_starts import Ending

_MEASURE_SECONDS = 1.0
_SLOTS_SECONDS = 30
_STEADY_SECONDS = 30
_MOST_DIRTY = 100
_MOST_LINES = 1000
_UNFIT_STATE = re.compile(r"Cannot (map|find) checkpoint|StateMigration|state serializer|Failed to rollback")


class Follower:
    def __init__(self, record: Record, engine: Engine | None, context: StepContext, work: Work) -> None:
        self._record, self.engine, self._context, self._work = record, engine, context, work
        self.check: Callable[[], None] = lambda: None
        """Raises if something that feeds the job has failed."""
        self._measures_at, self._lines, self._is_steady = 0.0, 0, False
        self._is_unfed = False
        self._first_at: float | None = None
        self._warns_at: float | None = None
        self._savepoint: str | None = None
        """That it was stopped with. Flink caches its list of checkpoints, which may not have this yet."""

    @property
    def _job(self) -> str:
        return self._record.start.id

    @property
    def _state(self) -> StateFolder | None:
        return StateFolder(folder) if (folder := self._record.start.folder) else None

    def announce(self, sent: Payload | None = None) -> None:
        assert self.engine
        found = jobs.read_back(self.engine.cluster, self._job, sent)
        start, work = self._record.start, self._work
        plan = PlanLineage(found.lineage, found.datasets, is_streaming=not start.is_batch)
        with self._record.writing() as store:
            stream_starts.set_payload(store, self._job, packed(found))
            # A run tells the graph by itself.
            if work.version and not work.run_id:
                author = Author(start.stream_id, "stream", work.stream.name, is_stored=True)
                tell_of_plan(store, author, JOB, plan, Provenance("run", start.started_at, work.version))
            post_start(store, self._record.lease.workspace.settings, start, found)
        self._record.run.planned(plan)

    def follow(self) -> None:
        """To its end. A stop, or a cluster or store that is out of reach, leaves the start open."""
        assert self.engine
        self._warns_at = time.monotonic() + _SLOTS_SECONDS
        try:
            self._end(jobs.follow(self.engine, self._job, self._context, self._look, check=self._check))
        except (ClusterLost, jobs.JobLost) as error:
            self.close("lost", error.message)
            raise
        except HeadwaterError as error:
            is_left = isinstance(error, Cancelled | StoreFailed) or (
                isinstance(error, ConnectionFailed) and not (self.engine.local or self._is_unfed)
            )
            if self._record.is_open and not (is_left or self._record.loss):
                with suppress(HeadwaterError):
                    jobs.cancel(self.engine.cluster, self._job)
                self.close("failed", error.message)
            raise

    def _check(self) -> None:
        try:
            self.check()
        except HeadwaterError:
            self._is_unfed = True
            raise

    def _look(self, state: str) -> None:
        if state not in ENDED and time.monotonic() < self._measures_at:
            return
        assert self.engine
        record, before = self._record, self._record.progress
        try:
            now = measured(self.engine.cluster, self._job, before)
        except ConnectionFailed:
            raise
        except HeadwaterError:
            # A job that is only just starting has no graph to tell of.
            now = replace(before, state=state)
        record.set_progress(now)
        self._measures_at = time.monotonic() + _MEASURE_SECONDS
        self._pass_on_news()
        for cause in dict.fromkeys(found[1] for found in now.exceptions if found not in before.exceptions):
            if state != "FAILED":
                record.log("WARNING", f"Flink restarts the job after: {cause}")
        self._watch_slots(any(own.status in ("RUNNING", "FINISHED") for own in now.operators))
        if now.checkpoints_done > before.checkpoints_done:
            # The next checkpoint makes up for it.
            with suppress(StoreFailed):
                self._note_checkpoint(
                    max((own.time for own in now.checkpoints if own.status == "COMPLETED"), default=0)
                )
        self._count_dirty_rows()

    def _pass_on_news(self) -> None:
        assert self.engine
        for level, line in self.engine.local.news() if self.engine.local else ():
            self._lines += 1
            if self._lines <= _MOST_LINES:
                self._record.log(level, faults.without(self.engine.cluster.secrets, line)[:2000])
            elif self._lines == _MOST_LINES + 1:
                self._record.log(
                    "WARNING", f"Flink has written over {_MOST_LINES:,} lines; the rest are left out"
                )

    def _watch_slots(self, is_at_work: bool) -> None:
        assert self.engine
        if is_at_work or (self._warns_at and time.monotonic() > self._warns_at):
            if not is_at_work and not self.engine.cluster.overview()["slots-available"]:
                self._record.log(
                    "WARNING", f"the job is waiting, and {self.engine.cluster.label} has no free slot"
                )
            self._warns_at = None

    def _note_checkpoint(self, taken_at: float) -> None:
        assert self.engine
        record = self._record
        record.change(point=latest_point(self.engine.cluster, self._job)[0] or record.start.point)
        if self._state and self._first_at is None:
            record.save()
            self._state.tidy(self._job, record.start.origin)
        self._first_at = self._first_at or taken_at
        # A job can take a checkpoint or two before it meets what it failed at.
        since = max([self._first_at, *(at for at, _ in record.progress.exceptions)])
        if not self._is_steady and taken_at > since + _STEADY_SECONDS:
            self._work.on_steady(record)
            self._is_steady = True

    def _dirty(self) -> tuple[int, Sequence[DirtyRow]]:
        here = self._state.here if self._state and self._work.stream.control.max_dirty else None
        return dirty_rows(here / "dirty", _MOST_DIRTY) if here else (0, [])

    def count_earlier_dirty_rows(self) -> None:
        if self._state and self._record.start.origin is None:
            self._state.clear_dirty()
        self._record.set_progress(replace(self._record.progress, dirty_before=self._dirty()[0]))

    def _count_dirty_rows(self) -> None:
        record, before, limit = self._record, self._record.progress, self._work.stream.control.max_dirty
        total, rows = self._dirty()
        if (count := total - before.dirty_before) > before.dirty_rows:
            with suppress(StoreFailed):
                with record.writing() as store:
                    stream_starts.set_dirty(store, self._job, [asdict(row) for row in rows])
                record.set_progress(replace(before, dirty_rows=count))
                self._work.on_dirty(record, count - before.dirty_rows)
        if count > limit:
            raise DirtyLimitExceeded(f"{count:,} rows could not be read, and max_dirty is {limit:,}")

    def _end(self, state: str) -> None:
        assert self.engine
        cluster, record = self.engine.cluster, self._record
        if state == "FAILED":
            error = HeadwaterError(cause := cluster.failure(self._job))
            if record.start.origin and _UNFIT_STATE.search(cause):
                error = BuildError(f"it cannot go on from its saved state, so it must start afresh: {cause}")
            self.close("failed", error.message)
            raise error
        if state == "FINISHED" and (record.start.is_batch or not was_stopped(cluster, self._job)):
            record.run.read(record.progress.rows_read, 0)
            self.close("finished")
            return
        if by := record.start.stopped_by:
            self.close("stopped", by=by)
        else:
            self.close("stopped", "someone stopped it on its cluster", is_final=True)
        raise Cancelled("its job was stopped on its cluster")

    def part(self, parting: Parting) -> None:
        """Stops the job, unless Headwater alone is going."""
        assert self.engine
        cluster, record, state = self.engine.cluster, self._record, self._state
        if parting.by is None and not (self.engine.local or record.start.is_batch):
            record.log("INFO", "Headwater stops watching, and the job goes on")
            return
        if (found := cluster.state(self._job)) in ENDED:
            with suppress(HeadwaterError):
                self._end(str(found))
            return
        # Whoever finds the job later then knows that this stop was ours, and finishes it.
        record.change(stopped_by=parting.by)
        record.tick()
        if record.loss:
            raise record.loss
        if found == "RUNNING" and state and not (record.start.is_batch or parting.skips_savepoint):
            try:
                self._savepoint = cluster.stop(self._job, state.savepoints, record.haste)
                record.change(point=self._savepoint)
                record.log("INFO", f"stopped with the savepoint {record.start.point}")
            except ConnectionFailed:
                raise
            except HeadwaterError as error:
                record.log(
                    "WARNING", f"it took no savepoint, and will go on from its last checkpoint: {error}"
                )
        jobs.cancel(cluster, self._job)
        with suppress(HeadwaterError):
            self._look(ENDED[0])
        self.close("stopped", by=parting.by)

    def point(self) -> str | None:
        """What the job can go on from. Its cluster knows best, and the record is some seconds behind."""
        start = self._record.start
        if start.is_batch or self._savepoint:
            return self._savepoint
        with suppress(HeadwaterError):
            if self.engine and (found := latest_point(self.engine.cluster, start.id)[0]):
                return found
        return (self._state.latest(start.id) if self._state else None) or start.point

    def close(
        self, outcome: Ending, error: str | None = None, by: str | None = None, *, is_final: bool = False
    ) -> None:
        record = self._record
        record.change(
            outcome=outcome, error=error, stopped_by=by, ended_at=datetime.now(UTC), point=self.point()
        )
        if outcome in ("lost", "failed", "not_started"):
            record.note("WARNING" if outcome == "lost" else "ERROR", str(error))
        with record.writing() as store:
            is_over = (is_final or outcome == "finished") and not record.start.is_batch
            if is_over and (stored := streams.get(store, record.lease.id)) and not stored.is_afresh:
                streams.change(store, record.lease.id, is_wanted=False)
            post_end(store, record.start)
