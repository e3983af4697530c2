"""What every step has, and the steps that move data."""

from typing import Annotated, Literal, Self

from pydantic import Field, PlainValidator, SerializeAsAny, model_validator

from headwater.spec.base import Late, Model, Name, Note, Sql, invalid
from headwater.spec.endpoints import Count, Incremental, Positive, Source, Target
from headwater.spec.graph import check_graph
from headwater.spec.nodes import NODES, Node, Write
from headwater.spec.registry import Family


class Step(Model):
    name: Name
    type: str
    description: Note = ""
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
        if self.incremental and (mode := self.target.mode) in ("replace", "overwrite"):
            raise invalid(f"an incremental load cannot {mode}: it would drop the earlier rows", "incremental")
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
