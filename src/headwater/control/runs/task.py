"""What a run runs, and how it was asked for."""

import uuid
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple, cast

from headwater.control.access.actors import Actor, local_actor
from headwater.control.runs.graph import Part
from headwater.control.runs.parts import part_of
from headwater.errors import DefinitionError, suggestion
from headwater.spec.base import fitted
from headwater.spec.clock import zone_of
from headwater.spec.connections import Connection
from headwater.spec.definitions import Definition
from headwater.spec.flow_steps import every_step
from headwater.spec.global_parameters import GlobalParameter
from headwater.spec.kinds import JOB
from headwater.spec.parameters import Parameter, resolve
from headwater.spec.quality.sharing import SharedRules
from headwater.spec.steps import Step
from headwater.spec.tasks import Runnable
from headwater.spec.values import BUSINESS_TIME, Value, Values, as_text, built_ins
from headwater.spec.workflows import Workflow
from headwater.store.records import LogLine, RunRecord, Status, StepRecord, Trigger

if TYPE_CHECKING:
    from headwater.control.runs.views import StepInfo
    from headwater.spec.quality.checks import Check

CHECKED_TABLE = "checked_table"
"""The type of a check's steps."""


@dataclass(frozen=True)
class Task:
    """A workflow, a sync, a stream or a check, and where in the store it is, if anywhere."""

    definition: Definition
    resource_id: str | None = None
    version: int | None = None
    connection_ids: Mapping[str, str] = field(default_factory=dict)
    """The stored connections that its names meant when it was asked for. A name can pass to another."""
    global_parameters: Mapping[str, GlobalParameter] = field(default_factory=dict)
    """Those that it uses."""
    rules: SharedRules = field(default_factory=dict)
    """Likewise."""

    def previewed(self) -> "Task":
        """With the global parameters that previews have."""
        return replace(self, global_parameters={n: p.previewed() for n, p in self.global_parameters.items()})

    @property
    def spec(self) -> Runnable:
        assert isinstance(self.definition.resource, Runnable)
        return self.definition.resource

    @property
    def steps(self) -> Sequence[Step]:
        """A sync has none until its run has listed its tables."""
        if self.spec.kind == "stream":
            return [Step(name=JOB, type="stream")]
        if self.spec.kind == "check":
            tables = cast("Check", self.spec).tables
            return [Step.model_construct(name=fitted(own.label), type=CHECKED_TABLE) for own in tables]
        return self.spec.steps if isinstance(self.spec, Workflow) else ()

    @property
    def success(self) -> Status:
        return Status.PASS if self.spec.kind == "check" else Status.SUCCESS


@dataclass(frozen=True)
class Watcher:
    """Follows a run as it goes. Both are called from the steps' threads."""

    on_step: Callable[["StepRecord | StepInfo"], None] = lambda step: None
    on_log: Callable[[LogLine], None] = lambda line: None


class Caller(NamedTuple):
    run_id: str
    workflows: tuple[str, ...]
    """Its own, after those that called it."""


class Halt(NamedTuple):
    """Why a run is cut short."""

    reason: str
    by: str | None = None
    """Who wanted it. Such a run is not retried, and raises no alert."""
    status: Status = Status.INTERRUPT


def stop_by(actor: str) -> Halt:
    return Halt(f"stopped by {actor}", actor)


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
    trigger: Trigger = "manual"
    trigger_id: str | None = None
    retry_of: str | None = None
    attempt: int = 1
    kept: Mapping[str, Mapping[str, Any]] = field(default_factory=dict)
    """The outcomes of the steps that an earlier attempt has done."""

    @property
    def is_whole(self) -> bool:
        """It is of all of a deployed version."""
        return self.task.version is not None and not (self.step or self.from_step)

    @property
    def may_retry(self) -> bool:
        """Whoever tries out a stored draft or a single step wants its failure at once."""
        is_trial = self.step or self.from_step or (self.task.resource_id and not self.task.version)
        return not is_trial and self.attempt <= self.task.spec.control.retries

    def check_ends(self) -> None:
        if reason := self.task.spec.why_not_queued():
            raise DefinitionError(reason)

    def part(self) -> Part | None:
        if self.step and self.from_step:
            raise DefinitionError("run either one step, or all from one step on")
        if self.task.spec.kind == "stream" and (self.step or self.from_step):
            raise DefinitionError("a stream is one job, and has no steps to run alone")
        if not isinstance(self.task.spec, Workflow):
            if self.from_step:
                raise DefinitionError(
                    f"the tables of a {self.task.spec.kind} do not follow each other; run one alone, or all"
                )
            names = [step.name for step in self.task.steps]
            if names and self.step and self.step not in names:
                raise DefinitionError(f'it has no table "{self.step}".{suggestion(self.step, names)}')
            return None
        name = self.step or self.from_step
        return part_of(self.task.spec, name, with_followers=not self.step) if name else None

    def blank_record(self, status: Status, run_id: str | None = None) -> RunRecord:
        """With its parameters as they are given, unchecked."""
        workflow, now, given = self.task.spec, datetime.now(UTC), dict(self.parameters)
        business_time = self._business_time(given.pop(BUSINESS_TIME, None) or now)
        return RunRecord(
            run_id or self.claimed or str(uuid.uuid4()),
            workflow.name,
            self.task.version,
            {name: as_text(as_given(value)) for name, value in given.items()},
            status,
            now,
            started_by=self.actor.name,
            business_time=business_time.astimezone(UTC),
            parent_run_id=self.caller.run_id if self.caller else None,
            trigger=self.trigger,
            trigger_id=self.trigger_id,
            retry_of=self.retry_of,
            attempt=self.attempt,
            queued_at=now,
            steps=tuple(
                StepRecord(step.name, step.type, loop=loop.name if loop else None)
                for _, step, loop in every_step(self.task.steps)
            ),
        )

    def new_record(self, status: Status) -> tuple[RunRecord, Values]:
        """With the values of its parameters, but for those that are still to be read from a source."""
        workflow, record, shared = self.task.spec, self.blank_record(status), self.task.global_parameters
        given = {name: value for name, value in self.parameters.items() if name != BUSINESS_TIME}
        values = Values(built_ins(self._business_time(record.business_time), workflow.name, record.run_id))
        declared = {name: parameter.declaration for name, parameter in shared.items()}
        for name, own in workflow.parameters.items():
            declared[name] = own.model_copy(update={"default": shared[name].value}) if name in shared else own
        to_read = {name for name, parameter in shared.items() if parameter.source and name not in given}
        resolved = resolve({n: p for n, p in declared.items() if n not in to_read}, given, values)
        shown = {name: as_text(value) for name, value in resolved.items()}
        return replace(record, parameters=shown), values.with_(resolved)

    def _business_time(self, given: object) -> datetime:
        """In the task's zone, which a time without an offset is taken to be in."""
        zone = zone_of(self.task.spec.timezone)
        time = resolve({BUSINESS_TIME: Parameter.model_construct(type="timestamp")}, {BUSINESS_TIME: given})[
            BUSINESS_TIME
        ]
        assert isinstance(time, datetime)
        if not 1 < time.year < 9999:
            raise DefinitionError(f'parameter "{BUSINESS_TIME}": its year is from 2 to 9998')
        return (time.astimezone(zone) if time.tzinfo else time.replace(tzinfo=zone)).replace(microsecond=0)


def as_given(value: object) -> Value:
    """A caller's value as JSON can hold it, and as a parameter reads it the same."""
    if isinstance(value, list | tuple):
        return [None if item is None else str(item) for item in value]
    return None if value is None else str(value)
