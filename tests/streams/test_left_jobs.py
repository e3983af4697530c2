"""What happens to a job on a shared cluster while nobody follows it, or while the store is away."""

import threading
from contextlib import contextmanager, nullcontext

import pytest

from headwater.connectors.cancellation import Cancellation
from headwater.connectors.flink.rest import Cluster, open_cluster
from headwater.control.access.actors import local_actor
from headwater.control.lifecycle import applying
from headwater.control.lifecycle.submitting import Submission
from headwater.control.streams import service, sessions, showing, steering
from headwater.control.streams.holding import StreamLease
from headwater.control.streams.recording import Record
from headwater.control.workspace import open_workspace
from headwater.engine.streams import jobs
from headwater.errors import ConnectionFailed, StoreFailed
from headwater.store import streams
from tests.databases import eventually

pytestmark = [pytest.mark.servers, pytest.mark.long, pytest.mark.timeout(300)]
STREAM = """
kind: stream
name: s
cluster: flink
checkpoint_interval: 1s
sql: |
  CREATE TABLE n (n INT) WITH ('connector' = 'datagen', 'rows-per-second' = '1');
  CREATE TABLE o (n INT) WITH ('connector' = 'blackhole');
  INSERT INTO o SELECT n FROM n
"""


class Rig:
    def __init__(self, workspace, cluster):
        self.workspace, self.cluster = workspace, cluster

    def __call__(self, use_case, *arguments, **options):
        return use_case(self.workspace, local_actor(), *arguments, **options)

    def apply(self, text):
        self(applying.apply, [Submission(yaml=text)], True)

    def shown(self):
        return self(showing.show_stream, "s")

    def starts(self):
        return [(start.how, start.outcome) for start in self(showing.list_stream_starts, "s").items[::-1]]

    @contextmanager
    def served(self):
        """As its process under a worker, which goes at the end of the block."""
        lease, stop = StreamLease(self.workspace, self.shown().resource.id), Cancellation()
        with self.workspace.store.writing() as store:
            assert lease.take(store, streams.get(store, lease.id))
        (thread := threading.Thread(target=service._Service(lease, stop).serve)).start()
        try:
            yield thread
        finally:
            stop.cancel()
            thread.join()
            with self.workspace.store.writing() as store:
                lease.give_up(store)

    def checkpointed(self, other_than=None, least=1):
        def probe():
            shown = self.shown()
            is_new = shown.state == "running" and shown.last.id != other_than
            return is_new and shown.progress.checkpoints_done >= least and shown.last.id

        return eventually(probe, 120)


@pytest.fixture
def rig(flink, shared_planner):
    with open_workspace() as workspace, open_cluster(flink.spec) as cluster:
        (rig := Rig(workspace, cluster)).apply(f"{flink.yaml}---{STREAM}")
        rig(steering.start_stream, "s")
        yield rig
        if last := rig.shown().last:
            jobs.cancel(cluster, last.id)


def test_a_start_afresh_holds_though_the_old_job_was_cancelled_meanwhile(rig):
    with rig.served():
        old = rig.checkpointed()
    jobs.cancel(rig.cluster, old)
    rig(steering.start_stream, "s", afresh=True)

    with rig.served():
        new = rig.checkpointed(old)
    assert rig.shown().state == "waiting"

    stopped = rig(steering.stop_stream, "s")
    assert (stopped.state, "/savepoints/" in stopped.last.point) == ("stopped", True)
    assert (rig.starts(), rig.cluster.state(new)) == (
        [("start", "stopped"), ("afresh", "stopped")],
        "FINISHED",
    )
    first = rig(showing.list_stream_starts, "s").items[-1]
    assert rig(showing.show_stream, "s").first_started_at == first.started_at


def test_a_new_version_starts_though_the_answer_to_the_stop_was_lost(rig, monkeypatch):
    real = Cluster.stop

    def stop(*arguments):
        real(*arguments)
        raise ConnectionFailed("no answer")

    with monkeypatch.context() as patch, rig.served() as process:
        patch.setattr(Cluster, "stop", stop)
        old = rig.checkpointed()
        rig.apply(STREAM.replace("interval: 1s", "interval: 2s"))
        process.join()
    with rig.served():
        rig.checkpointed(old)

    shown = rig.shown()
    assert (shown.state, shown.last.how, "/savepoints/" in shown.last.origin) == ("retrying", "retry", True)


def test_it_goes_on_without_the_store_and_keeps_a_savepoint_that_someone_else_took(rig, monkeypatch, flink):
    real, refused = Record.save, []

    def save(record):
        if record.progress.checkpoints_done and not refused:
            refused.append(record.start.id)
            raise StoreFailed("it is away")
        real(record)

    monkeypatch.setattr(Record, "save", save)
    with rig.served() as process:
        job = rig.checkpointed(least=3)
        savepoint = rig.cluster.stop(job, f"file://{flink.spec.folder}/by_hand", Cancellation())
        process.join()

    shown = rig.shown()
    assert (refused, shown.state, shown.last.point, shown.can_resume) == ([job], "stopped", savepoint, True)


def test_a_relay_that_cannot_connect_is_a_fault_of_the_stream_and_not_of_its_cluster(rig, monkeypatch):
    def check():
        raise ConnectionFailed("the changes of stock: cannot connect")

    with monkeypatch.context() as patch:
        patch.setattr(sessions, "relaying", lambda *_, **__: nullcontext(check))
        with rig.served() as process:
            eventually(lambda: not process.is_alive(), 120)
    failed = rig.shown()
    assert (failed.state, failed.error) == ("retrying", "the changes of stock: cannot connect")
    assert (rig.starts(), rig.cluster.state(failed.last.id)) == ([("start", "failed")], "CANCELED")
