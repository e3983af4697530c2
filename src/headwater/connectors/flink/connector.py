from headwater.connectors.cancellation import Cancellation
from headwater.connectors.flink.rest import open_cluster
from headwater.connectors.registry import connector
from headwater.spec.systems.flink import FlinkConnection


@connector(FlinkConnection)
class Flink:
    def __init__(self, spec: FlinkConnection) -> None:
        self._spec = spec

    def test(self, cancellation: Cancellation) -> str:
        with open_cluster(self._spec) as cluster:
            found = cluster.overview()
        return (
            f"Flink {found['flink-version']} at {self._spec.place}; TaskManagers: {found['taskmanagers']}, "
            f"free slots: {found['slots-available']} of {found['slots-total']}"
        )
