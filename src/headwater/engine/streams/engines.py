"""Where a job runs: on the cluster of a connection, or on one that is started for it."""

from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path
from tempfile import mkdtemp

from headwater.connectors.flink.local_cluster import LocalCluster, Size
from headwater.connectors.flink.rest import Cluster
from headwater.engine.context import StepContext
from headwater.errors import BuildError
from headwater.spec.systems.flink import FlinkConnection


class Engine:
    def __init__(self, spec: FlinkConnection, context: StepContext, local: LocalCluster | None) -> None:
        self.spec, self.local, self._context = spec, local, context
        self.cluster = Cluster(spec)

    def ready(self) -> str:
        """Waits until it takes jobs, and says what it is."""
        if self.local:
            self.local.ready(self._context.cancellation)
        version = self.cluster.overview()["flink-version"]
        return f"Flink {version}, local" if self.local else f"Flink {version} at {self.spec.place}"

    def look_after(self) -> None:
        if self.local:
            self.local.look_after(lambda message: self._context.observer.log("WARNING", message))


def cluster_named(name: str | None, context: StepContext) -> FlinkConnection | None:
    found = context.connections[name] if name else None
    if found is None or isinstance(found, FlinkConnection):
        return found
    raise BuildError(f'connection "{name}" is of type {found.type}, not flink', path=("cluster",))


def cluster_at(host: str, port: int, context: StepContext) -> FlinkConnection:
    """Where an earlier start sent its job. Only a connection that still leads there knows its TLS."""
    known = (own for own in context.connections.values() if isinstance(own, FlinkConnection))
    found = next((own for own in known if (own.host, own.port) == (host, port)), None)
    return found or FlinkConnection(name="cluster", host=host, port=port)


@contextmanager
def open_engine(spec: FlinkConnection | None, context: StepContext, slots: int) -> Iterator[Engine]:
    """A local cluster starts while the block gets on with its planning."""
    with ExitStack() as stack:
        local = None
        if spec is None:
            context.scratch.mkdir(parents=True, exist_ok=True)
            folder, size = (
                Path(mkdtemp(prefix="flink-", dir=context.scratch)),
                Size(context.flink.memory_mb, slots),
            )
            local = stack.enter_context(closing(LocalCluster(folder, size, zone=context.timezone)))
            spec = local.spec
        engine = Engine(spec, context, local)
        with closing(engine.cluster):
            yield engine
