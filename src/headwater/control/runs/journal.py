"""Gathers what one run has to record, and writes it to the store in chunks."""

import os
import socket
import threading
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from typing import Any

from headwater.connectors.protocols import DirtyRow
from headwater.control.runs.task import Task
from headwater.control.workspace import Workspace
from headwater.errors import HeadwaterError
from headwater.store.formats import pack_for_run
from headwater.store.records import LogLine, RunRecord, StepRecord

_FLUSH_SECONDS = 1.0


class Journal:
    """A thread flushes every second, so that a single copy opens the store while its rows already move.

    Whoever is about to change a target calls `secure` first: nothing is changed without a record.
    """

    def __init__(
        self,
        workspace: Workspace,
        run: RunRecord,
        task: Task,
        stop: Callable[[str], None],
        *,
        is_recorded: bool,
    ) -> None:
        """`stop` is called with the name of whoever asks for that, from any host."""
        self._workspace = workspace
        self._run = run
        self._task = task
        self._stop = stop
        self._is_started = is_recorded
        self._steps: dict[int, StepRecord] = {}
        self._lines: list[LogLine] = []
        self._dirty: list[tuple[str, str, Sequence[DirtyRow]]] = []
        self._events: list[Mapping[str, Any]] = []
        self._secured: set[str] = set()
        self._noting = threading.Lock()
        self._flushing = threading.Lock()
        self._wake = threading.Event()
        self._has_ended = False
        self._is_behind = False
        threading.Thread(target=self._keep_flushing, daemon=True).start()

    def note_step(self, position: int, step: StepRecord) -> None:
        with self._noting:
            self._steps[position] = step
        if step.rows_read and not self._is_started:
            self._wake.set()

    def note_line(self, line: LogLine) -> None:
        with self._noting:
            self._lines.append(line)

    def note_event(self, event: Mapping[str, Any]) -> None:
        with self._noting:
            self._events.append(event)

    def note_dirty(self, step: str, table: str, rows: Sequence[DirtyRow]) -> None:
        with self._noting:
            self._dirty.append((step, table, rows))
            waiting = sum(len(rows) for _, _, rows in self._dirty) if len(rows) > 1 else 0
        if waiting > 1000:
            self.flush()

    def secure(self, step: str) -> None:
        """Wait until the store has the step and its dirty rows. Its later turns wait only for dirty rows."""
        if step not in self._secured or self._dirty or self._is_behind:
            self.flush()
            self._secured.add(step)

    def _keep_flushing(self) -> None:
        while not self._has_ended:
            self._wake.wait(_FLUSH_SECONDS)
            self._wake.clear()
            # What could not be written stays, and the next flush that must succeed reports why.
            with suppress(HeadwaterError):
                self.flush()
                self.look_for_stop()

    def look_for_stop(self) -> None:
        from headwater.store import runs

        with self._flushing, suppress(HeadwaterError):
            if not self._has_ended:
                with self._workspace.store.reading() as store:
                    if actor := runs.stop_wanted_by(store, self._run.run_id):
                        self._stop(actor)

    def flush(self, ended: RunRecord | None = None) -> None:
        """With `ended`, the last one, which may be tried again if it fails."""
        from headwater.control.runs.recovery import close_lost_runs
        from headwater.store import runs

        with self._flushing:
            with self._noting:
                steps, lines, dirty = dict(self._steps), list(self._lines), list(self._dirty)
                events = list(self._events)
            is_idle = self._is_started and not (steps or lines or dirty or events)
            if ended is None and (self._has_ended or is_idle):
                return
            self._has_ended, self._is_behind = ended is not None, True
            if not self._is_started:
                close_lost_runs(self._workspace)
            with self._workspace.store.writing() as store:
                if not self._is_started:
                    definition = pack_for_run(self._task.definition, self._task.connection_ids)
                    runs.start(
                        store,
                        self._run,
                        definition,
                        self._task.resource_id,
                        socket.gethostname(),
                        os.getpid(),
                    )
                for position, step in steps.items():
                    runs.save_step(store, self._run.run_id, position, step)
                runs.add_log(store, self._run.run_id, lines)
                runs.add_events(store, self._run.run_id, events)
                for chunk in dirty:
                    runs.add_dirty_rows(store, self._run.run_id, *chunk)
                if ended:
                    runs.finish(store, ended.run_id, ended.status, ended.finished_at, ended.error)
            self._is_started, self._is_behind = True, False
            with self._noting:
                self._steps = {n: step for n, step in self._steps.items() if steps.get(n) is not step}
                del self._lines[: len(lines)], self._dirty[: len(dirty)], self._events[: len(events)]
