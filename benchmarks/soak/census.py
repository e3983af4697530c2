"""The installation's processes: its units, and all that has ever descended from them."""

import time
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass

import psutil

from benchmarks.soak.installation import Unit

_ROLES = {
    "headwater.control.runs.child": "runner",
    "headwater.control.replication.service": "replication",
    "headwater.control.streams.service": "stream",
    "org.apache.flink.runtime.entrypoint.StandaloneSessionClusterEntrypoint": "JobManager",
    "org.apache.flink.runtime.taskexecutor.TaskManagerRunner": "TaskManager",
}


@dataclass
class Member:
    process: psutil.Process
    """It refuses to signal another process that has come by its id."""
    parent: int | None
    """As it was first seen; None for a unit."""
    role: str
    stray_since: float | None = None
    """Since when its parent is gone, or has not waited for its end."""

    def __str__(self) -> str:
        return f"{self.role} {self.process.pid}"


class Census:
    def __init__(self, units: Sequence[Unit]) -> None:
        self._units = units
        self._members: dict[int, Member] = {}
        self.strays: dict[str, float] = {}
        """For how many seconds each has been one."""

    def living(self, role: str | None = None) -> list[Member]:
        return [member for member in self._members.values() if role in (None, member.role)]

    def take(self) -> None:
        self._members = {pid: own for pid, own in self._members.items() if own.process.is_running()}
        for unit in self._units:
            if unit.process.poll() is None and (pid := unit.process.pid) not in self._members:
                self._members[pid] = Member(psutil.Process(pid), None, unit.name)
        children = defaultdict(list)
        for process in psutil.process_iter(["ppid"]):
            children[process.info["ppid"]].append(process)
        for parent, child in list(_descendants(children, list(self._members))):
            self._members.setdefault(child.pid, Member(child, parent, "helper"))
        for member in self.living():
            with suppress(psutil.NoSuchProcess):
                self._examine(member)

    def _examine(self, member: Member) -> None:
        if member.parent is None:
            return
        process = member.process
        is_orphan, has_ended = process.ppid() != member.parent, process.status() == psutil.STATUS_ZOMBIE
        if is_orphan and has_ended:
            # It is for the machine's first process to wait for it.
            del self._members[process.pid]
        elif is_orphan or has_ended:
            member.stray_since = member.stray_since or time.monotonic()
            self.strays[str(member)] = time.monotonic() - member.stray_since
        # A JVM is started by a shell, and leaves one to watch over it.
        if member.role == "helper" and not has_ended and (words := process.cmdline()) and words[0] != "sh":
            unknown = "planner" if process.name() == "java" else "helper"
            member.role = next((_ROLES[word] for word in words if word in _ROLES), unknown)

    def kill_all(self) -> None:
        self.take()
        for member in self.living():
            with suppress(psutil.NoSuchProcess):
                member.process.kill()


def _descendants(
    children: dict[int, list[psutil.Process]], parents: list[int]
) -> Iterator[tuple[int, psutil.Process]]:
    for parent in parents:
        for child in children.pop(parent, []):
            yield parent, child
            yield from _descendants(children, [child.pid])
