"""A stream beside schedules, calls, names and retention. None of this needs Flink."""

import os
import socket
import subprocess
from datetime import UTC, datetime

import pytest

from headwater.control.access import grants, users
from headwater.control.access.actors import Actor
from headwater.control.lifecycle import drafts, recycling
from headwater.control.lifecycle.deployed import resource_in_force
from headwater.control.runs import queueing, retention
from headwater.control.scheduling import backfills, status
from headwater.control.streams import showing, steering
from headwater.control.streams.holding import StreamLease, id_by_name, local_folder
from headwater.control.streams.supervising import StreamSupervisor
from headwater.errors import Conflict, DefinitionError
from headwater.store import resources, stream_starts, streams
from headwater.store import users as stored_users
from headwater.store.stream_starts import StoredStart
from headwater.store.streams import StoredStream, StreamLine

ENDLESS = 'stream "s" has no end to wait for; start it instead'


def stream(name="s", more="sql: x"):
    return f"kind: stream\nname: {name}\n{more}\n"


def started(site, name="s", more="sql: x"):
    site.apply(stream(name, more))
    return site(steering.start_stream, name).resource.id


def hold(site, stream_id):
    lease = StreamLease(site.workspace, stream_id)
    with site.workspace.store.writing() as store:
        assert lease.take(store, streams.get(store, stream_id))
    return lease


def test_one_without_an_end_is_not_queued_scheduled_called_or_backfilled(site):
    site.apply(stream())
    site.apply("kind: schedule\nname: hourly\ncron: 0 * * * *\ntasks: [s]")
    site.apply("kind: workflow\nname: caller\nsteps: [{name: a, type: call, workflow: s}]")

    with pytest.raises(DefinitionError, match=ENDLESS):
        site(queueing.start_run, "s")
    with pytest.raises(DefinitionError, match=ENDLESS):
        site(backfills.start_backfill, "s", "2026-01-01", "2026-01-02")
    site(queueing.start_run, "caller")
    site.at("2026-03-02 01:00").work()

    assert ENDLESS in str(site(status.show_schedule, "hourly"))
    assert [(run.name, run.status, ENDLESS in run.error) for run in site.runs()] == [
        ("caller", "BUILD_FAIL", True),
        ("s", "INVALID", True),
    ]


def test_a_draft_that_is_tried_as_a_batch_leaves_the_deployed_stream_alone(site, monkeypatch, tmp_path):
    monkeypatch.setenv("JAVA_HOME", str(tmp_path))
    started(site)
    site.apply(stream(more="sql: x\nmode: batch"), deploy=False)

    site(queueing.start_run, "s", draft=True)
    site.work()

    assert "Flink needs Java" in site.runs()[0].error
    assert (site(showing.show_stream, "s").state, site(showing.list_stream_starts, "s").items) == (
        "waiting",
        [],
    )


def test_the_sql_in_its_file_follows_a_parameter_that_is_renamed(site):
    site.apply("kind: parameter\nname: least\nvalue: '1'")
    site.apply(stream(more="sql_file: a.sql\nfiles: {a.sql: 'SELECT ${least}'}"))

    site(drafts.rename, "parameter/least", "floor")

    with site.workspace.store.reading() as store:
        assert resource_in_force(store, resources.find(store, "stream", "s")).text == "SELECT ${floor}"


def test_the_files_of_its_cluster_stay_for_as_long_as_it_runs(site):
    folders = [site.workspace.scratch(name) for name in (hold(site, started(site)).holder, "left")]
    for folder in folders:
        folder.mkdir(parents=True)
        os.utime(folder, (0, 0))

    retention.prune_some(site.workspace)

    assert [folder.exists() for folder in folders] == [True, False]


def test_a_purge_that_is_refused_keeps_the_state_of_all(site):
    (state := local_folder(site.workspace, started(site, "idle"))).mkdir(parents=True)
    hold(site, started(site, "busy"))
    site(recycling.delete_resources, ["idle", "busy"])

    with pytest.raises(Conflict, match="has not stopped yet"):
        site(recycling.purge, ["idle", "busy"])
    assert state.exists()
    site(recycling.purge, ["idle"])
    assert not state.exists()


def test_a_job_from_a_file_keeps_its_name_until_it_is_given_up_with_its_cluster(site):
    with socket.socket() as closed, site.workspace.store.writing() as store:
        closed.bind(("127.0.0.1", 0))
        streams.add(store, StoredStream(id=id_by_name("s"), name="s", actor_name="me", actor_id=None))
        own = {
            "started_by": "me",
            "how": "start",
            "version": None,
            "digest": "",
            "run_id": None,
            "worker": "",
        }
        own |= {"cluster_host": "127.0.0.1", "cluster_port": closed.getsockname()[1], "is_batch": False}
        start = StoredStart(id="0" * 32, stream_id=id_by_name("s"), started_at=datetime.now(UTC), **own)
        stream_starts.put(store, start)

    with pytest.raises(Conflict, match='a stream "s" is running from its file'):
        site.apply(stream())
    assert "a stop with no savepoint gives that up" in site(steering.stop_stream, "s").error
    assert site(steering.stop_stream, "s", savepoint=False).last.outcome == "lost"
    site.apply(stream())


def test_the_rows_that_it_prints_take_a_grant_on_its_connections(site):
    stream_id = started(site, more="sql: x\ntargets: {t: {connection: db, table: t}}")
    site(users.create_user, "ann")
    site(grants.set_grant, user="ann", folder="/", actions=["view"])
    with site.workspace.store.writing() as store:
        now, ann = datetime.now(UTC), Actor("ann", stored_users.find(store, "ann").id)
        streams.add_lines(store, stream_id, [StreamLine(now, level, "") for level in ("INFO", "OUTPUT")])

    def levels():
        return [line.level for line in showing.stream_log(site.workspace, ann, "s").items]

    assert levels() == ["INFO"]
    site(grants.set_grant, user="ann", connection="db", actions=["view"])
    assert levels() == ["OUTPUT", "INFO"]


@pytest.mark.parametrize("has_died", [True, False])
def test_the_files_of_a_process_that_died_with_its_worker_go_when_another_takes_over(site, has_died):
    (left := site.workspace.scratch(hold(site, stream_id := started(site)).holder)).mkdir(parents=True)
    if has_died:
        with subprocess.Popen(["true"]) as ended, site.workspace.store.writing() as store:
            streams.change(store, stream_id, pid=ended.pid)

    hold(site, stream_id)

    assert left.exists() is not has_died


def test_the_files_of_a_process_that_was_killed_go_at_once(site, monkeypatch, tmp_path):
    (tmp_path / "doomed.py").write_text("import os\ninput()\nos.kill(os.getpid(), 9)")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    monkeypatch.setattr(StreamSupervisor, "module", "doomed")
    stream_id, supervisor = started(site), StreamSupervisor(site.workspace)
    supervisor._look()
    (left := site.workspace.scratch(supervisor._children[stream_id].lease.holder)).mkdir(parents=True)
    supervisor._children[stream_id].process.wait()

    supervisor._look()

    assert (site(showing.show_stream, "s").error, left.exists()) == (
        "its process was killed by signal 9",
        False,
    )
