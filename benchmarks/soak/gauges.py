"""What must level off, and by how much each may rise all the same."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import psutil

from benchmarks.soak.census import Census
from benchmarks.soak.databases import Databases
from benchmarks.soak.installation import Installation
from benchmarks.soak.records import Records
from benchmarks.soak.verdicts import Gauge

_MB = 1 << 20
_JVMS = ("JobManager", "TaskManager")
_CONNECTIONS = {
    "postgresql": "SELECT count(*) FROM pg_stat_activity WHERE datname IS NOT NULL AND usename IS NOT NULL",
    "mysql": "SELECT count(*) FROM information_schema.processlist",
}
_RETAINED = "SELECT max(pg_current_wal_lsn() - restart_lsn) FROM pg_replication_slots"


def of_processes(census: Census) -> Iterator[tuple[Gauge, float]]:
    """Each by its id, so that none is compared with the one that took its place."""
    runners = []
    for member in census.living():
        with suppress(psutil.NoSuchProcess), (process := member.process).oneshot():
            own = process.memory_info().rss / _MB, process.num_fds(), process.num_threads()
            if member.role == "runner":
                runners.append(own)
            elif member.role != "helper":
                # A JVM's heap and compiled code fill for a long time, up to their limits.
                memory, counts = (100, 10) if member.role in _JVMS else (15, 6)
                yield from _process(str(member), own, memory, counts)
    if runners:
        # They come and go, and are replaced past 250 MB.
        yield from _process("the largest runner", tuple(map(max, zip(*runners, strict=True))), 60, 6)
    yield Gauge("processes", "the installation", 4), len(census.living())


def _process(name: str, own: tuple[float, ...], memory: int, counts: int) -> Iterator[tuple[Gauge, float]]:
    gauges = (
        Gauge("memory, MB", name, memory),
        Gauge("file handles", name, counts),
        Gauge("threads", name, counts),
    )
    return zip(gauges, own, strict=True)


def of_databases(databases: Databases) -> Iterator[tuple[Gauge, float]]:
    for database in databases.every:
        # Each process has a pool for the store, which fills as it is needed.
        allowance = 12 if database is databases.store else 4
        count = database.rows(_CONNECTIONS[database.server.product])[0][0]
        yield Gauge("connections", database.name, allowance), count
    yield Gauge("log kept for the slot, MB", "bank", 2), float(databases.bank.rows(_RETAINED)[0][0]) / _MB


def of_disk(installation: Installation, records: Records) -> Iterator[tuple[Gauge, float]]:
    rows, size, _ = records.sizes()
    yield Gauge("rows", "the store", 200), rows
    yield Gauge("disk, MB", "the store", 4), size / _MB
    others = [own for own in installation.home.iterdir() if not own.name.startswith("headwater.db")]
    yield Gauge("disk, MB", "the home", 4), sum(map(_size, others)) / _MB
    names = {own.name for own in (*installation.temporary.iterdir(), *installation.home.glob("scratch/*"))}
    yield Gauge("temporary files", "nothing that runs", 0), len(names - records.owners())


def _size(path: Path) -> int:
    with suppress(FileNotFoundError):
        return sum(map(_size, path.iterdir())) if path.is_dir() else path.lstat().st_size
    return 0
