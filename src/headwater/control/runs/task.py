"""What a run runs, and how it was asked for."""

import uuid
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from datetime import UTC, datetime
from pathlib import Path
from typing import NamedTuple
from zoneinfo import ZoneInfo

from headwater.control.access.actors import Actor, local_actor
from headwater.control.runs.graph import Part
from headwater.control.runs.parts import part_of
from headwater.control.runs.views import StepInfo
from headwater.errors import DefinitionError
from headwater.spec.connections import Connection
from headwater.spec.definitions import Definition
from headwater.spec.flow_steps import every_step
from headwater.spec.global_parameters import GlobalParameter
from headwater.spec.parameters import Parameter, resolve
from headwater.spec.values import BUSINESS_TIME, Values, as_text, built_ins
from headwater.spec.workflows import Workflow
from headwater.store.records import LogLine, RunRecord, Status, StepRecord


@dataclass(frozen=True)
class Task:
    """A workflow, and where in the store it is, if anywhere."""

    definition: Definition
    resource_id: str | None = None
    version: int | None = None
    connection_ids: Mapping[str, str] = field(default_factory=dict)
    """The stored connections that its names meant when it was asked for. A name can pass to another."""
    global_parameters: Mapping[str, GlobalParameter] = field(default_factory=dict)
    """Those that it uses."""

    @property
    def workflow(self) -> Workflow:
        assert isinstance(self.definition.resource, Workflow)
        return self.definition.resource


@dataclass(frozen=True)
class Watcher:
    """Follows a run as it goes. Both are called from the steps' threads."""

    on_step: Callable[[StepRecord | StepInfo], None] = lambda step: None
    on_log: Callable[[LogLine], None] = lambda line: None


class Caller(NamedTuple):
    run_id: str
    workflows: tuple[str, ...]
    """Its own, after those that called it."""


@dataclass(frozen=True)
class RunRequest:
    task: Task
    connections: Mapping[str, Connection]
    parameters: Mapping[str, object] = field(default_factory=dict)
    events: Path | None = None
    watcher: Watcher = field(default_factory=Watcher)
    actor: Actor = field(default_factory=local_actor)
    claimed: str | None = None
    """The id of the run, if it came through the queue and so has a record."""
    keeps_events: bool = False
    """Put the events in the store."""
    step: str | None = None
    """Run only this one."""
    from_step: str | None = None
    """Run only this one and all that follow it."""
    caller: Caller | None = None
    has_worker: bool = False
    """It descends from a run that was asked of a server, so a worker will take up what it queues."""

    def part(self) -> Part | None:
        if self.step and self.from_step:
            raise DefinitionError("run either one step, or all from one step on")
        name = self.step or self.from_step
        return part_of(self.task.workflow, name, with_followers=not self.step) if name else None

    def new_record(self, status: Status) -> tuple[RunRecord, Values]:
        """With the values of its parameters, but for those that are still to be read from a source."""
        workflow, run_id, now = self.task.workflow, self.claimed or str(uuid.uuid4()), datetime.now(UTC)
        given, shared = dict(self.parameters), self.task.global_parameters
        business_time = self._business_time(given.pop(BUSINESS_TIME, None) or now)
        values = Values(built_ins(business_time, workflow.name, run_id))
        declared = {name: parameter.declaration for name, parameter in shared.items()}
        for name, own in workflow.parameters.items():
            declared[name] = own.model_copy(update={"default": shared[name].value}) if name in shared else own
        to_read = {name for name, parameter in shared.items() if parameter.source and name not in given}
        resolved = resolve({n: p for n, p in declared.items() if n not in to_read}, given, values)
        steps = every_step(workflow.steps)
        record = RunRecord(
            run_id,
            workflow.name,
            self.task.version,
            {name: as_text(value) for name, value in resolved.items()},
            status,
            now,
            started_by=self.actor.name,
            business_time=business_time.astimezone(UTC),
            parent_run_id=self.caller.run_id if self.caller else None,
            steps=tuple(
                StepRecord(step.name, step.type, loop=loop.name if loop else None) for _, step, loop in steps
            ),
        )
        return record, values.with_(resolved)

    def _business_time(self, given: object) -> datetime:
        """In the task's zone, which a time without an offset is taken to be in."""
        zone = UTC if (name := self.task.workflow.timezone) == "UTC" else ZoneInfo(name)
        time = resolve({BUSINESS_TIME: Parameter.model_construct(type="timestamp")}, {BUSINESS_TIME: given})[
            BUSINESS_TIME
        ]
        assert isinstance(time, datetime)
        if not 1 < time.year < 9999:
            raise DefinitionError(f'parameter "{BUSINESS_TIME}": its year is from 2 to 9998')
        return (time.astimezone(zone) if time.tzinfo else time.replace(tzinfo=zone)).replace(microsecond=0)
