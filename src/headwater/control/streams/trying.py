"""Validates, previews and compiles a stream, which need not be saved. Nothing is written."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Annotated, Any, Literal

from pydantic import Field, TypeAdapter

from headwater.connectors.cancellation import Cancellation
from headwater.control.access.actors import Actor
from headwater.control.lifecycle import in_force
from headwater.control.lifecycle.reading import Ref, reading
from headwater.control.lifecycle.submitting import Submission, definitions_in
from headwater.control.runs.queueing import Parameters
from headwater.control.runs.requests import task_among
from headwater.control.runs.task import RunRequest, Task
from headwater.control.runs.views import StepLineage
from headwater.control.streams.assignments import stream_in
from headwater.control.streams.holding import id_by_name
from headwater.control.streams.planning_process import try_out
from headwater.control.workspace import Workspace
from headwater.engine.streams.tried import Explained, StreamRows, Trial
from headwater.errors import Cancelled, DefinitionError, HeadwaterError, Problem, StoreFailed
from headwater.spec.base import Resource
from headwater.spec.definitions import Definition, validated
from headwater.spec.streams import Sketch

Given = Annotated[
    Sequence[Submission], Field(description="In place of `ref`: a stream, and connections for it.")
]
Stored = Annotated[Ref | None, Field(description="The draft of a stored stream.")]


@dataclass(frozen=True)
class StreamFault:
    path: list[str | int]
    """To the field at fault."""
    sql_line: int | None
    """Within that field's SQL."""
    message: str
    """With its place."""
    cause: str


@dataclass(frozen=True)
class Validated:
    problems: list[StreamFault] = field(default_factory=list)
    """With any, there is nothing else."""
    plan: str | None = None
    """As Flink explains it."""
    lineage: StepLineage | None = None


@dataclass(frozen=True)
class StreamColumn:
    name: str
    type: str


@dataclass(frozen=True)
class StreamPreview:
    problems: list[StreamFault] = field(default_factory=list)
    """With any, there is nothing else."""
    columns: Sequence[StreamColumn] = ()
    rows: Sequence[Sequence[str | None]] = ()
    ending: Literal["end", "rows", "time"] = "end"
    """Whether the query came to its end, had given enough rows, or had had its time."""
    target: str | None = None
    """The table that the rows would go into."""
    targets: Sequence[str] = ()


@dataclass(frozen=True)
class CompiledPlan:
    text: str
    """For `plan_file`."""


def _definitions(workspace: Workspace, given: Sequence[Submission], node: str | None) -> list[Definition]:
    """The document of a stream that is still being drawn is good enough for one node."""
    document = given[0].document
    if node and len(given) == 1 and document and document.get("nodes") and not given[0].file:
        return [Definition(validated(Sketch, document))]
    return definitions_in(workspace, given)


class _Trying:
    def __init__(self, workspace: Workspace, actor: Actor, cancellation: Cancellation) -> None:
        self._workspace, self._actor, self._cancellation = workspace, actor, cancellation
        self._task: Task | None = None

    def carry_out(
        self,
        work: str,
        ref: str | None,
        given: Sequence[Submission],
        parameters: Parameters | None,
        **options: Any,
    ) -> Any:
        workspace, actor = self._workspace, self._actor
        if bool(ref) == bool(given):
            raise DefinitionError("give either ref or definitions")
        beside: list[Resource] = []
        if ref:
            task = in_force.stored_task(workspace, actor, ref, draft=True)
        else:
            found = _definitions(workspace, given, options.get("node"))
            task, beside = task_among(found, given[0].file or "this")
            with reading(workspace, actor) as read:
                read.rights.check_local(task.spec)
        stream, settings = stream_in(task), workspace.settings
        request = RunRequest(*in_force.equipped(workspace, actor, task, beside), parameters or {})
        trial = Trial(
            stream, task.resource_id or id_by_name(stream.name), settings.lineage_namespace, **options
        )
        self._task = task
        return try_out(work, trial, request, settings, self._cancellation)

    def faults(self, error: HeadwaterError) -> list[StreamFault]:
        """What is wrong with the request, or with Headwater, is raised."""
        if isinstance(error, Cancelled | StoreFailed) or not (self._task or error.problems):
            raise error
        message = error.message.removesuffix(error.advice)
        if self._task is None:
            lines = message.splitlines() if len(error.problems) > 1 else [message]
            return [
                StreamFault(list(problem.path), None, line, problem.message)
                for problem, line in zip(
                    error.problems, [*lines, *[message] * len(error.problems)], strict=False
                )
            ]
        problem = error.problems[0] if error.problems else Problem(error.path, None, message)
        return [
            StreamFault(list(error.path), problem.line, self.placed(error.path, message), problem.message)
        ]

    def placed(self, path: tuple[str | int, ...], message: str) -> str:
        return self._task.definition.explain(path, message) if self._task else message


def validate_stream(
    workspace: Workspace,
    actor: Actor,
    ref: Stored = None,
    definitions: Given = (),
    parameters: Parameters | None = None,
    *,
    cancellation: Cancellation,
) -> Validated:
    """Have Flink plan it, and give the plan and its lineage. It takes the grants that running it would."""
    trying = _Trying(workspace, actor, cancellation)
    try:
        found: Explained = trying.carry_out("explain", ref, definitions, parameters)
    except HeadwaterError as error:
        return Validated(trying.faults(error))
    return Validated([], found.plan, TypeAdapter(StepLineage).validate_python(found.lineage.to_json()))


def preview_stream(
    workspace: Workspace,
    actor: Actor,
    ref: Stored = None,
    definitions: Given = (),
    parameters: Parameters | None = None,
    node: Annotated[str | None, Field(max_length=200, description="By default its first write node.")] = None,
    target: Annotated[
        str | None,
        Field(max_length=200, description="Of SQL. By default its last query, or its first insert."),
    ] = None,
    rows: Annotated[int, Field(ge=0, le=1000, description="With 0, only its columns.")] = 100,
    seconds: Annotated[float, Field(gt=0, le=120, description="How long to wait for them.")] = 10,
    *,
    cancellation: Cancellation,
) -> StreamPreview:
    """The first rows of a query, an insert or a node. No position of a source moves."""
    trying = _Trying(workspace, actor, cancellation)
    try:
        options = {"node": node, "target": target, "rows": rows, "seconds": seconds}
        found: StreamRows = trying.carry_out("preview", ref, definitions, parameters, **options)
    except HeadwaterError as error:
        return StreamPreview(trying.faults(error))
    columns = [StreamColumn(*column) for column in found.columns]
    return StreamPreview([], columns, found.rows, found.ending, found.target, found.targets)


def compile_stream(
    workspace: Workspace,
    actor: Actor,
    ref: Stored = None,
    definitions: Given = (),
    parameters: Parameters | None = None,
    *,
    cancellation: Cancellation,
) -> CompiledPlan:
    """Flink's plan with its lineage, to run later as it is. Target tables that are missing are created."""
    trying = _Trying(workspace, actor, cancellation)
    try:
        return CompiledPlan(
            trying.carry_out("compile_plan", ref, definitions, parameters, is_for_running=True)
        )
    except HeadwaterError as error:
        error.message = trying.placed(error.path, error.message)
        raise
