"""One real cluster with two TaskManagers and one planner, which all tests of a process share."""

import os
from contextlib import closing
from dataclasses import dataclass

import pytest

from headwater.connectors.cancellation import Cancellation
from headwater.connectors.flink.local_cluster import LocalCluster, Size
from headwater.connectors.flink.planner import Planner
from headwater.connectors.flink.python_functions import flink_python
from headwater.connectors.flink.setup import FlinkSetup
from headwater.spec.systems.flink import FlinkConnection


@dataclass(frozen=True)
class Shared:
    spec: FlinkConnection
    local: LocalCluster | None

    @property
    def yaml(self):
        spec = self.spec
        return f"kind: connection\nname: flink\ntype: flink\nhost: {spec.host}\nport: {spec.port}\nfolder: {spec.folder}\npython: {spec.python}\n"


@pytest.fixture(scope="session")
def flink(tmp_path_factory):
    folder = tmp_path_factory.mktemp("flink")
    own = {
        "name": "flink",
        "folder": str(folder / "shared"),
        "python": str(flink_python(FlinkSetup(), Cancellation(), print)),
    }
    # While a test is being written, a cluster that is running already saves the wait.
    if port := os.environ.get("FLINK_PORT"):
        yield Shared(FlinkConnection(host="127.0.0.1", port=port, **own), None)
        return
    with closing(LocalCluster(folder / "cluster", Size(768, slots=2, task_managers=2))) as local:
        yield Shared(local.ready(Cancellation()).model_copy(update=own), local)


@pytest.fixture(scope="session")
def planner():
    with closing(Planner()) as started:
        yield started


@pytest.fixture
def shared_planner(planner, monkeypatch):
    """For streams that run in this process, in place of a JVM each."""
    monkeypatch.setattr(planner, "close", lambda: None)
    monkeypatch.setattr("headwater.control.streams.sessions.Planner", lambda folder: planner)
