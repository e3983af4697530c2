"""What a stream runs with."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

from sqlalchemy import Connection

from headwater.connectors.cancellation import Cancellation
from headwater.control.access.actors import Actor
from headwater.control.lifecycle import in_force
from headwater.control.lifecycle.deployed import task_in_force
from headwater.control.runs.task import RunRequest, Task
from headwater.control.workspace import Workspace
from headwater.engine.context import StepContext, Unobserved
from headwater.engine.sessions import Sessions
from headwater.errors import DefinitionError
from headwater.spec.definitions import Definition
from headwater.spec.streams import Stream
from headwater.store import resources
from headwater.store.records import Status


def stream_in(task: Task) -> Stream:
    if not isinstance(task.spec, Stream):
        raise DefinitionError(f'"{task.spec.name}" is a {task.spec.kind}, not a stream')
    return task.spec


def task_of(store: Connection, stream_id: str) -> Task:
    """One that was run from a file has left no definition, and an empty one stands in for it."""
    stored = resources.get_if_any(store, stream_id)
    return task_in_force(store, stored) if stored else Task(Definition(Stream.model_construct(name="")))


def request_for(
    workspace: Workspace, actor: Actor, task: Task, parameters: Mapping[str, object]
) -> RunRequest:
    """If the actor may use its connections, and its parameters fit."""
    stream_in(task)
    request = RunRequest(*in_force.equipped(workspace, actor, task), parameters, actor=actor)
    request.new_record(Status.INITIAL)
    return request


def context_of(
    workspace: Workspace, request: RunRequest, scratch: Path, cancellation: Cancellation
) -> StepContext:
    """Global parameters that come from a query are read now."""
    spec, settings = request.task.spec, workspace.settings
    values = request.new_record(Status.INITIAL)[1]
    context = StepContext(
        request.connections,
        values,
        Unobserved(),
        cancellation,
        spec.timezone,
        spec.control.max_dirty,
        scratch,
        settings.memory_limit,
        Sessions(cancellation),
        flink=settings.flink,
    )
    if not (unread := [p for name, p in request.task.global_parameters.items() if name not in values]):
        return context
    from headwater.engine.assigning import read_parameter

    read = {p.name: read_parameter(p, spec.parameters.get(p.name, p.declaration), context) for p in unread}
    return replace(context, parameters=values.with_(read))
