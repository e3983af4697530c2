from contextlib import closing

import pytest

from headwater.connectors.cancellation import Cancellation
from headwater.connectors.flink.local_cluster import LocalCluster, Size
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
