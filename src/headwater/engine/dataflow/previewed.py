"""What a preview is asked and what it answers. The server imports this, so it loads no Arrow."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from headwater.connectors.cancellation import Cancellation
from headwater.engine.cells import cut
from headwater.engine.context import StepContext
from headwater.lineage.model import Role, Subtype
from headwater.spec.connections import Connection
from headwater.spec.global_parameters import GlobalParameter
from headwater.spec.nodes import Node
from headwater.spec.parameters import Parameter
from headwater.spec.quality.sharing import SharedRules
from headwater.spec.values import Values


@dataclass(frozen=True)
class Hop:
    """How a column of a node's input bears on that node."""

    node: str
    column: str | None
    """None where it decides the node's rows."""
    input: str | None
    """None, as is `input_column`, for a value that comes from no column."""
    input_column: str | None
    role: Role
    subtype: Subtype
    expression: str


@dataclass(frozen=True)
class PreviewColumn:
    name: str
    type: str
    trace: Sequence[Hop]
    """Back to the read nodes, each node's hops before those of its inputs."""


@dataclass(frozen=True)
class Preview:
    columns: Sequence[PreviewColumn]
    rows: Sequence[Sequence[str | None]]
    more: bool
    """There are rows after these."""
    issues: Sequence[str]
    """What the traces lack."""
    detected: Sequence[str] = ()
    """How the source of a read node is spelt."""


@dataclass(frozen=True)
class PreviewJob:
    nodes: Sequence[Node]
    node: str
    rows: int
    connections: Mapping[str, Connection]
    values: Values
    unread: Sequence[tuple[GlobalParameter, Parameter]]
    """Global parameters that have a source, each with its declaration."""
    timezone: str
    scratch: Path
    memory_limit: str
    rules: SharedRules


def carry_out(job: PreviewJob, cancellation: Cancellation) -> Preview:
    from headwater.engine.assigning import read_parameter
    from headwater.engine.dataflow.preview import preview

    context = replace(
        StepContext.unobserved(job.connections, cancellation, job.scratch, job.memory_limit),
        parameters=job.values,
        timezone=job.timezone,
        rules=job.rules,
    )
    read = {shared.name: read_parameter(shared, declared, context) for shared, declared in job.unread}
    found = preview(job.nodes, job.node, replace(context, parameters=job.values.with_(read)), job.rows)
    return replace(found, rows=[[cut(cell) for cell in row] for row in found.rows])
