"""A cluster on this machine's loopback, for as long as this process wants it."""

import json
import re
import secrets
import shutil
import socket
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from headwater.connectors.cancellation import Cancellation
from headwater.connectors.flink.installation import library_jars
from headwater.connectors.flink.processes import JAVAS_NOTICE, QUICK, Tied, last_words, start_jvm
from headwater.connectors.flink.rest import open_cluster
from headwater.connectors.network import LOOPBACK
from headwater.errors import ConnectionFailed, HeadwaterError
from headwater.spec.systems.flink import FlinkConnection

_JOB_MANAGER = "org.apache.flink.runtime.entrypoint.StandaloneSessionClusterEntrypoint"
_TASK_MANAGER = "org.apache.flink.runtime.taskexecutor.TaskManagerRunner"
_STARTING_SECONDS = 180
_MOST_FAILURES = 4
_MOST_NEWS = 1 << 20
_LOGGED = re.compile(
    r"\d{4}-\S+ [A-Z]+ ++((?!PluginConfig|Task |ConsumerConfig|AppInfoParser|MetricGroup"
    r"|KafkaSourceReader - Offset commit on checkpoint is disabled).*)"
)


class ClusterLost(HeadwaterError):
    """A local cluster can run no more jobs."""


@dataclass(frozen=True)
class Size:
    memory_mb: int
    """Of each TaskManager."""
    slots: int = 1
    task_managers: int = 1


class LocalCluster:
    """Its JVMs start at once, and `ready` waits for them. `folder` is its own, and goes with it."""

    def __init__(self, folder: Path, size: Size, *, zone: str = "UTC", port: int | None = None) -> None:
        self._folder, self._size, self._zone = folder, size, zone
        self._jars = library_jars()
        self._read: dict[Path, int] = {}
        self._failures: list[float] = []
        rest, rpc = _free_ports(2)
        self.spec = FlinkConnection(name="local", host=LOOPBACK, port=port or rest)
        folder.mkdir(parents=True, exist_ok=True, mode=0o700)
        settings = _settings(self.spec.port, rpc, size)
        (folder / "config.yaml").write_text("".join(f"{k}: {json.dumps(v)}\n" for k, v in settings.items()))
        self.job_manager = self._start("jobmanager", [*QUICK, "-Xmx512m", _JOB_MANAGER])
        self.task_managers = [self._start_task_manager(n) for n in range(size.task_managers)]

    def _start(self, name: str, words: list[str]) -> Tied:
        # On a busy machine Pekko's 10 seconds are too few, and Flink's own setting misses this name.
        patience = f"-Dpekko.remote.classic.startup-timeout={_STARTING_SECONDS}s"
        words = [patience, *words, "--configDir", str(self._folder)]
        return start_jvm(name, self._folder, self._jars, words, zone=self._zone)

    def _start_task_manager(self, number: int) -> Tied:
        sizes = _memory(self._size.memory_mb)
        heap = sizes["task.heap.size"] + sizes["framework.heap.size"]
        direct = sizes["network.max"] + sizes["framework.off-heap.size"] + sizes["task.off-heap.size"]
        limits = [f"-Xmx{heap}m", f"-XX:MaxDirectMemorySize={direct}m"]
        # One that is killed leaves copies of its jars, and all that it has spilled.
        temporary = self._folder / "tmp" / (name := f"taskmanager-{number + 1}")
        shutil.rmtree(temporary, ignore_errors=True)
        temporary.mkdir(exist_ok=True)
        # Flink's own id for it has the machine's name, which need not resolve.
        own_id = f"-Dtaskmanager.resource-id={name}-{secrets.token_hex(3)}"
        return self._start(name, [*limits, f"-Djava.io.tmpdir={temporary}", _TASK_MANAGER, own_id])

    def ready(self, cancellation: Cancellation, *, with_slots: bool = False) -> FlinkConnection:
        """A job can be submitted before the TaskManagers are there."""
        deadline = time.monotonic() + _STARTING_SECONDS
        with open_cluster(self.spec) as cluster:
            while time.monotonic() < deadline:
                with suppress(ConnectionFailed):
                    if cluster.overview()["taskmanagers"] >= with_slots * self._size.task_managers:
                        return self.spec
                self._check_job_manager()
                for number, jvm in enumerate(self.task_managers, 1):
                    if jvm.has_ended:
                        said = self._why(f"taskmanager-{number}", jvm)
                        raise HeadwaterError(f"Flink's TaskManager did not start: {said}")
                cancellation.sleep(0.1)
        raise HeadwaterError(f"Flink's cluster did not start within {_STARTING_SECONDS} seconds")

    def _check_job_manager(self) -> None:
        if self.job_manager.has_ended:
            raise ClusterLost(f"Flink's JobManager has ended: {self._why('jobmanager', self.job_manager)}")

    def _why(self, name: str, jvm: Tied) -> str:
        return "it was killed" if jvm.was_killed else last_words(name, self._folder)

    def look_after(self, tell: Callable[[str], None]) -> None:
        """A TaskManager that has ended is replaced, unless it fails again and again."""
        self._check_job_manager()
        for n, jvm in enumerate(self.task_managers):
            if jvm.has_ended:
                why = self._why(f"taskmanager-{n + 1}", jvm)
                if not jvm.was_killed:
                    self._count_failure(why)
                tell(f"a TaskManager has ended, and is started again: {why}")
                jvm.close()
                self.task_managers[n] = self._start_task_manager(n)

    def _count_failure(self, why: str) -> None:
        now = time.monotonic()
        self._failures = [*(own for own in self._failures if own > now - _STARTING_SECONDS), now]
        if len(self._failures) >= _MOST_FAILURES * self._size.task_managers:
            raise ClusterLost(f"Flink's TaskManager keeps failing: {why}")

    def news(self) -> Iterator[tuple[Literal["OUTPUT", "WARNING"], str]]:
        """What its TaskManagers have printed and logged since this was last called, without stack traces."""
        for file in sorted(self._folder.glob("taskmanager-*.[lo][ou][gt]")):
            with file.open("rb") as text:
                text.seek(self._read.get(file, 0) if self._read.get(file, 0) <= file.stat().st_size else 0)
                lines = text.read(_MOST_NEWS).rpartition(b"\n")
                self._read[file] = max(text.tell() - len(lines[2]), file.stat().st_size - _MOST_NEWS)
            for line in JAVAS_NOTICE.sub("", lines[0].decode(errors="replace")).splitlines():
                if file.suffix == ".out":
                    yield "OUTPUT", line
                elif logged := _LOGGED.match(line):
                    yield "WARNING", logged[1]

    def close(self) -> None:
        for jvm in (*self.task_managers, self.job_manager):
            jvm.close()
        shutil.rmtree(self._folder, ignore_errors=True)


def _free_ports(count: int) -> list[int]:
    with ExitStack() as stack:
        probes = [stack.enter_context(socket.create_server((LOOPBACK, 0))) for _ in range(count)]
        return [probe.getsockname()[1] for probe in probes]


def _memory(total: int) -> dict[str, int]:
    """Flink's scripts would work these out, with a JVM of their own."""
    network, managed = max(total // 12, 64), total * 3 // 8
    return {
        "framework.heap.size": 64,
        "framework.off-heap.size": 128,
        "task.heap.size": total - network - managed - 128,
        "task.off-heap.size": 64,
        "managed.size": managed,
        "network.min": network,
        "network.max": network,
        "jvm-metaspace.size": 256,
        "jvm-overhead.min": 192,
        "jvm-overhead.max": 192,
    }


def _settings(rest: int, rpc: int, size: Size) -> dict[str, object]:
    hosts = "rest.address rest.bind-address jobmanager.rpc.address jobmanager.bind-host taskmanager.host"
    return {
        **dict.fromkeys([*hosts.split(), "taskmanager.bind-host"], LOOPBACK),
        "rest.port": rest,
        "jobmanager.rpc.port": rpc,
        "web.submit.enable": False,
        "web.refresh-interval": 500,
        "metrics.fetcher.update-interval": "1s",
        "heartbeat.interval": "2s",
        "heartbeat.timeout": "60s",
        "pekko.ask.timeout": "60s",
        "cluster.registration.max-timeout": "1s",
        "cluster.registration.error-delay": "200ms",
        # Each output of a batch task takes so many, and with 512 a few outputs would take them all.
        "taskmanager.network.sort-shuffle.min-buffers": 32,
        "taskmanager.numberOfTaskSlots": size.slots,
        "taskmanager.cpu.cores": float(size.slots),
        "taskmanager.load-balance.mode": "SLOTS",
        **{f"taskmanager.memory.{name}": f"{mb}m" for name, mb in _memory(size.memory_mb).items()},
    }
