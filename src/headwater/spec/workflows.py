"""`kind: workflow`: a graph of steps."""

from typing import Annotated, Literal, Self
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError, available_timezones

from pydantic import AfterValidator, Field, PlainValidator, SerializeAsAny, model_validator

from headwater.errors import suggestion
from headwater.spec import placeholders
from headwater.spec.base import Late, Model, Name, Reference, Resource, Sql, invalid
from headwater.spec.endpoints import Count, Incremental, Positive, Source, Target
from headwater.spec.graph import check_graph
from headwater.spec.nodes import NODES, Node, Write
from headwater.spec.parameters import Parameter, ParameterName, texts_in
from headwater.spec.registry import Family


class Step(Model):
    name: Name
    type: str
    description: str = ""
    after: list[Name] = Field(default_factory=list)
    """The steps that must succeed first."""


class LoadingStep(Step):
    """A step that writes rows."""

    max_dirty: Late[Count | None] = None
    """How many rows the targets may refuse. By default the workflow's `control.max_dirty`."""
    batch_rows: Late[Positive] = 65_536
    """The most rows to move at a time."""


class Copy(LoadingStep):
    """Copy a table, query or file to a table or file."""

    type: Literal["copy"] = "copy"
    source: Source
    target: Target
    incremental: Incremental | None = None

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.incremental and self.target.mode == "replace":
            raise invalid("an incremental load cannot replace: it would drop the earlier rows", "incremental")
        if self.incremental and self.incremental.lookback and self.target.mode == "append":
            raise invalid("lookback reads rows again, so it needs mode upsert or ignore", "incremental")
        return self


class SqlScript(Step):
    """Run statements in the connection's own dialect."""

    type: Literal["sql"] = "sql"
    connection: Name
    sql: Sql
    transaction: Late[bool] = False
    """Commit all statements together, not each by itself."""


class Dataflow(LoadingStep):
    """Transform rows through a graph of nodes, as one plan."""

    type: Literal["dataflow"] = "dataflow"
    nodes: list[SerializeAsAny[Annotated[Node, PlainValidator(NODES.validate), NODES]]]

    @model_validator(mode="after")
    def _check(self) -> Self:
        check_graph([(n.name, _input_field(n), n.upstream) for n in self.nodes], "node")
        writes = {node.name for node in self.nodes if isinstance(node, Write)}
        if not writes:
            raise invalid("a dataflow needs a write node", "nodes")
        for position, node in enumerate(self.nodes):
            for name in writes.intersection(node.upstream):
                raise invalid(
                    f'"{name}" is a write node and gives no rows', "nodes", position, _input_field(node)
                )
        return self


def _input_field(node: Node) -> str:
    return "inputs" if hasattr(node, "inputs") else "input"


STEPS: Family[Step] = Family("step", "type", Copy, SqlScript, Dataflow)


def _timezone(name: str) -> str:
    try:
        if name != "UTC":
            ZoneInfo(name)
    except (ZoneInfoNotFoundError, ValueError, OSError):
        raise invalid(f'unknown time zone "{name}".{suggestion(name, available_timezones())}') from None
    return name


class Control(Model):
    """How a task runs."""

    max_dirty: Count = 0
    """How many rows the targets of each step may refuse."""
    parallel_steps: Positive = 4
    """How many independent steps run side by side."""


class Workflow(Resource):
    kind: Literal["workflow"] = "workflow"
    parameters: dict[ParameterName, Parameter] = Field(default_factory=dict)
    timezone: Annotated[str, AfterValidator(_timezone)] = "UTC"
    """The zone in which dataflow expressions see instants."""
    control: Control = Field(default_factory=Control)
    steps: Annotated[
        list[SerializeAsAny[Annotated[Step, PlainValidator(STEPS.validate), STEPS]]], Field(min_length=1)
    ]

    @model_validator(mode="after")
    def _check(self) -> Self:
        check_graph([(step.name, "after", step.after) for step in self.steps], "step")
        for path, text in texts_in(self.steps, ("steps",)):
            for name in placeholders.names_in(text):
                if name not in self.parameters:
                    hint = suggestion(name, self.parameters) or " Declare it under parameters."
                    raise invalid(f'no parameter "{name}".{hint}', *path)
        return self

    def references(self) -> list[Reference]:
        texts = texts_in(self.steps, ("steps",))
        # Under `columns` and `rename`, a key is the name of a column.
        named = ((path, text) for path, text in texts if path[-2] not in ("columns", "rename"))
        return [
            Reference("connection", text, path, only_reads=path[-2] == "source")
            for path, text in named
            if path[-1] == "connection"
        ]
