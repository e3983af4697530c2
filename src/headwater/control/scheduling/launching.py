"""Queues the runs that nobody asked for just now. Grants and parameters are checked when each starts."""

import uuid
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from datetime import datetime

from sqlalchemy import Connection

from headwater.control.access.actors import Actor
from headwater.control.lifecycle.deployed import task_in_force, why_not_in_force
from headwater.control.runs.entering import enter_skipped, enter_waiting
from headwater.control.runs.task import RunRequest, Task
from headwater.control.scheduling.problems import parameters_taken
from headwater.errors import HeadwaterError
from headwater.spec.clock import zone_of
from headwater.spec.kinds import TASK
from headwater.spec.parameters import substituted
from headwater.spec.values import BUSINESS_TIME, Values, built_ins
from headwater.store import resources, run_queue
from headwater.store.records import Status, Trigger

MAX_LINE = 1000
"""How many runs of one task may wait."""


@dataclass(frozen=True)
class Cause:
    trigger: Trigger
    trigger_id: str
    actor: Actor
    parameters: Mapping[str, object] = field(default_factory=dict)
    """Each task gets those that it takes. They may hold built-in ones."""


class Launcher:
    """For one transaction, in which it reads each task once."""

    def __init__(self, store: Connection) -> None:
        self.store = store
        self._tasks: dict[str, tuple[Task | None, str | None]] = {}
        self._lines: dict[str, int] = {}

    def _task(self, name: str) -> tuple[Task | None, str | None]:
        if name not in self._tasks:
            stored = resources.find(self.store, TASK, name)
            task = task_in_force(self.store, stored) if stored else None
            fault = why_not_in_force(stored, TASK, name) or (task.spec.why_not_queued() if task else None)
            self._tasks[name] = task, fault
            self._lines[name] = run_queue.waiting_count(self.store, stored.id) if stored else 0
        return self._tasks[name]

    def room(self, name: str) -> int:
        self._task(name)
        return max(MAX_LINE - self._lines[name], 0)

    def start(self, name: str, business_time: datetime, cause: Cause) -> None:
        """What cannot be queued is recorded as skipped."""
        task, fault = self._task(name)
        if task is None or fault or not self.room(name):
            return self.skip(
                name, business_time, cause, fault or f"{MAX_LINE:,} of its runs are waiting already"
            )
        try:
            request = _request(task, business_time, cause, run_id := str(uuid.uuid4()))
        except HeadwaterError as error:
            return self.skip(name, business_time, replace(cause, parameters={}), error.message)
        enter_waiting(self.store, request, request.blank_record(Status.QUEUING, run_id))
        self._lines[name] += 1
        return None

    def skip(self, name: str, business_time: datetime, cause: Cause, reason: str) -> None:
        """It keeps its parameters, since it may be retried by hand."""
        if task := self._task(name)[0]:
            try:
                request = _request(task, business_time, cause, str(uuid.uuid4()))
            except HeadwaterError as error:
                return self.skip(name, business_time, replace(cause, parameters={}), error.message)
            enter_skipped(self.store, request, f"skipped: {reason}")
        return None


def _request(task: Task, business_time: datetime, cause: Cause, run_id: str) -> RunRequest:
    workflow, given = task.spec, {}
    if cause.parameters:
        values = Values(
            built_ins(business_time.astimezone(zone_of(workflow.timezone)), workflow.name, run_id)
        )
        taken = parameters_taken(workflow)
        given = {
            name: substituted(value, values) for name, value in cause.parameters.items() if name in taken
        }
    return RunRequest(
        task,
        {},
        {**given, BUSINESS_TIME: str(business_time)},
        actor=cause.actor,
        has_worker=True,
        trigger=cause.trigger,
        trigger_id=cause.trigger_id,
    )
