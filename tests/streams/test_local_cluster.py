from contextlib import closing

import psutil
import pytest

from headwater.connectors.cancellation import Cancellation
from headwater.connectors.flink import local_cluster, processes
from headwater.connectors.flink.local_cluster import ClusterLost, LocalCluster, Size
from tests.databases import eventually

pytestmark = [pytest.mark.servers, pytest.mark.long, pytest.mark.timeout(400)]


def test_a_task_manager_that_is_replaced_leaves_no_files(tmp_path):
    def jars():
        return set(tmp_path.rglob("flink-rpc-*.jar"))

    with closing(LocalCluster(tmp_path / "cluster", Size(512))) as cluster:
        cluster.ready(Cancellation(), with_slots=True)
        before = jars()
        cluster.task_managers[0].kill()
        eventually(lambda: cluster.task_managers[0].has_ended)

        cluster.look_after(print)

        eventually(lambda: jars() - before, 120)
        assert len(jars()) == len(before) == 2


def test_it_starts_on_a_machine_whose_name_does_not_resolve(tmp_path, monkeypatch):
    (hosts := tmp_path / "hosts").write_text("127.0.0.1 localhost\n")
    monkeypatch.setattr(processes, "_MODULES", [*processes._MODULES, f"-Djdk.net.hosts.file={hosts}"])

    with closing(LocalCluster(tmp_path / "cluster", Size(512))) as cluster:
        assert cluster.ready(Cancellation(), with_slots=True) == cluster.spec


def test_a_task_manager_that_is_told_to_end_is_waited_for_and_said_to_be_killed(tmp_path):
    told = []
    with closing(LocalCluster(tmp_path / "cluster", Size(512))) as cluster:
        cluster.ready(Cancellation(), with_slots=True)
        process = psutil.Process(cluster.task_managers[0].process.pid)

        process.terminate()

        eventually(lambda: not process.is_running(), 60)
        cluster.look_after(told.append)
    assert told == ["a TaskManager has ended, and is started again: it was killed"]


def test_a_task_manager_that_cannot_start_is_not_tried_for_ever(tmp_path, monkeypatch):
    monkeypatch.setattr(local_cluster, "_TASK_MANAGER", "no.such.Class")

    with (
        closing(LocalCluster(tmp_path / "cluster", Size(512))) as cluster,
        pytest.raises(ClusterLost, match=r"TaskManager keeps failing: .*no\.such\.Class"),
    ):
        eventually(lambda: cluster.look_after(print), 120)
