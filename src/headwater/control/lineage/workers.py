"""Reads scripts, in other processes when there is enough to read."""

import gc
import multiprocessing
import os
import signal
import sys
import threading
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from contextlib import nullcontext
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from headwater.control.garbage import uncollected
from headwater.control.lineage.project import is_whole
from headwater.control.lineage.scripts import Script, UnreadableFileError, read_text
from headwater.errors import HeadwaterError
from headwater.lineage.catalog import Definition, KnownTable, Name, Names
from headwater.lineage.model import Issue, Lineage, Status
from headwater.lineage.sql import read_script
from headwater.lineage.sql.placing import PlacingBinder

# Below this, starting processes takes longer than it saves.
_PARALLEL_BYTES = 50_000
_SMALL_BYTES = 100_000


class Task(NamedTuple):
    script: Script
    known: Mapping[Name, KnownTable] = {}
    """What a project or a database says of the names that the script was seen to ask for."""


class Result(NamedTuple):
    lineage: Lineage
    made: Sequence[Definition] = ()
    wanted: Sequence[Name] = ()


@dataclass(frozen=True)
class Reading:
    """What is the same for every script."""

    dialect: str
    encoding: str | None
    schemas: Names[KnownTable] = field(repr=False)
    exports: bool
    namespace: str | None = None

    def read(self, task: Task) -> Result:
        # A tree that is searched for garbage while it grows counts as old, and only a search of all objects
        # frees it. At Python's default thresholds, that is a third of the time.
        with uncollected() if task.script.size < _SMALL_BYTES else nullcontext():
            return self._read(task)

    def _read(self, task: Task) -> Result:
        wanted: dict[Name, None] = {}

        def catalog(name: Name) -> KnownTable | None:
            wanted[name] = None
            given, stated = task.known.get(name), self.schemas.find(name)
            if not (given and stated):
                return given or stated
            # The scripts come before a stated schema, and that before the database.
            return (
                given if is_whole(given) and not given.location else replace(stated, location=given.location)
            )

        try:
            text, doubt = read_text(task.script, self.encoding)
        except UnreadableFileError as error:
            return _unavailable(str(error))
        binder = (
            read_script(text, self.dialect, catalog)
            if self.namespace is None
            else PlacingBinder(text, self.dialect, catalog, self.namespace, task.script.name)
        )
        if doubt:
            binder.issues.append(Issue(doubt, 1, 1))
        try:
            return Result(binder.lineage(), binder.definitions() if self.exports else (), list(wanted))
        except Exception as error:  # One script must not end the reading of a folder.
            return _unavailable(f"the SQL could not be bound ({type(error).__name__})")


def _unavailable(message: str) -> Result:
    return Result(Lineage(Status.UNAVAILABLE, issues=(Issue(message, 1, 1),)))


class Workers:
    def __init__(self, reading: Reading, jobs: int | None) -> None:
        self._reading = reading
        self._jobs = jobs or _cores()
        self._pool: ProcessPoolExecutor | None = None

    def read(self, tasks: Sequence[Task]) -> Iterator[Result]:
        """In the order of the tasks."""
        if self._jobs == 1 or len(tasks) < 2 or sum(task.script.size for task in tasks) < _PARALLEL_BYTES:
            yield from map(self._reading.read, tasks)
            return
        if not self._pool:
            # A fork has its imports already, but is unsafe once other threads hold locks.
            forks = sys.platform == "linux" and threading.active_count() == 1
            context = multiprocessing.get_context("fork" if forks else "spawn")
            self._pool = ProcessPoolExecutor(
                min(self._jobs, len(tasks), 61), context, _start, (self._reading,)
            )
        try:
            yield from self._pool.map(_read, tasks, chunksize=max(1, min(len(tasks) // (8 * self._jobs), 16)))
        except BrokenProcessPool:
            raise HeadwaterError("a process that was reading SQL ended; memory may have run out") from None

    def close(self) -> None:
        if self._pool:
            self._pool.shutdown(cancel_futures=True)


def _cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


_reading: Reading


def _start(reading: Reading) -> None:
    global _reading
    _reading = reading
    gc.freeze()
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    threading.Thread(target=_end_with_parent, daemon=True).start()


def _end_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)


def _read(task: Task) -> Result:
    return _reading.read(task)
