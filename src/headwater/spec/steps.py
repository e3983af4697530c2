"""What every step has, and the steps that move data."""

from typing import Annotated, Any, Literal, Self

from pydantic import Field, PlainValidator, SerializeAsAny, ValidationInfo, model_validator

from headwater.spec.base import Count, Late, Model, Name, Note, Positive, Sql, invalid
from headwater.spec.endpoints import Incremental, Source, Target
from headwater.spec.graph import check_nodes
from headwater.spec.nodes import NODES, Node, Write
from headwater.spec.nodes.disabling import in_use
from headwater.spec.nodes.on_flink import OPERATORS, refusal, untranslatable
from headwater.spec.registry import Family

When = Literal["success", "failure", "always", "then", "else"]


class Edge(Model):
    step: Name
    """The step that it follows."""
    when: When = "success"
    """It is met if that step succeeded or is disabled; if it failed; `always`, also if it was skipped; or if
    it is a `branch` that went this way.
    """


def _edge(given: Any, info: ValidationInfo) -> "str | Edge":
    if isinstance(given, str):
        return Edge.model_validate({"step": given}).step
    return Edge.model_validate(given, context=info.context)


class Step(Model):
    name: Name
    """No other step of the workflow has it."""
    type: str
    description: Note = ""
    """A note."""
    after: list[
        SerializeAsAny[Annotated[str | Edge, PlainValidator(_edge, json_schema_input_type=str | Edge)]]
    ] = Field(default_factory=list)
    """The steps that it follows. A bare name means on success."""
    wait_for: Literal["all", "any"] = "all"
    """It starts when all its edges are met, or as soon as any is. If that cannot be, it is `SKIPPED`."""
    disabled: bool = False
    """It is skipped, and the steps after it run as if it had succeeded. A disabled branch goes neither
    way.
    """

    @property
    def edges(self) -> list[Edge]:
        return [Edge.model_construct(step=edge) if isinstance(edge, str) else edge for edge in self.after]

    @property
    def upstream(self) -> list[str]:
        return list(dict.fromkeys(edge if isinstance(edge, str) else edge.step for edge in self.after))

    @property
    def is_local(self) -> bool:
        """It runs users' code on Headwater's own machine, which takes a permission."""
        return False


class LoadingStep(Step):
    """A step that writes rows."""

    max_dirty: Late[Count | None] = None
    """How many dirty rows it may set aside. By default the workflow's `control.max_dirty`."""
    batch_rows: Late[Positive] = 65_536
    """The most rows to move at a time. A batch also ends at about 2 MB."""


class Copy(LoadingStep):
    """Copy a table, query or file to a table or file."""

    type: Literal["copy"] = "copy"
    source: Source
    """What is read."""
    target: Target
    """Where it is written, atomically."""
    incremental: Incremental | None = None
    """Load only what is new, by a cursor."""

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.incremental and (mode := self.target.mode) in ("replace", "overwrite"):
            raise invalid(f"an incremental load cannot {mode}: it would drop the earlier rows", "incremental")
        if self.incremental and self.incremental.lookback and self.target.mode == "append":
            raise invalid("lookback reads rows again, so it needs mode upsert or ignore", "incremental")
        return self


class SqlScript(Step):
    """Run statements in the connection's own dialect, and in its server's time zone."""

    type: Literal["sql"] = "sql"
    connection: Name
    """The database."""
    sql: Sql
    """The statements. A routine's `BEGIN … END` needs no `DELIMITER`, and `CALL` runs a procedure."""
    transaction: Late[bool] = False
    """Commit all statements together, not each by itself. MySQL still commits at any DDL."""


class Dataflow(LoadingStep):
    """Transform rows through a graph of nodes, as one plan."""

    type: Literal["dataflow"] = "dataflow"
    nodes: list[SerializeAsAny[Annotated[Node, PlainValidator(NODES.validate), NODES]]]
    """Each takes its rows from those that its `input` or `inputs` names."""
    engine: Literal["duckdb", "flink"] = "duckdb"
    """What computes the rows: DuckDB on this machine, or a Flink cluster in batch mode."""
    cluster: Name | None = None
    """A `flink` connection. By default, Headwater starts a cluster for the step."""
    parallelism: Late[Annotated[int, Field(ge=1, le=1024)]] = 1
    """How many of the cluster's slots share the work."""

    @model_validator(mode="after")
    def _check(self) -> Self:
        check_nodes(self.nodes, Write, "a dataflow")
        if self.engine == "flink":
            self._check_on_flink()
        elif self.cluster or self.parallelism != 1:
            name = "cluster" if self.cluster else "parallelism"
            raise invalid(f"{name} goes with engine: flink", name)
        return self

    def _check_on_flink(self) -> None:
        for position, node in in_use(self.nodes).items():
            if node.type not in OPERATORS:
                raise invalid(refusal(f"the operator {node.type}"), "nodes", position, "type")
            for path, message in untranslatable(node):
                raise invalid(message, "nodes", position, *path)


STEPS: Family[Step] = Family("step", "type", Copy, SqlScript, Dataflow)
